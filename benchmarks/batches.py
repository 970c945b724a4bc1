"""How the verdict, the alarm and the corrected rates behave on simulated batches.

    python -m benchmarks.batches [--studies 1000] [verdict] [alarm] [rates] [contrast]

Prints a Markdown table for each part, and exits 1 if any cell misses its limit.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.simulation import World, guided, reveal, study_of
from kappadesk.analysis.batch_figures import BatchFigures
from kappadesk.analysis.certification import Certification, certify
from kappadesk.analysis.contrast import Contrast, contrast
from kappadesk.analysis.trend import Facets
from kappadesk.domain.policy import Policy
from kappadesk.stats.agreement import agreement
from kappadesk.stats.distributions import Z95
from kappadesk.stats.pairs import Pairs
from kappadesk.study.batches import CHECKED_FROM, SPOT_CHECKS
from kappadesk.study.cases import NONE, Column
from kappadesk.study.study import Study

POLICY = Policy()
WEEKS = 52
MOST_FALSE_ALARMS = 0.05
# On even classes: the median weeks to catch a fall to κ 0.5 and to κ 0, and how often 20 wrong of 20 is caught at once.
MOST_WEEKS, LEAST_AT_ONCE = (10, 3), 0.99
LEAST_COVERAGE = 0.94
MOST_FALSE_DIFFERENCES = 0.05
RARE = World(2, 0.98, 0.8)

Simulated = tuple[Study, float]


def in_batches(study: Study, sizes: list[int]) -> Study:
    """Its cases, cut in order into batches of these sizes."""
    batch = Column(np.repeat(np.arange(len(sizes)), sizes), tuple(map(str, range(len(sizes)))))
    return replace(study, cases=replace(study.cases, batch=batch))


def verdict(studies: int) -> bool:
    """A year of batches with 4 labels each, whose sizes are equal or lie between 100 and 1,000."""
    print("| Batches | Trustworthy at κ 0.55 | κ 0.59 | κ 0.8 |\n|---|---|---|---|")
    within = True
    for name, (least, most) in {"Equal": (100, 100), "Unequal": (100, 1000)}.items():
        rng, shares = np.random.default_rng(0), []
        sizes = rng.integers(least, most + 1, WEEKS).tolist()
        labelled = (np.cumsum([0, *sizes[:-1]])[:, None] + np.arange(CHECKED_FROM)).ravel()
        for kappa in (0.55, 0.59, 0.8):
            world, passed = World(2, 0.5, kappa), 0
            for _ in range(studies):
                humans = world.humans(sum(sizes), rng)
                study = in_batches(reveal(study_of(2, humans, [world.judge(humans, rng)]), labelled), sizes)
                passed += certify(study, study.judges[0], POLICY, 0).ruling.verdict == "trustworthy"
            shares.append(passed / studies)
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
        within &= shares[0] <= 0.025 and shares[1] <= 0.05
    return within


def first_passing_look(world: World, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The sample at which the judge is first trustworthy, looking after every 5 labels. Luck has flattered it."""
    while True:
        humans = world.humans(1000, rng)
        judge = world.judge(humans, rng)
        for n in range(POLICY.min_labels, len(humans), 5):
            rough = agreement(Pairs(humans[:n], judge[:n], ("0", "1"), world.classes), use="rough")
            # It only saves time: the gate's bound is lower than this interval's end.
            if rough is None or rough.ci95[0] < POLICY.min_kappa:
                continue
            study = study_of(world.classes, humans[:n], [judge[:n]])
            if certify(study, study.judges[0], POLICY, 0).ruling.verdict == "trustworthy":
                return humans[:n], judge[:n]


def year(
    sample: tuple[np.ndarray, np.ndarray], later: World, rng: np.random.Generator, failing: float = 0
) -> Certification:
    """After a year of spot checks that follow this certifying sample, with this share of their replies `failing`."""
    humans = later.humans(WEEKS * SPOT_CHECKS, rng)
    judge = later.judge(humans, rng)
    if failing:
        judge = np.where(rng.random(len(judge)) < failing, NONE, judge)
    return watched(sample, humans, judge)


def watched(sample: tuple[np.ndarray, np.ndarray], humans: np.ndarray, judge: np.ndarray) -> Certification:
    """The certifying sample, then these labels as weekly spot checks."""
    study = study_of(2, np.append(sample[0], humans), [np.append(sample[1], judge)])
    study = in_batches(study, [len(sample[0]), *[SPOT_CHECKS] * (len(humans) // SPOT_CHECKS)])
    # Each label has a time of its own, as at the desk, so the alarm looks after every one.
    times = Column(np.arange(len(study.cases)), study.cases.ids)
    study = replace(study, humans=replace(study.humans, given_at=times))
    return certify(study, study.judges[0], POLICY, 0)


def week_of_alarm(sample: tuple[np.ndarray, np.ndarray], later: World, rng: np.random.Generator) -> float:
    """Infinity if the year has none."""
    alarms = year(sample, later, rng).alarms
    return int(alarms[0].batch) if alarms else np.inf


def caught_at_once(sample: tuple[np.ndarray, np.ndarray], world: World, rng: np.random.Generator) -> bool:
    """Whether a week in which the judge is wrong on every spot check raises the alarm, after up to 20 sound weeks."""
    sound = int(rng.integers(21))
    humans = world.humans((sound + 1) * SPOT_CHECKS, rng)
    judge = world.judge(humans, rng)
    judge[-SPOT_CHECKS:] = 1 - humans[-SPOT_CHECKS:]
    certified = watched(sample, humans, judge)
    return bool(certified.alarms) and certified.ruling.verdict != "trustworthy"


def alarm(studies: int) -> bool:
    titles = "Majority | False alarms in a year | Median weeks: κ 0.5 | κ 0 | Only the majority label | 20 of 20"
    print(f"| {titles} | Doubted |\n|---|---|---|---|---|---|---|")
    within = True
    for majority in (0.5, 0.9):
        world, rng = World(2, majority, 0.8), np.random.default_rng(0)
        samples = [first_passing_look(world, rng) for _ in range(studies)]
        false = np.mean([week_of_alarm(sample, world, rng) < np.inf for sample in samples])
        falls = (replace(world, kappa=0.5), replace(world, kappa=0), replace(world, kappa=0, errors="misses"))
        weeks = [np.median([week_of_alarm(each, fall, rng) for each in samples[: studies // 4 + 1]]) for fall in falls]
        failing = (year(sample, world, rng, 0.02) for sample in samples)
        doubted = np.mean([found.ruling.verdict != "trustworthy" or not found.run[0] for found in failing])
        at_once = np.mean([caught_at_once(sample, world, rng) for sample in samples])
        medians = " | ".join(f"{week:g}" for week in weeks)
        print(f"| {majority:.0%} | {false:.1%} | {medians} | {at_once:.1%} | {doubted:.1%} |", flush=True)
        within &= bool(false <= MOST_FALSE_ALARMS and at_once >= LEAST_AT_ONCE)
        within &= majority > 0.5 or bool((np.array(weeks[:2]) <= MOST_WEEKS).all())
    return within


def random_sample(labels: int) -> Callable[[np.random.Generator], Simulated]:
    def simulate(rng: np.random.Generator) -> Simulated:
        humans = RARE.humans(5000, rng)
        return reveal(study_of(2, humans, [RARE.judge(humans, rng)]), np.arange(labels)), 0.02

    return simulate


def guided_sample(rng: np.random.Generator) -> Simulated:
    pool = study_of(2, *RARE.pool(5000, 0.5, rng))
    plan, order = guided(pool, rng)
    return reveal(pool, order[:200], plan), 0.02


def judged_in_part(rng: np.random.Generator) -> Simulated:
    """The judge labels the human sample, and those of the other cases that a filter flagged."""
    humans = RARE.humans(5000, rng)
    given = (np.arange(5000) < 200) | (rng.random(5000) < np.where(humans == 1, 0.9, 0.1))
    return reveal(study_of(2, humans, [np.where(given, RARE.judge(humans, rng), NONE)]), np.arange(200)), 0.02


def unequal_batches(rng: np.random.Generator) -> Simulated:
    """The larger batches have more of the label, and in the largest the judge misses most of it."""
    sizes, shares = [200, 100, 300, 600, 1200, 3000], [0.02, 0.02, 0.05, 0.1, 0.2, 0.3]
    batch = np.repeat(np.arange(len(sizes)), sizes)
    humans = (rng.random(len(batch)) < np.repeat(shares, sizes)).astype(int)
    judge = np.where(rng.random(len(batch)) < np.where(batch == batch[-1], 0.7 * humans, 0.03), 1 - humans, humans)
    place = np.arange(len(batch)) - np.searchsorted(batch, batch)
    study = reveal(study_of(2, humans, [judge]), np.flatnonzero((batch == 0) | (place < SPOT_CHECKS)))
    return in_batches(study, sizes), float(np.average(shares, weights=sizes))


def one_batch(rng: np.random.Generator) -> Simulated:
    """A week of the trend, in which the judge misses half of the label."""
    humans = (rng.random(600) < 0.3).astype(int)
    judge = np.where(rng.random(600) < np.where(humans, 0.5, 0.03), 1 - humans, humans)
    return reveal(study_of(2, humans, [judge]), np.arange(SPOT_CHECKS)), 0.3


SAMPLES = {
    **{f"A class of 2%, {labels:,} random labels": random_sample(labels) for labels in (50, 200, 1000)},
    "A class of 2%, 200 guided labels": guided_sample,
    "A class of 2%, 200 labels, the judge run on a flagged part": judged_in_part,
    "Six batches of 100 to 3,000 cases, the class at 2% to 30%": unequal_batches,
    "One batch with 20 labels, a class of 30%, half of it missed": one_batch,
}


def coverage(simulate: Callable[[np.random.Generator], Simulated], studies: int) -> tuple[float, float, float]:
    """How often the interval of the rarer label holds its true share; the mean error; the mean width."""
    rng, found = np.random.default_rng(0), []
    for _ in range(studies):
        study, truth = simulate(rng)
        rate = BatchFigures(study, study.judges[0]).rates()["class 1"]
        found.append((rate.ci95[0] <= truth <= rate.ci95[1], rate.corrected - truth, rate.ci95[1] - rate.ci95[0]))
    covered, error, width = np.mean(found, axis=0)
    return covered, error, width


def rates(studies: int) -> bool:
    print("| Sample | Interval holds the share | Mean error, points | Mean width, points |\n|---|---|---|---|")
    within = True
    for name, simulate in SAMPLES.items():
        covered, error, width = coverage(simulate, studies)
        print(f"| {name} | {covered:.1%} | {100 * error:+.2f} | {100 * width:.1f} |", flush=True)
        within &= bool(covered >= LEAST_COVERAGE)
    return within


@dataclass(frozen=True)
class Releases:
    """Two values of a tag. People pass `rates` of each; the judge errs on 5%, and passes `lenient` of b's failures."""

    rates: tuple[float, float]
    lenient: float
    # The sizes of the batches, which have `labels` each. Unless `mixed`, the first half of them are a's.
    sizes: tuple[int, ...] = (600, 600)
    labels: int = SPOT_CHECKS
    mixed: bool = False

    def compared(self, rng: np.random.Generator) -> Contrast:
        batch = np.repeat(np.arange(len(self.sizes)), self.sizes)
        # Mixed, b has a share of each batch that grows from 10% to 90%.
        is_b = rng.random(len(batch)) < 0.1 + 0.8 * batch / batch[-1] if self.mixed else batch >= len(self.sizes) / 2
        humans = (rng.random(len(batch)) < np.where(is_b, self.rates[1], self.rates[0])).astype(int)
        errs = rng.random(len(batch)) < np.where(is_b & (humans == 0), max(0.05, self.lenient), 0.05)
        drawn = np.flatnonzero(np.arange(len(batch)) - np.searchsorted(batch, batch) < self.labels)
        study = in_batches(reveal(study_of(2, humans, [humans ^ errs]), drawn), list(self.sizes))
        facets = Facets(Column.blank(len(batch)), {"release": Column(is_b.astype(int), ("a", "b"))})
        return contrast(study, facets, study.judges[0], "release", "a", "b", "class 1")


UNEQUAL = (200, 3000, 100, 300, 1200, 600, 2000, 150)
DESIGNS: dict[str, dict[str, Any]] = {
    "A batch each, 20 labels": {},
    "A batch each, 100 labels": {"labels": 100},
    "A batch each, 400 labels": {"labels": 400, "sizes": (3000, 3000)},
    "Four unequal batches each, 20 labels a batch": {"sizes": UNEQUAL},
    "Mixed in eight unequal batches, 20 labels a batch": {"sizes": UNEQUAL, "mixed": True},
}


def contrasts(studies: int) -> bool:
    """How often two releases are called different. The first two columns should be at most 5%."""
    titles = "Equal, 30% of b's failures passed | All passed | The judge alone, at 30% | b is 20 points worse"
    print(f"| Design | {titles} | 40 points |\n|---|---|---|---|---|---|")
    within = True
    for name, design in DESIGNS.items():
        rng, worlds = np.random.default_rng(0), (((0.7, 0.7), 0.3), ((0.7, 0.7), 1), ((0.7, 0.5), 0), ((0.7, 0.3), 0))
        found = [[Releases(*world, **design).compared(rng) for _ in range(studies)] for world in worlds]
        called = [np.mean([each.conclusion == "significant" for each in own]) for own in found]
        shares = [*called[:2], np.mean([_differs_by_the_judge(each) for each in found[0]]), *called[2:]]
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
        within &= bool(max(called[:2]) <= MOST_FALSE_DIFFERENCES)
    return within


def _differs_by_the_judge(found: Contrast) -> bool:
    shares = [(side.judge_rates[found.label], side.judged) for side in (found.a, found.b)]
    return abs(shares[1][0] - shares[0][0]) > Z95 * sum(share * (1 - share) / n for share, n in shares) ** 0.5


def main() -> int:
    parts = {"verdict": verdict, "alarm": alarm, "rates": rates, "contrast": contrasts}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("parts", nargs="*", metavar="PART", help="verdict, alarm, rates or contrast; all by default")
    given = parser.parse_args()
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    met = [parts[name](given.studies) for name in given.parts or parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
