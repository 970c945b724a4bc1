"""Several statements in one round trip to the database, so that a project's lock is soon free again.

The database runs them in the order in which they were given, whatever other queries come between.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import InterfaceError, OperationalError, connections, transaction

Rows = list[tuple[Any, ...]]


class Statement(NamedTuple):
    sql: str
    values: tuple[Any, ...]


_COMMIT = Statement("COMMIT", ())


class _Outbox:
    def __init__(self) -> None:
        self.database = connections["default"]
        # Each statement, with the list that is to receive its rows, or None for a write.
        self.waiting: list[tuple[Statement, Rows | None]] = []
        self.expected: dict[Statement, Rows] = {}
        self._sending = False

    def ask(self, statement: Statement) -> Rows:
        rows: Rows = []
        self.waiting.append((statement, rows))
        return rows

    def send(self) -> None:
        if waiting := self.waiting:
            self.waiting, self._sending = [], True
            try:
                _run(self.database, waiting)
            finally:
                self._sending = False

    def ahead_of(self, execute: Callable[..., Any], *query: Any) -> Any:
        """Django calls it for every query. Any that is not ours may read what waits, or change what was expected."""
        if not self._sending:
            self.send()
            self.expected.clear()
        return execute(*query)


_outbox: ContextVar[_Outbox | None] = ContextVar("outbox", default=None)
# For each connection to PostgreSQL, the names under which it keeps statements planned. None if it cannot keep any.
_plans: WeakKeyDictionary[Any, dict[str, str] | None] = WeakKeyDictionary()


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction in which a statement waits for the next one whose answer is needed, or else for the commit."""
    outbox = _Outbox()
    commits = outbox.database.vendor == "postgresql" and not outbox.database.in_atomic_block
    with transaction.atomic(), outbox.database.execute_wrapper(outbox.ahead_of):
        token = _outbox.set(outbox)
        try:
            yield
            if commits and outbox.waiting:
                # Django's own commit then finds no transaction, and sends nothing.
                outbox.waiting.append((_COMMIT, None))
            outbox.send()
        finally:
            _outbox.reset(token)


def read(statement: Statement) -> Rows:
    outbox = _outbox.get() or _Outbox()
    database = outbox.database
    if database.connection and database.health_check_enabled and not database.health_check_done:
        # Django would spend a trip on testing the connection. A request's first read tests it, and can be sent again.
        database.health_check_done = True
        try:
            return read(statement)
        except (InterfaceError, OperationalError):
            database.close()
    rows = outbox.expected.pop(statement) if statement in outbox.expected else outbox.ask(statement)
    outbox.send()
    return rows


def expect(statement: Statement) -> None:
    """Fetch its rows with the next round trip. They answer one `read`, unless something is written first."""
    if outbox := _outbox.get():
        outbox.expected[statement] = outbox.ask(statement)


def write(statement: Statement) -> None:
    if outbox := _outbox.get():
        outbox.expected.clear()
        outbox.waiting.append((statement, None))
    else:
        _run(connections["default"], [(statement, None)])


def send() -> None:
    """Send what waits. Call it ahead of a query that goes straight to the driver."""
    if outbox := _outbox.get():
        outbox.send()


def _run(database: Any, statements: Sequence[tuple[Statement, Rows | None]]) -> None:
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            _run_together(cursor, statements)
            return
        for statement, rows in statements:
            cursor.execute(*statement)
            if rows is not None:
                rows += cursor.fetchall()


def _run_together(cursor: Any, statements: Sequence[tuple[Statement, Rows | None]]) -> None:
    script = "; ".join(_planned(cursor, statement) for statement, rows in statements)
    cursor.execute(script, [value for statement, rows in statements for value in statement.values])
    # Every result has arrived, so they can be taken straight from the driver's cursor.
    results = cursor.cursor
    if any(rows is not None for statement, rows in statements):
        for _statement, rows in statements:
            if rows is not None:
                rows += results.fetchall()
            results.nextset()


def _planned(cursor: Any, statement: Statement) -> str:
    """SQL that runs the statement by a plan which this connection keeps. Planning takes longer than running."""
    if statement is _COMMIT:
        return statement.sql
    link = cursor.db.connection
    if link not in _plans:
        # A pooler such as PgBouncer gives out a process id of its own, and another session for each transaction.
        cursor.execute("SELECT pg_backend_pid()")
        _plans[link] = {} if cursor.fetchone()[0] == link.info.backend_pid else None
    if (plans := _plans[link]) is None:
        return statement.sql
    if statement.sql not in plans:
        name, places = f"kappadesk_{len(plans)}", range(1, len(statement.values) + 1)
        cursor.execute(f"PREPARE {name} AS {statement.sql % tuple(f'${place}' for place in places)}")
        plans[statement.sql] = f"EXECUTE {name}({', '.join('%s' for place in places)})"
    return plans[statement.sql]
