"""The bulk of an import, written in short turns while nothing can see it: see `Project.hidden_import`.

That is its new cases, the human labels and past answers of those, all judges' labels, its mentions and its pending
changes. A label of a criterion or a version that the import brings takes a reserved key, and the last turn stores
that row.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain, islice, repeat, tee
from typing import Any

from django.db.models import Max, Model
from django.utils import timezone

from calibration.models import JudgeLabel, Version
from kappadesk.files.scratch import StoredColumn
from labeling import batches, many_rows, queue
from labeling.models import Case, Criterion, HumanLabel, Import, Mention, PendingChange, Project, Tally
from reports.models import UndoneTry
from server.transfer import bulk, case_changes, human_changes, judge_changes, lease, past_answers, pending
from server.transfer.planning import ImportPlan, LabelChanges
from server.transfer.properties import SLICES, as_json

_CASE_COLUMNS = (
    *("name", "body", "key", "draw", "position", "wanted", "votes", "truths"),
    *(*SLICES, "batch_id", "date", "tags"),
)


@dataclass
class Staged:
    """What the last turn needs to know of the hidden rows."""

    batch_of: dict[str, int | None]
    overlap: queue.Overlap
    # The numbers of the criteria by which the new cases' votes were counted.
    asked: set[int]
    # How many `pending` changes there are, and what to tell of those that have been made.
    changes: int
    advance: Callable[[int], None]
    answers: past_answers.Return = field(init=False)
    # The primary key of each of the dataset's cases, by name, and the highest.
    pks: dict[str, int] = field(default_factory=dict)
    last_case: int = 0
    # For each of the plan's `labels`, the status of each new case that has one.
    statuses: list[list[int]] = field(default_factory=list)


def stage(held: lease.Lease, planned: ImportPlan, record: Import, batch: str, progress: many_rows.Progress) -> Staged:
    project, cases, counts = held.project, planned.cases, planned.counts
    with held.turn():
        record.save()
        Project.objects.filter(pk=project.pk).update(hidden_import=record.pk)
        _reserve_keys(planned)
    # Outside the turn: after an undo, PostgreSQL goes through all the deleted cases to find it.
    highest = Case.objects.aggregate(pk=Max("pk", default=0))["pk"]
    batch_of = batches.assign(project, cases.new, name=batch, completes=_completed(project, planned))
    asked = {one.number for one in (*project.asked, *(own.criterion for own in planned.labels))}
    changes = pending.count(planned)
    # Many changes count twice: as they are written down, and as they are made.
    rows = sum(counts[name] for name in ("cases", "human", "judge", "updated", "superseded"))
    writer = Writer(held, record, progress, rows + changes * (changes > pending.FEW))
    staged = Staged(batch_of, queue.Overlap.of(project), asked, changes, writer.advance)

    tallies = [human_changes.tallies(own.humans.new) for own in planned.labels]
    writer.insert(Case, _CASE_COLUMNS, _case_rows(project, cases, tallies, staged), project_id=project.pk)
    # Keys were given out in the order of the rows.
    new_pks = bulk.sorted_keys(Case.objects.filter(pk__gt=highest, source=record))
    added = zip(cases.new.column("id"), new_pks, strict=True)
    staged.pks = dict(chain(added, cases.pks.items())) if cases.new else cases.pks
    staged.last_case = new_pks[-1] if new_pks else project.last_case
    now = timezone.now()
    for own, tallied in zip(planned.labels, tallies, strict=True):
        _stage_labels(writer, own, tallied, staged, cases.pks, now)
    writer.insert(PendingChange, pending.COLUMNS, pending.rows(planned, now))
    writer.insert(Mention, ("case_id", "said"), ((pk, each.dumps()) for pk, each in cases.said.items()))
    staged.answers = past_answers.Return(record, staged.pks)
    staged.answers.stage(held.turn)
    return staged


class Writer:
    def __init__(self, held: lease.Lease, record: Import, progress: many_rows.Progress, total: int) -> None:
        self._held, self._record, self._progress = held, record, progress
        self._done, self._total = 0, total

    def insert(self, model: type[Model], names: Sequence[str], rows: Iterable[tuple[Any, ...]], **same: Any) -> None:
        """The rows are made as they are written, so they can run no query."""
        text = next((names.index(name) for name in ("body", "note", "reason", "said", "change") if name in names), None)
        characters: Callable[[Any], int] | None = None if text is None else lambda row: len(row[text])
        for step in many_rows.unmade_steps(rows, characters):
            with self._held.turn():
                bulk.commit_without_waiting()
                bulk.insert(model, names, step, source_id=self._record.pk, **same)
            if model not in (Tally, Mention):
                self.advance(step.read)

    def advance(self, rows: int) -> None:
        self._done = min(self._done + rows, self._total)
        self._progress(self._done, self._total)


def _stage_labels(
    writer: Writer,
    own: LabelChanges,
    tallied: dict[str, tuple[int, int]],
    staged: Staged,
    stored: dict[str, int],
    now: datetime,
) -> None:
    """The desk may be labelling the `stored` cases, so their human labels are `pending`."""
    new, pks = own.humans.new, staged.pks
    hidden = new.where(name not in stored for name in new.column("case_id"))
    owners = {"project_id": own.criterion.project_id, "criterion_id": own.criterion.pk}
    writer.insert(HumanLabel, human_changes.COLUMNS, human_changes.rows(hidden, pks, now), imported=True, **owners)
    counts = sorted((pks[name], *counted) for name, counted in tallied.items() if counted[1] and name not in stored)
    writer.insert(Tally, ("case_id", "votes", "status"), counts, **owners)
    staged.statuses.append([status for *_, status in counts])
    has_tries = bool(own.judges) and UndoneTry.objects.filter(source__project=own.criterion.project_id).exists()
    for judge in own.judges:
        judge.digest = judge_changes.digest(judge.new.values("case_id", "label")) if has_tries else ""
        version = judge.version.pk if judge.version else judge.key
        writer.insert(JudgeLabel, judge_changes.COLUMNS, judge_changes.rows(judge, pks), version_id=version)
        carried = StoredColumn(judge_changes.carried_rows(judge.carried))
        writer.insert(JudgeLabel, judge_changes.CARRIED, carried, version_id=version)


def _reserve_keys(planned: ImportPlan) -> None:
    for own in planned.labels:
        own.criterion.pk = own.criterion.pk or bulk.reserve_key(Criterion, project_id=0, labels=[])
    for judge in planned.judges:
        if judge.version is None:
            judge.key = bulk.reserve_key(Version, judge_id=0, number=0)


def _completed(project: Project, planned: ImportPlan) -> list[int]:
    """The stored cases of a study that arrives as several files, and to which this import brings a missing part."""
    cases = planned.cases
    if not cases.new:
        return []
    # Several people's files may come before the cases' own, and need not overlap.
    if project.size and planned.counts["human"] and not (project.fields or planned.fields.revealed or planned.judges):
        return list(project.cases.order_by("-pk").values_list("pk", flat=True)[:1])
    names = (name for judge in planned.judges if judge.first for name in judge.new.column("case_id"))
    return [*cases.filled, *{cases.pks[name] for name in names if name in cases.pks}] if cases.pks else []


def _case_rows(
    project: Project, cases: case_changes.CaseChanges, tallies: list[dict[str, tuple[int, int]]], staged: Staged
) -> Iterator[tuple[Any, ...]]:
    # A new case is written with its fewest votes, which are none if some criterion that is asked is left out.
    in_all = set(tallies[0]).intersection(*tallies[1:]) if len(tallies) == len(staged.asked) else ()
    votes = {name: min(own[name][0] for own in tallies) for name in in_all}
    new, names = cases.new, cases.new.column("id")
    draws, positions, lots = tee(map(partial(queue.draw, project.seed), names), 3)
    # Column by column, so that no row is made twice.
    return zip(
        names,
        map(as_json, new.column("content")),
        islice(queue.new_keys(), len(new)),
        draws,
        positions,
        map(staged.overlap.wanted, lots),
        map(votes.get, names, repeat(0)),
        map(as_json, map(cases.truths.get, names, repeat({}))),
        *map(new.column, SLICES),
        map(staged.batch_of.__getitem__, new.column("batch")),
        (date or None for date in new.column("date")),
        (as_json(dict(tags)) if tags else "{}" for tags in new.column("tags")),
        strict=True,
    )
