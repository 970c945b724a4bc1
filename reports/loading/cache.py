"""The one cache: what is slow to read or work out about a project, kept in this process.

Its one rule: **whatever was `kept` of a project is stale once the project's log has grown.** Every act but giving a
label is logged in the transaction that makes it, so nothing has to be invalidated, and every process can tell.

Cases and labels arrive all day, so those are `grown`: what was read stays, and what came since is added. They are read
again whole only after an act that may have rewritten or deleted some, such as an undo.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from django.db import connection
from django.db.models import Count, Max, Q

from labeling.models import Project
from labeling.snapshots import snapshot
from reports.loading.weighing import weight

T = TypeVar("T")
# The most that is kept beside the project in use. Those that have gone unused longest are dropped first.
MAX_BYTES = 2**29
# Frequent acts that bear on nothing that is kept. Leaving an act out of either list costs time, and nothing else.
_HARMLESS = (
    *("batch_days_set", "spot_checks_on", "spot_checks_off", "auto_run_set"),
    *("adjudicated", "answers_seen", "holdout_opened", "tuning_opened", "policy_changed", "overlap_changed"),
    *("judge_added", "version_made", "run_started", "run_cancelled", "run_resumed", "run_retried"),
    *("sampling_on", "sampling_renewed", "sampling_off", "labels_asked", "recheck_started", "recheck_ended"),
    *("exported", "report_frozen", "report_signed", "report_downloaded", "role_given", "invitation_made"),
    *("report_signed_with_conditions", "report_rejected", "signature_withdrawn"),
    *("search_started", "search_cancelled", "suggestion_accepted", "suggestion_discarded"),
    *("alarm_raised", "part_alarm_raised", "put_in_force", "force_ended", "version_promoted", "version_downloaded"),
    *("token_made", "project_token_made", "token_revoked", "invitation_withdrawn", "password_link_made"),
)
# Acts that delete no case or label, and change nothing of one but whether a human label is superseded.
_NO_REWRITE = (
    *("rubric_revised", "ruling_withdrawn", "labels_set_aside", "labels_brought_back", "undo_confirmed"),
    *("criterion_renamed", "criteria_ordered", "not_applicable_on", "not_applicable_off", "member_removed"),
    *("version_used", "judge_renamed", "judge_retired", "judge_restored", "price_changed"),
    *("certification_restarted", "strata_imported", "rechecks_scheduled"),
)


class Revision(NamedTuple):
    """How far a project's log had grown. The time tells apart two databases that reached the same length."""

    project: int
    entries: int
    latest: datetime | None
    # The same without the imports that only added cases and labels.
    edits: int
    last_edit: datetime | None
    # The same for the acts that may have rewritten or deleted some.
    rewrites: int
    last_rewrite: datetime | None

    def leads_to(self, other: "Revision") -> bool:
        """Whether the other is this one, or a later one with no rewrite between them."""
        later = self.entries < other.entries or self == other
        return later and (self.rewrites, self.last_rewrite) == (other.rewrites, other.last_rewrite)


_NOTHING = Revision(0, 0, None, 0, None, 0, None)


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    # When the value was made, and in what state. None until it is.
    at: Revision | None = None
    state: Any = None
    value: Any = None


@dataclass
class _Shelf:
    """What is cached of one project, by name."""

    reading: threading.RLock = field(default_factory=threading.RLock)
    at: Revision | None = None
    # The log as it was last counted, and the key of the last entry in that count.
    counted: tuple[Revision, int] = (_NOTHING, 0)
    kept: defaultdict[Hashable, _Entry] = field(default_factory=lambda: defaultdict(_Entry))
    grown: defaultdict[Hashable, _Entry] = field(default_factory=lambda: defaultdict(_Entry))
    # In bytes. None if it has gained a value since it was weighed.
    weight: int | None = None

    def move_to(self, at: Revision) -> None:
        """Free what is stale. A request that is still busy with an earlier revision frees nothing."""
        if self.at and at.leads_to(self.at):
            return
        self.kept.clear()
        if self.at and not self.at.leads_to(at):
            self.grown.clear()
        self.at = at


# By the project's primary key, the latest used last.
_shelves: dict[int, _Shelf] = {}
_lock = threading.Lock()


def revision(project: Project) -> Revision:
    """Read it in the same snapshot or turn as what will be kept under it."""
    with _lock:
        shelf = _shelf(project.pk)
    # A feed makes the log long, so the count goes on from the last entry counted. Acts commit in the order of keys.
    before, last = shelf.counted
    rows = _acts(project, last, before.latest) if last else []
    if not any(row.counted for row in rows):
        # This snapshot is older than that entry, or its turn was rolled back.
        before, rows = _NOTHING, _acts(project, 0, None)
    new = [row for row in rows if not row.counted]
    edits = [row for row in new if not row.adds]
    now = Revision(
        project.pk,
        *_longer(before.entries, before.latest, new),
        *_longer(before.edits, before.last_edit, edits),
        *_longer(before.rewrites, before.last_rewrite, [row for row in edits if row.action not in _NO_REWRITE]),
    )
    shelf.counted = now, max((row.last for row in rows), default=0)
    return now


@contextmanager
def reading(project: int) -> Iterator[None]:
    """A snapshot to load a project in. Its readers take turns, so that each finds what the one before it read."""
    with _lock:
        shelf = _shelf(project)
    # A transaction may hold the project's turn, and must not keep labels waiting behind another reader.
    with nullcontext() if connection.in_atomic_block else shelf.reading, snapshot(project):
        yield


def kept(at: Revision, name: Hashable, make: Callable[[], T], state: object = None) -> T:
    """What `make` gives. A `name` keeps the value of its latest `state`. Of many who ask at once, one makes it."""
    with _lock:
        entry = _shelf(at.project, at).kept[name]
    with entry.lock:
        if entry.at != at or entry.state != state:
            entry.value, entry.at, entry.state = make(), at, state
            _make_room(at.project)
        return entry.value


def grown(at: Revision, name: Hashable, catch_up: Callable[[T | None], T]) -> T:
    """What `catch_up` makes of its last value. It is given None if there is none, or a rewrite has outdated it."""
    with _lock:
        entry = _shelf(at.project, at).grown[name]
    with entry.lock:
        last = entry.value if entry.at and entry.at.leads_to(at) else None
        changed = entry.at != at
        entry.value, entry.at = catch_up(last), at
        if changed:
            _make_room(at.project)
        return entry.value


def _acts(project: Project, first: int, when: datetime | None) -> list[Any]:
    """The log's entries from the key `first` on, by kind. The one with that key and that time is `counted`."""
    acts = project.events.filter(pk__gte=first).exclude(action__in=_HARMLESS).values("action")
    adding = Q(action="imported", values__updated=0) & ~Q(values__has_key="marked_spent")
    kinds = acts.annotate(adds=adding, counted=Q(pk=first, created=when))
    totals = kinds.annotate(number=Count("pk"), latest=Max("created"), last=Max("pk"))
    return list(totals.values_list("action", "adds", "counted", "number", "latest", "last", named=True))


def _longer(length: int, latest: datetime | None, rows: list[Any]) -> tuple[int, datetime | None]:
    times = filter(None, [latest, *(row.latest for row in rows)])
    return length + sum(row.number for row in rows), max(times, default=None)


def _shelf(project: int, at: Revision | None = None) -> _Shelf:
    shelf = _shelves[project] = _shelves.pop(project) if project in _shelves else _Shelf()
    if at:
        shelf.move_to(at)
    return shelf


def _make_room(in_use: int) -> None:
    with _lock:
        _shelf(in_use).weight = None
        *others, _ = _shelves.items()
        # The one in use is weighed once another is used, and not for each value that it gains.
        for _, shelf in others:
            if shelf.weight is None:
                met: set[int] = set()
                shelf.weight = sum(weight(each.value, met) for each in (*shelf.grown.values(), *shelf.kept.values()))
        total = sum(shelf.weight or 0 for _, shelf in others)
        for project, shelf in others:
            if total > MAX_BYTES:
                total -= shelf.weight or 0
                del _shelves[project]
