"""How often a comparison that is read again each week calls equal things different, and how soon it finds a real gap.

    python -m benchmarks.rereading [--studies N]

Each study goes through the product's own comparison, and stops at the first of 52 weekly looks that is significant.
Exits 1 if equal things are called different in over 5% of studies.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.simulation import reveal, study_of
from kappadesk.analysis.comparison import compare_systems
from kappadesk.analysis.contrast import contrast
from kappadesk.analysis.improvement import versus
from kappadesk.analysis.trend import Facets
from kappadesk.stats.distributions import mcnemar_exact
from kappadesk.study.cases import Cases, Column
from kappadesk.study.study import Study

WEEKS = 52
# People label this many cases of each side a week.
WEEKLY = 20
MOST_FALSE_DIFFERENCES = 0.05
PASS_RATE, JUDGE_ERRORS = 0.7, 0.05

# Whether the comparison is significant after so many weeks.
Look = Callable[[int], bool]


def releases(gap: float, rng: np.random.Generator, rate: float = PASS_RATE) -> Look:
    """Two values of a tag, with 2,000 cases each. People pass `rate` of the first's, and `gap` fewer of the other's."""
    is_b = np.arange(4000) % 2
    humans = (rng.random(len(is_b)) < rate - gap * is_b).astype(int)
    pool = study_of(2, humans, [humans ^ (rng.random(len(is_b)) < JUDGE_ERRORS)])
    facets = Facets(Column.blank(len(is_b)), {"release": Column(is_b, ("a", "b"))})

    def look(week: int) -> bool:
        study = reveal(pool, np.arange(2 * WEEKLY * week))
        return contrast(study, facets, study.judges[0], "release", "a", "b").conclusion == "significant"

    return look


def growing_releases(gap: float, rng: np.random.Generator) -> Look:
    """The same, but 100 cases of each arrive every week, in a batch of their own."""
    number = np.arange(200 * WEEKS)
    humans = (rng.random(len(number)) < PASS_RATE - gap * (number % 2)).astype(int)
    judge = humans ^ (rng.random(len(number)) < JUDGE_ERRORS)

    def look(week: int) -> bool:
        so_far = number[: 200 * week]
        pool = _in_weeks(study_of(2, humans[so_far], [judge[so_far]]), week)
        study = reveal(pool, so_far[so_far % 200 < 2 * WEEKLY])
        facets = Facets(Column.blank(len(so_far)), {"release": Column(so_far % 2, ("a", "b"))})
        return contrast(study, facets, study.judges[0], "release", "a", "b").conclusion == "significant"

    return look


def systems(gap: float, rng: np.random.Generator, *, by_judge: bool = False) -> Look:
    """Two systems on 20 new tasks a week, which people label. The judge, taken as certified, makes no error."""
    hardness = rng.random(WEEKLY * WEEKS)
    of_b = np.where(rng.random(len(hardness)) < 0.5, hardness, rng.random(len(hardness)))
    passed = np.column_stack([hardness < PASS_RATE, of_b < PASS_RATE - gap]).astype(int)

    def look(week: int) -> bool:
        so_far = passed[: WEEKLY * week]
        if not _could_differ(*so_far.T):
            return False
        study = _in_weeks(study_of(2, so_far.ravel(), [so_far.ravel()]), week)
        cases = replace(study.cases, **_tasks(len(so_far)))
        study = replace(study, cases=cases, humans=replace(study.humans, cases=cases))
        scorer = study.judges[0] if by_judge else "human"
        return compare_systems(study, ("a", "b"), scorer, "trustworthy", "class 1", 0).conclusion == "significant"

    return look


def versions(gap: float, rng: np.random.Generator) -> Look:
    """Two versions of a judge, on even classes. The first errs on 10% of the cases, and the second on `gap` more."""
    humans = rng.integers(0, 2, WEEKLY * WEEKS)
    errs = rng.random((2, len(humans))) < np.array([[0.1], [0.1 + gap]])
    pool = study_of(2, humans, list(humans ^ errs))

    def look(week: int) -> bool:
        if not _could_differ(*errs[:, : WEEKLY * week]):
            return False
        study = reveal(pool, np.arange(WEEKLY * week))
        change = versus(study, study.judges[0], study.judges[1], 0).counted
        return bool(change and change.direction)

    return look


def _could_differ(a: np.ndarray, b: np.ndarray) -> bool:
    """No paired comparison is significant without the sign test, which is far quicker to ask."""
    return mcnemar_exact(int((a > b).sum()), int((a < b).sum())) < 0.05


def _in_weeks(study: Study, weeks: int) -> Study:
    batch = Column(np.arange(len(study.cases)) * weeks // len(study.cases), Cases.numbered(weeks).ids)
    return replace(study, cases=replace(study.cases, batch=batch))


@cache
def _tasks(count: int) -> dict[str, Column]:
    number = np.arange(2 * count)
    return {"system": Column(number % 2, ("a", "b")), "task_id": Column(number // 2, Cases.numbered(count).ids)}


COMPARISONS: dict[str, Callable[[float, np.random.Generator], Look]] = {
    "Two releases": releases,
    "Two releases, 97% of cases with one label": partial(releases, rate=0.97),
    "Two releases, with new cases each week": growing_releases,
    "Two systems, scored by people": systems,
    "Two systems, scored by a judge, with new tasks each week": partial(systems, by_judge=True),
    "Two versions of a judge": versions,
}


def weeks_to_stop(comparison: str, gap: float, studies: int) -> np.ndarray:
    """For each study; infinite where no look was significant."""
    rng = np.random.default_rng(0)
    looks = (COMPARISONS[comparison](gap, rng) for _ in range(studies))
    return np.array([next(filter(look, range(1, WEEKS + 1)), np.inf) for look in looks])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=400, help="a quarter as many for each real gap")
    studies, within = parser.parse_args().studies, True
    print("| Comparison | Equal, ever significant | Median labels a side: a gap of 10 points | 20 | 40 |")
    print("|---" * 5 + "|")
    for name in COMPARISONS:
        share = float(np.isfinite(weeks_to_stop(name, 0, studies)).mean())
        labels = (WEEKLY * np.median(weeks_to_stop(name, gap, studies // 4)) for gap in (0.1, 0.2, 0.4))
        error = (share * (1 - share) / studies) ** 0.5
        print(f"| {name} | {share:.1%} ± {error:.1%} | " + " | ".join(f"{n:,.0f}" for n in labels) + " |", flush=True)
        within &= share <= MOST_FALSE_DIFFERENCES
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
