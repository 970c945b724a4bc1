"""Reading cases and labels back. The first page makes an export, which is guarded and logged once; the rest read it."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

from django.core import signing
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema

from calibration import states
from calibration.models import Reply, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.files import limits
from kappadesk.study.rows import FIRST_BATCH
from labeling import blindness, criteria
from labeling.models import Case, Member, Project, Role, Token
from server.api import judges, runs, spool
from server.api.base import PROJECT, Text, allowed, check_reads_cases, maker, operation
from server.transfer import bulk, exporting, final_export, spared

PAGE_BYTES = 16 * limits.MIB
Export = Callable[..., Iterator[str]]
GiveUp = Literal["false", "true", "all"]


class Paging(Schema):
    cursor: str = Field("", description=_("The last page’s `next`. It holds for an hour, with that page’s choices."))
    limit: int = Field(10_000, ge=1, le=100_000, description=_("The most rows on a page."))
    criterion: Text = Field("", description=_("Only this criterion’s labels, or its truth."))
    batch: Text = Field("", description=_("Only this batch’s cases."))
    give_up: GiveUp = Field(
        "false",
        description=_(
            "Also the cases that the token’s maker could still label blind. Then they no longer can. `true` keeps "
            "back the spot checks that nobody else could label, and `all` keeps back nothing."
        ),
    )


class LabelPaging(Paging):
    run: int | None = Field(
        None, ge=1, lt=2**63, description=_("Only the cases that this run labelled, by its version.")
    )
    judge: Text = Field("", description=_("Leave out the other judges."))
    version: int | None = Field(None, ge=1, lt=2**31, description=_("That judge’s, in place of the one in force."))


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
def read_labels(request: HttpRequest, slug: str, paging: Query[LabelPaging]) -> HttpResponse:
    return _page(allowed(request, slug, Role.REVIEWER), exporting.labels, paging)


@operation(
    "GET",
    f"{PROJECT}/final-labels",
    Page,
    _("Read the final labels"),
    _("One for each case and criterion, with whose it is or what it waits for. It is an export. Role: reviewer."),
)
def read_final_labels(request: HttpRequest, slug: str, paging: Query[Paging]) -> HttpResponse:
    return _page(allowed(request, slug, Role.REVIEWER), final_export.final, paging)


def _page(token: Token, export: Export, paging: Paging) -> HttpResponse:
    check_reads_cases(token)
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
    project, name = token.project, secrets.token_hex(16)
    # Names are looked up first: a slip in one must not cost anyone their blindness.
    if paging.criterion:
        criteria.named(project, paging.criterion)
    cases = project.cases
    if paging.batch:
        cases = cases.filter(batch__name=None if paging.batch == FIRST_BATCH else paging.batch)
        if not cases.exists():
            raise Refusal("no_such_batch", gettext("batch: no case is in “{name}”."), name=paging.batch[:200])
    whole = not paging.batch
    if isinstance(paging, LabelPaging):
        export = partial(export, version=_version(project, paging))
        if paging.run:
            whole, cases = False, cases.filter(pk__in=Reply.objects.filter(run=paging.run).values("label__case"))
    only = _released(maker(token), cases, whole, paging.give_up)
    spool.keep(token, name, (text.encode() for text in export(project, "jsonl", token.actor, only, paging.criterion)))
    return name, 0, 0 if only is None else cases.count() - len(only)


def _version(project: Project, paging: LabelPaging) -> Version | None:
    if paging.run and (paging.judge or paging.version):
        raise Refusal("run_and_judge", gettext("run: it names its judge and version. Leave those out."))
    if paging.run:
        run = runs.of_id(project, paging.run)
        if run.trial:
            raise Refusal("not_labelling", gettext("run: it is a probe or a recheck, whose replies are no labels."))
        return run.version
    if not (paging.judge or paging.version):
        return None
    judge = judges.named(project, paging.judge, paging.criterion)
    return judges.version_of(judge, paging.version) if paging.version else states.current(judge) or judge.latest


def _released(member: Member, cases: QuerySet[Case], whole: bool, give_up: GiveUp) -> set[int] | None:
    """Those of these cases that may be sent, or None for the `whole` project. They are recorded as seen."""
    kept = spared.spot_checks(member) if give_up == "true" else set()
    if whole and not kept:
        return exporting.release(member, confirmed=give_up != "false")
    asked, earlier = set(cases.values_list("pk", flat=True)) - kept, set()
    if whole:
        # One mark stands for all the earlier cases, in place of a row for each.
        blindness.show_all(member, min(kept) - 1)
        earlier = {pk for pk in asked if pk <= member.shown_through}
    chunks = bulk.chunks(sorted(asked - earlier), exporting.PAGE_ROWS)
    return earlier | {pk for chunk in chunks for pk in blindness.show(member, chunk, confirmed=give_up != "false")}
