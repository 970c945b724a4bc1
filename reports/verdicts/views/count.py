"""The count of labelled cases and the budget, which the desk and a project's first steps fetch after the page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from kappadesk.analysis import count_wording
from kappadesk.render.next_step import Action
from labeling import access, queue
from labeling.models import Member, Role
from reports.loading.studies import load_studies
from reports.verdicts import next_steps, progress


@require_safe
@access.requires(Role.AUDITOR, Role.ANNOTATOR)
def count(request: HttpRequest, member: Member) -> HttpResponse:
    project, reads_verdicts = member.project, member.reviews or member.audits
    each = list(
        map(progress.of, load_studies(project)) if reads_verdicts else map(progress.for_annotators, project.asked)
    )
    behind, overlap = progress.furthest_behind(each), queue.Overlap.of(project)
    context = {
        "progress": behind,
        "place": each.index(behind),
        "named": len({one.count.counted for one in each}) > 1,
        "reads_verdicts": reads_verdicts,
        "budget": behind.budget,
        "counted": behind.count.counted,
        "check": behind.spot_check,
        "left_out": [count_wording.cause(*one) for one in behind.count.left_out.items()],
        "minutes": progress.minutes(project, overlap, behind.budget.low, behind.budget.high),
        "size": project.size,
        "overlaps": overlap.percent > 0,
        "step": _step_away(member) if reads_verdicts and project.size else None,
    }
    return render(request, "reports/verdicts/count.html", context)


def _step_away(member: Member) -> Action | None:
    """The project's next step, once that is no longer to label."""
    step = next_steps.of(member).next.step
    return step if step.address and step.address != reverse("label", args=[member.project.slug]) else None
