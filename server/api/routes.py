"""The API's URLs, and how each kind of error is answered."""

from importlib import import_module
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja.errors import AuthenticationError, ValidationError

from kappadesk.domain.refusal import Refusal
from kappadesk.python import arguments
from server.api.base import api
from server.transfer.planning import REPLACEABLE

# Importing a subject adds its operations.
SUBJECTS = (
    "projects",
    "criteria",
    "imports",
    "exports",
    "judges",
    "runs",
    "functions",
    "reports",
    "monitoring",
    "in_force",
)
_MISSING = ("no_such_import", "no_such_judge", "project_deleted")
_SETTLED_BY = dict.fromkeys(REPLACEABLE, ("replace", True)) | {
    "criterion_needed": ("criterion", "NAME"),
    "which_criterion": ("criterion", "NAME"),
    "function_changed": ("new_version", True),
}


def urls() -> Any:
    """The API's own tokens stand in for the sign-in that every page requires."""
    for subject in SUBJECTS:
        import_module(f"server.api.{subject}")
    patterns, app, namespace = api.urls
    for pattern in patterns:
        login_not_required(pattern.callback)  # type: ignore[type-var]
    return patterns, app, namespace


def _problem(request: HttpRequest, status: int, sentence: str, **more: Any) -> HttpResponse:
    return api.create_response(request, {"detail": sentence, **more}, status=status)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    # Rows with fixed names take no choices about reading.
    settle = arguments.hints(refusal) if request.path.endswith("/imports") else []
    if (hint := _SETTLED_BY.get(refusal.code)) and hint not in settle:
        settle.append(hint)
    fields = [{name: example} for name, example in settle]
    status = 404 if refusal.code in _MISSING else 422
    return _problem(request, status, arguments.in_json(refusal, settle), code=refusal.code, settle=fields)


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # A place begins with the part of the request, and in a body goes on with the name of the function's argument.
    places = (fault["loc"][1 + (fault["loc"][0] == "body") :] or fault["loc"] for fault in error.errors[:5])
    faults = [f"{'.'.join(map(str, at))}: {fault['msg']}." for at, fault in zip(places, error.errors, strict=False)]
    return _problem(request, 422, " ".join(faults), code="bad_field")


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _problem(request, 401, _("Send a token from the project’s settings as “Authorization: Bearer TOKEN”."))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _problem(request, 413, _("The body is over the limit of 32 MiB. Send it in parts."))
