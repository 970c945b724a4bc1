"""One worker's turn at a run: from taking its lease until it ends, is cancelled, or the worker stops."""

import logging
import math
import threading
import time
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from calibration import costs
from calibration.costs import Charge
from calibration.engine.budget import Budget
from calibration.engine.call import Attempt, Caller
from calibration.engine.dispatch import Dispatcher, Permit
from calibration.engine.store import Store
from calibration.engine.throttle import Pace
from calibration.models import Run
from calibration.providers import PROVIDERS
from labeling.models import Case

# Answers are stored in batches, since each commit syncs the disk and holds SQLite's one write lock.
STORE_SECONDS = 0.1
RENEW_SECONDS = 0.5
# How long a stopping worker waits for the calls in flight.
GRACE_SECONDS = 8
_MOST_IN_HAND = 4096

logger = logging.getLogger(__name__)
# A lease can run out while its holder waits for the database. This process then knows better than to take it again.
_driven: dict[int, object] = {}


def drive(run_pk: int, stopping: threading.Event | None = None) -> None:
    """Work on the run for as long as there is work. Returns at once if another worker has it."""
    mine = object()
    if _driven.setdefault(run_pk, mine) is not mine:
        return
    try:
        run = Run.objects.select_related("version__judge__project").filter(pk=run_pk).first()
        if run is None or PROVIDERS[run.version.provider].lacks or (stopping and stopping.is_set()):
            return
        store = Store(run)
        if not store.claim():
            return
        try:
            Driver(store, stopping or threading.Event()).work()
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            # Left running, it would be swept up and paid for again, without end.
            logger.exception("Run %s met a fault.", run_pk)
            store.release({"code": "own_fault"})
    except (OperationalError, InterfaceError) as fault:
        logger.warning("Run %s waits for the database: %s", run_pk, " ".join(str(fault).split()))
    finally:
        del _driven[run_pk]


class Driver:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        run = store.run
        self._store, self._stopping = store, stopping
        first = Case.objects.filter(pk__in=run.questions.filter(cause="").order_by("pk").values("case")[:10])
        used, dearest = Charge(run.cost, run.unpriced_tokens), Charge(run.dearest_cost, run.dearest_tokens)
        budget = Budget(used, dearest, costs.estimate(run.version, first, 1))
        pace = Pace(run.concurrency, proven=store.proven(), reached=run.done > 0)
        self._calls = Dispatcher(Caller(run), pace, budget)
        self._permit = Permit()
        self._unstored: list[Attempt] = []
        # Jobs that were read and have no stored end yet.
        self._in_hand = 0
        self._all_read = self._winding_down = self._outage = False
        self._renewed_at, self._leave_by = -math.inf, math.inf

    def work(self) -> None:
        with self._calls:
            while not self._step():
                self._calls.wanted.wait(STORE_SECONDS)
                self._calls.wanted.clear()

    def _step(self) -> bool:
        """Returns whether the turn is over. While the database is away, answers wait in memory and no call begins."""
        if self._stopping.is_set() and self._leave_by == math.inf:
            self._leave_by = time.monotonic() + GRACE_SECONDS
            self._wind_down()
        try:
            over = self._keep_books()
        except (OperationalError, InterfaceError) as fault:
            if not self._outage:
                logger.warning("Run %s waits for the database: %s", self._store.run.pk, " ".join(str(fault).split()))
            self._outage, self._renewed_at = True, -math.inf
            self._calls.allow(Permit())
            connection.close()
            time.sleep(0.5)
            return time.monotonic() > self._leave_by
        self._outage = False
        return over

    def _keep_books(self) -> bool:
        calls = self._calls
        # Read before the attempts are taken: a call that ends in between is then stored by the next step.
        halted = (self._winding_down or bool(calls.stop_reason)) and not calls.in_flight
        self._store_attempts()
        if halted or (self._all_read and not self._in_hand) or time.monotonic() > self._leave_by:
            self._store.release(calls.stop_reason, host=calls.caller.host, changes=calls.caller.changes)
            return True
        if time.monotonic() - self._renewed_at >= RENEW_SECONDS:
            self._renew()
        if not self._winding_down:
            self._read_ahead()
            calls.allow(self._permit)
        return False

    def _store_attempts(self) -> None:
        self._unstored += self._calls.take()
        if self._unstored:
            self._store.add(self._unstored)
            self._calls.stored(len(self._unstored))
            self._in_hand -= sum(attempt.final for attempt in self._unstored)
            self._unstored = []

    def _renew(self) -> None:
        calls, now = self._calls, time.monotonic()
        learned: dict[str, Any] = {"host": calls.caller.host, "changes": calls.caller.changes}
        granted = self._store.renew(calls.allow(self._permit), reason=calls.waiting(), **learned)
        self._renewed_at = now
        if granted is None:
            self._wind_down()
        elif not self._winding_down:
            self._permit = Permit(*granted, until=now + settings.RUN_LEASE_SECONDS)

    def _wind_down(self) -> None:
        self._winding_down, self._permit = True, replace(self._permit, slots=0)
        self._calls.allow(self._permit)

    def _read_ahead(self) -> None:
        ahead = max(16, 3 * self._permit.slots)
        if not self._all_read and self._calls.queued < ahead and self._in_hand < _MOST_IN_HAND:
            jobs = self._store.next_jobs(ahead)
            self._in_hand += len(jobs)
            self._all_read = len(jobs) < ahead
            self._calls.feed(jobs, last=self._all_read)
