"""Rows that are held as columns. Millions of rows then cost a few bytes a cell, and are made only when looked at."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress, islice, repeat
from operator import eq
from typing import Any, Generic, TypeVar

import numpy as np

from kappadesk.study.rows import CaseRow, LabelRow

Row = TypeVar("Row", CaseRow, LabelRow)
_CODES = 256


class Computed(Sequence[Any]):
    """A column whose cell is `make` of the other columns' cells in that row. It holds nothing of its own."""

    def __init__(self, make: Callable[..., Any], *columns: Sequence[Any]) -> None:
        self.make, self.columns = make, columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[Any]:
        return map(self.make, *self.columns)

    def __getitem__(self, at: Any) -> Any:
        cells = [column[at] for column in self.columns]
        return list(map(self.make, *cells)) if isinstance(at, slice) else self.make(*cells)


def picked(column: Sequence[Any], places: Sequence[int]) -> Computed:
    """The cells at these places, without a copy of them."""
    if isinstance(column, Computed):
        return Computed(column.make, *(picked(source, places) for source in column.columns))
    if isinstance(places, range) and places.step == 1 and isinstance(column, list):
        return _Stretch(column, places)
    return Computed(column.__getitem__, places)


class _Stretch(Computed):
    """Neighbouring cells of a list, which are quicker to go through than to look up one by one."""

    def __init__(self, cells: list[Any], places: range) -> None:
        self._cells, self._places = cells, places
        super().__init__(cells.__getitem__, places)

    def __iter__(self) -> Iterator[Any]:
        return islice(self._cells, self._places.start, self._places.stop)


def _places_of(value: Any, column: Sequence[Any]) -> Sequence[int]:
    """Where a column has the value, which it does have. One rater's labels often stand together."""
    if isinstance(column, list):
        start, count = column.index(value), column.count(value)
        if column[start : start + count].count(value) == count:
            return range(start, start + count)
    return array("I", compress(range(len(column)), map(eq, column, repeat(value))))


def _coded(column: Sequence[Any]) -> Sequence[Any]:
    """A byte for each cell, where a list takes eight, if it has few enough values."""
    if len(set(islice(column, 4 * _CODES))) > _CODES or len(values := list(set(column))) > _CODES:
        return column
    code = {value: number for number, value in enumerate(values)}
    return Computed(values.__getitem__, bytes(map(code.__getitem__, column)))


class Filled(Computed):
    """A column of mappings: each row's cells that are not empty, by their columns' names."""

    def __init__(self, fields: Mapping[str, Sequence[Any]], length: int) -> None:
        self.fields = fields
        super().__init__(partial(_filled, tuple(fields)), *fields.values() or [range(length)])


def _filled(names: tuple[str, ...], *cells: Any) -> dict[str, Any]:
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell is not None and cell != ""}


class Table(Sequence[Row], Generic[Row]):
    """Read it as a list of rows, or far more quickly by column. A field that has no column has its default."""

    def __init__(self, row_type: type[Row], columns: Mapping[str, Sequence[Any]]) -> None:
        self.row_type: type[Row] = row_type
        self.columns = dict(columns)

    @classmethod
    def of(cls, row_type: type[Row], rows: Iterable[Row]) -> "Table[Row]":
        if isinstance(rows, Table):
            return rows
        columns = list(zip(*rows, strict=True)) or [()] * len(row_type._fields)
        return cls(row_type, dict(zip(row_type._fields, columns, strict=True)))

    def __len__(self) -> int:
        return len(self.columns[self.row_type._fields[0]])

    def __iter__(self) -> Iterator[Row]:
        # The row's own constructor is Python code, and takes three times as long.
        return map(tuple.__new__, repeat(self.row_type), self.values(*self.row_type._fields))

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return self.take(range(len(self))[at])
        return self.row_type(**{name: column[at] for name, column in self.columns.items()})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Table({list(self[:20])}, {len(self)} in all)"

    def column(self, name: str) -> Sequence[Any]:
        return self.columns[name] if name in self.columns else [self.row_type._field_defaults[name]] * len(self)

    def flags(self, name: str) -> np.ndarray:
        """A field that is true or false, as an array."""
        if name in self.columns:
            return np.fromiter(self.columns[name], bool, len(self))
        return np.full(len(self), self.row_type._field_defaults[name], bool)

    def values(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """These fields of each row."""
        defaults, length = self.row_type._field_defaults, len(self)
        columns = (self.columns[name] if name in self.columns else repeat(defaults[name], length) for name in names)
        return zip(*columns, strict=True)

    def distinct(self, name: str) -> set[Any]:
        return set(self.columns[name]) if name in self.columns else set(self[:1].column(name))

    def replacing(self, **columns: Sequence[Any]) -> "Table[Row]":
        return Table(self.row_type, self.columns | columns)

    def packed(self, *names: str) -> "Table[Row]":
        """The same rows, with these fields in less memory. They are then a little slower to read."""
        return self.replacing(**{name: _coded(self.columns[name]) for name in names if name in self.columns})

    def take(self, places: Sequence[int]) -> "Table[Row]":
        return Table(self.row_type, {name: picked(column, places) for name, column in self.columns.items()})

    def where(self, flags: Iterable[Any]) -> "Table[Row]":
        """The rows whose flag is true."""
        places = array("I", compress(range(len(self)), flags))
        return self if len(places) == len(self) else self.take(places)

    def having(self, **wanted: Any) -> "Table[Row]":
        """The rows with these values, as in `having(kind="judge")`."""
        found = self
        for name, value in wanted.items():
            if (present := found.distinct(name)) != {value}:
                found = found.take(_places_of(value, found.column(name)) if value in present else ())
        return found

    def by(self, name: str) -> "dict[Any, Table[Row]]":
        """The rows for each value of a field, in the order in which the values first come."""
        if len(present := self.distinct(name)) == 1:
            return dict.fromkeys(present, self)
        places: dict[Any, array[int]] = defaultdict(partial(array, "I"))
        for place, value in enumerate(self.column(name)):
            places[value].append(place)
        return {value: self.take(own) for value, own in places.items()}
