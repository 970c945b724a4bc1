"""The thresholds that a project's verdicts are held to. Needs no Django."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

MIN_LABELS = 50
_PLAINLY_NOTHING = {"normal", "benign", "not suspicious", "nothing to report", "正常", "无异常", "不可疑"}


# Users make these, so it has a signature of its own for their editors to show.
@dataclass(frozen=True)
class Policy:
    min_labels: int = MIN_LABELS
    min_kappa: float = 0.6
    min_recall: float = 0.6
    # From this share of drawn cases that do not count, the safe bound must pass with all of them against the judge.
    max_unresolved: float = 0.05
    # The largest bias (a difference of two rates) that a probe may show.
    max_bias: float = 0.1
    # How long a signed verdict lasts.
    valid_days: int = 180
    # Once spot checks are turned on, a batch that is still unchecked after this long gates the verdict.
    spot_check_days: int = 14
    # How many people must approve a frozen report, and whether one of them must have had no part in its prompts.
    signers: int = 1
    independent_signer: bool = False
    # For each label whose recall must be proven, the floor that its safe lower bound must reach.
    proven_recall: dict[str, float] = field(default_factory=dict, hash=False)
    # The label that means "nothing to report". Left empty, it is one that plainly does, such as "normal".
    nothing_to_report: str = ""

    def __post_init__(self) -> None:
        if self.min_labels < MIN_LABELS:
            raise Refusal(
                "min_labels_too_low",
                _("The gate needs at least {least} labels; that can be raised, not lowered."),
                least=MIN_LABELS,
            )
        if not (all(0 < each < 1 for each in (self.min_kappa, self.min_recall, *self.proven_recall.values()))):
            raise Refusal("threshold_out_of_range", _("The thresholds for κ and for recall lie between 0 and 1."))
        if not (0 <= self.max_unresolved < 1 and 0 <= self.max_bias < 1):
            raise Refusal("share_out_of_range", _("The tolerated shares lie between 0 and 1."))
        if not 1 <= self.valid_days <= 3650:
            raise Refusal("term_out_of_range", _("A signed verdict lasts from 1 to 3,650 days."))
        if self.signers not in (1, 2):
            raise Refusal("signers_out_of_range", _("A report takes one signer or two."))
        if not 1 <= self.spot_check_days <= 365:
            raise Refusal("wait_out_of_range", _("A batch may wait from 1 to 365 days for its spot checks."))

    def check_labels(self, labels: Sequence[str]) -> None:
        for label in filter(None, (*self.proven_recall, self.nothing_to_report)):
            if label not in labels:
                raise Refusal("no_such_label", _("The policy names “{label}”, which is not on the scale."), label=label)

    def nothing_to_report_among(self, labels: Sequence[str]) -> str | None:
        if self.nothing_to_report:
            return self.nothing_to_report if self.nothing_to_report in labels else None
        plain = [label for label in labels if label.casefold().replace("_", " ") in _PLAINLY_NOTHING]
        return plain[0] if len(plain) == 1 else None
