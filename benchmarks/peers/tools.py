"""The same jobs, as each labelling tool does them over HTTP."""

import csv
import ctypes
import io
import os
import re
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol
from urllib.error import HTTPError

from benchmarks import data
from benchmarks.client import Answer, Client
from benchmarks.installation import Desk, Installation
from tests.sites import free_port, wait_for

PAGE_SIZE = 50
# Longer than the pause between two spells of indexing.
_REST_SECONDS = 4


class Seat(Protocol):
    case: str | None

    def label(self) -> None:
        """Store a label on `case`, and fetch the next."""


class Server:
    """Each tool's is one process."""

    name: str
    url: str
    server: subprocess.Popen[bytes]

    def mebibytes(self, field: str) -> float:
        """VmRSS (now) or VmHWM (the peak)."""
        return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())[0]) / 1024

    def processor_seconds(self) -> float:
        """Of all its threads so far. /proc counts only hundredths, so this reads the process's own clock."""
        clock = ctypes.c_int()
        if fault := ctypes.CDLL(None).clock_getcpuclockid(self.server.pid, ctypes.byref(clock)):
            raise OSError(fault, os.strerror(fault))
        return time.clock_gettime(clock.value)

    def await_rest(self) -> None:
        """Until it has done what an import leaves for later, such as a search index, which is no cost of a label."""

        def rests() -> bool:
            before = self.processor_seconds()
            time.sleep(_REST_SECONDS)
            return self.processor_seconds() - before < 0.05 * _REST_SECONDS

        wait_for(rests, 600)

    def _await(self, path: str, log: Path) -> None:
        def answers() -> bool:
            if self.server.poll() is not None:
                raise RuntimeError(log.read_text()[-1000:])
            try:
                return bool(Client(self.url).get(path))
            except HTTPError:
                raise
            except OSError:
                return False

        wait_for(answers, 600)


class Tool(Server, ABC):
    admin: Client
    # The element that holds the case, and the keys that give it the first label and move on.
    case_selector: str
    keys: tuple[str, ...]

    @abstractmethod
    def start(self) -> None:
        """From an empty folder until the sign-in page answers."""

    @abstractmethod
    def sign_in(self) -> None: ...

    @abstractmethod
    def import_csv(self, project: str, file: Path, count: int) -> None:
        """Make a project of the file's cases, and check that all are stored."""

    @abstractmethod
    def team(self, project: str, size: int) -> list[Client]:
        """Annotators of a project that wants one label a case."""

    @abstractmethod
    def seat(self, project: str, person: Client) -> Seat: ...

    @abstractmethod
    def desk_url(self, project: str) -> str: ...

    @abstractmethod
    def list_cases(self, project: str) -> None: ...

    @abstractmethod
    def export_csv(self, project: str) -> list[Answer]:
        """Every case's text, first, and every label."""

    @abstractmethod
    def close(self) -> None: ...


def rows_in(export: Answer) -> int:
    return sum(1 for _ in csv.reader(io.StringIO(export.body.decode()))) - 1


class Kappadesk(Tool):
    case_selector, keys = "article.case", ("1",)

    def __init__(self, home: Path, postgres: str | None, processes: int = 1) -> None:
        self.site, self._processes = Installation(home, postgres), processes
        self.name, self.url = self.site.name, self.site.url

    def start(self) -> None:
        self.server = self.site.start("serve", "--port", self.site.port, "--processes", self._processes)
        self._await("/sign-in/", self.server.log)  # type: ignore[attr-defined]

    def sign_in(self) -> None:
        self.site.load("first", data.plain_cases(self.site.home, 1))
        self.admin = self.site.person("admin", "first", "admin")

    def import_csv(self, project: str, file: Path, count: int) -> None:
        # The way of a person in a browser, who is shown a preview first.
        preview = self.admin.upload("/new/file/", "chosen", file)
        done = self.admin.post(preview.url, {"import": "", "name": project, "scale": ",".join(data.SCALE)})
        if not (done.url.endswith(f"/p/{project}/") and done.found(f"{count:,} cases")):
            raise RuntimeError(f"the import ended at {done.url}")

    def team(self, project: str, size: int) -> list[Client]:
        if not self.admin.post(f"/p/{project}/settings/", {"part": "overlap", "percent": 0, "size": 2}).found("Saved"):
            raise RuntimeError("the overlap was not set")
        return [self.site.person(f"annotator{number}", project, "annotator") for number in range(size)]

    def seat(self, project: str, person: Client) -> Seat:
        return Desk(person.at(f"/p/{project}/"))

    def desk_url(self, project: str) -> str:
        return f"{self.url}/p/{project}/label/"

    def list_cases(self, project: str) -> None:
        if self.admin.get(f"/p/{project}/cases/").body.count(b'class="excerpt"') != PAGE_SIZE:
            raise RuntimeError("the list is not a full page")

    def export_csv(self, project: str) -> list[Answer]:
        asked: dict[str, object] = {"format": "csv", "everything": ""}
        return [self.admin.post(f"/p/{project}/export/", asked | {"what": what}) for what in ("cases", "labels")]

    def close(self) -> None:
        self.site.close()


class LabelStudio(Tool):
    """On its default SQLite and server, through the REST API, which is quicker than its pages."""

    name, case_selector, keys = "Label Studio", ".lsf-htx-richtext", ("1", "Control+Enter")
    OFFLINE = {
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "FEATURE_FLAGS_OFFLINE": "true",
        "FEATURE_FLAGS_FROM_FILE": "true",
    }

    def __init__(self, home: Path, command: Path) -> None:
        home.mkdir()
        self._home, self._command, self._port = home, command, free_port()
        self.url, self._ids = f"http://127.0.0.1:{self._port}", dict[str, int]()

    def start(self) -> None:
        words = ["start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(self._port)]
        # By default it spends time on a debugging log.
        words += ["--log-level", "WARNING"]
        # None of the caller's settings reach it, and it writes nothing outside its folder.
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8"} | self.OFFLINE
        with (log := self._home / "server.log").open("w") as output:
            self.server = subprocess.Popen(
                [self._command, *words], env=env, cwd=self._home, stdout=output, stderr=subprocess.STDOUT
            )
        self._await("/user/login/", log)

    def sign_in(self) -> None:
        self.admin = self._sign_up("admin")

    def _sign_up(self, name: str) -> Client:
        person = Client(self.url)
        person.get("/user/signup/")
        fields: dict[str, object] = {"email": f"{name}@example.com", "password": "a scratch password"}
        if "signup" in person.post("/user/signup/", fields | {"how_find_us": "Search engine"}).url:
            raise RuntimeError("signing up was refused")
        return person

    def import_csv(self, project: str, file: Path, count: int) -> None:
        choices = "".join(f'<Choice value="{label}"/>' for label in data.SCALE)
        view = f'<View><Text name="text" value="$text"/><Choices name="label" toName="text">{choices}</Choices></View>'
        self._ids[project] = self.admin.post_json("/api/projects/", {"title": project, "label_config": view}).json()[
            "id"
        ]
        stored = self.admin.upload(f"/api/projects/{self._ids[project]}/import", "file", file).json()["task_count"]
        if stored != count:
            raise RuntimeError(f"{stored} cases were stored")

    def team(self, project: str, size: int) -> list[Client]:
        return [self._sign_up(f"{project}{number}") for number in range(size)]

    def seat(self, project: str, person: Client) -> Seat:
        return _Stream(person, self._ids[project])

    def desk_url(self, project: str) -> str:
        return f"{self.url}/projects/{self._ids[project]}/data?labeling=1"

    def list_cases(self, project: str) -> None:
        page = self.admin.get(f"/api/tasks/?project={self._ids[project]}&page=1&page_size={PAGE_SIZE}")
        if len(page.json()["tasks"]) != PAGE_SIZE:
            raise RuntimeError("the list is not a full page")

    def export_csv(self, project: str) -> list[Answer]:
        options = "exportType=CSV&download_all_tasks=true&download_resources=false"
        return [self.admin.get(f"/api/projects/{self._ids[project]}/export?{options}")]

    def close(self) -> None:
        if hasattr(self, "server"):
            self.server.kill()
            self.server.wait()


class _Stream:
    def __init__(self, person: Client, project: int) -> None:
        self._person, self._project = person, project
        self._fetch()

    def label(self) -> None:
        choice = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [data.SCALE[0]]}}
        self._person.post_json(f"/api/tasks/{self.case}/annotations/", {"result": [choice]})
        self._fetch()

    def _fetch(self) -> None:
        try:
            self.case: str | None = str(self._person.get(f"/api/projects/{self._project}/next/").json()["id"])
        except HTTPError as error:
            if error.code != 404:
                raise
            self.case = None
