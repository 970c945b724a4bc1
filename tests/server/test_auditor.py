"""An auditor is shown nothing that they would be refused, and changes nothing."""

from html.parser import HTMLParser
from urllib.parse import parse_qs, urldefrag, urlencode, urljoin, urlsplit

import pytest
from django.apps import apps

from labeling import queue, team
from labeling.models import Event, Member, Role
from reports.signoff import freezing, signing
from tests import build
from tests.pages import RULES, Scene
from tests.reports import scene

pytestmark = pytest.mark.once


class Ways(HTMLParser):
    """Where a page's links and forms lead, as pairs of a method and an address."""

    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a":
            assert given["href"], "a link leads nowhere"
            self.found.append(("get", given["href"]))
        elif tag == "form":
            self.found.append((given.get("method", "get"), given.get("action", "")))


def follow_everything(auditor, starts):
    """Gives the text of each page reached. Of addresses that differ only in their query's values, it opens one."""
    client, waiting, pages = build.client(auditor), [("get", address) for address in starts], {}
    while waiting:
        method, address = waiting.pop()
        parts = urlsplit(address)
        kind = (method, parts.path, *sorted(parse_qs(parts.query)))
        if kind in pages or not parts.path.startswith(auditor.project.url):
            continue
        answer = getattr(client, method)(address, follow=True)
        assert answer.status_code == 200, (method, address)
        is_page = "html" in answer["Content-Type"] and "Content-Disposition" not in answer
        pages[kind] = answer.text if is_page else ""
        waiting += [(how, urldefrag(urljoin(address, to)).url) for how, to in Ways(pages[kind]).found]
    return pages


def stored():
    """Every row but the log's. A download also leaves a mark, so that its reader is not blind in a later role."""
    models = [model for model in apps.get_models() if model._meta.app_label in ("labeling", "calibration", "reports")]
    rows = {model: list(model._base_manager.order_by("pk").values()) for model in models if model is not Event}
    for member in rows[Member]:
        del member["shown_through"]
    return rows


def test_an_auditor_tries_every_url_and_follows_every_link_and_changes_nothing(db):
    made = Scene()
    project, auditor = made.project, made.people[Role.AUDITOR]
    signing.sign(freezing.freeze(project, "admin"), made.people[Role.REVIEWER], "No.", "rejected")
    before, logged = stored(), project.events.latest("pk").pk
    verdicts = scene.report_on(project.asked[0]).report.to_dict()

    client, opened = build.client(auditor), []
    for route in (route for route in RULES if route.startswith("p/")):
        client.post(url := made.url(route, Role.AUDITOR))
        opened += [url] * (client.get(url).status_code in (200, 302))
    pages = follow_everything(auditor, opened)

    assert ("post", f"{project.url}frozen/2/download/") in pages
    assert ("get", f"{project.url}report/trend/") in pages
    assert not any("give up" in text for text in pages.values())
    assert "Token limit" in pages["get", f"{project.url}frozen/1/"]
    assert stored() == before
    assert scene.report_on(project.asked[0]).report.to_dict() == verdicts
    actions = set(project.events.filter(pk__gt=logged).values_list("action", flat=True))
    assert {"report_downloaded"} <= actions <= {"report_downloaded", "answers_seen", "document_downloaded"}


def test_nor_do_comparisons_batches_and_several_criteria_lead_an_auditor_to_a_refusal(db):
    project = scene.project(120, labelled=60, columns=lambda n: {"system": "ab"[n % 2], "task_id": f"t{n // 2}"})
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in range(120, 150)])
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(150)})
    auditor = build.member(project, "auditor", Role.AUDITOR)
    compared = urlencode({"a": "a", "b": "b", "scorer": "judge", "success": "pass"})
    pages = follow_everything(auditor, [f"{project.url}report/?{compared}"])
    assert not any("Freeze" in text for kind, text in pages.items() if kind[1].endswith("report/"))
    build.criterion(project, "tone")
    scene.signed(project)
    assert len(follow_everything(auditor, [project.url])) > len(pages)


def test_an_annotator_who_becomes_an_auditor_is_no_longer_waited_for(db):
    project = scene.project(20, labelled=5)
    second = build.member(project, "second")
    build.label(second, {"c0010": "pass"})
    assert queue.Overlap.of(project).percent == queue.TEAM_OVERLAP
    team.join(project, second.user, Role.AUDITOR, "admin")
    assert queue.Overlap.of(project).percent == 0
