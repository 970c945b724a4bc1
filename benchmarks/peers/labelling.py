"""The rows that stand beside Label Studio."""

import statistics
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import data
from benchmarks.client import Client
from benchmarks.distance import at_a_distance
from benchmarks.peers import browser
from benchmarks.peers.bench import WARM_UP_CASES, Bench
from benchmarks.peers.table import Figures, Row
from benchmarks.peers.tools import Kappadesk, LabelStudio, Seat, Tool, rows_in
from benchmarks.timing import timed, warm_median

PEER = LabelStudio.name
FEW_CASES, CROWD, CROWD_CASES = 1000, 8, 200
TURNS = 7


def start(bench: Bench) -> Iterator[Row]:
    if bench.running:
        yield Row("First start", bench.first_start, PEER, factor=8)


def import_(bench: Bench) -> Iterator[Row]:
    bench.holding("large", bench.cases)
    yield Row(f"Import CSV, {bench.cases:,} cases", bench.imports["large"], PEER, factor=5)


def label(bench: Bench) -> Iterator[Row]:
    files = data.plain_cases(bench.folder, bench.cases), data.study_labels(bench.folder, bench.cases, 0.9, judges=False)

    def nearly_done(tool: Kappadesk) -> Seat:
        tool.site.load("late", *files)
        return tool.seat("late", tool.site.person("late", "late", "annotator"))

    def four_criteria(tool: Kappadesk) -> Seat:
        tool.site.load("four", files[0])
        admin = tool.site.person("four", "four", "admin")
        for name in ("second", "third", "fourth"):
            added = {"name": name, "text": "Which is it?", "preset": "own", "labels": "\n".join(data.SCALE)}
            if not admin.post("settings/criteria/new/", added | {"first_name": "first"}).found("is added"):
                raise RuntimeError("the criterion was not added")
        return tool.seat("four", admin)

    seats = [
        bench.each(bench.holding("small", FEW_CASES), lambda tool: tool.seat("small", tool.admin)),
        bench.each(bench.holding("large", bench.cases), lambda tool: tool.seat("large", tool.admin)),
        bench.each(bench.ours, nearly_done),
        bench.each(bench.ours, four_criteria),
    ]
    few, many, late, four = _in_turns(bench, seats)
    work = "Store a label and get the next case"
    yield Row(f"{work}, {FEW_CASES:,} cases", few, PEER, factor=10)
    yield Row(f"{work}, {bench.cases:,} cases", many, PEER, factor=10)
    yield _growth(f"… at {bench.cases:,} cases against {FEW_CASES:,}", many, few)
    yield _growth("… and with 90% of them labelled", late, few)
    yield _growth("A case with four criteria, against one with one", four, many)


def _in_turns(bench: Bench, projects: list[dict[str, Seat]]) -> list[Figures]:
    """Each seat's median time for a label. The seats take turns, so a slow spell of the machine falls on all."""
    turns: list[dict[str, list[float]]] = [{name: [] for name in seats} for seats in projects]
    for _ in range(TURNS):
        for seats, times in zip(projects, turns, strict=True):
            for name in list(times):
                if median := bench.attempt(name, partial(warm_median, seats[name].label, repeats=9, warm_ups=2)):
                    times[name].append(median[name])
                else:
                    del times[name]
    return [{name: statistics.median(medians) for name, medians in times.items()} for times in turns]


def _growth(name: str, later: Figures, first: Figures) -> Row:
    growth = {tool: later[tool] / first[tool] for tool in later.keys() & first.keys()}
    return Row(name, growth, PEER, limit=1.5, show="{:.2f}×".format)


def keys(bench: Bench) -> Iterator[Row]:
    tools = bench.holding("large", bench.cases)
    with browser.chromium() as chromium:
        times = bench.each(tools, lambda tool: browser.keypress(chromium, tool, "large"))
    yield Row("Keypress to next case on screen", times, PEER, factor=5)
    strokes: Figures = {tool.name: len(tool.keys) for tool in tools if tool.name in times}
    yield Row("Keystrokes a label", strokes, PEER, limit=1, show=str)


def cold(bench: Bench) -> Iterator[Row]:
    tools = bench.holding("large", bench.cases)
    with browser.chromium() as chromium:
        loads = bench.each(tools, lambda tool: browser.cold_load(chromium, tool, "large"))
        rested = bench.each(tools, lambda tool: browser.cold_load(chromium, tool, "large", browser.NEW_WINDOW_MS))
    yield Row("Labelling page, cold: time", _part(loads, 0), PEER, factor=10)
    yield Row("… in a window that has finished opening", _part(rested, 0), PEER, factor=10)
    yield Row("Labelling page, cold: size", _part(loads, 1), PEER, factor=50, show=lambda n: f"{n / 1000:,.0f} kB")


def crowd(bench: Bench) -> Iterator[Row]:
    tools = bench.holding("crowd", CROWD_CASES)
    # Untimed, so that each server's threads have their connections to the database.
    bench.each(tools, lambda tool: _crowd(tool, "warm-up", WARM_UP_CASES))
    found = bench.each(tools, _crowd)
    name = f"{CROWD} annotators at once, {CROWD_CASES} cases"
    yield Row(name, _part(found, 0), PEER, factor=15, show="{:.1f} labels/s".format, more_is_better=True)
    yield Row("… cases over-labelled", _part(found, 1), PEER, limit=0, show="{:.1%}".format)
    yield Row("… requests that failed and were sent again", _part(found, 2), PEER, show=str)


def processes(bench: Bench) -> Iterator[Row]:
    """The client and PostgreSQL share the machine's cores with the web processes.

    With the database at a distance the project's lock is the limit instead, so a label holds it for 1 / rate.
    """
    if not bench.postgres:
        return

    def rate(postgres: str, count: int) -> float:
        with closing(Kappadesk(Path(mkdtemp(dir=bench.folder)) / "site", postgres, count)) as tool:
            tool.start()
            tool.sign_in()
            tool.import_csv("crowd", data.plain_cases(bench.folder, FEW_CASES), FEW_CASES)
            labels, over, failed = _crowd(tool, cases=FEW_CASES, untimed=CROWD_CASES)
            if over or failed:
                raise RuntimeError(f"{over:.1%} of the cases were over-labelled, and {failed} requests failed")
            return labels

    crowded = f"{CROWD} annotators at once, {FEW_CASES:,} cases"
    with at_a_distance(bench.postgres, 0.001) as far:
        for postgres, where in ((bench.postgres, crowded), (far, "… with the database 1 ms away, each way")):
            for count, words in ((1, "one web process"), (2, "two web processes")):
                figures = bench.attempt("PostgreSQL", partial(rate, postgres, count))
                yield Row(f"{where}, {words}", figures, show="{:.1f} labels/s".format, only_on="PostgreSQL")


def _crowd(
    tool: Tool, project: str = "crowd", cases: int = CROWD_CASES, untimed: int = 0
) -> tuple[float, float, float]:
    """Acknowledged labels a second, the share of cases that got more than one, and the requests that failed."""
    people, ready = tool.team(project, CROWD), threading.Barrier(CROWD)
    labelled: list[tuple[str, float]] = []
    failed: list[OSError] = []

    def work(person: Client) -> None:
        ready.wait()
        while True:
            try:
                seat = tool.seat(project, person)
                while case := seat.case:
                    seat.label()
                    labelled.append((case, time.perf_counter()))
                return
            except OSError as fault:
                # As a person would, reload the page.
                failed.append(fault)
                if len(failed) > cases:
                    raise

    began = time.perf_counter()
    with ThreadPoolExecutor(CROWD) as pool:
        list(pool.map(work, people))
    counts = Counter(case for case, _ in labelled)
    if len(counts) + len(failed) < cases:
        raise RuntimeError(f"only {len(counts)} cases were labelled")
    moments = sorted([began, *(moment for _, moment in labelled)])[untimed:]
    rate = (len(moments) - 1) / (moments[-1] - moments[0])
    return rate, statistics.mean(count > 1 for count in counts.values()), len(failed)


def list_(bench: Bench) -> Iterator[Row]:
    tools = bench.holding("large", bench.cases)
    times = bench.each(tools, lambda tool: warm_median(lambda: tool.list_cases("large"), repeats=20, warm_ups=3))
    yield Row("List of cases", times, PEER, factor=2)


def export(bench: Bench) -> Iterator[Row]:
    def measure(tool: Tool) -> float:
        tool.export_csv("warm-up")
        files = []
        seconds = timed(lambda: files.extend(tool.export_csv("large")))
        if rows_in(files[0]) < bench.cases:
            raise RuntimeError(f"the export has {rows_in(files[0])} rows")
        return seconds

    found = bench.each(bench.holding("large", bench.cases), measure)
    yield Row("Export CSV, every case and label", found, PEER, factor=30)


def memory(bench: Bench) -> Iterator[Row]:
    peak = bench.each(bench.holding("large", bench.cases), lambda tool: tool.mebibytes("VmHWM"))
    yield Row("Server's memory, idle", bench.idle, PEER, factor=2, show="{:,.0f} MiB".format)
    yield Row("Server's memory, peak over the rows above", peak, PEER, factor=3, show="{:,.0f} MiB".format)


def _part(results: Mapping[str, Sequence[float]], place: int) -> Figures:
    return {tool: result[place] for tool, result in results.items()}
