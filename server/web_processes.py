"""More processes that answer on the first one's sockets, since one Python process can keep only one core busy."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

logger = logging.getLogger(__name__)
_CHECK_SECONDS = 1


@contextmanager
def started(count: int, host: str, sockets: list[socket.socket]) -> Iterator[None]:
    """Keep this many further processes serving. One that dies is replaced."""
    numbers = [each.fileno() for each in sockets]
    command = [sys.executable, "-P", "-m", "kappadesk", "serve", f"--host={host}", *(f"--socket={n}" for n in numbers)]
    stopping = threading.Event()

    def start() -> subprocess.Popen[bytes]:
        # In a session of its own, so that Ctrl+C reaches it only through this process.
        return subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=numbers, start_new_session=True)

    def keep_one() -> None:
        while not stopping.is_set():
            # Leaving the block closes its input and waits for it.
            with start() as process:
                while not stopping.wait(_CHECK_SECONDS):
                    if process.poll() is not None:
                        logger.warning("A web process ended with code %s. Starting another.", process.returncode)
                        break

    keepers = [threading.Thread(target=keep_one, name="web process", daemon=True) for _ in range(count)]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def follow(server: Any) -> None:
    """Serve until the input ends, which it does however the first process stops or dies."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, lambda *signalled: sys.exit(0))
    threading.Thread(target=watch, name="first process", daemon=True).start()
    server.run()
