"""The widest share of a judge's surest cases that passes the gate.

The cuts are tried in a fixed sequence, from the surest cases outward, and the first failure ends it. A false
certificate then needs the first bad cut to pass, so trying several costs no more than trying one.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kappadesk.analysis import confidence, recalls
from kappadesk.analysis.assessment import Reason
from kappadesk.analysis.certification import ALARM, Certification, assessment, certify
from kappadesk.analysis.report import ConfidentPart, Reach
from kappadesk.analysis.verdict import Ruling
from kappadesk.domain.policy import Policy
from kappadesk.stats.agreement import agreement
from kappadesk.stats.blind_spots import missed
from kappadesk.stats.results import Agreement
from kappadesk.study.cases import NONE
from kappadesk.study.only import Only
from kappadesk.study.pairing import Paired, Pairing
from kappadesk.study.restriction import restricted
from kappadesk.study.study import Finding, Judge, Study

# A gated judge may yet pass as a whole, and that chance uses up nearly all of the gate's 5% of false certificates.
# Its part has what is left. Found by simulation.
GATED_CAUTION = 100.0
# The sequence starts where the judge's labels would disagree with people's this often by chance, as they do in about
# 60 cases of two even classes, or 170 at a 90% majority. With fewer, even a very good part seldom passes.
_BY_CHANCE = 30


class Cut(NamedTuple):
    """All that fixes a part. A report's `confident` has these three as `cut`, `second_judge` and `caution`."""

    least: float
    second_judge: str = ""
    caution: float = 1.0


def part_of(study: Study, judge: Judge, cut: Cut) -> Study:
    """The study of this judge alone, on the cases where its confidence reaches the cut."""
    sure = inside(study, judge, cut)
    return restricted(
        study, replace(judge, caution=cut.caution, findings=judge.against_parts, part_findings=None), sure
    )


def with_cut(study: Study, judge: Judge, cut: Cut) -> Judge:
    """The judge with all that it owes to the others, so that a study of it alone has the same part."""
    if second := study.judge(cut.second_judge):
        judge = confidence.seconded(study, judge, second)
    return replace(judge, rivals=Pairing(study).rivals(judge))


def fixed_part(study: Study, cut: Cut, policy: Policy, seed: int) -> Study:
    """The part of a study's one judge, as it is frozen and watched. Its verdict says that it is about no more."""
    judge = study.judges[0]
    sure, whole = inside(study, judge, cut), certify(study, judge, policy, seed)
    # An unchecked batch has no say in the share, as it has none in the cuts.
    judged = whole.pairing.within & (judge.labels != NONE)
    only = Only(cut.least, cut.second_judge, int(sure[judged].sum()) / max(1, int(judged.sum())))
    if measured := whole.ruling.measured:
        paired = whole.ruling.paired
        only = replace(only, whole_kappa=measured.agreement.kappa, covers=_covers(paired, sure[paired.at]))
    part = _tested(whole, judge, cut, policy)
    return replace(part, judges=(replace(part.judges[0], only=only),))


def _tested(whole: Certification, judge: Judge, cut: Cut, policy: Policy) -> Study:
    """`part_of`, with what carries over from the judge as a whole."""
    study = whole.pairing.study
    # After an alarm, a part too is certified only on the batches from there on.
    alarms = (Finding(ALARM, vars(alarm).copy(), "gated") for alarm in whole.alarms)
    sure = inside(study, judge, cut)
    known = _blind_spots(study, whole.ruling, sure[whole.ruling.paired.at], policy)
    unlike = confidence.unlike(study, judge, sure, whole.pairing.within)
    return part_of(study, replace(judge, part_findings=(*judge.against_parts, *alarms, *known, *unlike)), cut)


def inside(study: Study, judge: Judge, cut: Cut) -> np.ndarray:
    """True at the part's cases. There are none if the confidences that the cut is about are missing."""
    if second := study.judge(cut.second_judge):
        judge = confidence.seconded(study, judge, second)
    if judge.confidence is None or judge.second_judge != cut.second_judge:
        return np.zeros(len(study.cases), bool)
    return judge.confidence >= cut.least


def confident_part(whole: Certification, policy: Policy, seed: int) -> ConfidentPart | None:
    """The widest part that passes, or else the one that failed first. `whole` is the judge's own certification.

    None for a judge that needs no part, has no confidences to cut by, or has too few human labels for any verdict.
    """
    study, judge = whole.pairing.study, whole.judge
    paired, measured = whole.ruling.paired, whole.ruling.measured
    # A finding holds against every part too, so a judge that has nothing else against it gains nothing by one.
    failed = {check.code for check in whole.ruling.checks if check.state == "failed"}
    needless = judge.only or failed <= {each.code for each in judge.findings}
    if needless or measured is None or len(paired.at) < policy.min_labels:
        return None
    judge = confidence.with_confidence(study, judge)
    if judge.confidence is None or not (shares := confidence.cuts(study, judge, whole.pairing.within)):
        return None
    sure = {least: judge.confidence[paired.at] >= least for least in shares}
    caution = GATED_CAUTION if whole.ruling.verdict == "gated" else 1.0
    tried: dict[float, Certification] = {}
    widest = None
    for least in _sequence(paired, sure, policy):
        part = _tested(whole, judge, Cut(least, judge.second_judge, caution), policy)
        tried[least] = found = certify(part, part.judges[0], policy, seed)
        if found.ruling.verdict == "trustworthy":
            widest = least
        elif widest is not None or not _too_small(found):
            break
    chosen = next(reversed(tried)) if widest is None else widest
    assessed = assessment(tried[chosen], policy, seed)
    curve = [
        _reach(share, least, _measured(tried.get(least), paired, sure[least]), tried.get(least))
        for least, share in shares.items()
    ]
    return ConfidentPart(
        **vars(assessed),
        share=shares[chosen],
        cut=chosen,
        second_judge=judge.second_judge,
        caution=caution,
        curve=tuple(filter(None, [*curve, _reach(1.0, None, measured.agreement, whole)])),
        covers=_covers(paired, sure[chosen]),
        sampled=float(sure[chosen].mean()),
    )


def passing_cut(study: Study, judge: Judge, policy: Policy, seed: int) -> Cut | None:
    """The cut of the part that the report finds trustworthy, if there is one."""
    found = confident_part(certify(study, judge, policy, seed), policy, seed)
    return Cut(found.cut, found.second_judge, found.caution) if found and found.verdict == "trustworthy" else None


def can_start(said: np.ndarray, policy: Policy) -> np.ndarray:
    """Whether a sample is large and mixed enough. The last axis counts how often the judge gave each label in it."""
    n = said.sum(axis=-1)
    return (n >= policy.min_labels) & (n**2 - (said**2).sum(axis=-1) >= _BY_CHANCE * n)


def _sequence(paired: Paired, sure: dict[float, np.ndarray], policy: Policy) -> list[float]:
    """The cuts from the first that can start, or else the widest alone. What people said plays no part in that."""
    order, said = list(sure), paired.pairs.second
    start = next((i for i, own in enumerate(sure.values()) if can_start(np.bincount(said[own]), policy)), -1)
    return order[start:]


def _blind_spots(study: Study, whole: Ruling, sure: np.ndarray, policy: Policy) -> Iterator[Finding]:
    """What the judge is shown to miss on all its cases, and still misses in this part.

    The part's own rows could not show it again from fewer cases, and would take that for no fault.
    """
    if whole.measured is None:
        return
    far = missed(whole.measured.table)
    pairs, typology = whole.paired.pairs, study.cases.typology.take(whole.paired.at)

    def persists(spot: dict[str, Any]) -> bool:
        own, wrong = sure & (pairs.first == pairs.names.index(spot["label"])), pairs.first != pairs.second
        if "typology" in spot:
            own, wrong = own & (typology.codes == typology.names.index(spot["typology"])), far
        # A single miss may be a person's slip.
        return wrong[own].sum() > 1 and np.average(~wrong[own], weights=pairs.weights[own]) < policy.min_recall

    for check in whole.checks:
        if check.code != recalls.UNPROVEN and (failing := list(filter(persists, check.values.get("failing", ())))):
            yield Finding(check.code, check.values | {"failing": failing}, "recalibrate")


def _too_small(found: Certification) -> bool:
    """Clusters and uneven batches can put a sample under the floor. The part has not been tested then."""
    return any(check.code == "too_few_labels" and check.state == "failed" for check in found.ruling.checks)


def _measured(tried: Certification | None, paired: Paired, sure: np.ndarray) -> Agreement | None:
    if tried is None:
        return agreement(paired.pairs.take(np.flatnonzero(sure)), use="rough")
    return tried.ruling.measured.agreement if tried.ruling.measured else None


def _reach(share: float, least: float | None, found: Agreement | None, tried: Certification | None) -> Reach | None:
    if found is None or found.degenerate:
        return None
    failed = (check for check in (tried.ruling.checks if tried else ()) if check.state == "failed")
    missing = next((Reason(check.code, check.values).missing for check in failed), "")
    return Reach(share, least, found.n, found.kappa, found.ci95, tried.ruling.verdict if tried else None, missing)


def _covers(paired: Paired, sure: np.ndarray) -> dict[str, float]:
    pairs = paired.pairs
    total, within = np.bincount(pairs.first, pairs.weights), np.bincount(pairs.first, pairs.weights * sure)
    return {pairs.names[code]: float(within[code] / total[code]) for code in np.flatnonzero(total)}
