"""A judge's comparison of two systems, corrected by people's labels on those same cases, and the labels it lacks.

A certified judge may still over-pass one system. Only people's labels on that system's own cases can show it.
"""

import math

import numpy as np

from kappadesk.analysis.tasks import Side, Tasks
from kappadesk.stats.distributions import TAIL, mcnemar_exact
from kappadesk.stats.paired import (
    MIN_LABELS,
    Corrected,
    Difference,
    System,
    Weighted,
    corrected_difference,
    labels_to_tell,
)
from kappadesk.study import batches, ledger
from kappadesk.study.cases import NONE
from kappadesk.study.design import Design
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge

# A system with few cases needs no more labels than this share of them, which leaves room for a tie or two.
_NEARLY_ALL = 0.9
# A small request would seldom settle anything, and send people back again and again.
_LEAST_GROWTH = 1.5


class Correction:
    def __init__(self, tasks: Tasks, judge: Judge) -> None:
        study = tasks.study
        self.tasks = tasks
        # This leaves out the cases that the prompt was tuned on, which would hide the judge's errors.
        self.counts = batches.counting(study, judge)
        self.errors = (study.reference == tasks.success).astype(float) - tasks.succeeded
        # True at the cases that were drawn for people, and have no reference.
        self.open = np.zeros(len(study.cases), bool)
        drawn = ledger.account(study, judge, Pairing(study).eligible(judge)).drawn
        self.open[drawn] = study.reference[drawn] == NONE
        self.open |= study.humans.out_of_scope & Pairing(study).eligible(judge)
        self.cases = [self._cases(side, tasks.paired) for side in tasks.sides]
        # The tasks that it speaks for: those whose cases all had a known chance of being drawn for people.
        self.covered, self.unchecked = tasks.paired.copy(), ~batches.checked_cases(study, judge)
        for at in self.cases:
            self.covered[tasks.of_case[at[self.unchecked[at]]]] = False

    @property
    def labels(self) -> list[int]:
        """How many of each system's cases have a label that counts."""
        return [int(np.count_nonzero(self.counts[at])) for at in self.cases]

    def corrected(self) -> Corrected | None:
        """None while either system has too few labels on the tasks that are covered."""
        for side, at in zip(self.tasks.sides, self.cases, strict=True):
            if self.counts[self._cases(side, self.covered)].sum() < min(MIN_LABELS, _NEARLY_ALL * len(at)):
                return None
        return self._difference(self.counts, self.errors)

    def telling_gaps(self, corrected: Corrected) -> list[int] | None:
        """How many of each system's drawn cases have no reference, if the difference may be owed to leaving those out.

        People may be unable to settle just the cases that the judge gets wrong. As with the judge's own gaps, those
        that fall evenly are taken for chance, and uneven ones are filled against the difference. So too if the judge
        hands one system more successes where the question does not apply.
        """
        gaps, errors, rose = [int(self.open[at].sum()) for at in self.cases], self.errors.copy(), corrected.delta > 0
        unearned = self.open & self.tasks.study.humans.out_of_scope & self.tasks.succeeded
        if min(mcnemar_exact(*gaps), mcnemar_exact(*(int(unearned[at].sum()) for at in self.cases))) >= 2 * TAIL:
            return None
        for at, succeeds in zip(self.cases, (rose, not rose), strict=True):
            errors[at[self.open[at]]] = float(succeeds) - self.tasks.succeeded[at[self.open[at]]]
        worst = self._difference(self.counts | self.open, errors)
        return None if worst.significant and (worst.delta > 0) == rose else gaps

    def wanted(self, scored: Difference, corrected: Corrected | None) -> dict[str, int]:
        """By batch, how many more cases people should label. Empty when the two systems have no case left to label.

        The cases are drawn as ever, from the whole batch, so the sample stays a fair one for the calibration.
        """
        study = self.tasks.study
        unseen = ~study.humans.seen
        unfinished = [at for at in self.cases if unseen[at].any()]
        if not unfinished:
            return {}
        # The labels will bear the judge out, or show that there is no difference: plan for whichever is likelier.
        estimate = scored.delta if corrected is None else corrected.delta
        distance = max(abs(estimate), abs(scored.delta - estimate))
        cases = min(map(len, self.cases))
        error_rates = [self._error_rate(at) for at in self.cases]
        share = labels_to_tell(distance, scored.ci95, error_rates, cases, self.tasks.tail) / cases
        if corrected is not None:
            share = max(share, _LEAST_GROWTH * min(self.counts[at].mean() for at in unfinished))
        batch, names = study.cases.batch_of, study.cases.batches

        def by_batch(at: np.ndarray) -> np.ndarray:
            return np.bincount(batch[at], minlength=len(names))

        # For each system, the part of each batch's unlabelled cases that would bring its own up to the share.
        parts = [
            (share * by_batch(at) - by_batch(at[self.counts[at]])) / np.maximum(left, 1) * (left > 0)
            for at in unfinished
            for left in [by_batch(at[unseen[at]])]
        ]
        unlabelled, both = batches.per_batch(study, unseen), np.concatenate(self.cases)
        more = np.clip(np.max(parts, axis=0), 0, 1) * unlabelled
        # However small its part, a batch that is unchecked takes enough labels to check it.
        to_check = by_batch(both[self.unchecked[both]]) > 0
        more = np.maximum(more, to_check * np.minimum(unlabelled, batches.CHECKED_FROM))
        return {name: count for name, each in zip(names, more, strict=True) if (count := math.ceil(round(each, 6)))}

    def _cases(self, side: Side, tasks: np.ndarray) -> np.ndarray:
        return side.at[tasks[self.tasks.of_case[side.at]]]

    def _difference(self, sampled: np.ndarray, errors: np.ndarray) -> Corrected:
        study = self.tasks.study
        weights = np.zeros(len(study.cases))
        weights[sampled] = Design(study, np.ones(len(study.cases), bool)).weights(np.flatnonzero(sampled))
        a, b = (self._system(side, weights, errors) for side in self.tasks.sides)
        return corrected_difference(a, b, self.tasks.tail)

    def _system(self, side: Side, weights: np.ndarray, errors: np.ndarray) -> System:
        at = self._cases(side, self.covered)
        task = self.tasks.of_case[at]
        in_task, groups, labelled = 1 / side.scores[task], self.tasks.groups[task], weights[at] > 0
        return System(
            Weighted(self.tasks.succeeded[at].astype(float), in_task, groups),
            Weighted(errors[at][labelled], (in_task * weights[at])[labelled], groups[labelled]),
        )

    def _error_rate(self, at: np.ndarray) -> float:
        """On these cases, or while too few of them are labelled, on all that are. One error more than was seen."""
        own = at[self.counts[at]]
        if len(own) < MIN_LABELS:
            own = np.flatnonzero(self.counts)
        return (int(np.count_nonzero(self.errors[own])) + 1) / (len(own) + 1)
