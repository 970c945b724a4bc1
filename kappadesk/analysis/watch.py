"""What the labels in batches say against a verdict: an alarm, spot checks that could hide one, a batch that fails."""

from typing import Any

import numpy as np

from kappadesk.analysis import dropouts
from kappadesk.analysis.assessment import Alarm
from kappadesk.analysis.verdict import Ruling
from kappadesk.domain.policy import Policy
from kappadesk.stats import alarm
from kappadesk.study import batches, ledger
from kappadesk.study.design import Design
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study


class Watch:
    """One judge's spot checks. `end` is always the last batch that the `ruling` rests on."""

    def __init__(self, study: Study, judge: Judge, policy: Policy) -> None:
        self._study, self._judge, self._min_kappa = study, judge, policy.min_kappa
        floors = policy.proven_recall
        self._floors = {code: floors[label] for code, label in enumerate(study.scale.labels) if label in floors}
        humans = study.humans
        rows = np.concatenate([humans.opinions, humans.rulings])
        # When each case was first labelled.
        self._moment = np.full(len(study.cases), len(humans.given_at.names), np.int32)
        np.minimum.at(self._moment, humans.case[rows], humans.given_at.codes[rows])
        self._design = Design(study, np.ones(len(study.cases), bool))
        self._counted = np.flatnonzero(batches.counting(study, judge))

    def first_alarm(self, end: int, ruling: Ruling) -> Alarm | None:
        """The first that the spot checks that count raise."""
        rate, worth = _certifying_sample(ruling)
        checks = self._as_labelled(self._counted[self._study.cases.batch_of[self._counted] > end])
        tripped = alarm.first_alarm(checks, rate * worth, worth, self._min_kappa, self._floors)
        if tripped is None:
            return None
        names, stretch = self._study.cases.batches, (checks.batch >= tripped.since) & (checks.batch <= tripped.batch)
        wrong, label = checks.pairs.first != checks.pairs.second, ""
        if tripped.label is not None:
            stretch, label = stretch & (checks.pairs.first == tripped.label), checks.pairs.names[tripped.label]
        counts = int(stretch.sum()), int(wrong[stretch].sum())
        return Alarm(names[tripped.batch], tripped.cause, names[tripped.since], *counts, rate, label=label)

    def hidden_alarm(self, end: int, ruling: Ruling) -> dict[str, Any] | None:
        """Where the spot checks that do not count would raise an alarm, if they all went against the judge.

        The certifying sample is filled in the same way, so cases that drop out no more often than then raise none.
        """
        study, judge, batch_of = self._study, self._judge, self._study.cases.batch_of
        later = Pairing(study, (batch_of > end) & batches.checked_cases(study, judge))
        drawn, dropped = account = ledger.account(study, judge, later.eligible(judge))
        if not dropped:
            return None
        filled = dropouts.at_worst(later, judge, drawn, account.gaps).pairs
        (rate, worth), lost = _certifying_sample(ruling), ruling.dropped.ledger.share
        checks = self._in_order(drawn, filled.first, filled.second)
        tripped = alarm.first_alarm(checks, (rate + lost - rate * lost) * worth, worth, self._min_kappa)
        if tripped is None:
            return None

        def in_stretch(at: np.ndarray) -> int:
            return int(np.count_nonzero((batch_of[at] >= tripped.since) & (batch_of[at] <= tripped.batch)))

        causes = {cause: count for cause, at in dropped.items() if (count := in_stretch(at))}
        names = study.cases.batches
        found = {"batch": names[tripped.batch], "since": names[tripped.since], "drawn": in_stretch(drawn)}
        return found | {"causes": causes} if causes else None

    def refuting(self) -> tuple[str, ...]:
        """The batches whose own labels show that the judge fails there, whatever it does on the others."""
        found = alarm.refuting_batches(self._as_labelled(self._counted), self._min_kappa)
        return tuple(self._study.cases.batches[batch] for batch in found)

    def _as_labelled(self, at: np.ndarray) -> alarm.SpotChecks:
        return self._in_order(at, self._study.reference[at], self._judge.labels[at])

    def _in_order(self, at: np.ndarray, references: np.ndarray, labels: np.ndarray) -> alarm.SpotChecks:
        study = self._study
        order = np.lexsort((self._moment[at], study.cases.batch_of[at]))
        at, names = at[order], self._judge.label_names(study.scale)
        pairs = Pairing(study).pairs(at, references[order], labels[order], names, None)
        return alarm.SpotChecks(pairs, study.cases.batch_of[at], self._moment[at], self._worth(at))

    def _worth(self, at: np.ndarray) -> np.ndarray:
        """Each batch's weights, scaled to add up to its effective sample. A cluster counts once in a batch."""
        cases = self._study.cases
        batch, weight = cases.batch_of[at], self._design.weights(at)
        worth = weight * np.bincount(batch, weight)[batch] / np.bincount(batch, weight**2)[batch]
        if cases.groups is None:
            return worth
        together = cases.groups[at] * len(cases.batches) + batch
        _, cluster, sizes = np.unique(together, return_inverse=True, return_counts=True)
        return worth / sizes[cluster]


def _certifying_sample(ruling: Ruling) -> tuple[float, float]:
    """Its share of disagreements, and how many independent, equally drawn pairs it is worth."""
    assert ruling.measured is not None
    human, table = ruling.measured.agreement, ruling.measured.table
    return 1 - human.accuracy, table.total**2 / float(table.mass @ table.weight) * human.n_effective / human.n
