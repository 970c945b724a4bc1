"""Steering the queue to the batches where labels are wanted."""

import math
from collections.abc import Iterable, Mapping

from django.utils.translation import gettext as _

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.certification import ALARM, OVERDUE, UNCOUNTED, restart
from kappadesk.domain.refusal import Refusal
from kappadesk.study.batches import SPOT_CHECKS, per_batch
from kappadesk.study.rows import FIRST_BATCH
from labeling import batches, locking, log, queue
from labeling.models import Criterion, Project
from reports.loading.studies import Loaded, load_study
from reports.monitoring.changes import Lookout
from reports.sampling import alarms
from reports.verdicts.reporting import verdicts_on


def ask_for(project: Project, actor: str, wanted: Mapping[str, int]) -> None:
    """Serve first this many more cases of each named batch, in place of any earlier request for that batch."""
    with locking.turn(project) as current:
        keys = _keys(current)
        if unknown := wanted.keys() - keys.keys():
            raise Refusal("no_such_batch", _("There is no batch called “{batch}”."), batch=min(unknown))
        advanced = queue.advanced(current)
        for name, count in wanted.items():
            # A small request must not take the place of a batch's spot checks.
            owed = queue.owed(current, keys[name])
            queue.advance(current, keys[name], max(count, min(owed, advanced.get(keys[name], 0))))
        log.record(current, actor, "labels_asked", cases=sum(wanted.values()), batches=len(wanted))


def _steer(project: Project) -> None:
    batches.serve_overlooked(project)
    alarms.keep(project)
    for criterion in project.asked:
        recertify(criterion)


_lookout = Lookout(_steer, batches.filling)


def tend() -> None:
    """Wherever labels have come, from people, a file or a run, store the alarms that they raise and steer the queue."""
    _lookout.tend()


def recertify(criterion: Criterion) -> None:
    """Serve first the batches whose labels can clear an alarm, or finish a trusted judge's spot check."""
    loaded = load_study(criterion)
    verdicts, held = verdicts_on(loaded).values(), batches.filling(loaded.project)
    clear_alarms(loaded, verdicts)
    # An import asks for a batch's spot checks, but some may since have been spent, routed or sent back,
    # or be cases to which the question does not apply.
    for judge in verdicts:
        check, trusted = judge.spot_check, all(reason.code == OVERDUE for reason in judge.reasons)
        if trusted and check and not (held and held.name == check.batch):
            _serve_at_least(loaded.project, {check.batch: check.to_label})


def clear_alarms(loaded: Loaded, verdicts: Iterable[Assessment]) -> None:
    """As `recertify`, for these verdicts, which may be on parts."""
    study, names = loaded.study, loaded.study.cases.batches
    sizes, seen = per_batch(study), per_batch(study, study.humans.seen)
    wanted: dict[str, int] = {}
    for judge in verdicts:
        for reason in (each for each in judge.reasons if each.code in (ALARM, UNCOUNTED)):
            start = restart(names, reason.values)
            needed = max(SPOT_CHECKS, judge.look_after or judge.labels_needed or 0) / (
                judge.only.share or 1 if judge.only else 1
            )
            share = (seen[start:].sum() + needed) / max(1, sizes[start:].sum())
            for name, size, labelled in zip(names[start:], sizes[start:], seen[start:], strict=True):
                wanted[name] = max(wanted.get(name, 0), math.ceil(min(1, share) * size) - int(labelled))
    _serve_at_least(loaded.project, wanted)


def _serve_at_least(project: Project, wanted: Mapping[str, int]) -> None:
    if not any(wanted.values()):
        return
    with locking.turn(project) as current:
        keys, advanced = _keys(current), queue.advanced(current)
        for name, count in wanted.items():
            # A long list is topped up only once it is down to half the most, or each label would move thousands.
            if name in keys and min(count, queue.MOST_ADVANCED // 2) > advanced.get(keys[name], 0):
                queue.advance(current, keys[name], count)


def _keys(project: Project) -> dict[str, int | None]:
    return {FIRST_BATCH: None, **dict(project.batches.values_list("name", "pk"))}
