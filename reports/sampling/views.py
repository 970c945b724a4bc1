"""The page on which guided sampling is weighed up, turned on and followed, and other requests to the queue."""

from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from labeling import access, queue
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.loading.studies import load_studies
from reports.sampling import guidance, spot_checks


@require_safe
@access.requires(Role.REVIEWER)
def sampling(request: HttpRequest, member: Member) -> HttpResponse:
    state = guidance.state(load_studies(member.project))
    return render(request, "reports/sampling/sampling.html", {"state": state})


@require_safe
@access.requires(Role.REVIEWER)
def offer(request: HttpRequest, member: Member) -> HttpResponse:
    """The report fetches it after the page."""
    return render(request, "reports/sampling/offer.html", {"offer": guidance.offer(load_studies(member.project))})


@require_POST
@access.requires(Role.ADMIN)
def turn_on(request: HttpRequest, member: Member) -> HttpResponse:
    with refusal_shown(request):
        guidance.turn_on(member.project, member.user.username)
        messages.success(request, _("The queue now follows the plan."))
    return redirect("sampling", member.project.slug)


@require_POST
@access.requires(Role.ADMIN)
def turn_off(request: HttpRequest, member: Member) -> HttpResponse:
    guidance.turn_off(member.project, member.user.username)
    messages.success(request, _("The queue is back in its random order. Figures are still weighted."))
    return redirect("sampling", member.project.slug)


def ask_for_comparison(request: HttpRequest, member: Member, wanted: Mapping[str, int]) -> None:
    """Put first in the queue the labels that a comparison lacks, and say how many."""
    if needed := sum(min(count, queue.MOST_ADVANCED) for count in wanted.values()):
        spot_checks.ask_for(member.project, member.name, wanted)
        done = ngettext(
            "The queue now begins with {n:,} case for this comparison. Compare again once it is labelled.",
            "The queue now begins with {n:,} cases for this comparison. Compare again once they are labelled.",
            needed,
        )
        messages.success(request, done.format(n=needed))
    else:
        messages.info(request, _("This comparison needs no more labels."))
