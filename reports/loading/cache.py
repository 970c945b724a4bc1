"""The one cache: what is slow to read or work out about a project, kept in this process.

Its one rule: **whatever was kept of a project is stale once the project's log has grown.** Every act but giving a
label is logged in the transaction that makes it, so nothing has to be invalidated, and every process can tell.
Labels are only added, so what depends on them names its `state` by how many there are or by the newest.

Cases may arrive all day, so what is kept `by_case` outlives an import that changed no stored case.
"""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import numpy as np
from django.db.models import Count, Max, Q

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
    # The same for the acts that may have changed a stored case.
    edits: int
    last_edit: datetime | None


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: tuple[Any, Any] | None = None


class _Shelf:
    """Entries by project and name. A project's are dropped when it is asked for under another `stamp`."""

    def __init__(self) -> None:
        self._projects: OrderedDict[int, tuple[Hashable, defaultdict[Hashable, _Entry]]] = OrderedDict()
        self._lock = threading.Lock()

    def entry(self, project: int, stamp: Hashable, name: Hashable) -> _Entry:
        with self._lock:
            known = self._projects.pop(project, None)
            self._projects[project] = known if known and known[0] == stamp else (stamp, defaultdict(_Entry))
            if len(self._projects) > MAX_PROJECTS:
                self._projects.popitem(last=False)
            return self._projects[project][1][name]


_until_any_act, _until_an_edit = _Shelf(), _Shelf()


def revision(project: Project) -> Revision:
    """Read it in the same snapshot or turn as what will be kept under it."""
    changes = project.events.exclude(action__in=_HARMLESS)
    editing = ~Q(action="imported", values__updated=0)
    counted = changes.aggregate(
        entries=Count("pk"),
        latest=Max("created"),
        edits=Count("pk", filter=editing),
        last_edit=Max("created", filter=editing),
    )
    return Revision(project.pk, **counted)


def kept(at: Revision, name: Hashable, make: Callable[[], T], state: Hashable = None) -> T:
    """What `make` gives. A `name` keeps the value of its latest `state`. Of many who ask at once, one makes it."""
    entry = _until_any_act.entry(at.project, at, name)
    with entry.lock:
        if entry.kept is None or entry.kept[0] != state:
            entry.kept = state, make()
        return entry.kept[1]


def by_case(at: Revision, name: Hashable, pks: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A value for each of the project's cases, whose keys in order are `pks`. `read` is asked only for the newest.

    A value may depend on nothing but its case's content, slices and truths, and on what `name` holds.
    """
    entry = _until_an_edit.entry(at.project, (at.edits, at.last_edit), name)
    with entry.lock:
        # A snapshot that began before the last import has fewer cases than are kept.
        if entry.kept is None or not np.array_equal(entry.kept[0][: len(pks)], pks[: len(entry.kept[0])]):
            entry.kept = pks, read(pks)
        elif len(new := pks[len(entry.kept[0]) :]):
            entry.kept = pks, np.concatenate([entry.kept[1], read(new)])
        return entry.kept[1][: len(pks)]
