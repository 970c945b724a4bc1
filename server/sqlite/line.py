"""The line in which SQLite's writers wait, in every thread and process.

SQLite itself makes a waiting writer sleep for up to 100 ms at a time, and so miss each gap between an import's steps.
Whoever waits for a file's lock wakes at once. There are two such locks: the writer holds one, and the next in line
holds the other, so that a writer who comes straight back cannot get ahead of it.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import OperationalError


@contextmanager
def first_in_line(database: Path, most_seconds: float) -> Iterator[None]:
    with (
        database.with_suffix(".next.lock").open("ab", buffering=0) as next_place,
        database.with_suffix(".writer.lock").open("ab", buffering=0) as first_place,
    ):
        places = next_place.fileno(), first_place.fileno()
        try:
            _advance(*places, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # A lock cannot be waited for with a time limit, but a thread can.
            waiting = threading.Thread(target=_wait, args=[os.dup(place) for place in places], daemon=True)
            waiting.start()
            waiting.join(most_seconds)
            if waiting.is_alive():
                raise OperationalError("database is locked") from None
        yield


def _advance(next_place: int, first_place: int, how: int) -> None:
    fcntl.flock(next_place, how)
    fcntl.flock(first_place, how)
    fcntl.flock(next_place, fcntl.LOCK_UN)


def _wait(next_place: int, first_place: int) -> None:
    """It is given copies. A lock lasts until every copy is closed, so it ends here if the writer has given up."""
    try:
        _advance(next_place, first_place, fcntl.LOCK_EX)
    finally:
        os.close(next_place)
        os.close(first_place)
