"""A search's calls, made by the engine that makes a run's: the same client, throttle, retries and caps."""

from collections.abc import Sequence
from dataclasses import replace

from calibration import costs
from calibration.asking import Asking
from calibration.costs import Charge, Estimate
from calibration.engine.budget import Budget
from calibration.engine.call import Attempt, Caller, Job
from calibration.engine.dispatch import Dispatcher
from calibration.engine.throttle import Pace
from calibration.models import Purpose, Run, Version
from calibration.prompts import Content
from calibration.providers import PROVIDERS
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
        # In dollars. A provider may state what a call cost although no price is known beforehand.
        self._dearest = last.dearest_cost if last else 0.0
        self._pace = Pace(self._provider.concurrency, proven=bool(last and last.labelled))
        self._at_most = at_most(version, 0)

    def ask(self, asking: Asking, contents: Sequence[Content]) -> list[Attempt]:
        """The last attempt at each, in order. Raises Halt at a cap, a cancel or a fault that stops a run."""
        caller, lease = Caller(self._run, asking), self._lease
        jobs = [Job(place, place, content) for place, content in enumerate(contents)]
        # The budget adds what a call has beyond the shortest.
        estimate = replace(self._at_most, input_tokens=min(map(caller.input_tokens, jobs)))
        dearest = Charge(max(estimate.each.cost, self._dearest), estimate.each.tokens)
        budget = Budget(lease.used, dearest, estimate)
        ended: dict[int, Attempt] = {}
        lease.renew(self._provider, {}, now=True)
        with Dispatcher(caller, self._pace, budget) as calls:
            calls.feed(jobs, last=True)
            while len(ended) < len(jobs):
                calls.allow(lease.permit)
                calls.wanted.wait(_WAIT_SECONDS)
                calls.wanted.clear()
                # Read before the attempts are taken, so that none is left uncounted.
                halted = bool(calls.stop_reason) and not calls.in_flight
                attempts = calls.take()
                for attempt in attempts:
                    lease.count(attempt.charge)
                    self._dearest = max(self._dearest, attempt.charge.cost)
                calls.stored(len(attempts))
                ended |= {attempt.job.question: attempt for attempt in attempts if attempt.final}
                if halted:
                    raise Halt(calls.stop_reason | {"role": self._role})
                lease.renew(self._provider, (waiting := calls.waiting()) and waiting | {"role": self._role})
        self._run.host, self._run.changes = caller.host, caller.changes
        return [ended[place] for place in range(len(jobs))]
