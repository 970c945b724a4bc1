"""Two systems' cases, paired by task, with one scorer's successes."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.distributions import TAIL, mcnemar_exact
from kappadesk.stats.paired import Difference, paired_difference
from kappadesk.stats.sequential import sequential_tail
from kappadesk.study.cases import NONE
from kappadesk.study.study import Study


class Side(NamedTuple):
    """One system. The arrays but `at` are by task."""

    # The positions of its cases that have a task and a score.
    at: np.ndarray
    run: np.ndarray
    scores: np.ndarray
    successes: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        """A task that was run several times scores its mean."""
        return self.successes / np.maximum(self.scores, 1)


class Tasks:
    def __init__(
        self, study: Study, systems: tuple[str, str], labels: np.ndarray, success: str, *, by_judge: bool = True
    ) -> None:
        """`labels` are the scorer's. "Unknown", or a label off the scale, is no score."""
        cases = study.cases
        self.study, self.of_case, count = study, cases.task_id.codes, len(cases.task_id.names)
        self.success = study.scale.labels.index(success)
        self.succeeded = labels == self.success
        scored = (labels != NONE) & (labels < len(study.scale.labels))
        self.groups = np.zeros(count, np.intp)
        sides = []
        for system in systems:
            own = (cases.system.codes == cases.system.names.index(system)) & (self.of_case != NONE)
            at = np.flatnonzero(own & scored)
            run = np.bincount(self.of_case[own], minlength=count) > 0
            sides.append(Side(at, run, self._sum(at), self._sum(at, self.succeeded)))
            if cases.groups is not None:
                np.maximum.at(self.groups, self.of_case[at], cases.groups[at])
        self.a, self.b = self.sides = sides
        self.paired = (self.a.scores > 0) & (self.b.scores > 0)
        # People's labels and the truth come in bit by bit, and so do tasks that arrive in batches.
        self.sequential = not by_judge or self._arrived_in_batches()

    def _arrived_in_batches(self) -> bool:
        """A task arrives with the last of its cases, so one system's may all come after the other's."""
        at, arrived = np.append(self.a.at, self.b.at), np.zeros(len(self.paired), np.intp)
        np.maximum.at(arrived, self.of_case[at], self.study.cases.batch_of[at])
        return len(np.unique(arrived[self.paired])) > 1

    @property
    def tail(self) -> float:
        """That of the tests of a difference. Needs a paired task."""
        return sequential_tail(int(self.paired.sum())) if self.sequential else TAIL

    @property
    def unpaired(self) -> int:
        return int(np.count_nonzero((self.a.run | self.b.run) & ~self.paired))

    def difference(self, seed: int, weights: np.ndarray | None = None) -> Difference:
        """`weights` are those of a sample's cases. A task is paired only when both its cases were drawn."""
        paired, of_task = self.paired, None
        if weights is not None and weights.any():
            first, second = (self._sum(side.at, weights)[paired] / side.scores[paired] for side in self.sides)
            of_task = first * second
        return paired_difference(
            self.a.rate[paired], self.b.rate[paired], seed, self.groups[paired], of_task, self.tail
        )

    def telling_gaps(self, seed: int) -> tuple[int, int] | None:
        """On how many tasks each system alone lacks a score, if a difference may be owed to leaving those out.

        A judge that cannot grade one system's failures flatters it. Gaps that fall evenly, as in a partial run, are
        taken for chance. Uneven ones are filled against the difference, which must then be significant.
        """
        has_a, has_b = self.a.scores > 0, self.b.scores > 0
        kept = self.a.run & self.b.run & (has_a | has_b)
        gaps = int(np.count_nonzero(kept & ~has_a)), int(np.count_nonzero(kept & ~has_b))
        if mcnemar_exact(*gaps) >= 2 * TAIL:
            return None
        rose = bool((self.b.rate - self.a.rate)[self.paired].sum() > 0)
        first, second = np.where(has_a, self.a.rate, rose), np.where(has_b, self.b.rate, not rose)
        worst = paired_difference(first[kept], second[kept], seed, self.groups[kept], tail=self.tail)
        return None if worst.significant and (worst.delta > 0) == rose else gaps

    def _sum(self, at: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.of_case[at], None if values is None else values[at], len(self.groups))
