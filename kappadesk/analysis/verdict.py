"""From a judge's calibration to its verdict, the next step, and how many more labels would settle it."""

import math
from dataclasses import replace
from typing import Any, Final, NamedTuple

import numpy as np

from kappadesk.analysis import dropouts, gate, recalls
from kappadesk.analysis.assessment import Assessment, Check, NextStep, Reason, Verdict
from kappadesk.analysis.budget_wording import MAX_LABELS_ADVISED
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.stats.agreement import Measurement, measure
from kappadesk.stats.bounds import gate_tail
from kappadesk.stats.growth import growth_for_bound, growth_for_size, growth_to_settle
from kappadesk.stats.results import Agreement
from kappadesk.study import ledger
from kappadesk.study.cases import NONE
from kappadesk.study.ledger import CAUSES
from kappadesk.study.pairing import Paired, Pairing
from kappadesk.study.study import Judge

# With fewer pairs κ is too uncertain to plan by, so only the policy's floor is counted.
_PAIRS_TO_PLAN_BY = 20
# More labels cure none of these.
BLIND_SPOTS = {"class_fails", "typology_fails", recalls.LOW}
# The ways out of a stale verdict that begin with passing the gate again, and what is left of them once it has.
TO_PASS_AGAIN = ("recertify", "label_again")
PASSES_AGAIN: Final = "passes_again"
# An estimate of the labels needed is only rough when it is over this many times the labels so far, and κ's interval
# reaches this far over the threshold.
_ROUGH_GROWTH, _ROOM_TO_PASS = 4, 0.15
# What brings a dropped case back. An excluded one is meant to stay out, so only more labels can outweigh it.
_REMEDIES: dict[str, NextStep] = {
    "tie": "adjudicate",
    "cant_tell": "adjudicate",
    "scope_unconfirmed": "adjudicate",
    "ruled_not_blind": "adjudicate",
    "returned": "label",
    "not_blind": "label_others",
    "opened": "label_others",
    "no_judge_label": "run_judge",
}


class Ruling(NamedTuple):
    """The gate's outcome for one judge."""

    verdict: Verdict
    checks: tuple[Check, ...]
    paired: Paired
    measured: Measurement | None
    dropped: dropouts.Tested
    contenders: int
    # That of the gate's bound.
    tail: float

    @property
    def answered_only(self) -> bool:
        """Whether it certifies the judge only on the cases that it answers."""
        return self.verdict == "trustworthy" and self.dropped.spared_failures


class _Need(NamedTuple):
    """More cases for people to label. Unless they `settle` the verdict, they only reach the policy's floor."""

    cases: int | None = None
    settle: bool = False
    # It is a recall that needs so many.
    for_recall: bool = False
    # Where `cases` is only a rough guess, how many to label before looking again.
    look_after: int | None = None


def check_seed(seed: int) -> None:
    if seed < 0:
        raise Refusal("seed_negative", _("The seed is a whole number from 0 up."))


def rule(pairing: Pairing, judge: Judge, policy: Policy, seed: int) -> Ruling:
    """Put the judge through the gate, on the pairing's cases. The verdict is that of the first row that fails."""
    paired, contenders = pairing.with_humans(judge), judge.tried + pairing.rivals(judge)
    tail, measured, human = gate_tail(contenders) / judge.caution, None, None
    account = ledger.account(pairing.study, judge, pairing.eligible(judge))
    # Figures without the cases that went back would be of their absence, and not of the judge.
    waits = ledger.lopsided(pairing.study, account.drawn)
    if len(paired.at) > 1 and not waits:
        measured = measure(paired.pairs, seed, "gate", policy.min_recall, tail, policy.min_kappa)
        human = measured.agreement
        human.excluded.update(paired.excluded)
    proof = None if waits else recalls.row(pairing, judge, paired, account, policy, tail)
    rows = [
        gate.enough_labels(paired, human, policy, pairing.balance(paired.at)),
        gate.two_classes(human),
        gate.kappa(human, policy),
        *gate.blind_spots(paired, measured, pairing.study.cases.typology, policy),
    ]
    last = [gate.bound(human, contenders, policy)]
    if proof:
        # A recall that is shown to be too low condemns the judge. One that is only unproven comes after all else.
        (rows if proof.verdict == "recalibrate" else last).append(proof)
    # Findings come and go, and must not hide a reason that would stand without them.
    given = {finding.code for finding in judge.findings}
    decides = not waits and not any(row.failed and row.check.code not in given for row in (*rows, *last))
    dropped = dropouts.weigh(pairing, judge, account, policy, seed, tail, decides=decides)
    uncounted = gate.dropped(dropped.ledger, dropped.worst_bound, policy, pairing.study.humans.scope_checks.lacking)
    rows += [*gate.findings(judge.findings), *uncounted, *last]
    if waits:
        rows = gate.waiting_for_returned(rows)
    verdict: Verdict = next((row.verdict for row in rows if row.failed), "trustworthy")
    return Ruling(verdict, tuple(row.check for row in rows), paired, measured, dropped, contenders, tail)


def assessment(pairing: Pairing, judge: Judge, ruling: Ruling, policy: Policy, seed: int) -> Assessment:
    human = ruling.measured.agreement if ruling.measured else None
    checks = _with_way_out(ruling.checks)
    failed = [check for check in checks if check.state == "failed"]
    given = {finding.code for finding in judge.findings}
    # A finding that release 1 froze may bear the code of one of today's rows, and none of that row's values.
    own = {check.code: check.values for check in failed if check.code not in given}
    need = _need(pairing, ruling, own, policy, seed)
    more = {
        "needed": need.cases,
        "settles": need.settle,
        "left": pairing.unlabelled(judge),
        "clustered": bool(human and human.clusters),
        "look_after": need.look_after,
    }
    if need.for_recall:
        more["for_recall"] = True
    return Assessment(
        name=judge.name,
        verdict=ruling.verdict,
        reasons=tuple(
            Reason(each.code, each.values) if each.code in given else _reason(each, more, _awaits_ruling(ruling))
            for each in failed
        ),
        checks=checks,
        labels_needed=need.cases,
        human=human,
        unproven=tuple(label for label, found in human.classes.items() if found.status != "holds") if human else (),
        excluded=ruling.paired.excluded,
        ledger=ruling.dropped.ledger,
        answered_only=ruling.answered_only,
        overlooked=recalls.overlooked(ruling.paired, policy) if human else None,
        labelled_out_of_scope=pairing.labelled_out_of_scope(judge),
        only=judge.only,
        model=judge.model,
        version=judge.version,
        simulated=judge.simulated,
        tried=judge.tried,
        contenders=ruling.contenders,
        labelled=int(np.count_nonzero(judge.labels != NONE)),
    )


def _with_way_out(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    failed = [check for check in checks if check.state == "failed"]
    if len(failed) != 1 or failed[0].values.get("step") not in TO_PASS_AGAIN:
        return checks
    passed = replace(failed[0], values=failed[0].values | {"step": PASSES_AGAIN})
    return tuple(passed if check is failed[0] else check for check in checks)


def _reason(check: Check, more: dict[str, Any], awaits_ruling: bool) -> Reason:
    """`more` is what further labels would do. It joins the values of the reasons that they can cure."""
    code, values = check.code, check.values
    grow: NextStep = "label" if more["left"] else "add_cases"
    if code == "too_few_labels" and (cure := _other_cure(values)):
        return Reason(code, values, cure)
    if code in ("too_few_labels", "interval_wide", recalls.UNPROVEN):
        return Reason(code, values | more, grow if more["needed"] else "improve")
    if code == "one_class":
        return Reason(code, values, grow)
    if code not in CAUSES:
        return Reason(code, values, "improve")
    if values.get("waits"):
        return Reason(code, values, "label")
    if more["settles"] and not awaits_ruling:
        return Reason(code, values | more if values["leads"] else values, remedy(values["causes"]) or grow)
    return Reason(code, values, remedy(values["causes"]) or "adjudicate")


def _awaits_ruling(ruling: Ruling) -> bool:
    return any(_REMEDIES.get(cause) == "adjudicate" for cause in ruling.dropped.ledger.dropped)


def remedy(causes: dict[str, int]) -> NextStep:
    """What brings most of these dropped cases back. Empty if nothing does."""
    commonest = sorted(causes, key=causes.__getitem__, reverse=True)
    return next((_REMEDIES[cause] for cause in commonest if cause in _REMEDIES), "")


def _other_cure(size: dict[str, Any]) -> NextStep:
    """For too few labels, the step to take where labelling as before would not help."""
    if size["clusters"] == 1:
        return "other_clusters"
    lacking = size["least"] - size["n"]
    if 0 < lacking <= size["missing"]:
        return "run_judge"
    return "adjudicate" if 0 < lacking <= size["disputed"] else ""


def _need(pairing: Pairing, ruling: Ruling, failed: dict[str, dict[str, Any]], policy: Policy, seed: int) -> _Need:
    """The labels needed if people go on as so far; none where labels would not help. `failed` is by the rows' codes."""
    too_few, to_floor = "too_few_labels" in failed, policy.min_labels - len(ruling.paired.at)
    if ruling.verdict != "gated" or (too_few and _other_cure(failed["too_few_labels"])):
        return _Need()
    if "passed_over" in failed and (returned := failed["passed_over"]["causes"].get("returned")):
        # Until the returned cases are labelled again, κ is too unsettled to plan by.
        return _Need(max(returned, to_floor))
    if ruling.measured is None:
        return _Need(to_floor)

    # Three things can ask the sample to grow, each by a factor: the policy's floor, κ's bound, and a recall.
    human, _, bounds = ruling.measured
    worth = human.n * pairing.balance(ruling.paired.at)
    for_floor = max(growth_for_size(human.n, bounds.dependence, policy.min_labels), policy.min_labels / worth)
    short, tail = _falling_short(ruling, ruling.measured, failed)
    can_plan = worth >= _PAIRS_TO_PLAN_BY and not (human.only_class or failed.keys() & BLIND_SPOTS)
    for_bound = _growth_for_bound(short, tail, policy.min_kappa, seed) if can_plan else None
    for_recall = recalls.growth(failed[recalls.UNPROVEN]) if recalls.UNPROVEN in failed else 0.0

    growth, need = max(for_floor, for_bound or 0), _Need(settle=for_bound is not None)
    # Until the policy's floor is reached, the figures are too few to plan a recall by.
    if not too_few and for_recall and for_recall > growth:
        growth, need = for_recall, _Need(for_recall=True)
    elif not too_few and None in (for_bound, for_recall):
        return _Need()
    return _advised(need, _cases_to_grow(pairing, ruling, growth, short.agreement.n / human.n), human, policy)


def _falling_short(ruling: Ruling, measured: Measurement, failed: dict[str, Any]) -> tuple[Measurement, float]:
    """The bound to lift, and its tail: that of the worst fill if the ledger failed, since it is the lower.

    But cases that await a ruling will count once they have it, so no labels are planned to outweigh them.
    """
    outweighs = failed.keys() & CAUSES.keys() and not _awaits_ruling(ruling)
    if outweighs and ruling.dropped.worst and ruling.dropped.tail:
        return ruling.dropped.worst, ruling.dropped.tail
    return measured, ruling.tail


def _growth_for_bound(short: Measurement, tail: float, least: float, seed: int) -> float | None:
    """None unless κ passes and only its bound does not."""
    kappa = short.agreement.kappa
    if not short.agreement.safe_lower < least < kappa:
        return None
    return growth_to_settle(short.table, growth_for_bound(short.table, kappa, short.bounds, least, seed, tail), tail)


def _cases_to_grow(pairing: Pairing, ruling: Ruling, growth: float, drawn_per_pair: float) -> int:
    more = pairing.labels_to_grow(ruling.paired.at, growth) * max(1, drawn_per_pair)
    # The question will not apply to some of the cases to come either.
    more *= 1 + ruling.paired.excluded.get("not_applicable", 0) / ruling.dropped.ledger.drawn
    return max(1, math.ceil(round(more, 6)))


def _advised(need: _Need, cases: int, human: Agreement, policy: Policy) -> _Need:
    """No number past reason is advised. If κ may yet turn out higher, the advice is to double the sample and look."""
    rough = need.settle and cases > _ROUGH_GROWTH * human.n and human.ci95[1] > policy.min_kappa + _ROOM_TO_PASS
    sooner = max(human.n, policy.min_labels - human.n)
    if cases <= max(MAX_LABELS_ADVISED, policy.min_labels):
        return need._replace(cases=cases, look_after=sooner if rough else None)
    return need._replace(cases=sooner, look_after=sooner) if rough else _Need()
