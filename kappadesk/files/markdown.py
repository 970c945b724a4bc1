"""A table in Markdown, alone or in a document among prose and other tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TextIO

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.regex import regex
from kappadesk.files import grids, headers
from kappadesk.files.errors import FileNote
from kappadesk.files.options import Options
from kappadesk.files.sheets import Sheet, check_size

# The line under a table's header, such as `|---|:-:|`.
RULE = regex(r"^[ \t]*+\|?+[ \t]*+:?--++:?[ \t]*+(?:\|[ \t]*+:?-++:?[ \t]*+)++\|?[ \t\r]*+$", re.MULTILINE)
_BAR, _SPACED_BAR = regex(r"(?<!\\)\|"), regex(r"(?<=\s)\|(?=\s)")


class _Line(NamedTuple):
    number: int
    # The header of the table that it is a line of. Prose has none.
    table: tuple[str, ...]
    cells: list[str]


def sheet(file: str, stream: TextIO, options: Options, notes: list[str]) -> Sheet | None:
    """The table at the chosen row, else the one with the most known headers, else the longest.

    Tables with the same header are one. There is none if the chosen row is no table's header.
    """
    starts: dict[tuple[str, ...], int] = {}
    lengths: Counter[tuple[str, ...]] = Counter()
    for line in _lines(stream):
        check_size(file, line.number - 2, len(line.table))
        lengths[line.table] += any(line.cells)
        if line.table:
            starts.setdefault(line.table, line.number)
    own = options.for_file(file)
    tables = [table for table, start in starts.items() if own.header_row in (None, start)]
    if not tables:
        return None

    def fit(table: tuple[str, ...]) -> tuple[int, int]:
        # A summary has known headers too, such as `judge` beside `kappa`, but only one of them.
        known = headers.find([table], replace(own, header_row=1), options).known
        return known if known > 1 else 0, lengths[table]

    best = max(tables, key=fit)
    if lengths.total() > lengths[best] and own.header_row is None:
        sentence = _("The table at row {row} was read. The text and any other tables were skipped.")
        notes.append(FileNote.of("table_chosen", sentence, file, flags="--header-row N", row=starts[best]))
    rows = (line.cells if line.table == best else [] for line in _lines(stream))
    return grids.from_rows(file, rows, options, notes, header_row=starts[best])


def _lines(stream: TextIO) -> Iterator[_Line]:
    """Every line, in order. A table goes on after a gap or a remark, so that none of its rows is lost."""
    stream.seek(0)
    table: tuple[str, ...] = ()
    following, in_table = stream.readline(), False
    number = 0
    while text := following:
        following, number = stream.readline(), number + 1
        if "|" in text and RULE.match(following):
            table, in_table = tuple(_cells(text, len(_cells(following, 0)))), True
        cells = [] if RULE.match(text) or text.startswith("```") else _cells(text, len(table))
        is_row = "|" in text and (in_table or text.lstrip().startswith("|") or len(cells) == len(table))
        in_table = is_row and bool(table)
        yield _Line(number, table if in_table else (), cells)


def _cells(text: str, width: int) -> list[str]:
    """Authors often fail to escape a bar inside a cell. Those between cells then differ by their spaces."""
    inner = text.strip().removeprefix("|")
    inner = inner if inner.endswith("\\|") else inner.removesuffix("|")
    found = _BAR.split(inner)
    if len(found) > width and len(spaced := _SPACED_BAR.split(inner)) == width:
        found = spaced
    return [cell.strip().replace("\\|", "|") for cell in found]
