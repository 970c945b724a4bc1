"""Simulated people and judges whose true κ is known, and their studies."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from kappadesk.analysis.plan import Plan, guided_order, make_plan
from kappadesk.domain.scale import Scale
from kappadesk.stats.pairs import costs
from kappadesk.study.cases import NONE, Cases, Column
from kappadesk.study.humans import Humans
from kappadesk.study.study import Judge, Study


@dataclass(frozen=True)
class World:
    """A mix of classes and a judge of true κ `kappa`, whose errors are of one kind.

    chance: it gives the right label with probability κ, else a label drawn from the mix.
    even:   it errs as often on every class, evenly among the other labels.
    misses: its only error is to give the majority label to cases of the rarest classes.
    near:   it gives a neighbouring grade, and a farther one less often.
    top:    its only error is to give the top grade to cases of the lower half of the scale.
    lowest: its only error is to give the top grade to cases of the lowest.

    On an ordinal scale `majority` is the top grade's share, and each grade is commoner than the last by one factor.
    """

    classes: int
    majority: float
    kappa: float
    errors: str = "chance"
    ordinal: bool = False

    @cached_property
    def mix(self) -> np.ndarray:
        if not self.ordinal:
            return np.array([self.majority, *[(1 - self.majority) / (self.classes - 1)] * (self.classes - 1)])
        below_top = np.arange(self.classes)[::-1]
        shares = _solved(lambda factor: 1 / (factor**below_top).sum(), self.majority) ** below_top
        return shares / shares.sum()

    @property
    def cost(self) -> np.ndarray:
        return costs(self.classes, self.classes, 2 if self.ordinal else 0)

    @property
    def error_rate(self) -> float:
        return float(1 - self.mix @ np.diff(_cumulative_confusion(self), prepend=0).diagonal())

    def kappa_of(self, table: np.ndarray) -> float:
        """`table` holds shares that add up to 1."""
        return float(1 - (table * self.cost).sum() / (table.sum(axis=1) @ self.cost @ table.sum(axis=0)))

    def confusion(self, rate: float) -> np.ndarray:
        """The chance of each judge's label given the human one, for a rate of error between 0 and 1."""
        right, grade = np.eye(self.classes), np.arange(self.classes)
        if self.errors == "chance":
            return (1 - rate) * right + rate * self.mix
        if self.errors == "even":
            return (1 - rate) * right + rate * (1 - right) / (self.classes - 1)
        if self.errors == "near":
            odds = rate ** np.abs(grade[:, None] - grade)
            return odds / odds.sum(axis=1, keepdims=True)
        if self.errors in ("top", "lowest"):
            low = rate * (grade < (self.classes // 2 if self.errors == "top" else 1))[:, None]
            return (1 - low) * right + low * right[-1]
        missed = np.clip(rate * (self.classes - 1) - grade[::-1], 0, 1)[:, None]
        return (1 - missed) * right + missed * right[0]

    def humans(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(self.classes, n, p=self.mix)

    def judge(self, humans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (rng.random((len(humans), 1)) > _cumulative_confusion(self)[humans, :-1]).sum(axis=1)

    def pool(self, n: int, shared: float, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
        """People and two such judges. On the share `shared` of cases the second repeats the first, errors and all."""
        humans = self.humans(n, rng)
        first = self.judge(humans, rng)
        return humans, [first, np.where(rng.random(n) < shared, first, self.judge(humans, rng))]


@cache
def _cumulative_confusion(world: World) -> np.ndarray:
    def kappa(rate: float) -> float:
        return world.kappa_of(world.mix[:, None] * world.confusion(rate))

    rate = _solved(kappa, world.kappa)
    if abs(kappa(rate) - world.kappa) > 1e-6:
        raise ValueError(f"No rate of error gives {world}.")
    return world.confusion(rate).cumsum(axis=1)


def _solved(falling: Callable[[float], float], value: float) -> float:
    """Where, between 0 and 1, a falling function has this value."""
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if falling(middle) > value else (low, middle)
    return low


_numbered = cache(Cases.numbered)


def study_of(
    classes: int,
    humans: np.ndarray,
    judges: list[np.ndarray],
    clusters: np.ndarray | None = None,
    *,
    ordinal: bool = False,
) -> Study:
    scale, cases = Scale(tuple(f"class {code}" for code in range(classes)), ordinal), _numbered(len(humans))
    if clusters is not None:
        cases = replace(cases, cluster=Column(clusters, _numbered(int(clusters.max()) + 1).ids))
    raters = tuple(Judge(f"judge {i + 1}", labels, simulated=True) for i, labels in enumerate(judges))
    return Study(scale, cases, Humans.of_one(scale, cases, humans), raters)


def reveal(pool: Study, positions: np.ndarray, plan: Plan | None = None) -> Study:
    """The pool as it stands once people have labelled just these cases. One with no reference is "can't tell"."""
    labels = np.full(len(pool.cases), NONE)
    labels[positions] = np.where(pool.reference[positions] == NONE, len(pool.scale.labels), pool.reference[positions])
    cases = plan.apply(pool.cases) if plan else pool.cases
    return replace(pool, cases=cases, humans=Humans.of_one(pool.scale, cases, labels))


def guided(
    pool: Study, rng: np.random.Generator, earlier: int = 0, to_prove: Collection[str] = ()
) -> tuple[Plan | None, np.ndarray]:
    """The product's plan, made after `earlier` random labels, and the order in which all the cases get labelled."""
    first, waiting = np.split(rng.permutation(len(pool.cases)), [earlier])
    plan = make_plan(reveal(pool, first), to_prove)
    if plan:
        waiting = guided_order(plan.stratum.codes, plan.shares, waiting, int(rng.integers(2**31)))
    return plan, np.concatenate([first, waiting])
