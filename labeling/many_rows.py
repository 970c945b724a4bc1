"""Many rows at once, in short turns. The ORM would convert every key, and load every row before deleting it."""

import time
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import CASCADE, SET_NULL, F, ForeignObjectRel, Model, QuerySet
from django.db.models.expressions import RawSQL

# Called with how much is done, and how much there is. It may raise, to stop the work.
Progress = Callable[[int, int], None]
# Gives a short transaction that holds the project's lock.
Turn = Callable[[], AbstractContextManager[Any]]
T = TypeVar("T")
# A label may have to wait for one step, so each is sized to take about this long, within these bounds.
STEP_SECONDS = 0.07
STEP_ROWS, STEP_CHARACTERS = 20_000, 4_000_000
_FIRST_STEP, _LEAST_STEP = 1000, 400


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


class Step(Generic[T]):
    """The next rows, each made as it is read: at most so many, and no more once they hold STEP_CHARACTERS."""

    def __init__(self, rows: Iterator[T], most: int, characters: Callable[[T], int] | None) -> None:
        self._rows, self._characters = islice(rows, most), characters
        self.read = 0

    def __iter__(self) -> Iterator[T]:
        length, characters = 0, self._characters
        for row in self._rows:
            self.read += 1
            yield row
            if characters and (length := length + characters(row)) > STEP_CHARACTERS:
                return


def steps(rows: Iterable[T], characters: Callable[[T], int] | None = None) -> Iterator[list[T]]:
    """As many rows at a time as one short turn can write, going by how long the caller took over the last lot."""
    rows, size = iter(rows), min(_FIRST_STEP, STEP_ROWS)
    while step := list(Step(rows, size, characters)):
        began = time.monotonic()
        yield step
        size = _fitting(len(step), began)


def unmade_steps(rows: Iterable[T], characters: Callable[[T], int] | None = None) -> Iterator[Step[T]]:
    """As `steps`, for rows that are quick to make and need no query: PostgreSQL writes some while the next are made."""
    rows, size = iter(rows), min(_FIRST_STEP, STEP_ROWS)
    for first in rows:
        step, began = Step(chain([first], rows), size, characters), time.monotonic()
        yield step
        size = _fitting(step.read, began)


def _fitting(rows: int, began: float) -> int:
    took = max(time.monotonic() - began, STEP_SECONDS / 2)
    return min(max(int(rows * STEP_SECONDS / took), _LEAST_STEP), STEP_ROWS)


def in_turns(
    rows: QuerySet[Any], turn: Turn, change: Callable[[Any, Sequence[int]], object], progress: Progress = unheard
) -> None:
    """Find the rows without a lock. Then, in many short turns, call `change` with the project and some of the keys."""
    # A sort in Python would hold up every thread. The sum keeps the database from going through the whole table.
    pks, done = array("q", rows.order_by(F("pk") + 0).values_list("pk", flat=True).iterator(STEP_ROWS)), 0
    for step in steps(pks):
        with turn() as project:
            change(project, step)
        done += len(step)
        progress(done, len(pks))


def delete_in_turns(rows: QuerySet[Any], turn: Turn, progress: Progress = unheard) -> None:
    in_turns(rows, turn, lambda project, pks: delete(rows.model, pks), progress)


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
