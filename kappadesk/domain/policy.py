"""The thresholds that a project's verdicts are held to. Needs no Django."""

from dataclasses import dataclass

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

MIN_LABELS = 50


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

    def __post_init__(self) -> None:
        if self.min_labels < MIN_LABELS:
            raise Refusal(
                "min_labels_too_low",
                _("The gate needs at least {least} labels; that can be raised, not lowered."),
                least=MIN_LABELS,
            )
        if not (0 < self.min_kappa < 1 and 0 < self.min_recall < 1):
            raise Refusal("threshold_out_of_range", _("The thresholds for κ and for recall lie between 0 and 1."))
        if not (0 <= self.max_unresolved < 1 and 0 <= self.max_bias < 1):
            raise Refusal("share_out_of_range", _("The tolerated shares lie between 0 and 1."))
        if not 1 <= self.valid_days <= 3650:
            raise Refusal("term_out_of_range", _("A signed verdict lasts from 1 to 3,650 days."))
        if not 1 <= self.spot_check_days <= 365:
            raise Refusal("wait_out_of_range", _("A batch may wait from 1 to 365 days for its spot checks."))
