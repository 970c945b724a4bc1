"""The rows that stand beside judgegate and SciPy."""

import itertools
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

import kappadesk
from benchmarks import data
from benchmarks.installation import Desk
from benchmarks.peers.bench import Bench
from benchmarks.peers.table import NO_DATABASE, Row
from benchmarks.peers.tools import Kappadesk
from benchmarks.timing import timed, warm_median

DRAWS, PAIRS = 2000, 10_000
SCIPY = "SciPy over scikit-learn"


def _pairs(count: int) -> tuple[list[str], list[str]]:
    human = data.truths(count)
    return human, data.answers(human, "judge", 0.85)


def verdict(bench: Bench) -> Iterator[Row]:
    """Both commands read the same file of JSON lines, which is the one form that judgegate takes."""
    config = bench.folder / "judge.yaml"
    config.write_text(json.dumps({"judge": {"model": "none", "prompt": "{output}"}, "labels": {"values": data.SCALE}}))
    for count, factor in ((200, 2), (bench.cases, 3)):
        file = bench.folder / f"pairs-{count}.jsonl"
        with file.open("w") as lines:
            for number, (human, judge) in enumerate(zip(*_pairs(count), strict=True)):
                row = {"id": data.case_id(number), "output": "x", "human_label": human, "judge_label": judge}
                print(json.dumps(row), file=lines)
        commands: dict[str, tuple[list[str | Path], tuple[int, ...]]] = {
            NO_DATABASE: ([sys.executable, "-m", "kappadesk", "assess", file], (0, 3, 4))
        }
        if bench.judgegate:
            words = ["--config", str(config), "--no-probes", "--resamples", str(DRAWS)]
            commands["judgegate"] = ([bench.judgegate, "verify", file, *words], (0, 1, 2))
        times: dict[str, float] = {}
        for name, command in commands.items():
            times |= bench.attempt(name, partial(warm_median, partial(_decide, *command), repeats=5))
        yield Row(f"Files to verdict, whole process, {count:,} pairs", times, "judgegate", factor=factor)


def _decide(command: Sequence[str | Path], verdicts: Sequence[int]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in verdicts or not done.stdout:
        raise RuntimeError(done.stderr)


@cache
def _codes() -> tuple[np.ndarray, ...]:
    """Integers, on which scikit-learn is quickest."""
    return tuple(np.array([data.SCALE.index(label) for label in side]) for side in _pairs(PAIRS))


@cache
def _scipy_seconds() -> float:
    from scipy.stats import bootstrap  # type: ignore[import-untyped]
    from sklearn.metrics import cohen_kappa_score  # type: ignore[import-untyped]

    # The default method, BCa, would add a κ for each of the pairs.
    draw = partial(bootstrap, _codes(), cohen_kappa_score, paired=True, vectorized=False, method="percentile")
    draw(n_resamples=20)
    return timed(lambda: draw(n_resamples=DRAWS))


def kappa(bench: Bench) -> Iterator[Row]:
    # Each call has a seed of its own, or its draws would be remembered.
    (human, judge), seeds = _codes(), itertools.count()

    def ours() -> None:
        if kappadesk.assess(human, judge, seed=next(seeds)).bootstrap_samples != DRAWS:
            raise RuntimeError("the interval was not drawn")

    times = bench.attempt(SCIPY, _scipy_seconds) | bench.attempt(NO_DATABASE, lambda: warm_median(ours, repeats=20))
    yield Row(f"κ with {DRAWS:,} draws, {PAIRS:,} pairs", times, SCIPY, factor=200)


def report(bench: Bench) -> Iterator[Row]:
    files = data.study_cases(bench.folder, bench.cases), data.study_labels(bench.folder, bench.cases, 0.05)

    def measure(tool: Kappadesk) -> float:
        tool.site.load("study", *files)
        reviewer = tool.site.person("reviewer", "study", "reviewer")
        desk, times = Desk(tool.site.person("annotator", "study", "annotator")), []
        if not all(map(reviewer.get("report/").found, data.JUDGES)):
            raise RuntimeError("the report lacks a judge")
        for _ in range(7):
            desk.label()
            times.append(timed(lambda: reviewer.get("report/")))
        return statistics.median(times)

    times = bench.each(bench.ours, measure) | bench.attempt(SCIPY, _scipy_seconds)
    name = f"Report page just after a new label ({bench.cases:,} cases, 5% labelled, 3 judges), against that one κ"
    yield Row(name, times, SCIPY, factor=8)
