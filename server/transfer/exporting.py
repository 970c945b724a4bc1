"""A project's labels and cases as streamed text, from which `assess` and `import` give the same verdicts."""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from django.db.models import QuerySet

from kappadesk.files import terms, visibility, writing
from kappadesk.files.columns import JSON_SUFFIX
from kappadesk.study.cases import NONE
from kappadesk.study.design import case_weights
from kappadesk.study.rows import FIRST_BATCH, LabelRow
from kappadesk.study.study import Study
from kappadesk.study.terms import Terms
from labeling import blindness, log
from labeling.models import Case, Member, Project
from reports.loading.studies import Loaded, load_study
from server.transfer import bulk
from server.transfer.case_changes import SLICES

Page = list[tuple[Any, ...]]
PAGE_ROWS = 2000


def labels(
    project: Project, format: str = "csv", actor: str = log.COMMAND_LINE, only: Collection[int] | None = None
) -> Iterator[str]:
    """Every human label with its history, the truth, and the labels of each judge's version that the report shows.

    `only` limits it to the cases with these primary keys. The export is logged at once, not when it is read.
    """
    loaded = load_study(project.criterion)
    _record(project, actor, "labels", format, only)
    study, project = loaded.study, loaded.project
    about = _about_cases(study)
    details = list(zip(*about.values(), strict=True)) if about else [()] * len(study.cases)
    wanted = None if only is None else set(loaded.pool.ids([pk for pk in only if pk <= project.last_case]))
    index = study.cases.index
    # These stand once, on the first row. Labels alone tell neither the scale's order nor the labels that nobody used.
    held_to = Terms.of(study, project.criterion.policy, project.seed, wanted)
    first = itertools.chain([terms.describe(study.scale, held_to)], itertools.repeat(""))
    sources = (_human_pages(loaded), _truth_pages(loaded), _judge_pages(loaded), _unlabelled_pages(study))
    pages = (
        [(*row, *details[index[row[0]]], next(first)) for row in page if wanted is None or row[0] in wanted]
        for page in itertools.chain(*sources)
    )
    return writing.write(format, [*LabelRow._fields, *about, "scale"], pages)


def _about_cases(study: Study) -> dict[str, list[Any]]:
    """The columns that describe a label's case, aligned with the study."""
    known = study.cases
    about: dict[str, list[Any]] = {
        name: column.texts() for name in (*SLICES, "stratum", "batch") if (column := getattr(known, name)).names
    }
    if "batch" in about:
        about["batch_order"] = (known.batch_of + 1).tolist()
    if "stratum" in about:
        about["weight"] = [weight or None for weight in case_weights(study).tolist()]
    return about


def _unlabelled_pages(study: Study) -> Iterator[Page]:
    """A row without a label for each case that has none, where a verdict depends on it.

    That is a case that was drawn, or any case once there are batches or strata, which weigh by their sizes.
    """
    known = study.cases
    wanted = np.full(len(known), bool(known.batch.names or known.stratum.names))
    if study.opened is not None:
        wanted |= study.opened
    wanted[study.humans.case] = False
    for labelled in (*(judge.labels for judge in study.judges), *(() if study.truth is None else [study.truth])):
        wanted &= labelled == NONE
    blank = (None,) * (len(LabelRow._fields) - 1)
    return bulk.chunks(((known.ids[place], *blank) for place in np.flatnonzero(wanted)), PAGE_ROWS)


def _human_pages(loaded: Loaded) -> Iterator[Page]:
    # One statement reads them all, so that a label and the one that it supersedes are never both standing.
    stored = loaded.project.human_labels.filter(case_id__lte=loaded.project.last_case).order_by("pk")
    names = ("rater", "value", "note", "blind", "adjudicated", "superseded", "imported", "simulated", "created")
    for page in bulk.chunks(list(stored.values_list("case", *names)), PAGE_ROWS):
        yield [
            LabelRow(
                case_id,
                rater,
                "human",
                value,
                note,
                blind,
                ruling,
                bool(ended),
                imported,
                simulated,
                given_at=at.isoformat(timespec="microseconds"),
            )
            for case_id, (_, rater, value, note, blind, ruling, ended, imported, simulated, at) in zip(
                _ids(loaded, page), page, strict=True
            )
        ]


def _truth_pages(loaded: Loaded) -> Iterator[Page]:
    if loaded.study.truth is None:
        return
    project = loaded.project
    for page in bulk.pages(project.cases.exclude(truths={}), "name", "truths"):
        yield [
            LabelRow(name, source or "truth", "truth", truth, imported=True, simulated=project.simulated)
            for name, truths in page
            for truth, source in truths.values()
        ]


def _judge_pages(loaded: Loaded) -> Iterator[Page]:
    for judge in loaded.study.judges:
        version = loaded.versions[judge.name]
        same = LabelRow("", judge.name, "judge", "", imported=version.provider == "imported", simulated=judge.simulated)
        same = same._replace(tried=judge.tried, model=judge.model, version=judge.version)
        tails = {spent: same._replace(spent=spent)[5:] for spent in (False, True)}
        spent = [False] * len(judge.labels) if judge.spent is None else judge.spent.tolist()
        index = loaded.study.cases.index
        stored = version.labels.filter(trial=0, case_id__lte=loaded.project.last_case)
        for page in bulk.pages(stored, "case_id", "value", "reason"):
            yield [
                (case_id, judge.name, "judge", value, reason, *tails[spent[index[case_id]]])
                for case_id, (_, value, reason) in zip(_ids(loaded, page), page, strict=True)
            ]


def _ids(loaded: Loaded, page: Page) -> list[str]:
    return loaded.pool.ids([row[0] for row in page])


def cases(
    project: Project, format: str = "csv", actor: str = log.COMMAND_LINE, only: Collection[int] | None = None
) -> Iterator[str]:
    """Every case with all that is known of it, hidden fields marked as such. `only` and the log are as for `labels`."""
    project = Project.objects.get(pk=project.pk)
    _record(project, actor, "cases", format, only)
    stored = project.cases
    about = [name for name in SLICES if stored.exclude(**{name: ""}).exists()]
    true = stored.exclude(truths={}).exists()
    batches = _batches(project)
    dated, tags = stored.exclude(date=None).exists(), _tag_names(stored)
    header = ["case_id", *about, *["truth"] * true, *["batch", "batch_order"] * bool(batches), *["date"] * dated]
    header += [*(f"tag:{name}" for name in tags), *["simulated"] * project.simulated]

    def pages() -> Iterator[list[tuple[tuple[Any, ...], dict[str, Any]]]]:
        for page in bulk.pages(stored, "name", *about, "truths", "batch", "date", "tags", "pk", "body", size=500):
            yield [
                (
                    (*known, *[truths.get("truth", [""])[0]] * true)
                    + (*batches.get(batch, ()), *[date and date.isoformat()] * dated, *map(own.get, tags))
                    + (True,) * project.simulated,
                    json.loads(body),
                )
                for *known, truths, batch, date, own, pk, body in page
                if only is None or pk in only
            ]

    if format != "csv":
        records = ([(*row, *_shown_and_hidden(project, content)) for row, content in page] for page in pages())
        return writing.write(format, [*header, "content", "hidden"], records)
    fields = _field_headers(project, stored)
    writers = [(name, writing.dump if title.endswith(JSON_SUFFIX) else str) for name, title in fields.items()]
    rows = (
        [(*row, *[write(content[name]) if name in content else "" for name, write in writers]) for row, content in page]
        for page in pages()
    )
    return writing.write(format, [*header, *fields.values()], rows)


def _batches(project: Project) -> dict[int | None, tuple[str, int]]:
    """The name and the place in order of each batch that has cases, by `Case.batch_id`. Empty if all are the first."""
    used = set(project.cases.values_list("batch", flat=True).distinct())
    names = {None: FIRST_BATCH} | dict(project.batches.order_by("pk").values_list("pk", "name"))
    ordered = [pk for pk in names if pk in used] if used - {None} else []
    return {pk: (names[pk], place) for place, pk in enumerate(ordered, 1)}


def _tag_names(stored: QuerySet[Case]) -> list[str]:
    return sorted({name for page in bulk.pages(stored.exclude(tags={}), "tags") for (tags,) in page for name in tags})


def _shown_and_hidden(project: Project, content: dict[str, Any]) -> tuple[dict[str, Any] | None, ...]:
    shown = {name: content[name] for name in project.fields if name in content}
    return shown or None, {name: value for name, value in content.items() if name not in shown} or None


def _field_headers(project: Project, stored: QuerySet[Case]) -> dict[str, str]:
    """Each field's header, the shown ones first. It takes a pass over the cases to learn what each field holds."""
    names = dict.fromkeys([*project.fields, *project.known_fields])
    structured = {name for name in names if name.endswith(JSON_SUFFIX)}
    marked = {name for name in names if not visibility.always_shown(name, [])}
    for page in bulk.pages(stored, "body", size=500):
        values = defaultdict(list)
        for (body,) in page:
            for name, value in json.loads(body).items():
                values[name].append(value)
        names |= dict.fromkeys(values)
        structured |= {name for name in values if not all(isinstance(value, str) for value in values[name])}
        marked |= {name for name in values.keys() - marked if not visibility.always_shown(name, values[name])}
    headers = {name: name + JSON_SUFFIX * (name in structured) for name in names}
    return {
        name: f"hidden:{header}" if name not in project.fields else f"content:{header}" if name in marked else header
        for name, header in headers.items()
    }


def _record(project: Project, actor: str, what: str, format: str, only: Collection[int] | None) -> None:
    log.record(project, actor, "exported", what=what, format=format, cases=None if only is None else len(only))


def release(member: Member, *, confirmed: bool) -> set[int] | None:
    """The cases whose answers this person may download, or None for all; they are recorded as seen.

    Unless they have confirmed that they give up the others, these are the cases that they can no longer label.
    """
    if confirmed or not blindness.at_stake(member):
        blindness.show_all(member)
        return None
    closed = member.project.cases.exclude(blindness.may_yet_label(member)).values_list("pk", flat=True)
    return {pk for chunk in bulk.chunks(list(closed), PAGE_ROWS) for pk in blindness.show(member, chunk)}
