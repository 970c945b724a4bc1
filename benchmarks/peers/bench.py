"""The servers and projects that rows share. Each is made when a row first needs it."""

import traceback
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from benchmarks import data
from benchmarks.peers.table import Figures
from benchmarks.peers.tools import Kappadesk, Tool
from benchmarks.timing import say, timed

WARM_UP_CASES = 60
T = TypeVar("T")
AnyTool = TypeVar("AnyTool", bound=Tool)


class Bench:
    def __init__(
        self, folder: Path, cases: int, postgres: str | None, judgegate: Path | None, potato: Path | None
    ) -> None:
        self.folder, self.cases, self.postgres, self.judgegate = folder, cases, postgres, judgegate
        self.potato = potato
        self.tools: list[Tool] = []
        self.faults: list[str] = []
        self.first_start: Figures = {}
        self.idle: Figures = {}
        self.imports: dict[str, Figures] = {}

    def attempt(self, name: str, work: Callable[[], T]) -> dict[str, T]:
        """The result under this name. A failure is noted and gives nothing, so that the rest goes on."""
        try:
            return {name: work()}
        except Exception as fault:
            traceback.print_exc()
            self.faults.append(f"{name}: {type(fault).__name__}: {' '.join(str(fault).split())[:300]}")
            return {}

    def each(self, tools: Iterable[AnyTool], work: Callable[[AnyTool], T]) -> dict[str, T]:
        """One tool after another, so that none takes time from the next."""
        results: dict[str, T] = {}
        for tool in tools:
            say(f"  {tool.name}")
            results |= self.attempt(tool.name, partial(work, tool))
        return results

    @cached_property
    def running(self) -> list[Tool]:
        def start(tool: Tool) -> Tool:
            self.first_start[tool.name] = timed(tool.start)
            tool.sign_in()
            self.idle[tool.name] = tool.mebibytes("VmRSS")
            tool.import_csv("warm-up", data.plain_cases(self.folder, WARM_UP_CASES), WARM_UP_CASES)
            return tool

        say("Starting the servers")
        return list(self.each(self.tools, start).values())

    @property
    def ours(self) -> list[Kappadesk]:
        return [tool for tool in self.running if isinstance(tool, Kappadesk)]

    def holding(self, project: str, count: int) -> list[Tool]:
        """The tools that have this project of unlabelled cases. `imports` keeps how long each took over it."""
        if project not in self.imports:
            tools, file = self.running, data.plain_cases(self.folder, count)
            say(f"Importing {count:,} cases")

            def alone(tool: Tool) -> float:
                taken = timed(lambda: tool.import_csv(project, file, count))
                # Or its indexing would take a core from the next tool's import.
                tool.await_rest()
                return taken

            self.imports[project] = self.each(tools, alone)
        return [tool for tool in self.running if tool.name in self.imports[project]]
