"""The error that matters: recalls that the policy wants proven, and what the judge passes as nothing to report."""

from typing import Any

import numpy as np

from kappadesk.analysis.assessment import Check, Overlooked
from kappadesk.analysis.gate import GateRow
from kappadesk.domain.policy import Policy
from kappadesk.stats.recall import found_among, trials_to_prove
from kappadesk.study import ledger
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Paired, Pairing
from kappadesk.study.study import Judge

LOW, UNPROVEN = "recall_low", "recall_unproven"
# With fewer cases of a label, its recall is too uncertain to plan by.
_CASES_TO_PLAN_BY = 20


def row(
    pairing: Pairing, judge: Judge, paired: Paired, account: ledger.Account, policy: Policy, tail: float
) -> GateRow | None:
    """None if the policy names no label. A recall that is shown to be too low outranks an unproven one."""
    each = [
        _recall(pairing, judge, paired, account, label, floor, tail) for label, floor in policy.proven_recall.items()
    ]
    if low := [own for own in each if own["at_most"] < own["floor"]]:
        return GateRow(Check(LOW, "failed", values={"recalls": each, "failing": low}), "recalibrate")
    short = [own for own in each if own["bound"] < own["floor"]]
    check = Check(UNPROVEN, "failed" if short else "passed", values={"recalls": each, "failing": short})
    return GateRow(check) if each else None


def _recall(
    pairing: Pairing, judge: Judge, paired: Paired, account: ledger.Account, label: str, floor: float, tail: float
) -> dict[str, Any]:
    """Dropped cases that may be misses count against the proof, but do not condemn the judge."""
    names = pairing.study.scale.labels
    code = names.index(label) if label in names else None
    stated: dict[str, Any] = {"label": label, "floor": floor, "cases": 0, "missed": 0, "dropped": 0, "recall": None}
    stated |= {"at_most": 1.0, "bound": 0.0, "growth": trials_to_prove(1, floor, tail)}
    counted = (
        None if code is None else found_among(paired.pairs, paired.pairs.first == code, paired.pairs.second == code)
    )
    if code is None or counted is None:
        return stated
    worst = _with_possible_misses(pairing, judge, paired, account, code).pairs
    found = found_among(worst, worst.first == code, worst.second == code, code) or counted
    # A recall at or under the floor is never proven, unless few cases have given a poor picture of it.
    share = found.share if found.share > floor or found.cases >= _CASES_TO_PLAN_BY else (1 + floor) / 2
    return stated | {
        "cases": counted.cases,
        "missed": counted.missed,
        "dropped": found.cases - counted.cases,
        "recall": counted.share,
        "at_most": counted.ci95[1],
        "bound": found.lower(tail),
        "growth": trials_to_prove(share, floor, tail) / found.trials if share > floor else None,
    }


def _with_possible_misses(pairing: Pairing, judge: Judge, paired: Paired, account: ledger.Account, code: int) -> Paired:
    """With the dropped cases that someone gave this label, or whose answers were opened, and that the judge missed."""
    study = pairing.study
    if not account.dropped:
        return paired
    gaps = account.drawn[account.gaps]
    possible = ledger.labels_ever_given(study, gaps)[:, code] | np.isin(gaps, account.dropped.get("opened", ()))
    missed = gaps[possible & (judge.labels[gaps] != code)]
    at = np.union1d(account.drawn[~account.gaps], missed)
    first = np.where(np.isin(at, missed), code, study.reference[at])
    second = np.where(judge.labels[at] == NONE, len(study.scale.labels), judge.labels[at])
    return pairing.filled(judge, account.drawn, at, first, second)


def growth(unproven: dict[str, Any]) -> float | None:
    """By what factor the sample must grow to prove that row's recalls. None if one would stay unproven."""
    each = [own["growth"] for own in unproven["failing"]]
    return None if None in each else max(1.02, *each)


def overlooked(paired: Paired, policy: Policy) -> Overlooked | None:
    pairs = paired.pairs
    label = policy.nothing_to_report_among(pairs.names[: pairs.on_scale])
    if label is None:
        return None
    code = pairs.names.index(label)
    found = found_among(pairs, pairs.first != code, pairs.second != code)
    if found is None:
        return None
    others = np.flatnonzero(np.bincount(pairs.first[pairs.first != code]))
    reference = pairs.names[others[0]] if len(others) == 1 else None
    ci95 = 1 - found.ci95[1], 1 - found.ci95[0]
    return Overlooked(label, found.cases, found.missed, 1 - found.share, ci95, reference)
