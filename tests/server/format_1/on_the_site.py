"""Checks that `test_site` runs in a process of the upgraded site."""

import json
import re

from django.contrib.auth.models import User
from django.test import Client
from django.utils.html import escape

from calibration.models import Question, Run, Version
from kappadesk.audit import verification
from kappadesk.domain.wording import decimal
from labeling import labels, queue
from labeling.models import Project
from reports.signoff import freezing, signing
from tests import build
from tests.pages import RULES
from tests.server.format_1.comparing import SLUGS, assert_as_it_was


def labels_and_kappa_are_the_same(stored):
    assert sorted(Project.objects.values_list("slug", flat=True)) == sorted(SLUGS)
    for project in Project.objects.all():
        assert project.criteria.count() == 1
        assert_as_it_was(project, stored, project.slug)


def every_page_opens(stored):
    client = Client(headers={"host": "localhost"})
    form = {"username": "admin-1", "password": "a password for fixtures"}
    assert client.post("/sign-in/", form).status_code == 302
    opened = set()
    for project in Project.objects.filter(slug__in=["support", "pairs", "grades", "guided", "empty"]):
        versions = Version.objects.filter(judge__project=project)
        parts = [
            *({"judge_pk": version.judge_id, "number": version.number} for version in versions),
            *({"run_pk": run.pk} for run in Run.objects.filter(version__in=versions)),
            *({"key": case.key} for case in project.asked[0].cases.order_by("-status", "pk")[:2]),
        ]
        reports = [{"number": report.number} for report in project.frozen_reports.all()]
        for route in (route for route in RULES if route.startswith("p/")):
            for given in [{}, *(reports if "frozen/" in route else parts)]:
                url = "/" + route.replace("<", "{").replace(">", "}")
                if set(re.findall(r"{(\w+)}", url)) <= {"slug", *given}:
                    opened.add(url.format(slug=project.slug, **given))
    # These need more than the project has: a query, a label or dispute, an import, a criterion, a suggestion.
    needy = re.compile(r"report/cases/|/label/\d|/adjudicate/\d|/imports/\d|/criteria/[2-9]|/suggestions/\d")
    for url in sorted(opened):
        status = client.get(url).status_code
        assert status in (200, 302, 405) or (status == 404 and needy.search(url)), (url, status)
    assert "cases sent back" in client.get("/p/pairs/log/").text
    token = {"authorization": f"Bearer {(stored / 'site/token').read_text()}"}
    assert client.get("/api/v1/projects/support/report", headers=token).json()["judges"]["tuned"]["version"] == 3
    assert client.get("/api/v1/projects/support/cases", headers=token).status_code == 403


def runs_say_what_they_said(stored):
    stopped = [run for run in Run.objects.filter(state="stopped").order_by("pk") if run.host]
    assert stopped[0].note == "The next call could pass the cap of $0.0020. Raise the cap to go on."
    assert (round(stopped[0].cost, 6), stopped[0].dearest_cost) == (0.0019, 0.0001)
    assert [run.next_host for run in stopped] == ["novita", ""]
    failures = {question.failure for question in Question.objects.filter(cause="moderated")}
    assert failures == {"The provider’s moderation refused the case. (HTTP 400: Content Exists Risk)"}
    tuned = Version.objects.filter(judge__project__slug="support", judge__name="tuned", number__lte=3)
    assert [version.state for version in tuned.order_by("number")] == ["replaced", "replaced", "in_force"]


def signing_goes_on(stored):
    """Under the key that release 1 had, and with each old report's page showing its figures."""
    project = Project.objects.get(slug="support")
    reviewer = build.member(project, "reviewer-2")
    key = json.loads((stored / "frozen/support-1.json").read_bytes())["seal"]["key"]
    assert freezing.key().public == key
    for report in (project.frozen_reports.get(number=3), freezing.freeze(project, "admin-1")):
        signing.sign(report, reviewer)
        document = json.loads(freezing.hand_out(report, "admin-1"))
        assert len(document["signatures"]) == 1
        assert not any(step.mismatches for step in verification.verify(document, key=key))

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="admin-1"), "django.contrib.auth.backends.ModelBackend")
    for path in sorted(stored.glob("frozen/*.json")):
        slug, number = path.stem.rsplit("-", 1)
        for page in (client.get(f"/p/{slug}/frozen/{number}/{end}").text for end in ("", "document/")):
            assert "By today’s method" in page
            for judge in json.loads(path.read_bytes())["report"]["judges"].values():
                assert escape(judge["headline"]) in page
                assert decimal(judge["human"]["kappa"]) in page


def work_goes_on(stored):
    project = Project.objects.get(slug="guided-copy")
    person, before = build.member(project, "annotator-8"), project.labelled
    for _ in range(5):
        labels.record(person, queue.claim(person).case.key, "clear")
    project.refresh_from_db()
    assert project.labelled == before + 5
    assert build.project("After the upgrade", cases=2).cases.count() == 2
