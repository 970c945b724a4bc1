"""The cases that a set of sheets describes, each once."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.files import cells
from kappadesk.files.errors import FileError, quote
from kappadesk.files.layout import Layout
from kappadesk.study.rows import CaseRow


def collect(layouts: list[Layout]) -> list[CaseRow]:
    cases: dict[str, CaseRow] = {}
    for layout in layouts:
        if layout.content or layout.attributes:
            _add(layout, cases)
    for layout in layouts:
        if not (layout.content or layout.attributes):
            new = [case_id for case_id in dict.fromkeys(layout.ids) if case_id not in cases]
            cases.update(zip(new, _rows(new, [{} for _id in new], {}), strict=True))
        _check_one_row_each(layout)
    return list(cases.values())


def _rows(ids: list[str], contents: list[dict[str, Any]], attributes: dict[str, Sequence[Any]]) -> Iterator[CaseRow]:
    columns = [attributes.get(name) or repeat(default) for name, default in CaseRow._field_defaults.items()]
    # CaseRow's own constructor is Python code, and takes three times as long.
    return map(tuple.__new__, repeat(CaseRow), zip(ids, contents, *columns, strict=False))


def _check_one_row_each(layout: Layout) -> None:
    """In the wide form, rows that share an id but differ in a hidden field are several cases, not copies of one."""
    hidden = {
        name: values
        for name, (role, values) in layout.fields.items()
        if name not in layout.content and not role.declared
    }
    if not hidden or layout.row_a_label or len(set(layout.ids)) == len(layout.ids):
        return
    first: dict[str, int] = {}
    for row, case_id in enumerate(layout.ids):
        known = first.setdefault(case_id, row)
        for name, values in hidden.items():
            if values[row] and values[known] and not _same_value(values[row], values[known]):
                raise _conflict(layout, row, name)


def _add(layout: Layout, cases: dict[str, CaseRow]) -> None:
    contents: list[dict[str, Any]] = [{} for _id in layout.ids]
    for name, values in layout.content.items():
        for content, value in zip(contents, values, strict=True):
            if value is not None and value != "":
                content[name] = value
    for row, case in enumerate(_rows(layout.ids, contents, layout.attributes)):
        known = cases.setdefault(case[0], case)
        if known is not case and known != case:
            cases[case[0]] = _merge(known, case, layout, row)


def _merge(known: CaseRow, case: CaseRow, layout: Layout, row: int) -> CaseRow:
    attributes = {name: value for name in CaseRow._field_defaults if (value := getattr(case, name))}
    tags = dict(known.tags)
    if case.tags:
        attributes["tags"] = tuple(sorted((tags | dict(case.tags)).items()))
    # Beside labels, a date is often the day of labelling. The case is as old as the earliest.
    if known.date and case.date:
        attributes["date"] = min(known.date, case.date)
    clashes = [(name, known.content.get(name), value) for name, value in case.content.items()]
    clashes += [(name, tags.get(name), value) for name, value in case.tags]
    clashes += [
        (name, getattr(known, name) or None, attributes[name]) for name in sorted(attributes.keys() - {"tags", "date"})
    ]
    for name, old, value in clashes:
        if old is not None and old != value and not _same_value(old, value):
            raise _conflict(layout, row, name)
    return known._replace(content=known.content | case.content, **attributes)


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
