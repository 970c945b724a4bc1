"""The Judges page, one prompt on several models, and a version's download. Only worked examples show an answer."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from calibration import runs, states
from calibration.models import Purpose, Run, State
from calibration.providers import PROVIDERS
from calibration.views.judges import alias_of, judges_url, version_of
from labeling import access, blindness
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.judges import other_models, portable, ranking
from reports.judges.plot import plot_of
from reports.tuning import revisions

_ROWS = 5


@require_safe
@access.requires(Role.REVIEWER)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    criterion = access.criterion_of(request, member.project)
    entries = ranking.entries(criterion)
    its_runs = Run.objects.filter(version__judge__criterion=criterion).order_by("pk")
    under_way = dict(its_runs.filter(state=State.RUNNING).values_list("version__judge", "pk"))
    last_runs = {run.version_id: run for run in its_runs.filter(purpose__in=(Purpose.LABEL, Purpose.SMOKE))}
    rows = [
        {
            "entry": entry,
            "alias": alias_of(entry.version),
            "obstacle": "" if entry.latest.asked_elsewhere else runs.obstacle(entry.latest),
            "running": under_way.get(entry.version.judge_id),
            "last_run": last_runs.get(entry.latest.pk),
        }
        for entry in entries
    ]
    context = {
        "criterion": criterion,
        "rows": rows,
        "any_calls": any(entry.measured.calls or entry.measured.per_thousand is not None for entry in entries),
        "under_way": bool(under_way),
        "plot": plot_of(entries, criterion.policy.min_kappa),
        "cheapest": next((entry for entry in entries if entry.cheapest), None),
        "unpriced": [each.version.judge.name for each in entries if each.passes and each.measured.per_thousand is None],
        "retired": criterion.judges.exclude(retired=None).order_by("name"),
    }
    return render(request, "reports/judges/judges.html", context)


@access.requires(Role.ADMIN)
def models(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    given = list(zip(request.POST.getlist("provider"), request.POST.getlist("model"), strict=False))
    if request.method == "POST":
        with refusal_shown(request):
            other_models.run(version, [pair for pair in given if pair[1].strip()], member.name)
            return redirect(judges_url(version.judge.criterion))
    offered = [each for each in PROVIDERS.values() if each.prompted]
    context = {
        "version": version,
        "rows": (given + [(version.provider, "")] * _ROWS)[: max(_ROWS, min(len(given), other_models.MOST))],
        "providers": offered,
        "signed": states.signed_in_force(version.judge.criterion),
        "known_models": sorted({model for each in offered for model in each.suggested}),
        "cases": len(revisions.labelled(version.judge.criterion).everything),
    }
    return render(request, "reports/judges/models.html", context)


@require_POST
@access.requires(Role.REVIEWER)
def download(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    version = version_of(member, judge_pk, number)
    with refusal_shown(request):
        portable.check(version)
        examples = set(member.project.cases.filter(name__in=dict(version.examples)).values_list("pk", flat=True))
        if blindness.show(member, examples, confirmed="confirmed" in request.POST) == examples:
            name = f"{slugify(version.judge.name) or 'judge'}-v{version.number}.json"
            headers = {"Content-Disposition": content_disposition_header(True, name)}
            return HttpResponse(portable.hand_out(version, member.name), "application/json", headers=headers)
        sentence = _("The file shows answers to cases that you may yet label. Tick the box to give them up.")
        messages.error(request, sentence)
    return redirect(version.url)
