"""The one cache: what is slow to read or work out about a project, kept in this process.

Its one rule: **whatever was kept of a project is stale once the project's log has grown.** Every act but giving a
label is logged in the transaction that makes it, so nothing has to be invalidated, and every process can tell.
Labels are only added, so what depends on them names its `state` by how many there are or by the newest.
"""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from django.db.models import Count, Max

from labeling.models import Project

T = TypeVar("T")
MAX_PROJECTS = 4
# Frequent acts that change no case and delete no label. Leaving one out of this list costs time, and nothing else.
_HARMLESS = (
    *("batch_days_set", "spot_checks_on", "spot_checks_off", "auto_run_set"),
    *("adjudicated", "answers_seen", "holdout_opened", "tuning_opened", "policy_changed", "overlap_changed"),
    *("judge_added", "version_made", "run_started", "run_cancelled", "run_resumed", "run_retried"),
    *("sampling_on", "sampling_renewed", "sampling_off", "labels_asked", "recheck_started", "recheck_ended"),
    *("exported", "report_frozen", "report_signed", "report_downloaded", "role_given", "invitation_made"),
    *("report_signed_with_conditions", "report_rejected", "signature_withdrawn"),
    *("search_started", "search_cancelled", "suggestion_accepted", "suggestion_discarded"),
    *("alarm_raised", "part_alarm_raised", "put_in_force", "force_ended", "version_promoted", "version_downloaded"),
)


class Revision(NamedTuple):
    """How far a project's log had grown. The time tells apart two databases that reached the same length."""

    project: int
    entries: int
    latest: datetime | None


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: tuple[Hashable, Any] | None = None


_projects: OrderedDict[int, tuple[Revision, defaultdict[Hashable, _Entry]]] = OrderedDict()
_lock = threading.Lock()


def revision(project: Project) -> Revision:
    """Read it in the same snapshot or turn as what will be kept under it."""
    changes = project.events.exclude(action__in=_HARMLESS)
    return Revision(project.pk, **changes.aggregate(entries=Count("pk"), latest=Max("created")))


def kept(at: Revision, name: Hashable, make: Callable[[], T], state: Hashable = None) -> T:
    """What `make` gives. A `name` keeps the value of its latest `state`. Of many who ask at once, one makes it."""
    with _lock:
        known = _projects.pop(at.project, None)
        _projects[at.project] = known if known and known[0] == at else (at, defaultdict(_Entry))
        entry = _projects[at.project][1][name]
        if len(_projects) > MAX_PROJECTS:
            _projects.popitem(last=False)
    with entry.lock:
        if entry.kept is None or entry.kept[0] != state:
            entry.kept = state, make()
        return entry.kept[1]
