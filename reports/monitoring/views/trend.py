"""The trend page, with its comparison of two values of a tag."""

from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from kappadesk.analysis.trend import Point
from kappadesk.domain.refusal import Refusal
from kappadesk.render import trend as layout
from labeling import access
from labeling.models import Criterion, Member, Role
from labeling.views.forms import refusal_shown
from reports.monitoring.trends import Followed, follow
from reports.sampling.views import ask_for_comparison
from reports.verdicts.links import links_in

PAGE_SIZE = 50


@require_safe
@access.requires(Role.AUDITOR)
def trend(request: HttpRequest, member: Member) -> HttpResponse:
    criterion = access.criterion_of(request, member.project)
    context: dict[str, Any] = {"criterion": criterion}
    try:
        context |= _figures(criterion, follow(criterion, request.GET.get("judge") or None), request.GET, member)
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "reports/monitoring/trend.html", context)


def _figures(criterion: Criterion, followed: Followed, query: QueryDict, member: Member) -> dict[str, Any]:
    found = followed.trend(query.get("by") or None, query.get("value") or None)
    label, links = followed.label(query.get("label")), links_in(criterion)
    kept = {"judge": found.judge, "label": label, "by": found.by or ""}
    by_value = found.by is not None and found.value is None
    page = Paginator(found.points if by_value else found.points[::-1], PAGE_SIZE).get_page(query.get("page"))

    def address(point: Point) -> str:
        if by_value:
            return _address(criterion, kept | {"value": point.name})
        return "" if found.by else links._replace(judge=found.judge).to_batch(point.name)

    def disagreements(point: Point) -> str:
        # A list of the cases with a tag would tell a reviewer those cases' tag.
        listed = member.reviews and found.by is None and point.agreement is not None and point.agreement < 1
        return links.to_cases(list="batch", judge=found.judge, batch=point.name) if listed else ""

    context = {
        "trend": found,
        "title": layout.title(found),
        "remarks": layout.remarks(found),
        "assessed": followed.assessed,
        "judges": list(followed.loaded.versions),
        "label": label,
        "page": page,
        "all_values": _address(criterion, kept),
    }
    if found.points:
        context["plots"] = [layout.rate_plot(found, label), layout.agreement_plot(found)]
        context["side_by_side"] = len(found.points) <= layout.SIDE_BY_SIDE
        context["words"] = {"verdicts": context["title"]}
        context["table"] = layout.listing(layout.tag_of(found), list(page), label, address, disagreements)
    if found.by and by_value and len(found.points) > 1:
        a, b = (query.get(name, point.name) for name, point in zip("ab", found.points[-2:], strict=True))
        context |= {"a": a, "b": b}
        try:
            context["contrast"] = compared = followed.contrast(found.by, a, b, label)
            context["conclusion"] = layout.contrast_blocks(compared)[0]
        except Refusal as refusal:
            context["not_compared"] = refusal
    return context


@require_POST
@access.requires(Role.REVIEWER)
def ask_for_labels(request: HttpRequest, member: Member) -> HttpResponse:
    """Put first in the queue the labels that an unconfirmed comparison lacks, as they stand now."""
    criterion = access.criterion_of(request, member.project)
    sent = {name: request.POST.get(name, "") for name in ("judge", "label", "by", "a", "b")}
    with refusal_shown(request):
        found = follow(criterion, sent["judge"] or None).contrast(sent["by"], sent["a"], sent["b"], sent["label"])
        ask_for_comparison(request, member, found.wanted)
    return redirect(_address(criterion, sent))


def _address(criterion: Criterion, query: dict[str, str]) -> str:
    given = {name: value for name, value in ({"criterion": criterion.name} | query).items() if value}
    return f"{reverse('trend', args=[criterion.project.slug])}?{urlencode(given)}"
