"""How often the gate certifies simulated judges of known κ, and how soon, when someone looks after every label.

    python -m benchmarks.gate [--studies 2000] [PART ...]

Prints a Markdown table for each part, and counts the figures that are past their limit. It exits 1 only if one is past
it by over two standard errors.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.looks import (
    LAST_LOOK,
    POLICY,
    POOL,
    Run,
    clustered_run,
    dropping_run,
    false_alarms_fail,
    guided_run,
    kappa_when_false_alarms_fail,
    random_run,
)
from benchmarks.parts import sure_run
from benchmarks.simulation import World, study_of
from kappadesk.analysis.budget import budget
from kappadesk.analysis.verdict import rule
from kappadesk.study.cases import Column
from kappadesk.study.pairing import Pairing

Start = Callable[[World, np.random.Generator], Run]
EVEN, SKEWED = World(2, 0.5, 0.8), World(2, 0.9, 0.8)
GRADES = World(5, 0.2, 0.8, "near", ordinal=True)


class Figure(NamedTuple):
    value: float
    # Its standard error, and how both are written.
    error: float
    form: str
    least: float = -math.inf
    most: float = math.inf

    @property
    def past(self) -> bool:
        return not self.least <= self.value <= self.most

    @property
    def missed(self) -> bool:
        """By more than two standard errors, so that the luck of a short run does not decide."""
        return not self.least - 2 * self.error <= self.value <= self.most + 2 * self.error

    def __str__(self) -> str:
        return f"{self.value:{self.form}} ± {self.error:{self.form}}" + (
            " MISSED" if self.missed else " past" * self.past
        )


Line = tuple[str | Figure, ...]


def share(hits: list[bool], least: float = 0, most: float = 1) -> Figure:
    rate = float(np.mean(hits))
    return Figure(rate, math.sqrt(rate * (1 - rate) / len(hits)), ".1%", least, most)


def mean(values: np.ndarray, most: float = math.inf) -> Figure:
    return Figure(float(values.mean()), float(values.std()) / math.sqrt(len(values)), ".0f", most=most)


def ratio(over: np.ndarray, under: np.ndarray, least: float = 0, most: float = math.inf) -> Figure:
    """Of two means. Studies of equal number are paired by their seeds."""
    value = float(over.mean() / under.mean())
    if len(over) == len(under):
        variance = (over - value * under).var() / len(over)
    else:
        variance = over.var() / len(over) + (value * under).var() / len(under)
    return Figure(value, math.sqrt(variance) / float(under.mean()), ".2f", least, most)


def runs(start: Start, world: World, studies: int) -> Iterator[Run]:
    return (start(world, np.random.default_rng(study)) for study in range(max(1, studies)))


def outright(start: Start) -> Start:
    """The same studies, in which people go on until the verdict holds for unanswered cases too."""
    return lambda world, rng: replace(start(world, rng), outright=True)


def ever(start: Start, world: World, studies: int, most: float = 1) -> Figure:
    """The share of studies that are certified at some look."""
    return share([run.first_certified() is not None for run in runs(start, world, studies)], most=most)


@cache
def labels(start: Start, world: World, studies: int) -> np.ndarray:
    """How many cases people labelled in each study, until it was certified or they gave up."""
    return np.array([run.first_certified() or LAST_LOOK for run in runs(start, world, studies)])


def best_of(world: World, models: int, studies: int, contenders: int, most: float = 1) -> Figure:
    """The models err independently, which is what helps the best of them most."""
    hits = []
    for study in range(max(1, studies)):
        rng = np.random.default_rng(study)
        humans = world.humans(LAST_LOOK, rng)
        tried = (replace(random_run(world, rng, humans=humans), contenders=contenders) for _ in range(models))
        hits.append(any(run.first_certified() for run in tried))
    return share(hits, most=most)


def settled(world: World, studies: int) -> list[tuple[int, bool]]:
    """For each study that is told how many more labels would settle it: that number, and whether they did.

    The judge's true κ is anywhere from 0.55 to 0.9, and the question is asked after 50 to 200 labels.
    """
    found, most = [], 20_000
    for study in range(studies):
        rng = np.random.default_rng(study)
        run = random_run(replace(world, kappa=int(rng.integers(55, 91)) / 100), rng, most)
        n = int(rng.integers(50, 201))
        told = run.assessment(n)
        if told.labels_needed and told.reasons[-1].values["settles"] and n + told.labels_needed <= most:
            found.append((told.labels_needed, run.ruling(n + told.labels_needed).verdict != "gated"))
    return found


def typology_fails(failures: tuple[float, ...], slips: float, blind: bool, n: int, rng: np.random.Generator) -> bool:
    """Each typology has its share of true failures. The judge is perfect, unless `blind` to the last typology's."""
    typology = rng.integers(len(failures), size=n)
    truth = (rng.random(n) < np.array(failures)[typology]).astype(int)
    study = study_of(2, truth ^ (rng.random(n) < slips), [truth * (typology < len(failures) - blind)])
    study = replace(study, cases=replace(study.cases, typology=Column(typology, tuple("abcde"))))
    checks = rule(Pairing(study), study.judges[0], POLICY, 0).checks
    return any(check.code == "typology_fails" and check.state == "failed" for check in checks)


def _named(world: World) -> tuple[str, str]:
    return f"{world.classes} {'grades' if world.ordinal else 'classes'}", f"{world.majority:.0%}"


def looks_part(studies: int) -> Iterator[Line]:
    case = np.arange(LAST_LOOK)
    starts: dict[str, Start] = {
        "random": random_run,
        "guided": guided_run,
        "clusters of 5": partial(clustered_run, clusters=case // 5, repeats=0.7),
        "5 clusters": partial(clustered_run, clusters=case % 5, repeats=0.3),
    }
    # Each has a part of the studies: the slower, the fewer.
    for world, sampling, part in (
        (EVEN, "random", 1),
        (SKEWED, "random", 1),
        (World(2, 0.98, 0), "random", 4),
        (World(2, 0.9, 0, "misses"), "random", 4),
        (World(5, 0.5, 0), "random", 8),
        (GRADES, "random", 8),
        (replace(GRADES, errors="top"), "random", 4),
        (World(5, 0.5, 0, "top", ordinal=True), "random", 4),
        (World(5, 0.35, 0, "lowest", ordinal=True), "random", 4),
        (SKEWED, "guided", 8),
        (World(2, 0.9, 0, "misses"), "guided", 8),
        (EVEN, "clusters of 5", 16),
        (EVEN, "5 clusters", 40),
    ):
        limits = ((0.59, 0.05), (0.55, 0.025))
        rates = (ever(starts[sampling], replace(world, kappa=kappa), studies // part, most) for kappa, most in limits)
        yield (*_named(world), world.errors, sampling, *rates)


def picking_part(studies: int) -> Iterator[Line]:
    for world in (EVEN, SKEWED, replace(GRADES, errors="top")):
        weak = replace(world, kappa=0.55)
        yield (*_named(world), best_of(weak, 20, studies // 8, 20, 0.05), best_of(weak, 20, studies // 40, 1))


def labels_part(studies: int) -> Iterator[Line]:
    for world, part, most in ((EVEN, 2, 95), (SKEWED, 2, 230), (World(5, 0.2, 0.8), 20, 95), (GRADES, 10, 95)):
        yield (*_named(world), "random", mean(labels(random_run, world, studies // part), most), "")
    random = labels(random_run, SKEWED, studies // 2)
    one, two = (labels(start, SKEWED, studies // 8) for start in (partial(guided_run, judges=1), guided_run))
    yield (*_named(SKEWED), "guided by one judge", mean(one), ratio(random, one, least=1.4))
    yield (*_named(SKEWED), "guided by two", mean(two, most=one.mean()), ratio(random, two, least=1.4))


def budget_part(studies: int) -> Iterator[Line]:
    """The range that is stated before labelling starts, and how often a judge has passed by its upper end."""
    for world, part in ((EVEN, 8), (SKEWED, 8), (World(5, 0.5, 0.8), 20)):
        study = random_run(world, np.random.default_rng(0), POOL).at(POOL)
        given = {label: int((study.judges[0].labels == code).sum()) for code, label in enumerate(study.scale.labels)}
        stated = budget(study.scale, POLICY, given)
        taken = {k: labels(random_run, replace(world, kappa=k), studies // part) for k in (0.9, 0.8, 0.75, 0.7)}
        within = (share(list(own <= stated.high), least=0.7 if k >= stated.fair else 0) for k, own in taken.items())
        yield (*_named(world), f"{stated.low} to {stated.high}", f"{np.median(taken[0.9]):.0f}", *within)


def dropouts_part(studies: int) -> Iterator[Line]:
    for world in (EVEN, SKEWED, replace(GRADES, errors="top")):
        weak = replace(world, kappa=0.55)
        settings = [("excluded", 0.24), ("failed", weak.error_rate), ("failed", 0.04), ("failed", 0.02)]
        starts = (partial(dropping_run, how=how, share=dropped, errors=True) for how, dropped in settings)
        yield (*_named(world), *(ever(start, weak, studies // (16 if world.ordinal else 5), 0.05) for start in starts))


def one_sided_part(studies: int) -> Iterator[Line]:
    """Each kind of certificate is held to 5% wherever the claim that it makes is false."""
    for world, dropped in ((EVEN, 0.02), (EVEN, 0.04), (SKEWED, 0.01), (SKEWED, 0.02), (SKEWED, 0.04)):
        weak, start = replace(world, kappa=0.55), partial(false_alarms_fail, share=dropped)
        answered = kappa_when_false_alarms_fail(weak, dropped)
        yield (
            *_named(world),
            f"{dropped:.0%}",
            ever(outright(start), weak, studies // 5, 0.05),
            ever(start, weak, studies // 5, 0.05 if answered < POLICY.min_kappa else 1),
            f"{answered:.3f}",
        )


def failures_part(studies: int) -> Iterator[Line]:
    failing = partial(dropping_run, how="failed", share=0.02, errors=False)
    for world, part in ((EVEN, 20), (SKEWED, 10), (GRADES, 40)):
        without, answered = (labels(start, world, studies // part) for start in (random_run, failing))
        # On the other scales this takes several minutes.
        whole = ratio(labels(outright(failing), world, studies // part), without) if world is EVEN else ""
        yield (*_named(world), ratio(answered, without, most=1.25), whole)


def confident_part(studies: int) -> Iterator[Line]:
    """A certificate of the whole, or of any part, is false in each of these."""
    for world, surest, rest, part in (
        (EVEN, 1.0, 0.59, 1),
        (SKEWED, 1.0, 0.59, 2),
        (replace(GRADES, errors="top"), 1.0, 0.59, 3),
        (EVEN, 0.5, 0.3, 4),
        (SKEWED, 0.5, 0.3, 4),
    ):
        weak, seeds = replace(world, kappa=0.59), range(max(1, studies // part))
        found = (sure_run(weak, np.random.default_rng(study), surest, rest) for study in seeds)
        hits = [(bool(run.whole.first_certified()), bool(run.first_certified())) for run in found]
        whole, sure = map(list, zip(*hits, strict=True))
        kappas = "0.59 at every cut" if surest == 1 else f"0.59 on the surest {surest:.0%}, else {rest}"
        yield (*_named(world), kappas, share(whole), share(sure), share(list(map(any, hits)), most=0.05))


def needed_part(studies: int) -> Iterator[Line]:
    for world, part in ((EVEN, 4), (SKEWED, 4), (GRADES, 16)):
        found = settled(world, studies // part)
        small, large = ([done for needed, done in found if (needed > 200) == over] for over in (False, True))
        yield (*_named(world), *(share(hits, least=0.7) if hits else "" for hits in (small, large)))


def typologies_part(studies: int) -> Iterator[Line]:
    for name, failures, slips, blind in (
        ("Misses every failure in one typology", (0.4,) * 5, 0.0, True),
        ("The same, and people slip on 10%", (0.4,) * 5, 0.1, True),
        ("Perfect; people slip on 10%; a typology has no failure", (0.4, 0.4, 0.4, 0.4, 0), 0.1, False),
    ):
        rng, fewer = np.random.default_rng(0), range(max(1, studies // 10))
        hits = ([typology_fails(failures, slips, blind, n, rng) for _ in fewer] for n in (100, 400, 1000))
        yield (name, *(share(each, most=1 if blind else 0.025) for each in hits))


_SCALE = ("Scale", "Majority")
PARTS = {
    "looks": ("Certified at some look", (*_SCALE, "Errors", "Sampling", "κ 0.59", "κ 0.55"), looks_part),
    "picking": ("The best of 20 models of κ 0.55", (*_SCALE, "Certified", "If T were ignored"), picking_part),
    "labels": ("Labels for a judge of κ 0.8", (*_SCALE, "Sampling", "Mean labels", "Saving"), labels_part),
    "budget": (
        "Certified within the stated range of labels",
        (*_SCALE, "Range", "Median for κ 0.9", "κ 0.9", "κ 0.8", "κ 0.75", "κ 0.7"),
        budget_part,
    ),
    "dropouts": (
        "κ 0.55 certified, when its errors are the first to drop out",
        (*_SCALE, "24% excluded", "Every error fails", "4% fail", "2% fail"),
        dropouts_part,
    ),
    "one_sided": (
        "κ 0.55 certified, when only its false alarms fail",
        (*_SCALE, "Replies that fail", "Outright", "At least for answered cases", "True κ of those"),
        one_sided_part,
    ),
    "failures": (
        "Labels for κ 0.8 when 2% of replies fail at random, over those with no failure",
        (*_SCALE, "At least for answered cases", "Outright"),
        failures_part,
    ),
    "confident": (
        "A judge with confidences, certified at some look",
        (*_SCALE, "True κ", "As a whole", "In part", "Either"),
        confident_part,
    ),
    "needed": ("Settled by labels_needed", (*_SCALE, "Up to 200 labels", "More"), needed_part),
    "typologies": ("typology_fails, with five typologies", ("Judge", "N 100", "N 400", "N 1,000"), typologies_part),
}


def summary(figures: list[Figure]) -> str:
    past, missed = sum(each.past for each in figures), sum(each.missed for each in figures)
    return f"Figures past their limit: {past}. Of those, by over two standard errors: {missed}."


def main() -> int:
    parser = argparse.ArgumentParser(description="How often the gate certifies simulated judges of known κ.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--studies", type=int, default=2000, help="simulated studies a figure; slow ones run fewer")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    figures: list[Figure] = []
    for title, heads, lines in (PARTS[name] for name in options.parts or PARTS):
        print(f"\n{title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        for line in lines(options.studies):
            figures += [cell for cell in line if isinstance(cell, Figure)]
            print(f"| {' | '.join(map(str, line))} |", flush=True)
    print(f"\n{summary(figures)}")
    return int(any(each.missed for each in figures))


if __name__ == "__main__":
    sys.exit(main())
