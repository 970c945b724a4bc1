"""A judge's verdict, as codes and values. Each sentence is a property, made in the reader's language when read."""

from dataclasses import KW_ONLY, field
from typing import Any, ClassVar, Literal

from kappadesk.analysis import batch_wording, gate_wording, ledger_wording, recall_wording, verdict_wording
from kappadesk.analysis.budget_wording import long_haul
from kappadesk.domain.record import record
from kappadesk.domain.wording import paragraph
from kappadesk.stats.results import Agreement, Interval
from kappadesk.study.only import Only

Verdict = Literal["trustworthy", "recalibrate", "gated"]
# What to do next. A finding has none: its own sentence says.
NextStep = Literal[
    "", "label", "add_cases", "spot_check", "other_clusters", "run_judge", "adjudicate", "label_others", "improve"
]


@record
class Check:
    """One row of the gate."""

    WORDED: ClassVar = ("title", "detail")

    code: str
    state: Literal["passed", "failed", "not_reached"]
    value: float | None = None
    threshold: float | None = None
    # The other figures that its sentences name.
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """What must hold, such as "κ is at least 0.6"."""
        return gate_wording.title(self.code, self.values)

    @property
    def detail(self) -> str:
        """The figures in a few words."""
        return gate_wording.detail(self.code, self.values)


@record
class Reason:
    """A row of the gate that failed."""

    WORDED: ClassVar = ("text",)

    code: str
    values: dict[str, Any]
    step: NextStep = ""

    @property
    def ground(self) -> str:
        """The figures alone."""
        return gate_wording.ground(self.code, self.values)

    @property
    def advice(self) -> str:
        return gate_wording.advice(self.code, self.values, self.step)

    @property
    def text(self) -> str:
        return paragraph(self.ground, self.advice)

    @property
    def missing(self) -> str:
        """A code for what it takes, which is finer than the row's own where that has several cures."""
        improve = self.step == "improve" or long_haul(self.values, self.step)
        if improve and self.code in ("interval_wide", "recall_unproven"):
            return "margin"
        if self.step == "run_judge" and self.code == "too_few_labels":
            return "judge_coverage"
        if self.values.get("waits"):
            return "returned"
        causes = self.values.get("causes") if self.code == "unresolved" else None
        return "scope_unconfirmed" if causes and max(causes, key=causes.get) == "scope_unconfirmed" else self.code

    @property
    def in_brief(self) -> str:
        return verdict_wording.in_brief(self.missing)


@record
class Ledger:
    """Every case that was drawn for people either counts or is here, under its cause."""

    WORDED: ClassVar = ("text",)

    drawn: int
    counted: int
    dropped: dict[str, int]
    # The dropped cases' share of those drawn, weighted where the sample is.
    share: float
    # κ if each dropped case went against the judge as far as it could. None with none dropped, or under 2 drawn.
    worst_kappa: float | None
    # None when none was dropped, or the gate did not get as far as asking.
    could_change: bool | None
    # The share of the drawn cases that the judge gave no label, weighted where the sample is.
    unanswered: float = 0.0

    @property
    def text(self) -> str:
        return ledger_wording.account(self.drawn, self.counted, self.dropped, self.worst_kappa, self.could_change)


@record
class Alarm:
    """Spot checks that ended a verdict of trustworthy."""

    WORDED: ClassVar = ("text",)

    batch: str
    cause: Literal["disagreements", "kappa", "recall"]
    # The first batch of the stretch that raised it, and that stretch's pairs.
    since: str
    labelled: int
    disagreements: int
    # The share of disagreements in the sample that had certified the judge.
    certified_rate: float
    # It was raised against another version of the judge, before this one came into force.
    inherited: bool = False
    # Once someone has said that its cause is gone: the batches from its own to the last that had labels by then.
    left_out: tuple[str, ...] = ()
    # The label whose recall fell. The two counts are then of the cases that people gave it.
    label: str = ""
    # How often certification was started afresh, each time with more batches `left_out`.
    restarts: int = 0

    @property
    def text(self) -> str:
        return batch_wording.alarm(vars(self))


@record
class SpotCheck:
    """What would check an unchecked batch: `count` more of its cases labelled, by people or by the judge."""

    WORDED: ClassVar = ("text",)

    batch: str
    size: int
    step: Literal["label", "run_judge"]
    count: int
    # How many of its cases people have labelled so far, and how many more they are to, whatever the step.
    seen: int = 0
    to_label: int = 0
    # Labelled besides, and no part of it: the question does not apply to them.
    outside: int = 0

    @property
    def text(self) -> str:
        said = batch_wording.spot_check(self.batch, self.size, self.step, self.count, self.seen)
        if self.step == "run_judge":
            return paragraph(said, batch_wording.still_to_label(self.to_label))
        return paragraph(said, batch_wording.outside_the_check(self.outside))


@record
class Overlooked:
    """Of the cases that people gave any other label, those that the judge calls "nothing to report"."""

    WORDED: ClassVar = ("text",)

    label: str
    cases: int
    passed: int
    # Weighted where the sample is.
    share: float
    ci95: Interval
    # The label that people gave those cases, if they all have the same.
    reference: str | None

    @property
    def text(self) -> str:
        return recall_wording.overlooked(**vars(self))


@record
class Assessment:
    """A judge's verdict and the calibration that it rests on."""

    WORDED: ClassVar = ("headline", "scope")

    name: str
    verdict: Verdict
    # The deciding one first; empty when trustworthy.
    reasons: tuple[Reason, ...]
    checks: tuple[Check, ...]
    labels_needed: int | None
    human: Agreement | None
    # Classes that do not hold. On an ordinal scale a trustworthy judge may have some that fail.
    unproven: tuple[str, ...]
    # Cases left out of the calibration by cause, drawn or not; known even when `human` is None.
    excluded: dict[str, int]
    ledger: Ledger
    model: str
    version: int
    simulated: bool
    # This judge's versions that were tried on the cases that count, and all judges'. The bound allows for all.
    tried: int
    contenders: int
    # How many cases the judge labelled.
    labelled: int

    _: KW_ONLY
    # How many cases lie in unchecked batches, and what would check the earliest of those.
    unchecked: int = 0
    unchecked_batches: tuple[str, ...] = ()
    spot_check: SpotCheck | None = None
    # The batches whose labels make the calibration. Those of later batches are spot checks.
    rests_on: tuple[str, ...] = ()
    # Earliest first. The last one stands for as long as `alarm` is among the reasons.
    alarms: tuple[Alarm, ...] = ()
    # The batches on which the judge is shown to fail, although it passes on those of `rests_on` together.
    refuting: tuple[str, ...] = ()
    # It is trustworthy only on the cases that it answers. People must label the share `ledger.unanswered`.
    answered_only: bool = False
    overlooked: Overlooked | None = None
    # How many of the cases that are out of the question's scope it labelled all the same.
    labelled_out_of_scope: int = 0
    # Set where the verdict is about a fixed part of the judge's cases. All its figures are of those.
    only: Only | None = None

    @property
    def missing(self) -> str:
        return self.reasons[0].missing if self.reasons else ""

    @property
    def alarmed(self) -> set[str]:
        """The batches in which this version raised an alarm, or for which its verdict does not hold."""
        return {*self.refuting, *(alarm.batch for alarm in self.alarms if not alarm.inherited)}

    @property
    def headline(self) -> str:
        """The verdict, its grounds, how many cases it rests on, and those that it does not speak for."""
        grounds_give_count = bool(self.reasons) and self.reasons[0].code in ("too_few_labels", "one_class")
        count = verdict_wording.based_on(self.human.n) if self.human and not grounds_give_count else ""
        return paragraph(self.opening, self.grounds, count, self.provisos)

    @property
    def opening(self) -> str:
        """The verdict in one short sentence."""
        name = verdict_wording.set_off(self.only.title(self.name)) if self.only else self.name
        if self.reasons:
            return verdict_wording.untrusted(name, self.verdict, self.reasons[0].in_brief)
        return verdict_wording.trusted(name, answered_only=self.answered_only)

    @property
    def grounds(self) -> str:
        if self.reasons:
            return self.reasons[0].ground
        assert self.human is not None
        return verdict_wording.agrees(self.human, self.unproven, self.ledger.unanswered if self.answered_only else None)

    @property
    def provisos(self) -> str:
        """The sentences that name the cases which the verdict does not speak for."""
        trusted, outside = not self.reasons, self.excluded.get("not_applicable")
        # With no calibration there is no figure that could be taken to speak for unchecked cases.
        unchecked = self.unchecked if self.human else 0
        return paragraph(
            self.only.text if self.only else "",
            verdict_wording.where_it_applies(outside, self.labelled_out_of_scope) if trusted and outside else "",
            batch_wording.refuting(self.refuting) if trusted and self.refuting else "",
            batch_wording.unchecked_cases(unchecked, self.unchecked_batches) if unchecked else "",
        )

    @property
    def look_after(self) -> int | None:
        """How many more labels to give before looking again, where `labels_needed` is only a rough guess."""
        return next(filter(None, (reason.values.get("look_after") for reason in self.reasons)), None)

    @property
    def labels_advised(self) -> int | None:
        """How many more labels to ask a reader for."""
        if self.reasons and self.reasons[0].step == "adjudicate":
            return None
        return self.look_after or self.labels_needed

    @property
    def scope(self) -> str:
        """What the verdict holds for: the class shares and the classes not covered. Empty without a calibration."""
        if self.human is None:
            return ""
        said = paragraph(verdict_wording.mix(self.human), verdict_wording.not_covered(self.human, self.unproven))
        outside = self.excluded.get("not_applicable")
        beyond = self.only.beyond if self.only else ""
        return paragraph(beyond, said, verdict_wording.out_of_scope(outside) if outside else "")
