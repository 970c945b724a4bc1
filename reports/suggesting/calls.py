"""A search's calls, made by the engine that makes a run's: the same client, throttle, retries and caps."""

import time
from collections.abc import Sequence
from dataclasses import replace

from calibration import costs
from calibration.asking import Asking
from calibration.costs import Charge, Estimate
from calibration.engine.budget import Budget
from calibration.engine.call import Attempt, Caller, Job
from calibration.engine.dispatch import Dispatcher, Permit
from calibration.engine.throttle import Pace
from calibration.models import Purpose, Run, Version
from calibration.prompts import Content
from calibration.providers import PROVIDERS
from calibration.providers.prices import Price
from reports.suggesting.lease import Halt, Lease

_WAIT_SECONDS = 0.05


def at_most(version: Version, input_tokens: int) -> Estimate:
    """A call whose reply uses its whole token limit. A new prompt can make replies longer than any so far."""
    return Estimate(1, input_tokens, version.parameters["max_tokens"], costs.price(version))


class Model:
    """The judge or the writer. `role` says which in the reason for a halt."""

    def __init__(self, role: str, version: Version, lease: Lease) -> None:
        self._role, self._lease, self._provider = role, lease, PROVIDERS[version.provider]
        last = version.runs.filter(purpose=Purpose.LABEL).order_by("pk").last() if version.pk else None
        host = version.parameters["host"] or (last.next_host if last else "")
        # Never stored. It carries what the engine has learned of the server from one batch to the next.
        self._run = Run(version=version, trial=1, host=host, changes={})
        # In dollars. A provider may charge more than the price that is known.
        self._dearest = last.dearest_cost if last else 0.0
        self._pace = Pace(self._provider.concurrency, proven=bool(last and last.labelled))
        self._at_most, self._answered = at_most(version, 0), False
        # The dollars, and the tokens in and out, of the calls that have had a cost.
        self._paid, self._tokens_in, self._tokens_out = 0.0, 0, 0

    def ask(self, asking: Asking, contents: Sequence[Content]) -> list[Attempt]:
        """The last attempt at each, in order. Raises Halt at a cap, a cancel or a fault that stops a run."""
        # With no price to go by, the first call goes alone: its reply may state a cost.
        alone = 0 if self._at_most.price or self._answered else 1
        return [each for some in (contents[:alone], contents[alone:]) if some for each in self._ask(asking, some)]

    def _ask(self, asking: Asking, contents: Sequence[Content]) -> list[Attempt]:
        caller, lease = Caller(self._run, asking), self._lease
        jobs = [Job(place, place, content) for place, content in enumerate(contents)]
        # The budget adds what a call has beyond the shortest.
        estimate = replace(self._at_most, input_tokens=min(map(caller.input_tokens, jobs)), price=self._price())
        dearest = Charge(max(estimate.each.cost, self._dearest), estimate.each.tokens)
        ended: dict[int, Attempt] = {}
        lease.renew(self._provider, {}, now=True)
        with Dispatcher(caller, self._pace, Budget(lease.used, dearest, estimate)) as calls:
            calls.feed(jobs, last=True)
            try:
                while len(ended) < len(jobs):
                    calls.allow(lease.permit)
                    calls.wanted.wait(_WAIT_SECONDS)
                    calls.wanted.clear()
                    if calls.stop_reason:
                        raise Halt(calls.stop_reason | {"role": self._role})
                    ended |= {each.job.question: each for each in self._take(calls) if each.final}
                    lease.renew(self._provider, (waiting := calls.waiting()) and waiting | {"role": self._role})
            except Halt:
                # A call that was dropped would be billed all the same, and nobody could say for how much.
                calls.allow(Permit())
                while calls.in_flight:
                    time.sleep(_WAIT_SECONDS)
                self._take(calls)
                raise
        self._run.host, self._run.changes = caller.host, caller.changes
        return [ended[place] for place in range(len(jobs))]

    def _take(self, calls: Dispatcher) -> list[Attempt]:
        """The attempts that have ended since the last time, each counted against the caps."""
        attempts = calls.take()
        for attempt in attempts:
            self._lease.count(attempt.charge)
            self._dearest = max(self._dearest, attempt.charge.cost)
            if reply := attempt.completion:
                self._answered = True
                if attempt.charge.cost:
                    self._paid += attempt.charge.cost
                    self._tokens_in += reply.input_tokens or calls.caller.input_tokens(attempt.job)
                    self._tokens_out += reply.output_tokens or max(1, costs.tokens_in(reply.content))
        calls.stored(len(attempts))
        return attempts

    def _price(self) -> Price | None:
        """The known price, or else one that cannot be too low: as if all was paid for input, and again for output."""
        if self._at_most.price or not self._paid:
            return self._at_most.price
        reading, writing = (1e6 * self._paid / tokens for tokens in (self._tokens_in, self._tokens_out))
        return Price(reading, reading, writing)
