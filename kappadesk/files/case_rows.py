"""The cases that a set of tables describes, each once."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from kappadesk.files import cells, scales
from kappadesk.files.errors import FileError, count, listing, quote
from kappadesk.files.layout import Layout
from labeling.scale import UNKNOWN, Scale
from reports.core.rows import CaseRow

# Fewer rows than this may spell labels by chance.
_TELLING_ROWS = 5


def spells_labels(values: Sequence[Any], scale: Scale) -> bool:
    """Whether a column holds nothing but the scale's labels, and so is someone's answers under another name."""
    seen: set[str] = set()
    for value in values:
        if value not in (None, "") and (spelling := cells.text(value)) not in seen:
            if scale.match(spelling) is None:
                return False
            seen.add(spelling)
    labels = {scale.match(spelling) for spelling in seen} - {UNKNOWN}
    return len(values) >= _TELLING_ROWS and len(labels) > 1 and not scales.is_numeric(scale)


def _describes_the_label(layout: Layout, values: Sequence[Any]) -> bool:
    """In the long form, a column that differs between the rows of one case is about the label, not the case."""
    first: dict[str, Any] = {}
    return any(value and first.setdefault(i, value) != value for i, value in zip(layout.ids, values, strict=True))


def withhold_answers(layout: Layout, scale: Scale, notes: list[str]) -> None:
    for name, values in list(layout.content.items()):
        if name not in layout.declared and (
            spells_labels(values, scale) or (layout.long and _describes_the_label(layout, values))
        ):
            layout.left_out.append(name)
            del layout.content[name]
    if layout.left_out:
        notes.append(
            f"{layout.table.file}: left out, as they may give the answer away: {listing(layout.left_out)}. "
            "To use one, give it a role (--column HEADER=content)."
        )


def collect(layouts: list[Layout]) -> list[CaseRow]:
    cases: dict[str, CaseRow] = {}
    for layout in layouts:
        if layout.content or layout.attributes:
            _add(layout, cases)
    new, blank = tuple.__new__, CaseRow("", {})[2:]
    for layout in layouts:
        cases.update({i: new(CaseRow, (i, {}, *blank)) for i in dict.fromkeys(layout.ids) if i not in cases})
    return list(cases.values())


def _add(layout: Layout, cases: dict[str, CaseRow]) -> None:
    contents: list[dict[str, Any]] = [{} for _ in layout.ids]
    for name, values in layout.content.items():
        for content, value in zip(contents, values, strict=True):
            if value is not None and value != "":
                content[name] = value
    attributes = [layout.attributes.get(name) or repeat(default) for name, default in CaseRow._field_defaults.items()]
    rows = map(tuple.__new__, repeat(CaseRow), zip(layout.ids, contents, *attributes, strict=False))
    for row, case in enumerate(rows):
        known = cases.setdefault(case[0], case)
        if known is not case and known != case:
            cases[case[0]] = _merge(known, case, layout, row)


def _merge(known: CaseRow, case: CaseRow, layout: Layout, row: int) -> CaseRow:
    attributes = {name: value for name in CaseRow._field_defaults if (value := getattr(case, name))}
    clashes = [(name, known.content.get(name), value) for name, value in case.content.items()]
    clashes += [(name, getattr(known, name) or None, value) for name, value in attributes.items()]
    for name, old, value in clashes:
        if old is not None and old != value:
            first = layout.ids.index(case.id)
            where = layout.table.place(first) if first < row else "an earlier file"
            raise layout.table.error(
                row,
                f"Conflicting duplicates: the {quote(name)} of case {quote(case.id)} is not the same here "
                f"as in {where}. Keep one, or give each case its own id.",
            )
    return known._replace(content=known.content | case.content, **attributes)


def check_ids_meet(layouts: list[Layout], notes: list[str]) -> None:
    """Refuse labels that share no id with the files that they plainly belong with."""
    if len(layouts) < 2:
        return
    ids = [set(layout.ids) for layout in layouts]
    sides = [{kind == "judge" for answers in layout.answers for kind in set(answers.kinds)} for layout in layouts]
    for index, layout in enumerate(layouts):
        if not sides[index]:
            continue
        others = [other for other in range(len(layouts)) if other != index]
        holders = [] if layout.content else [o for o in others if layouts[o].content or not sides[o]]
        partners = holders + [other for other in others if sides[other] - sides[index]]
        if partners and all(ids[index].isdisjoint(ids[other]) for other in others):
            partner = layouts[partners[0]]
            raise FileError(
                f"The case ids do not meet: none of its ids ({listing(dict.fromkeys(layout.ids), 3)}) is in "
                f"{partner.table.file} ({listing(dict.fromkeys(partner.ids), 3)}). Ids are text, so “007” is not “7”.",
                layout.table.file,
            )
        if holders and (missing := ids[index].difference(*(ids[other] for other in holders))):
            notes.append(
                f"{layout.table.file}: {count(len(missing), 'case')} with labels but in no file of cases: "
                f"{listing(sorted(missing), 3)}."
            )
