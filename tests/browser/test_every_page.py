import pytest

from labeling.models import Role
from tests import build
from tests.browser.checks import assert_accessible, assert_readable_in_the_dark, sign_in
from tests.pages import RULES, Scene

pytestmark = pytest.mark.browser


@pytest.mark.once
def test_every_page_is_accessible_and_loads_nothing_from_outside(page, live_server):
    scene, requested, seen = Scene(), set(), 0
    admin = scene.people[Role.ADMIN]
    client = build.client(admin)
    sign_in(page, live_server, admin)
    page.on("request", lambda request: requested.add(request.url))
    for url in map(scene.url, RULES):
        answer = client.get(url)
        if b"<html" in answer.getvalue() and "attachment" not in answer.get("Content-Disposition", ""):
            page.goto(live_server.url + url)
            assert_accessible(page)
            assert_readable_in_the_dark(page)
            seen += 1
    assert seen > 30
    assert all(url.startswith((live_server.url, "data:")) for url in requested)
