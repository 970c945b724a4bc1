"""The report as Markdown, for a memo or a pull request: CommonMark with GitHub's tables, and no HTML."""

import re
from collections.abc import Sequence

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from kappadesk.render.about import About
from kappadesk.render.blocks import Cell, Item, Listing
from kappadesk.render.lines import Writer, aligned, titles, words

_INLINE = re.compile(
    r"""[\\`*<|&~$\#@]
      | (?<![^\W_])_ | _(?![^\W_])    # inside a word, an underscore is no emphasis
      | (?<=\])[(:] | (?<=\[)\[       # brackets alone are no link, and intervals are full of them
      | :(?=[/\w]) | (?<=www)\.       # bare addresses, and emoji by name
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPENING = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=>\[]))")


def write(report: Report | CriteriaReport, about: About) -> str:
    return "\n\n".join(_Markdown().document(report, about)) + "\n"


def write_brief(report: Report | CriteriaReport, about: About) -> str:
    return "\n\n".join(_Markdown().document(report, about, only_brief=True)) + "\n"


def _inline(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", one_line(text).strip())


def _opening(text: str) -> str:
    """Text at the start of a block, where it could also begin a list or a quotation."""
    return _OPENING.sub(r"\1\\", _inline(text))


class _Markdown(Writer):
    def heading(self, title: str, level: int) -> str:
        return f"{'#' * min(level, 6)} {_inline(title)}"

    def paragraph(self, text: str) -> str:
        return _opening(text)

    def items(self, items: Sequence[Item]) -> str:
        lines = []
        for item in items:
            text = titled(item.title, item.text)
            lines.append(f"- **{item.mark}** · {_inline(text)}" if item.mark else f"- {_opening(text)}")
        return "\n".join(lines)

    def table(self, table: Listing) -> str:
        def row_of(cells: Sequence[Cell]) -> list[str]:
            if missing := len(table.columns) - len(cells):
                return [f"**{cells[0].text}** ({cells[0].aside})", *[""] * missing]
            return [_inline(words(cell, table)) for cell in cells]

        rule = ["--:" if column.numeric else ":--" for column in table.columns]
        rows = aligned(table, [list(map(_inline, titles(table))), rule, *(row_of(row.cells) for row in table.rows)])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
