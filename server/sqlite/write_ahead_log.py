"""SQLite's log grows for as long as anyone reads, by 100 MB a second beside an import.

Left alone, SQLite would have the next writer copy all of it into the database, and the one after that shorten the
file. Each takes about a second, and either writer may be storing a label.
"""

import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from django.db import OperationalError

from server.sqlite.line import first_in_line

# The size that the file keeps. Copying this much, or cutting it off, takes a few hundredths of a second.
USUAL_BYTES = 32 * 1024 * 1024
_USUAL_PAGES = 1000
_QUICK_SECONDS = 0.05
_catching_up = threading.Lock()


def size(database: Path) -> int:
    with suppress(FileNotFoundError):
        return Path(f"{database}-wal").stat().st_size
    return 0


def prepare_commit(connection: sqlite3.Connection, log_bytes: int, may_copy: bool) -> None:
    """Say whether this connection's next commit may copy the log, and let it cut off no more than USUAL_BYTES."""
    connection.execute(f"PRAGMA wal_autocheckpoint = {_USUAL_PAGES if may_copy else 0}")
    connection.execute(f"PRAGMA journal_size_limit = {max(USUAL_BYTES, log_bytes - USUAL_BYTES)}")


def copy(connection: sqlite3.Connection) -> bool:
    """Gives whether all of it is in the database. If that fails, as on a full disk, a later copy does its work."""
    with suppress(sqlite3.OperationalError):
        busy, pages, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and pages == copied
    return False


def copy_in_the_background(database: Path, most_seconds: float) -> None:
    if not _catching_up.locked():
        threading.Thread(target=_catch_up, args=[database, most_seconds], name="checkpoint", daemon=True).start()


def _catch_up(database: Path, most_seconds: float) -> None:
    with _catching_up, closing(sqlite3.connect(database)) as connection:
        began = time.monotonic()
        if copy(connection) and time.monotonic() - began < _QUICK_SECONDS:
            # The log starts again only if a writer finds all of it copied, which busy writers would never allow.
            with suppress(OperationalError), first_in_line(database, most_seconds):
                copy(connection)
