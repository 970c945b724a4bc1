"""The rows of a judge run, as benchmarks.judge_runs measures them."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks import judge_runs
from benchmarks.peers.bench import Bench
from benchmarks.peers.table import Row
from benchmarks.timing import say

MOST_CASES = 10_000


def judge_run(bench: Bench) -> Iterator[Row]:
    settings: dict[str, dict[str, str]] = {"SQLite": {}}
    if bench.postgres:
        settings["PostgreSQL"] = {"DATABASE_URL": bench.postgres}
    cases, found = min(bench.cases, MOST_CASES), dict[str, tuple[float, float]]()
    for database, env in settings.items():
        say(f"  {database}")
        found |= bench.attempt(database, partial(_measure, cases, env))
    name = f"Judge run of {cases:,} cases, 64 in flight, 200 ms a call: share of the limit"
    shares, slowing = ({database: pair[place] for database, pair in found.items()} for place in (0, 1))
    yield Row(name, shares, limit=judge_runs.LEAST_SHARE, show="{:.1%}".format, more_is_better=True)
    yield Row("… labelling meanwhile, against alone", slowing, limit=judge_runs.MOST_SLOWING, show="{:.2f}×".format)


def _measure(cases: int, env: dict[str, str]) -> tuple[float, float]:
    command = [sys.executable, "-m", judge_runs.__name__, "--cases", str(cases)]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    figures = re.search(r"([\d.]+)% of the limit.* ([\d.]+) times as slow", done.stdout, re.DOTALL)
    if figures is None:
        raise RuntimeError(done.stderr[-300:])
    return float(figures[1]) / 100, float(figures[2])
