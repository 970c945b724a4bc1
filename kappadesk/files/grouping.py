"""A bank's export has a row for each transaction. The rows of one case become that case's table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import YES_NO, fold, sense
from kappadesk.files import columns, visibility
from kappadesk.files.columns import TRANSFER, ColumnRole
from kappadesk.files.errors import FileNote, listing, quote
from kappadesk.files.mapping import Mapped
from kappadesk.files.options import Options

FIELD = "transactions"
_SAMPLE = 5000


def grouped(one: Mapped, options: Options, notes: list[str]) -> Mapped:
    """The sheet with a row for each case, if it is one of transactions; else the sheet as it is."""
    sheet, named = one.sheet, {columns.key(name) for name in one.sheet.header}
    asked = options.group or options.earlier.group
    plain = bool(one.indexes(*TRANSFER)) or named >= set(TRANSFER)
    if not (asked or plain) or sheet.converted or one.indexes("rater", "criterion") or not one.id_columns():
        return one
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, case in enumerate(zip(*(map(str.strip, sheet.text(index)) for index in one.id_columns()), strict=True)):
        rows.setdefault(case, []).append(row)
    groups = list(rows.values())
    if len(groups) == len(sheet) and not one.indexes(*TRANSFER):
        return one
    # A case's rows may lie far apart, and a stored column is slow to jump about in.
    sheet = replace(sheet, columns=list(map(list, sheet.columns)))
    one = replace(one, sheet=sheet)
    inside = {index: name for index in range(len(sheet.header)) if (name := _name_in_table(one, index, groups))}
    if not inside:
        return one
    usual = ("date", *TRANSFER)
    inside = dict(sorted(inside.items(), key=lambda item: usual.index(item[1]) if item[1] in usual else len(usual)))
    found = [[] if index in inside else _per_case(one, index, groups) for index in range(len(sheet.header))]
    roles = [ColumnRole("ignore", declared=True) if index in inside else role for index, role in enumerate(one.roles)]
    tables = [
        [{name: sheet.columns[index][row] for index, name in inside.items()} for row in group] for group in groups
    ]
    found = [column or [None] * len(groups) for column in found]
    sentence = _("Its {rows:,} rows were grouped into {cases:,} cases, each with a table of {columns}.")
    notes.append(
        FileNote.of(
            "grouped", sentence, sheet.name, rows=len(sheet), cases=len(groups), columns=listing(inside.values())
        )
    )
    numbers = [sheet.numbers[group[0]] for group in groups]
    sheet = replace(sheet, header=[*sheet.header, FIELD], columns=[*found, tables], numbers=numbers, textual=False)
    return replace(one, sheet=sheet, roles=[*roles, ColumnRole("content", FIELD, declared=True)])


def _name_in_table(one: Mapped, index: int, groups: list[list[int]]) -> str:
    """A column's name in the table, or "" if it speaks of the whole case or may give its answer away."""
    role, header = one.roles[index], one.sheet.header[index].strip()
    if role.name in TRANSFER or (role.name == "date" and not role.declared):
        return role.name
    if role.name != "content" or (not role.declared and visibility.names_an_answer(header)):
        return ""
    if columns.key(header) in TRANSFER and not one.indexes(columns.key(header)):
        return columns.key(header)
    values = one.sheet.text(index)
    if not any(
        values[row] != values[group[0]] and values[row] and values[group[0]] for group in groups for row in group
    ):
        return ""
    if not role.declared and _predicts(one, values, groups):
        one.roles[index] = ColumnRole("hidden", role.owner)
        return ""
    return role.owner


def _predicts(one: Mapped, values: Sequence[str], groups: list[list[int]]) -> bool:
    """Whether a column gives the labels away by a case's first row or, if it is a flag, by being set in any row.

    Each case is tested once, since its rows share both a label and, often, a counterparty.
    """
    views = [[values[group[0]] for group in groups]]
    flags = {value: YES_NO.get(fold(value or "no")) for value in set(values[:_SAMPLE])}
    if None not in flags.values():
        views.append([str(any(flags.get(values[row]) for row in group)) for group in groups])
    answers = (one.sheet.text(index) for index in one.indexes("judge", "truth"))
    by_case = ([max(labels[row] for row in group) for group in groups] for labels in answers)
    return any(visibility.predicts(view, labels) for labels in by_case for view in views)


def _per_case(one: Mapped, index: int, groups: list[list[int]]) -> Sequence[Any]:
    """A column's one value for each case. A hidden column may have several, which are then kept as a list."""
    sheet, found = one.sheet, []
    texts = sheet.text(index)
    for group in groups:
        distinct = {sense(texts[row]): row for row in reversed(group) if texts[row].strip()}
        if len(distinct) > 1 and one.roles[index].name in (*columns.FIELDS, "ignore", *columns.BESIDE):
            found.append([sheet.columns[index][row] for row in group])
        elif len(distinct) > 1:
            sentence = _(
                "The column {column} is not the same in all the rows of this case. "
                "A case has one value of it; if it speaks of single transactions, hide it."
            )
            row, flags = max(distinct.values()), "--column HEADER=hidden"
            raise sheet.error(row, "differs_in_group", sentence, flags=flags, column=quote(sheet.header[index]))
        else:
            found.append(sheet.columns[index][next(iter(distinct.values()), group[0])])
    return found
