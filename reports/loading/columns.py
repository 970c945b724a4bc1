"""Many rows as columns of the driver's own values. The ORM's converters would double the time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from kappadesk.study.cases import Column

_PAGE_ROWS = 500
_PAGE_CHARACTERS = 2_000_000


def columns(rows: QuerySet[Any], *fields: str) -> list[list[Any]]:
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*fields).query.sql_with_params())
        found = cursor.fetchall()
    return [[row[place] for row in found] for place in range(len(fields))]


def pages(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[tuple[Any, ...], ...]]:
    """The same, a page at a time, so that the rows are never all in memory. Call it in a snapshot or a turn."""
    with connection.chunked_cursor() as cursor:
        cursor.execute(*rows.values_list(*fields).query.sql_with_params())
        size = 1
        while page := cursor.fetchmany(size):
            yield tuple(zip(*page, strict=True))
            # Fewer rows if they are long, going by the last.
            length = sum(len(value) for value in page[-1] if isinstance(value, str))
            size = min(_PAGE_ROWS, 4 * size, 1 + _PAGE_CHARACTERS // (1 + length))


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
