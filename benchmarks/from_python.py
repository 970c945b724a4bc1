"""How long `kappadesk.report` and `kappadesk.Client` take, against a real site on loopback.

python -m benchmarks.from_python [--cases 100000]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import kappadesk
from benchmarks.timing import duration
from tests.sites import Site

_TOKEN = """
import django
django.setup()
from labeling import tokens
from labeling.models import Role
from tests import build
print(tokens.issue(build.member(build.project(), "admin"), "benchmark", Role.ADMIN))
"""


def simulated(count: int) -> dict[str, list[Any]]:
    chance = np.random.default_rng(0)
    truth = chance.choice(["pass", "fail"], count).tolist()
    return {
        "case_id": [f"c{number}" for number in range(count)],
        "answer": [f"Simulated answer {n} should {label}. " + "More words. " * 20 for n, label in enumerate(truth)],
        "human": [label if number < 1000 else None for number, label in enumerate(truth)],
        "judge": np.where(chance.random(count) < 0.9, truth, "pass").tolist(),
        "tag:release": chance.choice(["1.0", "1.1"], count).tolist(),
    }


def reader(case: dict[str, Any]) -> str:
    return "pass" if "should pass" in case["answer"] else "fail"


def measure(site: Site, count: int) -> None:
    server = site.serve()

    def busy() -> float:
        """The processor's seconds in this process and in the site's. It needs Linux."""
        ticks = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return time.process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def row(name: str, work: Callable[[], object]) -> None:
        began, used = time.perf_counter(), busy()
        work()
        print(f"| {name} | {duration(time.perf_counter() - began)} | {duration(busy() - used)} |", flush=True)

    client, columns = kappadesk.Client(site.url, site.python(_TOKEN).strip()), simulated(count)
    frame, other = pd.DataFrame(columns), pl.DataFrame(columns)
    print(f"| {count:,} cases | Wall | Processor |\n|---|---|---|")
    row("`report`, pandas", lambda: kappadesk.report(frame))
    row("`report`, Polars", lambda: kappadesk.report(other))
    row("`push`", lambda: client.push(frame, columns={"answer": "content"}))
    row("`Client.report`", client.report)
    row("`trend` by a tag", lambda: client.trend(by="release"))
    row("`labels`", lambda: client.labels(give_up=True))
    row("`cases`", client.cases)
    row("`run_function`", lambda: client.run_function(reader, progress=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as home:
        site = Site(Path(home))
        try:
            measure(site, parser.parse_args().cases)
        finally:
            site.close()


if __name__ == "__main__":
    main()
