"""Many rows in and out through the driver: the ORM takes ten times as long to build and convert them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

from labeling import many_rows
from labeling.many_rows import keys

T = TypeVar("T")
_SQLITE_VARIABLES = 999
_KEYS = 5000
STEP_ROWS = 4000
STEP_CHARACTERS = 4_000_000


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(itertools.islice(items, size)):
        yield chunk


def steps(rows: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    """As many rows at a time as one short turn can write. Each lot is made between turns, when others get theirs."""
    step, length = [], 0
    for row in rows:
        step.append(row)
        length += characters(row)
        if len(step) == STEP_ROWS or length > STEP_CHARACTERS:
            yield step
            step, length = [], 0
    if step:
        yield step


def key_chunks(pks: Iterable[int]) -> Iterator[RawSQL]:
    """These keys a few thousand at a time, each lot ready for an `__in` lookup."""
    return map(keys, chunks(pks, _KEYS))


def delete(model: type[Model], pks: Iterable[int]) -> None:
    for chunk in chunks(pks, _KEYS):
        many_rows.delete(model, chunk)


@contextmanager
def roomy() -> Iterator[None]:
    """Give SQLite a cache that holds the indexes on random keys. With its usual 2 MiB, most rows cost a disk page."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute("PRAGMA cache_size = -16000")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {usual}")


def insert(model: type[Model], names: Sequence[str], rows: Iterable[tuple[Any, ...]], **same: Any) -> None:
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
            for chunk in chunks(rows, _SQLITE_VARIABLES // len(columns)):
                values = [value for row in chunk for value in row + rest]
                connection.connection.execute(f"INSERT INTO {target} VALUES {', '.join([marks] * len(chunk))}", values)


def update(model: type[Model], names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Set the named columns of each row; its last value is the primary key."""
    if rows:
        quote = connection.ops.quote_name
        changes = ", ".join(f"{quote(name)} = %s" for name in names)
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {quote(model._meta.db_table)} SET {changes} WHERE id = %s", rows)


def pages(rows: QuerySet[Any], *names: str, size: int = 2000) -> Iterator[list[tuple[Any, ...]]]:
    """These fields of the rows in key order, a page a query, so that no cursor stays open while a client reads.

    Pages are fetched by key alone. With the filter on each, a planner may scan the whole project for every page.
    """
    for pks in chunks(sorted(rows.values_list("pk", flat=True)), size):
        found = rows.model._base_manager.using(rows.db).filter(pk__in=keys(pks))
        if page := list(found.order_by("pk").values_list(*names)):
            yield page


def analyse(*models: type[Model]) -> None:
    """Until its own daemon comes round, PostgreSQL would plan for these tables as they were before a large import."""
    if connection.vendor == "postgresql":
        tables = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in models)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {tables}")
