"""Many rows as columns of the driver's own values. The ORM's converters would double the time."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from kappadesk.study.cases import Column
from labeling import round_trips

_PAGE_ROWS = 500
_STREAMED_ROWS = 200
_PAGE_CHARACTERS = 2_000_000


def columns(rows: QuerySet[Any], *fields: str) -> list[list[Any]]:
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*fields).query.sql_with_params())
        found = cursor.fetchall()
    return [[row[place] for row in found] for place in range(len(fields))]


def pages(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[tuple[Any, ...], ...]]:
    """The same, a page at a time, so that the rows are never all in memory. Make no other query until the last."""
    with closing(_streamed(*rows.values_list(*fields).query.sql_with_params())) as found:
        size = 1
        while page := list(islice(found, size)):
            yield tuple(zip(*page, strict=True))
            # Fewer rows if they are long, going by the last.
            length = sum(len(value) for value in page[-1] if isinstance(value, str))
            size = min(_PAGE_ROWS, 4 * size, 1 + _PAGE_CHARACTERS // (1 + length))


def _streamed(sql: str, values: Sequence[Any]) -> Generator[tuple[Any, ...], None, None]:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            round_trips.send()
            # It finds the next rows while Python is busy with these. For a cursor, each would wait for the other.
            yield from cursor.stream(sql, values, size=_STREAMED_ROWS)
        else:
            yield from cursor.execute(sql, values)


class Texts:
    """Gathers a Column page by page, and holds each distinct text once. None counts as an empty text."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Any, int] = defaultdict(count().__next__)
        self._pages = [np.zeros(0, np.int32)]

    def add(self, page: Sequence[Any]) -> None:
        if page.count(page[0]) == len(page):
            self._pages.append(np.full(len(page), self._numbers[page[0]], np.int32))
        else:
            self._pages.append(np.fromiter(map(self._numbers.__getitem__, page), np.int32, len(page)))

    def column(self) -> Column:
        distinct = Column.of(["" if text is None else str(text) for text in self._numbers])
        return distinct.take(np.concatenate(self._pages))
