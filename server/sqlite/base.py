"""A write that is no part of a transaction, or a transaction that may write, keeps its place in line until it ends."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from server.sqlite.line import first_in_line

_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._place = ExitStack()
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
            return result

    def commit(self) -> None:
        with self._place:
            super().commit()

    def rollback(self) -> None:
        with self._place:
            super().rollback()

    def close(self) -> None:
        with self._place:
            super().close()
