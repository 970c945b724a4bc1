"""Running a judge's version in force on new cases, with nobody to start it.

A version has one such run a month, which goes on whenever cases arrive, so a trickle of cases makes no flood of runs.
"""

from datetime import timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import costs, runs, states
from calibration.models import Judge, Purpose, Question, Run, State, Version
from kappadesk.domain.refusal import Refusal
from labeling import locking, log
from labeling.models import Case, Project
from labeling.models.cases import NO_CONTENT
from labeling.snapshots import snapshot
from reports.loading import cache
from reports.loading.pool import cases_after
from reports.models import AutoRun
from reports.monitoring import allowance

MAX_CAP = 1_000_000
# After a fault has stopped the run.
PAUSE = timedelta(hours=1)
_OUT_OF_MONEY = ("cap", "token_cap")


class _Look(NamedTuple):
    # All that decides which cases are wanted, but the cases and their labels.
    terms: object
    # No case up to this primary key is wanted.
    done_through: int
    cases: list[int]


def set_cap(judge: Judge, dollars: float | None, actor: str) -> None:
    """Run the judge by itself under this cap for each month, or with None no longer. Raises Refusal."""
    if dollars is not None and not 0 < dollars <= MAX_CAP:
        raise Refusal("bad_cap", _("A monthly cap is a number of dollars above 0, up to {most:,}."), most=MAX_CAP)
    with locking.turn(judge.project) as project:
        before = AutoRun.objects.filter(judge=judge).first()
        if dollars is None and before is None:
            return
        if dollars is not None:
            version = _in_force(judge)
            runs.check(version)
            allowance.known_price(version)
        # A run under way was given its cap out of the old one.
        for run in _own(judge).filter(state=State.RUNNING):
            runs.cancel(run, actor)
        if dollars is None:
            AutoRun.objects.filter(judge=judge).delete()
        else:
            changes = {"monthly_cap": dollars, "changed": timezone.now(), "obstacle": {}}
            AutoRun.objects.update_or_create(judge=judge, defaults=changes)
        log.record(project, actor, "auto_run_set", judge=judge.name, cap=dollars, criterion=judge.criterion.name)


def tend() -> None:
    """The periodic chore: put new cases to each judge that runs by itself, or note why they wait."""
    for setting in AutoRun.objects.select_related("judge__project", "judge__criterion"):
        try:
            _go_on(setting)
            obstacle = {}
        except Refusal as refusal:
            obstacle = {"code": refusal.code, "text": str(refusal)}
        if obstacle != setting.obstacle:
            AutoRun.objects.filter(pk=setting.pk).update(obstacle=obstacle)


def _new_cases(setting: AutoRun, version: Version, among: QuerySet[Case]) -> QuerySet[Case]:
    """Those that it has not labelled, and that came after it was turned on or put in force, or in a batch just before.

    So the first pool and the distant past, which a person may have chosen not to pay for, are left alone.
    """
    start = max(setting.created, version.in_force_since or version.created)
    lately = start - timedelta(days=setting.judge.criterion.policy.spot_check_days)
    imports = setting.judge.project.imports
    since, recent = imports.filter(created__gte=start), imports.filter(created__gte=lately)
    new = among.filter(Q(source__in=since) | Q(batch__isnull=False), source__in=recent)
    return new.filter(~Exists(version.labels.filter(trial=0, case=OuterRef("pk")))).exclude(body=NO_CONTENT)


def _go_on(setting: AutoRun) -> None:
    """Raises Refusal if new cases have to wait."""
    judge = setting.judge
    current = _current(judge)
    for run in _own(judge).filter(state=State.RUNNING).exclude(version__in=current):
        runs.cancel(run, log.SCHEDULE)
    version = _in_force(judge)
    # Finding them may read every case, which a turn must not.
    if _is_asking(version) or not (cases := _waiting(setting, version)):
        return
    with locking.turn(judge.project) as project:
        version.judge.project = project
        if _is_asking(version) or not AutoRun.objects.filter(pk=setting.pk, changed=setting.changed).exists():
            return
        last = _own(judge).filter(version=version).last()
        if last:
            _check_rested(last, setting)
        runs.check(version)
        limits = allowance.limits(version, project.cases_among(cases[: costs.SAMPLE]))
        assert limits is not None
        if last and last.created >= allowance.month_began() and last.next_host == last.host:
            runs.extend(last, project, cases, **limits._asdict())
        else:
            runs.start(version, log.SCHEDULE, cases=cases, **limits._asdict())


def _is_asking(version: Version) -> bool:
    under_way = Q(state=State.RUNNING) | Q(held_until__gt=timezone.now())
    return version.runs.filter(under_way, purpose=Purpose.LABEL).exists()


def _waiting(setting: AutoRun, version: Version) -> list[int]:
    """The cases to ask about, in order. Each look passes over those in which the last found nothing to ask."""
    policy, month = setting.judge.criterion.policy, allowance.month_began()
    retries = setting.judge.project.events.filter(action="run_retried").count()
    terms = version.pk, version.in_force_since, setting.changed, policy.spot_check_days, month, retries

    def caught_up(last: _Look | None) -> _Look:
        done = last.done_through if last and last.terms == terms else 0
        wanted = _wanted(setting, version, cases_after(project, done) if done else project.cases)
        cases = list(wanted.order_by("position").values_list("pk", flat=True))
        return _Look(terms, min(cases) - 1 if cases else project.last_case, cases)

    with snapshot(setting.judge.project_id):
        project = Project.objects.get(pk=setting.judge.project_id)
        return cache.grown(cache.revision(project), ("automatic run", setting.pk), caught_up).cases


def _wanted(setting: AutoRun, version: Version, among: QuerySet[Case]) -> QuerySet[Case]:
    """A case that failed is asked again only next month, or when a person retries the run's failures."""
    own = _own(setting.judge).filter(version=version, created__gte=allowance.month_began())
    failed = Question.objects.filter(run__in=own, case=OuterRef("pk")).exclude(cause="")
    return _new_cases(setting, version, among).filter(~Exists(failed))


def _check_rested(last: Run, setting: AutoRun) -> None:
    if last.ended is None or last.ended <= setting.changed:
        return
    if last.state == State.CANCELLED and last.ended > (last.version.in_force_since or last.created):
        raise Refusal("cancelled", _("Its run was cancelled. Resume that run, or save the cap again."))
    faulty = last.state == State.STOPPED and last.reason.get("code") not in _OUT_OF_MONEY
    if faulty and last.ended > timezone.now() - PAUSE:
        raise Refusal("stopped", _("A fault stopped its run, which is tried again within the hour."))
    # The room that is left may suit the usual case and not the next one.
    if last.state == State.STOPPED and last.ended > max(timezone.now() - PAUSE, allowance.month_began()):
        raise Refusal("monthly_cap", _("Its run stopped at the cap for the month. Raise it, or wait for next month."))


def _in_force(judge: Judge) -> Version:
    if judge.retired or judge.criterion.retired:
        raise Refusal("retired", _("{judge} or its criterion is retired."), judge=judge.name)
    if (version := _current(judge).first()) is None:
        raise Refusal("none_in_force", _("{judge} has no version in force. Run it first."), judge=judge.name)
    return version


def _current(judge: Judge) -> QuerySet[Version]:
    return states.in_force(judge.criterion).filter(judge=judge, judge__criterion__retired=False)


def _own(judge: Judge) -> QuerySet[Run]:
    return Run.objects.filter(version__judge=judge, purpose=Purpose.LABEL, author=log.SCHEDULE).order_by("pk")
