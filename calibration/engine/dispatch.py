"""Keeps a run's calls in flight, on an event loop in a thread of its own, so that no database wait delays one."""

import asyncio
import logging
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Self

from calibration.costs import Charge
from calibration.engine import throttle
from calibration.engine.budget import Budget
from calibration.engine.call import Attempt, Caller, Job
from calibration.providers.faults import FATAL, Cause, Coded, Fault

# A silence is told once it is this long, and twice as long as the slowest answer so far.
SILENCE_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Permit:
    """What the database last allowed."""

    slots: int = 0
    cap: Charge = field(default_factory=Charge)
    # By time.monotonic(). Past it the lease may be another worker's, and no call begins.
    until: float = 0.0


class Dispatcher:
    """Its public methods and attributes are for other threads. All else runs on the loop."""

    def __init__(self, caller: Caller, pace: throttle.Pace, budget: Budget) -> None:
        self.caller, self.pace = caller, pace
        self.in_flight = 0
        # Why no further call will be made.
        self.stop_reason: Coded = {}
        # Set when the calls are waiting for attempts to be stored, or for more jobs.
        self.wanted = threading.Event()
        self._permit, self._permit_lock = Permit(), threading.Lock()
        self._jobs: deque[Job] = deque()
        self._attempts: deque[Attempt] = deque()
        self._fed = self._tried = self._made = self._stored = 0
        self._all_fed = False
        self._budget, self._answered = budget, False
        self._silent_since = self._slowest = 0.0
        self._calls: set[asyncio.Task[None]] = set()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="calls", daemon=True)
        self._connected = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    @property
    def queued(self) -> int:
        return len(self._jobs)

    def allow(self, permit: Permit) -> int:
        """Returns the most calls that can be in flight from now until the next permit."""
        with self._permit_lock:
            self._permit = permit
            most = max(self.in_flight, permit.slots)
        self._loop.call_soon_threadsafe(self._launch)
        return most

    def feed(self, jobs: list[Job], *, last: bool) -> None:
        self._fed += len(jobs)
        self._all_fed = last
        self._jobs.extend(jobs)
        self._loop.call_soon_threadsafe(self._launch)

    def take(self) -> list[Attempt]:
        return [self._attempts.popleft() for _ in range(len(self._attempts))]

    def stored(self, count: int) -> None:
        self._stored += count

    def waiting(self) -> Coded:
        """What holds the run up, if anything does."""
        now = time.monotonic()
        if paused := self.pace.pause(now):
            return paused
        silence = now - self._silent_since
        if self.in_flight and silence > max(SILENCE_SECONDS, 2 * self._slowest):
            return {"code": "silent", "wait": round(silence), "timeout": self.caller.provider.timeout}
        return self.pace.trouble()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        except Exception as fault:
            # Only its kind is told, since the message may hold a proxy's password.
            self.stop_reason = {"code": "no_client", "error": type(fault).__name__}

    async def _serve(self) -> None:
        async with self.caller.connected():
            self._connected = True
            self._launch()
            await self._closing.wait()
            self._connected = False
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)

    def _launch(self) -> None:
        now = time.monotonic()
        with self._permit_lock:
            permit = self._permit
            if self.stop_reason or not self._connected or not self.pace.paused_until <= now < permit.until:
                return
            # Until one answer has named its host, a second call could go to another.
            unpinned = self.caller.provider.routes and not (self.caller.host or self._answered)
            window = self.pace.window if self._budget.measured and not unpinned else 1
            while self._jobs and self.in_flight < min(permit.slots, window):
                # Answers in memory die with the process, so only so many may wait for the database.
                if self._made - self._stored >= 4 * permit.slots:
                    self.wanted.set()
                    return
                tokens = self.caller.input_tokens(self._jobs[0])
                if objection := self._budget.objection(tokens, permit.cap):
                    # Calls in flight may yet cost less than the room that is kept for them.
                    if not self.in_flight:
                        self.stop_reason = objection
                        self.wanted.set()
                    return
                if not self.in_flight:
                    self._silent_since = now
                self.in_flight += 1
                self._budget.began(tokens)
                call = self._loop.create_task(self._call(self._jobs.popleft(), tokens))
                self._calls.add(call)
                call.add_done_callback(self._calls.discard)

    async def _call(self, job: Job, tokens: int) -> None:
        began = time.monotonic()
        self._tried += not job.attempts
        try:
            attempt = await self.caller.ask(job)
        except Exception:
            logger.exception("A case could not be judged.")
            attempt = Attempt(job, fault=Fault(Cause.UNREADABLE, "own_fault"))
        self._silent_since = time.monotonic()
        if attempt.fault and attempt.fault.may_be_billed:
            # The model may have finished it all the same, and the provider will not say what that cost.
            attempt.charge = self._budget.dearest
        self._budget.ended(tokens, attempt.charge if attempt.reading or any(attempt.charge) else None)
        if attempt.completion:
            self._answered, self._slowest = True, max(self._slowest, attempt.seconds)
        if fault := attempt.fault:
            if fault.cause in FATAL and not fault.sure and self.pace.proven:
                # This version has answered before, so blame the case. If the fault is general, later cases fail too and
                # stop the run.
                fault.cause = Cause.REJECTED
            attempt.final = self._ends_with(fault, job, began)
        elif attempt.reading:
            self._stop(self.pace.labelled(on_scale=self.caller.scale.match(attempt.reading.label) is not None))
        if attempt.final or any(attempt.charge):
            self._attempts.append(attempt)
            self._made += 1
        self.in_flight -= 1
        self._launch()
        if not self.in_flight or len(self._attempts) >= self._permit.slots:
            self.wanted.set()

    def _ends_with(self, fault: Fault, job: Job, began: float) -> bool:
        """Whether this fault is the case's last word. If not, the case is asked again or left waiting."""
        if fault.cause in FATAL:
            reason = fault.as_reason("fatal", prefix=self.caller.provider.name.upper())
            self._stop(reason | (self._about_host() if fault.cause == Cause.SETUP else {}))
            return False
        now = time.monotonic()
        reason = self.pace.failed(fault, job.case, began, now, untried=not self._all_fed or self._tried < self._fed)
        if reason:
            self._stop(reason | self._about_host())
        if self.pace.paused_until > now:
            self._loop.call_later(self.pace.paused_until - now + 0.001, self._launch)
        job.attempts += 1
        job.used_up += 1 / throttle.ATTEMPTS.get(fault.cause, 1)
        if job.used_up > 0.999:
            return True
        self._loop.call_later(throttle.backoff(job.attempts), self._try_again, job)
        return False

    def _try_again(self, job: Job) -> None:
        self._jobs.append(job)
        self._launch()

    def _stop(self, reason: Coded) -> None:
        self.stop_reason = self.stop_reason or reason

    def _about_host(self) -> Coded:
        """What a reason adds when the run's host may be to blame."""
        return {"host": self.caller.host, "leaves_host": not self.caller.parameters.host} if self.caller.host else {}
