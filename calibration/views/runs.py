"""Before paying, and a run as it goes. No page here shows a label or a reply that a judge gave."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from calibration import amounts, previews, runs, versions
from calibration.models import Purpose, Run, Version
from calibration.providers import PROVIDERS
from calibration.views.forms import CapForm, StartForm
from calibration.views.judges import alias_of, version_of
from kappadesk.domain.refusal import Refusal
from labeling import access, content
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown


def _run_of(member: Member, run_pk: int) -> Run:
    found = Run.objects.filter(version__judge__project=member.project).select_related("version__judge")
    run = get_object_or_404(found, pk=run_pk)
    run.version.judge.project = member.project
    return run


def _may_start(version: Version) -> bool:
    return not PROVIDERS[version.provider].destination or runs.passed_smoke_test(version)


@access.requires(Role.ADMIN)
def prepare(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    if version.asked_elsewhere:
        messages.error(request, runs.obstacle(version))
        return redirect(version.judge.url)
    provider = PROVIDERS[version.provider]
    form = StartForm(request.POST or None, initial={"concurrency": provider.concurrency})
    if form.is_valid():
        with refusal_shown(form):
            if not _may_start(version):
                raise Refusal("smoke_test", _("Pass the smoke test first."))
            more = form.cleaned_data.pop("limit")
            return redirect(runs.start(version, member.name, more=more, **form.cleaned_data).url)
    preview = previews.preview(version)
    form.initial.update(cap=preview.estimate.cap, token_cap=preview.estimate.token_cap)
    last_run = version.runs.filter(purpose__in=(Purpose.LABEL, Purpose.SMOKE)).order_by("pk").last()
    smoke = last_run if last_run and last_run.purpose == Purpose.SMOKE else None
    context = {
        "version": version,
        "provider": provider,
        "alias": alias_of(version),
        "obstacle": runs.obstacle(version),
        "cautions": previews.cautions(version),
        "preview": preview,
        "form": form,
        "may_start": _may_start(version),
        "run": last_run if last_run and last_run.running else None,
        "smoke": smoke,
        "replies": _smoke_replies(smoke) if smoke else [],
        "failures": runs.failures(smoke) if smoke else [],
    }
    return render(request, "calibration/runs/prepare.html", context)


def _smoke_replies(smoke: Run) -> list[dict[str, Any]]:
    """Without their labels, which this person may yet have to give blind."""
    valid = Exists(versions.labels_on_scale(smoke.version).filter(pk=OuterRef("label")))
    return [
        reply | {"cost": amounts.cost(reply["cost"] or 0, reply["cost"] is None)}
        for reply in smoke.replies.values("model", "host", "seconds", "cost", valid=valid)
    ]


@require_POST
@access.requires(Role.ADMIN)
def smoke_test(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    with refusal_shown(request):
        runs.smoke_test(version, member.name)
    return redirect("prepare_run", member.project.slug, judge_pk, number)


@access.requires(Role.ADMIN)
def listing(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    """Whether the provider lists the model. It is fetched apart from its page, which a slow provider cannot delay."""
    from calibration.providers.client import advice_on

    version = version_of(member, judge_pk, number)
    listed, sentence = None, ""
    if not runs.obstacle(version) and PROVIDERS[version.provider].destination:
        listed, sentence = advice_on(PROVIDERS[version.provider], version.model)
    return render(request, "calibration/judges/listing.html", {"listed": listed, "sentence": sentence})


@access.requires(Role.REVIEWER)
def run(request: HttpRequest, member: Member, run_pk: int) -> HttpResponse:
    run = _run_of(member, run_pk)
    page = Paginator(runs.failures(run).select_related("case").order_by("pk"), 25).get_page(request.GET.get("page"))
    failures = [
        {
            "key": question.case.key,
            "snippet": content.snippet(question.case, member.project.fields),
            "why": question.failure,
            "replied": bool(question.raw),
        }
        for question in page
    ]
    context = {
        "run": run,
        "causes": runs.causes(run),
        "page": page,
        "failures": failures,
        "answerers": [] if run.running else runs.answerers(run),
        "superseded": None if run.running else runs.superseded(run),
        "form": CapForm(initial={"cap": f"{run.cap:.10g}", "token_cap": run.token_cap}),
    }
    return render(request, "calibration/runs/run.html", context)


@access.requires(Role.REVIEWER)
def progress(request: HttpRequest, member: Member, run_pk: int) -> HttpResponse:
    run = _run_of(member, run_pk)
    if not (run.running or run.held):
        return HttpResponseClientRefresh()
    return render(request, "calibration/runs/progress.html", {"run": run})


@require_POST
@access.requires(Role.ADMIN)
def act(request: HttpRequest, member: Member, run_pk: int, action: str) -> HttpResponse:
    run, form = _run_of(member, run_pk), CapForm(request.POST)
    with refusal_shown(request):
        if action == "cancel":
            runs.cancel(run, member.name)
        elif form.is_valid():
            runs.resume(run, member.name, retry=action == "retry", **form.cleaned_data)
        else:
            raise Refusal("bad_cap", _("A cap is a number above 0."))
    return redirect(run.url)
