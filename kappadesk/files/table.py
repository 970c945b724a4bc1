"""The shape that every format is brought to: named columns, and where each row came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import PurePath
from typing import Any

from kappadesk.files import cells, limits
from kappadesk.files.errors import FileError


@dataclass
class Table:
    file: str
    header: list[str]
    columns: list[Sequence[Any]]
    numbers: Sequence[int]
    # What `numbers` count: "row", "line", "item", "task" and so on.
    unit: str = "row"
    # Whether every cell is already a string.
    textual: bool = False
    # Whether a reader chose the headers, so that a person's choice of roles does not apply to them.
    converted: bool = False
    # A tool's word for a grade -> the labels that it may stand for.
    synonyms: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers)

    def text(self, column: int) -> Sequence[str]:
        values = self.columns[column]
        return values if self.textual or all_text(values) else [v if type(v) is str else cells.text(v) for v in values]

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def error(self, row: int, cause: str) -> FileError:
        return FileError(cause, self.file, self.place(row))


def all_text(values: Sequence[Any]) -> bool:
    """Five times as quick as looking at each value in Python, which most columns of JSON do not need."""
    return set(map(type, values)) <= {str}


def stem(file: str) -> str:
    """A file's name as the name of the judge whose labels it holds."""
    return PurePath(file).stem[: limits.NAME_CHARACTERS].strip() or "judge"


def check_size(file: str, rows: int, columns: int) -> None:
    for size, limit, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if size > limit:
            raise FileError(f"It is over the limit of {limit:,} {noun}. Split it.", file)


def from_records(
    file: str, records: Sequence[Any], numbers: Sequence[int] | None = None, unit: str = "item", **about: Any
) -> Table:
    """Objects as a table whose header is every key that any of them has."""
    numbers = range(1, len(records) + 1) if numbers is None else numbers
    keys: dict[str, Any] = {}
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, dict):
            raise FileError('Expected an object such as {"case_id": …}.', file, f"{unit} {number}")
        keys.update(record)
    check_size(file, len(records), len(keys))
    return Table(file, list(keys), [list(map(dict.get, records, repeat(key))) for key in keys], numbers, unit, **about)
