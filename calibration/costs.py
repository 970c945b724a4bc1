"""What a run should cost, and what a call counts against its caps. All sums are US dollars."""

import math
import statistics
from dataclasses import astuple, dataclass
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from calibration.asking import Asking
from calibration.models import Judge, Reply, Run, Version
from calibration.providers import PROVIDERS
from calibration.providers.prices import Price
from kappadesk.domain.refusal import Refusal
from labeling import locking, log
from labeling.models import Case

SAMPLE = 100
_MEASURED_CALLS = 1000
_TOKEN_STEP = 100_000
# Until a version has answered: the tokens of a short reason, and of a reason after thinking.
_OUTPUT_GUESS = {False: 80, True: 1200}


class Charge(NamedTuple):
    """Dollars for the calls whose cost is known, and tokens for the rest."""

    cost: float = 0.0
    tokens: int = 0

    @classmethod
    def of(cls, price: Price | None, input_tokens: int, cached_tokens: int, output_tokens: int) -> "Charge":
        if price is None:
            return cls(tokens=input_tokens + output_tokens)
        return cls(price.of(input_tokens, cached_tokens, output_tokens))


@dataclass(frozen=True)
class Estimate:
    cases: int
    # For one case.
    input_tokens: int
    output_tokens: int
    # None where no price is known.
    price: Price | None

    @property
    def each(self) -> Charge:
        return Charge.of(self.price, self.input_tokens, 0, self.output_tokens)

    @property
    def cost(self) -> float:
        return self.cases * self.each.cost

    @property
    def cap(self) -> int:
        """The default cap: room for a poor estimate, none for a runaway."""
        return max(1, math.ceil(3 * self.cost)) if self.price else 5

    @property
    def token_cap(self) -> int:
        """The same for calls that have no price, rounded up to whole steps."""
        return _TOKEN_STEP * max(1, math.ceil(3 * self.cases * (self.input_tokens + self.output_tokens) / _TOKEN_STEP))


class Measured(NamedTuple):
    # Dollars for 1,000 cases; None where no price is known.
    per_thousand: float | None
    # The median time of a call; None before the first.
    seconds: float | None
    calls: int


def entered_price(version: Version) -> Price | None:
    entered = version.judge.prices.get(f"{version.provider} {version.model}")
    return Price(*entered) if entered else None


def price(version: Version) -> Price | None:
    """An admin's price, else the list price of the model that answered or, failing that, was asked for."""
    if entered := entered_price(version):
        return entered
    provider = PROVIDERS[version.provider]
    answered = Reply.objects.filter(run__version=version.pk).values_list("model", flat=True)[:1]
    return next(filter(None, map(provider.price, [*answered, version.model])), None)


def measured(version: Version) -> Measured:
    """From the latest replies that gave it a label. Prices entered since then apply to them too."""
    replies = Reply.objects.filter(run__in=version.runs.filter(trial=0)).order_by("-pk")[:_MEASURED_CALLS]
    rows = list(replies.values_list("seconds", "cost", "input_tokens", "cached_tokens", "output_tokens"))
    if not rows:
        return Measured(None, None, 0)
    entered, each = entered_price(version), []
    for _seconds, paid, *tokens in rows:
        # A server that reports no usage must not pass for free.
        each.append(entered.of(*tokens) if entered and (any(tokens) or not any(astuple(entered))) else paid)
    known = [cost for cost in each if cost is not None]
    per_thousand = 1000 * statistics.fmean(known) if known else None
    return Measured(per_thousand, statistics.median(row[0] for row in rows), len(rows))


def set_price(version: Version, new: Price, actor: str) -> None:
    """Sets the price of this version's model for its judge. Calls already paid for keep their cost."""
    if not all(0 <= amount <= 10_000 for amount in astuple(new)):
        raise Refusal("bad_price", _("A price is between 0 and 10,000 dollars for a million tokens."))
    with locking.turn(version.judge.project) as project:
        # What a call cost at the old price says nothing about the next.
        same_model = {"version__provider": version.provider, "version__model": version.model}
        Run.objects.filter(version__judge=version.judge_id, **same_model).update(dearest_cost=0, dearest_tokens=0)
        judge = Judge.objects.get(pk=version.judge_id)
        version.judge.prices = judge.prices | {f"{version.provider} {version.model}": astuple(new)}
        version.judge.save(update_fields=["prices"])
        log.record(
            project, actor, "price_changed", **judge.in_log, model=version.model, input=new.input, output=new.output
        )


def tokens_in(text: str) -> int:
    """A rough count for an unknown tokeniser: 3 bytes of UTF-8 a token suits figures and CJK, and is high for prose."""
    return len(text.encode(errors="replace")) // 3


def estimate(version: Version, cases: QuerySet[Case], count: int) -> Estimate:
    """For `count` cases like the first of these, at full price, with nothing cached."""
    fields = version.fields or version.judge.project.fields
    asking = Asking.of(version)
    sample = [tokens_in(asking.text(case.shown(fields))) for case in cases[:SAMPLE]] or [tokens_in(asking.text({}))]
    input_tokens = sum(sample) // len(sample)
    answers = Reply.objects.filter(run__version=version).values_list("output_tokens", "raw")[:SAMPLE]
    seen = [reported or tokens_in(raw) for reported, raw in answers]
    output_tokens = sum(seen) // len(seen) if any(seen) else _OUTPUT_GUESS[version.parameters.get("thinking", False)]
    return Estimate(count, input_tokens, output_tokens, price(version))
