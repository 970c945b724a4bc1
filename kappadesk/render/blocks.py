"""The parts that a rendered report is made of. Every string in them is plain text, which each writer escapes.

A block is laid out in HTML by the template of its `kind`. A chart is a table too, for the formats that cannot draw.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render import figures, markup
from kappadesk.render.charts import Axis, Curve, Strip
from kappadesk.stats.results import Agreement, Interval


class Cell(NamedTuple):
    text: str = ""
    # Set quietly beside the text, like an interval beside its estimate.
    aside: str = ""
    href: str = ""
    # "good", "bad", "wait" or "plain" makes the text a badge. In a heatmap it is the shade.
    tone: str = ""


class Heading(NamedTuple):
    title: str
    numeric: bool = False
    aside: str = ""


class Row(NamedTuple):
    # The first names the row. A row of one cell heads the rows below it.
    cells: Sequence[Cell]
    strip: Strip | None = None


class Listing(NamedTuple):
    columns: Sequence[Heading]
    rows: Sequence[Row]
    caption: str = ""
    # The template: "table", "plot", "ranking", "heatmap" or "wide_heatmap".
    kind: str = "table"
    # On a screen, rows past this many wait behind the words of `more`.
    shown: int = 0
    more: str = ""
    axis: Axis | None = None
    # Whether a phone sets a row's cells one under another, so that none lies off its screen.
    stacked: bool = False

    @property
    def laid_out(self) -> list[str]:
        """For a table's HTML, the markup of each row's cells. Intervals are padded so that their estimates line up."""
        columns = []
        for place, column in enumerate(self.columns):
            cells = [row.cells[place] for row in self.rows]
            longest = max((len(cell.aside) for cell in cells if cell.aside.startswith("[")), default=0)
            title = column.title if self.stacked else ""
            written = partial(markup.table_cell, heads_row=not place, numeric=column.numeric, title=title)
            columns.append([written(*cell, pad=longest - len(cell.aside)) for cell in cells])
        return ["".join(cells) for cells in zip(*columns, strict=True)]

    @property
    def plotted(self) -> list[tuple[Any, ...]]:
        """For a plot's HTML, each row's three cells, blank where it has fewer, and the markup of its strip."""
        assert self.axis is not None
        return [(*[*row.cells, Cell(), Cell()][:3], markup.strip(self.axis, row.strip)) for row in self.rows]

    @property
    def shaded(self) -> list[tuple[str, str]]:
        """For a heatmap's HTML, each row's name and the markup of its cells."""
        return [(row.cells[0].text, "".join(starmap(markup.heatmap_cell, row.cells[1:]))) for row in self.rows]


class Chart(NamedTuple):
    curve: Curve
    table: Listing
    kind: str = "curve"


class Text(NamedTuple):
    text: str
    # "quiet" for small print, or the tone of a notice.
    style: str = ""
    # Only on the page: the words and address of a link that follows it.
    action: tuple[str, str] | None = None
    # "text"; "button", whose action is the page's next step; or on paper "verbatim": quoted as it was typed.
    kind: str = "text"


class Item(NamedTuple):
    """An entry of a list, read as: mark, title, text."""

    text: str
    title: str = ""
    mark: str = ""
    tone: str = ""
    href: str = ""
    # Only on the page: the words and address of the next step.
    action: tuple[str, str] | None = None


class Items(NamedTuple):
    items: Sequence[Item]
    # The template: "verdicts", "grounds", "checks", "notes", "remarks", "lists", "facts" or "figures".
    kind: str


class Form(NamedTuple):
    """The place of a form, which only the page has."""

    kind: str


class Section(NamedTuple):
    title: str
    blocks: Sequence["Block"]
    anchor: str = ""
    # "section"; "ruling", which opens the page; "criterion", a report within a report; "drawer" and "fold", which are
    # closed until asked for, though a document has every drawer and no fold; or, with no title, "columns", "beside"
    # (unequal ones) or "glance" (cards).
    kind: str = "section"
    # What a drawer holds, in a few words, and whether the reader has already asked for it.
    hint: str = ""
    opened: bool = False
    # That of a ruling.
    tone: str = ""


Titles = Sequence[str | Heading]
Block = Listing | Chart | Text | Items | Form | Section


def estimate(
    value: float | None, bounds: Interval | None, write: Callable[[float], str] = wording.decimal, href: str = ""
) -> Cell:
    if value is None:
        return Cell()
    return Cell(write(value), "" if bounds is None else wording.bracketed(bounds, write), href)


def kappa_cell(agreement: Agreement, write: Callable[[float], str] = wording.decimal) -> Cell:
    return Cell(figures.no_information()) if agreement.degenerate else estimate(agreement.kappa, agreement.ci95, write)


def status_cell(status: str) -> Cell:
    """Of a class's recall."""
    return {
        "holds": Cell(_("found often enough"), tone="good"),
        "fails": Cell(_("missed too often"), tone="bad"),
        "unproven": Cell(_("too early to say"), tone="plain"),
    }[status]


def number(count: int) -> Cell:
    return Cell(f"{count:,}")


def numeric(*titles: str) -> list[Heading]:
    """The headings of columns of figures."""
    return [Heading(title, True) for title in titles]


def table(titles: Titles, rows: Iterable[Sequence[Cell]], caption: str = "", more: str = "") -> Listing:
    """Empty columns are dropped. Given `more`, words with the rows' number as {n}, a long table shows only its head."""
    given = list(rows)
    headings = [Heading(title) if isinstance(title, str) else title for title in titles]
    kept = [place for place in range(len(titles)) if any(cells[place].text for cells in given)]
    made = Listing([headings[at] for at in kept], [Row([cells[at] for at in kept]) for cells in given], caption)
    return made._replace(shown=10, more=more.format(n=len(given))) if more and len(given) > 12 else made


def drawer(title: str, hint: str, blocks: Sequence[Block], anchor: str = "", *, opened: bool = False) -> Section:
    return Section(title, blocks, anchor, "drawer", hint, opened)


def columns(*blocks: Block) -> Section:
    return Section("", blocks, kind="columns")
