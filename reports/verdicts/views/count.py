"""The count of labelled cases and the budget, as the desk fetches them and other pages include them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kappadesk.analysis import count_wording
from labeling import access
from labeling.models import Member, Role
from reports.loading.studies import load_studies
from reports.verdicts import progress
from reports.verdicts.progress import Progress


@access.requires(Role.ANNOTATOR)
def count(request: HttpRequest, member: Member) -> HttpResponse:
    each = list(map(progress.of if member.reviews else progress.for_annotators, load_studies(member.project)))
    behind = progress.furthest_behind(each)
    at_the_desk = {"place": each.index(behind), "named": len(each) > 1, "at_the_desk": True}
    return render(request, "reports/verdicts/count.html", context(behind) | at_the_desk)


def context(found: Progress) -> dict[str, Any]:
    project = found.criterion.project
    return {
        "progress": found,
        "budget": found.budget,
        "counted": found.count.counted,
        "left_out": [count_wording.cause(*each) for each in found.count.left_out.items()],
        "minutes": progress.minutes(project, found.budget.low, found.budget.high),
        "size": project.size,
    }
