"""A project's home, and the parts of other pages that say how far it has come."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from labeling import access
from labeling.models import Member, Project, Role
from reports.verdicts import next_steps
from reports.verdicts.views import report, steps


@require_safe
@access.requires(Role.AUDITOR, Role.ANNOTATOR)
def home(request: HttpRequest, member: Member) -> HttpResponseBase:
    """The report, or until there is one the steps that lead to it. An annotator's home is the desk."""
    project = member.project
    if not (member.reviews or member.audits):
        return redirect("label", project.slug)
    if any(map(next_steps.has_verdict, project.asked)) or project.frozen_reports.exists():
        return report.report(request, project.slug)
    return steps.page(request, member)


@require_safe
@access.requires(Role.REVIEWER)
def next_step(request: HttpRequest, member: Member) -> HttpResponse:
    """The header fetches it after the page, which therefore never waits for a verdict."""
    progress = next_steps.of(member)
    return render(request, "reports/verdicts/next_step.html", {"step": progress.next.step, "about": progress.about})


def _without_joining(user: User, slug: str) -> Member:
    """A site admin joins a project by opening it, but not by finding it in the list."""
    if user.is_superuser and not user.memberships.filter(project__slug=slug, removed=False).exists():
        return Member(project=get_object_or_404(Project, slug=slug), user=user, role=Role.ADMIN)
    return access.member_of(user, slug)


@require_safe
@access.requires(Role.AUDITOR, find=_without_joining)
def summary(request: HttpRequest, member: Member) -> HttpResponse:
    """The project's verdicts and next step, for its row in the list of projects."""
    return render(request, "reports/verdicts/summary.html", {"progress": next_steps.of(member)})
