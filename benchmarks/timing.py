"""Wall-clock times, in seconds, and progress."""

import statistics
import sys
import time
from collections.abc import Callable

_BEGAN = time.monotonic()


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def warm_median(work: Callable[[], object], repeats: int, warm_ups: int = 1) -> float:
    return statistics.median([timed(work) for _ in range(warm_ups + repeats)][warm_ups:])


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{1 if seconds < 0.1 else 0}f} ms"


def say(progress: str) -> None:
    print(f"[{time.monotonic() - _BEGAN:4.0f} s] {progress}", file=sys.stderr, flush=True)
