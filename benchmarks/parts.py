"""Simulated studies of a judge that gives confidences, and the first look at which a part of it is certified.

As in `looks`, every certificate comes from the product, and looks that have no hope are not sent to it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchmarks.looks import CLOSE, FIRST_LOOK, LAST_LOOK, LEEWAY, POLICY, Run
from benchmarks.simulation import World, reveal, study_of
from kappadesk.analysis.certification import certify
from kappadesk.analysis.confidence import cuts
from kappadesk.analysis.confident_part import GATED_CAUTION, can_start, confident_part
from kappadesk.analysis.report import ConfidentPart
from kappadesk.stats.bounds import gate_tail
from kappadesk.stats.distributions import normal_quantile
from kappadesk.study.study import Study


@dataclass(frozen=True, eq=False)
class SureRun:
    """The pool is in the order of labelling, and people go on until they have labelled all of it."""

    whole: Run
    pool: Study

    def part(self, n: int) -> ConfidentPart | None:
        study, seed = reveal(self.pool, np.arange(n)), self.whole.seed
        return confident_part(certify(study, study.judges[0], POLICY, seed), POLICY, seed)

    def certified(self, n: int) -> bool:
        found = self.part(n)
        return found is not None and found.verdict == "trustworthy"

    def first_certified(self) -> int | None:
        """The first look at which some part passes. That needs the first cut of its sequence to pass."""
        for looks in self._stretches():
            last = self.part(looks[-1])
            if last is None or last.human is None or last.verdict == "trustworthy":
                close = True
            else:
                close = last.human.safe_lower - POLICY.min_kappa > -CLOSE
            if close and (found := next(filter(self.certified, looks), None)):
                return found
        return None

    @cached_property
    def _sure(self) -> np.ndarray:
        """Cuts by cases, narrowest first."""
        judge = self.pool.judges[0]
        assert judge.confidence is not None
        return judge.confidence >= np.array(list(cuts(self.pool, judge, np.ones(LAST_LOOK, bool))))[:, None]

    def _stretches(self) -> list[list[int]]:
        """The looks that could pass, in runs within which the first cut and its tail stay, and it only agrees."""
        run, look = self.whole, np.arange(len(self.whole.judge))
        said = (self._sure[:, :, None] * (run.judge[:, None] == np.arange(run.world.classes))).cumsum(axis=1)
        able = can_start(said, POLICY)
        start = np.where(able.any(axis=0), able.argmax(axis=0), len(able) - 1)
        # A judge of κ a little over the threshold can be told to recalibrate too, for a class that it misses.
        gated = run.counted.kappa >= POLICY.min_kappa
        surely = gated & (run.world.majority == 1 / run.world.classes)
        asked = np.where(surely, *(normal_quantile(gate_tail(1) / caution) for caution in (GATED_CAUTION, 1)))
        hopeful = np.array([run.course(sure).reaches(asked - LEEWAY) for sure in self._sure])[start, look]
        at = np.flatnonzero(hopeful & (said.sum(axis=2)[start, look] >= FIRST_LOOK))
        errors = (self._sure & (run.humans != run.judge)).cumsum(axis=1)[start, look]
        state = np.column_stack([start, errors, gated])[at]
        ends = np.flatnonzero(np.diff(state, axis=0).any(axis=1)) + 1
        return [stretch.tolist() for stretch in np.split(at + 1, ends) if len(stretch)]


def sure_run(world: World, rng: np.random.Generator, share: float = 1.0, rest: float = 0.0) -> SureRun:
    """The judge has the world's κ throughout its surest `share` of cases, and the κ `rest` on the others."""
    humans, confidence = world.humans(LAST_LOOK, rng), (rng.permutation(LAST_LOOK) + 1) / LAST_LOOK
    judge = world.judge(humans, rng)
    if share < 1:
        judge = np.where(confidence > 1 - share + 1e-9, judge, replace(world, kappa=rest).judge(humans, rng))
    pool = study_of(world.classes, humans, [judge], ordinal=world.ordinal)
    pool = replace(pool, judges=(replace(pool.judges[0], confidence=confidence),))
    whole = Run(world, humans, judge, lambda n: reveal(pool, np.arange(n)), int(rng.integers(2**31)))
    return SureRun(whole, pool)
