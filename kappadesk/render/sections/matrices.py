"""A confusion matrix: as a heatmap, and as a list of its largest errors."""

from collections.abc import Callable
from typing import NamedTuple

from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render.blocks import Block, Cell, Heading, Listing, Row, Section, Titles, number, numeric, table
from kappadesk.stats.results import Agreement

# A wider heatmap numbers its columns and drops the shares.
NARROW = 12
_EMPTY = Cell()
_SHADES = (0.02, 0.1, 0.25, 0.5, 0.75)

# The address of the cases with this reference and this label from the judge.
CellLink = Callable[[str, str], str]


class ErrorCell(NamedTuple):
    row: str
    column: str
    # Its cases, and those of its row.
    cases: int
    of: int
    # Its share of the row, and how many cases of the pool it stands for.
    share: float
    mass: float


def confusions(agreement: Agreement) -> list[ErrorCell]:
    """The cells off the diagonal that hold cases, the largest first."""
    labels, masses = agreement.labels, agreement.weighted_matrix or agreement.matrix
    found = []
    for row, counts in enumerate(agreement.matrix):
        weights = masses[row]
        total, mass = sum(counts), sum(weights)
        found += [
            ErrorCell(labels[row], labels[column], cases, total, weights[column] / mass, weights[column])
            for column, cases in enumerate(counts)
            if cases and row != column
        ]
    return sorted(found, key=lambda confusion: -confusion.mass)


def matrix(agreement: Agreement, against: str, link: CellLink) -> list[Block]:
    """The heatmap; when that is too wide to take in, the largest errors come first and it waits behind them."""
    drawn = heatmap(agreement, against, link)
    if drawn.kind == "heatmap":
        return [drawn]
    errors = confusions(agreement)[:10]
    rows = (
        [
            Cell(error.row),
            Cell(error.column),
            Cell(f"{error.cases:,}", href=link(error.row, error.column)),
            Cell(wording.whole_percent(error.share)),
        ]
        for error in errors
    )
    titles: Titles = (
        _("People") if against == "human" else _("Truth"),
        _("Judge"),
        *numeric(_("Cases"), _("Share of that label")),
    )
    largest = table(titles, rows, _("The largest confusions."))
    whole = Section(_("The whole matrix, {n} labels").format(n=len(drawn.rows)), [drawn], kind="fold")
    return [largest, whole] if errors else [whole]


def heatmap(agreement: Agreement, against: str, link: CellLink) -> Listing:
    labels, counts, weighted = agreement.labels, agreement.matrix, agreement.weighted_matrix
    shares = agreement.row_shares
    places = range(len(labels))
    used = [place for place in places if any(counts[place]) or any(row[place] for row in counts)]
    wide = len(used) > NARROW

    def cell(row: int, column: int) -> Cell:
        if not (cases := counts[row][column]):
            return Cell(tone="same") if row == column else _EMPTY
        share = shares[row][column]
        shade = f"{'same' if row == column else 'other'} shade{sum(share >= step for step in _SHADES)}"
        aside = wording.whole_percent(share) + (f" ≈ {weighted[row][column]:,.0f}" if weighted else "")
        return Cell(f"{cases:,}", "" if wide else aside, link(labels[row], labels[column]), shade)

    rows = [
        Row(
            [
                Cell(f"{used.index(row) + 1}. {labels[row]}" if wide else labels[row]),
                *(cell(row, column) for column in used),
                number(sum(counts[row])),
            ]
        )
        for row in used
        if any(counts[row]) or wide
    ]
    titles = [
        Heading(str(order + 1), True)
        if wide
        else Heading(labels[place], True, _("off scale") if labels[place] in agreement.off_scale else "")
        for order, place in enumerate(used)
    ]
    corner = _("People ↓ Judge →") if against == "human" else _("Truth ↓ Judge →")
    heads = [Heading(corner), *titles, *numeric(_("Total"))]
    if wide:
        caption = _("Cases. The columns are numbered like the rows.")
    elif weighted:
        caption = _("Labelled cases, their weighted share of the row, and (≈) how many of all cases they stand for.")
    else:
        caption = _("Cases, and their share of the row.")
    if link(labels[0], labels[0]):
        caption = wording.paragraph(caption, _("Each cell opens its cases."))
    return Listing(heads, rows, caption, "wide_heatmap" if wide else "heatmap")
