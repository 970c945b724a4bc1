import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calibration.models import JudgeLabel, Version
from labeling.models import Role
from tests import build
from tests.pages import RULES, Scene


@pytest.mark.once
def test_no_page_makes_more_queries_for_more_cases_labels_and_people(db):
    scene = Scene()
    client = build.client(scene.people[Role.ADMIN])

    def count(route):
        url = scene.url(route)
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
        return len(queries)

    def counts():
        # A case on screen that new ones have overtaken costs the desk one query, however many they are.
        scene.project.members.update(holds=None)
        # Some pages record what they show, so a first round settles that.
        for route in RULES:
            client.get(scene.url(route))
        return {route: count(route) for route in RULES}

    def grow(name, size, people):
        field = scene.project.fields[0]
        rows = [{"name": f"{name}-{n}", field: "t", "truth": "no", "batch": "later"} for n in range(size)]
        cases = build.add_cases(scene.project, rows)
        for number in range(people):
            member = build.member(scene.project, f"{name}-{number}")
            build.label(member, {case.name: "no" for case in cases[number :: people + 1]})
        JudgeLabel.objects.bulk_create(
            JudgeLabel(version=version, case=case, value="no") for version in Version.objects.all() for case in cases
        )

    # A second batch costs a query of its own, whatever its size, so both counts are taken with one.
    grow("some", 12, 1)
    before = counts()
    grow("more", 120, 6)
    grown = {route: (before[route], now) for route, now in counts().items() if now > before[route]}
    assert not grown
