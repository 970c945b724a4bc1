"""What every operation shares: the API object, its tokens, and the shapes of a request and of an error."""

from collections.abc import Callable
from typing import Annotated, Any

from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from ninja import Field, NinjaAPI, Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import AfterValidator, BaseModel, ConfigDict

from kappadesk.domain.text import storable
from labeling import locking, tokens
from labeling.models import Member, Role, Token

PROJECT = "/projects/{slug}"
# A database would refuse a NUL or half of a surrogate pair.
Text = Annotated[str, AfterValidator(storable)]
CriterionName = Annotated[str, Field(description=gettext_noop("Needed where the project has several."))]


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return tokens.find(token)


class Sent(BaseModel):
    # A misspelt `cluster` that was passed over in silence would inflate N.
    model_config = ConfigDict(extra="forbid")


class Problem(Schema):
    detail: str = Field(description=gettext_noop("A sentence on what was wrong. Nothing was stored."))
    code: str = Field("", description=gettext_noop("For programs: which rule was not met."))
    settle: list[dict[str, Any]] = Field(
        [], description=gettext_noop("The fields that `detail` ends with, each with an example of its value.")
    )


api = NinjaAPI(title="Kappadesk", version="1", auth=Bearer(), docs_url=None, urls_namespace="api")


def operation(
    method: str, path: str, gives: Any, summary: str, description: str, status: int = 200, **more: Any
) -> Callable[[Any], Any]:
    response = {status: gives, frozenset({400, 401, 403, 404, 413, 422}): Problem}
    return api.default_router.api_operation(
        [method], path, response=response, summary=summary, description=description, **more
    )


def allowed(request: Any, slug: str | None, role: Role) -> Token:
    """The request's token, if it has this role in this project. None stands for the token's own."""
    token: Token = request.auth
    if slug not in (None, token.project.slug):
        raise HttpError(404, _("This token belongs to no project of that name."))
    if not Role(token.role).covers(role):
        raise HttpError(403, _("This needs a token with the role {role}.").format(role=role.label))
    if token.project.pending_import:
        locking.finish_pending(token.project_id)
    return token


def check_reads_cases(token: Token) -> None:
    if not token.reads_cases:
        raise HttpError(403, _("This token cannot read cases and labels. Make one that can."))


def maker(token: Token) -> Member:
    """The person who is taken to see whatever the token reads."""
    member = token.project.members.filter(user__username=token.issuer, removed=False).first()
    if member is None:
        raise HttpError(403, _("This token’s maker is no longer in the project. Make a new token."))
    return member
