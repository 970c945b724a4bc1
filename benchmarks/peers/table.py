"""What was measured, beside its target, as Markdown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.timing import duration

Figures = dict[str, float]
# The key of a figure that is the same on every database, because it uses none.
NO_DATABASE = ""


@dataclass
class Row:
    """With `factor`, ours must be that many times better than the peer's. With `limit`, no worse than the limit."""

    name: str
    figures: Figures
    peer: str = ""
    factor: float | None = None
    limit: float | None = None
    show: Callable[[float], str] = duration
    more_is_better: bool = False
    # The one database that the row is about, if it is not about all.
    only_on: str = ""

    def cells(self, every_database: Sequence[str]) -> list[str]:
        databases = [self.only_on] if self.only_on else every_database
        theirs = self.figures.get(self.peer)
        ours = [self.figures.get(name, self.figures.get(NO_DATABASE)) for name in databases]
        ratios: list[float] = []
        met: list[bool] = []
        target = ""
        if self.factor is not None:
            target = f"{self.factor:g}×"
            if theirs is not None:
                ratios = [one / theirs if self.more_is_better else theirs / one for one in ours if one is not None]
                met = [ratio >= self.factor for ratio in ratios]
        elif self.limit is not None:
            target = f"at {'least' if self.more_is_better else 'most'} {self.show(self.limit)}"
            met = [one >= self.limit if self.more_is_better else one <= self.limit for one in ours if one is not None]
        shown = {name: "failed" if one is None else self.show(one) for name, one in zip(databases, ours, strict=True)}
        return [
            self.name,
            "–" if theirs is None else f"{self.peer}: {self.show(theirs)}",
            *(shown.get(name, "–") for name in every_database),
            " / ".join(f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.1f}×" for ratio in ratios) or "–",
            target or "–",
            "**failed**" if None in ours else self._outcome(met, databases),
        ]

    def _outcome(self, met: list[bool], databases: Sequence[str]) -> str:
        if not met:
            return "no peer figure" if self.factor else "–"
        missed = [name for name, good in zip(databases, met, strict=True) if not good]
        return "met" if all(met) else f"**missed on {missed[0]}**" if any(met) else "**missed**"


def markdown(rows: Sequence[Row], databases: Sequence[str]) -> str:
    header = ["Work", "Peer", *(f"Kappadesk, {name}" for name in databases), "Ratio", "Target", "Outcome"]
    lines = [header, ["---"] * len(header), *(row.cells(databases) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
