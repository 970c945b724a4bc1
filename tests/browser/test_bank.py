"""As at a bank: in through the provider, labels in Chinese, and two signatures."""

import re
from dataclasses import replace

import pytest
import requests
from django.utils.translation import gettext
from playwright.sync_api import expect

from kappadesk.audit import verification
from kappadesk.domain.messages import speaking
from labeling import projects
from reports.signoff.today import today
from tests.reports import scene

pytestmark = [pytest.mark.browser, pytest.mark.once]


def in_chinese(message, **values):
    with speaking("zh-hans"):
        translated = gettext(message)
    assert not translated.isascii()
    return translated % values


def test_from_the_provider_through_labels_in_chinese_to_two_signatures(live_server, page, issuer, settings):
    project = scene.uploaded_project(100, 58)
    scene.judge(project)
    policy = replace(project.asked[0].policy, signers=2, independent_signer=True)
    projects.set_policy(project.asked[0], policy, "admin")
    settings.OIDC_ROLES = {"validators": {project.slug: "reviewer"}}
    # The provider's pages link an outside stylesheet.
    page.route(lambda url: not url.startswith((issuer, live_server.url)), lambda route: route.abort())
    page.set_extra_http_headers({"Accept-Language": "zh-CN"})

    def sign_on(name, path):
        requests.put(f"{issuer}/users/{name}", json={"preferred_username": name, "groups": ["validators"]})
        page.context.clear_cookies()
        page.goto(f"{live_server.url}{project.url}{path}")
        page.get_by_role("link", name=in_chinese("Continue with single sign-on")).click()
        page.get_by_placeholder("sub").fill(name)
        page.get_by_role("button", name="Authorize").click()
        expect(page.locator("html")).to_have_attribute("lang", "zh-hans")

    def sign(name, decision, note=""):
        page.get_by_label(in_chinese(decision), exact=True).check()
        page.get_by_label(in_chinese("No, I had no part in them")).check()
        page.locator("#note").fill(note)
        page.get_by_role("button", name=in_chinese("Sign as %(name)s", name=name)).click()

    sign_on("mei", "label/")
    for _ in range(2):
        shown = page.get_by_text(re.compile(r"^Case \d{4}$")).inner_text()
        page.get_by_role("button", name=scene.truth_of(int(shown[-4:]))).click()
        expect(page.get_by_text(shown, exact=True)).to_have_count(0)
    page.get_by_role("link", name=in_chinese("Report"), exact=True).click()
    page.get_by_role("link", name=in_chinese("Sign-off"), exact=True).click()
    page.get_by_role("button", name=in_chinese("Freeze a report")).click()
    sign("mei", "Approve")
    expect(page.locator("#today h2")).to_have_text(in_chinese("Awaiting a second signer"))

    sign_on("jun", "frozen/1/")
    sign("jun", "Approve with conditions", "仅限零售预警。")
    expect(page.locator("#today h2")).to_have_text(in_chinese("Approved with conditions"))
    expect(page.locator("#today")).to_contain_text("仅限零售预警。")

    report = project.frozen_reports.get()
    assert [each["signer"] for each in report.entries] == ["mei", "jun"]
    assert [each["rater"] for each in scene.document(report)["study"]["humans"]].count("mei") == 2
    assert len(today(report).certified) == 1
    assert not any(step.mismatches for step in verification.verify(scene.document(report)))
