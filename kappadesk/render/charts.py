"""The geometry of the charts. Places are percentages, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from kappadesk.analysis.report import Reach, Step
from kappadesk.domain import wording
from kappadesk.stats.results import Interval


class Tick(NamedTuple):
    place: str
    text: str


class Axis(NamedTuple):
    """A scale of κ that ends at 1, with the policy's line and the human ceiling."""

    low: float
    threshold: float
    ceiling: float | None = None

    @classmethod
    def over(cls, values: Iterable[float], threshold: float, ceiling: float | None = None) -> "Axis":
        lowest = max(-1, min((0, *values)))
        steps = 5 if lowest >= -0.4 else 2
        return cls(math.floor(lowest * steps) / steps, threshold, ceiling)

    def share(self, value: float) -> float:
        return min(1, max(0, (value - self.low) / (1 - self.low)))

    def place(self, value: float) -> str:
        return f"{self.share(value):.2%}"

    @property
    def values(self) -> list[float]:
        steps = 5 if self.low >= -0.4 else 2
        return [step / steps for step in range(round(self.low * steps), steps + 1)]

    @property
    def ticks(self) -> list[Tick]:
        return [Tick(self.place(value), wording.decimal(value, 1)) for value in self.values]

    @property
    def lines(self) -> list[Tick]:
        """The upright lines, each with the name of its style."""
        lines = [Tick(self.place(value), "rule") for value in self.values]
        if self.ceiling is not None:
            lines.append(Tick(self.place(self.ceiling), "ceiling"))
        return [*lines, Tick(self.place(self.threshold), "policy")]


class Strip(NamedTuple):
    """An estimate and its interval on an axis."""

    axis: Axis
    value: float
    bounds: Interval
    # The safe lower bound, for a κ that the gate reads.
    safe: float | None = None

    @property
    def places(self) -> dict[str, str]:
        values = {"value": self.value, "low": self.bounds[0], "high": self.bounds[1], "safe": self.safe}
        return {name: self.axis.place(value) for name, value in values.items() if value is not None}


class Curve(NamedTuple):
    """κ and its interval along some quantity. `band` and `line` are points in a square of side 100."""

    band: str
    line: str
    threshold: str
    across: list[Tick]
    up: list[Tick]
    # Across and down to the point that is marked, if one is.
    mark: tuple[str, str] | None = None

    @classmethod
    def of(cls, steps: Sequence[Step], threshold: float) -> "Curve":
        """As N grew."""
        last = steps[-1].n
        gap = next(size * 10**power for power in range(12) for size in (1, 2, 5) if size * 10**power * 6 > last)
        across = [Tick(f"{n / last:.2%}", f"{n:,}") for n in range(0, last + 1, gap)]
        return cls._through({step.n / last: step for step in steps}, threshold, across)

    @classmethod
    def by_share(cls, reaches: Sequence[Reach], threshold: float, marked: float | None) -> "Curve":
        across = [Tick(f"{fifth / 5:.2%}", wording.whole_percent(fifth / 5)) for fifth in range(6)]
        return cls._through({reach.share: reach for reach in reaches}, threshold, across, marked)

    @classmethod
    def _through(
        cls, found: Mapping[float, Step | Reach], threshold: float, across: list[Tick], marked: float | None = None
    ) -> "Curve":
        """`found` is by place, from 0 at the left to 1."""
        axis = Axis.over((max(each.ci95[0], -0.2) for each in found.values()), threshold)

        def points(pairs: Iterable[tuple[float, float]]) -> str:
            return " ".join(f"{100 * place:.2f},{100 - 100 * axis.share(value):.2f}" for place, value in pairs)

        def height(value: float) -> str:
            return f"{1 - axis.share(value):.2%}"

        upper, lower = ([(place, each.ci95[end]) for place, each in found.items()] for end in (1, 0))
        return cls(
            band=points(upper + lower[::-1]),
            line=points((place, each.kappa) for place, each in found.items()),
            threshold=height(threshold),
            across=across,
            up=[Tick(height(value), wording.decimal(value, 1)) for value in axis.values],
            mark=None if marked is None else (f"{marked:.2%}", height(found[marked].kappa)),
        )
