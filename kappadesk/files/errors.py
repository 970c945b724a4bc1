"""What readers tell a person: the one error, notes, and the way they quote what they found."""

import re
from collections.abc import Iterable
from typing import Any, Self

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line


class FileError(Refusal):
    """Input that cannot be used. The message names the file, the row and the cause, and is safe in a terminal.

    It never pairs a case with its label: whoever uploads a file may yet label its cases blind. It names no option
    either, since a page has controls instead; `flags` holds those that settle it, for the command line to add.
    """

    # The `Options` of the reading that it ended, with whatever a project added to them.
    options: Any = None
    # The criterion that it is about, where the files hold several.
    criterion = ""

    def __init__(
        self, code: str, sentence: str, /, file: str = "", place: str = "", flags: str = "", **values: Any
    ) -> None:
        super().__init__(code, sentence, **values)
        self.file, self.place, self.flags = file, place, flags
        self.args = (_located(str(self), file, place),)

    def about(self, criterion: str) -> Self:
        self.criterion, self.flags = criterion, _only_for(criterion, self.flags)
        self.args = (of_criterion(criterion, str(self)),)
        return self


class FileNote(str):
    """A sentence on what was skipped or assumed, with a code, values and flags like a FileError's."""

    code: str
    flags: str
    values: dict[str, Any]

    @classmethod
    def of(cls, code: str, sentence: str, /, file: str = "", place: str = "", flags: str = "", **values: Any) -> Self:
        note = cls(_located(sentence.format(**values), file, place))
        note.code, note.flags, note.values = code, flags, values
        return note

    def about(self, criterion: str) -> Self:
        note = type(self)(of_criterion(criterion, self))
        note.code, note.flags, note.values = self.code, _only_for(criterion, self.flags), self.values
        return note


def of_criterion(criterion: str, sentence: str) -> str:
    return _("Criterion {name}: {sentence}").format(name=quote(criterion), sentence=sentence)


def _only_for(criterion: str, flags: str) -> str:
    """The options as they are written for one criterion."""
    name = one_line(criterion)
    flags = re.sub("--(?:scale|cut|cut-labels|map) ", lambda flag: f"{flag[0]}{name}::", flags)
    return re.sub("--(?:ordinal|nominal)", lambda flag: f"{flag[0]}-criterion {name}", flags)


def _located(sentence: str, file: str, place: str) -> str:
    if file and place:
        sentence = _("{file}, {place}: {sentence}").format(file=file, place=place, sentence=sentence)
    elif file:
        sentence = _("{file}: {sentence}").format(file=file, sentence=sentence)
    return one_line(sentence)


def place(unit: str, number: int) -> str:
    """Such as "row 7"."""
    return {
        "row": _("row {number}"),
        "column": _("column {number}"),
        "line": _("line {number}"),
        "item": _("item {number}"),
        "case": _("case {number}"),
        "task": _("task {number}"),
        "sample": _("sample {number}"),
        "result": _("result {number}"),
    }[unit].format(number=number)


def quote(value: object) -> str:
    text = str(value)
    return f"“{one_line(text[:60])}{'…' if len(text) > 60 else ''}”"


def listing(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    shown = _(", ").join(map(quote, items[:most]))
    return _("{items} and {count:,} more").format(items=shown, count=len(items) - most) if len(items) > most else shown
