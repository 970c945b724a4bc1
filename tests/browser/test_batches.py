"""A signed judge meets a broken week, on a real server."""

import re

import pytest
from playwright.sync_api import expect

from tests import build
from tests.browser.checks import assert_accessible, sign_in
from tests.reports import scene
from tests.reports.monitoring.feed import arrive, certified, wrong

pytestmark = [pytest.mark.browser, pytest.mark.once]


def test_from_a_signed_judge_through_a_broken_week_to_the_alarm_and_back(live_server, page):
    project = certified()
    scene.signed(project)
    arrive(project, range(100, 125), wrong, batch="week 2")
    sign_in(page, live_server, build.member(project, "admin"))
    home, main = live_server.url + project.url, page.locator("main")

    page.goto(home)
    expect(main).to_contain_text("25 new cases, none checked: label 20")
    page.get_by_role("link", name="Check the new cases").click()
    for _ in range(20):
        shown = page.get_by_text(re.compile(r"^Case \d{4}$")).inner_text()
        page.get_by_role("button", name=scene.truth_of(int(shown[-4:]))).click()
        expect(page.get_by_text(shown, exact=True)).to_have_count(0)

    page.goto(home)
    expect(main).to_contain_text("its signed report 1 is stale. Spot checks of the batch “week 2” raised an alarm.")
    page.get_by_role("link", name="See the trend").click()
    expect(page.get_by_role("row", name="week 2")).to_contain_text("alarm")
    assert_accessible(page)
    page.go_back()
    page.get_by_role("link", name="Read the disagreements").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("disagrees with people in the batch “week 2”")

    page.goto(home)
    page.get_by_role("link", name="Start with new cases").click()
    page.get_by_label("Why the cause is gone").fill("The release was rolled back.")
    assert_accessible(page)
    page.get_by_role("button", name="Start with new cases").click()
    expect(main).to_contain_text("already started again after “week 2”")

    arrive(project, range(1000, 1060), human=range(1000, 1060), batch="week 3")
    page.goto(home)
    page.get_by_role("link", name="Freeze and sign").click()
    page.get_by_role("button", name=re.compile("^Freeze a")).click()
    page.get_by_label("Approve", exact=True).check()
    page.get_by_role("button", name="Sign as admin").click()
    page.goto(home)
    expect(page.get_by_role("link", name="See the signed report")).to_have_attribute("href", f"{project.url}frozen/2/")
    expect(main).not_to_contain_text("no longer trustworthy")
