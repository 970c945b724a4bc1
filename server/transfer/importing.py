"""A dataset into a project: all of it or none, without keeping annotators waiting.

Its bulk is written in short turns, where nothing sees it (`staging`). One last turn shows it all, and makes
its changes to stored cases due (`pending`). What a killed import leaves, the sweep clears or finishes (`leftovers`).
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration.models import JudgeLabel
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.files import Dataset, Options, Source
from kappadesk.files.errors import listing
from kappadesk.files.tools.label_studio import ATTESTED_BLIND
from kappadesk.study.batch_titles import batch_title
from kappadesk.study.rows import LabelRow
from labeling import criteria, locking, log, many_rows, projects, queue
from labeling.models import Case, HumanLabel, Import, PendingChange, Project, Tally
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
    leftovers,
    past_exposures,
    pending,
    staging,
    terms_changes,
)
from server.transfer.planning import ImportPlan, plan
from server.transfer.reading import read_for
from server.transfer.summary import Summary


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
        delete_if_empty(project, actor)
        raise


def delete_if_empty(project: Project, actor: str) -> None:
    """Take back a project that was made for an import which failed, unless another has ever been completed."""
    with suppress(Refusal):
        with locking.turn(project) as current:
            remains = None if current.imports.exclude(number=None).exists() else projects.unlist(current, actor)
        if remains:
            remains.erase()


def import_dataset(
    project: Project,
    dataset: Dataset,
    actor: str = log.COMMAND_LINE,
    *,
    replace: bool = False,
    batch: str = "",
    progress: many_rows.Progress = many_rows.unheard,
) -> Summary:
    """Store what the project lacks of a dataset that is on its scales, or raise Refusal and store nothing.

    `replace` lets it correct what earlier imports stored. New cases that name no batch join `batch`, if it is given.
    `project` is brought up to date.
    """
    for one in dataset.criteria:
        # It makes room for the plan, which holds the key of every case.
        one.labels = one.labels.packed(*set(LabelRow._fields) - {"case_id", "reason"})
    with lease.held(project) as held, bulk.roomy():
        leftovers.clear(held)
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
            staged = staging.stage(held, planned, record, batch, progress)
            if planned.counts["cases"] + planned.counts["judge"] + staged.changes > bulk.MANY:
                bulk.analyse(Case, Tally, HumanLabel, JudgeLabel, PendingChange)
            returned, placed = _complete(held, planned, record, staged)
        except BaseException as fault:
            with suppress(Refusal):
                leftovers.clear(held)
            if isinstance(fault, IntegrityError):
                raise _stored_meanwhile() from None
            raise
        pending.finish(project.pk, staged.advance)
        project.refresh_from_db()
        notes += _notes(returned, _routed(project, planned))
        if planned.counts["human"] + planned.counts["updated"] > bulk.MANY:
            bulk.analyse(Case, Tally, HumanLabel)
        criteria.requeue(project)
    return Summary(
        **planned.counts,
        notes=[*notes, *filter(None, [placed])],
        placed=placed,
        fields=planned.fields.given,
        raters=record.raters,
        number=record.number,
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
        ATTESTED_BLIND: any(getattr(note, "code", "") == ATTESTED_BLIND for note in dataset.notes),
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


def _complete(held: lease.Lease, planned: ImportPlan, record: Import, staged: staging.Staged) -> tuple[int, str]:
    """The last turn. Gives how many past answers are back, and where the new cases went."""
    cases, second_look = planned.cases, case_changes.SecondLook(held.project, planned.cases)
    with held.turn() as current:
        second_look.in_the_turn()
        for own in planned.labels:
            for refusal in human_changes.set_aside(current, own.humans):
                raise refusal
            if human_changes.given_meanwhile(own.criterion, own.humans, staged.pks):
                raise _stored_meanwhile()
        criterion_changes.write(current, planned.targets, record)
        if terms := {own.criterion: own.terms for own in planned.labels if own.terms}:
            terms_changes.write(terms, record)
        record.number = 1 + current.imports.aggregate(last=Max("number", default=0))["last"]
        record.created, record.simulated_before = timezone.now(), current.simulated
        _show_labels(current, planned, record, staged)
        pending.make_due(current, record, set(staged.batch_of.values()))
        record.save()
        pending.make(current, staged.answers.stored_cases)
        past_exposures.put_back(current, staged.pks if cases.new else {})
        returned = staged.answers.finish()
        field_changes.write(current, planned.fields, record.actor)
        current.last_case = staged.last_case
        current.size += len(cases.new)
        current.simulated |= record.simulated
        current.save()
        strata.adopt(current, planned.strata, record.actor)
        if staged.overlap != queue.Overlap.of(current):
            queue.apply_overlap(current)
        if staged.changes <= pending.FEW:
            pending.make_all(current)
        queue.rewind(current)
        # By this, a report knows to read the judges' stored labels again.
        marked = {"marked_spent": True} if any(judge.spent for judge in planned.judges) else {}
        marked |= {ATTESTED_BLIND: True} if ATTESTED_BLIND in record.mapping else {}
        log.record(
            current, record.actor, "imported", number=record.number, files=record.origin, **planned.counts, **marked
        )
    joined = current.batches.filter(pk__in=[pk for pk in staged.batch_of.values() if pk]).order_by("pk")
    return returned, _placed(list(joined.values_list("name", flat=True)))


def _show_labels(project: Project, planned: ImportPlan, record: Import, staged: staging.Staged) -> None:
    project.hidden_import = 0
    project.save(update_fields=["hidden_import"])
    for own, statuses in zip(planned.labels, staged.statuses, strict=True):
        human_changes.gain(own.criterion, statuses)
        for judge in own.judges:
            if not judge.changes_nothing:
                judge_changes.write(own.criterion, judge, record)
    asked = {one.number for one in project.criteria.filter(retired=False)}
    if planned.counts["human"] and (asked != staged.asked or project.criteria.count() > 1):
        queue.call_for_requeue(project)


def _stored_meanwhile() -> Refusal:
    sentence = _("The same labels were being stored from elsewhere, so nothing was. Try again.")
    return Refusal("stored_meanwhile", sentence)


def _routed(project: Project, planned: ImportPlan) -> int:
    """How many of the stored cases to which it gave human labels are outside the sample."""
    names = {name for own in planned.labels for name in own.humans.new.column("case_id")}
    labelled = sorted(filter(None, map(planned.cases.pks.get, names)))
    return sum(project.cases_among(chunk).filter(routed=True).count() for chunk in bulk.key_chunks(labelled))


def _notes(returned: int, routed: int) -> Iterator[str]:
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


def _placed(batches: list[str]) -> str:
    sentence = ngettext(
        "The new cases are in the batch {batches}.", "The new cases are in the batches {batches}.", len(batches)
    )
    return sentence.format(batches=listing(list(map(batch_title, batches)))) if batches else ""
