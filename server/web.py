"""The web server: which threads serve which requests, and the answer to one that is too large to read."""

import re
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils import translation
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ThreadedTaskDispatcher
from waitress.utilities import RequestEntityTooLarge

from server import failures
from server.wsgi import application

MAX_REQUEST_BYTES = 1024**3
# A request takes the first lane whose pattern its path begins with, and waits only for that lane's threads.
LANES = {
    "/health$": 1,
    # Else a page's files would shuffle the threads, and the next page fall to one with no database connection yet.
    "/static/": 2,
    # These may read a whole project or file, or wait for another request that does.
    "/api/|/new/|/p/[^/]+/(?!label/|adjudicate/)": 8,
    # Labelling and signing in.
    "": 8,
}
# So that a project whose requests are slow, or wait for one another, leaves threads for the others.
THREADS_A_PROJECT = 6
_PROJECT = re.compile(r"/(?:p|api/v1/projects)/([^/]+)")


def bind(host: str, port: int) -> list[socket.socket]:
    """A listening socket for each of the host's addresses. Raises OSError or ValueError if it cannot have one."""
    found = socket.getaddrinfo(
        None if host == "*" else host.strip("[]"), port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE
    )
    addresses = {address: family for family, *_, address in found}
    return [socket.create_server(address, family=family, backlog=1024) for address, family in addresses.items()]


def listen(sockets: list[socket.socket]) -> Any:
    """A server that is ready to `run`. Several processes may share the sockets."""
    watched: dict[int, Any] = {}
    server = create_server(
        application,
        watched,
        sockets=sockets,
        ident="Kappadesk",
        connection_limit=500,
        # `select` cannot watch a file whose number is over 1,023, and runs open many.
        asyncore_use_poll=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        # By default an upload is read 8 KiB at a time, with a look at every connection in between.
        recv_bytes=120_000,
        # Behind TLS, Django reads the proxy's X-Forwarded-Proto itself.
        clear_untrusted_proxy_headers=not settings.BEHIND_TLS,
        _dispatcher=_Lanes(),
    )
    for listener in watched.values():
        if isinstance(listener, BaseWSGIServer):
            listener.channel_class = _Connection
    return server


class _Connection(HTTPChannel):
    def handle_write(self) -> None:
        # While a thread is sending its answer, waitress would go round its loop and keep the interpreter from it.
        with self.outbuf_lock:
            super().handle_write()


class _Lanes(ThreadedTaskDispatcher):
    """Hands each request to one of several of waitress's pools of threads."""

    def __init__(self) -> None:
        super().__init__()
        self._pools = {pattern: _Pool(threads) for pattern, threads in LANES.items()}

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        # A request whose first line is malformed has no path.
        path = getattr(request, "path", "")
        if isinstance(request.error, RequestEntityTooLarge):
            request.error = _TooLarge(path, request.headers)
        pool = next(pool for pattern, pool in self._pools.items() if re.match(pattern, path))
        if project := _PROJECT.match(path):
            pool.add_for(project[1], task)
        else:
            pool.add_task(task)

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        for pool in self._pools.values():
            pool.shutdown(cancel_pending, timeout)
        return cancel_pending


class _Pool(ThreadedTaskDispatcher):
    """A lane's threads. A request beyond its project's share of them waits without one."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self.queue_cv = _LatestFirst(self.lock)  # type: ignore[assignment]
        # By project, each request that is not yet answered. The first few have a thread, or are in line for one.
        self._open: dict[str, list[_Watched]] = {}
        self._open_lock = threading.Lock()
        self.set_thread_count(threads)

    def add_for(self, project: str, request: HTTPChannel) -> None:
        task = _Watched(request, partial(self._ended, project))
        with self._open_lock:
            tasks = self._open.setdefault(project, [])
            tasks.append(task)
            if len(tasks) <= THREADS_A_PROJECT:
                self.add_task(task)  # type: ignore[arg-type]

    def _ended(self, project: str, task: "_Watched") -> None:
        with self._open_lock:
            tasks = self._open[project]
            tasks.remove(task)
            if len(tasks) >= THREADS_A_PROJECT:
                self.add_task(tasks[THREADS_A_PROJECT - 1])  # type: ignore[arg-type]
            elif not tasks:
                del self._open[project]


class _Watched:
    """A task that says when it has ended."""

    def __init__(self, request: HTTPChannel, ended: Callable[["_Watched"], None]) -> None:
        self._request, self._ended, self.cancel = request, ended, request.cancel

    def service(self) -> None:
        try:
            self._request.service()
        finally:
            self._ended(self)


class _LatestFirst:
    """A condition that wakes the thread which was last at work.

    Its caches and its database connection are warm, and threads that are never needed open no connection.
    """

    def __init__(self, lock: threading.Lock) -> None:
        self._lock, self._idle = lock, list[threading.Condition]()

    def wait(self) -> None:
        self._idle.append(threading.Condition(self._lock))
        self._idle[-1].wait()

    def notify(self) -> None:
        if self._idle:
            self._idle.pop().notify()

    def notify_all(self) -> None:
        while self._idle:
            self.notify()


class _TooLarge(RequestEntityTooLarge):
    """Waitress refuses such a request before Django sees it."""

    def __init__(self, path: str, headers: dict[str, str]) -> None:
        self._request = HttpRequest()
        self._request.path = path
        self._request.META = {f"HTTP_{name}": value for name, value in headers.items()}

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], Any]:
        with translation.override(translation.get_language_from_request(self._request)):
            response = failures.too_large(self._request, MAX_REQUEST_BYTES)
        return f"{self.code} {self.reason}", list(response.items()), response.content
