"""From "recalibrate" to a signed report that verifies, and on to a swapped model, on a real server."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.provider import Provider
from tests.reports.scene import truth_of, wrong_on

pytestmark = [pytest.mark.browser, pytest.mark.once]
PATIENCE = 60_000


def test_from_recalibrate_to_a_signed_report_and_on_to_drift(site, page, tmp_path):
    cases, labels, file = tmp_path / "cases.csv", tmp_path / "labels.csv", tmp_path / "signed.json"
    cases.write_text("case_id,text\n" + "".join(f"c{n},Case {n}\n" for n in range(160)))
    labels.write_text("case_id,rater,kind,label\n" + "".join(f"c{n},ann,human,{truth_of(n)}\n" for n in range(160)))
    with Provider(lambda call: wrong_on(3 if "twice" in call.system else 30)(call)) as provider:
        site.env |= provider.env
        site.run("import", "demo", cases, labels)
        site.run("judge", "add", "demo", "grader", "--provider", "local", "--model", "small")
        site.run("judge", "run", "demo", "grader")
        site.serve()
        page.goto(site.sign_in_link("ada", "demo", "admin"))

        page.goto(f"{site.url}/p/demo/report/")
        expect(page.locator(".ruling")).to_contain_text("must be recalibrated")
        page.locator("a[href$='improve/']").first.click()
        page.get_by_role("button", name="Show the judges’ results").click()
        assert_accessible(page)
        page.get_by_label("Add as an example").first.check()
        page.get_by_label("Prompt", exact=True).fill("Read the case twice, then say pass or fail.")
        page.get_by_role("button", name="Save and run").click()
        expect(page.get_by_role("heading", name="Version 2 against version 1")).to_be_visible(timeout=PATIENCE)
        expect(page.get_by_role("row", name="Cases that count for version 2")).to_contain_text("better")
        expect(page.get_by_role("region", name="Verdict")).to_contain_text("trustworthy")
        assert "EXAMPLE" in provider.calls[-1].system

        page.locator("main").get_by_role("link", name="Freeze and sign").click()
        page.get_by_role("button", name="Freeze a report").click()
        page.get_by_label("Approve", exact=True).check()
        assert_accessible(page)
        page.get_by_role("button", name="Sign as ada").click()
        expect(page.locator("main")).to_contain_text("They also wrote the prompt of grader")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the file").click()
        download.value.save_as(file)
        page.get_by_role("link", name="Sign-off").first.click()
        key = page.locator(".hex").text_content()

        said = site.run("verify", file, "--key", key, "--cases", cases).stdout
        assert "grader v2: trustworthy" in said
        assert "Approved by ada" in said
        site.run("freeze", "demo", "--number", 1, "--out", tmp_path / "again.json")
        assert json.loads((tmp_path / "again.json").read_text()) == json.loads(file.read_text())
        assert "no drift" in site.run("recheck", "demo").stdout

        provider.answer = wrong_on(15, salt="another model")
        page.get_by_role("button", name="Recheck now").click()
        expect(page.get_by_text("Do not rely on version 2")).to_be_visible(timeout=PATIENCE)
        assert_accessible(page)
        assert "stale" in site.run("report", "demo", exits=(4,)).stdout
        assert "is stale" in site.run("recheck", "demo", exits=(4,)).stdout
