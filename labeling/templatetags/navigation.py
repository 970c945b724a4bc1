"""A project's places, and the pages of each. A page is listed only while it has something to offer."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import template
from django.db.models import Exists, OuterRef
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from labeling import access, adjudication
from labeling.models import Member, Project, Tally

register = template.Library()


class Page(NamedTuple):
    title: str
    url_name: str
    # How the addresses begin, within the project, of other pages that belong to it.
    also: tuple[str, ...] = ()
    offered: Callable[[Project], bool] = lambda project: True
    # Whether it is about one criterion, so that the reader's choice of one is kept.
    by_criterion: bool = False


class Link(NamedTuple):
    title: str
    url: str
    current: bool


def _places() -> dict[str, list[Page]]:
    return {
        _("Report"): [
            Page(_("Verdict"), "project", by_criterion=True),
            Page(_("Trend"), "trend", offered=_has_a_trend, by_criterion=True),
            Page(_("Sign-off"), "frozen", offered=_has_something_to_sign),
        ],
        pgettext("verb", "Label"): [
            Page(_("Desk"), "label"),
            Page(_("Disputed cases"), "adjudicate", offered=_has_disputes, by_criterion=True),
            Page(_("Annotators"), "annotators", offered=_has_annotators, by_criterion=True),
            Page(_("Guided sampling"), "sampling", offered=lambda project: hasattr(project, "sampling_plan")),
            Page(_("Rubric"), "rubric", by_criterion=True),
        ],
        _("Cases"): [Page(_("Cases"), "cases", ("upload/", "imports/", "export/", "jobs/"))],
        _("Judges"): [Page(_("Judges"), "judges", ("runs/", "holdout/"))],
        _("Settings"): [
            Page(_("General"), "settings"),
            Page(_("Criteria"), "criteria"),
            Page(pgettext("members", "People"), "people"),
            Page(_("Monitoring"), "monitoring"),
            Page(_("API tokens"), "tokens"),
            Page(_("Log"), "log"),
        ],
    }


def _has_a_trend(project: Project) -> bool:
    """Batches, dates or tags. Those are columns of a file, so the newest cases speak for the rest."""
    newest = project.cases_by_key.filter(pk__gt=project.last_case - 100)
    batches = project.batches.all()
    if project.hidden_import:
        batches = batches.filter(Exists(project.cases.filter(batch=OuterRef("pk"))))
    return batches.exists() or (_anyone_labelled(project) and newest.exclude(date=None, tags={}).exists())


def _has_something_to_sign(project: Project) -> bool:
    return (_anyone_labelled(project) and project.judges.exists()) or project.frozen_reports.exists()


def _has_disputes(project: Project) -> bool:
    """Those that are ruled on count too, since a ruling can be taken back."""
    tallies = Tally.objects.filter(criterion__in=project.asked, status__gt=0, status__in=adjudication.OPEN)
    return (tallies.exclude(case__source=project.hidden_import) if project.hidden_import else tallies).exists()


def _has_annotators(project: Project) -> bool:
    return _anyone_labelled(project) or project.set_aside.exists()


def _anyone_labelled(project: Project) -> bool:
    return any(criterion.labelled for criterion in project.asked)


@register.simple_tag
def navigation(request: HttpRequest, member: Member) -> dict[str, Any]:
    """The links to the `places` that this member may open, and to the `pages` of the one that they are in.

    `labelling` says whether this is a page on which people give labels.
    """
    project, places = member.project, _places()
    urls = {page: reverse(page.url_name, args=[project.slug]) for pages in places.values() for page in pages}
    here = _page_at(request.get_full_path(), project, urls)
    chosen = f"?{urlencode({'criterion': name})}" if (name := request.GET.get("criterion")) else ""
    # The project's own address takes an annotator to the desk.
    closed = set() if member.reviews or member.audits else {project.url}
    to_places, to_pages = [], []
    for title, every_page in places.items():
        pages = [page for page in every_page if urls[page] not in closed and access.may_open(member, urls[page])]
        if not pages:
            continue
        # Someone who may open only a later page of a place, such as the log, finds it under its own name.
        to_places.append(Link(title if pages[0] == every_page[0] else pages[0].title, urls[pages[0]], here in pages))
        if here in pages:
            to_pages = [
                Link(page.title, urls[page] + chosen * page.by_criterion, page == here)
                for page in pages
                if page == here or page.offered(project)
            ]
    labelling = here is not None and here.url_name in ("label", "adjudicate")
    return {"places": to_places, "pages": to_pages if len(to_pages) > 1 else [], "labelling": labelling}


def _page_at(address: str, project: Project, urls: dict[Page, str]) -> Page | None:
    """The page with the longest address that this one begins with."""
    starts = {url: page for page, url in urls.items()}
    starts |= {project.url + other: page for page in urls for other in page.also}
    return starts.get(max(filter(address.startswith, starts), key=len, default=""))
