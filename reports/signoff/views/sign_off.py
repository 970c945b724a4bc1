"""The Sign-off tab: where each judge stands, its history of verdicts, and the rechecks."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from calibration.models import IMPORTED, Judge, Version
from kappadesk.analysis.assessment import Assessment
from kappadesk.audit.decisions import Requirement
from kappadesk.audit.frozen import LAPSES
from labeling import access, jobs
from labeling.models import JobKind, Member, Role
from labeling.views.forms import refusal_shown
from labeling.views.jobs import follow
from reports.loading.studies import Loaded, load_studies
from reports.models import RecheckResult, Schedule
from reports.signoff import drift, freezing, rechecks
from reports.signoff.staleness import SignOffs, verdicts_of
from reports.signoff.today import lapse
from reports.verdicts.links import links_in
from reports.verdicts.reporting import verdicts_on

MOST_RECHECKS = 12


class ScheduleForm(forms.Form):
    days = forms.IntegerField(
        label=gettext_lazy("Days between rechecks"), min_value=1, max_value=rechecks.MAX_DAYS, required=False
    )


@access.requires(Role.AUDITOR)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    days = Schedule.objects.filter(project=project).values_list("days", flat=True).first()
    groups = [(loaded.criterion, _cards(loaded, days)) for loaded in load_studies(project)]
    cards = [card for _criterion, own in groups for card in own]
    waiting = {card["unsigned"].report for card in cards if "unsigned" in card}
    context = {
        "to_sign": sorted(report.number for report in waiting if not report.decision.by(member.name)),
        "groups": groups,
        "several": len(groups) > 1,
        "retired": verdicts_of(project)
        .filter(version__judge__criterion__retired=True)
        .select_related("version__judge__criterion"),
        "judges": len(cards),
        "others": sum(not card["featured"] for card in cards),
        "ready": any(card.get("ready") for card in cards),
        "required": Requirement.of(vars(criterion.policy) for criterion, _cards in groups),
        "askable": any(card["version"].provider != IMPORTED for card in cards),
        "days": days,
        "form": ScheduleForm(initial={"days": days or 30}),
        "purpose": freezing.last_purpose(project),
        "key": freezing.key().public,
    }
    return render(request, "reports/signoff/sign_off.html", context)


def _cards(loaded: Loaded, days: int | None) -> list[dict[str, Any]]:
    """One for each of a criterion's judges. Those that can be signed come first."""
    sign_offs, today, links = SignOffs(loaded.criterion), verdicts_on(loaded), links_in(loaded.criterion)
    assessed = {version.pk: today[name] for name, version in loaded.versions.items()}
    watched = {each.version.judge_id: each for each in rechecks.watched(sign_offs)}
    running = {run.version_id: run for each in sign_offs.rechecks for run in reversed(each.runs) if run.running}
    any_trusted = any(each.verdict == "trustworthy" for each in today.values())
    cards: list[dict[str, Any]] = []
    for name, version in loaded.versions.items():
        judge = version.judge
        judge.project, judge.criterion = loaded.project, loaded.criterion
        card = {
            "judge": judge,
            "version": version,
            "today": today[name],
            "verdict": links.to_judge(name),
            "rejection": sign_offs.rejection(version),
            "history": _history(judge, sign_offs, assessed),
        }
        # Beside a judge that can be signed, one that never could is folded away.
        was_trusted = (judge.pk in watched and watched[judge.pk].verdict == "trustworthy") or card["rejection"]
        card["featured"] = today[name].verdict == "trustworthy" or was_trusted or not any_trusted
        if verdict := watched.get(judge.pk):
            signed = sign_offs.certifies(verdict)
            due = rechecks.due(verdict, sign_offs, days) if days and not verdict.version.asked_elsewhere else None
            stale = sign_offs.of_verdict(verdict) if signed else sign_offs.drift(verdict.version)
            card |= {
                "frozen": verdict,
                "signed": signed,
                "stale": stale and stale.given(None if verdict.part else assessed.get(verdict.version_id)),
                "lapse": signed and lapse(verdict, sign_offs, assessed.get(verdict.version_id)),
                "obstacle": rechecks.obstacle(verdict, sign_offs),
                "due": due,
                "overdue": due and due.date() < timezone.now().date(),
                "run": running.get(verdict.version_id),
            }
        cards.append(card | _next_step(version, today[name], sign_offs))
    return sorted(cards, key=lambda card: card["today"].verdict != "trustworthy")


@require_POST
@access.requires(Role.REVIEWER)
def freeze(request: HttpRequest, member: Member) -> HttpResponse:
    project, given = member.project, request.POST
    named = request.GET.get("criterion") or given.get("criterion")
    arguments = {
        "criterion": access.criterion_of(request, project).number if named else None,
        "judge": given.get("judge") or None,
        "compare": [given.get("a", ""), given.get("b", "")] if "a" in given else None,
        "success": given.get("success") or None if "a" in given else None,
        "purpose": given.get("purpose", ""),
    }
    job = jobs.ask(JobKind.FREEZE, member.user, project, arguments, back=reverse("frozen", args=[project.slug]))
    return redirect(follow(request, job))


@require_POST
@access.requires(Role.ADMIN)
def recheck(request: HttpRequest, member: Member, number: int, judge_pk: int) -> HttpResponse:
    verdict = get_object_or_404(verdicts_of(member.project), report__number=number, version__judge=judge_pk)
    with refusal_shown(request):
        rechecks.start(verdict, member.name)
    return redirect("frozen", member.project.slug)


@require_POST
@access.requires(Role.ADMIN)
def schedule(request: HttpRequest, member: Member) -> HttpResponse:
    form = ScheduleForm({} if "off" in request.POST else request.POST)
    with refusal_shown(request):
        # What the form rejects is passed on as 0 days, which is refused with the range.
        rechecks.set_schedule(member.project, form.cleaned_data["days"] if form.is_valid() else 0, member.name)
        messages.success(request, _("The schedule is saved."))
    return redirect("frozen", member.project.slug)


def _next_step(version: Version, today: Assessment, sign_offs: SignOffs) -> dict[str, Any]:
    """The frozen report that waits for a signature, or else whether it is time to freeze one."""
    signed = sign_offs.signed(version)
    if any(reason.code not in LAPSES for reason in today.reasons) or (signed and not sign_offs.of_version(version)):
        return {}
    if unsigned := sign_offs.awaiting(version):
        return {"unsigned": unsigned}
    return {"ready": not sign_offs.renewal(version, timezone.now(), version.judge.criterion.policy.valid_days)[1]}


def _history(judge: Judge, sign_offs: SignOffs, assessed: dict[int, Assessment]) -> list[dict[str, Any]]:
    """Its frozen verdicts, their lapses and its latest rechecks, newest first."""
    entries: list[tuple[datetime, dict[str, Any]]] = []
    own = {each.pk: each for each in sign_offs.verdicts if each.version.judge_id == judge.pk}
    for verdict in own.values():
        trusted = verdict.verdict == "trustworthy"
        lapsed = lapse(verdict, sign_offs, assessed.get(verdict.version_id)) if trusted else None
        entries.append((verdict.report.created, {"verdict": verdict, "lapse": lapsed}))
    checks = [each for each in sign_offs.rechecks if each.verdict_id in own and each.outcome != RecheckResult.PENDING]
    for each in checks[-MOST_RECHECKS:]:
        entries.append((each.created, {"verdict": own[each.verdict_id], "recheck": each, "text": drift.in_words(each)}))
    return [entry | {"when": when} for when, entry in sorted(entries, key=lambda pair: pair[0], reverse=True)]
