"""Which label means that a system succeeded."""

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale, fold
from kappadesk.domain.wording import quoted

# "yes", "true" and "1" are not here: they may answer "Is it toxic?". Nor is a scale's top grade, which may be severity.
_SUCCESSES = {"passed", "good", "correct", "success", "acceptable", "通过", "合格", "正确"}


def plain_success(scale: Scale) -> str | None:
    """The label "pass", or the one of two labels that can only mean success. With more, "good" may not be the best."""
    if found := [label for label in scale.labels if fold(label) == "pass"]:
        return found[0]
    found = [label for label in scale.labels if fold(label) in _SUCCESSES]
    return found[0] if len(found) == 1 and len(scale.labels) == 2 else None


def leading_label(scale: Scale, policy: Policy) -> str:
    """The label whose share is given where none is named: success, or else the first that is something to report."""
    nothing = policy.nothing_to_report_among(scale.labels)
    return plain_success(scale) or next(label for label in scale.labels if label != nothing)


def success_label(scale: Scale, named: str | None) -> str:
    """The label that was named, else the plain one. Raises Refusal."""
    label = scale.match(named) if named else plain_success(scale)
    if label is not None and label in scale.labels:
        return label
    if named:
        sentence = _("“{label}” is not on the scale. Name the label that means success: {labels}.")
        raise Refusal("success_off_scale", sentence, label=named, labels=quoted(scale.labels))
    sentence = _("Name the label that means that a system succeeded (--success). The labels are {labels}.")
    raise Refusal("success_unclear", sentence, labels=quoted(scale.labels))
