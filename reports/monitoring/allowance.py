"""What a judge may still spend this month on runs that nobody starts by hand. All sums are US dollars."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import amounts, costs
from calibration.models import Judge, Run, Version
from calibration.providers import PROVIDERS
from calibration.providers.prices import Price
from calibration.providers.provider import Parameters
from kappadesk.domain.refusal import Refusal
from labeling.models import Case
from reports.models import AutoRun


class Limits(NamedTuple):
    """What a run may add to its cost and to its tokens of no known cost, and how many calls it may have in flight."""

    cap: float
    token_cap: int
    concurrency: int


def month_began() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def spent(judge: Judge, *, promised: bool = False) -> float:
    """By all the judge's runs that went on this month, whatever their version or purpose and whoever started them.

    A run that began last month counts whole. With `promised`, one that is under way counts up to its cap.
    """
    this_month = Q(ended=None) | Q(ended__gte=month_began())
    total = 0.0
    for run in Run.objects.filter(this_month, version__judge=judge).select_related("version__judge"):
        price = costs.price(run.version) if run.unpriced_tokens else None
        cost = run.cost + (run.unpriced_tokens * _dearest_token(price) if price else 0)
        total += max(cost, run.cap) if promised and run.running else cost
    return total


def known_price(version: Version) -> Price:
    if (price := costs.price(version)) is None:
        sentence = _("No price is known for {model}, so no cap in dollars could hold. Enter it on the judge’s page.")
        raise Refusal("no_price", sentence, model=version.model)
    return price


def limits(version: Version, cases: QuerySet[Case], runs: int = 1, least: int = 1) -> Limits | None:
    """For each of so many runs on cases like these. None if the judge has no monthly cap.

    Raises Refusal unless what is left of that cap would pay for the `least` number of cases in each run.
    A run's own cap goes by the calls so far, so room is left for every call in flight to reach its token limit.
    """
    setting = AutoRun.objects.filter(judge=version.judge_id).first()
    if setting is None:
        return None
    price, estimate = known_price(version), costs.estimate(version, cases, 1)
    room = (setting.monthly_cap - spent(version.judge, promised=True)) / runs
    longest_reply = version.parameters.get("max_tokens", Parameters.max_tokens)
    dearest = version.runs.order_by("pk").values_list("dearest_cost", flat=True).last() or 0
    worst = max(dearest, price.of(2 * estimate.input_tokens, 0, longest_reply))
    most = PROVIDERS[version.provider].concurrency
    concurrency = max(1, min(most, int(room / 4 / worst))) if worst else most
    cap = room - concurrency * worst
    if cap <= least * max(estimate.cost, dearest):
        if spent(version.judge) < spent(version.judge, promised=True):
            raise Refusal("others_running", _("What is left of the month’s cap is held by a run that is under way."))
        sentence = _("The next call could pass the cap of {cap} for the month. Raise it, or wait for next month.")
        raise Refusal("monthly_cap", sentence, cap=amounts.dollars(setting.monthly_cap))
    return Limits(cap, max(1, int(cap / max(_dearest_token(price), 1e-9))), concurrency)


def _dearest_token(price: Price) -> float:
    return max(price.input, price.output) / 1e6
