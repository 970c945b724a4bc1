"""A run's throughput and memory, and what it does to the labelling page meanwhile.

    python -m benchmarks.judge_runs [--cases 10000] [--concurrency 64] [--latency 0.2]

Serves a real site, starts the run from its page and labels cases as it goes. With DATABASE_URL and REDIS_URL set, the
site is in team mode, on a database of its own. Memory is read from /proc, so this needs Linux. Exits 1 on a miss.
"""

import argparse
import csv
import multiprocessing
import os
import random
import re
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from tests.provider import Provider
from tests.sites import Site, free_port, wait_for

LABELS = "a,b,c,d,e"
# The least share of concurrency ÷ latency, the most that the page may slow, and the most that memory may grow.
LEAST_SHARE, MOST_SLOWING, MOST_GROWTH_MIB = 0.9, 2, 10


class Browser:
    def __init__(self, link: str, project_url: str) -> None:
        self._opener, self._url = urllib.request.build_opener(urllib.request.HTTPCookieProcessor()), project_url
        self._opener.open(link)
        self._desk = self.get("label/")
        self._token = _found(r'csrfmiddlewaretoken" value="(\w+)', self._desk)

    def get(self, path: str) -> str:
        return self._opener.open(self._url + path).read().decode()

    def post(self, path: str, headers: dict[str, str], **fields: object) -> str:
        data = urlencode(fields | {"csrfmiddlewaretoken": self._token}).encode()
        return self._opener.open(urllib.request.Request(self._url + path, data, headers)).read().decode()

    def label(self) -> float:
        """Milliseconds to store a label and get the next case."""
        # The random pause keeps the requests from falling into step with the run's batches.
        time.sleep(random.uniform(0.02, 0.2))
        key, began = re.findall(r'name="case" value="(\d+)', self._desk)[-1], time.perf_counter()
        self._desk = self.post("label/", {"HX-Request": "true"}, case=key, label="a")
        return 1000 * (time.perf_counter() - began)

    def progress(self, run: int) -> int | None:
        """The labels stored so far; None once the run has ended."""
        page = self.get(f"runs/{run}/progress/")
        return _labelled(page) if page else None


def _found(pattern: str, page: str) -> str:
    return re.findall(pattern, page)[0]


def _labelled(page: str) -> int:
    return int(_found(r"Labelled</dt><dd>([\d,]+)", page).replace(",", ""))


def _mebibytes(pid: int) -> float:
    return int(_found(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())) / 1024


def _provide(port: int, latency: float) -> None:
    with Provider(lambda call: "a", latency=latency, port=port, remember=False, logprob=-0.01):
        time.sleep(10**6)


def measure(site: Site, cases: int, concurrency: int, latency: float) -> bool:
    with (site.home / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("case_id", "text"), *((n, f"{n:07} " * 75) for n in range(cases))])
    site.run("import", "p", site.home / "cases.csv", "--scale", LABELS)
    site.run("judge", "add", "p", "judge", "--provider", "local", "--model", "small")
    server = site.serve()
    idle = _mebibytes(server.pid)
    worker = site.start("worker") if "REDIS_URL" in site.env else server
    browser = Browser(site.sign_in_link("admin", "p", "admin"), f"{site.url}/p/p/")
    browser.post("judges/1/versions/1/smoke-test/", {})
    wait_for(lambda: browser.progress(1) is None)

    quiet, busy, memory = [browser.label() for _ in range(40)], [], []
    began = time.perf_counter()
    browser.post("judges/1/versions/1/run/", {}, concurrency=concurrency)
    while (done := browser.progress(2)) is not None:
        busy.append(browser.label())
        memory.append((done, _mebibytes(worker.pid)))
    seconds = time.perf_counter() - began
    stored = _labelled(browser.get("runs/2/"))
    quiet += [browser.label() for _ in range(40)]

    share = stored / seconds / (concurrency / latency)
    slowing = statistics.median(busy) / statistics.median(quiet)
    early = next(size for done, size in memory if done >= cases / 10)
    print(f"{stored:,} labels stored in {seconds:.1f} s: {stored / seconds:.0f} a second, {share:.1%} of the limit")
    for name, times in (("alone", quiet), ("during the run", busy)):
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"Labelling {name}: median {median:.1f} ms, p95 {p95:.1f} ms")
    print(f"The labelling page is {slowing:.2f} times as slow")
    print(
        f"Memory: server idle {idle:.0f} MiB; worker {early:.0f} MiB a tenth of the way, {memory[-1][1]:.0f} at the end"
    )
    flat = memory[-1][1] - early <= MOST_GROWTH_MIB
    return stored == cases and share >= LEAST_SHARE and slowing <= MOST_SLOWING and flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--latency", type=float, default=0.2, help="seconds")
    options, port = parser.parse_args(), free_port()
    multiprocessing.Process(target=_provide, args=(port, options.latency), daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        site = Site(Path(home))
        site.env = {name: value for name, value in site.env.items() if not name.startswith("LOCAL_")}
        site.env |= Provider(port=port).env | ({"REDIS_URL": url} if (url := os.environ.get("REDIS_URL")) else {})
        try:
            met = measure(site, **vars(options))
        finally:
            site.close()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
