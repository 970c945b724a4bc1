"""Every failed request ends in a sentence that says what happened and what to do."""

import errno
import re
import sqlite3
import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal

_POSTGRESQL_DISK_FULL = "53100"


def _answer(request: HttpRequest, status: int, title: str, sentence: str) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": sentence}, status=status)
    if "HX-Request" in request.headers:
        return HttpResponse(sentence, status=status, content_type="text/plain; charset=utf-8")
    # Rendered without the request, because the session and the user live in a database that may be the fault.
    project = request.member.project if hasattr(request, "member") and status < 500 else None
    page = render_to_string("server/failure.html", {"title": title, "sentence": sentence, "back_to": project})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    sentence = _("The request was malformed or too large, or named a host other than the one in KAPPADESK_URL.")
    return _answer(request, 400, _("Request refused"), sentence)


def too_large(request: HttpRequest, most_bytes: int) -> HttpResponse:
    sentence = _("This upload is over the limit of {most:,} MiB in all. Send the files one at a time, or split them.")
    return _answer(request, 413, _("Nothing was saved"), sentence.format(most=most_bytes // 1024**2))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 403, _("Not for your role"), str(exception) or _("Ask an admin of the project for access."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    refused = exception.args and isinstance(exception.args[0], Refusal)
    return _answer(request, 404, _("Not found"), str(exception.args[0]) if refused else _what_is_missing(request))


def _what_is_missing(request: HttpRequest) -> str:
    """Going by the last thing that the address names. Nobody outside a project learns whether it exists."""
    if request.path.startswith("/api/"):
        return _("The API has no such address. Its operations are listed at /api/docs/.")
    if request.resolver_match is None:
        return _("There is no page at this address. Check it for a slip.")
    if not hasattr(request, "member") and "slug" in request.resolver_match.kwargs:
        return _("This project has been deleted, or you are not in it. Its admin can invite you.")
    case = _("This case is not in the project. The import that brought it may have been undone.")
    kind = re.findall(r"([\w-]+)/<", request.resolver_match.route or "")[-1:]
    return {
        "cases": case,
        "adjudicate": case,
        "label": _("You have no label for this case, or the case is no longer in the project."),
        "judges": _("This judge is not in the project. The import that brought it may have been undone."),
        "versions": _("This version of the judge is not in the project. Its import may have been undone."),
        "suggestions": _("The judge has no suggested prompt of this number."),
        "runs": _("This run of a judge is not in the project."),
        "frozen": _("The project has no frozen report of this number."),
        "recheck": _("That frozen report has no verdict on this judge."),
        "imports": _("The project has no import of this number."),
        "criteria": _("The project has no criterion of this number."),
        "jobs": _("This job is no longer kept, or is someone else’s. What it did is in the project’s log."),
        "people": _("This person is no longer in the project."),
    }.get("".join(kind), _("What this page asked for is no longer there. Go back, reload the page and try again."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _answer(request, 403, _("Nothing was saved"), _("This page is out of date. Reload it and try again."))


def is_disk_fault(fault: BaseException) -> bool:
    """By the codes of the system, SQLite and PostgreSQL, since their messages follow the locale."""
    cause = fault.__cause__
    # The upper bits of SQLite's code only say which operation failed.
    return (
        getattr(fault, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )


def server_fault(request: HttpRequest) -> HttpResponse:
    fault = sys.exception()
    if not isinstance(fault, OperationalError | InterfaceError | OSError):
        sentence = _("Kappadesk hit a fault of its own. Try again; the server’s log has the details.")
        return _answer(request, 500, _("Something went wrong"), sentence)
    if is_disk_fault(fault):
        sentence = _("The server cannot write to its disk, which may be full. Free some space, then try again.")
        return _answer(request, 503, _("Nothing was saved"), sentence)
    return _answer(
        request, 503, _("Nothing was saved"), _("The database is not answering. Wait a moment and try again.")
    )
