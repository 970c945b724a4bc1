"""The walk through the blocks that text and Markdown share. A writer says only how each kind of line looks."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.render.about import About
from kappadesk.render.blocks import Block, Cell, Chart, Item, Items, Listing, Section, Text
from kappadesk.render.outline import outline, summary
from kappadesk.render.sections import brief
from kappadesk.render.sections.verdicts import title


class Writer(ABC):
    @abstractmethod
    def heading(self, title: str, level: int) -> str: ...

    @abstractmethod
    def paragraph(self, text: str) -> str: ...

    @abstractmethod
    def items(self, items: Sequence[Item]) -> str: ...

    @abstractmethod
    def table(self, table: Listing) -> str: ...

    def document(self, report: Report | CriteriaReport, about: About, *, only_brief: bool = False) -> list[str]:
        """The date and the brief, then whatever of the outline the brief has not said."""
        dated = f"{datetime.now(UTC).date()} · {summary(report)}"
        lead = brief.blocks(report)
        said = [*lead, *(block for section in lead if isinstance(section, Section) for block in section.blocks)]
        rest = [] if only_brief else [block for block in outline(report, about) if block not in said]
        return [self.heading(title(about), 1), self.paragraph(dated), *self.parts([*lead, *rest], 2)]

    def parts(self, blocks: Sequence[Block], level: int) -> Iterator[str]:
        for block in blocks:
            match block:
                case Section(title=name, blocks=inner):
                    if name:
                        yield self.heading(name, level)
                    yield from self.parts(inner, level + bool(name))
                case Text(text=text):
                    yield self.paragraph(text)
                case Items(items=items):
                    yield self.items(items)
                case Chart(table=table):
                    yield from self.parts([table], level)
                case Listing(caption=caption):
                    if caption:
                        yield self.paragraph(caption)
                    yield self.table(block)


def words(cell: Cell, table: Listing) -> str:
    if not (cell.text and cell.aside):
        return cell.text or ("·" if table.kind.endswith("heatmap") else "")
    form = "{text} {aside}" if cell.aside[0] in "[(" else _("{text} ({aside})")
    return form.format(text=cell.text, aside=cell.aside)


def titles(table: Listing) -> list[str]:
    return [words(Cell(column.title, column.aside), table) for column in table.columns]


def width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    return sum((not unicodedata.combining(char)) + (unicodedata.east_asian_width(char) in "WF") for char in text)


def aligned(table: Listing, rows: list[list[str]]) -> list[list[str]]:
    """The rows padded to the widths of their columns. A row of one cell, in a wider table, is left as it is."""
    full = [row for row in rows if len(row) == len(table.columns)]
    widths = [max(map(width, column)) for column in zip(*full, strict=True)]

    def padded(text: str, place: int) -> str:
        space = " " * (widths[place] - width(text))
        return space + text if table.columns[place].numeric else text + space

    return [list(map(padded, row, range(len(row)))) if len(row) == len(widths) else row for row in rows]
