"""Reading cases and labels back. The first page makes an export, which is guarded and logged once; the rest read it."""

import secrets
from collections.abc import Callable, Iterator
from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema

from kappadesk.domain.refusal import Refusal
from kappadesk.files import limits
from kappadesk.study.rows import FIRST_BATCH
from labeling import blindness, criteria
from labeling.models import Role, Token
from server.api import spool
from server.api.base import PROJECT, Text, allowed, maker, operation
from server.transfer import bulk, exporting

PAGE_BYTES = 16 * limits.MIB
Export = Callable[..., Iterator[str]]


class Paging(Schema):
    cursor: str = Field("", description=_("The last page’s `next`. It holds for an hour, with that page’s choices."))
    limit: int = Field(10_000, ge=1, le=100_000, description=_("The most rows on a page."))
    criterion: Text = Field("", description=_("Only this criterion’s labels, or its truth."))
    batch: Text = Field("", description=_("Only this batch’s cases."))
    give_up: bool = Field(
        False, description=_("Also the cases that the token’s maker could still label blind. Then they no longer can.")
    )


class Page(Schema):
    rows: list[dict[str, Any]] = Field(description=_("As in an export to JSON Lines."))
    next: str | None = Field(description=_("The next page’s `cursor`. Null on the last."))
    withheld: int = Field(description=_("Cases left out because the token’s maker could still label them blind."))


@operation(
    "GET",
    f"{PROJECT}/cases",
    Page,
    _("Read the cases"),
    _("With their content, dates, tags and truth. All pages show one moment, and are one export. Role: reviewer."),
)
def read_cases(request: HttpRequest, slug: str, paging: Query[Paging]) -> HttpResponse:
    return _page(allowed(request, slug, Role.REVIEWER), exporting.cases, paging)


@operation(
    "GET",
    f"{PROJECT}/labels",
    Page,
    _("Read the labels"),
    _("People’s, the truth, and those of each judge’s version in force. All pages are one export. Role: reviewer."),
)
def read_labels(request: HttpRequest, slug: str, paging: Query[Paging]) -> HttpResponse:
    return _page(allowed(request, slug, Role.REVIEWER), exporting.labels, paging)


def _page(token: Token, export: Export, paging: Paging) -> HttpResponse:
    spool.sweep()
    signer = signing.Signer(salt=export.__name__)
    try:
        name, start, withheld = signer.unsign_object(paging.cursor) if paging.cursor else _begin(token, export, paging)
        file = spool.place(token, name).open("rb")
    except (signing.BadSignature, FileNotFoundError, UnicodeError):
        raise Refusal("bad_cursor", gettext("cursor: it is unknown, or over an hour old. Begin again.")) from None
    with file:
        file.seek(start)
        rows: list[bytes] = []
        while len(rows) < paging.limit and file.tell() - start < PAGE_BYTES and (row := file.readline()):
            rows.append(row)
        following = f'"{signer.sign_object([name, file.tell(), withheld])}"' if file.peek(1) else "null"
    if not paging.cursor and following == "null":
        spool.place(token, name).unlink(missing_ok=True)
    body = b'{"next": %s, "withheld": %d, "rows": [%s]}' % (following.encode(), withheld, b",".join(rows))
    return HttpResponse(body, "application/json; charset=utf-8", headers={"Cache-Control": "no-store"})


def _begin(token: Token, export: Export, paging: Paging) -> tuple[str, int, int]:
    project, member, name = token.project, maker(token), secrets.token_hex(16)
    if paging.criterion:
        # A slip in the name must not cost anyone their blindness.
        criteria.named(project, paging.criterion)
    only: set[int] | None
    if paging.batch:
        cases = project.cases.filter(batch__name=None if paging.batch == FIRST_BATCH else paging.batch)
        if not (asked := list(cases.values_list("pk", flat=True))):
            raise Refusal("no_such_batch", gettext("batch: no case is in “{name}”."), name=paging.batch[:200])
        chunks = bulk.chunks(asked, exporting.PAGE_ROWS)
        only = {pk for chunk in chunks for pk in blindness.show(member, chunk, confirmed=paging.give_up)}
        withheld = len(asked) - len(only)
    else:
        only = exporting.release(member, confirmed=paging.give_up)
        withheld = 0 if only is None else project.size - len(only)
    spool.keep(token, name, (text.encode() for text in export(project, "jsonl", token.actor, only, paging.criterion)))
    return name, 0, withheld
