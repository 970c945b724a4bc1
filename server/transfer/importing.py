"""A dataset into a project: all of it or none, without keeping annotators waiting.

New cases are written in short turns above `Project.last_case`, where nothing sees them. One last turn stores the
labels and raises that mark. What a killed import leaves above it, the next import clears.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError
from django.db.models import Exists, Max, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration.models import JudgeLabel
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.files import Dataset, Options, Source
from kappadesk.files.errors import listing
from kappadesk.study.rows import CaseRow
from labeling import batches, locking, log, many_rows, projects, queue, tally
from labeling.models import Case, HumanLabel, Import, Project, Tally
from reports.confident import in_force
from reports.sampling import strata
from server.transfer import (
    bulk,
    case_changes,
    criterion_changes,
    field_changes,
    human_changes,
    judge_changes,
    lease,
    mentions,
    past_answers,
    past_exposures,
    terms_changes,
)
from server.transfer.planning import ImportPlan, plan
from server.transfer.properties import SLICES, as_json
from server.transfer.reading import read_for
from server.transfer.summary import Summary

# Called with how many new cases are written, and how many there are.
Progress = Callable[[int, int], None]

_CASE_COLUMNS = (
    *("name", "body", "key", "draw", "position", "wanted", "votes", "truths"),
    *(*SLICES, "batch_id", "date", "tags"),
)


def import_sources(
    project: Project,
    sources: Iterable[Source],
    options: Options | None = None,
    actor: str = log.COMMAND_LINE,
    **how: Any,
) -> Summary:
    """Read these paths, `File`s or `Records` and import them; `how` is as for `import_dataset`."""
    return import_dataset(project, read_for(project, sources, options), actor, **how)


def create_for(name: str, dataset: Dataset, admin: User | None = None) -> Project:
    """An empty project that is ready for the dataset."""
    first = dataset.criteria[0]
    criterion_changes.check_scale(first)
    return projects.create(
        name,
        first.scale,
        admin=admin,
        seed=max((one.terms.seed for one in dataset.criteria if one.terms), default=0),
        scale_in_use=first.scale_exported,
        may_not_apply=criterion_changes.may_not_apply(first),
    )


def create_from(name: str, dataset: Dataset, admin: User | None = None, **how: Any) -> tuple[Project, Summary]:
    """A new project with the dataset's criteria and scales, holding the dataset."""
    project = create_for(name, dataset, admin)
    actor = admin.username if admin else log.COMMAND_LINE
    try:
        return project, import_dataset(project, dataset, actor, **how)
    except BaseException:
        with suppress(Refusal):
            projects.delete(project, actor)
        raise


def import_dataset(
    project: Project,
    dataset: Dataset,
    actor: str = log.COMMAND_LINE,
    *,
    replace: bool = False,
    batch: str = "",
    progress: Progress = lambda done, total: None,
) -> Summary:
    """Store what the project lacks of a dataset that is on its scales, or raise Refusal and store nothing.

    `replace` lets it correct what earlier imports stored. New cases that name no batch join `batch`, if it is given.
    `project` is brought up to date.
    """
    with lease.held(project) as held, bulk.roomy():
        _clear_unfinished(held)
        planned = plan(project, dataset, replace=replace)
        if planned.refusals:
            raise planned.refusals[0]
        notes = [*dataset.notes, *planned.notes]
        if planned.changes_nothing:
            return Summary(notes=notes, fields=planned.fields.given)
        if replace or any(own.terms or own.humans.new or own.humans.replaced for own in planned.labels):
            locking.before_revising(project)
        if any(own.humans.new for own in planned.labels):
            # The worker may not have routed the newest cases yet, and these may be their labels.
            in_force.route(project)
        record = _record(project, dataset, planned, actor)
        try:
            notes += _store(held, planned, record, batch, progress)
        except BaseException as fault:
            with suppress(Refusal):
                _clear_unfinished(held)
            if isinstance(fault, IntegrityError):
                sentence = _("The same labels were being stored from elsewhere, so nothing was. Try again.")
                raise Refusal("stored_meanwhile", sentence) from None
            raise
    if sum(planned.counts.values()) > bulk.STEP_ROWS:
        bulk.analyse(Case, Tally, HumanLabel, JudgeLabel)
    return Summary(
        **planned.counts, notes=notes, fields=planned.fields.given, raters=record.raters, number=record.number
    )


def _record(project: Project, dataset: Dataset, planned: ImportPlan, actor: str) -> Import:
    names = (one_line(PurePath(origin.name).name) for origin in dataset.origins)
    unhidden = [name for name in planned.fields.revealed if name in project.known_fields]
    mapping = {
        "choices": dataset.mapping,
        "nameless": planned.nameless,
        "unhidden": unhidden,
        "guessed": planned.fields.guessed,
        "withdrawn": planned.fields.withdrawn,
    }
    return Import(
        project=project,
        actor=actor,
        files=[origin._asdict() | {"name": name} for origin, name in zip(dataset.origins, names, strict=True)],
        mapping={name: value for name, value in mapping.items() if value},
        counts=planned.counts | ({"strata": planned.stratified} if planned.stratified else {}),
        raters=planned.raters,
        fields=[one.name for one in planned.fields.given],
        simulated=any(True in one.labels.distinct("simulated") for one in dataset.criteria),
    )


def _store(held: lease.Lease, planned: ImportPlan, record: Import, batch: str, progress: Progress) -> list[str]:
    """Gives notes on what the plan could not know."""
    project, cases = held.project, planned.cases
    with held.turn() as current:
        record.save()
        batch_of = batches.assign(current, cases.new, name=batch, completes=_completed(current, planned))
    overlap = queue.Overlap.of(project)
    tallies = [human_changes.tallies(own.humans.new) for own in planned.labels]
    asked = {one.number for one in (*project.asked, *(own.criterion for own in planned.labels))}
    # A new case is written with its fewest votes, which are none if some criterion that is asked is left out.
    in_all = set(tallies[0]).intersection(*tallies[1:]) if len(tallies) == len(asked) else ()
    votes = {name: min(own[name][0] for own in tallies) for name in in_all}
    _stage(held, record, _case_rows(project, cases, votes, overlap, batch_of), len(cases.new), progress)
    staged = dict(project.stored_cases.filter(pk__gt=project.last_case).values_list("name", "pk"))
    pks, now = cases.pks | staged, timezone.now()
    tallied = [{pks[name]: counted for name, counted in own.items()} for own in tallies]
    human_rows = [human_changes.rows(own.humans, pks, now) for own in planned.labels]
    judge_rows = [[judge_changes.rows(judge, pks) for judge in own.judges] for own in planned.labels]

    with held.turn() as current:
        # People may have labelled a case since the plan was made.
        for refusal in case_changes.refusals(cases) if cases.filled or cases.rewritten else ():
            raise refusal
        criterion_changes.write(current, planned.targets, record)
        if terms := {own.criterion: own.terms for own in planned.labels if own.terms}:
            terms_changes.write(terms, record)
        record.number = 1 + current.imports.aggregate(last=Max("number", default=0))["last"]
        record.created, record.simulated_before = timezone.now(), current.simulated
        cases.edits.write()
        mentions.store(record, cases.said)
        recounted: set[int] = set()
        for own, humans, counted, judged in zip(planned.labels, human_rows, tallied, judge_rows, strict=True):
            recounted |= human_changes.write(own.criterion, own.humans, humans, counted, record)
            for judge, rows in zip(own.judges, judged, strict=True):
                if not judge.changes_nothing:
                    judge_changes.write(own.criterion, judge, rows, record)
        record.save()
        tally.recount(current, sorted(recounted))
        as_planned = {one.number for one in current.asked} == asked
        unset = {pk for own in tallied for pk in own if pk <= current.last_case or not as_planned}
        for chunk in bulk.key_chunks(unset - recounted):
            tally.set_fewest(current, Case.objects.filter(pk__in=chunk))
        past_exposures.put_back(current, staged)
        returned = past_answers.put_back(current, pks)
        field_changes.write(current, planned.fields, record.actor)
        current.last_case = max(staged.values(), default=current.last_case)
        current.size += len(staged)
        if any(tallied):
            tally.count_progress(current)
            queue.finish_begun(current)
        current.simulated |= record.simulated
        current.save()
        strata.adopt(current, planned.strata, record.actor)
        if overlap != queue.Overlap.of(current):
            queue.apply_overlap(current)
        batches.serve_first(current, batch_of.values())
        queue.rewind(current)
        # By this, a report knows to read the judges' stored labels again.
        marked = {"marked_spent": True} if any(judge.spent for judge in planned.judges) else {}
        log.record(
            current, record.actor, "imported", number=record.number, files=record.origin, **planned.counts, **marked
        )
        joined = current.batches.filter(pk__in=[pk for pk in batch_of.values() if pk]).order_by("pk")
        routed = current.cases.filter(routed=True, human_labels__source=record).values("pk").distinct().count()
        return list(_notes(returned, routed, list(joined.values_list("name", flat=True))))


def _notes(returned: int, routed: int, batches: list[str]) -> Iterator[str]:
    if returned:
        yield ngettext(
            "{count:,} answer that a run gave before an undo is back with its case.",
            "{count:,} answers that runs gave before an undo are back with their cases.",
            returned,
        ).format(count=returned)
    if routed:
        yield _(
            "Cases whose new labels are final but enter no figure: {count:,}. Their batch has cases that were routed "
            "to people, so a file is no random sample of it. Spot-check it at the desk."
        ).format(count=routed)
    if batches:
        yield _("The new cases are in these batches: {batches}.").format(batches=listing(batches))


def _completed(project: Project, planned: ImportPlan) -> list[int]:
    """The stored cases of a study that arrives as several files, and to which this import brings a missing part."""
    cases = planned.cases
    if not cases.new:
        return []
    # Several people's files may come before the cases' own, and need not overlap.
    if project.size and planned.counts["human"] and not (project.fields or planned.fields.revealed or planned.judges):
        return list(project.cases.order_by("-pk").values_list("pk", flat=True)[:1])
    labels = [label for judge in planned.judges if judge.first for label in judge.new]
    return [*cases.filled, *{cases.pks[label.case_id] for label in labels if label.case_id in cases.pks}]


def _case_rows(
    project: Project,
    cases: case_changes.CaseChanges,
    votes: dict[str, int],
    overlap: queue.Overlap,
    batch_of: dict[str, int | None],
) -> Iterator[tuple[Any, ...]]:
    seed, keys = project.seed, queue.new_keys()

    def row(case: CaseRow) -> tuple[Any, ...]:
        draw = queue.draw(seed, case.id)
        return (
            *(case.id, as_json(case.content), next(keys), draw, draw, overlap.wanted(draw)),
            votes.get(case.id, 0),
            as_json(cases.truths.get(case.id, {})),
            *(case.typology, case.system, case.task_id, case.cluster),
            *(batch_of[case.batch], case.date or None, as_json(dict(case.tags)) if case.tags else "{}"),
        )

    return map(row, cases.new)


def _stage(held: lease.Lease, record: Import, rows: Iterator[tuple[Any, ...]], total: int, progress: Progress) -> None:
    done = 0
    for step in bulk.steps(rows, lambda row: len(row[1])):
        with held.turn():
            bulk.insert(Case, _CASE_COLUMNS, step, project_id=record.project_id, source_id=record.pk)
        done += len(step)
        progress(done, total)


def _clear_unfinished(held: lease.Lease) -> None:
    project = Project.objects.filter(pk=held.project.pk).first()
    if project is None:
        return
    for page in bulk.pages(project.stored_cases.filter(pk__gt=project.last_case), "pk"):
        with held.turn():
            many_rows.delete(Case, [pk for (pk,) in page])
    if (unfinished := project.imports.filter(number=None)).exists():
        with held.turn() as current:
            unfinished.delete()
            drop_empty_batches(current)


def drop_empty_batches(project: Project) -> None:
    """Else a later batch of the same name would take an earlier one's place in the order."""
    project.batches.filter(~Exists(Case.objects.filter(batch=OuterRef("pk")))).delete()
