"""Judges and their versions: adding, putting in force, renaming and retiring."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Schema
from ninja.errors import HttpError
from pydantic import FiniteFloat

from calibration import names, states, versions
from calibration.models import Judge, Version, VersionState
from kappadesk.domain.refusal import Refusal
from labeling import criteria, locking
from labeling.models import Project, Role
from server.api.base import PROJECT, CriterionName, Sent, Text, allowed, operation


class NewJudge(Sent):
    name: Text
    criterion: CriterionName = ""
    provider: Text = Field(description=_("One of the site’s connections."))
    model: Text = ""
    prompt: Text = Field("", description=_("Instructions, in place of those that the rubric gives."))
    template: Text = Field("", description=_("Or your whole user message, with {{field}} for a case’s fields."))
    system: Text = Field("", description=_("The template’s system message."))
    read: Text = Field("", description=_("For a template: json:PATH, between:OPEN,CLOSE, after:PREFIX or whole."))
    spellings: dict[Text, Text] = Field({}, description=_("What the judge writes, and the label that each means."))
    cut: list[FiniteFloat] = Field([], description=_("For a judge that gives scores: where each next label begins."))
    cut_labels: list[Text] = Field([], description=_("The labels from low scores to high."))
    thinking: bool | None = None
    effort: Text | None = None
    temperature: FiniteFloat | None = None
    max_tokens: int | None = None
    structured: bool | None = None
    probabilities: bool | None = None
    host: Text | None = None
    extra: Text | None = Field(None, description=_("Further fields of each request, as the text of a JSON object."))

    def settings(self) -> dict[str, Any]:
        rule = {"read": self.read, "spellings": self.spellings, "cuts": self.cut, "cut_labels": self.cut_labels}
        if (self.template and self.prompt) or (not self.template and (self.system or any(rule.values()))):
            sentence = gettext("Give `prompt`, or else `template` with `read`. Only a template has a rule or `system`.")
            raise Refusal("bad_field", sentence)
        tuned = {"thinking", "effort", "temperature", "max_tokens", "structured", "probabilities", "host", "extra"}
        return self.model_dump(include={"provider", "model", "system"}) | {
            "prompt": self.template or self.prompt,
            "reading": rule if self.template else {},
            "parameters": self.model_dump(include=tuned, exclude_none=True),
            "examples": [],
        }


class JudgeChange(Sent):
    name: Text | None = None
    in_force: int | None = Field(None, ge=1, le=10**9, description=_("The number of the version to put in force."))
    retired: bool | None = Field(None, description=_("A retired judge has no verdict, and still counts as tried."))


class VersionSummary(Schema):
    number: int
    state: str = Field(description=_("draft, in_force or replaced."))
    provider: str
    model: str
    author: str
    created: datetime


class JudgeState(Schema):
    id: int
    name: str
    criterion: str = Field(validation_alias="criterion.name")
    retired: bool
    in_force: int | None = Field(description=_("The number of the version that reports speak of."))
    versions: list[VersionSummary] = Field(description=_("Oldest first."))

    @staticmethod
    def resolve_retired(judge: Judge) -> bool:
        return judge.retired is not None

    @staticmethod
    def resolve_in_force(judge: Judge) -> int | None:
        return next((one.number for one in judge.versions.all() if one.state == VersionState.IN_FORCE), None)

    @staticmethod
    def resolve_versions(judge: Judge) -> list[Version]:
        return sorted(judge.versions.all(), key=lambda version: version.number)


def named(project: Project, name: str, criterion: str) -> Judge:
    """The criterion need not be named if only one has such a judge."""
    asked = [criteria.named(project, criterion)] if criterion else project.asked
    found = [judge for one in asked if (judge := names.bearer(one, name))]
    if not found:
        raise HttpError(404, gettext("The project has no judge of that name."))
    if len(found) > 1:
        raise Refusal("criterion_needed", gettext("Several criteria have a judge of that name. Name one."))
    return found[0]


def version_of(judge: Judge, number: int) -> Version:
    if version := judge.versions.filter(number=number).first():
        return version
    raise HttpError(404, gettext("The judge has no version of that number."))


def _of_id(project: Project, id: int) -> Judge:
    if judge := project.judges.filter(pk=id).first():
        return judge
    raise HttpError(404, gettext("The project has no such judge."))


@operation("GET", f"{PROJECT}/judges", list[JudgeState], _("List the judges"), _("Retired ones too. Role: reviewer."))
def list_judges(request: HttpRequest, slug: str) -> list[Judge]:
    judges = allowed(request, slug, Role.REVIEWER).project.judges
    return list(judges.select_related("criterion").prefetch_related("versions").order_by("pk"))


@operation(
    "POST",
    f"{PROJECT}/judges",
    JudgeState,
    _("Add a judge"),
    _("If the name is taken and anything differs from its latest version, this drafts the next. Role: admin."),
)
def add_judge(request: HttpRequest, slug: str, body: NewJudge) -> Judge:
    token = allowed(request, slug, Role.ADMIN)
    criterion = criteria.named(token.project, body.criterion)
    return versions.add_or_revise(criterion, body.name, token.actor, **body.settings())[0].judge


@operation(
    "PATCH",
    f"{PROJECT}/judges/{{int:id}}",
    JudgeState,
    _("Change a judge"),
    _("Rename it, put a version in force, retire it or bring it back. Role: admin."),
)
def change_judge(request: HttpRequest, slug: str, id: int, body: JudgeChange) -> Judge:
    token = allowed(request, slug, Role.ADMIN)
    locking.before_revising(token.project)
    with locking.turn(token.project) as project:
        judge = _of_id(project, id)
        if body.name is not None:
            names.rename(judge, body.name, token.actor)
        if body.retired is not None:
            states.set_retired(judge, body.retired, token.actor)
        if body.in_force:
            states.use(version_of(judge, body.in_force), token.actor)
    return judge
