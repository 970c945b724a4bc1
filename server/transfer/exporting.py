"""A project's labels and cases as streamed text, from which `assess` and `import` give the same verdicts."""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from django.db.models import QuerySet

from calibration.models import IMPORTED, Version
from kappadesk.files import terms, visibility, writing
from kappadesk.files.columns import JSON_SUFFIX
from kappadesk.study.cases import NONE
from kappadesk.study.design import case_weights
from kappadesk.study.rows import FIRST_BATCH, LabelRow
from kappadesk.study.study import Study
from kappadesk.study.terms import Terms
from labeling import blindness, criteria, log
from labeling.models import Case, Criterion, Member, Project
from reports.loading.studies import Loaded, load_studies, load_study
from server.transfer import bulk
from server.transfer.case_changes import SLICES

Page = list[tuple[Any, ...]]
PAGE_ROWS = 2000
_BLANK = (None,) * (len(LabelRow._fields) - 1)


def labels(
    project: Project,
    format: str = "csv",
    actor: str = log.COMMAND_LINE,
    only: Collection[int] | None = None,
    criterion: str = "",
    version: Version | None = None,
) -> Iterator[str]:
    """Every human label with its history, the truth, and the labels of each judge's version that the report shows.

    They are those of every criterion that is asked, or of the one that is named. With a `version`, in force or not,
    they are its criterion's and it is the only judge. `only` limits it to the cases with these primary keys. The
    export is logged at once, not when it is read.
    """
    project = Project.objects.get(pk=project.pk)
    if version:
        studies = [load_study(version.judge.criterion, versions=[version])]
    else:
        studies = [load_study(criteria.named(project, criterion))] if criterion else load_studies(project)
    record(project, actor, "labels", format, only)
    placed = _dates_and_tags(project)
    about = [_about_cases(loaded.study) for loaded in studies]
    names = [*dict.fromkeys(name for own in about for name in own)]
    prompted = any(_prompts(loaded) for loaded in studies)
    named = any(loaded.criterion.name for loaded in studies)

    def pages(loaded: Loaded, own: dict[str, list[Any]]) -> Iterator[Page]:
        study, index, name = loaded.study, loaded.study.cases.index, (loaded.criterion.name,) * named
        columns = [own.get(name) or [None] * len(study.cases) for name in names]
        columns += [list(map(values.get, study.cases.ids)) for values in placed.values()]
        details = list(zip(*columns, strict=True)) if columns else [()] * len(study.cases)
        wanted = None if only is None else set(loaded.pool.ids([pk for pk in only if pk <= loaded.project.last_case]))
        # These stand once, on the first row. Labels alone tell neither the scale's order nor the labels nobody used.
        once = [terms.describe(study.scale, Terms.of(study, loaded.criterion.policy, project.seed, wanted))]
        prompts = _prompts(loaded)

        def written(rows: Page) -> Page:
            return [
                (
                    row[0],
                    *name,
                    *row[1:],
                    *details[index[row[0]]],
                    *([prompts.pop(row[1], "") if row[2] == "judge" else ""] if prompted else ()),
                    once.pop() if once else "",
                )
                for row in rows
                if wanted is None or row[0] in wanted
            ]

        sources = (_human_pages(loaded), _truth_pages(loaded), _judge_pages(loaded), _unlabelled_pages(study))
        yield from map(written, itertools.chain(*sources))
        if once and len(studies) > 1:
            # A criterion with no label still has a verdict.
            yield written([(case, *_BLANK) for case in itertools.islice(index if wanted is None else wanted, 1)])

    header = ["case_id", *["criterion"] * named, *LabelRow._fields[1:], *names, *placed]
    every = itertools.chain.from_iterable(map(pages, studies, about))
    return writing.write(format, [*header, *["judge_prompt"] * prompted, "scale"], every)


def _prompts(loaded: Loaded) -> dict[str, str]:
    """Those that uploads stated, by the judge's name."""
    versions = {judge.name: loaded.versions[judge.name] for judge in loaded.study.judges}
    return {name: one.prompt for name, one in versions.items() if one.provider == IMPORTED and one.prompt}


def _dates_and_tags(project: Project) -> dict[str, dict[str, str]]:
    """By the column's header, and then by the case's name."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for page in bulk.pages(project.cases.exclude(date=None, tags={}), "name", "date", "tags"):
        for case, date, tags in page:
            if date:
                found["date"][case] = date.isoformat()
            for name, value in tags.items():
                found[f"tag:{name}"][case] = value
    return dict(sorted(found.items()))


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
    return bulk.chunks(((known.ids[place], *_BLANK) for place in np.flatnonzero(wanted)), PAGE_ROWS)


def _human_pages(loaded: Loaded) -> Iterator[Page]:
    # One statement reads them all, so that a label and the one that it supersedes are never both standing.
    stored = loaded.criterion.human_labels.filter(case_id__lte=loaded.project.last_case).order_by("pk")
    # Whoever read the labels of routed cases here would take them for a sample. They are among the final labels.
    stored = stored.filter(case__routed=False)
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
    project, key = loaded.project, loaded.criterion.truth_key
    for page in bulk.pages(project.cases.filter(truths__has_key=key), "name", "truths"):
        yield [
            LabelRow(name, own[key][1] or "truth", "truth", own[key][0], imported=True, simulated=project.simulated)
            for name, own in page
        ]


def _judge_pages(loaded: Loaded) -> Iterator[Page]:
    for judge in loaded.study.judges:
        version = loaded.versions[judge.name]
        same = LabelRow("", judge.name, "judge", "", imported=version.provider == "imported", simulated=judge.simulated)
        same = same._replace(tried=judge.tried, model=judge.model, version=judge.version)
        tails = {spent: same._replace(spent=spent)[5:-1] for spent in (False, True)}
        spent = [False] * len(judge.labels) if judge.spent is None else judge.spent.tolist()
        index = loaded.study.cases.index
        stored = version.labels.filter(trial=0, case_id__lte=loaded.project.last_case)
        for page in bulk.pages(stored, "case_id", "value", "reason", "confidence"):
            yield [
                (case_id, judge.name, "judge", value, reason, *tails[spent[index[case_id]]], sure)
                for case_id, (_, value, reason, sure) in zip(_ids(loaded, page), page, strict=True)
            ]


def _ids(loaded: Loaded, page: Page) -> list[str]:
    return loaded.pool.ids([row[0] for row in page])


def cases(
    project: Project,
    format: str = "csv",
    actor: str = log.COMMAND_LINE,
    only: Collection[int] | None = None,
    criterion: str = "",
) -> Iterator[str]:
    """Every case with all that is known of it, hidden fields marked as such. The rest is as for `labels`."""
    project = Project.objects.get(pk=project.pk)
    asked = [criteria.named(project, criterion)] if criterion else project.asked
    record(project, actor, "cases", format, only)
    stored = project.cases
    about = [name for name in SLICES if stored.exclude(**{name: ""}).exists()]
    true = [one for one in asked if stored.filter(truths__has_key=one.truth_key).exists()]
    batches = _batches(project)
    dated, tags = stored.exclude(date=None).exists(), _tag_names(stored)
    header = [
        "case_id",
        *about,
        *map(_truth_header, true),
        *["batch", "batch_order"] * bool(batches),
        *["date"] * dated,
    ]
    header += [*(f"tag:{name}" for name in tags), *["simulated"] * project.simulated]

    def pages() -> Iterator[list[tuple[tuple[Any, ...], dict[str, Any]]]]:
        for page in bulk.pages(stored, "name", *about, "truths", "batch", "date", "tags", "pk", "body", size=500):
            yield [
                (
                    (*known, *[truths.get(one.truth_key, [""])[0] for one in true])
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


def _truth_header(criterion: Criterion) -> str:
    return f"{criterion.name}/truth" if criterion.name else "truth"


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


def record(project: Project, actor: str, what: str, format: str, only: Collection[int] | None) -> None:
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
