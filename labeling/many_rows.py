"""Naming and deleting many rows at once. The ORM would convert every key, and load every row before deleting it."""

import time
from array import array
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from typing import Any

from django.db import connection
from django.db.models import CASCADE, SET_NULL, ForeignObjectRel, Model, QuerySet
from django.db.models.expressions import RawSQL

# Called with how much is done, and how much there is. It may raise, to stop the work.
Progress = Callable[[int, int], None]
# Gives a short transaction that holds the project's lock.
Turn = Callable[[], AbstractContextManager[Any]]
ROWS_A_TURN = 1000


def unheard(done: int, total: int) -> None:
    """The `Progress` of work that nobody watches."""


def keys(pks: Collection[int]) -> RawSQL:
    """These keys, for the right side of an `__in` lookup."""
    return RawSQL(_listed(pks), ())


def delete(model: type[Model], pks: Collection[int], sparing: Collection[type[Model]] = ()) -> None:
    """Delete these rows and all that cascade from them, but those of the models to spare. Call it in a transaction."""
    with connection.cursor() as cursor:
        for statement in _deletions(model, sparing, _listed(pks)):
            cursor.execute(statement)


def in_turns(rows: QuerySet[Any], turn: Turn, change: Callable[[Any], object], progress: Progress = unheard) -> None:
    """Find the rows without a lock, then call `change` with a few of their keys in each of many short turns."""
    pks = array("q", sorted(rows.order_by().values_list("pk", flat=True)))
    for start in range(0, len(pks), ROWS_A_TURN):
        progress(start, len(pks))
        with turn():
            began = time.monotonic()
            change(pks[start : start + ROWS_A_TURN])
        # SQLite has no queue: a writer in another process gets in only if it finds the lock free.
        if connection.vendor == "sqlite":
            time.sleep((time.monotonic() - began) / 2)


def delete_in_turns(rows: QuerySet[Any], turn: Turn, progress: Progress = unheard) -> None:
    in_turns(rows, turn, lambda pks: delete(rows.model, pks), progress)


def _listed(pks: Collection[int]) -> str:
    return ",".join(map("{:d}".format, pks)) or "NULL"


def _deletions(model: type[Model], sparing: Collection[type[Model]], among: str, column: str = "") -> Iterator[str]:
    """SQL that deletes the rows whose `column`, or else whose key, is in the list or subquery `among`."""
    quote = connection.ops.quote_name
    table, key = quote(model._meta.db_table), quote(str(model._meta.pk.column))
    own = f"SELECT {key} FROM {table} WHERE {column} IN ({among})" if column else among
    for relation in model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel):
            other, link = relation.related_model, quote(str(relation.field.column))
            if relation.on_delete is CASCADE:
                yield from _deletions(other, sparing, own, link)
            elif relation.on_delete is SET_NULL and model not in sparing:
                yield f"UPDATE {quote(other._meta.db_table)} SET {link} = NULL WHERE {link} IN ({own})"
    if model not in sparing:
        yield f"DELETE FROM {table} WHERE {column or key} IN ({among})"
