"""A project's labels and cases as streamed text, from which `assess` and `import` give the same verdicts."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from calibration.models import IMPORTED, Version
from kappadesk.files import terms, visibility, writing
from kappadesk.files.columns import JSON_SUFFIX
from kappadesk.study.cases import NONE, Column
from kappadesk.study.design import case_weights
from kappadesk.study.rows import FIRST_BATCH, LabelRow
from kappadesk.study.study import Study
from kappadesk.study.terms import Terms
from labeling import blindness, criteria, locking, log
from labeling.models import Case, Criterion, Member, Project
from labeling.snapshots import snapshot
from reports.loading.pool import Pool
from reports.loading.studies import Loaded, load_studies, load_study
from server.transfer import bulk
from server.transfer.case_changes import SLICES

PAGE_ROWS = 2000

# The positions in the study of some labels' cases, and a column for each field of LabelRow that they have.
Labels = tuple[np.ndarray, dict[str, Sequence[Any]]]
# From positions in the study to those cases' values in one column.
CaseColumn = Callable[[np.ndarray], list[Any]]
# From some cases' values of one stored field to their values in one column.
FromField = Callable[[Sequence[Any]], list[Any]]

_LABEL_FIELDS = LabelRow._fields[1:]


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
    placed = _dates_and_tags(studies[0].project, studies[0].pool)
    about = [_about_cases(loaded.study) for loaded in studies]
    header = [
        "case_id",
        *["criterion"] * any(loaded.criterion.name for loaded in studies),
        *_LABEL_FIELDS,
        *dict.fromkeys(name for own in about for name in own),
        *placed,
        *["judge_prompt"] * any(_prompts(loaded) for loaded in studies),
        "scale",
    ]
    pages = (
        [columns.get(name) or [None] * len(columns["case_id"]) for name in header]
        for loaded, own in zip(studies, about, strict=True)
        for columns in _criterion_pages(loaded, own | placed, only, alone=len(studies) == 1)
    )
    return writing.write_columns(format, header, pages)


def _criterion_pages(
    loaded: Loaded, about: dict[str, CaseColumn], only: Collection[int] | None, *, alone: bool
) -> Iterator[dict[str, Sequence[Any]]]:
    """One criterion's rows, as columns by their headers."""
    study, ids, prompts = loaded.study, np.array(loaded.study.cases.ids, object), _prompts(loaded)
    wanted = np.ones(len(ids), bool) if only is None else np.isin(loaded.pool.pks, np.fromiter(only, np.int64))
    # Labels alone tell neither the scale's order nor the labels nobody used. These cells stand on the first rows.
    cells = terms.describe(study.scale, Terms.of(study, loaded.criterion.policy, loaded.project.seed, wanted))
    whole = len(cells)

    def completed(at: np.ndarray, given: dict[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
        columns = given | {name: column(at) for name, column in about.items()}
        columns |= {"case_id": ids[at].tolist(), "criterion": [loaded.criterion.name] * len(at)}
        if given and given["kind"][0] == "judge":
            columns["judge_prompt"] = _padded([prompts.pop(given["rater"][0], None)], len(at))
        columns["scale"] = _padded(cells[: len(at)], len(at))
        del cells[: len(at)]
        return columns

    sources = (_human_pages(loaded), _truth_pages(loaded), _judge_pages(loaded), _unlabelled_pages(study))
    for at, given in itertools.chain(*sources):
        if not (kept := wanted[at]).all():
            at, given = at[kept], {name: list(itertools.compress(own, kept.tolist())) for name, own in given.items()}
        if len(at):
            yield completed(at, given)
    # Rows with no label carry the cells that are left. Among several, a criterion with no label still has a verdict.
    if cells and wanted.any() and (len(cells) < whole or not alone):
        yield completed(np.full(len(cells), wanted.argmax()), {})


def _padded(values: list[Any], length: int) -> list[Any]:
    return values + [None] * (length - len(values))


def _prompts(loaded: Loaded) -> dict[str, str]:
    """Those that uploads stated, by the judge's name."""
    versions = {judge.name: loaded.versions[judge.name] for judge in loaded.study.judges}
    return {name: one.prompt for name, one in versions.items() if one.provider == IMPORTED and one.prompt}


def _dates_and_tags(project: Project, pool: Pool) -> dict[str, CaseColumn]:
    found: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(pool.cases), None))
    for page in bulk.pages(project.cases.exclude(date=None, tags={}), "pk", "date", "tags"):
        for place, (_, date, tags) in zip(pool.positions([row[0] for row in page]).tolist(), page, strict=True):
            # Interned, since a million cases share a few of these.
            if date:
                found["date"][place] = sys.intern(date.isoformat())
            for name, value in tags.items():
                found[f"tag:{name}"][place] = sys.intern(value)
    return {name: _by_position(found[name]) for name in sorted(found)}


def _about_cases(study: Study) -> dict[str, CaseColumn]:
    """The columns that describe a label's case."""
    known = study.cases
    columns = {name: getattr(known, name) for name in (*SLICES, "stratum", "batch")}
    about = {name: _by_code(column) for name, column in columns.items() if column.names}
    if "batch" in about:
        about["batch_order"] = lambda at: (known.batch_of[at] + 1).tolist()
    if "stratum" in about:
        weights = case_weights(study)
        about["weight"] = lambda at: [weight or None for weight in weights[at].tolist()]
    return about


def _by_position(values: np.ndarray) -> CaseColumn:
    return lambda at: values[at].tolist()


def _by_code(column: Column) -> CaseColumn:
    names = np.array([*column.names, None], object)
    return lambda at: names[column.codes[at]].tolist()


def _unlabelled_pages(study: Study) -> Iterator[Labels]:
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
    at = np.flatnonzero(wanted)
    return ((at[start : start + PAGE_ROWS], {}) for start in range(0, len(at), PAGE_ROWS))


def _human_pages(loaded: Loaded) -> Iterator[Labels]:
    # Whoever read the labels of routed cases here would take them for a sample. They are among the final labels.
    stored = loaded.criterion.human_labels.filter(case_id__lte=loaded.project.last_case, case__routed=False)
    flags = ("blind", "adjudicated", "imported", "simulated")
    # At one moment, so that a label and the one that it supersedes are never both standing.
    with snapshot(loaded.project.pk):
        ended = set(stored.exclude(superseded=None).values_list("pk", flat=True))
        pages = bulk.pages(stored, "pk", "case", "rater", "value", "note", "created", *flags, long=["note"])
    for page in pages:
        pks, cases, raters, values, notes, times, *marks = zip(*page, strict=True)
        yield _labels(
            loaded.pool.positions(cases),
            LabelRow("", "", "human", ""),
            rater=raters,
            label=values,
            reason=notes,
            superseded=[pk in ended for pk in pks],
            given_at=[at.isoformat(timespec="microseconds") for at in times],
            **dict(zip(flags, marks, strict=True)),
        )


def _truth_pages(loaded: Loaded) -> Iterator[Labels]:
    if loaded.study.truth is None:
        return
    project, key = loaded.project, loaded.criterion.truth_key
    same = LabelRow("", "", "truth", "", imported=True, simulated=project.simulated)
    stored = project.cases.filter(truths__has_key=key)
    for page in bulk.pages(stored, "pk", _as_text("truths")):
        pks, texts = zip(*page, strict=True)
        values, sources = zip(*[from_json(text)[key] for text in texts], strict=True)
        yield _labels(loaded.pool.positions(pks), same, label=values, rater=[source or "truth" for source in sources])


def _as_text(field: str) -> Cast:
    """A JSON field, for `from_json`, which reads it several times as fast as the field itself would."""
    return Cast(field, TextField())


def _judge_pages(loaded: Loaded) -> Iterator[Labels]:
    for judge in loaded.study.judges:
        version = loaded.versions[judge.name]
        same = LabelRow("", judge.name, "judge", "", imported=version.provider == IMPORTED, simulated=judge.simulated)
        same = same._replace(tried=judge.tried, model=judge.model, version=judge.version)
        spent = np.zeros(len(judge.labels), bool) if judge.spent is None else judge.spent
        stored = version.labels.filter(trial=0, case_id__lte=loaded.project.last_case)
        for page in bulk.pages(stored, "case_id", "value", "reason", "confidence", long=["reason"]):
            cases, values, reasons, confidences = zip(*page, strict=True)
            at = loaded.pool.positions(cases)
            yield _labels(at, same, label=values, reason=reasons, confidence=confidences, spent=spent[at].tolist())


def _labels(at: np.ndarray, same: LabelRow, **own: Sequence[Any]) -> Labels:
    """Labels that are all like `same`, but for their `own` columns."""
    return at, {name: [getattr(same, name)] * len(at) for name in _LABEL_FIELDS} | own


def cases(
    project: Project,
    format: str = "csv",
    actor: str = log.COMMAND_LINE,
    only: Collection[int] | None = None,
    criterion: str = "",
) -> Iterator[str]:
    """Every case with all that is known of it, hidden fields marked as such. The rest is as for `labels`."""
    locking.finish_pending(project.pk)
    project = Project.objects.get(pk=project.pk)
    asked = [criteria.named(project, criterion)] if criterion else project.asked
    record(project, actor, "cases", format, only)
    columns = _case_columns(project, asked)
    read = [*dict.fromkeys(field for field, _ in columns.values())]
    fields = _field_headers(project, project.cases) if format == "csv" else {}

    def written(page: list[tuple[Any, ...]]) -> writing.Columns:
        _, bodies, *stored = zip(*page, strict=True)
        by_field, contents = dict(zip(read, stored, strict=True)), list(map(from_json, bodies))
        known = [values(by_field[field]) for field, values in columns.values()]
        if format != "csv":
            return [*known, *zip(*[_shown_and_hidden(project, content) for content in contents], strict=True)]
        writers = {name: writing.dump if title.endswith(JSON_SUFFIX) else str for name, title in fields.items()}
        return known + [
            [write(own[name]) if name in own else "" for own in contents] for name, write in writers.items()
        ]

    wanted = (_as_text(field) if field in ("truths", "tags") else field for field in read)
    pages = bulk.pages(project.cases, "pk", "body", *wanted, long=["body"])
    if only is not None:
        pages = filter(None, ([row for row in page if row[0] in only] for page in pages))
    header = [*columns, *(fields.values() if format == "csv" else ("content", "hidden"))]
    return writing.write_columns(format, header, map(written, pages))


def _case_columns(project: Project, asked: Sequence[Criterion]) -> dict[str, tuple[str, FromField]]:
    """The columns that say something of some case, by header. Each is made from one field of the case."""
    stored, keys = project.cases, {_truth_header(one): one.truth_key for one in asked}
    has = {name: ~Q(**{name: ""}) for name in SLICES}
    has |= {header: Q(truths__has_key=key) for header, key in keys.items()}
    has |= {"batch": ~Q(batch=None), "date": ~Q(date=None), "tags": ~Q(tags={})}
    # In one pass, since what no case has takes a look at every case.
    counts = stored.aggregate(**{f"with_{n}": Count("pk", filter=test) for n, test in enumerate(has.values())})
    used = {name for n, name in enumerate(has) if counts[f"with_{n}"]}

    def entry(name: str) -> FromField:
        return lambda texts: [from_json(text).get(name) for text in texts]

    def truth(key: str) -> FromField:
        return lambda texts: [own and own[0] for own in entry(key)(texts)]

    columns: dict[str, tuple[str, FromField]] = {"case_id": ("name", list)}
    columns |= {name: (name, list) for name in SLICES if name in used}
    columns |= {header: ("truths", truth(key)) for header, key in keys.items() if header in used}
    if "batch" in used:
        batches = defaultdict(lambda: ("", 0), _batches(project))
        columns["batch"] = "batch", lambda pks: [batches[pk][0] for pk in pks]
        columns["batch_order"] = "batch", lambda pks: [batches[pk][1] for pk in pks]
    if "date" in used:
        columns["date"] = "date", lambda dates: [date and date.isoformat() for date in dates]
    if "tags" in used:
        columns |= {f"tag:{name}": ("tags", entry(name)) for name in _tag_names(stored)}
    if project.simulated:
        columns["simulated"] = "name", lambda names: [True] * len(names)
    return columns


def _truth_header(criterion: Criterion) -> str:
    return f"{criterion.name}/truth" if criterion.name else "truth"


def _batches(project: Project) -> dict[int | None, tuple[str, int]]:
    """The name and the place in order of each batch that has cases, by `Case.batch_id`."""
    used = set(project.cases.values_list("batch", flat=True).distinct())
    names = {None: FIRST_BATCH} | dict(project.batches.order_by("pk").values_list("pk", "name"))
    ordered = [pk for pk in names if pk in used]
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
    for page in bulk.pages(stored, "body", size=500, long=["body"]):
        values = defaultdict(list)
        for (body,) in page:
            for name, value in from_json(body).items():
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
