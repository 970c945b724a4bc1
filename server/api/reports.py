"""The report, in any of its formats."""

from typing import Annotated, Any, Literal

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_noop as _
from ninja import Query

from kappadesk import render
from kappadesk.domain.messages import writing
from labeling.models import Role
from reports.verdicts.reporting import reports_on
from server.api.base import PROJECT, allowed, operation


@operation(
    "GET",
    f"{PROJECT}/report",
    dict[str, Any],
    _("Fetch the report"),
    _(
        "The same report as `kappadesk report`. The header Kappadesk-Exit-Code holds that command's exit code: 0 when"
        " every judge shown is trustworthy, 3 when any must be recalibrated, else 4. Role: reviewer."
    ),
    openapi_extra={
        "responses": {200: {"content": {kind: {} for kind in ("text/plain", "text/markdown", "text/html")}}},
    },
)
def read_report(
    request: HttpRequest,
    slug: str,
    criterion: Annotated[str | None, Query(description=_("Only this criterion."))] = None,
    judge: Annotated[list[str] | None, Query(description=_("Only this judge; repeat it for several."))] = None,
    compare: Annotated[
        list[str] | None, Query(min_length=2, max_length=2, description=_("Two systems, A then B."))
    ] = None,
    success: Annotated[str | None, Query(description=_("The label that is success in A/B, unless plain."))] = None,
    batch: Annotated[str | None, Query(description=_("Only this batch's rates. An unchecked batch is gated."))] = None,
    seed: Annotated[int | None, Query(ge=0, description=_("It changes the draws only."))] = None,
    format: Literal["json", "text", "markdown", "html"] = "json",
    brief: Annotated[
        bool, Query(description=_("Only the date, the rulings and a few figures. For text and Markdown."))
    ] = False,
) -> HttpResponse:
    project, judges = allowed(request, slug, Role.REVIEWER).project, judge or []
    one, several = (judges[0], []) if len(judges) == 1 else (None, judges)
    with writing(format):
        report, about = reports_on(project, criterion, one, compare, success, seed, several, batch)
    headers = {"Kappadesk-Exit-Code": str(report.exit_code)}
    kind = f"{render.FORMATS[format].content_type}; charset=utf-8"
    return HttpResponse(render.render(report, format, about, brief=brief), kind, headers=headers)
