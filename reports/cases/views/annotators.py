from collections import defaultdict
from statistics import median

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_lazy

from kappadesk.analysis.annotators import alternative_annotator_tests, annotator_quality
from kappadesk.domain import wording
from kappadesk.render import figures
from labeling import access, raters
from labeling.models import Member, Role
from labeling.views.forms import TextField, refusal_shown
from reports.loading.studies import load_study

_ = gettext_lazy


class RaterForm(forms.Form):
    rater = forms.CharField(max_length=150, strip=False)


class ReasonForm(forms.Form):
    reason = TextField(2, label=_("Reason"), help_text=_("The log and the report keep it."), max_length=500)


@access.requires(Role.REVIEWER)
def annotators(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    criterion = access.criterion_of(request, project)
    study = load_study(criterion).study
    times = defaultdict(list)
    timed = project.human_labels.filter(criterion=criterion).exclude(seconds=None)
    for rater, seconds in timed.values_list("rater", "seconds"):
        times[rater].append(seconds or 0)
    rows = [
        {
            "annotator": annotator,
            "seconds": median(times[annotator.name]) if annotator.name in times else None,
            "agreement": annotator.with_others and figures.kappa(annotator.with_others),
            "accuracy": wording.whole_percent(annotator.truth_accuracy or 0),
            "interval": annotator.truth_ci95 and wording.bracketed(annotator.truth_ci95, wording.whole_percent),
        }
        for annotator in annotator_quality(study)
    ]
    context = {
        "criterion": criterion,
        "any_not_applicable": bool(len(study.humans.not_applicable)),
        "rows": rows,
        "times": bool(times),
        "agreements": any(row["agreement"] for row in rows),
        "truths": any(row["interval"] for row in rows),
        "tests": alternative_annotator_tests(study),
        "set_aside": project.set_aside.order_by("pk"),
    }
    return render(request, "reports/cases/annotators.html", context)


@access.requires(Role.ADMIN)
def set_aside(request: HttpRequest, member: Member) -> HttpResponse:
    """Asks for the reason to set a rater's labels aside or, if they are, to bring them back."""
    project, named = member.project, RaterForm(request.GET)
    if not named.is_valid():
        return redirect("annotators", project.slug)
    rater, form = named.cleaned_data["rater"], ReasonForm(request.POST or None)
    if not project.human_labels.filter(rater=rater).exists():
        raise Http404
    if form.is_valid():
        with refusal_shown(form):
            if "bring_back" in request.POST:
                count = raters.bring_back(member, rater, form.cleaned_data["reason"])
                done = gettext("Labels of {rater} that count again: {labels:,}.")
            else:
                count = raters.set_aside(member, rater, form.cleaned_data["reason"])
                done = gettext("Labels of {rater} set aside: {labels:,}.")
            messages.success(request, done.format(rater=rater, labels=count))
            return redirect("annotators", project.slug)
    context = {
        "rater": rater,
        "form": form,
        "earlier": project.set_aside.filter(rater=rater).first(),
        "effect": raters.effect(project, rater),
    }
    return render(request, "reports/cases/set_aside.html", context)
