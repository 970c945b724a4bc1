"""The Final labels page: from a part that passes, through its signature, to every case's label."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from labeling import access, jobs, queue
from labeling.models import Criterion, JobKind, Member, Role
from labeling.views.forms import refusal_shown
from labeling.views.jobs import follow
from reports.confident import choosing, in_force
from reports.confident.final_labels import STATES, FinalLabels, final_labels
from reports.loading.parts import assess, load_part
from reports.loading.studies import load_study
from reports.signoff import freezing
from reports.signoff.staleness import SignOffs


class SampleForm(forms.Form):
    count = forms.IntegerField(
        label=gettext_lazy("More cases for the sample"), min_value=1, max_value=queue.MOST_ADVANCED, initial=50
    )


class ReportForm(forms.Form):
    number = forms.IntegerField()


@require_safe
@access.requires(Role.AUDITOR)
def page(request: HttpRequest, member: Member) -> HttpResponse:
    final = final_labels(access.criterion_of(request, member.project))
    context = {
        "criterion": final.criterion,
        "standing": final.standing,
        "final": final,
        "states": [(STATES[state], count) for state, count in final.counts.items() if count],
        "done": len(final.label) - final.waiting,
        "offers": _offers(final),
        "form": SampleForm(),
        "purpose": freezing.last_purpose(member.project),
        "asked_for": sum(queue.advanced(member.project).values()),
    }
    return render(request, "reports/confident/final.html", context)


def _offers(final: FinalLabels) -> list[dict[str, Any]]:
    """For each judge, the next step toward being in force: a frozen verdict to use or sign, or a part to freeze."""
    loaded, sign_offs, used = load_study(final.criterion), SignOffs(final.criterion), final.standing
    offers: list[dict[str, Any]] = []
    for name, version in loaded.versions.items():
        own = [each for each in sign_offs.verdicts if each.version == version and each.verdict == "trustworthy"]
        latest, part = own[-1] if own else None, choosing.proposed(loaded, name)
        found = latest and in_force.of(latest, sign_offs)
        if found and not (found.lapse and found.lapse.cause != "not_approved"):
            if not (used and used.verdict == latest):
                offers.append({"name": name, "today": found.today, "verdict": latest, "signed": not found.lapse})
            # A part that has been frozen leaves nothing to offer but a wider one.
            if not (part and found.verdict.part and part.least < found.verdict.part.least):
                continue
        if part:
            offers.append({"name": name, "today": assess(load_part(part))})
    return offers


@require_POST
@access.requires(Role.REVIEWER)
def act(request: HttpRequest, member: Member) -> HttpResponse:
    project, given = member.project, request.POST
    criterion = access.criterion_of(request, project)
    with refusal_shown(request):
        if "freeze" in given:
            part = {"criterion": criterion.number, "part_of": given["freeze"], "purpose": given.get("purpose", "")}
            job = jobs.ask(JobKind.FREEZE, member.user, project, part, back=_page(criterion))
            return redirect(follow(request, job))
        if "use" in given:
            in_force.put(project, member.name, _number(ReportForm(given), "number"), criterion, given["use"])
            messages.success(request, _("It is in force. The desk now serves the cases that it leaves to people."))
        elif "end" in given:
            in_force.end(criterion, member.name)
            messages.info(request, _("Nothing is in force now. Every label that people gave is kept."))
        else:
            in_force.grow_sample(project, member.name, _number(SampleForm(given), "count"))
            messages.success(request, _("The desk serves those cases of the random sample first."))
    return redirect(_page(criterion))


def _number(form: forms.Form, name: str) -> int:
    """What the form rejects is passed on as 0, which is refused with its reason."""
    return form.cleaned_data[name] if form.is_valid() else 0


def _page(criterion: Criterion) -> str:
    return reverse("final", args=[criterion.project.slug]) + criterion.query
