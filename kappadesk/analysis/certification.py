"""Which batches a verdict rests on, and the alarms that later batches raised.

A verdict rests on the earliest run of checked batches that passes the gate, or else on all of them. Labels in later
batches are spot checks: they only feed the alarm. After an alarm, certification starts again from its batch,
or after the batches that were left out once its cause was gone.
An alarm that was raised earlier comes in as a finding, and holds whatever the labels and the policy say now.
The clock comes in as a finding too: it names the batches that are due, and holds while one of those is unchecked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from kappadesk.analysis import verdict
from kappadesk.analysis.assessment import Alarm, Assessment, Reason, SpotCheck
from kappadesk.analysis.watch import Watch
from kappadesk.domain.policy import Policy
from kappadesk.stats.agreement import agreement
from kappadesk.stats.pairs import Pairs, Strata
from kappadesk.study import batches
from kappadesk.study.cases import NONE
from kappadesk.study.design import Design
from kappadesk.study.ledger import CAUSES
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Finding, Judge, Study

ALARM = "alarm"
# Spot checks that do not count could hide an alarm.
UNCOUNTED = "spot_checks_uncounted"
# Batches have waited too long for their spot checks.
OVERDUE = "spot_checks_overdue"
# The gate's bound is tighter than the plain interval, so a run whose interval ends this far too low cannot pass.
_HOPELESS = 0.05
# After this many runs have failed the gate, the next one tried has this many times the last one's pairs.
_FAILURES, _GROWTH = 12, 1.25


class Certification(NamedTuple):
    # With the alarm among its findings, while one stands.
    judge: Judge
    pairing: Pairing
    ruling: verdict.Ruling
    # For each batch: whether it is checked well enough for this verdict, and whether the verdict rests on it.
    checked: np.ndarray
    run: np.ndarray
    alarms: tuple[Alarm, ...] = ()
    # The batches that a verdict which passed does not hold for: their own labels contradict it, or they were left out.
    refuting: tuple[str, ...] = ()


class _Passed(NamedTuple):
    run: np.ndarray
    pairing: Pairing
    ruling: verdict.Ruling

    @property
    def end(self) -> int:
        return int(np.flatnonzero(self.run)[-1])


def assess_judges(study: Study, policy: Policy, seed: int = 0) -> dict[str, Assessment]:
    """Each judge's verdict and calibration, with the same digits as in the full report."""
    verdict.check_seed(seed)
    return {judge.name: assessment(certify(study, judge, policy, seed), policy, seed) for judge in study.judges}


def certify(study: Study, judge: Judge, policy: Policy, seed: int) -> Certification:
    checked, names = batches.checked(study, judge), study.cases.batches
    stored = (each.values for each in judge.findings if each.code == ALARM)
    kept = [_as_alarm(own) for own in stored if own["batch"] in names]
    others = tuple(each for each in judge.findings if each.code not in (ALARM, OVERDUE))
    if len(checked) == 1:
        pairing, judge = Pairing(study), replace(judge, findings=others + overdue(study, judge, checked))
        return Certification(judge, pairing, verdict.rule(pairing, judge, policy, seed), checked, np.ones(1, bool))
    search, watch = _Search(study, judge, policy, seed), Watch(study, judge, policy)
    number, start = np.arange(len(checked)), 0
    alarms: list[Alarm] = []
    passed, against = search.earliest_pass(checked), None
    while True:
        raised = [each for each in kept if restart(names, vars(each)) > start]
        if passed and (tripped := watch.first_alarm(passed.end, passed.ruling)):
            raised.append(tripped)
        if raised:
            alarms.append(min(raised, key=lambda each: (names.index(each.batch), -len(each.left_out), each.inherited)))
            start = restart(names, vars(alarms[-1]))
            search.caution = restart_caution(alarms[-1].restarts)
            passed = search.earliest_pass(checked & (number >= start))
            against = None if passed else Finding(ALARM, vars(alarms[-1]).copy(), "gated")
        elif passed and (hidden := watch.hidden_alarm(passed.end, passed.ruling)):
            # Dropped spot checks may stay dropped for good, so passing the whole gate from that batch on also clears
            # them.
            afresh = search.earliest_pass(checked & (number >= restart(names, hidden)))
            if afresh is None:
                against = Finding(UNCOUNTED, hidden, "gated")
                break
            passed = afresh
        else:
            break
    spoken_for = batches.spoken_for(study, judge, passed.end) if passed else checked
    judge = replace(judge, findings=(*others, *overdue(study, judge, spoken_for), *([against] if against else [])))
    if passed is None:
        run = checked & (number >= start) if checked[start:].any() else number >= start
        pairing = search.pairing(run)
        return Certification(judge, pairing, search.rule(pairing, judge), checked, run, tuple(alarms))
    ruling = search.rule(passed.pairing, judge) if judge.findings else passed.ruling
    failing = {*watch.refuting(), *(name for alarm in alarms for name in alarm.left_out)}
    refuting = tuple(name for name in names if name in failing)
    return Certification(judge, passed.pairing, ruling, spoken_for, passed.run, tuple(alarms), refuting)


def alarm_stands(judge: Assessment) -> bool:
    return any(reason.code == ALARM for reason in judge.reasons)


def restart(names: Sequence[str], values: Mapping[str, Any]) -> int:
    """The place of the first batch that can clear an alarm with these values. That batch may be yet to come."""
    after = (names.index(name) + 1 for name in values.get("left_out", ()) if name in names)
    return max(after, default=names.index(values["batch"]))


def restart_caution(restarts: int) -> int:
    """What the gate's tail is divided by. Each restart is a new chance of a lucky pass, and 1/2 + 1/6 + … is 1."""
    return max(1, restarts * (restarts + 1))


def _as_alarm(values: Mapping[str, Any]) -> Alarm:
    known = {each.name: values[each.name] for each in fields(Alarm) if each.name in values}
    left_out = tuple(values.get("left_out", ()))
    # Restarts were not counted before method 5.
    return replace(Alarm(**known), left_out=left_out, restarts=values.get("restarts", min(1, len(left_out))))


def overdue(study: Study, judge: Judge, checked: np.ndarray) -> tuple[Finding, ...]:
    """The judge's findings of overdue batches as one, less the batches that are `checked`."""
    given = [each.values for each in judge.findings if each.code == OVERDUE]
    # While no batch is checked, the gate says what is lacking.
    if not (given and batches.checked(study, judge).any()):
        return ()
    due = {name for values in given for name in values["batches"]}
    waiting = zip(study.cases.batches, ~checked & batches.could_gain(study, judge), strict=True)
    late = [name for name, waits in waiting if waits and name in due]
    return (Finding(OVERDUE, {"batches": late, "days": given[0]["days"]}, "gated"),) if late else ()


def assessment(certified: Certification, policy: Policy, seed: int) -> Assessment:
    study = certified.pairing.study
    found = verdict.assessment(certified.pairing, certified.judge, certified.ruling, policy, seed)
    spot_check = _spot_check(certified)
    reasons = [_with_step(reason, spot_check) for reason in found.reasons]
    return replace(
        found,
        # An alarm explains why a judge that was trusted has too few labels, so it is said first.
        reasons=tuple(sorted(reasons, key=lambda reason: found.verdict != "gated" or reason.code != ALARM)),
        unchecked=int(batches.per_batch(study)[~certified.checked].sum()),
        rests_on=tuple(name for name, rests in zip(study.cases.batches, certified.run, strict=True) if rests),
        alarms=certified.alarms,
        refuting=certified.refuting,
        unchecked_batches=tuple(np.array(study.cases.batches, object)[~certified.checked]),
        spot_check=spot_check,
    )


def _with_step(reason: Reason, spot_check: SpotCheck | None) -> Reason:
    if reason.code == UNCOUNTED:
        return replace(reason, step=verdict.remedy(reason.values["causes"]) or "label")
    if reason.code == OVERDUE:
        # With nothing left to label or to run, the batch's labels are ties that await a ruling.
        wanted = spot_check and spot_check.batch in reason.values["batches"]
        return replace(reason, step="spot_check" if wanted else "adjudicate")
    # The cases that the verdict lacks may be here already, in a batch that is not yet checked.
    # Where people have labelled that batch already, running the judge spares them work.
    spares_labels = spot_check and spot_check.step == "run_judge" and spot_check.seen and reason.code not in CAUSES
    if spot_check and (reason.step == "add_cases" or (reason.step == "label" and spares_labels)):
        return replace(reason, step="spot_check")
    return reason


def _spot_check(certified: Certification) -> SpotCheck | None:
    """What would check the earliest unchecked batch that can be. Without a checked one, the gate says what to do."""
    study, judge = certified.pairing.study, certified.judge
    if certified.checked.all() or not certified.checked.any():
        return None
    usable = np.ones(len(study.cases), bool) if judge.spent is None else ~judge.spent
    sizes, outside = batches.per_batch(study), batches.per_batch(study, batches.said_not_to_apply(study) & usable)
    seen = batches.per_batch(study, study.humans.seen & usable) - outside
    owed, unjudged = batches.owed(study, judge), batches.per_batch(study, (judge.labels == NONE) & usable)
    for batch in np.flatnonzero(~certified.checked):
        name, size = study.cases.batches[batch], int(sizes[batch])
        labelled, to_label = int(seen[batch]), int(owed[batch])
        if to_label and not batches.lacks_a_run(study, judge, usable & (study.cases.batch_of == batch)):
            return SpotCheck(name, size, "label", to_label, labelled, to_label, int(outside[batch]))
        if unjudged[batch]:
            return SpotCheck(name, size, "run_judge", int(unjudged[batch]), labelled, to_label, int(outside[batch]))
    return None


class _Search:
    """Looks for a run of batches on which one judge passes the gate."""

    def __init__(self, study: Study, judge: Judge, policy: Policy, seed: int) -> None:
        # A finding, such as staleness, must not change which batches the verdict rests on.
        self.study, self.judge, self.policy, self.seed = study, replace(judge, findings=()), policy, seed
        # That of the attempt in hand, on top of the judge's own.
        self.caution = 1
        at = np.flatnonzero(batches.counting(study, judge))
        self.batch, self.weight = study.cases.batch_of[at], Design(study, np.ones(len(study.cases), bool)).weights(at)
        names, scale = judge.label_names(study.scale), study.scale
        self.pairs = Pairs(
            study.reference[at], judge.labels[at], names, len(scale.labels), scale.ordinal, positions=scale.positions
        )

    def pairing(self, run: np.ndarray) -> Pairing:
        return Pairing(self.study, self.study.cases.in_batches(run))

    def rule(self, pairing: Pairing, judge: Judge) -> verdict.Ruling:
        return verdict.rule(pairing, replace(judge, caution=judge.caution * self.caution), self.policy, self.seed)

    def earliest_pass(self, checked: np.ndarray) -> _Passed | None:
        """The shortest beginning of these batches that passes the gate, if one does."""
        least, failures, ends = float(self.policy.min_labels), 0, np.flatnonzero(checked)
        for end in ends:
            run = checked & (np.arange(len(checked)) <= end)
            chosen = np.flatnonzero(run[self.batch])
            if end != ends[-1] and (len(chosen) < least or self._hopeless(chosen)):
                continue
            pairing = self.pairing(run)
            ruling = self.rule(pairing, self.judge)
            if ruling.verdict == "trustworthy":
                return _Passed(run, pairing, ruling)
            failures += 1
            if failures >= _FAILURES:
                least = len(chosen) * _GROWTH
        return None

    def _hopeless(self, chosen: np.ndarray) -> bool:
        weight = self.weight[chosen]
        one_table = Strata(np.zeros(len(chosen), np.intp), weight, np.array([weight.sum()]), np.array([len(chosen)]))
        rough = agreement(self.pairs.take(chosen)._replace(strata=one_table), use="rough")
        # This rough interval ignores the strata, which would narrow it. So with strata, go by κ itself.
        reach = rough and (rough.kappa if self.study.cases.stratum.names else rough.ci95[0])
        return not reach or reach < self.policy.min_kappa - _HOPELESS
