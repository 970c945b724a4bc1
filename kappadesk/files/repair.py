"""Options with which files that were refused can be read. They are guesses, so they are only ever offered."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path, PurePath

from kappadesk.domain.scale import Scale, fold, sense
from kappadesk.files import columns, formats, likely_labels
from kappadesk.files.columns import FIELDS
from kappadesk.files.errors import FileError
from kappadesk.files.mapping import Mapped
from kappadesk.files.options import SCALE_CHOICES, Options
from kappadesk.files.reading import Progress, interpret, no_labels
from kappadesk.files.sources import File, Source, as_source

_MOST_STEPS = 12
# Each step reads the rows again, so a larger input gets its error without waiting for a suggestion.
_MOST_CELLS = 2_000_000
_SAME = (
    ("1", "true", "yes", "y", "pass", "passed", "correct", "good", "positive"),
    ("0", "false", "no", "n", "fail", "failed", "incorrect", "bad", "negative"),
)
_TRANSFER_WORDS = {
    "from": {"from", "sender", "orig", "originator", "payer", "debtor", "source"},
    "to": {"to", "receiver", "bene", "beneficiary", "payee", "creditor", "dest", "counterparty"},
    "amount": {"amount", "amt", "sum", "value"},
}

Step = Callable[[FileError, list[Mapped], Options], Options | None]


def suggest(
    sources: Sequence[Source], options: Options, *, pairs: bool = False, loaded: formats.OpenedFile | None = None
) -> Options | None:
    """Other options that work, found by answering each error in turn. `pairs` asks for a judge and a reference."""
    paths = [one.data for one in map(as_source, sources) if isinstance(one, File) and isinstance(one.data, Path)]
    # What came through a pipe cannot be read again.
    if not all(path.is_file() for path in paths):
        return None
    tried, works = [options], None
    for _step in range(_MOST_STEPS):
        now, so_far = tried[-1], Progress()
        try:
            if loaded is None or _shape(now) != _shape(tried[-2:][0]):
                loaded = None
                loaded = formats.load(sources, now)
            if sum(len(sheet) * len(sheet.header) for sheet in loaded.sheets) > _MOST_CELLS:
                break
            dataset = interpret(loaded, now, so_far)
            works = now if dataset.kinds or not pairs else works
            # An import may well hold cases alone, so labels are looked for only if its headers were already strange.
            if not dataset.lacks_a_side or not (pairs or (not dataset.kinds and now is not options)):
                break
            raise no_labels(so_far.mapped)
        except FileError as error:
            better = _judges_as_raters(so_far.mapped, now) or _answer(error, so_far.mapped, now)
            if not better or better in tried:
                break
            tried.append(better)
    return None if works is options else works


def _answer(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    """What an error of one criterion needs is chosen for that one alone."""
    step = _STEPS.get(error.code)
    if not step or not (better := step(error, mapped, options)) or not error.criterion:
        return better if step else None
    changed = {name: new for name in SCALE_CHOICES if (new := getattr(better, name)) != getattr(options, name)}
    better = replace(better, **{name: getattr(options, name) for name in changed})
    if "spellings" in changed:
        added = dict(changed["spellings"].items() - options.spellings.items())
        changed["spellings"] = {**options.choices_for(error.criterion).spellings, **dict(sorted(added.items()))}
    return better.with_criterion(error.criterion, **changed) if changed else better


def _shape(options: Options) -> object:
    """The options that change what is loaded."""
    return options.question, options.kind, options.transpose, [own.transpose for own in options.files.values()]


def _at_fault(error: FileError, mapped: list[Mapped]) -> Mapped:
    return next((one for one in mapped if one.sheet.name == error.file), mapped[0])


def choose(options: Options, mapped: list[Mapped], one: Mapped, chosen: dict[str, str]) -> Options:
    """The options with these roles, for this sheet alone if another has a column of the same name."""
    if any(columns.find(other.sheet.header, name) for other in mapped if other is not one for name in chosen):
        return options.with_file(_name(one, mapped), chosen.items())
    return replace(options, columns={**options.columns, **chosen})


def _name(one: Mapped, mapped: list[Mapped]) -> str:
    """The shortest name that means this sheet."""
    short = [other.sheet.title or PurePath(other.sheet.file).name for other in mapped]
    own = one.sheet.title or PurePath(one.sheet.file).name
    return own if short.count(own) == 1 else one.sheet.name


def _judges_as_raters(mapped: list[Mapped], options: Options) -> Options | None:
    """Names that were read as a judge's labels cause errors of many kinds, so this goes before any other step."""
    for one in mapped:
        if (index := likely_labels.judge_of_names(one, mapped)) is not None:
            role = "hidden" if one.indexes("human", "truth") else "rater"
            return replace(options, columns={**options.columns, one.sheet.key(index): role})
    return None


def _id_columns(one: Mapped, headers: set[str] | None = None) -> list[int]:
    """The fewest short columns that tell the rows apart, beside the id and the rater if there are any."""
    sheet, known = one.sheet, one.indexes("case_id", "rater", "criterion")
    texts = {index: sheet.text(index) for index in one.indexes(*FIELDS, "model", "system", "task_id")}
    free = [
        index
        for index, cells in texts.items()
        if not one.roles[index].declared
        and (headers is None or fold(sheet.header[index]) in headers)
        and all(cell.strip() and len(cell) <= 80 for cell in cells)
        and len(set(cells)) > 1
        and not likely_labels.is_answer(sheet.header[index])
        and (
            likely_labels.is_id(sheet.header[index])
            or not any(" " in cell.strip() or "." in cell[:3] for cell in cells[:50])
        )
    ]
    free.sort(key=lambda index: not likely_labels.is_id(sheet.header[index]))
    fixed = [sheet.text(index) for index in known]
    for size in (1, 2, 3, 4):
        for found in combinations(free[:8], size):
            if len(set(zip(*fixed, *(texts[index] for index in found), strict=True))) == len(sheet):
                return sorted(found)
    return []


def _transfer_roles(one: Mapped) -> dict[str, str]:
    """The columns of a transaction's amount and ends, if the sheet has an amount and at least one end."""
    found = {}
    for index in one.indexes("content"):
        words = set(columns.key(one.sheet.header[index]).split("_"))
        role = next((role for role, own in _TRANSFER_WORDS.items() if words & own), "")
        if role and role not in found:
            found[role] = one.sheet.key(index)
    return {name: role for role, name in found.items()} if "amount" in found and len(found) > 1 else {}


def _ids(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    one = _at_fault(error, mapped)
    if transfers := _transfer_roles(one):
        for index in one.indexes(*FIELDS):
            if {"alert", "case", "investigation"} & set(columns.key(one.sheet.header[index]).split("_")):
                return choose(options, mapped, one, {one.sheet.key(index): "case_id"} | transfers)
    if len(mapped) == 1:
        if found := _id_columns(one):
            return choose(options, mapped, one, {one.sheet.key(index): "case_id" for index in found})
        return replace(options, make_ids=True)
    shared = set.intersection(*({fold(name) for name in other.sheet.header} for other in mapped))
    if found := _id_columns(one, shared):
        return replace(options, columns={**options.columns, **{one.sheet.key(index): "case_id" for index in found}})
    known = {cell for other in mapped for index in other.id_columns() for cell in other.sheet.text(index)}
    for index in one.indexes(*FIELDS):
        if 2 * len(known.intersection(one.sheet.text(index))) > len(one.sheet):
            return choose(options, mapped, one, {one.sheet.key(index): "case_id"})
    return (
        replace(options, by_line=True)
        if len({len(other.sheet) for other in mapped}) == 1
        else replace(options, make_ids=True)
    )


def _repeated_ids(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    """An id on several rows: they are one case's transactions, several raters' labels, or several cases."""
    one = _at_fault(error, mapped)
    if error.code == "conflicting_rows" and (transfers := _transfer_roles(one)):
        return choose(options, mapped, one, transfers)
    raters = [index for index in one.indexes(*FIELDS) if likely_labels.is_rater(one.sheet.header[index])]
    if raters and not one.indexes("rater"):
        return choose(options, mapped, one, {one.sheet.key(raters[0]): "rater"})
    if more := _id_columns(one):
        chosen = {one.sheet.key(index): "case_id" for index in (*one.id_columns(), *more)}
        return replace(options, columns={**options.columns, **chosen})
    ids, labels = list(map(one.sheet.text, one.id_columns())), map(one.sheet.text, one.indexes(*columns.KINDS))
    if len(ids) == 1 == len(mapped) and len(set(zip(*ids, *labels, strict=True))) > len(set(*ids)):
        # Rows with their own labels are cases, and what they share is their cluster.
        return replace(choose(options, mapped, one, {one.sheet.key(one.id_columns()[0]): "cluster"}), make_ids=True)
    return replace(options, group=True) if error.code == "conflicting_rows" else None


def _labels(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    for one in mapped:
        if likely_labels.has_raters_as_rows(one.sheet):
            return (
                replace(options, transpose=True)
                if len(mapped) == 1
                else options.with_file(_name(one, mapped), transpose=True)
            )
        if one.sheet.of_raters and not options.kind and not one.indexes("human", "judge") and len(mapped) == 1:
            return replace(options, kind="human")
    one = _at_fault(error, mapped)
    if error.code == "no_label_column" and one.judges_among_raters():
        for index in (i for i in one.indexes(*FIELDS) if likely_labels.is_answer(one.sheet.header[i])):
            if columns.look_like_labels(one.sheet.columns[index]):
                return choose(options, mapped, one, {one.sheet.key(index): "label"})
    if error.code == "whose_labels" and sum(bool(one.indexes("label")) for one in mapped) > 1:
        return _rater_each(error, mapped, options)
    # What a tool's reader took for a case's content is nobody's label.
    tools = {one.sheet.file for one in mapped if one.sheet.converted}
    found = [
        (one, name, role)
        for one, name, role in likely_labels.find(mapped)
        if one.sheet.file not in tools or columns.guess(name).name != "content"
    ]
    for one, name, role in found:
        options = choose(options, mapped, one, {name: role})
    if not found and error.code == "whose_labels":
        return options.with_file(
            _name(one := _at_fault(error, mapped), mapped), kind=columns.side(one.sheet.stem) or "human"
        )
    return options


def _rater_each(error: FileError, mapped: list[Mapped], options: Options) -> Options:
    """Files with the same header for their labels: each is its own rater."""
    labelled = [
        one
        for one in mapped
        if (one.indexes("label") or len({role.name for role in one.roles} & set(columns.KINDS)) == 1)
        and not (one.sheet.converted or one.indexes("kind", "truth"))
    ]
    for one, kind in zip(labelled, likely_labels.kinds_of_files(labelled), strict=True):
        options = options.with_file(_name(one, mapped), kind=kind)
    return options


def _hide(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    one = _at_fault(error, mapped)
    index = error.values.get("index")
    name = one.sheet.key(index) if isinstance(index, int) else str(error.values["name"])
    return choose(options, mapped, one, {name: "hidden"})


def _long_form(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    """Kinds in other words would be hidden by the next step, and the judge's rows be a person's after all."""
    one, index = _at_fault(error, mapped), int(str(error.values["index"]))
    name = one.chosen[index][0] if index in one.chosen else one.sheet.key(index)
    return choose(options, mapped, one, {name: "label"}) if error.values["plain"] else None


def _same_header(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    """Two files differ under one header: it holds each one's labels, or something else of its own."""
    labelled = _labels(error, mapped, options)
    return _hide(error, mapped, options) if labelled == options else labelled


def _each_item(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    one, index = _at_fault(error, mapped), int(str(error.values["index"]))
    kind = one.roles[index].name if one.roles[index].name in columns.KINDS else "human"
    return choose(options, mapped, one, {f"{one.sheet.header[index]}.*": kind})


def _spellings(error: FileError, mapped: list[Mapped], options: Options) -> Options | None:
    labels, spellings = error.values["scale"], error.values["spellings"]
    assert isinstance(labels, tuple) and isinstance(spellings, list)
    scale, found = Scale(labels), {}
    for spelling in spellings[:12]:
        words = next((words for words in _SAME if sense(spelling) in map(sense, words)), ())
        near = difflib.get_close_matches(fold(spelling), list(map(fold, labels)), 1, 0.75)
        # "incorrect" is close to "correct", and is no slip for it.
        near = [word for word in near if abs(len(word) - len(fold(spelling))) < 2]
        if label := next(filter(None, map(scale.match, (*words, *near))), None):
            found[spelling] = label
    return replace(options, spellings={**options.spellings, **found})


def _spelling(error: FileError, mapped: list[Mapped], options: Options) -> Options:
    found = {str(error.values["spelling"]): str(error.values.get("choice", ""))}
    return replace(options, spellings={**options.spellings, **found})


def _cuts(error: FileError, mapped: list[Mapped], options: Options) -> Options:
    """Even steps over the scores' usual range. Looking at the labels for better ones would be tuning."""
    low, high, labels = float(str(error.values["low"])), float(str(error.values["high"])), error.values["scale"]
    assert isinstance(labels, tuple)
    top = next((top for top in (1, 5, 10, 100) if high <= top), high)
    bottom = min(low, 0) if low < 1 or top != 5 else 1
    return replace(
        options, cut=tuple(round(bottom + (top - bottom) * n / len(labels), 2) for n in range(1, len(labels)))
    )


def _choices(error: FileError) -> tuple[str, ...]:
    choices = error.values.get("choices")
    return tuple(choices) if isinstance(choices, list | tuple) else ("",)


_STEPS: dict[str, Step] = {
    "no_id": _ids,
    "conflicting_rows": _repeated_ids,
    "conflicting_labels": _repeated_ids,
    "conflicting_files": _rater_each,
    "conflicting_content": _same_header,
    "no_labels": _labels,
    "no_label_column": _labels,
    "whose_labels": _labels,
    "judge_among_people": lambda error, mapped, options: replace(options, judge_raters=_choices(error)),
    "mixed_kinds": _long_form,
    "nested_label": _each_item,
    "role_twice": _hide,
    "bad_cell": _hide,
    "many_names": _hide,
    "long_name": _hide,
    "off_scale": _spellings,
    "judge_off_scale": _spellings,
    "two_vocabularies": _spellings,
    "two_spellings": _spelling,
    "likely_slip": _spelling,
    "none_or_label": _spelling,
    "word_among_grades": _spelling,
    "judge_scores": _cuts,
    "scores_or_labels": _cuts,
    "cut_reversed": lambda error, mapped, options: replace(options, cut_labels=_choices(error)),
    "several_questions": lambda error, mapped, options: replace(options, question=_choices(error)[0]),
    "too_many_values": lambda error, mapped, options: (
        options.with_criterion(error.criterion, skip=True) if error.criterion else None
    ),
    # Of the two answers, this one cannot flatter a judge.
    "grades_or_codes": lambda error, mapped, options: replace(options, nominal=True),
    "too_many_columns": lambda error, mapped, options: replace(options, transpose=True),
}
