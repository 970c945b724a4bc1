"""One call about one case. Only making a Caller touches the database."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from calibration import aml_rules, costs, prompts, replies
from calibration.asking import Asking
from calibration.costs import Charge
from calibration.models import Reply, Run
from calibration.providers import PROVIDERS, confidence, ollama, prices
from calibration.providers.client import Client, changed
from calibration.providers.completions import BilledFault, Completion
from calibration.providers.endpoint import Endpoint
from calibration.providers.faults import Cause, Fault
from calibration.providers.provider import Parameters
from calibration.providers.rules import Rules
from kappadesk.domain.messages import ENGLISH
from kappadesk.domain.text import storable

# A server may break on one case's token probabilities every time, so its later attempts go without them.
_ATTEMPTS_WITH_PROBABILITIES = 3


@dataclass
class Job:
    question: int
    case: int
    content: prompts.Content
    attempts: int = 0
    # The share that it has used of the attempts that it is allowed. Each kind of fault allows its own number.
    used_up: float = 0.0


@dataclass
class Attempt:
    """Either a reading or a fault. A fault has a completion too if the call was answered, and so paid for."""

    job: Job
    reading: replies.Reading | None = None
    fault: Fault | None = None
    completion: Completion | None = None
    charge: Charge = field(default_factory=Charge)
    seconds: float = 0.0
    # False for a fault after which the case still waits.
    final: bool = True


class Caller:
    def __init__(self, run: Run, asking: Asking | None = None) -> None:
        """`asking` is what to send in place of the version's own messages."""
        version = run.version
        self.provider, self.model, self.host = PROVIDERS[version.provider], version.model, run.host
        self.scale, self.parameters = version.scale, Parameters(**version.parameters)
        self._asking = asking or Asking.of(version)
        self._entered_price = costs.entered_price(version)
        # What the server has wanted otherwise than the version asks. See Client.changes.
        self.changes: dict[str, Any] = dict(run.changes)
        # A recheck is there to find out whether the model has changed, so only a run for labels holds to one.
        self._one_model = self.provider.routes and run.trial == 0
        answered = Reply.objects.filter(run__version=run.version_id, run__trial=0).order_by("pk")
        self._first_model = answered.values_list("model", flat=True).first() if self._one_model else None

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with Client(self.provider) as self._client:
            yield

    def input_tokens(self, job: Job) -> int:
        return costs.tokens_in(self._asking.text(job.content))

    async def ask(self, job: Job) -> Attempt:
        attempt, began = Attempt(job), time.monotonic()
        try:
            if not job.content:
                raise Fault(Cause.NO_CONTENT)
            attempt.completion = await self._complete(job)
            self._check_model(attempt.completion)
            if attempt.completion.fingerprint == ollama.FINGERPRINT:
                ollama.check_read_whole(attempt.completion, self._asking.text(job.content))
            attempt.reading = self._read(attempt.completion, job)
        except Fault as fault:
            # The traceback would keep the whole response alive.
            attempt.fault = fault.with_traceback(None)
            if isinstance(fault, BilledFault):
                attempt.completion = fault.completion
        if attempt.completion:
            once, times = self._charge(attempt.completion, job), attempt.completion.times_billed
            attempt.charge = Charge(times * once.cost, times * once.tokens)
            # They are many times the size of the reply, and would wait in memory for the database.
            attempt.completion = replace(attempt.completion, tokens=())
        attempt.seconds = time.monotonic() - began
        return attempt

    async def _complete(self, job: Job) -> Completion:
        if isinstance(self.provider, Rules):
            return self._by_rules(job)
        if isinstance(self.provider, Endpoint):
            return await self._client.complete(
                self.provider.question(self.model, job.content, self.scale), self.parameters
            )
        return await self._by_model(job)

    def _by_rules(self, job: Job) -> Completion:
        label, reason = aml_rules.read(dict(job.content), aml_rules.language_of(self.scale) or ENGLISH)
        return Completion(storable(json.dumps({"reason": reason, "label": label}, ensure_ascii=False)), cost=0)

    async def _by_model(self, job: Job) -> Completion:
        messages = self._asking.messages(job.content)
        request = self.provider.request(self.model, messages, self.parameters, self._asking.schema, self.host)
        if job.attempts >= _ATTEMPTS_WITH_PROBABILITIES:
            request = changed(request, {"logprobs": None})
        completion = await self._client.complete(request, self.parameters)
        # A new dict, since another thread stores it.
        self.changes = self.changes | self._client.changes
        if self.provider.routes and completion.host and not self.host:
            self.host = await self._client.host_slug(self.model, completion.host)
        return completion

    def _read(self, completion: Completion, job: Job) -> replies.Reading:
        reading = self._asking.read(completion, job.content)
        if reading.confidence is not None:
            return reading
        return replace(
            reading, confidence=confidence.of_tokens(completion.tokens, reading.written, reading.lead, self.scale)
        )

    def _check_model(self, completion: Completion) -> None:
        if self._one_model and completion.model:
            first = self._first_model = self._first_model or completion.model
            if not self.provider.same_model(first, completion.model):
                raise Fault(Cause.OTHER_MODEL, "other_model", first=first, second=completion.model)

    def _charge(self, completion: Completion, job: Job) -> Charge:
        if completion.cost is not None:
            return Charge(completion.cost)
        # A server that reports no usage must not slip under the cap.
        input_tokens = completion.input_tokens or self.input_tokens(job)
        output_tokens = completion.output_tokens or costs.tokens_in(completion.content + completion.reasoning)
        if self._entered_price is None:
            tokens = {"input_tokens": input_tokens, "output_tokens": output_tokens}
            tokens["cache_read_tokens"] = cached = min(completion.cached_tokens, input_tokens)
            tokens["cache_write_tokens"] = min(completion.written_tokens, input_tokens - cached)
            # The reply's own name first: an Azure deployment may be called anything.
            for model in (completion.model, self.model):
                cost = prices.cost(self.provider.price_list, self.provider.listed_id(model), prices.now(), **tokens)
                if cost is not None:
                    return Charge(cost)
        return Charge.of(self._entered_price, input_tokens, completion.cached_tokens, output_tokens)
