"""The report as plain text, for a terminal or a log."""

import re
from collections.abc import Sequence

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from kappadesk.render.about import About
from kappadesk.render.blocks import Block, Item, Listing
from kappadesk.render.charts import Axis, Strip
from kappadesk.render.lines import Writer, aligned, titles, width, words
from kappadesk.render.links import Links
from kappadesk.render.sections import criteria
from kappadesk.render.sections.comparison import conclusion
from kappadesk.render.sections.verdicts import verdicts

_WIDTH = 100
_PLOT = 31
_WIDE = "\u2e80-\u9fff\uff00-\uff60"
# What no line end may part: a word or a Chinese character, with the marks that open and close it.
_UNBROKEN = re.compile(rf"[（“《]*(?:[^\s{_WIDE}]+(?<!“)|\S)[，。；：、！？）》”]*\s*")


def write(report: Report | CriteriaReport, about: About) -> str:
    writer = _Text()
    # A terminal shows the end of a long output, so the conclusions come again.
    if isinstance(report, CriteriaReport):
        last = criteria.opening(criteria.standings(report), about.retired)
    else:
        last = [*verdicts(report, Links()), *([conclusion(report.comparison)] if report.comparison else [])]
    ending = [writer.heading(_("In short"), 2), *writer.parts(last, 3)]
    return "\n\n".join(writer.document(report, about) + ending) + "\n"


def write_brief(report: Report | CriteriaReport, about: About) -> str:
    return "\n\n".join(_Text().document(report, about, only_brief=True)) + "\n"


def of_blocks(blocks: Sequence[Block]) -> str:
    return "\n\n".join(_Text().parts(blocks, 2))


class _Text(Writer):
    def heading(self, title: str, level: int) -> str:
        title = one_line(title)
        return f"{title}\n{'=-'[level - 1] * width(title)}" if level < 3 else f"{'»' * (level - 2)} {title}"

    def paragraph(self, text: str) -> str:
        return _wrapped(one_line(text), "")

    def items(self, items: Sequence[Item]) -> str:
        marks = max(width(item.mark) for item in items)
        names = 0 if marks else max(width(one_line(item.title)) for item in items)
        lines = []
        for item in items:
            title, text = one_line(item.title), one_line(item.text)
            if marks:
                lines.append(_wrapped(titled(title, text), f"  {item.mark}{' ' * (marks - width(item.mark))}  "))
            elif not title:
                lines.append(_wrapped(text, "  * "))
            else:
                lines.append(_wrapped(text, f"  {title}{' ' * (names - width(title))}  "))
        return "\n".join(lines)

    def table(self, table: Listing) -> str:
        cells = [[one_line(words(cell, table)) for cell in row.cells] for row in table.rows]
        head, *body = aligned(table, [list(map(one_line, titles(table))), *cells])
        lines = ["  " + "  ".join(head) + (f"  {_scale(table.axis)}" if table.axis else "")]
        for row, texts in zip(table.rows, body, strict=True):
            indent = "" if len(texts) < len(head) else "  "
            lines.append(indent + "  ".join(texts) + (f"  {_drawn(row.strip)}" if row.strip else ""))
        if table.axis:
            if table.axis.ceiling is None:
                key = _("| the policy’s {threshold:g}")
            else:
                key = _("| the policy’s {threshold:g}; : people with each other (α)")
            lines.append(key.format(threshold=table.axis.threshold))
        return "\n".join(line.rstrip() for line in lines)


def _wrapped(text: str, lead: str) -> str:
    room, lines, used = max(40, _WIDTH - width(lead)), [""], 0
    for piece in _UNBROKEN.findall(text):
        if lines[-1] and used + width(piece.rstrip()) > room:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += width(piece)
    return lead + ("\n" + " " * width(lead)).join(map(str.rstrip, lines))


def _place(axis: Axis, value: float) -> int:
    return round(axis.share(value) * (_PLOT - 1))


def _scale(axis: Axis) -> str:
    return f"{axis.low:<{_PLOT - 1}g}1"


def _drawn(strip: Strip) -> str:
    axis, marks = strip.axis, [" "] * _PLOT
    for place in range(_place(axis, strip.bounds[0]), _place(axis, strip.bounds[1]) + 1):
        marks[place] = "-"
    for value, mark in ((axis.ceiling, ":"), (axis.threshold, "|"), (strip.value, "o")):
        if value is not None:
            marks[_place(axis, value)] = mark
    return "".join(marks)
