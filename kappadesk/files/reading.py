"""Sources to a dataset: all of it, or an error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from itertools import compress

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.files import (
    case_columns,
    case_rows,
    criteria,
    cuts,
    formats,
    grouping,
    ids,
    label_columns,
    label_rows,
    layout_checks,
    limits,
    mapping,
    marks,
    scales,
    scratch,
    terms,
    visibility,
)
from kappadesk.files.asked import Asked, options_for
from kappadesk.files.columns import KINDS, ColumnRole
from kappadesk.files.dataset import CriterionLabels, Dataset, Nameless
from kappadesk.files.errors import FileError, FileNote, listing
from kappadesk.files.layout import Layout
from kappadesk.files.options import ONLY, Options, Remembered, as_json
from kappadesk.files.sources import Source


@record(frozen=False)
class Progress:
    """How far a reading got, for whoever has to explain an error."""

    mapped: list[mapping.Mapped] = field(default_factory=list)
    # Every criterion that the files hold, whether or not it is to be read.
    criteria: dict[str, Asked] = field(default_factory=dict)


def read(
    sources: Iterable[Source],
    options: Options | None = None,
    *,
    need_labels: bool = False,
    before: formats.OpenedFile | None = None,
) -> Dataset:
    """The cases and labels of these paths, `File`s or `Records`. Raises FileError, and nothing else, on bad input."""
    options, so_far = options or Options(), Progress()
    try:
        dataset = interpret(formats.load(sources, options, before), options, so_far)
        if (
            need_labels
            and not any(one.labels for one in dataset.criteria)
            and not any(one.sheet.converted for one in so_far.mapped)
        ):
            raise no_labels(so_far.mapped)
    except FileError as error:
        error.options = options
        raise
    return dataset


@scratch.needing_room()
def interpret(loaded: formats.OpenedFile, options: Options, so_far: Progress) -> Dataset:
    notes = list(loaded.notes)
    layouts = _layouts(loaded, options, so_far, notes)
    split = criteria.split(layouts, options, notes)
    so_far.criteria = {name: Asked(own, scales.count_spellings(own)) for name, own in split.items()}
    if sum(asked.counts.total() for asked in so_far.criteria.values()) > limits.LABELS:
        raise FileError(
            "too_many_labels", _("The files are over the limit of {most:,} labels. Split them."), most=limits.LABELS
        )
    found = options_for({name: so_far.criteria[name] for name in criteria.chosen(split, options, notes)}, options)
    matched, labelled = {}, []
    for name in found:
        with _about(name if len(split) > 1 else "", notes) as own_notes:
            found[name] = scales.held_to(options.known.get(name), found[name])
            matched[name] = _scale(so_far.criteria[name], found[name], own_notes)
    evidence = [(asked.layouts, asked.scale or asked.as_found()) for asked in so_far.criteria.values()]
    shown = visibility.decide(layouts, evidence, options.shown)
    for layout, content in zip(layouts, shown.content, strict=True):
        layout.content = content
    ids.check_they_meet(layouts, notes)
    cases = case_rows.collect(layouts)
    for name in found:
        with _about(name if len(split) > 1 else "", notes) as own_notes:
            labelled.append(_labels_of(name, so_far.criteria[name], matched[name], found[name], own_notes))
    if not any(one.labels for one in labelled) and (options.kind or any(one.sheet.of_raters for one in so_far.mapped)):
        raise no_labels(so_far.mapped)
    remembered = as_json(_to_remember(so_far, found, options))
    dataset = Dataset(cases, labelled, notes, shown.fields, shown.hidden, loaded.origins, remembered)
    both = len({kind == "judge" for asked in so_far.criteria.values() for kind, _text in asked.counts}) == 2
    if both and len(labelled) > 1 and dataset.lacks_a_side:
        sentence = _("People and judges share no criterion. If two names mean one question, rename one or join them.")
        notes.append(FileNote.of("criteria_apart", sentence, flags="--question NAME,NAME"))
    return replace(dataset, notes=list(dict.fromkeys(notes)))


@contextmanager
def _about(name: str, notes: list[str]) -> Iterator[list[str]]:
    """Gives a list for notes. With a name, they and any error say which criterion they are about."""
    own: list[str] = []
    try:
        yield own
    except FileError as error:
        raise error.about(name) if name else error from None
    notes += [note.about(name) if name and isinstance(note, FileNote) else note for note in own]


def _labels_of(
    name: str, asked: Asked, matched: dict[str, str | None], options: Options, notes: list[str]
) -> CriterionLabels:
    layouts, scale = asked.layouts, asked.scale
    assert scale is not None
    labels = label_rows.collect(layouts, asked.counts, matched, scale, notes)
    if model := options.judge_model.strip():
        stated = labels.values("kind", "model")
        labels = labels.replacing(model=[own or (model if kind == "judge" else "") for kind, own in stated])
    return CriterionLabels(
        name,
        scale,
        labels,
        [one for layout in layouts for one in _nameless(layout)],
        label_rows.prompts(layouts, options, notes),
        terms.find(layouts, notes),
        scales.is_described(layouts, scale),
        {case: weight for one in layouts for case, weight in zip(one.ids, one.weights, strict=False) if weight},
    )


def _nameless(layout: Layout) -> Iterator[Nameless]:
    people, sheet = [one for one in layout.answers if "human" in one.all_kinds], layout.sheet
    if len(people) == 1 and len((one := people[0]).all_raters) == 1:
        (rater,), (_name, role) = one.all_raters, layout.mapped.chosen.get(one.index, ("", ""))
        if (one.unnamed and rater == "human") or (role == "human" and rater == sheet.header[one.index].strip()):
            labelled = list(compress(layout.ids, one.spellings))
            yield Nameless(sheet.name, sheet.stem, rater, labelled, alone=len(layout.answers) == 1)


def no_labels(mapped: list[mapping.Mapped]) -> FileError:
    sentence = _(
        "No labels were found. The headers found are {headers}. Say which columns hold them, and whose they are."
    )
    headers = listing(dict.fromkeys(name for one in mapped for name in one.sheet.header))
    files = ", ".join(dict.fromkeys(one.sheet.name for one in mapped))
    flags = "--human-column HEADER, --judge-column HEADER, --role FILE=KIND"
    return FileError("no_labels", sentence, files, flags=flags, headers=headers)


def _layouts(loaded: formats.OpenedFile, options: Options, so_far: Progress, notes: list[str]) -> list[Layout]:
    if not any(loaded.sheets):
        headers = listing(dict.fromkeys(name for sheet in loaded.sheets for name in sheet.header))
        sentence = (
            _("There are no rows to read. The headers found are {headers}.")
            if headers
            else _("There are no rows to read.")
        )
        raise FileError("no_rows", sentence, ", ".join(dict.fromkeys(s.name for s in loaded.sheets)), headers=headers)
    so_far.mapped = mapping.map_all(loaded.sheets, options)
    mapping.check_choices(loaded.sheets, so_far.mapped, options)
    mapping.apply_kinds(so_far.mapped, options)
    for one in so_far.mapped:
        if one.recalled:
            sentence = _("These columns are read as they were last time: {columns}.")
            notes.append(FileNote.of("remembered", sentence, one.sheet.name, columns=listing(one.recalled)))
        if not len(one.sheet) and not one.sheet.converted:
            notes.append(FileNote.of("sheet_empty", _("There are no rows to read."), one.sheet.name))
    layouts = [_layout(one, options, notes) for one in so_far.mapped if len(one.sheet)]
    if not layouts:
        raise FileError("no_rows", _("There are no rows to read."))
    for layout, own in zip(layouts, ids.of_rows(layouts, options), strict=True):
        layout.identify(own)
    return layouts


def _layout(one: mapping.Mapped, options: Options, notes: list[str]) -> Layout:
    """All that a sheet says by itself. Its ids and its content depend on the other sheets."""
    one = grouping.grouped(one, options, notes)
    layout = Layout(one, one.sheet, list(one.roles), one.own.kind if one.own.kind in KINDS else options.kind, notes)
    layout_checks.check_repeats(layout)
    layout.long = layout_checks.is_long(layout, options.judge_raters)
    layout_checks.check_kinds_are_kept(layout)
    layout.attributes = case_columns.attributes(layout)
    layout.answers = label_columns.find(layout, options.judge_raters)
    if layout.find("criterion") is not None:
        layout.weights = layout.attributes.pop("weight", ())
    layout_checks.check_single_labels(layout)
    for index in marks.apply(one.sheet, layout.roles, layout.answers, layout.long, notes):
        layout.roles[index] = ColumnRole("hidden", one.sheet.header[index].strip())
    layout.fields = case_columns.fields(layout, options.shown)
    return layout


def _scale(asked: Asked, options: Options, notes: list[str]) -> dict[str, str | None]:
    """Settle the criterion's scale and cuts. Gives what each spelling is on that scale."""
    layouts = asked.layouts
    settled = scales.settle(layouts, asked.counts, options)
    asked.scale = settled.scale
    asked.scale = scale = scales.complete(layouts, asked.counts, settled, options, notes)
    # An export holds labels, even where the project made them of scores.
    if cut := {} if settled.from_export and not options.cut else cuts.decide(layouts, scale, options, notes):
        cuts.apply(layouts, cut)
        asked.cuts = cut
        asked.counts = scales.count_spellings(layouts)
    matched = scales.translate(layouts, asked.counts, scale, options, [])
    if off := [spelling for kind, spelling in asked.counts if kind == "judge" and matched[spelling] is None]:
        # An export's judges were read once already, so what is off the scale there is what they said.
        if not settled.from_export:
            scales.check_judges(layouts, matched, scale)
        if not settled.given and (wider := scale.with_grades(off)) != scale:
            sentence = _("Only judges used {grades}, so check that they graded on the people’s scale.")
            notes.append(
                FileNote.of("grades_added", sentence, grades=listing(sorted({*wider.labels} - {*scale.labels})))
            )
            asked.scale = scale = wider
    return scales.translate(layouts, asked.counts, scale, options, notes)


def _to_remember(so_far: Progress, read: dict[str, Options], options: Options) -> Remembered:
    earlier = options.earlier
    spellings, kept = dict(earlier.spellings), dict(earlier.cuts)
    for name, own in read.items():
        prefix = name + ONLY if name else ""
        spellings |= {prefix + text: label for text, label in own.spellings.items()}
        for judge, cut in so_far.criteria[name].cuts.items():
            kept = {key: one for key, one in kept.items() if key not in (judge, prefix + judge)}
            # A cut that was tuned is forgotten: the next reading could not tell which cases it had used up.
            if not cut.spent and cut.tried == 1:
                kept[prefix + judge] = cut.scores, cut.labels
    return Remembered(
        mapping.to_remember(so_far.mapped, options),
        spellings,
        kept,
        options.make_ids or earlier.make_ids,
        options.group or earlier.group,
    )
