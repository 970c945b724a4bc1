"""Times the steps of a tour, and keeps going when one fails."""

import statistics
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from benchmarks.timing import duration, say, timed

# Warm calls stop at whichever comes first.
MOST_REPEATS, MOST_SECONDS = 5, 2.0


class Timing(NamedTuple):
    first: float
    warm: float | None

    @property
    def usual(self) -> float:
        return self.first if self.warm is None else self.warm

    def __str__(self) -> str:
        return duration(self.first) + ("" if self.warm is None else f" → {duration(self.warm)}")


class Stopwatch:
    def __init__(self) -> None:
        self.timings: dict[str, Timing] = {}
        self.faults: dict[str, str] = {}

    def once(self, name: str, work: Callable[[], Any]) -> Any:
        """For work that changes what it would find the next time, or is a process of its own and so always cold.

        Gives what the work gave, or None if it failed.
        """
        results = []
        with self.guard(name):
            self._note(name, Timing(timed(lambda: results.append(work())), None))
        return results[0] if results else None

    def repeat(self, name: str, work: Callable[[], object], before: Callable[[], object] = lambda: None) -> None:
        """`before` is not timed."""
        with self.guard(name):
            times: list[float] = []
            while len(times) <= MOST_REPEATS and sum(times[1:]) < MOST_SECONDS:
                before()
                times.append(timed(work))
            self._note(name, Timing(times[0], statistics.median(times[1:])))

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            traceback.print_exc()
            self.faults[name] = f"{type(fault).__name__}: {' '.join(str(fault).split())[-300:]}"

    def _note(self, name: str, timing: Timing) -> None:
        self.timings[name] = timing
        say(f"  {name}: {timing}")
