"""Judges and their versions. No page here shows what a judge said about a case."""

from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from calibration import costs, diffs, names, previews, prompts, runs, states, trying, versions
from calibration.models import IMPORTED, Judge, Run, Version, VersionState
from calibration.providers import PROVIDERS
from calibration.providers.prices import Price
from calibration.views.forms import JudgeForm, PriceForm, VersionForm
from labeling import access, blindness
from labeling.models import Criterion, Member, Role
from labeling.views.forms import refusal_shown


def judge_of(member: Member, judge_pk: int) -> Judge:
    return get_object_or_404(member.project.judges, pk=judge_pk)


def version_of(member: Member, judge_pk: int, number: int) -> Version:
    return get_object_or_404(judge_of(member, judge_pk).versions, number=number)


def alias_of(version: Version) -> str:
    return "" if version.provider == IMPORTED else PROVIDERS[version.provider].alias_of(version.model)


def judges_url(criterion: Criterion) -> str:
    return reverse("judges", args=[criterion.project.slug]) + criterion.query


@access.requires(Role.ADMIN)
def add(request: HttpRequest, member: Member) -> HttpResponse:
    criterion = access.criterion_of(request, member.project)
    form = JudgeForm(criterion, request.POST or None)
    if form.is_valid() and "try" not in request.POST:
        everywhere = form.cleaned_data.get("everywhere") and form.cleaned_data["style"] != "template"
        with refusal_shown(form):
            add_judge = versions.add_everywhere if everywhere else versions.add_judge
            version = add_judge(criterion, form.cleaned_data["name"], member.name, **form.settings())
            return redirect("prepare_run", member.project.slug, version.judge_id, version.number)
    return _version_form(request, criterion, form)


@access.requires(Role.ADMIN)
def new_version(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    latest = judge.latest
    form = VersionForm(judge.criterion, request.POST or None, base=latest)
    if form.is_valid() and "try" not in request.POST:
        with refusal_shown(form):
            version = versions.new_version(judge, member.name, **form.settings())
            return redirect("prepare_run", member.project.slug, judge.pk, version.number)
    return _version_form(request, judge.criterion, form, judge=judge, latest=latest)


def _version_form(request: HttpRequest, criterion: Criterion, form: VersionForm, **context: Any) -> HttpResponse:
    if form.is_valid() and "try" in request.POST:
        with refusal_shown(form):
            draft, ask = versions.drafted(criterion, form.base, **form.settings()), request.POST["try"] == "ask"
            context["tried"] = trying.tried(draft, form.sample(), reply=form.cleaned_data["reply"], ask=ask)
    return render(request, "calibration/judges/version_form.html", context | {"form": form, "criterion": criterion})


@require_POST
@access.requires(Role.ADMIN)
def use(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    with refusal_shown(request):
        states.use(version, member.name)
        messages.success(request, _("{version} is in force.").format(version=version.title))
    return redirect(version.judge.url)


@require_POST
@access.requires(Role.ADMIN)
def rename(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    with refusal_shown(request):
        names.rename(judge, request.POST.get("name", ""), member.name)
    return redirect(judge.url)


@require_POST
@access.requires(Role.ADMIN)
def retire(request: HttpRequest, member: Member, judge_pk: int, retired: bool) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    states.set_retired(judge, retired, member.name)
    return redirect(judge.url)


@access.requires(Role.REVIEWER)
def judge(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    history = list(versions.counted(judge.versions.select_related("rubric")).order_by("-number"))
    latest = history[history.index(judge.latest)]
    runnable = not latest.asked_elsewhere
    price = costs.price(latest) if runnable else None
    form = PriceForm(request.POST or None, initial=asdict(price) if price else {})
    if form.is_bound and not member.administers:
        raise PermissionDenied(_("Only the project’s admins change prices."))
    if runnable and form.is_valid():
        with refusal_shown(form):
            costs.set_price(latest, Price(**form.cleaned_data), member.name)
            messages.success(request, _("The prices are saved. They hold for runs that start or resume from now on."))
            return redirect(judge.url)
    its_runs = Run.objects.filter(version__judge=judge).select_related("version").order_by("-pk")
    context = {
        "judge": judge,
        "latest": latest,
        "history": history,
        "settings": diffs.settings_of(latest),
        "alias": alias_of(latest),
        "runnable": runnable,
        "prompted": runnable and PROVIDERS[latest.provider].prompted,
        "obstacle": runs.obstacle(latest),
        "cautions": previews.cautions(latest),
        "in_force": next((each for each in history if each.state == VersionState.IN_FORCE), None),
        "price": price,
        "form": form,
        "page": Paginator(its_runs, 20).get_page(request.GET.get("page")),
    }
    return render(request, "calibration/judges/judge.html", context)


@access.requires(Role.REVIEWER)
def version(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    if request.method == "POST":
        examples = member.project.cases.filter(name__in=dict(version.examples)).values_list("pk", flat=True)
        blindness.show(member, examples, confirmed="confirmed" in request.POST)
        return redirect(f"{version.url}?opened#examples")
    previous = version.judge.versions.filter(number__lt=number).order_by("number").last()
    context = {
        "version": version,
        "previous": previous,
        "diff": diffs.between(previous, version) if previous else None,
        "settings": diffs.settings_of(version),
        "alias": alias_of(version),
        "runnable": not version.asked_elsewhere,
        "prompted": version.provider != IMPORTED and PROVIDERS[version.provider].prompted,
    }
    if "opened" in request.GET:
        context |= _examples(member, version)
    return render(request, "calibration/judges/version.html", context)


def _examples(member: Member, version: Version) -> dict[str, Any]:
    labels = dict(version.examples)
    cases = {case.name: case for case in member.project.cases.filter(name__in=labels)}
    shown = blindness.shown_before(member, [case.pk for case in cases.values()])
    fields = [field for field in version.fields if field in member.project.fields]
    examples = [
        prompts.example(cases[name].shown(fields), label) for name, label in labels.items() if cases[name].pk in shown
    ]
    return {"examples": examples, "held_back": len(cases) - len(shown), "opened": True}
