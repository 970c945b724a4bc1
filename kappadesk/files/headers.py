"""Which of a grid's first rows is its header."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kappadesk.domain.scale import number
from kappadesk.files import columns, limits
from kappadesk.files.options import NO_HEADER, FileOptions, Options

HEAD_ROWS = 30


class Header(NamedTuple):
    # How many of its cells have a role, with the id counted twice.
    known: int
    width: int
    # As a spreadsheet numbers it, or NO_HEADER.
    row: int


def find(head: Sequence[Sequence[str]], own: FileOptions, options: Options) -> Header:
    """The chosen row; else the first with several known names; else the first full one, unless that is data."""
    rows = [tuple(cell.strip()[:200] for cell in row[: limits.COLUMNS]) for row in head]
    widths = [sum(map(bool, row)) for row in rows]
    if not any(widths):
        return Header(0, 0, NO_HEADER)
    wide = sorted(width for width in widths if width > 1) or [1]
    usual = wide[(len(wide) - 1) // 2]
    named = {columns.key(name) for name in (*own.columns, *dict(options.earlier.columns)) if name[:1] != "#"}
    # A name heads its column once. A value such as "Gold" or "judge" comes again, in a row that is otherwise different.
    uses = Counter(cell for row in {tuple(map(_bare, row)) for row in rows} for cell in enumerate(row))

    def known(index: int) -> int:
        row = rows[index]
        names = [cell for place, cell in enumerate(row) if cell and (uses[place, _bare(cell)] == 1 or index == first)]
        keys = {columns.key(name) for name in names if columns.is_known(name) or columns.key(name) in named}
        has_id = any(columns.guess(name).name == "case_id" for name in keys)
        # A lone `human` or `judge` is more likely a cell of the long form's `kind` than a header.
        telling = has_id or keys & named or keys - {*columns.KINDS, "system"} or index == first
        return len(keys) + has_id if telling and 2 * widths[index] > usual else 0

    # pandas and R leave the cell above their row names empty.
    first = next(i for i, row in enumerate(rows) if widths[i] and widths[i] + (widths[i] > 1 and not row[0]) >= usual)
    if own.header_row is not None:
        chosen = own.header_row - 1
        return (
            Header(known(chosen), widths[chosen], own.header_row)
            if 0 <= chosen < len(rows)
            else Header(0, usual, own.header_row)
        )
    scores = [known(index) for index in range(len(rows))]
    # Data can spell more known names than the header has, so an earlier row with two goes first.
    index = next((index for index, score in enumerate(scores) if score > 1 and widths[index] >= usual), None)
    if index is None or (scores[first] and widths[first] >= widths[index] and scores[index] < 3):
        index = max(range(first + 1), key=lambda i: (scores[i] > 1, i == first, scores[i]))
    if not scores[index] and _is_data(rows[index], rows[index + 1 :]):
        return Header(0, usual, NO_HEADER)
    return Header(scores[index], widths[index], index + 1)


def _bare(cell: str) -> str:
    return cell.strip('\ufeff"').lower()


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether at least half of its cells are numbers, or come again in their columns."""
    others = {cell for other in below if other != row for cell in enumerate(other)}
    cells = [(place, cell) for place, cell in enumerate(row) if cell]
    return 2 * sum(number(cell) is not None or (place, cell) in others for place, cell in cells) >= len(cells)
