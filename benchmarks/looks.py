"""Simulated studies as they unfold, and the first look at which the product's gate says "trustworthy".

Every certificate comes from the gate itself. To spare it most looks, a look counts as not certified when the normal
approximation puts κ well short of what the gate asks, or when the gate's answer at a look nearby leaves no hope.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmarks.simulation import World, guided, reveal, study_of
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.verdict import Ruling, assessment, rule
from kappadesk.domain.policy import Policy
from kappadesk.stats.bounds import gate_tail
from kappadesk.stats.distributions import normal_quantile
from kappadesk.stats.resampling import few_clusters_factor
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Study

POLICY = Policy()
FIRST_LOOK, LAST_LOOK = 50, 1000
POOL = 5000
# A look goes to the gate if κ is within this many standard errors of what the gate asks.
LEEWAY = 0.4
# From one look to a later, the bound closes in on κ no faster than the labels grow, but for this part.
_NOISE = 0.1
# A bound this close to the threshold could have passed a few agreements earlier, by the luck of its draws.
CLOSE = 0.005


class Course(NamedTuple):
    """After each label: κ, its standard error by the delta method, and the disagreements expected by chance."""

    kappa: np.ndarray
    error: np.ndarray
    by_chance: np.ndarray

    def reaches(self, errors: float | np.ndarray) -> np.ndarray:
        return self.kappa - errors * self.error >= POLICY.min_kappa


@dataclass(frozen=True, eq=False)
class Run:
    """One study. The arrays are in the order of labelling, and hold the labels of dropped cases too."""

    world: World
    humans: np.ndarray
    judge: np.ndarray
    # The study once so many cases are labelled.
    at: Callable[[int], Study]
    # It stays the same from look to look, as it does in a project.
    seed: int
    dropped: np.ndarray | None = None
    # Each case's stratum, and the strata's sizes.
    strata: tuple[np.ndarray, np.ndarray] | None = None
    # How many judges of its kind are tried on the same cases.
    contenders: int = 1
    # Under clusters, at least this many cases are taken to be worth one.
    effect: float = 1.0
    # Whether a verdict that holds only for the answered cases is no reason to stop.
    outright: bool = False

    def ruling(self, n: int) -> Ruling:
        study = self.at(n)
        return rule(Pairing(study), replace(study.judges[0], rivals=self.contenders - 1), POLICY, self.seed)

    def assessment(self, n: int) -> Assessment:
        study = self.at(n)
        return assessment(Pairing(study), study.judges[0], self.ruling(n), POLICY, self.seed)

    def certified(self, n: int) -> bool:
        return self._passes(self.ruling(n))

    def _passes(self, ruling: Ruling) -> bool:
        return ruling.verdict == "trustworthy" and not (self.outright and ruling.answered_only)

    def first_certified(self) -> int | None:
        """Looking after every label."""
        setbacks = self.humans != self.judge if self.dropped is None else (self.humans != self.judge) | self.dropped
        waiting, stretch = self._promising(), setbacks.cumsum()
        while len(waiting):
            # Within a stretch of agreements the bound only rises, but for the noise of its draws.
            looks, waiting = np.split(waiting, [np.count_nonzero(stretch[waiting - 1] == stretch[waiting[0] - 1])])
            last = self.ruling(looks[-1])
            if self._passes(last):
                return int(looks[bisect_left(looks[:-1], True, key=self.certified)])
            if _close(last) and (found := next(filter(self.certified, looks[:-1].tolist()), None)):
                return found
            waiting = self._with_hope(waiting, looks[-1], last)
        return None

    def _promising(self) -> np.ndarray:
        asked, looks = normal_quantile(gate_tail(self.contenders)), np.arange(1, len(self.humans) + 1)
        worth = (looks >= FIRST_LOOK) & self.counted.reaches(asked - LEEWAY)
        if self.dropped is not None:
            # The worst fill is no better than the labels that the dropped cases really have.
            doubt = 1 if self.outright else np.minimum(1, self.dropped.cumsum() / looks / POLICY.max_unresolved) ** 2
            worth &= self.course(np.ones(len(looks))).reaches(doubt * asked - LEEWAY)
        return looks[worth]

    def _with_hope(self, later: np.ndarray, n: int, ruling: Ruling) -> np.ndarray:
        """Those of the `later` looks that could pass, given how far under κ the bound lay at look `n`."""
        assert ruling.measured is not None
        if ruling.measured.agreement.clusters:
            return later
        kappa, _, by_chance = self.counted
        gap = (kappa[n - 1] - ruling.measured.agreement.safe_lower) * by_chance[n - 1] / by_chance[later - 1]
        return later[kappa[later - 1] - (1 - _NOISE) * gap >= POLICY.min_kappa]

    @cached_property
    def counted(self) -> Course:
        return self.course(np.ones(len(self.humans)) if self.dropped is None else ~self.dropped)

    def course(self, counts_as: np.ndarray) -> Course:
        n, classes, cost = len(self.humans), self.world.classes, self.world.cost
        stratum, sizes = self.strata or (np.zeros(n, int), np.ones(1))
        seen = np.zeros((n, len(sizes), classes**2))
        seen[np.arange(n), stratum, self.humans * classes + self.judge] = counts_as
        counts = seen.cumsum(axis=0)
        labelled = counts.sum(axis=2)
        sampled = np.maximum(labelled, 1)
        weight = sizes / sampled * (labelled > 0)
        weight /= np.maximum((weight * sampled).sum(axis=1, keepdims=True), 1e-12)
        table = np.einsum("lh,lhc->lc", weight, counts).reshape(n, classes, classes)
        rows, columns = table.sum(axis=2), table.sum(axis=1)
        expected = np.maximum(((rows @ cost) * columns).sum(axis=1), 1e-12)
        shortfall = table.reshape(n, -1) @ cost.ravel() / expected
        moves = shortfall[:, None, None] * ((columns @ cost)[:, :, None] + (rows @ cost)[:, None, :]) - cost
        mean, square = (np.einsum("lhc,lc->lh", counts, moves.reshape(n, -1) ** power) for power in (1, 2))
        # At least that of a single error.
        variance = np.maximum((weight**2 * (square - mean**2 / sampled)).sum(axis=1), weight.max(axis=1) ** 2)
        return Course(1 - shortfall, np.sqrt(variance * self.effect) / expected, expected * np.arange(1, n + 1))


def _close(ruling: Ruling) -> bool:
    assert ruling.measured is not None
    bounds = (ruling.measured.agreement.safe_lower, ruling.dropped.worst_bound)
    return -CLOSE < min(bound for bound in bounds if bound is not None) - POLICY.min_kappa < 0


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def random_run(world: World, rng: np.random.Generator, n: int = LAST_LOOK, humans: np.ndarray | None = None) -> Run:
    first = world.humans(n, rng) if humans is None else humans
    judge = world.judge(first, rng)
    return Run(
        world,
        first,
        judge,
        lambda m: study_of(world.classes, first[:m], [judge[:m]], ordinal=world.ordinal),
        _seed(rng),
    )


def clustered_run(world: World, rng: np.random.Generator, clusters: np.ndarray, repeats: float) -> Run:
    """A case repeats its cluster's pair of labels with the chance `repeats`."""
    n = len(clusters)
    source = np.where(rng.random(n) < repeats, n + clusters, np.arange(n))
    drawn = world.humans(2 * n, rng)
    humans, judge = drawn[source], world.judge(drawn, rng)[source]

    def at(m: int) -> Study:
        return study_of(world.classes, humans[:m], [judge[:m]], clusters[:m])

    effect = max(2 * repeats, few_clusters_factor(int(clusters.max()) + 1))
    return Run(world, humans, judge, at, _seed(rng), effect=effect)


def guided_run(world: World, rng: np.random.Generator, n: int = LAST_LOOK, judges: int = 2) -> Run:
    """Two judges share half of their errors, and all of them where those are misses."""
    humans, labels = world.pool(POOL, 1.0 if world.errors == "misses" else 0.5, rng)
    pool = study_of(world.classes, humans, labels[:judges], ordinal=world.ordinal)
    plan, order = guided(pool, rng)
    stratum, first = plan.stratum.codes if plan else np.zeros(POOL, int), order[:n]
    return Run(
        world,
        humans[first],
        labels[0][first],
        lambda m: reveal(pool, order[:m], plan),
        _seed(rng),
        strata=(stratum[first], np.bincount(stratum)),
    )


def dropping_run(
    world: World, rng: np.random.Generator, how: str, share: float, errors: bool, n: int = LAST_LOOK
) -> Run:
    """This share of cases is "excluded" by a reviewer, or "failed" by the judge. With `errors`, its errors go first."""
    run = random_run(world, rng, n)
    chance = np.full(n, share)
    if errors:
        wrong = world.error_rate
        chance = np.where(run.humans != run.judge, share / wrong, (share - wrong) / (1 - wrong))
    return _dropping(run, how, rng.random(n) < chance)


def false_alarms_fail(world: World, rng: np.random.Generator, share: float) -> Run:
    """This share of replies fail, each where the judge would have given a rarer label to a case of the majority."""
    run, rate = random_run(world, rng), world.majority * (1 - world.majority) * (1 - world.kappa)
    return _dropping(run, "failed", (run.humans == 0) & (run.judge != 0) & (rng.random(LAST_LOOK) < share / rate))


def kappa_when_false_alarms_fail(world: World, share: float) -> float:
    """The true κ on the cases that are answered, for two classes and chance errors."""
    table = world.mix[:, None] * world.confusion(1 - world.kappa)
    table[0, 1] -= share
    return world.kappa_of(table / table.sum())


def _dropping(run: Run, how: str, dropped: np.ndarray) -> Run:
    world = run.world
    humans = np.where(dropped & (how == "excluded"), world.classes, run.humans)
    judge = np.where(dropped & (how == "failed"), NONE, run.judge)

    def at(m: int) -> Study:
        study = study_of(world.classes, humans[:m], [judge[:m]], ordinal=world.ordinal)
        return replace(study, humans=replace(study.humans, adjudicated=humans[:m] == world.classes))

    return replace(run, at=at, dropped=dropped)
