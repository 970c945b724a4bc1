"""Many rows in and out through the driver: the ORM takes ten times as long to build and convert them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from django.db import connection, transaction
from django.db.models import Aggregate, F, Func, Model, QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, Length

from labeling import many_rows
from labeling.inserting import insert as insert
from labeling.many_rows import keys

T = TypeVar("T")
_KEYS = 5000
_FEW_UPDATES = 100
# An import of more rows shows its progress, and calls `analyse`.
MANY = 4000
# It samples 300 rows for each. The usual 100 would take a twentieth of a large import's time.
_STATISTICS = 25
_ROOM = {
    # It holds the indexes on random keys. With the usual 2 MiB, most rows cost a disk page.
    "cache_size": -16000,
    # A statement of many rows keeps a copy of each page that it changes, which would otherwise go to a file.
    "temp_store": "MEMORY",
}


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(itertools.islice(items, size)):
        yield chunk


def characters(row: Sequence[Any]) -> int:
    return sum([len(value) for value in row if type(value) is str])


def key_chunks(pks: Iterable[int]) -> Iterator[RawSQL]:
    """These keys a few thousand at a time, each lot ready for an `__in` lookup."""
    return map(keys, chunks(pks, _KEYS))


def delete(model: type[Model], pks: Iterable[int]) -> None:
    for chunk in chunks(pks, _KEYS):
        many_rows.delete(model, chunk)


@contextmanager
def roomy() -> Iterator[None]:
    """Give SQLite the memory to write many rows quickly."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        usual = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in _ROOM}
        try:
            for name, value in _ROOM.items():
                cursor.execute(f"PRAGMA {name} = {value}")
            yield
        finally:
            for name, value in usual.items():
                cursor.execute(f"PRAGMA {name} = {value}")


def commit_without_waiting() -> None:
    """Let PostgreSQL end this transaction before it is on the disk. It is there once any later one is."""
    # Inside another, such as a sign-on, the setting would hold for that one too.
    if connection.vendor == "postgresql" and not connection.savepoint_ids:
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL synchronous_commit = off")


def reserve_key(model: type[Model], **required: Any) -> int:
    """A primary key that no other row will be given. Call it in a transaction."""
    pk = model._base_manager.create(**required).pk
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)} WHERE id = %s", [pk])
    return pk


def update(model: type[Model], names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Set the named columns of each row; its last value is the primary key. Call it in a transaction."""
    quote = connection.ops.quote_name
    table, columns = quote(model._meta.db_table), list(map(quote, names))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and len(rows) > _FEW_UPDATES:
            # A statement for each row takes several times as long.
            cursor.execute(f"CREATE TEMP TABLE new_values AS SELECT {', '.join(columns)}, id FROM {table} LIMIT 0")
            with cursor.copy("COPY new_values FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            changes = ", ".join(f"{name} = new_values.{name}" for name in columns)
            cursor.execute(f"UPDATE {table} SET {changes} FROM new_values WHERE {table}.id = new_values.id")
            cursor.execute("DROP TABLE new_values")
        elif rows:
            cursor.executemany(
                f"UPDATE {table} SET {', '.join(f'{name} = %s' for name in columns)} WHERE id = %s", rows
            )


def pages(
    rows: QuerySet[Any], *names: str | Func, size: int = 2000, long: Sequence[str] = ()
) -> Iterator[list[tuple[Any, ...]]]:
    """These fields of the rows in key order, a page a query, so that no cursor stays open while a client reads.

    Which rows they are is settled by this call. `long` names text fields that may be of any length: a page ends once
    they hold many_rows.STEP_CHARACTERS.
    """
    # Pages are fetched by key alone. With the filter on each, a planner may scan the whole project for every page.
    every = rows.model._base_manager.using(rows.db).order_by("pk").values_list(*names)

    def page(pks: np.ndarray) -> list[tuple[Any, ...]]:
        if pks[-1] - pks[0] < len(pks):
            return list(every.filter(pk__gte=int(pks[0]), pk__lte=int(pks[-1])))
        return list(every.filter(pk__in=keys(pks.tolist())))

    return filter(None, map(page, _paged_keys(rows, size, long)))


class _Joined(Aggregate):
    """Whole numbers as one text. Fetched as rows, a few million would take seconds and hundreds of megabytes."""

    template = "GROUP_CONCAT(%(expressions)s)"
    output_field = TextField()

    def as_postgresql(self, *arguments: Any) -> Any:
        return self.as_sql(*arguments, template="STRING_AGG((%(expressions)s)::text, ',')")


def sorted_keys(rows: QuerySet[Any]) -> list[int]:
    return np.sort(np.fromstring(rows.aggregate(keys=_Joined("pk"))["keys"] or "", np.int64, sep=",")).tolist()


def _paged_keys(rows: QuerySet[Any], size: int, long: Sequence[str]) -> list[np.ndarray]:
    wanted = {"keys": F("pk")} | {f"length_{name}": Coalesce(Length(name), 0) for name in long}
    joined = rows.aggregate(**{name: _Joined(value) for name, value in wanted.items()})
    pks, *lengths = (np.fromstring(joined[name] or "", np.int64, sep=",") for name in wanted)
    order = np.argsort(pks, kind="stable")
    ends = np.arange(size, len(pks), size)
    if lengths:
        filled = np.sum(lengths, axis=0)[order].cumsum() // many_rows.STEP_CHARACTERS
        ends = np.union1d(ends, np.flatnonzero(np.diff(filled)) + 1)
    return np.split(pks[order], ends) if len(pks) else []


def analyse(*models: type[Model]) -> None:
    """Until its own daemon comes round, PostgreSQL would plan for these tables as they were before a large import."""
    if connection.vendor == "postgresql":
        tables = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in models)
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL default_statistics_target = {_STATISTICS}; ANALYZE (SKIP_LOCKED) {tables}")
