"""How often a recheck says "drifted": of judges that are merely noisy, and of judges that changed.

    python -m benchmarks.drift [--rechecks 4000] [--years 400]

The last line is JSON: the highest rate of false alarms, and the lowest rate of detection on 200 cases or more.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from kappadesk.stats.drift import drift

# The share of cases that the judge gets wrong every time.
STEADY_ERRORS = 0.04
EVEN, SKEWED = (0.5, 0.5), (0.9, 0.04, 0.03, 0.03)


class Setting(NamedTuple):
    name: str
    cases: int
    shares: tuple[float, ...]
    # The mean chance that one answer strays from the judge's usual one. A third of the cases carry all of it.
    noise: float
    change: str = ""
    # The stored run is the best of this many, as when it was certified because it happened to look good.
    best_of: int = 1


def alarm_rate(setting: Setting, studies: int, seed: int = 0, rechecks: int = 1, earlier: int = 0) -> float:
    """The share of studies in which any of so many `rechecks` finds drift, after `earlier` ones that found none."""
    rng = np.random.default_rng(seed)
    return sum(any(islice(_rechecks(setting, rng, earlier), rechecks)) for _ in range(studies)) / studies


def _rechecks(setting: Setting, rng: np.random.Generator, earlier: int) -> Iterator[bool]:
    """Whether each recheck of one stored run finds drift."""
    n, classes = setting.cases, len(setting.shares)

    def stray(labels: np.ndarray, chance: float | np.ndarray) -> np.ndarray:
        return np.where(rng.random(n) < chance, (labels + rng.integers(1, classes, n)) % classes, labels)

    reference = rng.choice(classes, n, p=setting.shares)
    usual = stray(reference, STEADY_ERRORS)
    noise = np.where(rng.random(n) < 1 / 3, 3 * setting.noise, 0)
    stored = max((stray(usual, noise) for _ in range(setting.best_of)), key=lambda run: (run == reference).sum())
    match setting.change:
        case "shift":
            usual = stray(usual, 0.1)
        case "rare_class":
            usual = np.where(reference == 1, 0, usual)
        case "noisier":
            noise = noise + 0.15
        case "coin":
            noise = np.full(n, 1 - 1 / classes)
    while True:
        yield drift(stored, stray(usual, noise), stray(usual, noise), reference, earlier=earlier).drifted
        earlier += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rechecks", type=int, default=4000)
    parser.add_argument("--years", type=int, default=400, help="of weekly rechecks")
    given, sizes = parser.parse_args(), (50, 200, 1000)
    rows = [
        Setting(f"{noise:.0%} noise, {mix}", 0, shares, noise)
        for mix, shares in (("even", EVEN), ("skewed", SKEWED))
        for noise in (0.01, 0.05, 0.15)
    ]
    rows += [
        Setting("5% noise, stored run the best of 3", 0, EVEN, 0.05, best_of=3),
        Setting("10% of usual labels change", 0, EVEN, 0.02, "shift"),
        Setting("a 4% class is lost", 0, SKEWED, 0.02, "rare_class"),
        Setting("noise grows by 15 points", 0, EVEN, 0.02, "noisier"),
        Setting("it answers at random", 0, EVEN, 0.02, "coin"),
    ]
    print("One recheck. Then, for an unchanged judge, any of 52; for a changed one, the 26th alone.")
    print(f"{'Judge':38}" + "".join(f"{f'N {size}':>9}" for size in sizes) * 2)
    false_alarms, detected = [], []
    for row in rows:
        settings = [row._replace(cases=size) for size in sizes]
        rates = [alarm_rate(each, given.rechecks) for each in settings]
        weekly = {"earlier": 25} if row.change else {"rechecks": 52}
        later = [alarm_rate(each, given.years, **weekly) for each in settings]
        print(f"{row.name:38}" + "".join(f"{rate:9.1%}" for rate in rates + later), flush=True)
        if row.change:
            detected += rates[1:]
        else:
            false_alarms += rates
    print(json.dumps({"false_alarms": max(false_alarms), "detected": min(detected)}))


if __name__ == "__main__":
    main()
