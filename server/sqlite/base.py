"""A write that is no part of a transaction, or a transaction that may write, keeps its place in line until it ends."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from server.sqlite.line import first_in_line

_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
# A transaction that changes more rows than this is bulk work.
_MANY_ROWS = 200


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._place, self._changes_before = ExitStack(), 0
        self.execute_wrappers.append(self._execute_in_line)

    def _execute_in_line(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.connection.in_transaction or not sql.startswith(_WRITES):
            return execute(sql, *rest)
        with ExitStack() as place:
            place.enter_context(
                first_in_line(Path(self.settings_dict["NAME"]), self.settings_dict["OPTIONS"]["timeout"])
            )
            result = execute(sql, *rest)
            if self.connection.in_transaction:
                self._place.push(place.pop_all())
                self._changes_before = self.connection.total_changes
            return result

    def commit(self) -> None:
        with self._checkpoint_afterwards() if self._is_bulk() else nullcontext(), self._place:
            super().commit()

    def _is_bulk(self) -> bool:
        return self.connection is not None and self.connection.total_changes - self._changes_before > _MANY_ROWS

    @contextmanager
    def _checkpoint_afterwards(self) -> Iterator[None]:
        """SQLite would copy its log into the database as part of the commit. That needs no place in line, and it is
        slow once a long reading has let the log grow.
        """
        [usual] = self.connection.execute("PRAGMA wal_autocheckpoint").fetchone()
        self.connection.execute("PRAGMA wal_autocheckpoint = 0")
        try:
            yield
        finally:
            self.connection.execute(f"PRAGMA wal_autocheckpoint = {usual}")
        # The commit stands even if this fails, as on a full disk. A later checkpoint then does its work.
        with suppress(sqlite3.OperationalError):
            self.connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()

    def rollback(self) -> None:
        with self._place:
            super().rollback()

    def close(self) -> None:
        with self._place:
            super().close()
