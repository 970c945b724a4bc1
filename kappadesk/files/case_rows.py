"""The cases that a set of sheets describes, each once."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.files import cells
from kappadesk.files.errors import FileError, quote
from kappadesk.files.layout import TAG, Layout
from kappadesk.files.scratch import StoredColumn
from kappadesk.study.rows import CaseRow
from kappadesk.study.table import Computed, Filled, Table, picked


class _Clash(NamedTuple):
    sheet: int
    row: int
    name: str


def collect(layouts: list[Layout]) -> Table[CaseRow]:
    # The sheets that describe cases settle their order.
    in_order = sorted(layouts, key=lambda layout: not (layout.content or layout.attributes))
    plain = len(layouts) == 1 and layouts[0].row_a_case
    ids = layouts[0].ids if plain else list(dict.fromkeys(chain.from_iterable(layout.ids for layout in in_order)))
    clashes: list[_Clash] = []

    def merged(name: str, own: list[dict[str, Sequence[Any]]], empty: Any, earliest: bool = False) -> Sequence[Any]:
        given = [(number, layouts[number].ids, fields[name]) for number, fields in enumerate(own) if name in fields]
        return _merged(name, given, ids, clashes, empty, earliest)

    fields, attributes = [layout.content for layout in layouts], [layout.attributes for layout in layouts]
    content = {name: merged(name, fields, "") for name in dict.fromkeys(chain(*fields))}
    named = sorted(set(chain(*attributes)))
    tags = {name.removeprefix(TAG): merged(name, attributes, "") for name in named if name.startswith(TAG)}
    # Beside labels, a date is often the day of labelling. The case is as old as the earliest.
    columns = {
        name: merged(name, attributes, CaseRow._field_defaults[name], earliest=name == "date")
        for name in named
        if not name.startswith(TAG)
    }
    if clashes:
        first = min(clashes, key=lambda clash: (clash.sheet, clash.row))
        raise _conflict(
            layouts[first.sheet], first.row, first.name if first.name in content else first.name.removeprefix(TAG)
        )
    for layout in layouts:
        _check_one_row_each(layout)
    if tags:
        columns["tags"] = Computed(lambda own: tuple(own.items()), Filled(tags, len(ids)))
    return Table(CaseRow, {"id": ids, "content": Filled(content, len(ids)), **columns})


def _merged(
    name: str,
    given: list[tuple[int, list[str], Sequence[Any]]],
    ids: list[str],
    clashes: list[_Clash],
    empty: Any,
    earliest: bool,
) -> Sequence[Any]:
    """One field's value for each case, from each sheet's ids and values. The first contradiction joins `clashes`."""
    if len(given) == 1 and given[0][1] == ids:
        return given[0][2]
    places = dict(zip(ids, range(len(ids)), strict=True))
    hold = list if all(isinstance(own, list) for _sheet, _ids, own in given) else StoredColumn
    # All the sheets' values one after another, and for each case the place of the one that it keeps.
    values = hold(chain([empty], *(own for _sheet, _ids, own in given)))
    kept, start = array("I", [0]) * len(ids), 1
    for sheet, own_ids, own in given:
        for row, (case, value) in enumerate(zip(map(places.__getitem__, own_ids), own, strict=True)):
            if value is None or value == empty or (kept[case] and (old := values[kept[case]]) == value):
                continue
            if not kept[case] or (value < old if earliest else _same_value(old, value)):
                kept[case] = start + row
            elif not earliest:
                clashes.append(_Clash(sheet, row, name))
                return ()
        start += len(own)
    return hold(picked(values, kept))


def _check_one_row_each(layout: Layout) -> None:
    """In the wide form, rows that share an id but differ in a hidden field are several cases, not copies of one."""
    hidden = {
        name: values
        for name, (role, values) in layout.fields.items()
        if name not in layout.content and not role.declared
    }
    if not hidden or layout.row_a_label or layout.row_a_case:
        return
    first: dict[str, int] = {}
    for row, case_id in enumerate(layout.ids):
        known = first.setdefault(case_id, row)
        for name, values in hidden.items():
            if values[row] and values[known] and not _same_value(values[row], values[known]):
                raise _conflict(layout, row, name)


def _same_value(old: Any, new: Any) -> bool:
    """A CSV file's "7" is a JSON file's 7."""
    return cells.text(old).strip() == cells.text(new).strip()


def _conflict(layout: Layout, row: int, name: str) -> FileError:
    sheet, first = layout.sheet, layout.ids.index(layout.ids[row])
    found = {"field": quote(name), "case": quote(layout.ids[row]), "name": name}
    if first < row:
        sentence = _(
            "Conflicting duplicates: the {field} of case {case} is not the same here as in {other}. "
            "Give each case its own id, or group each case’s rows into a table."
        )
        flags = "--id-column HEADER, --group"
        return sheet.error(row, "conflicting_rows", sentence, flags=flags, other=sheet.place(first), **found)
    sentence = _(
        "Conflicting duplicates: the {field} of case {case} is not the same here as in an earlier file. "
        "Keep one, or give each case its own id."
    )
    return sheet.error(row, "conflicting_content", sentence, flags="--column FILE::HEADER=hidden", **found)
