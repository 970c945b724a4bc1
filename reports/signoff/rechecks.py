"""Starting a recheck, by hand or on the project's schedule."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import runs
from calibration.models import Purpose, State, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.stats.drift import MIN_CASES
from labeling import locking, log
from labeling.models import Project
from reports.models import FrozenVerdict, Recheck, RecheckResult, Schedule
from reports.monitoring import allowance, notices
from reports.signoff import drift
from reports.signoff.staleness import SignOffs
from reports.verdicts.links import titled

MAX_DAYS = 365


def watched(sign_offs: SignOffs) -> list[FrozenVerdict]:
    """For each judge that is not retired, its latest signed verdict of trustworthy, or else its latest frozen one."""
    latest = {each.version.judge_id: each for each in sign_offs.verdicts}
    latest |= {each.version.judge_id: each for each in sign_offs.verdicts if sign_offs.certifies(each)}
    return sorted(
        (each for each in latest.values() if not each.version.judge.retired), key=lambda each: each.version.judge.name
    )


def obstacle(verdict: FrozenVerdict, sign_offs: SignOffs) -> Refusal | None:
    """Why this verdict cannot be rechecked."""
    if drifted := sign_offs.drift(verdict.version):
        return Refusal("drifted", _("It has drifted already. {way_out}"), way_out=drifted.way_out)
    if verdict.n < MIN_CASES:
        sentence = _("A recheck needs {least} frozen cases with a human label. Label more, then freeze again.")
        return Refusal("too_few_to_recheck", sentence, least=MIN_CASES)
    refusal = next(filter(None, map(runs.obstacle, _asked(verdict))), None)
    return Refusal("cannot_run", "{why}", why=str(refusal)) if refusal else None


def _asked(verdict: FrozenVerdict) -> list[Version]:
    return list(verdict.part.versions.values()) if verdict.part else [verdict.version]


def start(verdict: FrozenVerdict, actor: str, *, reserved: bool = False) -> Recheck:
    """Ask the judge about the frozen cases twice more, or give the recheck that is under way."""
    project, version = verdict.report.project, verdict.version
    drift.settle(project)
    if refusal := obstacle(verdict, SignOffs(version.judge.criterion)):
        raise Refusal(
            refusal.code,
            _("{version} cannot be rechecked. {why}"),
            version=titled(version.judge.criterion, version.title),
            why=str(refusal),
        )
    study, _judge, at = drift.frozen_cases(verdict)
    names = {study.cases.ids[place] for place in at.tolist()}
    pks = [pk for pk, name in project.cases.values_list("pk", "name") if name in names]
    with locking.turn(project):
        if pending := Recheck.objects.filter(verdict__version=version, outcome=RecheckResult.PENDING).first():
            return pending
        purposes = (Purpose.RECHECK, Purpose.REPEAT)
        if any(each.runs.filter(purpose__in=purposes, state=State.RUNNING).exists() for each in _asked(verdict)):
            sentence = _("{version} is being asked again already. Recheck it when that run has ended.")
            raise Refusal("asked_again_already", sentence, version=titled(version.judge.criterion, version.title))
        started = []
        for asked in _asked(verdict):
            how: dict[str, Any] = {"cases": pks, "reserved": reserved}
            # Nobody is there to agree to the cost of a scheduled one, so it keeps to the judge's cap for the month.
            if actor == log.SCHEDULE and (limits := allowance.limits(asked, project.cases, 2, len(pks))):
                how |= limits._asdict()
            started += [runs.start(asked, actor, purpose=each, **how) for each in purposes]
        about = {"judge": version.judge.name, "version": version.number, "number": verdict.report.number}
        log.record(project, actor, "recheck_started", criterion=version.judge.criterion.name, **about)
        fields = dict(zip(("first", "second", "seconded_first", "seconded_second"), started, strict=False))
        return Recheck.objects.create(verdict=verdict, actor=actor, **fields)


def set_schedule(project: Project, days: int | None, actor: str) -> None:
    """None turns it off."""
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Refusal("bad_schedule", _("Rechecks can be from 1 to {most} days apart."), most=MAX_DAYS)
    with locking.turn(project):
        if days is None:
            Schedule.objects.filter(project=project).delete()
        else:
            Schedule.objects.update_or_create(project=project, defaults={"days": days})
        log.record(project, actor, "rechecks_scheduled", days=days)


def due(verdict: FrozenVerdict, sign_offs: SignOffs, days: int) -> datetime | None:
    """When the schedule next rechecks this verdict. None unless it is signed and holds: rechecks cost money."""
    if not sign_offs.certifies(verdict) or sign_offs.of_verdict(verdict):
        return None
    own = [each for each in sign_offs.rechecks if each.verdict.version_id == verdict.version_id]
    if own and own[-1].outcome == RecheckResult.INCONCLUSIVE and not _inconclusive_twice(own):
        return own[-1].created + timedelta(days=1)
    first = sign_offs.signed(verdict.version, part=bool(verdict.part_id))[0]
    return max([first.report.created, *(each.created for each in own)]) + timedelta(days)


def _inconclusive_twice(rechecks: Iterable[Recheck]) -> bool:
    """One outage earns a second try the next day; a lasting fault must not be paid for daily."""
    return [each.outcome for each in rechecks][-2:] == [RecheckResult.INCONCLUSIVE] * 2


def tend() -> None:
    """The periodic chore: store the outcomes of rechecks that have ended, and start those that are due."""
    drift.settle()
    for schedule in Schedule.objects.select_related("project"):
        for sign_offs in map(SignOffs, schedule.project.asked):
            for verdict in watched(sign_offs):
                when = due(verdict, sign_offs, schedule.days)
                # Another worker may hold the provider's key. If none does, the Sign-off tab shows the recheck overdue.
                try:
                    if when and when <= timezone.now():
                        start(verdict, log.SCHEDULE)
                except Refusal as refusal:
                    if refusal.code == "monthly_cap":
                        notices.recheck_held_back(verdict.version.judge)
