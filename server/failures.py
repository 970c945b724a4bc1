"""Every failed request ends in a sentence that says what happened and what to do."""

import errno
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
    return HttpResponse(render_to_string("server/failure.html", {"title": title, "sentence": sentence}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    sentence = _("The request was malformed or too large, or named a host other than the one in KAPPADESK_URL.")
    return _answer(request, 400, _("Request refused"), sentence)


def too_large(request: HttpRequest, most_bytes: int) -> HttpResponse:
    sentence = _("This upload is over the limit of {most:,} MiB in all. Send the files one at a time, or split them.")
    return _answer(request, 413, _("Nothing was saved"), sentence.format(most=most_bytes // 1024**2))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 403, _("Not for your role"), str(exception) or _("Ask an admin of the project for access."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if exception.args and isinstance(exception.args[0], Refusal):
        return _answer(request, 404, _("Not found"), str(exception.args[0]))
    return _answer(
        request, 404, _("Not found"), _("There is no such page, or it belongs to a project that you are not in.")
    )


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _answer(request, 403, _("Nothing was saved"), _("This page is out of date. Reload it and try again."))


def _is_disk_fault(fault: BaseException) -> bool:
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
    if _is_disk_fault(fault):
        sentence = _("The server cannot write to its disk, which may be full. Free some space, then try again.")
        return _answer(request, 503, _("Nothing was saved"), sentence)
    return _answer(
        request, 503, _("Nothing was saved"), _("The database is not answering. Wait a moment and try again.")
    )
