"""The one HTTP client that every server is measured with."""

import copy
import json
import re
import time
import urllib.request
import uuid
from collections.abc import Iterable
from http.cookiejar import CookieJar
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin

from kappadesk.files.sources import pieces_of

# As often as a job's page asks.
_POLL_SECONDS = 0.2


class Answer(NamedTuple):
    url: str
    body: bytes

    def found(self, pattern: str) -> list[str]:
        return re.findall(pattern, self.body.decode())

    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    """One person's session. It follows redirects, reads each answer whole, and raises on an error status.

    Each request has a connection of its own: on a kept one, a server that leaves Nagle's algorithm on waits 40 ms.
    """

    def __init__(self, base: str, headers: dict[str, str] | None = None) -> None:
        self.base, self.cookies, self._headers = base, CookieJar(), headers or {}
        direct = urllib.request.ProxyHandler({})
        self._opener = urllib.request.build_opener(direct, urllib.request.HTTPCookieProcessor(self.cookies))

    def at(self, path: str) -> "Client":
        """The same session, with paths relative to this one."""
        moved = copy.copy(self)
        moved.base = urljoin(self.base, path)
        return moved

    def get(self, path: str) -> Answer:
        return self._send(path, None, {})

    def post(self, path: str, fields: dict[str, object] | None = None, htmx: bool = False) -> Answer:
        """A form that starts a job is followed to the job's outcome, or to its file."""
        answer = self._send(path, urlencode(fields or {}).encode(), {"HX-Request": "true"} if htmx else {})
        while re.search(r"/jobs/\d+/$", answer.url):
            if file := answer.found(r'href="([^"]+/jobs/\d+/file/)"'):
                return self.get(file[0])
            time.sleep(_POLL_SECONDS)
            answer = self.get(answer.url)
        return answer

    def post_json(self, path: str, body: object, headers: dict[str, str] | None = None, method: str = "POST") -> Answer:
        headers = {"Content-Type": "application/json"} | (headers or {})
        return self._send(path, json.dumps(body).encode(), headers, method)

    def post_bytes(self, path: str, body: bytes) -> Answer:
        return self._send(path, body, {"Content-Type": "application/octet-stream"})

    def upload(self, path: str, field: str, file: Path) -> Answer:
        mark = uuid.uuid4().hex
        head = f'--{mark}\r\nContent-Disposition: form-data; name="{field}"; filename="{file.name}"\r\n\r\n'
        first, last = head.encode(), f"\r\n--{mark}--\r\n".encode()
        length = len(first) + file.stat().st_size + len(last)
        headers = {"Content-Type": f"multipart/form-data; boundary={mark}", "Content-Length": str(length)}
        with file.open("rb") as content:
            # From the disk as it goes, as a browser sends it.
            return self._send(path, chain([first], pieces_of(content), [last]), headers)

    def _send(
        self, path: str, body: bytes | Iterable[bytes] | None, headers: dict[str, str], method: str | None = None
    ) -> Answer:
        token = {"X-CSRFToken": next((each.value or "" for each in self.cookies if "csrf" in each.name), "")}
        request = urllib.request.Request(urljoin(self.base, path), body, token | self._headers | headers, method=method)
        with self._opener.open(request, timeout=900) as response:
            return Answer(response.url, response.read())
