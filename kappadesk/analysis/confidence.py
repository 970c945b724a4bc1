"""How sure a judge is of each label, and where its cases can be cut. Nothing here reads what people said."""

from dataclasses import replace

import numpy as np

from kappadesk.analysis.families import family
from kappadesk.study.cases import NONE
from kappadesk.study.design import Design, holds_pool
from kappadesk.study.study import Finding, Judge, Study

# The shares of the cases, surest first, at which a cut is made.
_SHARES = np.arange(3, 10) / 10
# A second judge must have labelled this share of the first one's cases.
_SHARED = 0.9
UNLIKE = "confidence_unlike"
# Labelled cases are unlike the others if their share in a part differs by this much, and by this many standard errors.
_GAP, _ERRORS = 0.1, 4


def with_confidence(study: Study, judge: Judge) -> Judge:
    """The judge with its labels' own confidences, or else with those that a second judge gives it, if one can.

    That is the judge of another family that most often, but not always, gives the same label.
    """
    if judge.confidence is not None or len(study.judges) < 2:
        return judge
    kin, given = family(judge), judge.labels != NONE
    labelled = np.count_nonzero(given)
    most, second = 0, None
    for other in study.judges:
        if other.name == judge.name or (kin is not None and family(other) == kin):
            continue
        shared = np.count_nonzero(given & (other.labels != NONE))
        agreed = int(np.count_nonzero(_agree(study, judge, other)))
        if shared >= _SHARED * labelled and most < agreed < shared:
            most, second = agreed, other
    return judge if second is None else seconded(study, judge, second)


def seconded(study: Study, judge: Judge, second: Judge) -> Judge:
    """The judge with a confidence of 1 where the second gives the same label of the scale, and else of 0."""
    # A judge that was tuned on a case may be repeating what people said of it.
    known = second.labels != NONE if second.spent is None else (second.labels != NONE) & ~second.spent
    confidence = np.where(known & (judge.labels != NONE), _agree(study, judge, second), np.nan)
    return replace(judge, confidence=confidence, second_judge=second.name)


def _agree(study: Study, judge: Judge, other: Judge) -> np.ndarray:
    return (judge.labels == other.labels) & (judge.labels != NONE) & (judge.labels < len(study.scale.labels))


def cuts(study: Study, judge: Judge, within: np.ndarray) -> dict[float, float]:
    """Each least confidence that is worth trying, highest first, with the share of the judge's cases that reach it.

    `within` is a mask of whole batches. Equal confidences are never split, and no cut takes in every case.
    """
    assert judge.confidence is not None
    at = np.flatnonzero(within & (judge.labels != NONE))
    design = Design.of(study, within)
    weight, confidence = design.weights(at) if design else np.ones(len(at)), judge.confidence[at]
    known = ~np.isnan(confidence)
    negated, level = np.unique(-confidence[known], return_inverse=True)
    shares = (np.bincount(level, weight[known]).cumsum() / weight.sum()).round(9)
    shares = shares[shares < 1]
    if not len(shares):
        return {}
    nearest = np.unique(np.abs(shares - _SHARES[:, None]).round(9).argmin(axis=1))
    return dict(zip((-negated[nearest]).tolist(), shares[nearest].tolist(), strict=True))


def unlike(study: Study, judge: Judge, sure: np.ndarray, within: np.ndarray) -> tuple[Finding, ...]:
    """A finding if the cases that people labelled are in the part far more or less often than the others.

    Then they are no sample of it: the confidences may be an annotator's, or have been added to labelled cases alone.
    This is the Cochran–Mantel–Haenszel test, on the cells within which each case had the same chance of being drawn.
    """
    cases = study.cases
    if judge.confidence is None or (cases.weight.any() and not holds_pool(study)):
        return ()
    # Only labelled cases are spent, and a second judge gives those no confidence.
    known = ~np.isnan(judge.confidence) if judge.second_judge else judge.labels != NONE
    at = np.flatnonzero(within & known)
    _, cell = np.unique(
        cases.batch_of[at] * (len(cases.stratum.names) + 1) + cases.stratum.codes[at], return_inverse=True
    )
    seen, sure = study.humans.seen[at], sure[at]
    size, drawn, inside, both = (np.bincount(cell, mask) for mask in (None, seen, sure, seen & sure))
    weight = drawn * (size - drawn) / size
    excess = (both - drawn * inside / size).sum()
    variance = (weight * inside * (size - inside) / size / np.maximum(1, size - 1)).sum()
    if cases.groups is not None and seen.any():
        # A file may have been labelled a cluster at a time.
        members = np.bincount(cases.groups[at][seen])
        variance *= (members**2).sum() / members.sum()
    if abs(excess) <= max(_GAP * weight.sum(), _ERRORS * np.sqrt(variance)) or not weight.any():
        return ()
    labelled, others = (
        float(np.average(n / np.maximum(1, of), weights=weight))
        for n, of in ((both, drawn), (inside - both, size - drawn))
    )
    return (Finding(UNLIKE, {"labelled": labelled, "others": others}, "gated"),)
