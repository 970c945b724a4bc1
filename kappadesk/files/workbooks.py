"""Spreadsheets, each visible sheet as a grid."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold
from kappadesk.files import cells, columns, grids, headers, isolated, limits
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.options import Options
from kappadesk.files.scratch import Scratch, StoredColumn, lots
from kappadesk.files.sheets import Sheet


def sheets(file: str, data: IO[bytes], options: Options, notes: list[str]) -> list[Sheet]:
    """The chosen sheet, else every visible one that has choices of its own or a header that we know, else the first."""
    scratch = Scratch()
    # Each sheet's rows, by its title.
    found: dict[str, StoredColumn] = defaultdict(lambda: StoredColumn((), scratch))
    try:
        for title, lot in isolated.parse(__name__, data):
            found[title].extend(lot)
    except isolated.Unparsed:
        sentence = _(
            "It is damaged, has a password, or has a sheet that spans over {most:,} cells. Save it as CSV UTF-8."
        )
        raise FileError("bad_workbook", sentence, file, most=limits.CELLS) from None
    if options.sheet:
        chosen = [title for title in found if fold(title) == fold(options.sheet)]
        if not chosen:
            sentence = _("It has no sheet called {name}, only {names}.")
            raise FileError("no_such_sheet", sentence, file, name=quote(options.sheet), names=listing(found))
    else:
        known = {
            title: headers.find(rows[: headers.HEAD_ROWS], options.for_file(file, title), options).known
            for title, rows in found.items()
        }
        named = [title for title in found if options.names_of(file, title) != options.names_of(file)]
        chosen = [title for title in found if known[title] > 1 or title in named]
        chosen = chosen or sorted(found, key=lambda title: (-known[title], -len(found[title])))[:1]
        if skipped := [title for title in found if title not in chosen]:
            sentence = _("Sheets with no case ids or labels were skipped: {names}.")
            notes.append(
                FileNote.of("sheets_skipped", sentence, file, flags="--role SHEET=ROLE", names=listing(skipped))
            )
    if not chosen:
        raise grids.empty(file)
    # Where there is only one sheet, its title says nothing that the file's name does not, unless a choice uses it.
    plain = len(chosen) == 1 and options.names_of(file, chosen[0]) == options.names_of(file)
    return [grids.from_rows(file, found.pop(title), options, notes, "" if plain else title) for title in chosen]


def _text(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    # A spreadsheet keeps 15 digits. Written in full, a longer id would pass for the one that was typed.
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{value:.14E}"
    return cells.text(value)


def _filled_down(
    rows: Iterable[list[str]], merged: list[tuple[tuple[int, int], tuple[int, int]]]
) -> Iterator[list[str]]:
    """A cell that is merged down is stored in its first row alone, but people mean it for each. Headers aside."""
    starting = defaultdict(list)
    for (top, left), (bottom, _right) in merged:
        starting[top].append((left, bottom))
    # For each column, the last row and the text of its latest merged cell.
    latest: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(rows):
        for left, (bottom, text) in latest.items() if any(row) else ():
            if number <= bottom:
                row[left] = text
        for left, bottom in starting.get(number, ()):
            if left < len(row) and not columns.is_known(row[left]):
                latest[left] = bottom, row[left]
        yield row


def _parse(data: IO[bytes]) -> Iterator[tuple[str, list[list[str]]]]:
    """Some rows at a time, after their sheet's title. The library holds a whole sheet."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(data)
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            if not sheet.end:
                continue
            height, width = sheet.end[0] + 1, sheet.end[1] + 1
            if height * width > limits.CELLS:
                raise isolated.Unparsed
            # The library leaves out empty columns on the left.
            rows = ([""] * (width - len(row)) + list(map(_text, row)) for row in sheet.iter_rows())
            for lot in lots(_filled_down(rows, sheet.merged_cell_ranges or []), lambda row: sum(map(len, row))):
                yield about.name, lot


if __name__ == "__main__":
    isolated.serve(_parse)
