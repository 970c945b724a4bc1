"""Requests to a site's API. Every operation is safe to repeat, so one that fails on the way is sent again."""

import json
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_core import from_json

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.python import arguments
from kappadesk.python.frames import plain

_PASSING = (429, 502, 503, 504)


class Answer(dict[str, Any]):
    """A JSON object whose members are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Connection:
    def __init__(self, url: str, token: str, patience: float, **settings: Any) -> None:
        parts, token = urlsplit(url.strip()), token.strip()
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Refusal("bad_url", _("`url` is the site’s address, such as http://127.0.0.1:8000."))
        if not (token and token.isascii() and token.isprintable()):
            raise Refusal("bad_token", _("`token` is a token from the project’s settings."))
        # People copy the address of the project's page, or of the API.
        prefix = f"{parts.path}/".partition("/p/")[0].partition("/api/v1/")[0].rstrip("/")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}"
        self._patience, self._reached = patience, False
        # A large import may take minutes to answer.
        settings = {"timeout": httpx2.Timeout(600, connect=10)} | settings
        self.http = httpx2.Client(base_url=f"{self.url}/api/v1", **settings)
        self.http.headers["Authorization"] = f"Bearer {token}"

    def json(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        content = body if body is None or isinstance(body, bytes) else json.dumps(plain(body)).encode()
        response = self.send(method, path, content, **query)
        try:
            return response.json(object_hook=Answer)
        except ValueError:
            raise self._stranger(response) from None

    def page(self, path: str, /, **query: Any) -> dict[str, Any]:
        """A large answer as plain dicts, in which equal short texts are one object."""
        response = self.send("GET", path, **query)
        try:
            return from_json(response.content)
        except ValueError:
            raise self._stranger(response) from None

    def send(self, method: str, path: str, content: bytes | None = None, /, **query: Any) -> httpx2.Response:
        """Raises Refusal if the site refuses, and ConnectionError if it stays out of reach."""
        query = {name: value for name, value in query.items() if value is not None}
        headers = {"Content-Type": "application/octet-stream" if path.endswith("/parts") else "application/json"}
        waited, pause = 0.0, 0.25
        while True:
            try:
                response = self.http.request(method, path, content=content, params=query, headers=headers)
            except httpx2.TransportError as error:
                cause = str(error) or type(error).__name__
            else:
                if response.status_code not in _PASSING:
                    break
                cause = f"HTTP {response.status_code}"
            # An address that has never answered is more likely mistyped than restarting.
            if waited >= (self._patience if self._reached else min(self._patience, 1.5)):
                raise ConnectionError(_("{url} cannot be reached: {cause}").format(url=self.url, cause=cause))
            time.sleep(pause)
            waited, pause = waited + pause, min(2 * pause, 5)
        self._reached = True
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _refusal(self, response: httpx2.Response) -> Exception:
        try:
            problem = response.json()
            detail, settle = problem["detail"], [hint for one in problem.get("settle", ()) for hint in one.items()]
        except (ValueError, LookupError, TypeError):
            return self._stranger(response)
        if response.is_server_error:
            return ConnectionError(detail)
        if response.status_code == 401:
            detail = _("The site does not know this `token`. Make one in the project’s settings.")
        sentence = arguments.in_python(detail.removesuffix(arguments.in_json("", settle)), settle)
        code = problem.get("code") or {401: "bad_token", 403: "role", 404: "not_found"}.get(response.status_code, "")
        return Refusal(code, "{sentence}", sentence=sentence)

    def _stranger(self, response: httpx2.Response) -> ConnectionError:
        sentence = _("{url} answered with HTTP {status}, and not as Kappadesk does. Check `url`.")
        return ConnectionError(sentence.format(url=self.url, status=response.status_code))
