"""The fields of a list's cases as short texts, a column to a field."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.content.prose import unpacked
from labeling.content.snippets import heading, line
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
        parts = [{field: content[field] for field in group if field in content} for content in contents]
        cells = [(pattern and _marked(own, pattern)) or conditional_escape(line(own, _LENGTH)) for own in parts]
        several = _("Other fields") if found else _("Case")
        title = heading(group[0]) if len(group) == 1 else several
        found.append(Column(title, all(len(cell) <= _NARROW for cell in cells), cells))
    return found or [Column(_("Case"), False, [SafeString()] * len(cases))]


def _marked(content: dict[str, Any], pattern: re.Pattern[str]) -> SafeString | None:
    for text in texts_in(list(map(unpacked, content.values()))):
        if match := pattern.search(text):
            start = max(0, match.start() - _BEFORE_A_MATCH)
            before, after = text[start : match.start()], text[match.end() : match.end() + _LENGTH]
            return format_html("{}{}<mark>{}</mark>{}", "…" * bool(start), before, match[0], after)
    return None
