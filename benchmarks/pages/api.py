"""Every operation of the API, on a project that has a judge called "asked"."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import data
from benchmarks.client import Client
from benchmarks.pages.stopwatch import Stopwatch

BATCH = 100
READING = {
    "list the projects": "/api/v1/projects",
    "read the project": "/api/v1/projects/p",
    "fetch the report": "report",
    "a page of cases": "cases?give_up=true",
    "a page of labels": "labels?give_up=true",
    "a page of final labels": "final-labels?give_up=true",
    "the trend": "trend",
    "compare two values of a tag": f"comparison?tag=release&a=old&b=new&label={data.SCALE[0]}",
    "list the imports": "imports",
    "list the judges": "judges",
    "list the runs": "runs",
    "read the monitoring": "monitoring",
    "what is in force": "in-force",
    "the schema": "/api/v1/openapi.json",
}


class Calls:
    def __init__(self, url: str, secret: str, watch: Stopwatch) -> None:
        self.api, self.watch = Client(f"{url}/api/v1/projects/p/", {"Authorization": f"Bearer {secret}"}), watch

    def feed(self) -> None:
        new_cases, new_labels = itertools.count(), itertools.count()

        def add_cases() -> None:
            rows = [
                {
                    "case_id": f"new{n}",
                    "content": {"text": f"Simulated {n}."},
                    "tags": {"release": ("old", "new")[n % 2]},
                }
                for n in itertools.islice(new_cases, BATCH)
            ]
            self.api.post_json("cases", {"cases": rows})

        def add_labels() -> None:
            label = {"rater": "alpha", "kind": "judge", "label": data.SCALE[0], "simulated": True}
            rows = [label | {"case_id": f"new{n}"} for n in itertools.islice(new_labels, BATCH)]
            self.api.post_json("labels", {"labels": rows})

        self.watch.repeat(f"API: add {BATCH} cases", add_cases)
        self.watch.repeat(f"API: add {BATCH} labels", add_labels)

    def read(self) -> None:
        for name, path in READING.items():
            self.watch.repeat(f"API: {name}", partial(self.api.get, path))

    def run(self) -> None:
        run = self._send("start a run", "runs", {"judge": "asked", "limit": 1})["id"]
        self.watch.repeat("API: poll a run", partial(self.api.get, f"runs/{run}"))
        own = {"judge": "function", "parts": {"source": "0" * 8}, "limit": 2000}
        run = self._send("start a function's run", "function-runs", own)["id"]
        questions = self._once("fetch a function's questions", lambda: self.api.get(f"runs/{run}/questions").json())
        replies = [{"question": each["id"], "label": data.SCALE[0]} for each in questions[:BATCH]]
        self._send(f"send {BATCH} of a function's replies", f"runs/{run}/replies", {"replies": replies})
        self._send("cancel a run", f"runs/{run}/cancel", {})

    def import_and_undo(self) -> None:
        rows = "".join(f"filed{n},Simulated in a file {n}.\n" for n in range(BATCH))
        part = self._once("send part of a file", lambda: self.api.post_bytes("parts", f"case_id,text\n{rows}".encode()))
        files = [{"name": "cases.csv", "parts": [part.json()["sha256"]]}]
        number = self._send(f"import a file of {BATCH} cases", "imports", {"files": files})["number"]
        self.watch.repeat("API: what an undo would do", partial(self.api.get, f"imports/{number}/undo"))
        self._send("undo that import", f"imports/{number}/undo", {})

    def change(self) -> None:
        """It ends with a second criterion, which is retired."""
        judge = self._send("add a judge", "judges", {"name": "added", "provider": "local", "model": "small"})["id"]
        self._send("rename a judge", f"judges/{judge}", {"name": "renamed"}, "PATCH")
        self._send("change the monitoring", "monitoring", {"batch_days": 14}, "PATCH")
        self._send("choose the shown fields", "/api/v1/projects/p", {"fields": ["text"]}, "PATCH")
        criterion = {"name": "tone", "labels": ["fine", "rude"]}
        self._send("make a project", "/api/v1/projects", {"name": "made", "criteria": [criterion]})
        self._send("name the criterion", "criteria/1", {"name": "pattern"}, "PATCH")
        self._send("add a criterion", "criteria", criterion)
        self._send("retire a criterion", "criteria/2", {"retired": True}, "PATCH")

    def _send(self, name: str, path: str, body: object, method: str = "POST") -> Any:
        return self._once(name, lambda: self.api.post_json(path, body, method=method).json())

    def _once(self, name: str, call: Callable[[], Any]) -> Any:
        return self.watch.once(f"API: {name}", call)
