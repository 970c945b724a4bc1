"""Judges and their versions. No page here shows what a judge said about a case."""

from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from calibration import amounts, costs, diffs, previews, prompts, runs, versions
from calibration.models import IMPORTED, Judge, JudgeLabel, Run, State, Version, VersionState
from calibration.providers import PROVIDERS
from calibration.providers.prices import Price
from calibration.views.forms import JudgeForm, PriceForm, VersionForm
from labeling import access, blindness
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown


def judge_of(member: Member, judge_pk: int) -> Judge:
    return get_object_or_404(member.project.judges, pk=judge_pk)


def version_of(member: Member, judge_pk: int, number: int) -> Version:
    return get_object_or_404(judge_of(member, judge_pk).versions, number=number)


def alias_of(version: Version) -> str:
    return "" if version.provider == IMPORTED else PROVIDERS[version.provider].alias_of(version.model)


def _counted(found: QuerySet[Version]) -> QuerySet[Any]:
    labels = JudgeLabel.objects.filter(version=OuterRef("pk"), trial=0).values("version").annotate(count=Count("pk"))
    return found.annotate(labelled=Coalesce(Subquery(labels.values("count")), 0))


@access.requires(Role.REVIEWER)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    newest = Version.objects.filter(judge=OuterRef("judge")).order_by("-number").values("number")[:1]
    latest = _counted(Version.objects.filter(judge__project=project, number=Subquery(newest)))
    its_runs = Run.objects.filter(version__judge__project=project)
    sums = its_runs.values_list("version__judge").annotate(Sum("cost"), Sum("unpriced_tokens"))
    paid = {judge_pk: amounts.cost(cost, tokens) for judge_pk, cost, tokens in sums}
    last_runs = {run.version_id: run for run in its_runs.filter(version__in=latest.values("pk")).order_by("pk")}
    running = dict(its_runs.filter(state=State.RUNNING).values_list("version__judge", "pk"))
    rows = []
    for version in latest.select_related("judge").order_by("judge__name"):
        version.judge.project = project
        rows.append(
            {
                "version": version,
                "alias": alias_of(version),
                "obstacle": "" if version.provider == IMPORTED else runs.obstacle(version),
                "cost": paid.get(version.judge_id, amounts.dollars(0)),
                "running": running.get(version.judge_id),
                "last_run": last_runs.get(version.pk),
            }
        )
    return render(request, "calibration/judges/judges.html", {"rows": rows})


@access.requires(Role.ADMIN)
def add(request: HttpRequest, member: Member) -> HttpResponse:
    form = JudgeForm(member.project, request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            version = versions.add_judge(
                member.project.criterion, form.cleaned_data["name"], member.name, **form.settings()
            )
            return redirect("prepare_run", member.project.slug, version.judge_id, version.number)
    return render(request, "calibration/judges/version_form.html", {"form": form})


@access.requires(Role.ADMIN)
def new_version(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    latest = judge.latest
    form = VersionForm(member.project, request.POST or None, base=latest)
    if form.is_valid():
        with refusal_shown(form):
            version = versions.new_version(judge, member.name, **form.settings())
            return redirect("prepare_run", member.project.slug, judge.pk, version.number)
    return render(request, "calibration/judges/version_form.html", {"form": form, "judge": judge, "latest": latest})


@access.requires(Role.REVIEWER)
def judge(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    history = list(_counted(judge.versions.select_related("rubric")).order_by("-number"))
    latest = history[0]
    runnable = latest.provider != IMPORTED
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
        "runnable": version.provider != IMPORTED,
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
