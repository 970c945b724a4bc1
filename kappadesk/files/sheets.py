"""The shape that every format is brought to: named columns, and where each row came from."""

import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from itertools import chain, count, repeat
from pathlib import PurePath
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.regex import regex
from kappadesk.files import cells, errors, limits
from kappadesk.files.errors import FileError
from kappadesk.files.scratch import Scratch, StoredColumn, lots
from kappadesk.study.table import Computed

DELIMITERS = ",;\t|"
# What a browser or a file manager adds to the name of a second copy.
_COPY = regex(r"( ?\(\d+\)|( -)? copy( \d+)?| - 副本)+$", re.IGNORECASE)


@record(frozen=False)
class Sheet:
    file: str
    header: list[str]
    columns: list[Sequence[Any]]
    numbers: Sequence[int]
    # What `numbers` count, as in `errors.place`.
    unit: str = "row"
    # Whether every cell is already a string.
    textual: bool = False
    # Whether a reader chose the headers, so that a person's choice of roles does not apply to them.
    converted: bool = False
    # A tool's word for a grade -> the labels that it may stand for.
    synonyms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # A tool's name for the one question that its labels answer.
    question: str = ""
    # Its name within a file that holds several.
    title: str = ""
    # Whether each column is known to be a rater's, whatever it is called.
    of_raters: bool = False
    # Whether its file also holds a judge's labels, which a reader moved to a sheet of their own.
    beside_answers: bool = False
    # How many rows the whole export has, where the file says so.
    total: int = 0
    # In a grid: the number of the header's row, 0 if it has none, and the rows down to that one.
    header_row: int | None = None
    top: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def name(self) -> str:
        return f"{self.file} ({self.title})" if self.title else self.file

    @property
    def stem(self) -> str:
        """Its name as that of the rater whose labels it holds."""
        return self.title[: limits.NAME_CHARACTERS].strip() or stem(self.file)

    def text(self, column: int) -> Sequence[str]:
        values = self.columns[column]
        return values if self.textual or all_text(values) else Computed(cells.text, values)

    def key(self, column: int) -> str:
        """What a person calls the column: its header, or its position if that is empty or shared."""
        name = self.header[column]
        return name if name.strip() and self.header.count(name) == 1 else f"#{column + 1}"

    def place(self, row: int) -> str:
        return errors.place(self.unit, self.numbers[row])

    def error(self, row: int, code: str, sentence: str, /, **values: Any) -> FileError:
        return FileError(code, sentence, self.name, self.place(row), **values)


def all_text(values: Sequence[Any]) -> bool:
    return values.textual if isinstance(values, StoredColumn) else set(map(type, values)) <= {str}


def stem(file: str) -> str:
    """A file's name without its folder and its endings. That of a second download is the same as the first's."""
    name = PurePath(file.removesuffix(".gz")).stem
    return _COPY.sub("", name[: limits.NAME_CHARACTERS]).strip() or "judge"


def check_size(file: str, rows: int, columns: int) -> None:
    if rows > limits.ROWS:
        raise FileError("too_many_rows", _("It is over the limit of {most:,} rows. Split it."), file, most=limits.ROWS)
    if columns > limits.COLUMNS:
        sentence = _("It is over the limit of {most:,} columns. Split it, or if each column is a case, transpose it.")
        raise FileError("too_many_columns", sentence, file, flags="--transpose", most=limits.COLUMNS)
    check_cells(file, rows * columns)


def check_cells(file: str, total: int) -> None:
    if total > limits.CELLS:
        sentence = _("It is over the limit of {most:,} cells. Split it.")
        raise FileError("too_many_cells", sentence, file, most=limits.CELLS)


def from_records(
    file: str, records: Iterable[Any], numbers: Iterable[int] | None = None, unit: str = "item", **about: Any
) -> Sheet:
    """Objects as a sheet whose header is every key that any of them has."""
    return from_lots(file, zip(lots(numbers or count(1)), lots(records), strict=False), unit, **about)


def from_lots(file: str, given: Iterable[tuple[Sequence[int], Sequence[Any]]], unit: str, **about: Any) -> Sheet:
    """The same from objects that come some at a time, each lot after its numbers."""
    columns: dict[str, StoredColumn] = {}
    scratch, all_numbers = Scratch(), array("I")
    for numbers, records in given:
        if not all(map(isinstance, records, repeat(dict))):
            number = next(n for n, record in zip(numbers, records, strict=False) if not isinstance(record, dict))
            sentence, where = _("Expected an object such as {example}."), errors.place(unit, number)
            raise FileError("not_an_object", sentence, file, where, example='{"case_id": …}')
        unseen = set[str]().union(*records).difference(columns)
        new = [key for key in dict.fromkeys(chain.from_iterable(records)) if key in unseen] if unseen else []
        check_size(file, len(all_numbers) + len(records), len(columns) + len(new))
        columns |= {key: StoredColumn(repeat(None, len(all_numbers)), scratch) for key in new}
        for key, column in columns.items():
            column.extend(list(map(dict.get, records, repeat(key))))
        all_numbers.extend(numbers[: len(records)])
    return Sheet(file, list(columns), list(columns.values()), all_numbers, unit, **about)
