"""Reading a project, choosing its shown fields, and making another."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Schema
from ninja.errors import HttpError

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from labeling import criteria, log, projects, tokens
from labeling.models import Project, Role
from server.api.base import PROJECT, Sent, Text, allowed, maker, operation
from server.api.criteria import CriterionState, NewCriterion


class NewProject(Sent):
    name: Text
    criteria: list[NewCriterion] = Field(min_length=1, max_length=criteria.MOST)


class ProjectChange(Sent):
    fields: list[Text] | None = Field(None, min_length=1, description=_("Those that people and judges see, in order."))


class ProjectState(Schema):
    slug: str
    name: str
    labels: list[str] = Field(description=_("The first criterion’s, as with `ordinal`."))
    ordinal: bool
    size: int = Field(description=_("How many cases it has."))
    labelled: int = Field(description=_("How many of them people have labelled, on the criterion that needs most."))
    fields: list[str] = Field(description=_("Those that people and judges see, in order."))
    hidden_fields: list[str]
    criteria: list[CriterionState]

    @staticmethod
    def resolve_labels(project: Project) -> list[str]:
        return project.asked[0].labels

    @staticmethod
    def resolve_ordinal(project: Project) -> bool:
        return project.asked[0].ordinal

    @staticmethod
    def resolve_hidden_fields(project: Project) -> list[str]:
        return [name for name in project.known_fields if name not in project.fields]


class MadeProject(Schema):
    slug: str
    token: str = Field(description=_("An admin’s token for the new project."))


@operation(
    "GET",
    "/projects",
    list[ProjectState],
    _("Find the token’s project"),
    _("A token has one project, so that is the whole list. Role: reviewer."),
)
def list_projects(request: HttpRequest) -> list[Project]:
    return [allowed(request, None, Role.REVIEWER).project]


@operation(
    "POST",
    "/projects",
    MadeProject,
    _("Make a project"),
    _(
        "The token must have been made for this, and its maker becomes the project’s admin. The same token and name "
        "give the same answer again. Role: admin."
    ),
)
def make_project(request: HttpRequest, body: NewProject) -> dict[str, Any]:
    token, (first, *others) = allowed(request, None, Role.ADMIN), body.criteria
    if not token.makes_projects:
        raise HttpError(
            403, gettext("This token works in its own project alone. Make one that can also make projects.")
        )
    slug = projects.slug_of(body.name)
    # Only its hash is stored, so a request that is sent again could not be told a random secret.
    asked = f"{request.headers['Authorization']} {slug}"
    secret = tokens.PREFIX + salted_hmac("new project", asked, algorithm="sha256").hexdigest()
    if not tokens.find(secret):
        admin = maker(token).user
        with transaction.atomic():
            project = projects.create(body.name, first.scale, admin=admin, criterion=first.name, **first.terms)
            for other in others:
                criteria.add(project, other.name, other.scale, token.actor, **other.terms)
            tokens.issue(project.members.get(user=admin), token.name, Role.ADMIN, secret)
            log.record(token.project, token.actor, "project_created", name=body.name)
    return {"slug": slug, "token": secret}


@operation(
    "GET",
    PROJECT,
    ProjectState,
    _("Read the project"),
    _("Its criteria and fields, and how far labelling has come. Role: reviewer."),
)
def read_project(request: HttpRequest, slug: str) -> Project:
    return allowed(request, slug, Role.REVIEWER).project


@operation("PATCH", PROJECT, ProjectState, _("Change the project"), _("What is not given stays as it is. Role: admin."))
def change_project(request: HttpRequest, slug: str, body: ProjectChange) -> Project:
    token = allowed(request, slug, Role.ADMIN)
    project, fields = token.project, list(dict.fromkeys(body.fields or ()))
    if strays := [name for name in fields if name not in project.known_fields]:
        sentence = gettext("fields: no case has {names}.")
        raise Refusal("bad_field", sentence, names=quoted(strays))
    if fields and fields != project.fields:
        projects.set_fields(project, fields, token.actor)
    return project
