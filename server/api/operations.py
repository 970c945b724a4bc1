from typing import Annotated, Any, Literal

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from ninja import NinjaAPI, Query, Status
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from calibration import runs
from calibration.models import Run
from kappadesk import render
from kappadesk.domain.refusal import Refusal
from kappadesk.files import Records
from labeling import tokens
from labeling.models import Import, Project, Role, Token
from reports.verdicts.reporting import report_on
from server.api import schemas
from server.transfer import undoing
from server.transfer.importing import import_sources
from server.transfer.planning import REPLACEABLE
from server.transfer.summary import Summary


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return tokens.find(token)


api = NinjaAPI(title="Kappadesk", version="1", auth=Bearer(), docs_url=None, urls_namespace="api")
PROBLEMS = {frozenset({400, 401, 403, 404, 413, 422}): schemas.Problem}


def urls() -> Any:
    """The API's own tokens stand in for the sign-in that every page requires."""
    patterns, app, namespace = api.urls
    for pattern in patterns:
        login_not_required(pattern.callback)  # type: ignore[type-var]
    return patterns, app, namespace


def _token(request: Any, slug: str, role: Role) -> Token:
    token: Token = request.auth
    if token.project.slug != slug:
        raise HttpError(404, _("This token belongs to no project of that name."))
    if token.role < role:
        raise HttpError(403, _("This needs a token with the role {role}.").format(role=role.label))
    return token


@api.get(
    "/projects/{slug}",
    response={200: schemas.ProjectState, **PROBLEMS},
    summary=gettext_noop("Read the project"),
    description=gettext_noop("Its scale, and how far labelling has come. Role: reviewer."),
)
def read_project(request: HttpRequest, slug: str) -> Project:
    return _token(request, slug, Role.REVIEWER).project


@api.post(
    "/projects/{slug}/cases",
    response={200: schemas.Added, **PROBLEMS},
    summary=gettext_noop("Add cases"),
    description=gettext_noop("All are stored or none. Sending a case again adds nothing. Role: admin."),
)
def add_cases(request: HttpRequest, slug: str, body: schemas.NewCases) -> Summary:
    token = _token(request, slug, Role.ADMIN)
    rows = [
        case.model_dump(exclude_defaults=True, exclude={"tags"})
        | {f"tag:{name}": tag for name, tag in case.tags.items()}
        for case in body.cases
    ]
    return _import(token, Records("cases", rows), body)


@api.post(
    "/projects/{slug}/labels",
    response={200: schemas.Added, **PROBLEMS},
    summary=gettext_noop("Add labels"),
    description=gettext_noop("All are stored or none. Human labels count as imported. Role: admin."),
)
def add_labels(request: HttpRequest, slug: str, body: schemas.NewLabels) -> Summary:
    token = _token(request, slug, Role.ADMIN)
    return _import(token, Records("labels", [label.model_dump() for label in body.labels]), body)


def _import(token: Token, rows: Records, body: schemas.Rows) -> Summary:
    return import_sources(token.project, [rows], actor=token.actor, replace=body.replace, batch=body.batch)


@api.get(
    "/projects/{slug}/imports",
    response={200: list[schemas.ImportState], **PROBLEMS},
    summary=gettext_noop("List the imports"),
    description=gettext_noop("The latest 100, newest first, undone ones included. Role: admin."),
)
def list_imports(
    request: HttpRequest,
    slug: str,
    before: Annotated[
        int | None, Query(description=gettext_noop("Only those with a lower number: the next page."))
    ] = None,
) -> list[Import]:
    found = undoing.listed(_token(request, slug, Role.ADMIN).project)
    return list((found if before is None else found.filter(number__lt=before))[:100])


_UNDO = "/projects/{slug}/imports/{int:number}/undo"


@api.get(
    _UNDO,
    response={200: schemas.Undoing, **PROBLEMS},
    summary=gettext_noop("See what an undo would do"),
    description=gettext_noop("It changes nothing. Role: admin."),
)
def preview_undo(request: HttpRequest, slug: str, number: int) -> dict[str, Any]:
    return _undoing(undoing.preview(_token(request, slug, Role.ADMIN).project, number))


@api.post(
    _UNDO,
    response={200: schemas.Undoing, **PROBLEMS},
    summary=gettext_noop("Undo an import"),
    description=gettext_noop("Labels given at the desk and frozen reports stay. Role: admin."),
)
def undo_import(request: HttpRequest, slug: str, number: int) -> dict[str, Any]:
    token = _token(request, slug, Role.ADMIN)
    return _undoing(undoing.undo(token.project, number, token.actor))


def _undoing(planned: undoing.Undoing) -> dict[str, Any]:
    record = planned.record
    return {"number": record.number, "done": bool(record.undone), "sentences": planned.sentences} | planned.removed


@api.post(
    "/projects/{slug}/runs",
    response={202: schemas.RunState, **PROBLEMS},
    summary=gettext_noop("Start a run"),
    description=gettext_noop(
        "Ask a judge about the cases that it has not labelled. If it is running already, or has nothing left to "
        "label, the answer is that run, or its last. A run of the same cases that ended early is resumed, under its "
        "caps. Role: admin."
    ),
)
def start_run(request: HttpRequest, slug: str, body: schemas.NewRun) -> Status[Run]:
    token = _token(request, slug, Role.ADMIN)
    judge = next((judge for judge in token.project.judges.all() if judge.name == body.judge), None)
    if judge is None:
        raise HttpError(404, _("The project has no judge of that name."))
    version = judge.latest
    try:
        run = runs.start_or_resume(version, token.actor, **body.model_dump(exclude={"judge"}))
    except runs.NothingToDo:
        if (last := version.runs.filter(trial=0).order_by("pk").last()) is None:
            raise
        run = last
    return Status(202, run)


@api.get(
    "/projects/{slug}/runs/{id}",
    response={200: schemas.RunState, **PROBLEMS},
    summary=gettext_noop("Poll a run"),
    description=gettext_noop("It has ended once its state is no longer `running`. Role: reviewer."),
)
def read_run(request: HttpRequest, slug: str, id: int) -> Run:
    project = _token(request, slug, Role.REVIEWER).project
    if run := Run.objects.filter(version__judge__project=project, pk=id).select_related("version__judge").first():
        return run
    raise HttpError(404, _("The project has no such run."))


@api.get(
    "/projects/{slug}/report",
    response={200: dict[str, Any], **PROBLEMS},
    summary=gettext_noop("Fetch the report"),
    openapi_extra={
        "responses": {200: {"content": {kind: {} for kind in ("text/plain", "text/markdown", "text/html")}}},
    },
    description=gettext_noop(
        "The same report as `kappadesk report`. The header Kappadesk-Exit-Code holds that command's exit code: 0 when"
        " every judge shown is trustworthy, 3 when any must be recalibrated, else 4. Role: reviewer."
    ),
)
def read_report(
    request: HttpRequest,
    slug: str,
    judge: Annotated[
        str | None, Query(description=gettext_noop("Only this judge's latest version that has run."))
    ] = None,
    compare: Annotated[
        list[str] | None, Query(min_length=2, max_length=2, description=gettext_noop("Two systems, A then B."))
    ] = None,
    success: Annotated[
        str | None, Query(description=gettext_noop("The label that is success in A/B, unless plain."))
    ] = None,
    batch: Annotated[
        str | None, Query(description=gettext_noop("Only this batch's rates. An unchecked batch is gated."))
    ] = None,
    seed: Annotated[int | None, Query(ge=0, description=gettext_noop("It changes the draws only."))] = None,
    format: Literal["json", "text", "markdown", "html"] = "json",
) -> HttpResponse:
    project = _token(request, slug, Role.REVIEWER).project
    report, about = report_on(project.criterion, judge, compare, success, seed, batch=batch)
    headers = {"Kappadesk-Exit-Code": str(report.exit_code)}
    kind = f"{render.FORMATS[format].content_type}; charset=utf-8"
    return HttpResponse(render.render(report, format, about), kind, headers=headers)


def _problem(request: HttpRequest, status: int, sentence: str) -> HttpResponse:
    return api.create_response(request, {"detail": sentence}, status=status)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    hint = [_("To let these rows correct the earlier import, send “replace”: true.")] * (refusal.code in REPLACEABLE)
    missing = refusal.code in ("no_such_import", "project_deleted")
    return _problem(request, 404 if missing else 422, " ".join([str(refusal), *hint]))


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    faults = [f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}." for fault in error.errors[:5]]
    return _problem(request, 422, " ".join(faults))


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _problem(request, 401, _("Send a token from the project’s settings as “Authorization: Bearer TOKEN”."))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _problem(request, 413, _("The body is over the limit of 32 MiB. Send it in parts."))
