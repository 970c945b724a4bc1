"""The verdict of a version that is not in force. It shows no case, so it spends none."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from calibration import states
from calibration.views.judges import version_of
from kappadesk.analysis.certification import assess_judges
from labeling import access
from labeling.models import Member, Role
from reports.loading.studies import load_study
from reports.verdicts import record


@require_safe
@access.requires(Role.REVIEWER)
def verdict(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    in_force = states.in_force(version.judge.criterion).filter(judge=judge_pk).first()
    context: dict[str, Any] = {"version": version, "in_force": in_force}
    if version.has_labels():
        loaded = load_study(version.judge.criterion, versions=[version])
        (judge,) = loaded.study.judges
        verdicts = assess_judges(loaded.study, version.judge.criterion.policy, loaded.project.seed)
        context |= {"verdict": verdicts[judge.name], "counts": record.cases_that_count(loaded, judge)}
    return render(request, "reports/tuning/version_verdict.html", context)
