"""A project on a site, from Python."""

import os
import time
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal, Self
from urllib.parse import quote

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import fold
from kappadesk.domain.wording import paragraph
from kappadesk.files import cells
from kappadesk.python import fingerprint, judging, tables
from kappadesk.python.arguments import Reading
from kappadesk.python.connection import Answer, Connection
from kappadesk.python.frames import files_of, frame_of, library_of, plain
from kappadesk.python.shown import Shown

PART_BYTES = 8 * 1024 * 1024
POLL_SECONDS = 0.5
GiveUp = bool | Literal["all"]


class FetchedReport(Shown):
    """A site's report. The members of its JSON are its attributes, as in `report.judges["qwen3"].verdict`."""

    def __init__(self, members: Answer, html: str, exit_code: int, library: str | None) -> None:
        vars(self).update(members)
        self._members, self._html, self.exit_code, self._library = members, html, exit_code, library

    def to_dict(self) -> dict[str, Any]:
        return self._members

    def to_html(self) -> str:
        return self._html


class Client:
    """The project that a token belongs to. `url` and `token` default to KAPPADESK_URL and KAPPADESK_TOKEN.

    Frames come back in the library that `frames` names, "pandas" or "polars", or else in that of the last one pushed.
    A site that stops answering is tried again for `patience` seconds, and then ConnectionError is raised. A refusal is
    a ValueError with a `code`. Further arguments, such as `verify` and `proxy`, go to `httpx2.Client`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        frames: str | None = None,
        patience: float = 60,
        **http: Any,
    ) -> None:
        url = os.environ.get("KAPPADESK_URL", "") if url is None else url
        self.token = os.environ.get("KAPPADESK_TOKEN", "") if token is None else token
        self._connection = Connection(url, self.token, patience, **http)
        self._settings = {"frames": frames, "patience": patience, **http}
        self._library = frames
        # By run: replies that a lost connection kept from the site.
        self._unsent: dict[int, list[judging.Reply]] = {}

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    @cached_property
    def _root(self) -> str:
        return f"/projects/{quote(self._connection.json('GET', '/projects')[0].slug)}"

    def api(self, method: str, path: str = "", body: Any = None, /, **query: Any) -> Any:
        """Any operation under the project's address, such as `api("GET", "/imports")`."""
        return self._connection.json(method, self._root + path, body, **query)

    def project(self, **changes: Any) -> Answer:
        """Its counts, fields and criteria, after any of the API's `changes`, such as `fields`."""
        return self.api("PATCH", "", changes) if changes else self.api("GET")

    def create_project(self, name: str, criteria: Sequence[Any] | Mapping[str, Any]) -> "Client":
        """A client of a new project, whose `token` is worth keeping.

        `criteria` is one question's labels, or a dict from each question's name to its labels or its API fields.
        """
        named = criteria if isinstance(criteria, Mapping) else {"": criteria}
        listed = [
            _criterion(name, **own if isinstance(own, Mapping) else {"labels": own}) for name, own in named.items()
        ]
        made = self._connection.json("POST", "/projects", {"name": name, "criteria": listed})
        return Client(self._connection.url, made.token, **self._settings)

    def add_criterion(self, name: str, labels: Sequence[Any], **terms: Any) -> Answer:
        """`terms` are `ordinal`, `rubric`, `definitions` and `may_not_apply`."""
        return self.api("POST", "/criteria", _criterion(name, labels, **terms))

    def change_criterion(self, criterion: str | None = None, /, **changes: Any) -> Answer:
        """`changes` are the API's: `name`, `place`, `retired`, `rubric`, `definitions`, `policy` and so on."""
        known = self.project().criteria
        found = [one for one in known if (fold(one.name) == fold(criterion) if criterion else not one.retired)]
        if len(found) != 1:
            sentence = _("Name one of the project’s criteria: {names}.")
            raise Refusal("no_such_criterion", sentence, names=", ".join(repr(one.name) for one in known))
        return self.api("PATCH", f"/criteria/{found[0].number}", changes)

    def push(self, source: Any, *, batch: object = "", replace: bool = False, **reading: Any) -> Answer:
        """Add the cases and labels of frames or files, read as `kappadesk.report` reads them.

        Whatever their size they are one import: stored whole or not at all, and undone by its `number`. What the
        project holds already is passed over. `shown` and `hidden` say which fields people and judges will see.
        """
        options = Reading.of(reading).model_dump(exclude_defaults=True)
        files = []
        for file in files_of(source):
            data = file.read()
            pieces = (data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))
            parts = [self.api("POST", "/parts", piece).sha256 for piece in pieces]
            files.append({"name": PurePath(file.name).name, "parts": parts})
        self._library = self._settings["frames"] or library_of(source) or self._library
        how = {"batch": cells.text(plain(batch)), "replace": replace, **options}
        return self.api("POST", "/imports", {"files": files, **how})

    def undo(self, number: int) -> Answer:
        """Take back the import of this number."""
        return self.api("POST", f"/imports/{number:d}/undo")

    def cases(
        self, *, criterion: str | None = None, batch: str | None = None, give_up: GiveUp = False, partial: bool = False
    ) -> Any:
        """The cases as a frame, with a column for each field. The arguments are as for `labels`."""
        rows = self._pulled("/cases", give_up, partial, criterion=criterion, batch=batch)
        taken = {name for row in rows for name in row}
        for row in rows:
            shown, hidden = row.pop("content", None) or {}, row.pop("hidden", None) or {}
            row.update({f"content:{name}" if name in taken else name: value for name, value in shown.items()})
            row.update({f"hidden:{name}": value for name, value in hidden.items()})
        return frame_of(rows, self._library, ["case_id"])

    def labels(
        self,
        *,
        criterion: str | None = None,
        batch: str | None = None,
        run: Answer | int | None = None,
        judge: str | None = None,
        version: int | None = None,
        give_up: GiveUp = False,
        partial: bool = False,
    ) -> Any:
        """Every label as a frame, one a row, or those on a `run`'s cases. It is an export, and is logged as one.

        Cases that the token's maker could still label blind are withheld, unless they `give_up` those. Spot checks
        that nobody else could label come only with `give_up="all"`. A frame that lacks cases is refused unless
        `partial`.
        """
        asked = {"criterion": criterion, "batch": batch, "run": run and _id(run), "judge": judge, "version": version}
        rows = self._pulled("/labels", give_up, partial, **asked)
        return frame_of(rows, self._library, ["case_id", "rater", "kind", "label"])

    def final_labels(
        self, *, criterion: str | None = None, batch: str | None = None, give_up: GiveUp = False, partial: bool = False
    ) -> Any:
        """Each case's final label, and whose it is or what it waits for. The options are those of `labels`."""
        rows = self._pulled("/final-labels", give_up, partial, criterion=criterion, batch=batch)
        return frame_of(rows, self._library, ["case_id", "final_label", "final_state"])

    def in_force(self, *, criterion: str | None = None) -> Answer:
        """The verdict by which a judge gives final labels. Its `holds` is false if it has lapsed, or there is none."""
        return self.api("GET", "/in-force", criterion=criterion)

    def _pulled(self, path: str, give_up: GiveUp, partial: bool, **asked: Any) -> list[dict[str, Any]]:
        # Before anything is logged or given up.
        frame_of([], self._library)
        page = Answer(self._connection.page(self._root + path, limit=50_000, give_up=give_up, **asked))
        if page.withheld and not partial:
            found = ngettext(
                "{count:,} case is withheld, since the token’s maker could still label it blind.",
                "{count:,} cases are withheld, since the token’s maker could still label them blind.",
                page.withheld,
            )
            if give_up:
                way = _("Nobody else could do these spot checks. Label them, and call this again.")
            else:
                way = _("With give_up=True the maker gives up labelling them, but for spot checks that need the maker.")
            sentence = paragraph(found, way, _("With partial=True you get the rest."))
            raise Refusal("withheld", sentence, count=page.withheld)
        rows = page.rows
        while page.next:
            page = Answer(self._connection.page(self._root + path, cursor=page.next, limit=50_000))
            rows += page.rows
        return rows

    def judges(self) -> list[Answer]:
        return self.api("GET", "/judges")

    def add_judge(self, name: str, provider: str, model: str = "", **settings: Any) -> Answer:
        """A judge that the site runs, or its next version. `settings` are the API's, such as `template` and `read`."""
        return self.api("POST", "/judges", {"name": name, "provider": provider, "model": model, **settings})

    def change_judge(self, judge: str, /, *, criterion: str | None = None, **changes: Any) -> Answer:
        """`changes` are the API's: `in_force` (a version's number), `retired` and `name`."""
        found = [one for one in self.judges() if one.name == judge]
        found = [one for one in found if criterion is None or fold(one.criterion) == fold(criterion)]
        if not found:
            raise Refusal("no_such_judge", _("The project has no judge of that name."))
        if len(found) > 1:
            raise Refusal("criterion_needed", _("Several criteria have a judge of that name. Give `criterion`."))
        return self.api("PATCH", f"/judges/{found[0].id}", changes)

    def start(self, judge: str, **options: Any) -> Answer:
        """Start or resume a run on the site. `options` are the API's, such as `criterion`, `limit` and `cap`."""
        return self.api("POST", "/runs", {"judge": judge, **options})

    def wait(self, run: Answer | int, *, timeout: float | None = None, progress: bool = True) -> Answer:
        """The run, once it has finished. A stopped run is a refusal. Ctrl-C and TimeoutError leave it running."""
        path, began = f"/runs/{_id(run)}", time.monotonic()
        state = self.api("GET", path)
        with judging.bar(state, progress and state.state == "running") as bar:
            while state.state == "running":
                if timeout is not None and time.monotonic() - began >= timeout:
                    raise TimeoutError(f"{_('The run is still going on.')} {state.note}".strip())
                time.sleep(POLL_SECONDS)
                state = self.api("GET", path)
                bar.update(state.labelled + state.failed - bar.n)
                bar.set_postfix_str(state.note, refresh=False)
        return _ended(state)

    def cancel(self, run: Answer | int) -> Answer:
        return self.api("POST", f"/runs/{_id(run)}/cancel")

    def run(self, judge: str, *, timeout: float | None = None, progress: bool = True, **options: Any) -> Answer:
        """`start`, then `wait`."""
        return self.wait(self.start(judge, **options), timeout=timeout, progress=progress)

    def run_function(
        self,
        function: Callable[[dict[str, Any]], Any],
        name: str | None = None,
        *,
        criterion: str = "",
        limit: int | None = None,
        concurrency: int = 1,
        new_version: bool = False,
        depends_on: Any = None,
        ignore: Collection[str] = (),
        progress: bool = True,
    ) -> Answer:
        """Run a function as the judge of this name, by default its own, on the cases that it has not labelled.

        It is given a dict of a case's shown fields, and may be async. It returns a label, a label and a reason, or a
        dict with `label`, `reason` and `confidence`. Anything else, or an exception, is a failed reply. Calling this
        again resumes, and asks the failed cases again.

        A function that differs from the version in force is refused unless `new_version`. That covers its code and the
        values that it names, less the names in `ignore`, and `depends_on`: whatever else its answers rest on.
        """
        if not callable(function):
            raise TypeError(_("`function` takes a case and returns a label. The judge’s name comes second."))
        if not 1 <= concurrency <= judging.SEND_REPLIES:
            raise Refusal("bad_concurrency", _("`concurrency` is from 1 to {most:,}."), most=judging.SEND_REPLIES)
        name = name or fingerprint.name_of(function)
        if name == "<lambda>":
            raise Refusal("bad_name", _("A lambda has no name of its own, so give `name`."))
        parts = fingerprint.parts(function, depends_on, [ignore] if isinstance(ignore, str) else ignore)
        for earlier in list(self._unsent):
            if self._unsent[earlier]:
                self.api("POST", f"/runs/{earlier}/replies", {"replies": self._unsent[earlier]})
            del self._unsent[earlier]
        asked = {"judge": name, "criterion": criterion, "parts": parts, "limit": limit, "new_version": new_version}
        run = self.api("POST", "/function-runs", asked)
        if run.state != "running":
            return _ended(run, whole=True)
        work = judging.Judging(self.api, run, function, self._unsent.setdefault(run.id, []))
        return _ended(work.through(concurrency, progress), fault=work.fault)

    def report(
        self,
        *,
        criterion: str | None = None,
        judge: str | Sequence[str] | None = None,
        batch: str | None = None,
        compare: Sequence[str] | None = None,
        success: str | None = None,
        seed: int | None = None,
    ) -> FetchedReport:
        """The project's report. Its `exit_code` is 0 only if every judge shown is trustworthy."""
        asked = dict(criterion=criterion, judge=judge, batch=batch, compare=compare, success=success, seed=seed)  # noqa: C408
        answer = self._connection.send("GET", f"{self._root}/report", **asked)
        html = self._connection.send("GET", f"{self._root}/report", format="html", **asked).text
        exit_code = int(answer.headers["Kappadesk-Exit-Code"])
        return FetchedReport(answer.json(object_hook=Answer), html, exit_code, self._library)

    def monitoring(self, **changes: Any) -> Answer:
        """How new cases are watched, after any `changes`: `spot_checks`, `batch_days`, `monthly_caps`, `criterion`.

        `restart` names a judge whose alarm's cause is gone, and takes a `reason`.
        """
        if changes.keys() <= {"criterion"}:
            return self.api("GET", "/monitoring", **changes)
        return self.api("PATCH", "/monitoring", changes)

    def trend(
        self, *, criterion: str | None = None, judge: str | None = None, by: str | None = None, value: Any = None
    ) -> Any:
        """A frame with a row for each batch and label: the corrected rate, the judge's own, and its agreement.

        With a tag's name as `by`, a row is for a value of that tag; with its `value` too, for that value in a batch.
        """
        found = self.api("GET", "/trend", criterion=criterion, judge=judge, by=by, value=value)
        return frame_of(tables.trend(found), self._library, ["judge", "name", "label", "state", "corrected"])

    def compare(
        self, tag: str, a: Any, b: Any, *, criterion: str | None = None, judge: str | None = None, label: Any = None
    ) -> Answer:
        """The corrected difference in a label's rate between two values of a tag, with its `conclusion` and `text`."""
        return self.api("GET", "/comparison", tag=tag, a=a, b=b, criterion=criterion, judge=judge, label=label)


def _criterion(name: str, labels: Sequence[Any], **terms: Any) -> dict[str, Any]:
    return {"name": name, "labels": Reading.of({"scale": labels}).scale, **terms}


def _id(run: Answer | int) -> int:
    return run.id if isinstance(run, Answer) else int(run)


def _ended(run: Answer, *, whole: bool = False, fault: Exception | None = None) -> Answer:
    """`whole` says that no case is left, however the last run ended."""
    if run.state == "cancelled" and not whole:
        raise Refusal("cancelled", _("The run was cancelled. The same call resumes it."))
    if run.state == "stopped":
        raise Refusal("stopped", "{note}", note=run.note)
    said = [f"{failed.cases:,}: {failed.cause} {failed.example}".strip() for failed in run.failures]
    if said:
        said.insert(0, _("{failed:,} of {total:,} cases got no label. The same call asks them again.").format(**run))
    if fault:
        said.append(_("The last was {fault!r}.").format(fault=fault))
    if run.version_state != "in_force":
        sentence = _("Version {version} is not in force, so reports do not speak of it. change_judge can put it there.")
        said.append(sentence.format(**run))
    if said:
        warnings.warn("\n".join(said), stacklevel=3)
    return run
