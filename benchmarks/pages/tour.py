"""Every page, command and API call of one project, in an order in which each has something to show."""

from functools import partial
from urllib.parse import urljoin

from benchmarks import data
from benchmarks.client import Client
from benchmarks.installation import Desk, Installation
from benchmarks.pages.api import BATCH, Calls
from benchmarks.pages.stopwatch import Stopwatch

FORMATS = ("html", "markdown", "json", "text")
# The exit codes of a command that gave its verdict.
VERDICTS = (0, 3, 4)
# What a page says when it has refused to do the work, which must not be timed as the work.
REFUSED = r'(?:class="notice bad" role="status"|class="errorlist"[^>]*><li)>([^<]+)'
READING = {
    "Home": "",
    "Next step": "next/",
    "A row of the list of projects": "summary/",
    "Projects": "/",
    "The count and the budget": "count/",
    "Annotators": "annotators/",
    "Case list": "cases/",
    "Case list, last page": "cases/?page=1000000",
    "Case list, with answers": "cases/?answers=1",
    "Case list, by common text": "cases/?text=invoice",
    "Case list, by rare text": "cases/?text=0000123",
    "Case list, by status": "cases/?status=1",
    "Case list, by label": "cases/?label=layering",
    "Case list, by rater": "cases/?rater=bob",
    "Case list, by typology": "cases/?typology=typology-3",
    "Case list, people disagree": "cases/?disagreement=people",
    "Case list, a judge and people disagree": "cases/?disagreement=judge",
    "Case list, judges disagree": "cases/?disagreement=judges",
    "Report, one judge and typology": "report/?judge=beta&typology=typology-3",
    "Report, two chosen judges": "report/?only=alpha&only=beta",
    **{f"Report, download as {name}": f"report/download/?format={name}" for name in FORMATS},
    "Report, a cell's cases": "report/cases/?judge=alpha&against=human&row=normal&column=normal",
    "Report, a cell's cases against truth": "report/cases/?judge=alpha&against=truth&row=normal&column=normal",
    "Report, cases where judges disagree": "report/cases/?list=disagree",
    "Report, cases where judges agree but are wrong": "report/cases/?list=wrong&against=truth",
    "Sampling": "sampling/",
    "Sampling, the offer": "sampling/offer/",
    "Holdout": "holdout/",
    "Judges": "judges/",
    "Add a judge, form": "judges/new/",
    "Sign-off": "frozen/",
    "Final labels": "frozen/final/",
    "Imports": "imports/",
    "What an undo would do": "imports/1/undo/",
    "My rulings": "adjudicate/mine/",
    "Set an annotator aside, form": "annotators/set-aside/?rater=bob",
    "Criteria": "settings/criteria/",
    "A criterion": "settings/criteria/1/",
    "Add a criterion, form": "settings/criteria/new/",
    "Monitoring": "settings/monitoring/",
    "New project, form": "/new/",
    "Export, form": "export/",
    "Upload, form": "upload/",
    "Recent jobs": "jobs/",
    "Rubric": "rubric/",
    "Rubric, form": "rubric/edit/",
    "Settings": "settings/",
    "People": "settings/people/",
    "Tokens": "settings/tokens/",
    "Log": "log/",
    "Account": "/account/",
    "API reference": "/api/docs/",
    "Health": "/health",
}


class Tour:
    def __init__(self, site: Installation, watch: Stopwatch, cases: int, share: float) -> None:
        self.site, self.watch, self.home, self.cases, self.share = site, watch, site.home, cases, share

    def take(self) -> None:
        self._set_up()
        using = self._labelling, self._reading, self._judges, self._signing, self._api, self._monitoring
        for part in (*using, self._transfer, self._changing):
            with self.watch.guard(f"The rest of {part.__name__.strip('_')}"):
                part()

    def _set_up(self) -> None:
        self.case_files, label_files = data.study(self.home, self.cases, self.share)
        self.files = [*self.case_files, *label_files]
        # The first command makes the database, which is no part of an import.
        self.site.load("first", data.plain_cases(self.home, 1))
        self.watch.once("`import` of cases", lambda: [self.site.load("p", file) for file in self.case_files])
        self.watch.once("`import` of labels", lambda: [self.site.run("import", "p", file) for file in label_files])
        self.watch.once("`serve`, until it answers", self.site.serve)
        self.admin = self.site.person("admin", "p", "admin")
        self._command("`user add`, the first annotator", "user", "add", "one", "--project", "p", "--role", "annotator")
        self._command("`user add`, the second annotator", "user", "add", "two", "--project", "p", "--role", "annotator")
        self.annotator = self.site.person("one", "p", "annotator")

    def _labelling(self) -> None:
        self._page("Labelling page", "label/", self.annotator)
        self.desk = Desk(self.annotator)
        key = self.desk.case
        self.watch.repeat("Store a label and get the next case", self.desk.label)
        self._page("My labels", "label/mine/", self.annotator)
        self._page("Change a label, form", f"label/{key}/", self.annotator)
        last = self.annotator.get("label/").found(r'name="undoes" value="(\d+)')[0]
        self.watch.once("Undo a label", lambda: self.annotator.post("label/undo/", {"undoes": last}, htmx=True))
        self.desk = Desk(self.annotator)

    def _reading(self) -> None:
        # The report is the first page to read the whole project, so its first call pays for filling the caches.
        self._page("Report", "report/")
        # Until then the lists of results would only ask whether to spend cases.
        self.admin.post("cases/?answers=1", {"spend": str(self.cases)})
        for name, path in READING.items():
            self._page(name, path)
        for name in ("Report", "Next step", "Annotators", "Sign-off"):
            path = READING.get(name, "report/")
            self.watch.repeat(f"{name}, just after a new label", partial(self.admin.get, path), self.desk.label)
        self._page("Case page", self.admin.get("cases/?status=1").found(r'href="([^"]*/cases/\d+/)"')[0])
        self.watch.repeat("Adjudication, next case", partial(self.admin.get, "adjudicate/"))
        self._post(
            "Adjudication, a ruling", self.admin.get("adjudicate/").url, label=data.SCALE[0], reason="Simulated."
        )
        self._command("`report`", "report", "p", exits=VERDICTS)
        self._command("`assess`", "assess", *self.files, exits=VERDICTS)

    def _judges(self) -> None:
        first = self.admin.get("judges/").found(r'href="([^"]*/judges/\d+/)"')[0]
        for name, path in {"Judge": "", "Version": "versions/1/", "Improve": "improve/", "Probes": "probes/"}.items():
            self._page(f"{name}, imported labels", first + path)
        self._command("`judge add`", "judge", "add", "p", "asked", "--provider", "local", "--model", "small")
        asked = self.admin.get("judges/").found(r'href="([^"]*/judges/\d+/)"[^>]*>(?:<\w+>)*asked')[0]
        self._page("Prepare a run", f"{asked}versions/1/run/")
        self._command("`judge run --dry-run`", "judge", "run", "p", "asked", "--dry-run")
        self._command(f"`judge run --limit {BATCH}`", "judge", "run", "p", "asked", "--limit", BATCH)
        self._page("Run", "runs/1/")
        self._page("Run, progress", "runs/1/progress/")
        self._page("New version, form", f"{asked}versions/new/")
        self._page("Improve, a judge with a prompt", f"{asked}improve/")
        self._page("Probes, a judge with a prompt", f"{asked}probes/")
        self._page("A version's verdict", f"{asked}versions/1/verdict/")
        self._page("A version's listing", f"{asked}versions/1/listing/")
        self._page("Try other models, form", f"{asked}versions/1/models/")
        self._page("Suggest a prompt, form", f"{asked}suggest/")
        self._command("`judge list`", "judge", "list", "p")
        self._command("`judge export`", "judge", "export", "p", "asked")
        self._command("`judge retire`", "judge", "retire", "p", "gamma")
        self._command("`judge restore`", "judge", "restore", "p", "gamma")

    def _signing(self) -> None:
        self._post("Freeze", "frozen/new/")
        self._page("Frozen report", "frozen/1/")
        self._page("Frozen report, document", "frozen/1/document/")
        self._post("Sign", "frozen/1/sign/", decision="approved")
        self._page("Sign-off, once signed", "frozen/")
        self._post("Frozen report, download", "frozen/1/download/", confirmed="on")
        file = self.home / "frozen.json"
        self._command("`freeze`", "freeze", "p", "--out", file, exits=VERDICTS)
        self._command("`document`", "document", "p", "--out", self.home / "document.docx")
        self._command("`verify`", "verify", file)
        self._command(
            "`verify --cases`", "verify", file, *(word for each in self.case_files for word in ("--cases", each))
        )

    def _api(self) -> None:
        token = {"name": "benchmark", "role": 3, "reads_cases": "on", "makes_projects": "on"}
        secret = self.admin.post("settings/tokens/", token).found(r"kd_[\w-]{43}")[0]
        self.calls = Calls(self.site.url, secret, self.watch)
        self.calls.feed()
        self.watch.once("Report, just after new cases", partial(self.admin.get, "report/"))
        self.calls.read()
        self.calls.run()
        self.calls.import_and_undo()

    def _monitoring(self) -> None:
        self._page("Report, just after an undo", "report/")
        self._page("Trend", "report/trend/")
        self._page("Trend, by a tag", "report/trend/?by=release")
        self._post("Spot checks, turn off", "settings/monitoring/", part="checks_off", reason="Simulated.")
        self._command("`trend`", "trend", "p", exits=VERDICTS)
        self._command("`monitor`", "monitor", "p", "--spot-checks")
        self._command("`in-force`", "in-force", "p", exits=VERDICTS)
        self._command("`imports`", "imports", "p")
        self._command("`question`", "question", "p", "Which pattern is this?")

    def _transfer(self) -> None:
        for what in ("labels", "cases"):
            self._post(f"Export of {what}, download", "export/", what=what, format="csv", everything="on")
        self._command("`export`", "export", "p")
        self._command("`export --cases --format jsonl`", "export", "p", "--cases", "--format", "jsonl")
        self._command("`archive`", "archive", "p", "--out", self.home / "p.zip")
        self._command("`restore`", "restore", self.home / "p.zip", "--as", "restored")
        upload = partial(self.admin.upload, "/new/file/", "chosen", self.files[0])
        preview = self.watch.once("Upload of cases, with preview", upload)
        self._post("Upload of cases, import", preview.url, name="up", scale=",".join(data.SCALE), **{"import": "on"})
        self._command("`undo` of that import", "undo", "up")

    def _changing(self) -> None:
        self._post("Set the overlap", "settings/", part="overlap", percent=50, size=2)
        self._post("Open the holdout", "holdout/?next=/p/p/log/")
        self._post("Sampling, turn on", "sampling/on/")
        self.desk = Desk(self.annotator)
        self.watch.repeat("Store a label, with guided sampling", self.desk.label)
        self.watch.repeat("Report, with guided sampling", partial(self.admin.get, "report/"), self.desk.label)
        self._post("Sampling, turn off", "sampling/off/")
        self._post("Set an annotator aside", "annotators/set-aside/?rater=bob", rater="bob", reason="Simulated.")
        self.calls.change()
        self._post("Delete the project", "settings/", part="delete", name="p")

    def _page(self, name: str, path: str, person: Client | None = None) -> None:
        client = person or self.admin

        def fetch() -> None:
            if (url := client.get(path).url) != urljoin(client.base, path):
                raise RuntimeError(f"sent on to {url}")

        self.watch.repeat(name, fetch)

    def _post(self, title: str, path: str, **fields: object) -> None:
        """The time includes the page that the form leads to."""
        answer = self.watch.once(title, partial(self.admin.post, path, fields))
        if answer and (said := answer.found(REFUSED)):
            del self.watch.timings[title]
            self.watch.faults[title] = f"refused: {said[0]}"

    def _command(self, name: str, *words: object, exits: tuple[int, ...] = (0,)) -> None:
        self.watch.once(name, lambda: self.site.run(*words, exits=exits))
