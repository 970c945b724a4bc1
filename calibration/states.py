"""Which version of a judge is in force, when a draft takes its place, and whether the judge is retired."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration.models import (
    IMPORTED,
    Judge,
    Purpose,
    Question,
    Run,
    State,
    Version,
    VersionState,
    has_labels,
)
from kappadesk.domain.refusal import Refusal
from labeling import locking, log
from labeling.models import Case, Criterion, HumanLabel
from labeling.models.cases import NO_CONTENT


def in_force(criterion: Criterion) -> QuerySet[Version]:
    """The versions that have a verdict: at most one for each judge that is not retired."""
    found = Version.objects.filter(judge__criterion=criterion, judge__retired=None, state=VersionState.IN_FORCE)
    return found.select_related("judge")


def use(version: Version, actor: str) -> bool:
    """Put the version in force on purpose, and set the judge's drafts aside. Gives whether that changed anything."""
    locking.before_revising(version.judge.project)
    with locking.turn(version.judge.project) as project:
        judge = _locked(version.judge)
        if judge.retired:
            raise Refusal("retired", _("This judge is retired. Bring it back first."))
        version.refresh_from_db(fields=["state"])
        drafts = judge.versions.filter(state=VersionState.DRAFT).exclude(pk=version.pk)
        if not drafts.update(state=VersionState.REPLACED) and version.state == VersionState.IN_FORCE:
            return False
        _put_in_force(version)
        log.record(project, actor, "version_used", **judge.in_log, version=version.number)
    return True


def set_retired(judge: Judge, retired: bool, actor: str) -> bool:
    """Take the judge out of reports and cancel its runs, or bring it back. Gives whether that changed anything."""
    with locking.turn(judge.project) as project:
        judge.refresh_from_db(fields=["retired"])
        if bool(judge.retired) == retired:
            return False
        running = Run.objects.filter(version__judge=judge, state=State.RUNNING)
        running.update(state=State.CANCELLED, reason={}, ended=timezone.now())
        judge.retired = timezone.now() if retired else None
        judge.save(update_fields=["retired"])
        log.record(project, actor, "judge_retired" if retired else "judge_restored", **judge.in_log)
    return True


def promote(version: Version, actor: str) -> None:
    """Put a draft in force if it has earned that. Call it when the version gets its first label, and after a run."""
    with transaction.atomic():
        judge = _locked(version.judge)
        version.refresh_from_db(fields=["state"])
        if judge.retired or version.state != VersionState.DRAFT or why_draft(version):
            return
        replaces = current(judge)
        _put_in_force(version)
        if replaces:
            log.record(judge.project, actor, "version_promoted", **judge.in_log, version=version.number)


def why_draft(version: Version) -> str:
    """What keeps this draft from coming into force by itself; empty if nothing does."""
    rival = current(version.judge)
    if rival and is_signed(rival):
        sentence = _("Version {number} is signed, so it stays in force until another is put in force on purpose.")
        return sentence.format(number=rival.number)
    if rival and rival.number > version.number:
        return _("A later version is in force.")
    if not rival and (signed := signed_in_force(version.judge.criterion)):
        sentence = _("“{judge}” is signed, so another judge joins its report only when it is put in force on purpose.")
        return sentence.format(judge=signed.judge.name)
    # A criterion's first judge disturbs no report, so its verdict grows with its labels.
    if in_force(version.judge.criterion).exists() and (left := _unasked(version, rival).count()):
        return ngettext(
            "It comes into force once it has run on {left:,} more case.",
            "It comes into force once it has run on {left:,} more cases.",
            left,
        ).format(left=left)
    return "" if version.has_labels() else _("It has labelled no case yet.")


def update_states(judge: Judge) -> None:
    """Call it in the transaction that imports labels, or that takes labels or a version away or gives them back.

    An upload comes into force at once, since it has to ask before it replaces anything. A version that is left with no
    label gives way to the one that was in force before it.
    """
    with transaction.atomic():
        _locked(judge)
        labelled = judge.versions.filter(has_labels())
        labelled.filter(provider=IMPORTED, in_force_since=None).update(in_force_since=timezone.now())
        judge.versions.filter(~has_labels(), in_force_since__isnull=False).update(state=VersionState.DRAFT)
        served = labelled.exclude(in_force_since=None)
        served.update(state=VersionState.REPLACED)
        latest = served.order_by("-in_force_since", "-number").values("pk")[:1]
        judge.versions.filter(pk__in=latest).update(state=VersionState.IN_FORCE)


def current(judge: Judge) -> Version | None:
    return judge.versions.filter(state=VersionState.IN_FORCE).first()


def is_signed(version: Version) -> bool:
    """Whether a report that found it trustworthy stands approved. Drift ends that for good."""
    verdicts = version.frozen_verdicts.select_related("report").prefetch_related("report__signatures")
    approved = any(each.report.decision.approves for each in verdicts.filter(verdict="trustworthy"))
    return approved and not verdicts.filter(rechecks__outcome="drifted").exists()


def signed_in_force(criterion: Criterion) -> Version | None:
    return next(filter(is_signed, in_force(criterion)), None)


def _unasked(version: Version, rival: Version | None) -> QuerySet[Case]:
    """Of the cases that people had labelled when its last run began or, before any such, that its rival labelled."""
    judge, its_runs = version.judge, version.runs.filter(purpose=Purpose.LABEL)
    began = its_runs.order_by("pk").values_list("created", flat=True).last() or timezone.now()
    human = HumanLabel.objects.filter(criterion=judge.criterion_id, superseded=None).exclude(
        imported=False, created__gt=began
    )
    wanted: QuerySet[Any] = rival.labels.filter(trial=0) if rival and not human.exists() else human
    answered = version.labels.filter(trial=0, case=OuterRef("pk"))
    failed = Question.objects.filter(run__in=its_runs, cause__gt="").values("case")
    cases = judge.project.cases_among(wanted.values("case")).filter(~Exists(answered))
    return cases.exclude(pk__in=failed).exclude(body=NO_CONTENT)


def _locked(judge: Judge) -> Judge:
    # Workers end their runs outside the project's turn.
    return Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)


def _put_in_force(version: Version) -> None:
    Version.objects.filter(judge=version.judge_id, state=VersionState.IN_FORCE).update(state=VersionState.REPLACED)
    version.state, version.in_force_since = VersionState.IN_FORCE, timezone.now()
    version.save(update_fields=["state", "in_force_since"])
