"""How a criterion is monitored, as plain data for the page, the command and the API."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _

from calibration import amounts
from calibration.models import Judge
from kappadesk.domain.refusal import Refusal
from labeling import batches, locking
from labeling.models import Criterion
from reports.models import AutoRun
from reports.monitoring import allowance, auto_runs, deadlines, overdue, restarting, webhook


def current(criterion: Criterion) -> dict[str, Any]:
    return {
        "batch_days": criterion.project.batch_days,
        "spot_checks": deadlines.required(criterion),
        "spot_check_days": criterion.policy.spot_check_days,
        "webhook": webhook.is_set(),
        "judges": {judge.name: of_judge(judge) for judge in criterion.judges.filter(retired=None).order_by("name")},
    }


def of_judge(judge: Judge) -> dict[str, Any]:
    """`monthly_cap` is None unless it runs by itself. `waits` says why new cases are not being run, if they are not."""
    setting = AutoRun.objects.filter(judge=judge).first()
    return {
        "monthly_cap": setting.monthly_cap if setting else None,
        "spent": allowance.spent(judge),
        "waits": setting.obstacle.get("text", "") if setting else "",
    }


def change(
    criterion: Criterion,
    actor: str,
    *,
    batch_days: int | None = None,
    spot_checks: bool | None = None,
    restart: str | None = None,
    reason: str = "",
    caps: Mapping[str, float | None] = {},
) -> None:
    """All of it, or on a Refusal none. `caps` are by judges' names; None stops that judge running by itself.

    `restart` names a judge whose alarm's cause is gone.
    """
    named = {*caps} if restart is None else {*caps, restart}
    judges = {judge.name: judge for judge in criterion.judges.filter(name__in=named)}
    if unknown := named - judges.keys():
        raise Refusal("no_such_judge", _("There is no judge called “{judge}”."), judge=min(unknown))
    if restart is not None:
        locking.before_revising(criterion.project)
    with locking.turn(criterion.project):
        if restart is not None:
            restarting.restart(judges[restart], actor, reason)
        if batch_days is not None:
            batches.set_days(criterion.project, batch_days, actor)
        if spot_checks is not None:
            overdue.set_spot_checks(criterion, spot_checks, actor, reason)
        for name, dollars in caps.items():
            auto_runs.set_cap(judges[name], dollars, actor)


def in_words(found: dict[str, Any]) -> Iterator[str]:
    """What `current` gave."""
    yield _("Days that a batch stays open: {batch_days}.").format(**found)
    on = _("Spot checks are on. Days until an unchecked batch gates the verdict: {spot_check_days}.")
    yield on.format(**found) if found["spot_checks"] else _("Spot checks are off: an unchecked batch gates nothing.")
    for name, own in found["judges"].items():
        if own["monthly_cap"] is not None:
            sentence = _("{judge} runs by itself, and has spent {spent} of {cap} this month. {waits}")
            spent, cap = amounts.dollars(own["spent"]), amounts.dollars(own["monthly_cap"])
            yield sentence.format(judge=name, spent=spent, cap=cap, waits=own["waits"]).strip()
    yield _("A webhook is set.") if found["webhook"] else _("No webhook is set.")
