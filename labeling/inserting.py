"""Storing many rows through the driver. The ORM takes ten times as long to build and convert them."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from django.db import connection
from django.db.models import Model

_SQLITE_VARIABLES = 999
_LOT_ROWS = 500


def insert(model: type[Model], names: Sequence[str], rows: Iterable[tuple[Any, ...]], /, **same: Any) -> None:
    """Store rows of the driver's own values for the named fields. The others take `same`, or their defaults."""
    fields = {field.attname: field for field in model._meta.concrete_fields}
    others = [field for name, field in fields.items() if name not in names and not field.primary_key]
    rest = tuple(
        f.get_db_prep_save(same[f.attname] if f.attname in same else f.get_default(), connection) for f in others
    )
    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in (*map(fields.__getitem__, names), *others)]
    table = quote(model._meta.db_table)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row + rest)
        else:
            rows = iter(rows)
            while lot := list(islice(rows, _LOT_ROWS)):
                given = dict(zip(columns, zip(*lot, strict=True), strict=False))
                _into_sqlite(table, given, dict(zip(columns[len(names) :], rest, strict=True)))


def _into_sqlite(table: str, given: dict[str, tuple[Any, ...]], same: dict[str, Any]) -> None:
    """Passing values takes a third of the time, so one that is the same in all these rows is passed once."""
    for name, values in list(given.items())[1:]:
        if values.count(values[0]) == len(values):
            same[name] = given.pop(name)[0]
    start = f"INSERT INTO {table} ({', '.join([*same, *given])}) SELECT {'?, ' * len(same)}* FROM"
    marks, rows = f"({', '.join('?' * len(given))})", zip(*given.values(), strict=True)
    # Many rows a statement: the driver gives up Python's lock once for each, and waits to get it back.
    while chunk := list(islice(rows, (_SQLITE_VARIABLES - len(same)) // len(given))):
        statement = f"{start} (VALUES {', '.join([marks] * len(chunk))})"
        connection.connection.execute(statement, [*same.values(), *chain.from_iterable(chunk)])
