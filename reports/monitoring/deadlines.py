"""When batches are due for their spot checks. This is the only way by which the clock reaches a verdict's batches."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from kappadesk.analysis.certification import OVERDUE, overdue
from kappadesk.study.batches import spoken_for
from kappadesk.study.rows import FIRST_BATCH
from kappadesk.study.study import Finding, Judge, Study
from labeling.models import Criterion
from reports.models import RequiredChecks


def required(criterion: Criterion) -> bool:
    return RequiredChecks.objects.filter(criterion=criterion).exists()


def by_batch(criterion: Criterion) -> dict[str, datetime]:
    """When each batch must be checked by, counted from its first case. Empty unless spot checks are turned on."""
    if not required(criterion):
        return {}
    project, wait = criterion.project, timedelta(days=criterion.policy.spot_check_days)
    arrivals = [(FIRST_BATCH, project.created), *project.batches.values_list("name", "created")]
    return {name: arrived + wait for name, arrived in arrivals}


def passed(criterion: Criterion) -> list[str]:
    """The batches whose time is up, checked or not."""
    now = timezone.now()
    return [name for name, deadline in by_batch(criterion).items() if deadline <= now]


def findings(criterion: Criterion, study: Study, judge: Judge, late: list[str]) -> tuple[Finding, ...]:
    """`late` is from `passed`. Certification leaves out the batches that the verdict turns out to rest on."""
    due = Finding(OVERDUE, {"batches": late, "days": criterion.policy.spot_check_days}, "gated")
    return overdue(study, replace(judge, findings=(due,)), spoken_for(study, judge)) if late else ()
