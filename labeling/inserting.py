"""Storing many rows through the driver. The ORM takes ten times as long to build and convert them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from django.db import connection
from django.db.models import Model

_SQLITE_VARIABLES = 999


def insert(model: type[Model], names: Sequence[str], rows: Iterable[tuple[Any, ...]], /, **same: Any) -> None:
    """Store rows of the driver's own values for the named fields. The others take `same`, or their defaults."""
    fields = {field.attname: field for field in model._meta.concrete_fields}
    others = [field for name, field in fields.items() if name not in names and not field.primary_key]
    rest = tuple(
        f.get_db_prep_save(same[f.attname] if f.attname in same else f.get_default(), connection) for f in others
    )
    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in (*map(fields.__getitem__, names), *others)]
    target = f"{quote(model._meta.db_table)} ({', '.join(columns)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row + rest)
        else:
            marks = f"({', '.join('?' * len(columns))})"
            # Many rows a statement: the driver gives up Python's lock once for each, and waits to get it back.
            rows = iter(rows)
            while chunk := list(islice(rows, _SQLITE_VARIABLES // len(columns))):
                values = [value for row in chunk for value in row + rest]
                connection.connection.execute(f"INSERT INTO {target} VALUES {', '.join([marks] * len(chunk))}", values)
