"""Rows of cells, from delimited text or a workbook, as a sheet: the header is found and empty rows fall away."""

import itertools
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import fold
from kappadesk.files import cells, headers
from kappadesk.files.errors import FileError, FileNote, place, quote
from kappadesk.files.options import NO_HEADER, Options
from kappadesk.files.scratch import Scratch, StoredColumn, lots
from kappadesk.files.sheets import Sheet, check_cells, check_size
from kappadesk.study.table import Computed, picked

_NO_DATA = regex(r"\s*(```|:?--+:?)?\s*")
_AROUND = '\ufeff"-: \t\r\n\xa0\u3000'
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean", "合计", "总计")
_FOOT = regex(r"((制表|填表|填报|经办|复核|审核|审批|负责)(人|日期|时间)?|日期|备?注|说明)\s*[:：]")
_FOOT_LINES = 5


def empty(file: str) -> FileError:
    return FileError("empty", _("It is empty."), file)


def from_rows(
    file: str, rows: Iterable[Sequence[str]], options: Options, notes: list[str], title: str = "", header_row: int = 0
) -> Sheet:
    """`header_row` is for a format that marks its header."""
    own = options.for_file(file, title)
    own = replace(own, header_row=header_row) if header_row else own
    sheet = Sheet(file, [], [], [], textual=True, title=title)
    rows = iter(rows)
    head = list(itertools.islice(rows, max(headers.HEAD_ROWS, min(own.header_row or 0, 10_000) + 1)))
    found = headers.find(head, own, options)
    if not found.width:
        raise empty(sheet.name)
    if found.row > len(head) or found.row < 0 or (found.row and not any(map(str.strip, head[found.row - 1]))):
        sentence = _("Row {row} is empty or not there, so it cannot be the header.")
        raise FileError("no_such_row", sentence, sheet.name, flags="--header-row N", row=found.row)
    sheet.header_row, sheet.top = found.row, head[: found.row]
    if own.header_row is None:
        notes += _header_notes(sheet)
    rest = itertools.chain(head[found.row :], rows)
    if own.transpose:
        return _unguarded(_transposed(sheet, [*head[max(found.row - 1, 0) : found.row]], rest))
    sheet.header = list(head[found.row - 1]) if found.row else [f"#{n + 1}" for n in range(max(map(len, head)))]
    short = _fill(sheet, rest, found.row + 1)
    _skip_the_foot(sheet, notes)
    _check_short_rows(sheet, short, notes)
    used = [i for i, name in enumerate(sheet.header) if (found.row and name.strip()) or any(sheet.columns[i])]
    sheet.header, sheet.columns = [sheet.header[i] for i in used], [sheet.columns[i] for i in used]
    return _unguarded(sheet)


def _header_notes(sheet: Sheet) -> Iterator[FileNote]:
    if sheet.header_row == NO_HEADER:
        sentence = _("Its first row looks like data, so the columns are called #1, #2 and so on.")
        yield FileNote.of("no_header", sentence, sheet.name, flags="--header-row N")
    elif titles := sum(any(map(str.strip, row)) for row in sheet.top[:-1]):
        sentence = ngettext(
            "{count} row above the header (row {row}) was skipped.",
            "{count} rows above the header (row {row}) were skipped.",
            titles,
        )
        yield FileNote.of(
            "titles_skipped", sentence, sheet.name, flags="--header-row N", count=titles, row=sheet.header_row
        )


def _fill(sheet: Sheet, rows: Iterator[Sequence[str]], number: int) -> dict[int, int]:
    """Add the rows, the first of which has this number. Gives the number and the width of each short row."""
    width, start = len(sheet.header), number
    scratch, numbers = Scratch(), array("I")
    found = [StoredColumn((), scratch) for _name in sheet.header]
    short: dict[int, int] = {}
    # A row that starts with one of these may be empty, or a header.
    suspects = {"", *map(_bare, sheet.header)}
    for chunk in lots(rows, lambda row: sum(map(len, row))):
        check_size(sheet.name, number + len(chunk) - start, width)
        places: Sequence[int] = range(number, number + len(chunk))
        number += len(chunk)
        if set(map(len, chunk)) != {width} or not suspects.isdisjoint(_all_bare(map(itemgetter(0), chunk))):
            kept = list(_tidy(sheet, zip(places, chunk, strict=True), short))
            places, chunk = [place for place, _row in kept], [row for _place, row in kept]
        numbers.extend(places)
        for column, values in zip(found, zip(*chunk, strict=True), strict=False):
            column.extend(values)
    sheet.columns, sheet.numbers = list(found), numbers
    return short


def _transposed(sheet: Sheet, header: list[Sequence[str]], rest: Iterator[Sequence[str]]) -> Sheet:
    """The first cell of each row names a column, and the header's other cells are the case ids."""
    rows, width = [["case_id", *row[1:]] for row in header], 0
    for row in rest:
        if any(map(str.strip, row)):
            rows.append(list(row))
            width = max(width, len(row))
            check_cells(sheet.name, len(rows) * width)
    turned = list(itertools.zip_longest(*rows, fillvalue=""))
    filled = [(number, row) for number, row in enumerate(turned, 1) if any(map(str.strip, row[len(header) :]))]
    if not filled:
        raise empty(sheet.name)
    check_size(sheet.name, len(filled), len(rows))
    names = ["case_id"] * len(header) + list(filled[0][1][len(header) :])
    found: list[Sequence[str]] = [[row[index] for _number, row in filled[1:]] for index in range(len(rows))]
    numbers = [number for number, _row in filled[1:]]
    return replace(sheet, header=names, columns=found, numbers=numbers, unit="column", of_raters=True)


def _bare(cell: str) -> str:
    """A cell as headers are compared. That of a file joined on has its byte-order mark, and so keeps its quotes."""
    return cell.strip(_AROUND).lower()


def _all_bare(cells: Iterable[str]) -> Iterator[str]:
    return map(str.lower, map(str.strip, cells, itertools.repeat(_AROUND)))


def _skip_the_foot(sheet: Sheet, notes: list[str]) -> None:
    """Under its cases a table may have their totals, and under those a few lines of remarks and signatures."""

    def skip(code: str, sentence: str) -> None:
        notes.append(FileNote.of(code, sentence, sheet.name, sheet.place(-1)))
        sheet.numbers = sheet.numbers[:-1]
        sheet.columns = [picked(column, range(len(sheet))) for column in sheet.columns]

    for _line in range(min(_FOOT_LINES, len(sheet) - 1)):
        if not all(_FOOT.match(cell) for column in sheet.columns if (cell := column[-1].strip())):
            break
        skip("foot_skipped", _("A line of remarks or signatures under the table was skipped."))
    if len(sheet) and _ends_in_totals(sheet.columns):
        skip("totals_skipped", _("The totals were skipped."))


def _ends_in_totals(found: list[Sequence[str]]) -> bool:
    """A task may be called `sum`. Then every other cell of its row is one that the rows above have too."""
    first, *rest = [column for column in found if column[-1].strip()]
    return (
        fold(first[-1][:100]).rstrip(":") in _TOTALS
        and bool(rest)
        and all(re.fullmatch(r"[-\d.,% ]+", fold(column[-1][:100])) for column in rest)
        and any(column.count(column[-1]) == 1 for column in found if column is not first)
    )


def _check_short_rows(sheet: Sheet, short: dict[int, int], notes: list[str]) -> None:
    """Some programs leave out a row's last empty cells. But where one in the middle is lost, the rest move left."""
    width = max((index + 1 for index, column in enumerate(sheet.columns) if short and any(column)), default=0)
    rows = {
        row: short[number]
        for row, number in enumerate(sheet.numbers if short else ())
        if short.get(number, width) < width
    }
    if not rows:
        return
    # Hashes, so that no case's text is held.
    usual = [{hash(cell.strip()) for row, cell in enumerate(column) if row not in rows} for column in sheet.columns]
    for row, length in rows.items():
        for index in range(length):
            cell = hash(sheet.columns[index][row].strip())
            if cell not in usual[index] and cell in usual[index + width - length]:
                sentence = _(
                    "It has {count} of the header’s {width} cells, and what stands under {column} seems to belong "
                    "further right. Add the missing separator."
                )
                raise sheet.error(
                    row, "short_row", sentence, count=length, width=width, column=quote(sheet.header[index])
                )
    sentence = ngettext(
        "It has fewer cells than the header. Its last ones are read as empty.",
        "It is the first of {count:,} rows with fewer cells than the header. Their last ones are read as empty.",
        len(rows),
    )
    notes.append(FileNote.of("short_rows", sentence, sheet.name, sheet.place(min(rows)), count=len(rows)))


def _unguarded(sheet: Sheet) -> Sheet:
    damaged = _("It holds a NUL character, so it is damaged or is not text. Save it as CSV UTF-8.")
    if any("\0" in name for name in sheet.header):
        raise FileError("nul", damaged, sheet.name, place("row", sheet.header_row or 1))
    sheet.header = [cells.unguard(name) for name in sheet.header]
    for index, column in enumerate(sheet.columns):
        for lot in lots(column, len):
            joined = "\n" + "\n".join(lot)
            if "\0" in joined:
                raise sheet.error(next(row for row, cell in enumerate(column) if "\0" in cell), "nul", damaged)
            if "'" in joined and "\n'" in joined and column is sheet.columns[index]:
                sheet.columns[index] = Computed(cells.unguard, column)
    return sheet


def _tidy(
    sheet: Sheet, rows: Iterable[tuple[int, Sequence[str]]], short: dict[int, int]
) -> Iterator[tuple[int, list[str]]]:
    """The rows at the header's width, without empty ones, Markdown's marks and the headers of files joined on."""
    width, names = len(sheet.header), list(map(_bare, sheet.header))
    in_any_order = sorted(names)
    for number, row in rows:
        if extra := next((cell for cell in row[width:] if cell.strip()), ""):
            sentence = _(
                "It has more cells than the header’s {width}; the first extra one is {cell}. "
                "Put double quotes round text that holds the separator."
            )
            raise FileError("long_row", sentence, sheet.name, place("row", number), width=width, cell=quote(extra))
        fitted = [*row[:width], *[""] * (width - len(row))]
        bare = list(map(_bare, fitted))
        if bare != names and sorted(bare) == in_any_order:
            sentence = _(
                "It repeats the header in another order, as when files are joined. Give them as separate files."
            )
            raise FileError("header_reordered", sentence, sheet.name, place("row", number))
        if bare != names and not all(map(_NO_DATA.fullmatch, row)):
            if len(row) < width:
                short[number] = len(row)
            yield number, fitted
