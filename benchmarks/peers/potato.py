"""The rows that stand beside Potato: what a label costs the server."""

import csv
import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import data
from benchmarks.client import Client
from benchmarks.peers.bench import Bench
from benchmarks.peers.labelling import FEW_CASES
from benchmarks.peers.table import Figures, Row
from benchmarks.peers.tools import Seat, Server
from tests.sites import free_port

PEER = "Potato"
# How many cases it gives a person, where -1 is all. Which is cheaper depends on the project, so the better one counts.
QUOTAS = (-1, 600)
TURNS, LABELS_A_TURN, WARM_UPS = 7, 9, 2


def processor_time(bench: Bench) -> Iterator[Row]:
    for project, cases, factor in (("small", FEW_CASES, 4), ("large", bench.cases, 25)):
        with ExitStack() as stack:
            seats: dict[str, tuple[Server, Seat]] = {}
            for tool in bench.holding(project, cases):
                if tool in bench.ours:
                    seats[tool.name] = tool, tool.seat(project, tool.admin)
            for quota in QUOTAS if bench.potato else ():
                potato = Potato(bench.folder / f"potato-{project}{quota}", quota)
                stack.callback(potato.close)
                started = bench.attempt(
                    PEER, partial(potato.start, bench.potato, data.plain_cases(bench.folder, cases))
                )
                seats |= {potato.name: (potato, potato)} if started else {}
            figures = _in_turns(seats)
        if theirs := [seconds for name, seconds in figures.items() if name.startswith(PEER)]:
            figures[PEER] = min(theirs)
        yield Row(f"Label and next case, server's processor time, {cases:,} cases", figures, PEER, factor=factor)


def _in_turns(seats: dict[str, tuple[Server, Seat]]) -> Figures:
    """Each server's median. They take turns, so a slow spell of the machine falls on all."""
    spent: dict[str, list[float]] = {name: [] for name in seats}
    for server, _seat in seats.values():
        server.await_rest()
    for _ in range(TURNS):
        for name, (server, seat) in seats.items():
            for _ in range(WARM_UPS):
                seat.label()
            before = server.processor_seconds()
            for _ in range(LABELS_A_TURN):
                seat.label()
            spent[name].append((server.processor_seconds() - before) / LABELS_A_TURN)
    return {name: statistics.median(seconds) for name, seconds in spent.items()}


class Potato(Server):
    """One project with one annotator, at its quickest: cases in a fixed order, and no search or telemetry.

    A label is the three requests that its page cannot do without: save, move on and load.
    """

    case: str | None

    def __init__(self, home: Path, quota: int) -> None:
        home.mkdir()
        self._home, self._quota, self._port = home, quota, free_port()
        self.name, self.url = f"{PEER}, quota {quota}", f"http://127.0.0.1:{self._port}"
        self._person = Client(self.url)

    def start(self, command: Path, cases: Path) -> None:
        with cases.open(newline="") as rows, (self._home / "cases.jsonl").open("w") as lines:
            lines.writelines(json.dumps(row) + "\n" for row in csv.DictReader(rows))
        (self._home / "config.yaml").write_text(json.dumps(self._settings()))
        words = ["start", "config.yaml", "--host", "127.0.0.1", "-p", str(self._port)]
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8"}
        offline = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        with (log := self._home / "server.log").open("w") as output:
            self.server = subprocess.Popen(
                [command, *words], env=env | offline, cwd=self._home, stdout=output, stderr=subprocess.STDOUT
            )
        self._await("/", log)
        self._person.post("/register", {"email": "annotator", "pass": "a scratch password 1"})
        self._load()

    def _settings(self) -> dict[str, object]:
        question = {"annotation_type": "radio", "name": "label", "description": "Which?", "labels": list(data.SCALE)}
        return {
            "annotation_task_name": "benchmark",
            "task_dir": ".",
            "output_annotation_dir": "labels",
            "data_files": ["cases.jsonl"],
            "item_properties": {"id_key": "case_id", "text_key": "text"},
            "annotation_schemes": [question | {"sequential_key_binding": True}],
            "user_config": {"allow_all_users": True, "users": []},
            "num_annotators_per_item": 1,
            "assignment_strategy": "fixed_order",
            "max_annotations_per_user": self._quota,
            **{part: {"enabled": False} for part in ("search", "annotation_telemetry", "keystroke_logging")},
        }

    def label(self) -> None:
        case, label = self.case, data.SCALE[0]
        saved = {"instance_id": case, "annotations": {f"label:{label}": label}, "span_annotations": []}
        if self._person.post_json("/updateinstance", saved).json()["status"] != "success":
            raise RuntimeError("the label was not saved")
        onward = {"action": "next_instance", "instance_id": case}
        self._person.post_json("/annotate", onward, {"X-Potato-Navigation": "1"})
        self._load()
        if self.case == case:
            raise RuntimeError("the next case did not come")

    def _load(self) -> None:
        self.case = self._person.get("/annotate").found(r'<input[^>]*id="instance_id"[^>]*value="([^"]+)"')[0]

    def close(self) -> None:
        if hasattr(self, "server"):
            self.server.kill()
            self.server.wait()
