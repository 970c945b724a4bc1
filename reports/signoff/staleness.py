"""When a frozen verdict no longer holds, and the way out each time."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from calibration.models import Version
from kappadesk.analysis import finding_wording
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.verdict import PASSES_AGAIN, TO_PASS_AGAIN
from kappadesk.audit import decisions
from kappadesk.audit.frozen import REJECTED, STALE
from kappadesk.study.study import Finding
from labeling.models import Criterion, Import, Project
from reports.models import FrozenVerdict, InForce, Recheck, RecheckResult
from reports.sampling import alarms
from reports.signoff import drift


class Stale(NamedTuple):
    cause: Literal["drift", "rubric", "undone", "set_aside", "alarm", "expiry", "rejected"]
    since: datetime
    # The way out.
    step: Literal[
        "run_afresh", "label_again", "freeze", "recheck", "upload", "sign_again", "recertify", "passes_again", "answer"
    ]
    # The number of the report that a change of meaning, or an undo, came after, or that was rejected.
    report: int | None = None
    # The batch whose spot checks raised an alarm.
    batch: str | None = None

    def given(self, today: Assessment | None) -> "Stale":
        """With the way out that is left after today's verdict on the same version."""
        passed = today and any(reason.values.get("step") == PASSES_AGAIN for reason in today.reasons)
        return self._replace(step=PASSES_AGAIN) if passed and self.step in TO_PASS_AGAIN else self

    @property
    def finding(self) -> Finding:
        code = REJECTED if self.cause == "rejected" else STALE
        return Finding(code, self._asdict() | {"since": self.since.date().isoformat()}, "gated")

    @property
    def why(self) -> str:
        return finding_wording.stale_because(self.finding.values)

    @property
    def way_out(self) -> str:
        return finding_wording.stale_way_out(self.finding.values)


class SignOffs:
    """A criterion's frozen verdicts, and whatever can make them stale, read once."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion, project = criterion, criterion.project
        self.verdicts = list(verdicts_of(project).filter(version__judge__criterion=criterion))
        for verdict in self.verdicts:
            verdict.version.judge.criterion, verdict.version.judge.project = criterion, project
        self.rechecks: list[Recheck] = []
        self._meanings: list[tuple[int, datetime]] = []
        self._undone: list[Import] = []
        self._set_aside: list[tuple[datetime, datetime | None]] = []
        if self.verdicts:
            theirs = project.human_labels.filter(criterion=criterion, rater=OuterRef("rater"))
            first = theirs.order_by("created").values("created")[:1]
            self._set_aside = list(project.set_aside.order_by("pk").values_list("created", Subquery(first)))
            self._undone = list(project.imports.filter(undone__isnull=False).order_by("undone"))
            self.rechecks = drift.rechecks_of(criterion)
            meanings = criterion.rubrics.filter(changes_meaning=True).order_by("number")
            self._meanings = list(meanings.values_list("number", "created"))

    def signed(self, version: Version, *, part: bool = False) -> list[FrozenVerdict]:
        """The approved verdicts of trustworthy on the version, or on its parts, oldest first. Only those certify."""
        return [
            each for each in self._certifying(version) if bool(each.part_id) == part and each.report.decision.approves
        ]

    @cached_property
    def relied_on(self) -> set[int]:
        """The keys of the judges that the latest approved report to certify any does, and of the one in force."""
        approved = [each for each in self.verdicts if each.verdict == "trustworthy" and each.report.decision.approves]
        if not approved:
            return set()
        in_force = InForce.objects.filter(criterion=self._criterion).values_list("verdict", flat=True).first()
        latest = [each for each in approved if each.report_id == approved[-1].report_id or each.pk == in_force]
        return {each.version.judge_id for each in latest if not each.part_id}

    def certifies(self, verdict: FrozenVerdict) -> bool:
        return verdict in self.signed(verdict.version, part=bool(verdict.part_id))

    def of_version(self, version: Version, *, part: bool = False) -> Stale | None:
        """Why the verdict on the version, or on its parts, is stale today, if it is."""
        once = [each for each in self._once_signed(version) if bool(each.part_id) == part]
        signed = self.signed(version, part=part) or once
        return (
            self.drift(version)
            or self.rejection(version, part=part)
            or (self.of_verdict(signed[-1]) if signed else None)
        )

    def rejection(self, version: Version, *, part: bool = False) -> Stale | None:
        """A rejection stands against its version and the judge's later ones, until a new report is approved."""
        for rejected, when in reversed(self._rejections):
            earlier = rejected.version.judge_id == version.judge_id and rejected.version.number <= version.number
            if earlier and not self._answered(rejected, when, version, part):
                return _rejected(rejected, when)
        return None

    def awaiting(self, version: Version) -> FrozenVerdict | None:
        """Its latest frozen verdict, if that is one of trustworthy which lacks only a signature."""
        last = next((each for each in reversed(self.verdicts) if each.version == version), None)
        waits = last and last.verdict == "trustworthy" and last.report.decision.code in ("unsigned", "awaiting")
        return last if last and waits and not self.of_verdict(last) else None

    def of_verdict(self, verdict: FrozenVerdict) -> Stale | None:
        if drifted := self.drift(verdict.version):
            return drifted
        if verdict.part and verdict.part.second and (drifted := self.drift(verdict.part.second)):
            return drifted
        report = verdict.report
        for rejected, when in self._rejections:
            if rejected.version == verdict.version and rejected.report != report and report.created <= when:
                return _rejected(rejected, when)
        if changed := next((when for number, when in self._meanings if number > verdict.rubric), None):
            return Stale("rubric", changed, "label_again", report.number)
        for each in self._undone:
            if each.undone and each.number in verdict.imports:
                return Stale("undone", each.undone, "freeze", report.number)
        for when, first_label in self._set_aside:
            if first_label and first_label < report.created < when:
                return Stale("set_aside", when, "label_again", report.number)
        if self._has_batches and (
            raised := alarms.after(self._criterion, verdict.version, verdict.first_batch, verdict.part)
        ):
            return Stale("alarm", raised.when, "recertify", report.number, raised.batch)
        if verdict.valid_until <= timezone.now():
            return self._expired(verdict.version, verdict.valid_until)
        return None

    def drift(self, version: Version) -> Stale | None:
        """Drift never clears: the stored labels are another model's, and a later recheck could pass by luck."""
        for recheck in self._rechecks(version, RecheckResult.DRIFTED):
            return Stale("drift", recheck.created, "run_afresh")
        return None

    def renewal(self, version: Version, now: datetime, days: int) -> tuple[datetime, Stale | None]:
        """Until when a verdict frozen now would hold, and why it would be stale already.

        Freezing the same labels again says nothing new of the model, so only a recheck moves the date. Imported labels
        cannot be rechecked: their renewal rests on the reviewer's word.
        """
        start = now
        if not version.asked_elsewhere and (signed := self._once_signed(version)):
            start = max(
                [signed[0].report.created, *(each.created for each in self._rechecks(version, RecheckResult.STEADY))]
            )
        until = start + timedelta(days=days)
        return until, self.drift(version) or (self._expired(version, until) if until <= now else None)

    def _certifying(self, version: Version) -> list[FrozenVerdict]:
        return [each for each in self.verdicts if each.version_id == version.pk and each.verdict == "trustworthy"]

    def _once_signed(self, version: Version) -> list[FrozenVerdict]:
        """Also those whose approval has ended: withdrawing a signature lifts no lapse, and starts no new term."""
        own = self._certifying(version)
        return [each for each in own if decisions.ever_approved(each.report.required, each.report.entries)]

    @cached_property
    def _rejections(self) -> list[tuple[FrozenVerdict, datetime]]:
        """Each verdict of a rejected report, with the time of each rejection that has not been withdrawn."""
        return [
            (each, datetime.fromisoformat(entry["signed_at"]))
            for each in self.verdicts
            for entry in each.report.decision.rejections
        ]

    def _answered(self, rejected: FrozenVerdict, when: datetime, version: Version, part: bool) -> bool:
        """Whether an approved report on the way to this version knew of the rejection, or is on a later version."""
        first = rejected.version
        return any(
            each.version.judge_id == first.judge_id
            and first.number <= each.version.number <= version.number
            # Approving a part says nothing for a whole judge that was rejected.
            and (part or rejected.part_id or not each.part_id)
            and (each.version != first or when < each.report.created)
            and each.verdict == "trustworthy"
            and each.report.decision.approves
            for each in self.verdicts
        )

    @cached_property
    def _has_batches(self) -> bool:
        return self._criterion.project.batches.exists()

    def _rechecks(self, version: Version, outcome: RecheckResult) -> Iterable[Recheck]:
        return (each for each in self.rechecks if each.verdict.version_id == version.pk and each.outcome == outcome)

    def _expired(self, version: Version, when: datetime) -> Stale:
        if version.asked_elsewhere:
            return Stale("expiry", when, "upload")
        steady = any(each.created > when for each in self._rechecks(version, RecheckResult.STEADY))
        return Stale("expiry", when, "sign_again" if steady else "recheck")


def _rejected(verdict: FrozenVerdict, when: datetime) -> Stale:
    return Stale("rejected", when, "answer", verdict.report.number)


def verdicts_of(project: Project) -> QuerySet[FrozenVerdict]:
    """Oldest first."""
    found = FrozenVerdict.objects.filter(report__project=project).select_related("report", "version__judge", "part")
    return found.prefetch_related("report__signatures").order_by("report__number", "version__judge__name")
