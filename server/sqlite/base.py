"""A write that is no part of a transaction, or a transaction that may write, keeps its place in line until it ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from server.sqlite import write_ahead_log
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
            place.enter_context(first_in_line(self._file, self._most_seconds))
            self._changes_before = self.connection.total_changes
            if not sql.startswith("BEGIN"):
                with self._committing():
                    return execute(sql, *rest)
            result = execute(sql, *rest)
            self._place.push(place.pop_all())
            return result

    def commit(self) -> None:
        with self._committing() if self.connection else nullcontext(), self._place:
            super().commit()

    @contextmanager
    def _committing(self) -> Iterator[None]:
        """A commit copies the log into the database only if that is quick. Otherwise it is copied outside the line."""
        log_bytes = write_ahead_log.size(self._file)
        is_bulk = self.connection.total_changes - self._changes_before > _MANY_ROWS
        is_long = log_bytes > write_ahead_log.USUAL_BYTES
        write_ahead_log.prepare_commit(self.connection, log_bytes, may_copy=not (is_bulk or is_long))
        yield
        if is_bulk:
            write_ahead_log.copy(self.connection)
        elif is_long:
            write_ahead_log.copy_in_the_background(self._file, self._most_seconds)

    @property
    def _file(self) -> Path:
        return Path(self.settings_dict["NAME"])

    @property
    def _most_seconds(self) -> float:
        return self.settings_dict["OPTIONS"]["timeout"]

    def rollback(self) -> None:
        with self._place:
            super().rollback()

    def close(self) -> None:
        with self._place:
            super().close()
