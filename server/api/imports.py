"""Adding cases and labels, as rows with fixed names or as files, and undoing that."""

import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema
from pydantic import FiniteFloat

from kappadesk.domain.refusal import Refusal
from kappadesk.files import File, Options, Records, limits
from kappadesk.python import arguments
from labeling import criteria
from labeling.models import Import, Role, Token
from server.api import spool
from server.api.base import PROJECT, CriterionName, Sent, Text, allowed, operation
from server.transfer import undoing
from server.transfer.importing import import_sources

MAX_ROWS = 10_000


class NewCase(Sent):
    case_id: str = Field(min_length=1, description=_("Text: 007 is not 7."))
    content: dict[str, Any] = Field(description=_("The fields that people and judges read."))
    typology: str = Field("", description=_("A slice to report by."))
    system: str = Field("", description=_("For A/B: the system that did the task."))
    task_id: str = Field("", description=_("For A/B: the task that both systems did."))
    cluster: str = Field("", description=_("Cases that are not independent share one. It defaults to task_id."))
    truth: str = Field("", description=_("A simulator's or a data set's answer."))
    batch: str = Field("", description=_("Cases that have the same chance of being drawn for people share one."))
    date: str = Field("", description=_("As YYYY-MM-DD. It places the case in time."))
    tags: dict[str, str] = Field({}, description=_("Names and values, which neither people nor judges see."))


class NewLabel(Sent):
    case_id: str = Field(min_length=1)
    rater: str = Field(min_length=1, description=_("The person, judge or source of truth."))
    kind: Literal["human", "judge", "truth"]
    label: str = Field(min_length=1, description=_("A label of the scale, or unknown."))
    criterion: CriterionName = ""
    reason: str = ""
    blind: bool = Field(True, description=_("False if the person had seen another answer. Then it does not count."))
    simulated: bool = False
    confidence: FiniteFloat | None = Field(None, description=_("A judge’s. Higher is surer."))
    model: str = Field("", description=_("The model behind a judge’s label."))
    judge_prompt: str = Field("", description=_("The prompt behind a judge’s label. Once for each judge is enough."))


class Rows(Sent):
    replace: bool = Field(
        False, description=_("Let these correct earlier imports. A judge's corrected labels become its next version.")
    )
    batch: Text = Field("", description=_("The batch that new cases join, unless they name their own."))
    criterion: str = Field("", description=_("The criterion of the labels that name none."))


class NewCases(Rows):
    cases: list[NewCase] = Field(min_length=1, max_length=MAX_ROWS)


class NewLabels(Rows):
    labels: list[NewLabel] = Field(min_length=1, max_length=MAX_ROWS)


class SentFile(Sent):
    name: Text = Field(min_length=1, max_length=255)
    parts: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field(
        max_length=1000, description=_("The `sha256` of each, in order.")
    )


class NewImport(Rows, arguments.Reading):
    files: list[SentFile] = Field(min_length=1, max_length=100)


class Part(Schema):
    sha256: str


class Counts(Schema):
    cases: int
    updated: int = Field(description=_("Cases that were there, and gained or changed content, slices or truth."))
    human: int
    judge: int
    truth: int
    superseded: int = Field(description=_("Human labels of earlier imports that no longer count."))


class Added(Counts):
    number: int | None = Field(description=_("The import's number, to undo it by. Null if there was nothing to add."))
    notes: list[str]
    shown: list[str] = Field(description=_("Its fields that people and judges see."))
    hidden: list[str] = Field(description=_("Its fields that may give the answer away."))


class ImportedFile(Schema):
    name: str
    sha256: str
    size: int = Field(description=_("In bytes."))


class ImportState(Schema):
    number: int
    actor: str
    created: datetime = Field(description=_("The server's time."))
    files: list[ImportedFile]
    counts: Counts
    raters: dict[str, list[str]] = Field(description=_("Whose labels it held, by kind."))
    undone: datetime | None
    undone_by: str


class Undoing(Schema):
    number: int
    done: bool = Field(description=_("False if this only says what an undo would do."))
    cases: int = Field(description=_("How many it removes, as with the next three."))
    human: int
    judge: int
    truth: int
    sentences: list[str] = Field(description=_("All that it removes, gives back and keeps, in words."))


@operation(
    "POST",
    f"{PROJECT}/cases",
    Added,
    _("Add cases"),
    _("All are stored or none. Sending a case again adds nothing. Role: admin."),
)
def add_cases(request: HttpRequest, slug: str, body: NewCases) -> dict[str, Any]:
    token = allowed(request, slug, Role.ADMIN)
    rows = [
        case.model_dump(exclude_defaults=True, exclude={"tags"})
        | {f"tag:{name}": tag for name, tag in case.tags.items()}
        for case in body.cases
    ]
    return _import(token, [Records("cases", rows)], _known(token, body.criterion), body)


@operation(
    "POST",
    f"{PROJECT}/labels",
    Added,
    _("Add labels"),
    _("All are stored or none. Human labels count as imported. Role: admin."),
)
def add_labels(request: HttpRequest, slug: str, body: NewLabels) -> dict[str, Any]:
    token = allowed(request, slug, Role.ADMIN)
    rows = [label.model_dump(exclude_defaults=True) | {"blind": label.blind} for label in body.labels]
    options = _known(token, body.criterion, *{label.criterion for label in body.labels})
    return _import(token, [Records("labels", rows)], options, body)


def _known(token: Token, criterion: str, *others: str) -> Options:
    """A file may bring a new criterion. Here a slip in a name would put one more question to everybody."""
    for name in filter(None, (criterion, *others)):
        criteria.named(token.project, name)
    return Options(criterion=criterion)


@operation(
    "POST",
    f"{PROJECT}/parts",
    Part,
    _("Send part of a file"),
    _("The body is up to 32 MiB of the file’s bytes. It is kept for an hour, and imports nothing. Role: admin."),
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}},
)
def add_part(request: HttpRequest, slug: str) -> dict[str, str]:
    token = allowed(request, slug, Role.ADMIN)
    # `request.body` would stay in memory until garbage is next collected, and so would all of a file's parts.
    part = request.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
    if len(part) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise RequestDataTooBig
    digest = hashlib.sha256(part).hexdigest()
    spool.keep(token, digest, [part])
    return {"sha256": digest}


@operation(
    "POST",
    f"{PROJECT}/imports",
    Added,
    _("Import files"),
    _("Files whose parts were sent are read as `kappadesk import` reads them, as one import. Role: admin."),
)
def import_files(request: HttpRequest, slug: str, body: NewImport) -> dict[str, Any]:
    token = allowed(request, slug, Role.ADMIN)
    try:
        paths = [[spool.place(token, digest) for digest in file.parts] for file in body.files]
        if sum(path.stat().st_size for own in paths for path in own) > limits.FILE_BYTES:
            sentence = gettext("The files are over the limit of {most} MiB. Split them.")
            raise Refusal("too_large", sentence, most=limits.FILE_BYTES // limits.MIB)
    except FileNotFoundError:
        raise Refusal("no_such_part", gettext("files: a part was not sent, or over an hour ago. Send it.")) from None
    return _import(token, list(map(File, (file.name for file in body.files), paths)), body.options(), body)


def _import(token: Token, sources: list[Any], options: Options, body: Rows) -> dict[str, Any]:
    added = import_sources(token.project, sources, options, token.actor, replace=body.replace, batch=body.batch)
    shown, hidden = ([field.name for field in added.fields if field.shown == wanted] for wanted in (True, False))
    return vars(added) | {"shown": shown, "hidden": hidden}


@operation(
    "GET",
    f"{PROJECT}/imports",
    list[ImportState],
    _("List the imports"),
    _("The latest 100, newest first, undone ones included. Role: admin."),
)
def list_imports(
    request: HttpRequest,
    slug: str,
    before: Annotated[int | None, Query(description=_("Only those with a lower number: the next page."))] = None,
) -> list[Import]:
    found = undoing.listed(allowed(request, slug, Role.ADMIN).project)
    return list((found if before is None else found.filter(number__lt=before))[:100])


_UNDO = f"{PROJECT}/imports/{{int:number}}/undo"


@operation("GET", _UNDO, Undoing, _("See what an undo would do"), _("It changes nothing. Role: admin."))
def preview_undo(request: HttpRequest, slug: str, number: int) -> dict[str, Any]:
    return _undoing(undoing.preview(allowed(request, slug, Role.ADMIN).project, number))


@operation(
    "POST", _UNDO, Undoing, _("Undo an import"), _("Labels given at the desk and frozen reports stay. Role: admin.")
)
def undo_import(request: HttpRequest, slug: str, number: int) -> dict[str, Any]:
    token = allowed(request, slug, Role.ADMIN)
    if undoing.listed(token.project).filter(number=number).exclude(undone=None).exists():
        # Sent again, as after a lost answer.
        removed = token.project.events.filter(action="import_undone", values__number=number).latest("pk").values
        return removed | {
            "done": True,
            "sentences": [gettext("Import {number} has been undone already.").format(number=number)],
        }
    return _undoing(undoing.undo(token.project, number, token.actor))


def _undoing(planned: undoing.Undoing) -> dict[str, Any]:
    record = planned.record
    return {"number": record.number, "done": bool(record.undone), "sentences": planned.sentences} | planned.removed
