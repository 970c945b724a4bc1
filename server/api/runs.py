"""Starting a judge's run, watching it, and cancelling it."""

from typing import Annotated, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema, Status
from ninja.errors import HttpError

from calibration import runs
from calibration.models import Run
from labeling.models import Project, Role
from server.api import judges
from server.api.base import PROJECT, CriterionName, Sent, allowed, operation

RUN = f"{PROJECT}/runs/{{int:id}}"


class NewRun(Sent):
    judge: str = Field(max_length=150)
    criterion: CriterionName = ""
    version: int | None = Field(None, ge=1, le=10**9, description=_("By default, its latest."))
    limit: int | None = Field(None, ge=1, le=10**9, description=_("Only the first so many cases."))
    concurrency: int | None = Field(None, ge=1, le=10**6)
    cap: float | None = Field(None, gt=0, allow_inf_nan=False, description=_("The most it may cost, in US dollars."))
    token_cap: int | None = Field(None, ge=1, le=10**15, description=_("The most tokens for calls that have no price."))


class Failures(Schema):
    cause: str
    cases: int
    example: str


class RunState(Schema):
    id: int
    judge: str = Field(validation_alias="version.judge.name")
    criterion: str = Field(validation_alias="version.judge.criterion.name")
    version: int = Field(validation_alias="version.number")
    version_state: str = Field(
        validation_alias="version.state", description=_("Reports speak of its labels only if this is in_force.")
    )
    labels: list[str] = Field(validation_alias="version.offered", description=_("The scale that it answers on."))
    state: Literal["running", "finished", "cancelled", "stopped"]
    note: str = Field(description=_("Why it stopped, or what it waits for."))
    total: int
    labelled: int
    failed: int
    failures: list[Failures] = Field(description=_("By cause, once it has ended."))
    cost: float = Field(description=_("US dollars, for the calls whose cost is known."))
    spent: float = Field(validation_alias="cost", description=_("The same as `cost`."))
    cap: float
    unpriced_tokens: int = Field(description=_("The tokens of the calls whose cost is not known."))
    token_cap: int

    @staticmethod
    def resolve_failures(run: Run) -> list[runs.Failures]:
        return runs.causes(run) if run.failed and not run.running else []


def _runs(project: Project) -> QuerySet[Run]:
    return Run.objects.filter(version__judge__project=project).select_related("version__judge__criterion")


def of_id(project: Project, id: int) -> Run:
    if run := _runs(project).filter(pk=id).first():
        return run
    raise HttpError(404, gettext("The project has no such run."))


@operation(
    "POST",
    f"{PROJECT}/runs",
    RunState,
    _("Start a run"),
    _(
        "Ask a judge about the cases that it has not labelled. If it is running already, or has nothing left to "
        "label, the answer is that run, or its last. A run of the same cases that ended early is resumed, under its "
        "caps. Role: admin."
    ),
    status=202,
)
def start_run(request: HttpRequest, slug: str, body: NewRun) -> Status[Run]:
    token = allowed(request, slug, Role.ADMIN)
    judge = judges.named(token.project, body.judge, body.criterion)
    version = judges.version_of(judge, body.version) if body.version else judge.latest
    try:
        run = runs.start_or_resume(version, token.actor, **body.model_dump(exclude={"judge", "criterion", "version"}))
    except runs.NothingToDo:
        if (last := version.runs.filter(trial=0).order_by("pk").last()) is None:
            raise
        run = last
    return Status(202, run)


@operation(
    "GET", f"{PROJECT}/runs", list[RunState], _("List the runs"), _("The latest 100, newest first. Role: reviewer.")
)
def list_runs(
    request: HttpRequest,
    slug: str,
    before: Annotated[int | None, Query(description=_("Only those with a lower id: the next page."))] = None,
) -> list[Run]:
    found = _runs(allowed(request, slug, Role.REVIEWER).project).order_by("-pk")
    return list((found if before is None else found.filter(pk__lt=before))[:100])


@operation(
    "GET", RUN, RunState, _("Poll a run"), _("It has ended once its state is no longer `running`. Role: reviewer.")
)
def read_run(request: HttpRequest, slug: str, id: int) -> Run:
    return of_id(allowed(request, slug, Role.REVIEWER).project, id)


@operation(
    "POST",
    f"{RUN}/cancel",
    RunState,
    _("Cancel a run"),
    _("Its labels stay, and starting it again resumes it. Role: admin."),
)
def cancel_run(request: HttpRequest, slug: str, id: int) -> Run:
    token = allowed(request, slug, Role.ADMIN)
    run = of_id(token.project, id)
    runs.cancel(run, token.actor)
    return run
