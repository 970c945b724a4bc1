"""Where each judge stands in the plot of κ against cost. Places are percentages of the plot, from its top left."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from calibration import amounts
from reports.judges.ranking import Entry


class Tick(NamedTuple):
    at: float
    text: str


class Point(NamedTuple):
    # The judge's row in the table, from 1.
    row: int
    entry: Entry
    x: float
    y: float
    # The ends of κ's interval.
    top: float
    bottom: float


class Plot(NamedTuple):
    points: list[Point]
    costs: list[Tick]
    kappas: list[Tick]
    threshold: Tick


def plot_of(entries: Sequence[Entry], min_kappa: float) -> Plot | None:
    """None unless two judges have both a κ and a cost."""
    shown = [
        (row, entry, human)
        for row, entry in enumerate(entries, 1)
        if entry.verdict and (human := entry.verdict.human) and not human.degenerate and entry.cost < math.inf
    ]
    if len(shown) < 2:
        return None
    # Costs differ by powers of ten. A judge that costs nothing stands one step left of the lowest power.
    paid = [math.log10(entry.cost) for _row, entry, _human in shown if entry.cost]
    powers = range(math.floor(min(paid)), math.floor(max(paid)) + 2) if paid else range(1)
    left = powers[0] - (len(paid) < len(shown))
    fifths = range(math.floor(5 * min(min_kappa - 0.05, *(human.ci95[0] for *_rest, human in shown))), 6)

    def x(cost: float) -> float:
        return round(4 + 92 * (math.log10(cost) - left) / (powers[-1] - left) if cost else 4, 2)

    def y(kappa: float) -> float:
        return round(100 * (1 - kappa) / (1 - fifths[0] / 5), 2)

    costs = [*([0.0] if left < powers[0] else []), *(10.0**power for power in powers)]
    return Plot(
        [Point(row, entry, x(entry.cost), y(of.kappa), y(of.ci95[1]), y(of.ci95[0])) for row, entry, of in shown],
        [Tick(x(cost), amounts.dollars(cost).rstrip("0").rstrip(".")) for cost in costs],
        [Tick(y(fifth / 5), f"{fifth / 5:g}") for fifth in fifths],
        Tick(y(min_kappa), f"{min_kappa:g}"),
    )
