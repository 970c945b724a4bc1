"""A sheet’s columns of labels, each with its raters and what stands beside it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold
from kappadesk.files import columns, details, limits
from kappadesk.files.answers import Answers
from kappadesk.files.columns import BESIDE, FIELDS, KINDS, THE_FILE, ColumnRole
from kappadesk.files.errors import FileError, FileNote, quote
from kappadesk.files.layout import Layout

# The long form's columns that also apply to a wide column of each kind. A wide `adjudicated` may well hold labels.
_WIDE_DETAILS = {
    "human": ("simulated", "superseded", "blind"),
    "judge": ("simulated", "superseded", "spent", "tried"),
    "truth": ("simulated",),
}


def find(layout: Layout, judge_raters: Sequence[str]) -> list[Answers]:
    """The long form's column, then the wide form's. The columns that they take with them join `layout.beside`."""
    return [*([_long_answers(layout, set(map(fold, judge_raters)))] if layout.long else []), *_wide_answers(layout)]


def _long_answers(layout: Layout, named_judges: set[str]) -> Answers:
    sheet, label, rater = layout.sheet, layout.find("label"), layout.find("rater")
    assert label is not None
    spellings = list(sheet.text(label))
    if layout.find("kind") is None:
        kinds: list[str] = [layout.kind or "human"] * len(sheet)
    else:
        kinds = layout.parsed("kind", ({kind: kind for kind in KINDS} | {"": layout.kind or ""}).__getitem__)
    all_kinds = set(kinds)
    # A file with both sides keeps them. One with a single side changes it, as in the wide form.
    if layout.mapped.own.kind in KINDS and len(all_kinds) == 1:
        kinds, all_kinds = [layout.mapped.own.kind] * len(sheet), {layout.mapped.own.kind}
    if rater is None:
        made_up = {kind: _name_for(layout, kind, kind in ("judge", layout.mapped.own.kind)) for kind in all_kinds}
        raters = list(map(made_up.__getitem__, kinds))
    else:
        raters = layout.names(rater, limits.NAME_CHARACTERS)
        if judges := {name for name in (set(raters) if named_judges else ()) if fold(name) in named_judges}:
            kinds = ["judge" if name in judges else kind for name, kind in zip(raters, kinds, strict=True)]
            all_kinds = set(kinds)
    if "" in all_kinds or not all(raters):
        for row, (spelling, kind) in enumerate(zip(spellings, kinds, strict=True)):
            if kind == "truth":
                raters[row] = raters[row] or kind
            if spelling.strip() and not kind:
                raise sheet.error(row, "no_kind", _("It has a label but no kind. Fill that in."))
            if spelling.strip() and not raters[row]:
                raise sheet.error(row, "no_rater", _("It has a label but no rater. Fill that in."))
    flags = _details(layout, details.PARSERS)
    unnamed = rater is None and not layout.mapped.own.rater
    answers = Answers(label, spellings, kinds, raters, None, flags, unnamed, all_kinds, set(raters))
    # Beside a wide judge's column, `judge_model` is that judge's.
    owners = [""] if layout.mapped.indexes("judge") else ["", "judge"]
    return _with_beside(layout, answers, lambda name: _first(layout, name, [""] if name == "reason" else owners, [""]))


def _wide_answers(layout: Layout) -> list[Answers]:
    sheet, found = layout.sheet, []
    for index in layout.mapped.indexes(*KINDS):
        role = layout.roles[index]
        labelled = [other for other in layout.roles if other.name in KINDS and other.criterion == role.criterion]
        rater, unnamed = _wide_rater(layout, role, labelled)
        if len(rater) > limits.NAME_CHARACTERS:
            sentence = _("The name {name} is over the limit of {most} characters.")
            raise FileError("long_rater", sentence, sheet.name, name=quote(rater), most=limits.NAME_CHARACTERS)
        beside = partial(_column_beside, layout, index, labelled)
        reason = beside("reason")
        if (
            reason is not None
            and layout.roles[reason] == ColumnRole("reason")
            and fold(sheet.header[reason]) != "reason"
        ):
            sentence = _("{column} is read as the reasons of {rater}. If it is part of the case, say so.")
            values = {"column": quote(sheet.header[reason]), "rater": quote(rater)}
            layout.notes.append(
                FileNote.of("reasons_guessed", sentence, sheet.name, "", "--column HEADER=content", **values)
            )
        # In the long form, `superseded` speaks of the row's own label.
        applying = [name for name in _WIDE_DETAILS[role.name] if not (layout.long and name == "superseded")]
        flags = _details(layout, applying)
        raters = [rater] * len(sheet)
        names = None if layout.long else layout.find("rater")
        # A column of raters speaks for the one column of people's labels, or else for the only labels.
        people = [other for other in labelled if other.name == "human"]
        if names is not None and (people == [role] or len(labelled) == 1):
            raters, unnamed = [name or rater for name in layout.names(names, limits.NAME_CHARACTERS)], False
        kinds, spellings = [role.name] * len(sheet), list(sheet.text(index))
        answers = Answers(index, spellings, kinds, raters, None, flags, unnamed, {role.name}, set(raters))
        found.append(_with_beside(layout, answers, beside))
    return found


def _wide_rater(layout: Layout, role: ColumnRole, labelled: list[ColumnRole]) -> tuple[str, bool]:
    """The name of a column's rater, and whether it had to be made up."""
    alone = sum(other.name == role.name for other in labelled) == 1
    own = layout.mapped.own
    if alone and own.rater and (own.kind == role.name or (not own.kind and len(labelled) == 1)):
        return own.rater, False
    if columns.position(role.owner) is not None:
        return (_name_for(layout, role.name, True) if alone else f"{layout.sheet.stem[:90]} {role.owner}"), True
    if role.owner in ("", THE_FILE):
        after_file = role.owner == THE_FILE and fold(layout.sheet.stem) not in KINDS
        return layout.sheet.stem if after_file else role.name, True
    return role.owner, False


def _name_for(layout: Layout, kind: str, after_file: bool) -> str:
    """The name of a rater whom the sheet does not name."""
    own = layout.mapped.own
    name = own.rater if own.rater and own.kind in (kind, None) else layout.sheet.stem if after_file else kind
    # A file called judge.csv or human.csv says whose its labels are only if they are of that kind.
    return kind if fold(name) in KINDS else name


def _details(layout: Layout, names: Iterable[str]) -> dict[str, Sequence[Any]]:
    return {name: layout.parsed(name, details.PARSERS[name]) for name in names if layout.find(name) is not None}


def _with_beside(layout: Layout, answers: Answers, find: Callable[[str], int | None]) -> Answers:
    """The labels with what stands beside them. `find` gives the column that has a role for them."""
    if (index := find("reason")) is not None:
        answers.reasons = layout.sheet.text(index)
        layout.beside.add(index)
    for name in BESIDE[1:] if "judge" in answers.all_kinds else ():
        if (index := find(name)) is None:
            continue
        if name == "judge_prompt":
            answers.prompts = layout.sheet.text(index)
        elif name == "model":
            answers.flags[name] = layout.names(index)
        elif (sureness := _confidences(layout, index, answers)) is None:
            continue
        else:
            answers.flags[name] = sureness
        layout.beside.add(index)
    return answers


def _confidences(layout: Layout, index: int, answers: Answers) -> list[float | None] | None:
    """People may have stated theirs in the same column, in any words."""
    cells = [c if kind == "judge" else "" for c, kind in zip(layout.sheet.text(index), answers.kinds, strict=True)]
    found = {}
    for cell in dict.fromkeys(cells):
        try:
            found[cell] = details.confidence(cell)
        except ValueError:
            values = {"column": quote(layout.sheet.header[index]), "value": quote(cell)}
            row, sheet = cells.index(cell), layout.sheet
            if layout.roles[index].declared:
                raise sheet.error(
                    row, "bad_confidence", _("Its {column} is {value}, which is no number."), **values
                ) from None
            sentence = _("Its {column} is {value}, which is no number, so that column is not read as confidence.")
            layout.notes.append(FileNote.of("confidence_unread", sentence, sheet.name, sheet.place(row), **values))
            return None
    return list(map(found.__getitem__, cells))


def _column_beside(layout: Layout, index: int, labelled: list[ColumnRole], name: str) -> int | None:
    """The column of this rater's reasons, say. A plain `reason` is the only judge's, or else the only rater's."""
    role, header = layout.roles[index], layout.sheet.header
    if role.name == "truth":
        return None
    alone = sum(other.name == role.name for other in labelled) == 1
    owners = [role.owner] * bool(role.owner) + [role.name] * alone
    # A plain `model` beside a case is the one whose output is judged.
    meant = name != "model" or any(other.name == name and other.declared for other in layout.roles)
    if alone and meant and not layout.long and (role.name == "judge" or len(labelled) == 1):
        owners.append("")
    shared = name in ("model", "judge_prompt") or len(labelled) == len(layout.mapped.indexes(*KINDS))
    found = _first(layout, name, owners, [role.criterion, *[""] * shared])
    if found is None and name == "confidence":
        own = {f"{columns.key(words)}_confidence" for words in (header[index], role.owner)}
        free = (i for i, other in enumerate(layout.roles) if other.name in FIELDS and not other.declared)
        found = next((i for i in free if columns.key(header[i]) in own), None)
    return found


def _first(layout: Layout, name: str, owners: list[str], criteria: list[str]) -> int | None:
    found = (layout.find(name, owner, criterion) for criterion in criteria for owner in owners)
    return next((index for index in found if index is not None), None)
