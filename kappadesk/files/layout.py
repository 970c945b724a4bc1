"""One sheet's meaning: its columns of labels, and what it says about each case."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.scale import fold
from kappadesk.files import details, limits
from kappadesk.files.answers import Answers
from kappadesk.files.columns import ColumnRole
from kappadesk.files.errors import FileError, listing, quote
from kappadesk.files.mapping import Mapped
from kappadesk.files.sheets import Sheet
from kappadesk.study.table import picked

# What the name of a tag begins with among a case's attributes.
TAG = "tag:"
_ANY_ROLE = "--column HEADER=ROLE"


@record(eq=False, frozen=False)
class Layout:
    """`reading` fills in the fields that have a default, in their order."""

    mapped: Mapped
    sheet: Sheet
    roles: list[ColumnRole]
    # Whose its labels were said to be, if anyone's.
    kind: str | None
    # The reading's, to which it adds its own.
    notes: list[str]
    long: bool = False
    attributes: dict[str, Sequence[Any]] = field(default_factory=dict)
    answers: list[Answers] = field(default_factory=list)
    # The columns that were found to stand beside some labels.
    beside: set[int] = field(default_factory=set)
    # People may have seen other cases for each criterion, so each has its own weights.
    weights: Sequence[Any] = ()
    # The columns that are neither labels nor attributes, each with its role and values.
    fields: dict[str, tuple[ColumnRole, Sequence[Any]]] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)
    # Whether no id comes twice.
    row_a_case: bool = False
    # The values of the fields that may be shown.
    content: dict[str, Sequence[Any]] = field(default_factory=dict)

    def find(self, name: str, owner: str = "", criterion: str = "") -> int | None:
        wanted = name, fold(owner), criterion
        return next((i for i, r in enumerate(self.roles) if (r.name, fold(r.owner), r.criterion) == wanted), None)

    @property
    def row_a_label(self) -> bool:
        """Whether a case may have several rows, as it has for several raters or criteria."""
        return self.long or any(role.name in ("rater", "criterion") for role in self.roles)

    def identify(self, ids: list[str]) -> None:
        self.ids, self.row_a_case = ids, len(set(ids)) == len(ids)

    def cut_down(self, answers: list[Answers], rows: Sequence[int] | None) -> "Layout":
        """For reading labels: a copy with only these columns of them, and only these rows if any are given."""
        part = copy.copy(self)
        part.answers = answers
        if rows is not None:

            def pick(values: Sequence[Any]) -> Sequence[Any]:
                return list(map(values.__getitem__, rows))

            some = [picked(column, rows) for column in self.sheet.columns]
            part.sheet = replace(self.sheet, columns=list(some), numbers=picked(self.sheet.numbers, rows))
            part.weights = self.weights and pick(self.weights)
            part.answers = [one.some(pick) for one in answers]
            part.identify(list(pick(self.ids)))
        return part

    def refuse(self, code: str, sentence: str, flags: str, /, **values: Any) -> FileError:
        return FileError(code, sentence, self.sheet.name, flags=flags, headers=listing(self.sheet.header), **values)

    def names(self, index: int, most: int = limits.ID_CHARACTERS) -> list[str]:
        """A column of ids or names, without the spaces round them."""
        sheet, column = self.sheet, quote(self.sheet.header[index])
        texts = sheet.text(index)
        for row, value in () if texts is sheet.columns[index] else enumerate(sheet.columns[index]):
            if isinstance(value, list | dict):
                sentence = _("Its {column} must be text, not {value}.")
                raise sheet.error(row, "nested_name", sentence, column=column, value=quote(value))
            if isinstance(value, float) and abs(value) >= 2**53:
                sentence = _("Its {column} was rounded to {value}. Write ids as text.")
                raise sheet.error(row, "rounded_id", sentence, column=column, value=repr(value))
        # Where names come again and again, as ids do in the long form, each is held once.
        bare, first = map(str.strip, texts), dict[str, str]()
        names = [first.setdefault(name, name) for name in bare] if self.row_a_label else list(bare)
        if max(map(len, names), default=0) > most:
            row = next(row for row, name in enumerate(names) if len(name) > most)
            sentence = _(
                "Its {column}, {value}, is over the limit of {most} characters. "
                "If that column means something else, give it a role."
            )
            found = {"column": column, "value": quote(names[row]), "most": most, "index": index}
            raise sheet.error(row, "long_name", sentence, flags=_ANY_ROLE, **found)
        return names

    def parsed(self, role: str, parse: Callable[[str], Any]) -> list[Any]:
        """A column's values, each distinct spelling parsed once."""
        index = self.find(role)
        assert index is not None
        cells = self.sheet.text(index)
        found = {}
        for cell in dict.fromkeys(cells):
            try:
                found[cell] = parse(fold(cell))
            except (ValueError, KeyError, OverflowError):
                sentence = _("Its {column} is {value}. {expected} If that column means something else, give it a role.")
                values = {"column": quote(self.sheet.header[index]), "value": quote(cell), "index": index}
                raise self.sheet.error(
                    cells.index(cell), "bad_cell", sentence, flags=_ANY_ROLE, expected=details.expected(role), **values
                ) from None
        return list(map(found.__getitem__, cells))

    def scale_cells(self) -> Iterator[tuple[int, str]]:
        """Each row and cell in which an export describes its scale."""
        index = self.find("scale")
        cells = () if index is None else self.sheet.text(index)
        return ((row, cell) for row, cell in enumerate(cells) if cell.startswith('{"labels"'))
