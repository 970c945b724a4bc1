"""The Monitoring tab of the settings."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from calibration.models import Version, VersionState
from kappadesk.domain.refusal import Refusal
from labeling import access, batches
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.monitoring import auto_runs, deadlines, options, overdue, restarting, webhook


@require_http_methods(["GET", "POST"])
@access.requires(Role.ADMIN)
def monitoring(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if request.method == "POST":
        with refusal_shown(request):
            messages.success(request, _act(request, member))
        return redirect("monitoring", project.slug)
    judges = project.judges.filter(retired=None, criterion__in=project.asked).order_by("criterion__position", "name")
    in_force = Version.objects.filter(judge__in=judges, state=VersionState.IN_FORCE)
    runnable = [version.judge_id for version in in_force if not version.asked_elsewhere]
    shown = judges.filter(pk__in=runnable) | judges.filter(auto_run__isnull=False)
    context = {
        "alarms": [(each, *alarm) for each in project.asked for alarm in restarting.standing(each).items()],
        "criteria": [(each, deadlines.required(each), overdue.batches(each)) for each in project.asked],
        "judges": [(judge, options.of_judge(judge)) for judge in shown.select_related("criterion", "project")],
        "webhook": webhook.is_set(),
        "notices": project.notices.order_by("-pk")[:5],
        "most_days": batches.MOST_DAYS,
    }
    return render(request, "reports/monitoring/settings.html", context)


def _act(request: HttpRequest, member: Member) -> str:
    project, sent, part = member.project, request.POST, request.POST.get("part")
    if part == "webhook":
        webhook.send_test()
        return _("The webhook took the test message.")
    if part == "restart":
        criterion = access.criterion_of(request, project)
        options.change(criterion, member.name, restart=sent.get("judge", ""), reason=sent.get("reason", ""))
        return _("Certification starts again with the batches that nobody has labelled yet.")
    if part in ("checks_on", "checks_off"):
        criterion = access.criterion_of(request, project)
        overdue.set_spot_checks(criterion, part == "checks_on", member.name, sent.get("reason", ""))
    elif part in ("run_on", "run_off"):
        judge = get_object_or_404(project.judges, pk=int(_number(sent, "judge", forms.IntegerField(max_value=2**62))))
        auto_runs.set_cap(judge, _number(sent, "cap", forms.FloatField()) if part == "run_on" else None, member.name)
    else:
        batches.set_days(project, int(_number(sent, "days", forms.IntegerField())), member.name)
    return _("Saved.")


def _number(sent: QueryDict, name: str, field: forms.Field) -> float:
    try:
        return field.clean(sent.get(name))
    except forms.ValidationError as error:
        raise Refusal("bad_number", "{why}", why=error.messages[0]) from None
