"""Text whose cells are separated by commas, semicolons, tabs, bars or, failing those, spaces."""

import csv
import io
import itertools
from collections.abc import Iterator
from typing import TextIO

from kappadesk.domain.messages import gettext as _
from kappadesk.files import grids, headers, limits, markdown
from kappadesk.files.errors import FileError, place
from kappadesk.files.options import Options
from kappadesk.files.sheets import DELIMITERS, Sheet

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


def sheet(file: str, stream: TextIO, options: Options, notes: list[str]) -> Sheet:
    sample, own = stream.read(200_000), options.for_file(file)
    if _is_markdown(sample) and (table := markdown.sheet(file, stream, options, notes)) is not None:
        return table
    heads = {
        mark: list(itertools.islice(csv.reader(io.StringIO(sample, ""), delimiter=mark), headers.HEAD_ROWS))
        for mark in DELIMITERS
    }
    found = {mark: headers.find(head, own, options) for mark, head in heads.items()}

    def fit(mark: str) -> tuple[int, int, int]:
        # With no known header to go by, the separator is the one that gives the most rows the header's width.
        header = found[mark]
        even = sum(len(row) >= header.width > 1 for row in heads[mark])
        return header.known if header.width > 1 or header.known > 1 else 0, even, header.width

    delimiter = max(DELIMITERS, key=fit)
    if found[delimiter].width == 1 and _is_spaced(sample):
        stream.seek(0)
        return grids.from_rows(file, map(str.split, stream), options, notes)
    header = next(iter(heads[delimiter][max(found[delimiter].row - 1, 0) :]), [])
    spaced = len(header) > 1 and all(name[:1] == " " for name in header[1:])

    def rows(quoted: bool) -> Iterator[list[str]]:
        stream.seek(0)
        quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        return csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=spaced, quoting=quoting)  # type: ignore[arg-type]

    try:
        return grids.from_rows(file, rows(quoted=True), options, notes)
    except csv.Error as error:
        too_long = "limit" in str(error)
    # Tab-separated text is often written with no quoting at all; then every line has every tab.
    if delimiter != "\t" or too_long or not _is_rectangular(rows(quoted=False)):
        raise _broken(file, rows(quoted=True), too_long)
    return grids.from_rows(file, rows(quoted=False), options, notes)


def _is_markdown(sample: str) -> bool:
    """Whether a table's rule is a row of its own. One inside a quoted cell is a part of some case's text."""
    return bool(markdown.RULE.search(sample)) and all(
        any(markdown.RULE.fullmatch(mark.join(row)) for row in csv.reader(io.StringIO(sample, ""), delimiter=mark))
        for mark in DELIMITERS
    )


def _is_spaced(sample: str) -> bool:
    """Whether every line has the same number of words, as in TREC's files of relevance judgments."""
    widths = [len(line.split()) for line in sample.splitlines()[: headers.HEAD_ROWS] if line.strip()]
    return len(widths) > 1 and len(set(widths)) == 1 and widths[0] > 1


def _is_rectangular(rows: Iterator[list[str]]) -> bool:
    try:
        return len({len(row) for row in rows if row}) == 1
    except csv.Error:
        return False


def _broken(file: str, rows: Iterator[list[str]], too_long: bool) -> FileError:
    number = 1
    try:
        for _row in rows:
            number += 1
    except csv.Error:
        pass
    if too_long:
        sentence = _("A cell is over the limit of {most:,} characters, or a double quote is not closed.")
        return FileError("long_cell", sentence, file, place("row", number), most=limits.CELL_CHARACTERS)
    sentence = _('A double quote is not closed, or text follows it. Inside a quoted cell, write a quote twice ("").')
    return FileError("open_quote", sentence, file, place("row", number))
