"""Undoing an import: the project becomes what the other imports would have made it.

What a later import said again passes to that import. What people did here stays, and so do the records that keep a
verdict honest: who saw what, which cases are spent, and how many versions were tried.
"""

from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration.models import Run, State
from kappadesk.domain.refusal import Refusal
from kappadesk.files.scratch import StoredColumn, lots
from labeling import criteria, locking, log, many_rows, queue, tally
from labeling.models import Criterion, Import, PendingChange, Project
from labeling.snapshots import snapshot
from reports.loading import undone
from reports.models import FrozenVerdict
from reports.sampling import alarms, strata
from server.transfer import bulk, criterion_changes, lease, leftovers, mentions, pending, staging, terms_changes
from server.transfer.undoing import cases, humans, judges, references, wording


@dataclass(frozen=True)
class Undoing:
    """What undoing an import does. `counts` has the keys of `wording`."""

    record: Import
    counts: Counter[str]
    # The judges that go altogether, and the frozen reports that were made since the import.
    judges: list[str]
    frozen: list[int]
    # The names of the criteria that go.
    criteria: list[str]

    @property
    def removed(self) -> dict[str, int]:
        return {name: self.counts[name] for name in ("cases", "human", "judge", "truth")}

    @property
    def sentences(self) -> list[str]:
        return wording.sentences(
            self.counts, self.judges, self.frozen, self.record.mapping.get("withdrawn", []), self.criteria
        )


def listed(project: Project) -> QuerySet[Import]:
    """The complete imports, newest first."""
    return project.imports.exclude(number=None).order_by("-number")


def unrecorded(project: Project) -> int:
    """How many imports only the log knows. Release 1 linked nothing to them, so they cannot be undone."""
    return project.events.filter(action="imported").count() - listed(project).count()


def find(project: Project, number: int | None = None) -> Import:
    """The import of this number, or the latest that stands. Raises Refusal unless it can be undone."""
    found = listed(project)
    record = (found.filter(undone=None) if number is None else found.filter(number=number)).first()
    if record is None and number is not None:
        raise Refusal("no_such_import", _("The project has no import {number}."), number=number)
    if record is None:
        older = _("The project’s imports were made by release 1, which kept too little to undo them.")
        raise Refusal("nothing_to_undo", older if unrecorded(project) else _("The project has no import to undo."))
    if record.undone:
        raise Refusal("already_undone", _("Import {number} has been undone already."), number=record.number)
    return record


def preview(project: Project, number: int | None = None) -> Undoing:
    """What `undo` would do now. It writes nothing."""
    with lease.refusing_if_deleted(project), snapshot(project.pk):
        current = Project.objects.get(pk=project.pk)
        survey = _Survey(current, find(current, number))
        deque(survey.cases.changes(), maxlen=0)
        return _Plan(current, survey).undoing


def undo(project: Project, number: int | None, actor: str, progress: many_rows.Progress = many_rows.unheard) -> Undoing:
    """Undo the import, or raise Refusal and change nothing. `project` is brought up to date.

    One turn decides all, hides the import's rows and makes the `pending` changes due. The rest is in short turns.
    """
    locking.before_revising(project)
    with lease.held(project) as held, bulk.roomy():
        leftovers.clear(held)
        with snapshot(project.pk):
            survey = _Survey(project, find(project, number))
            for own in survey.judges.values():
                judges.take_digests(own)
            # Whatever people do from here on, it is as if they did it just after the undo.
            compared = {one: _compared(one, survey) for one in survey.judges}
            changes = _changes(survey)
        writer = staging.Writer(held, survey.record, progress, 2 * len(changes))
        try:
            writer.insert(PendingChange, pending.COLUMNS, changes)
            if len(changes) > bulk.MANY:
                bulk.analyse(PendingChange)
            with held.turn() as current:
                planned = _Plan(current, survey)
                planned.write(actor, compared)
                if len(changes) <= pending.FEW:
                    pending.make_all(current)
        except BaseException:
            with suppress(Refusal):
                leftovers.clear(held)
            raise
        pending.finish(project.pk, writer.advance)
        criteria.requeue(project)
        leftovers.clear(held, progress)
    return planned.undoing


class _Survey:
    """The part of the plan that only another import or undo could change, and that is slow in a large project."""

    def __init__(self, project: Project, record: Import) -> None:
        self.record, self.later = record, mentions.after(record)
        self.judges = {one: judges.plan(one, record, self.later) for one in project.criteria.all()}
        self.cases = cases.Survey(project, record, self.later)
        numbers = {
            number for own in listed(project).values_list("mapping__criteria", flat=True) for number in own or ()
        }
        # How many cases have a truth on each criterion that some import brought.
        self.truths = {
            one: project.cases.filter(truths__has_key=one.truth_key).count()
            for one in self.judges
            if one.number in numbers
        }


def _changes(survey: _Survey) -> StoredColumn:
    """They wait in a scratch file, since nothing can be written during a snapshot."""
    judged = chain.from_iterable(judges.changes(survey.record, own) for own in survey.judges.values())
    # A case that may go has no label but the import's own, and a change would keep it in view.
    rows = chain(survey.cases.changes(), (row for row in judged if row[0] not in survey.cases.names))
    found = StoredColumn()
    for lot in lots(rows, bulk.characters):
        found.extend(lot)
    return found


def _compared(criterion: Criterion, survey: _Survey) -> references.Compared:
    relabelled = humans.plan(criterion, survey.record, survey.later).cases
    return references.before(criterion, relabelled, survey.judges[criterion].lost.values())


class _Plan:
    def __init__(self, project: Project, survey: _Survey) -> None:
        record = survey.record
        self.project, self.record, self.survey = project, record, survey
        record.project = project
        self.humans = {one: humans.plan(one, record, survey.later) for one in project.criteria.all()}
        self.judges = {one: survey.judges.get(one, judges.JudgeUndo()) for one in self.humans}
        for one, judged_by in self.judges.items():
            judges.find_gone(one, judged_by)
        self.cases = cases.plan(project, record, survey.cases)
        running = Run.objects.filter(version__judge__project=project, state=State.RUNNING)
        if (self.cases.deleted or self.cases.counts["content"]) and running.exists():
            raise Refusal("run_under_way", _("A judge is being run on the cases. Let the run end, or cancel it."))
        frozen = project.frozen_reports.filter(created__gt=record.created).order_by("number")
        counts = sum((own.counts for own in self.humans.values()), self.cases.counts)
        counts = sum((own.counts for own in self.judges.values()), counts)
        self.alarms = alarms.raised_by(project, record)
        counts["alarms"] = len(self.alarms)
        self.policies = terms_changes.policies_set(project, record)
        counts["policy"], counts["stated"] = len(self.policies), len(record.mapping.get("stated", ()))
        judged = any(own.deleted and one.judges.exists() for one, own in self.humans.items())
        counts["evidence"] = bool(judged and undone.was_evidence(record))
        self.going = [one for one in project.asked if self._came_by_import(one) and self._is_left_vacant(one)]
        counts["scale"] = bool(
            record.number == 1 and project.size and counts["cases"] == project.size and not self.going
        )
        gone = sorted({name for own in self.judges.values() for name in own.gone})
        numbers = list(frozen.values_list("number", flat=True))
        self.undoing = Undoing(record, counts, gone, numbers, [one.name for one in self.going if one.name])

    def _came_by_import(self, criterion: Criterion) -> bool:
        """With this one; or with one that is undone, and it was only this one's labels that kept it."""
        if criterion.number in self.record.mapping.get("criteria", ()):
            return True
        undone = listed(self.project).exclude(undone=None).values_list("mapping__criteria", flat=True)
        loses = self.humans[criterion].deleted or self.judges[criterion].gone
        return bool(loses) and any(criterion.number in (numbers or ()) for numbers in undone)

    def _is_left_vacant(self, criterion: Criterion) -> bool:
        return (
            criterion.human_labels.count() == len(self.humans[criterion].deleted)
            and criterion.judges.count() == len(self.judges[criterion].gone)
            and not FrozenVerdict.objects.filter(version__judge__criterion=criterion).exists()
            and self.survey.truths.get(criterion) == self.cases.truths[criterion.truth_key]
            and not criterion_changes.has_rubric(criterion)
        )

    def write(self, actor: str, compared: dict[Criterion, references.Compared]) -> None:
        project, record = self.project, self.record
        for alarm in self.alarms:
            alarm.delete()
        going = self.cases.deleted
        for one, own in self.judges.items():
            labelled = set(one.human_labels.values_list("case", flat=True))
            judges.record_tries(one, record, own, labelled, self.cases.asked)
            judges.unstate(one, record)
        project.hidden_import = record.pk
        project.save(update_fields=["hidden_import"])
        for one, own in self.judges.items():
            humans.write(self.humans[one], going)
            judges.write(own)
        asked = cases.write(project, record, self.cases, self.survey.cases)
        tally.recount(project, sorted({pk for own in self.humans.values() for pk in own.cases if pk not in going}))
        for one, own_cases in compared.items():
            references.keep(one, record, own_cases, going)
        record.undone, record.undone_by = timezone.now(), actor
        pending.make_due(project, record, judges=asked.union(*(own.lost for own in self.judges.values())))
        record.save()

        standing = listed(project).filter(undone=None)
        if record.simulated and not record.simulated_before:
            heir = standing.filter(simulated=True).last()
            standing.filter(pk=heir.pk if heir else 0).update(simulated_before=False)
            project.simulated = heir is not None
        project.save()
        if "strata" in record.counts:
            others = standing.filter(counts__has_key="strata").exists() or unrecorded(project)
            strata.forget(project, self.cases.deleted.values() if others else None, actor)
        for one in self.policies:
            terms_changes.give_back(one, actor)
        criterion_changes.take_back(project, record, self.going, actor)
        queue.rewind(project)
        log.record(project, actor, "import_undone", number=record.number, files=record.origin, **self.undoing.removed)
