"""What must hold at a million cases: costs that follow the human labels, bounded memory, and nobody kept waiting.

    python -m benchmarks.scale [--postgres URL] [--first-release VENV] [--cases 1000000]

A large project is compared with one a tenth its size. Both have 5,000 cases labelled by people, and 3 judges and a
truth on every case, all simulated. Someone labels, ten times a second, throughout each heavy piece of work. Those
labels part batches and change verdicts, so the smaller project is given as many, between the same files.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, zip_longest
from pathlib import Path

from benchmarks import data
from benchmarks.client import Client
from benchmarks.installation import Desk, Installation
from benchmarks.peers.table import Figures, Row, markdown
from benchmarks.timing import duration, say, timed, warm_median

LABELLED, NEW_CASES, PROJECTS, REPEATS = 5000, 1000, 12, 9
MEGABYTE = 1e6
# Those of the cases, and those of the labels.
Files = tuple[list[Path], list[Path]]
AWAIT_INDEX = """
import time
from server.cli.site import open_site
open_site()
from reports.cases import index
for turn in index.turns():
    time.sleep(0.03)
"""


def times(factor: float) -> str:
    return f"{factor:.2f}×" if factor < 10 else f"{factor:.0f}×"


def megabytes(size: float) -> str:
    return f"{size / MEGABYTE:,.0f} MB"


IMPORTS = ("import of cases", "import of labels", "import that edits every case", "import of many human labels")
UNDO = "undo of edits to every case"
HEAVY = (*IMPORTS, "indexing", "first report", "freeze", "export", "archive", "restore", "delete", UNDO)
FIRST_RELEASE = "Release 0.1.0"
# Each row's limit, and how it is written. Those of the memory to freeze and verify are a quarter of what the first
# release took. Their times depend on the machine, so they are set against its times in this run.
TARGETS: dict[str, tuple[float | None, Callable[[float], str]]] = {
    "Report, the first": (None, duration),
    "Report just after a new label": (None, duration),
    "… against a tenth of the cases": (2, times),
    "Report after 1,000 new cases, against that": (1.5, times),
    "Report with 12 projects in use, against one": (1.5, times),
    "Unchanged report, 50 labels and 20 judges, against 5 and 3": (3, times),
    "The search index is whole, after a further": (None, duration),
    "Search for rare text": (None, duration),
    "… against a tenth of the cases, searched": (3, times),
    "Time: freeze": (None, duration),
    "Memory: freeze": (500 * MEGABYTE, megabytes),
    "Time: verify": (None, duration),
    "Memory: verify": (325 * MEGABYTE, megabytes),
    **{f"Memory: {work}": (400 * MEGABYTE, megabytes) for work in (*IMPORTS, "export", "archive", "restore")},
    "A label on an idle server": (None, duration),
    **{f"Slowest label against that: {work}": (100, times) for work in HEAVY},
}


class Trial:
    """One database's figures."""

    def __init__(self, site: Installation) -> None:
        self.site = site
        self.found: Figures = defaultdict(float)

    def run(self, folder: Path, large: Files, small: Files, changes: tuple[Path, Path]) -> Figures:
        site = self.site
        site.load("aside", data.plain_cases(folder, 20_000))
        server = site.serve()
        self.desks = {"aside": Desk(site.person("one", "aside", "annotator"))}
        self.idle = self.found["A label on an idle server"] = warm_median(self.desks["aside"].label, 50, 10)
        self._import_alike([*small[0], *small[1]], self._import(*large))
        self.admin = site.person("admin", "large", "admin")
        site.run("user", "add", "admin", "--project", "small", "--role", "admin")
        with self._labelling("indexing", "aside"):
            self.found["The search index is whole, after a further"] = timed(partial(site.python, AWAIT_INDEX))
        # The worker has read the project by now, and the first report must find nothing kept.
        server.terminate()
        server.wait()
        site.serve()
        self._reports()
        self._many_projects(folder)
        self._wide_report(folder)
        self._search()
        self._files(*changes)
        return self.found

    def _import(self, cases: list[Path], labels: list[Path]) -> list[int]:
        """Gives how many labels the large project got at the desk while each file came."""
        given = []
        for file in cases:
            taken = self._command("import of cases", "import", "large", file, "--scale", ",".join(data.SCALE))
            given.append(taken * ("large" in self.desks))
            if "large" not in self.desks:
                self.desks["large"] = Desk(self.site.person("one", "large", "annotator"))
        return given + [self._command("import of labels", "import", "large", file) for file in labels]

    def _import_alike(self, files: list[Path], given: list[int]) -> None:
        for file, labels in zip_longest(files, given):
            for _ in range(labels or 0):
                self.desks["small"].label()
            if file:
                self.site.load("small", file)
            if "small" not in self.desks:
                self.desks["small"] = Desk(self.site.person("one", "small", "annotator"))

    def _reports_after(self, *changes: tuple[str, Callable[[], object]]) -> list[float]:
        """The time of each project's report after its change. They alternate, so the worker's chores fall on all."""

        def once(project: str, change: Callable[[], object]) -> float:
            change()
            return timed(partial(self.admin.get, f"/p/{project}/report/"))

        rounds = [[once(*each) for each in changes] for _ in range(REPEATS + 1)]
        return [statistics.median(own) for own in zip(*rounds[1:], strict=True)]

    def _reports(self) -> None:
        with self._labelling("first report", "aside"):
            self.found["Report, the first"] = timed(partial(self.admin.get, "report/"))
        secret = self.admin.post("settings/tokens/", {"name": "feed", "role": 3}).found(r"kd_[\w-]{43}")[0]
        api, numbers = Client(f"{self.site.url}/api/v1/projects/large/", {"Authorization": f"Bearer {secret}"}), count()

        def feed() -> None:
            names = [f"new{next(numbers)}" for _ in range(NEW_CASES)]
            api.post_json("cases", {"cases": [{"case_id": name, "content": {"text": name}} for name in names]})
            label = {"kind": "judge", "label": data.SCALE[0], "simulated": True}
            labels = [label | {"case_id": name, "rater": judge} for name in names for judge in data.JUDGES]
            api.post_json("labels", {"labels": labels})

        labelling = [(name, self.desks[name].label) for name in ("small", "large")]
        small, large, fed = self._reports_after(*labelling, ("large", feed))
        self.found["Report just after a new label"], self.found["… against a tenth of the cases"] = large, large / small
        self.found["Report after 1,000 new cases, against that"] = fed / large

    def _many_projects(self, folder: Path) -> None:
        """The others are opened between each two reports of the smaller project."""
        files = data.study_cases(folder, 2000), data.study_labels(folder, 2000, 0.05)
        others = [f"other{number}" for number in range(PROJECTS - 2)]
        for name in others:
            self.site.load(name, *files)
            self.site.run("user", "add", "admin", "--project", name, "--role", "admin")

        def open_the_others() -> None:
            for name in (*others, "large"):
                self.admin.get(f"/p/{name}/report/")
            self.desks["small"].label()

        alone, among = self._reports_after(("small", self.desks["small"].label), ("small", open_the_others))
        self.found["Report with 12 projects in use, against one"] = among / alone

    def _wide_report(self, folder: Path) -> None:
        def unchanged(labels: int, judges: int) -> float:
            name = f"wide{labels}"
            self.site.run("import", name, *data.wide_study(folder, 5000, labels, judges))
            self.site.run("user", "add", "admin", "--project", name, "--role", "admin")
            return warm_median(partial(self.admin.get, f"/p/{name}/report/"), REPEATS)

        self.found["Unchanged report, 50 labels and 20 judges, against 5 and 3"] = unchanged(50, 20) / unchanged(5, 3)

    def _search(self) -> None:
        small, large = (
            warm_median(partial(self.admin.get, f"/p/{name}/cases/?text=0000123"), REPEATS)
            for name in ("small", "large")
        )
        self.found["Search for rare text"] = large
        self.found["… against a tenth of the cases, searched"] = large / small

    def _files(self, edits: Path, human_labels: Path) -> None:
        frozen, archive = self.site.home / "frozen.json", self.site.home / "large.zip"
        self._command("freeze", "freeze", "large", "--out", frozen)
        self._command("verify", "verify", frozen)
        self._command("export", "export", "large", "--cases")
        self._command("export", "export", "large")
        self._command("archive", "archive", "large", "--out", archive)
        self._command("import that edits every case", "import", "large", edits)
        self._command(UNDO, "undo", "large", "--yes")
        self.desks["large"].must_count = False
        self._command("import of many human labels", "import", "large", human_labels)
        del self.desks["large"]
        self._command("restore", "restore", archive, "--as", "restored")
        with self._labelling("delete"):
            self.admin.post("settings/", {"part": "delete", "name": "large"})

    def _command(self, work: str, *words: object) -> int:
        """Gives the number of labels meanwhile. Where it is run several times, the worst of them is kept."""
        command = [sys.executable, "-m", "kappadesk", *map(str, words)]
        with self._labelling(work) as taken:
            began = time.perf_counter()
            process = subprocess.Popen(command, env=self.site.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            self._keep_worst(f"Time: {work}", time.perf_counter() - began)
        if os.waitstatus_to_exitcode(status) not in (0, 3, 4):
            raise RuntimeError(f"{work} failed")
        self._keep_worst(f"Memory: {work}", usage.ru_maxrss * 1024)
        return len(taken)

    @contextmanager
    def _labelling(self, work: str, project: str = "large") -> Iterator[list[float]]:
        """In that project while there is one. Yields the time that each label took."""
        desk, done, taken = self.desks.get(project, self.desks["aside"]), threading.Event(), list[float]()

        def label() -> None:
            while not done.wait(0.1):
                taken.append(timed(desk.label))

        with ThreadPoolExecutor() as pool:
            labelling = pool.submit(label)
            try:
                yield taken
            finally:
                done.set()
            labelling.result()
        self._keep_worst(f"Slowest label against that: {work}", max(taken, default=0) / self.idle)

    def _keep_worst(self, name: str, figure: float) -> None:
        self.found[name] = max(self.found[name], figure)
        say(f"  {name}: {figure:,.2f}")


def first_release(venv: Path, folder: Path, files: Files) -> Figures:
    """On SQLite, with the same files and with nobody labelling."""
    env, frozen = os.environ | {"KAPPADESK_HOME": str(folder / "first-release")}, folder / "first-release.json"

    def run(*words: str | Path) -> None:
        subprocess.run([venv / "bin" / "kappadesk", *words], env=env, check=True, capture_output=True)

    say(FIRST_RELEASE)
    for file in (*files[0], *files[1]):
        run("import", "large", file, "--scale", ",".join(data.SCALE))
    return {
        "Time: freeze": timed(partial(run, "freeze", "large", "--out", frozen)),
        "Time: verify": timed(partial(run, "verify", frozen)),
    }


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks.scale", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres", metavar="URL", help="measure also on a scratch database of this server")
    parser.add_argument("--no-sqlite", action="store_true", help="measure on PostgreSQL alone")
    parser.add_argument("--first-release", type=Path, metavar="VENV", help="where commit 65750cf is installed")
    parser.add_argument("--cases", type=int, default=1_000_000, metavar="N")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    servers = [None] * (not options.no_sqlite) + [options.postgres] * bool(options.postgres)
    found: dict[str, Figures] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Both come as two files, and so have two batches.
        sizes = options.cases, options.cases // 10
        large, small = (data.study(folder, size, LABELLED / size, size * 63 // 100) for size in sizes)
        changes = data.dates(folder, options.cases), data.more_human_labels(folder, options.cases, 0.1)
        for number, server in enumerate(servers):
            with closing(Installation(folder / f"site-{number}", server)) as site:
                say(site.name)
                found[site.name] = Trial(site).run(folder, large, small, changes)
        earlier = first_release(options.first_release, folder, large) if options.first_release else {}
    rows = [
        Row(name, {database: own[name] for database, own in found.items() if name in own}, limit=limit, show=show)
        for name, (limit, show) in TARGETS.items()
    ]
    for row in rows:
        if row.name in earlier:
            row.figures[FIRST_RELEASE], row.peer, row.factor = earlier[row.name], FIRST_RELEASE, 5
    print(markdown(rows, list(found)))


if __name__ == "__main__":
    main()
