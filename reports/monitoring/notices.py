"""What the webhook hears of. Each notice follows from what is stored, so none is lost when a process dies."""

from datetime import timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration.models import Judge, Run, State
from calibration.providers import faults
from kappadesk.analysis import batch_wording
from kappadesk.domain.wording import listed, paragraph
from labeling import log
from labeling.models import Criterion, Project
from reports.models import AutoRun, RaisedAlarm, Recheck, RecheckResult
from reports.monitoring import allowance, deadlines, overdue, webhook
from reports.monitoring.changes import Lookout

# A webhook that is set today is not told of the whole past.
_RECENT = timedelta(days=7)


def tend() -> None:
    """The periodic chore."""
    if webhook.is_set():
        _alarms()
        _drift()
        _stopped_runs()
        _waiting_cases()
        _lookout.tend()
        webhook.deliver()


def _overdue(project: Project) -> None:
    for criterion in project.asked:
        _overdue_on(criterion)


_lookout = Lookout(_overdue, lambda project: [len(deadlines.passed(criterion)) for criterion in project.asked])


def _overdue_on(criterion: Criterion) -> None:
    """Each batch is told of once."""
    project, days = criterion.project, criterion.policy.spot_check_days
    sent = project.notices.filter(body__event="overdue", body__criterion_number=criterion.number)
    told = {name for notice in sent for name in notice.body["batches"]}
    gated = overdue.batches(criterion)
    if late := [name for name in gated if name not in told]:
        judges = sorted({judge for name in late for judge in gated[name]})
        found = batch_wording.overdue({"batches": late, "days": days})
        sentence = _of(
            criterion, paragraph(_("The verdict on {judges} is gated.").format(judges=listed(judges)), found)
        )
        about = _naming(criterion) | {"batches": late, "judges": judges}
        key = webhook.key_of(project, "overdue", criterion.number, late)
        webhook.announce(project, "overdue", key, sentence, project.url, **about)


def _alarms() -> None:
    recent = RaisedAlarm.objects.filter(created__gte=timezone.now() - _RECENT)
    for alarm in recent.select_related("version__judge__project", "version__judge__criterion").order_by("pk"):
        version, batch = alarm.version, alarm.figures["batch"]
        sentence = _("{version} is no longer trustworthy. {found}")
        if alarm.part_id:
            sentence = _("{version} is no longer trustworthy where it is surest. {found}")
        sentence = sentence.format(version=version.title, found=batch_wording.alarm(alarm.figures))
        identity = version.number, batch, alarm.created.isoformat()
        _tell(
            version.judge, "alarm", identity, sentence, version.judge.project.url, version=version.number, batch=batch
        )


def _drift() -> None:
    drifted = Recheck.objects.filter(outcome=RecheckResult.DRIFTED, second__ended__gte=timezone.now() - _RECENT)
    for recheck in drifted.select_related("verdict__version__judge__project").order_by("pk"):
        version = recheck.verdict.version
        sentence = _("A recheck found that the model behind {version} has changed, so its verdict is stale.")
        path = reverse("frozen", args=[version.judge.project.slug])
        _tell(
            version.judge,
            "drift",
            [version.number],
            sentence.format(version=version.title),
            path,
            version=version.number,
        )


def _stopped_runs() -> None:
    runs = Run.objects.filter(version__judge__project__in=Project.objects.all())
    stopped = runs.filter(state=State.STOPPED, ended__gte=timezone.now() - _RECENT)
    for run in stopped.select_related("version__judge__project", "version__judge__criterion").order_by("pk"):
        version, code, cause = run.version, run.reason.get("code", ""), run.reason.get("cause", "")
        if run.author == log.SCHEDULE and code in ("cap", "token_cap"):
            _out_of_money(version.judge, run.url)
            continue
        # The run's own note may quote the provider, which may quote a case or a key.
        why = faults.cause_words(cause) if cause else _("It reached its cap.") if "cap" in code else ""
        sentence = _("A run of {version} has stopped with {left:,} of its cases left. {why}")
        sentence = sentence.format(version=version.title, left=run.left, why=why)
        # An automatic run tries again each hour, and a lasting fault is told once a day.
        assert run.ended is not None
        when = run.ended.date() if run.author == log.SCHEDULE else run.ended
        identity = version.number, run.purpose, run.created.isoformat(), when.isoformat()
        _tell(version.judge, "run_stopped", identity, sentence, run.url, version=version.number, reason=code)


def _waiting_cases() -> None:
    """An automatic run that cannot begin has stopped too. The rest were told already, or are a person's own doing."""
    for setting in AutoRun.objects.exclude(obstacle={}).select_related("judge__project", "judge__criterion"):
        judge, code = setting.judge, setting.obstacle["code"]
        path = reverse("monitoring", args=[judge.project.slug])
        if code == "monthly_cap":
            _out_of_money(judge, path)
        elif code not in ("stopped", "cancelled", "retired", "others_running"):
            sentence = _("{judge} cannot be run on the new cases. Its settings say why.").format(judge=judge.name)
            _tell(judge, "run_stopped", [code, allowance.month_began().isoformat()], sentence, path, reason=code)


def recheck_held_back(judge: Judge) -> None:
    """Tell that a scheduled recheck is due, and that the judge's cap for the month leaves no room for it."""
    if webhook.is_set():
        sentence = _("A recheck of {judge} is due, and its cap for the month leaves no room for one.")
        path, identity = (
            reverse("monitoring", args=[judge.project.slug]),
            ["recheck", allowance.month_began().isoformat()],
        )
        _tell(judge, "run_stopped", identity, sentence.format(judge=judge.name), path, reason="monthly_cap")


def _out_of_money(judge: Judge, path: str) -> None:
    if setting := AutoRun.objects.filter(judge=judge).first():
        sentence = _("{judge} has reached its cap for the month, and new cases wait.").format(judge=judge.name)
        identity = allowance.month_began().isoformat(), setting.monthly_cap
        _tell(judge, "run_stopped", identity, sentence, path, reason="monthly_cap")


def _tell(judge: Judge, event: str, identity: Any, sentence: str, path: str, **about: Any) -> None:
    project, criterion = judge.project, judge.criterion
    key = webhook.key_of(project, event, criterion.number, judge.name, *identity)
    about |= _naming(criterion) | {"judge": judge.name}
    webhook.announce(project, event, key, _of(criterion, sentence), path, **about)


def _naming(criterion: Criterion) -> dict[str, Any]:
    return {"criterion": criterion.name, "criterion_number": criterion.number}


def _of(criterion: Criterion, sentence: str) -> str:
    return f"({criterion.name}) {sentence}" if criterion.name else sentence
