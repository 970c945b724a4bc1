"""A case's fields, in order, as HTML."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from kappadesk.domain.text import visible_on_a_page
from labeling.content import ledger, transcript
from labeling.content.prose import Prose, as_text, unpacked
from labeling.models import Case

_FIRST_OF_TWO = re.compile(r"(.+?)([ _-][aA]|1|[lL]eft)")
_SECOND = str.maketrans("aA1", "bB2")
# A field's name that says that it holds what is judged, as "model_answer" does and "reference_answer" does not.
_ANSWER = re.compile(
    r"^(?!.*(reference|expected|gold|ideal|correct|参考|标准))"
    r".*(answer|response|reply|output|completion|generat|summary|translation|narrative|回答|答案|回复|输出|摘要|译文)",
    re.IGNORECASE,
)
_FEW_LINES, _ONE_SCREEN = 4, 20
# In characters.
_FEW_WORDS = 30


class Section(NamedTuple):
    name: str
    title: str
    body: SafeString
    # About how many lines it takes.
    lines: int

    @property
    def long(self) -> bool:
        return self.lines > _FEW_LINES


Row = list[Section]


def render(case: Case, fields: list[str], *, in_panes: bool = False) -> SafeString:
    """Two neighbouring fields such as `answer_a` and `answer_b` stand side by side.

    With `in_panes`, a long case is cut in two, so that what is judged can stand beside its source.
    """
    shown, prose = case.shown(fields), Prose()
    sections = [Section(name, capfirst(name.replace("_", " ")), *_body(name, shown[name], prose)) for name in shown]
    rows: list[Row] = []
    for section in sections:
        if rows and len(rows[-1]) == 1 and section.name == _partner(rows[-1][0].name):
            rows[-1].append(section)
        else:
            rows.append([section])
    panes = _two_panes(rows, shown) if in_panes and sum(map(_height, rows)) > _ONE_SCREEN else [rows]
    context = {"panes": [(pane, _is_slight(pane, shown)) for pane in panes if pane], "scrolls": in_panes}
    return mark_safe(visible_on_a_page(render_to_string("labeling/content/case.html", context)))


def _two_panes(rows: list[Row], shown: dict[str, Any]) -> list[list[Row]]:
    """The fields keep their order. The cut is before the answer or, where none can be told, beside the longest."""
    answers = [place for place, row in enumerate(rows) if len(row) > 1 or _ANSWER.search(row[0].name)]
    last = rows[-1][0]
    turns = unpacked(shown[last.name])
    if not answers and transcript.matches(turns) and len(turns) > 1 and turns[-1]["role"] == "assistant":
        with suppress(RecursionError):
            prose = Prose()
            reply = Section(last.name, _("Last reply"), *_body(last.name, turns[-1:], prose))
            return [[*rows[:-1], [Section(last.name, last.title, *_body(last.name, turns[:-1], prose))]], [[reply]]]
    cut = (answers[0] or 1) if answers else min(rows.index(max(rows, key=_height)) + 1, len(rows) - 1)
    return [rows[:cut], rows[cut:]]


def _is_slight(pane: list[Row], shown: dict[str, Any]) -> bool:
    """Whether it holds only values such as an amount or a date, which need little width."""
    return all(row[0].lines == 1 and len(as_text(shown[row[0].name])) <= _FEW_WORDS for row in pane)


def _height(row: Row) -> int:
    """In lines, with its heading and the gap below it."""
    return 2 + max(section.lines for section in row) * len(row)


def _partner(name: str) -> str | None:
    first = _FIRST_OF_TWO.fullmatch(name)
    return first and first[1] + first[2].replace("left", "right").replace("Left", "Right").translate(_SECOND)


def _body(name: str, given: Any, prose: Prose) -> tuple[SafeString, int]:
    """The value as HTML, and about how many lines that takes."""
    value = unpacked(given)
    if transcript.matches(value):
        # JSON within a text escapes the import's limit on nesting.
        with suppress(RecursionError):
            return transcript.render(value, prose), 2 * len(value) + _lines(as_text(given).replace("\\n", "\n"))
    elif ledger.matches(value):
        return ledger.render(value, name), len(value) + _FEW_LINES
    elif not isinstance(value, list | dict):
        return prose.render(text := as_text(value)), _lines(text)
    # JSON that came as text may be the very thing being graded, so it is shown as it was written.
    text = as_text(given, indent=2)
    return render_to_string("labeling/content/json.html", {"text": text}), _lines(text)


def _lines(text: str) -> int:
    # In bytes, since a Chinese character is wider than a letter.
    return 1 + text.count("\n") + len(text.encode(errors="replace")) // 100
