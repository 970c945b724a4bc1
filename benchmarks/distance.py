"""A relay on loopback that makes a local database answer as one across a network would."""

import multiprocessing
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def at_a_distance(postgres: str, seconds: float) -> Iterator[str]:
    """A URL for the same server, by which every message takes at least this much longer, each way."""
    url = urlsplit(postgres)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # In a process of its own, so that it does not wait for the clients' interpreter.
        work = listener, (url.hostname or "127.0.0.1", url.port or 5432), seconds
        relay = multiprocessing.get_context("spawn").Process(target=_relay, args=work, daemon=True)
        relay.start()
        try:
            user, at, _ = url.netloc.rpartition("@")
            yield url._replace(netloc=f"{user}{at}127.0.0.1:{listener.getsockname()[1]}").geturl()
        finally:
            relay.kill()
            relay.join()


def _relay(listener: socket.socket, database: tuple[str, int], seconds: float) -> None:
    while True:
        near, far = listener.accept()[0], socket.create_connection(database)
        for source, sink in ((near, far), (far, near)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=_pass_on, args=(source, sink, seconds), daemon=True).start()


def _pass_on(source: socket.socket, sink: socket.socket, seconds: float) -> None:
    with suppress(OSError):
        # It only peeks before the pause, so that the parts of one long message share that pause.
        while source.recv(1, socket.MSG_PEEK):
            time.sleep(seconds)
            sink.sendall(source.recv(2**20))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
