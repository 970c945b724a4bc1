"""The fields of a list's cases as short texts, a column to a field."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling.content import ledger, transcript
from labeling.content.prose import as_text, unpacked
from labeling.models import Case
from reports.cases.matching import texts_in

_LENGTH = 200
_BEFORE_A_MATCH = 24
_NARROW = 20


class Column(NamedTuple):
    title: str
    # Whether all its texts are as short as an amount or a code.
    narrow: bool
    cells: list[SafeString]


def columns(cases: Sequence[Case], fields: list[str], most: int, sought: str = "") -> list[Column]:
    """A column for each field that these cases fill, the last of `most` holding the rest. `sought` is marked."""
    contents = [case.shown(fields) for case in cases]
    filled = [field for field in fields if any(field in content for content in contents)]
    groups = [[field] for field in filled[: most - 1]] + [filled[most - 1 :]] * (len(filled) >= most)
    pattern = re.compile(r"\s+".join(map(re.escape, sought.split())), re.IGNORECASE) if sought else None
    found: list[Column] = []
    for group in groups:
        values = [[unpacked(content[field]) for field in group if field in content] for content in contents]
        cells = [(pattern and _marked(own, pattern)) or conditional_escape(_start(own)) for own in values]
        several = _("Other fields") if found else _("Case")
        title = capfirst(group[0].replace("_", " ")) if len(group) == 1 else several
        found.append(Column(title, all(len(cell) <= _NARROW for cell in cells), cells))
    return found or [Column(_("Case"), False, [SafeString()] * len(cases))]


def _start(values: list[Any]) -> str:
    return _cut(" · ".join(_gist(value)[: _LENGTH * 2] for value in values))


def _gist(value: Any) -> str:
    if transcript.matches(value):
        said = [turn["content"] for turn in value if turn["role"] != "system" and turn.get("content")]
        return " · ".join(text[:_LENGTH] for text in map(as_text, said[:4])) or as_text(value)
    if ledger.matches(value):
        return ngettext("{rows:,} row", "{rows:,} rows", len(value)).format(rows=len(value))
    return as_text(value)


def _marked(values: list[Any], pattern: re.Pattern[str]) -> SafeString | None:
    for text in texts_in(values):
        if match := pattern.search(text):
            start = max(0, match.start() - _BEFORE_A_MATCH)
            before, after = text[start : match.start()], text[match.end() : match.end() + _LENGTH]
            return format_html("{}{}<mark>{}</mark>{}", "…" * bool(start), before, match[0], after)
    return None


def _cut(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LENGTH else line[: _LENGTH - 1] + "…"
