"""Runs of a judge that is a function in the caller's own process: it fetches questions, and sends replies."""

from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema, Status
from pydantic import FiniteFloat
from pydantic_core import to_json

from calibration import functions
from calibration.models import Run
from labeling import criteria
from labeling.models import Role
from server.api import runs
from server.api.base import PROJECT, CriterionName, Sent, Text, allowed, check_reads_cases, operation

Name = Annotated[Text, Field(min_length=1, max_length=150)]


class NewFunctionRun(Sent):
    judge: Text
    criterion: CriterionName = ""
    parts: dict[Name, Annotated[str, Field(pattern="^[0-9a-f]{8,64}$")]] = Field(
        min_length=1, max_length=2000, description=_("A digest of each thing that the function’s answers depend on.")
    )
    new_version: bool = Field(False, description=_("Allow a function that is not the version in force."))
    limit: int | None = Field(None, ge=1, le=10**9, description=_("Only the first so many cases."))


class Question(Schema):
    id: int
    fields: dict[str, Any] = Field(description=_("The case’s shown fields, and nothing else of it."))
    again: bool = Field(description=_("Whether an earlier run of this version failed on the case."))


class Reply(Sent):
    question: int = Field(ge=0, lt=2**63)
    label: Text = Field("", description=_("Anything but a label of the scale, or unknown, is a failed reply."))
    reason: Text = ""
    confidence: FiniteFloat | None = Field(None, description=_("A judge’s. Higher is surer."))
    error: Text = Field("", description=_("What the function raised, if it did."))
    seconds: FiniteFloat = Field(0, ge=0, le=10**9)


class Replies(Sent):
    replies: list[Reply] = Field(max_length=5000)


@operation(
    "POST",
    f"{PROJECT}/function-runs",
    runs.RunState,
    _("Start a function’s run"),
    _("The same parts are the same version, whose run goes on with the cases that lack its label. Role: admin."),
    status=202,
)
def start_function_run(request: HttpRequest, slug: str, body: NewFunctionRun) -> Status[Run]:
    token = allowed(request, slug, Role.ADMIN)
    check_reads_cases(token)
    criterion = criteria.named(token.project, body.criterion)
    run = functions.start(criterion, body.judge, body.parts, token.actor, body.limit, new_version=body.new_version)
    return Status(202, run)


@operation(
    "GET",
    f"{runs.RUN}/questions",
    list[Question],
    _("Fetch a function’s questions"),
    _("Up to 1,000 that wait. They hold no answer, so they spend no case and unblind nobody. Role: admin."),
)
def read_questions(
    request: HttpRequest,
    slug: str,
    id: int,
    after: Annotated[int, Query(description=_("Only those with a higher id: the next page."))] = 0,
) -> HttpResponse:
    check_reads_cases(token := allowed(request, slug, Role.ADMIN))
    waiting = functions.questions(runs.of_id(token.project, id), after)
    # Putting each through the schema would take as long as all else that a run does.
    return HttpResponse(to_json([one._asdict() for one in waiting]), "application/json; charset=utf-8")


@operation(
    "POST",
    f"{runs.RUN}/replies",
    runs.RunState,
    _("Send a function’s replies"),
    _("Only a question’s first reply counts. Role: admin."),
)
def add_replies(request: HttpRequest, slug: str, id: int, body: Replies) -> Run:
    token = allowed(request, slug, Role.ADMIN)
    run = runs.of_id(token.project, id)
    functions.add(run, [functions.Answer(**vars(reply)) for reply in body.replies], token.actor)
    return run
