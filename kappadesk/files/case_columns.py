"""What a sheet says about each case: its attributes, and the fields that may be shown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.files import columns, details, documents
from kappadesk.files.columns import ATTRIBUTES, BESIDE, FIELDS, JSON_SUFFIX, ColumnRole
from kappadesk.files.errors import FileNote, quote
from kappadesk.files.layout import TAG, Layout
from kappadesk.files.scratch import StoredColumn
from kappadesk.files.sheets import all_text


def attributes(layout: Layout) -> dict[str, Sequence[Any]]:
    found: dict[str, Sequence[Any]] = {
        name: layout.names(index) for name in ATTRIBUTES if (index := layout.find(name)) is not None
    }
    for name in found.keys() & {"typology", "batch"}:
        found[name] = list(map(details.usual_spellings(found[name]).get, found[name]))
    for name, parse in (("weight", details.weight), ("batch_order", details.order)):
        if layout.find(name) is not None:
            found[name] = layout.parsed(name, parse)
    if ((index := layout.find("date")) is not None and (dates := _dates(layout, index))) or (
        index is None and not layout.row_a_label and (dates := _dates_by_other_names(layout))
    ):
        found["date"] = dates
    tags = sorted((role.owner, index) for index, role in enumerate(layout.roles) if role.name == "tag")
    return found | {TAG + name: layout.names(index) for name, index in tags}


def _dates_by_other_names(layout: Layout) -> list[str]:
    """Beside a case's text, a `timestamp` dates it. It may also be a part of the case, so it stays a field."""
    free = {
        columns.key(layout.sheet.header[i]): i for i in layout.mapped.indexes(*FIELDS) if not layout.roles[i].declared
    }
    if any(map(columns.is_usual, free)) or any(role.name == "content" and role.declared for role in layout.roles):
        for cells in (layout.sheet.text(free[name]) for name in columns.DATE_NAMES if name in free):
            with suppress(ValueError):
                return list(map(details.dates(set(cells)).get, cells, repeat("")))
    return []


def _dates(layout: Layout, index: int) -> list[str]:
    cells, header = layout.sheet.text(index), layout.sheet.header[index]
    try:
        days = details.dates(set(cells))
    except ValueError:
        if layout.roles[index].declared:
            sentence = _("The column {column} does not hold plain dates. Write them as 2027-01-31.")
            raise layout.refuse("bad_dates", sentence, "", column=quote(header)) from None
        sentence = _("The column {column} is read as an ordinary field. To date the cases, write it as 2027-01-31.")
        layout.notes.append(FileNote.of("dates_unread", sentence, layout.sheet.name, column=quote(header)))
        layout.roles[index] = ColumnRole("content", header.strip())
        return []
    return [days.get(cell, "") for cell in cells]


def fields(layout: Layout, shown: Sequence[str]) -> dict[str, tuple[ColumnRole, Sequence[Any]]]:
    found: dict[str, tuple[ColumnRole, Sequence[Any]]] = {}
    for index, role in enumerate(layout.roles):
        header = layout.sheet.header[index].strip()
        if role.name in columns.TRANSFER:
            role = ColumnRole("content", role.name, declared=True)
        elif role.name in ("date", "batch") and header in shown:
            role = ColumnRole("content", header)
        elif index in layout.beside:
            continue
        elif _is_unused(layout, index):
            role = ColumnRole("hidden", header)
        if role.name in FIELDS:
            packed = layout.sheet.header[index].endswith(JSON_SUFFIX) and all_text(layout.sheet.columns[index])
            packed = packed and layout.sheet.header_row is not None
            name = role.owner.removesuffix(JSON_SUFFIX) if packed else role.owner
            name = name if name and name not in found else f"{name} #{index + 1}".strip()
            found[name] = role, StoredColumn(_unpacked(layout, index)) if packed else layout.sheet.columns[index]
    return found


def _is_unused(layout: Layout, index: int) -> bool:
    role = layout.roles[index]
    if role.name in BESIDE:
        return True
    if role.name in columns.LONG_FORM and not layout.long:
        return role.name not in ("simulated", "rater") and all(role.name not in a.flags for a in layout.answers)
    return False


def _unpacked(layout: Layout, index: int) -> Iterator[Any]:
    sheet = layout.sheet
    for row, cell in enumerate(sheet.columns[index]):
        try:
            (parsed,) = [value for _line, value in documents.parse(sheet.name, cell, layout.notes)] or [None]
        except ValueError:
            sentence = _("The cell under {column} is not one JSON value.")
            raise sheet.error(row, "bad_json_cell", sentence, column=quote(sheet.header[index])) from None
        yield parsed
