"""What an import changes in the cases that were already stored, and an undo in those that stay.

Such changes cannot be hidden as new rows are, and may be too many for one turn. So they are written down first, and
the turn that decides makes them due. From then on they count as made: see `Project.pending_import`.
"""

import fcntl
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from operator import itemgetter
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models.functions import Length
from pydantic_core import to_json

from calibration import states
from calibration.models import Judge
from labeling import batches, locking, many_rows, queue, routing, tally
from labeling.models import Case, Import, Mention, PendingChange, Project
from server.transfer import bulk, human_changes, judge_changes, properties
from server.transfer.planning import ImportPlan

COLUMNS = ("case_id", "change")
# Up to this many changes are made in the turn that makes them due.
FEW = 1000
_PAGE = 5000
# A change is one of these with its values: those of a `properties.Edit`, the primary key of a human label that is
# replaced, or the key of a criterion with a row of `human_changes.COLUMNS`.
_EDIT, _END, _LABEL = "edit", "end", "label"
# An undo's are these. A reversal has an edit's values and the later mentions to amend, and only a case's last holds.
# The other two have the keys that `judge_changes.pass_on` and `judge_changes.take_back` are given.
REVERSAL, PASS_ON, TAKE_BACK = "reversal", "pass_on", "take_back"
# The key of `Import.mapping` under which the last turn leaves what the later ones need to know.
_DUE = "due"


def rows(planned: ImportPlan, now: datetime) -> Iterator[tuple[int, str]]:
    """Values for COLUMNS."""
    stored, labels = planned.cases.pks, (own.humans.new for own in planned.labels)
    # This goes through every label, so it is done before the first row, which no turn waits for.
    of_stored = [new.where(name in stored for name in new.column("case_id")) for new in labels]
    for edit in planned.cases.edits:
        yield change(edit.pk, _EDIT, edit.values)
    for own, new in zip(planned.labels, of_stored, strict=True):
        for held in own.humans.replaced.values():
            yield change(held.case, _END, held.pk)
        for row in human_changes.rows(new, stored, now):
            yield change(row[0], _LABEL, [own.criterion.pk, *row])


def count(planned: ImportPlan) -> int:
    stored, labels = planned.cases.pks, (own.humans.new.column("case_id") for own in planned.labels)
    return (
        planned.counts["updated"] + planned.counts["superseded"] + sum(name in stored for own in labels for name in own)
    )


def change(case: int, kind: str, values: Any) -> tuple[int, str]:
    """Values for COLUMNS."""
    return case, to_json([kind, values]).decode()


def make_due(
    project: Project, record: Import, grown: Collection[int | None] = (), judges: Iterable[Judge] = ()
) -> None:
    """Call it in the turn that decides, and save both rows.

    `grown` are the batches that new cases joined, and `judges` are those whose labels an undo changes.
    """
    project.pending_import = record.pk
    # It goes through every routed case, and only new human labels need it.
    routed = routing.batches_with_routed_cases(project) if record.counts["human"] and not record.undone else []
    record.mapping[_DUE] = {
        "grown": list(grown),
        "routed": routed,
        "judges": [judge.pk for judge in judges],
    }


def make_all(project: Project) -> None:
    """As `finish`, within one turn."""
    make(project, set(PendingChange.objects.filter(source=project.pending_import).values_list("case", flat=True)))
    _close(project)


def _close(project: Project) -> None:
    """What can be known only once every change is made."""
    record = Import.objects.get(pk=project.pending_import)
    due = record.mapping.pop(_DUE)
    if record.undone:
        tally.count_progress(project)
        for judge in Judge.objects.filter(pk__in=due["judges"]):
            states.update_states(judge)
    batches.serve_first(project, due["grown"])
    record.save(update_fields=["mapping"])
    project.pending_import = 0
    project.save(update_fields=["pending_import"])


def make(project: Project, case_pks: Collection[int]) -> bool:
    """Make the changes that are due to these cases, and give whether there were any. Call it within the turn."""
    due = PendingChange.objects.filter(source=project.pending_import, case__in=many_rows.keys(case_pks))
    found = list(due.order_by("pk").values_list("pk", *COLUMNS)) if case_pks else []
    if not found:
        return False
    by_kind: dict[str, list[tuple[int, Any]]] = defaultdict(list)
    for _pk, case, written in found:
        kind, values = json.loads(written)
        by_kind[kind].append((case, values))
    properties.Edits(properties.Edit(*each) for each in by_kind[_EDIT]).write()
    if labelled := sorted({case for case, _values in by_kind[_END] + by_kind[_LABEL]}):
        ending, new = ([values for _case, values in by_kind[kind]] for kind in (_END, _LABEL))
        record = Import.objects.get(pk=project.pending_import)
        routing.keep_out(project, {case for case, _values in by_kind[_LABEL]}, record.mapping[_DUE]["routed"])
        human_changes.write(project, record, labelled, ending, new)
        queue.finish_begun(project, Case.objects.filter(pk__in=many_rows.keys(labelled)))
    _reverse(by_kind)
    queue.rewind(project)
    many_rows.delete(PendingChange, [pk for pk, *_ in found])
    return True


def _reverse(by_kind: dict[str, list[tuple[int, Any]]]) -> None:
    reversals = dict(by_kind[REVERSAL])
    properties.Edits(properties.Edit(case, values) for case, (values, _) in reversals.items() if values).write()
    bulk.update(Mention, ("said",), [row for _values, amended in reversals.values() for row in amended])
    for kind, act in ((PASS_ON, judge_changes.pass_on), (TAKE_BACK, judge_changes.take_back)):
        alike = defaultdict(list)
        for case, values in by_kind[kind]:
            alike[tuple(values)].append(case)
        # By version, oldest first: a label that comes back to one may come back to the next from there.
        for values, cases in sorted(alike.items()):
            act(cases, *values)


def finish(project_pk: int, advance: Callable[[int], None] = lambda changes: None) -> None:
    """Make all the changes that are due, in short turns. `advance` is told how many each turn was for."""
    project = Project.objects.filter(pk=project_pk, pending_import__gt=0).first()
    if project is None:
        return
    with _alone(project_pk):
        for step in many_rows.steps(_waiting(project.pending_import), itemgetter(1)):
            with locking.turn(project, ahead_of_pending=True) as current:
                # If a crash loses this turn, its changes are simply pending again.
                bulk.commit_without_waiting()
                make(current, {case for case, _length in step})
            advance(len(step))
        with locking.turn(project, ahead_of_pending=True) as current:
            # Another may have closed it. Its undo could then be pending under the same key, but would hide it.
            if (current.pending_import, current.hidden_import) == (project.pending_import, project.hidden_import):
                _close(current)


@contextmanager
def _alone(project_pk: int) -> Iterator[None]:
    """Else a label would wait for a turn of each who needs the project. A transaction must not wait for them."""
    with (settings.HOME / f"pending-{project_pk}.lock").open("w") as lock:
        if not connection.in_atomic_block:
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _waiting(source: int) -> Iterator[tuple[int, int]]:
    """The case and the length of each change, in the order of the cases. A page's last case may have more."""
    changes = PendingChange.objects.filter(source=source).order_by("case_id").values_list("case", Length("change"))
    last = 0
    while page := list(changes.filter(case__gt=last)[:_PAGE]):
        yield from page
        last = page[-1][0]
