import re

import pytest

from labeling.models import Role
from tests import build
from tests.browser.checks import assert_accessible, assert_readable_in_the_dark, sign_in
from tests.pages import MARKUP, RULES, Scene

pytestmark = pytest.mark.browser
# What the scene’s people wrote.
WRITTEN = {"Did the agent do the task"}


@pytest.mark.once
def test_every_page_is_accessible_loads_nothing_from_outside_and_reads_in_chinese(page, live_server):
    scene, requested, seen = Scene(), set(), []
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
            seen.append(url)
    assert len(seen) > 30
    assert all(url.startswith((live_server.url, "data:")) for url in requested)

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{live_server.url}/account/")
    page.get_by_role("button", name="简体中文").click()
    page.get_by_role("heading", name="您的账户").wait_for()
    faults = [(url, fault) for url in seen for fault in faults_in_chinese(page, live_server.url + url)]
    assert not faults, "\n".join(map(str, faults))


def faults_in_chinese(page, url):
    """Whatever sticks out of the screen, and English outside prompts, commands and the text of cases."""
    page.goto(url)
    width, text = page.evaluate("""() => {
        document.querySelectorAll("details").forEach(fold => fold.open = true);
        const width = document.documentElement.scrollWidth;
        document.querySelectorAll("pre, code, textarea").forEach(part => part.remove());
        return [width, document.body.innerText];
    }""")
    english = set(re.findall(r"[A-Za-z]+(?:,? [a-z’]+){2,}", text.replace(MARKUP, ""))) - WRITTEN
    return [*english, *[f"{width} px wide"] * (width > 375)]
