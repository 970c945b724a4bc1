"""The main job on a real server, with nothing but a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.provider import Provider

pytestmark = pytest.mark.browser
PATIENCE = 60_000


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True)).last.click()


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for field in page.locator("[type=password]").all():
        field.fill("seven quiet herons")
    press(page, "Create the account")


def upload(page, *files):
    page.locator("[type=file]").set_input_files(files)
    page.get_by_role("heading", name="Check the files").wait_for()


def reasons(page, site):
    report = page.request.get(f"{site.url}/p/sums/report/download/?format=json").json()
    return [reason["code"] for reason in report["judges"]["grader"]["reasons"]]


def test_the_gate_stands_at_49_labels_and_clears_at_50(site, page, tmp_path):
    good, bad = tmp_path / "cases.csv", tmp_path / "bad.csv"
    good.write_text("case_id,sum\n" + "".join(f"c{n},{n} + {n} = {2 * n + n % 2}\n" for n in range(80)))
    bad.write_text("case_id,sum,human\nc0,0 + 0 = 0,pass\nc0,1 + 1 = 2,pass\n")

    def is_right(text):
        return int(text.split()[-1]) % 2 == 0

    with Provider(lambda call: "pass" if is_right(call.fields["sum"]) else "fail") as provider:
        site.env |= provider.env
        page.set_default_timeout(PATIENCE)
        create_account(page, re.search(r"http\S+/link/\S+", site.serve().log.read_text())[0], "owner")
        press(page, "New project")
        page.get_by_label("Name").fill("Sums")
        press(page, "Create the project")
        page.locator("[type=file]").set_input_files(bad)
        press(page, "Upload cases")
        expect(page.get_by_role("alert").filter(has_text="bad.csv")).to_contain_text("row 3")
        press(page, "Discard the files")
        page.goto(f"{site.url}/p/sums/upload/")
        upload(page, good)
        press(page, "Import")
        expect(page.get_by_text("Added 80 cases.")).to_be_visible(timeout=PATIENCE)

        page.goto(f"{site.url}/p/sums/judges/")
        press(page, "Add a judge")
        page.get_by_label("Name").fill("grader")
        page.get_by_label("Provider").select_option("local")
        page.get_by_label("Model id").fill("small")
        for step in ("Add the judge", "Run the smoke test", "Start the run"):
            press(page, step)
        page.get_by_role("link", name="Read the verdict").wait_for()
        # The smoke test's two calls, and one for each case.
        assert provider.count == 2 + 80

    page.goto(f"{site.url}/p/sums/settings/people/")
    press(page, "Make an invitation link")
    desk = page.context.browser.new_context().new_page()
    create_account(desk, page.locator("#secret").input_value(), "colleague")

    def label(count):
        # Past the pause within which the same key counts as a slip.
        desk.keyboard.press("1" if is_right(desk.locator(".prose").first.inner_text()) else "2", delay=210)
        expect(desk.locator("#progress")).to_contain_text(f"{count}", timeout=PATIENCE)

    for count in range(1, 50):
        label(count)
    page.goto(f"{site.url}/p/sums/report/")
    expect(page.locator(".ruling")).to_contain_text("is gated")
    assert reasons(page, site) == ["too_few_labels"]
    label(50)
    page.reload()
    expect(page.locator(".ruling")).to_contain_text("is trustworthy")
    assert reasons(page, site) == []


@pytest.mark.once
def test_public_labels_give_the_same_figures_in_the_browser_as_by_assess(site, page, shared):
    files = [shared / "data" / "pandalm-pairwise" / name for name in ("cases.csv", "labels.csv")]
    page.set_default_timeout(PATIENCE)
    create_account(page, re.search(r"http\S+/link/\S+", site.serve().log.read_text())[0], "owner")
    page.goto(f"{site.url}/new/file/")
    upload(page, *files)
    page.locator("[name=name]").fill("pairs")
    press(page, "Create the project")
    page.wait_for_url("**/p/pairs/**")
    page.goto(f"{site.url}/p/pairs/report/")
    for figure in ("974", "0.49", "999", "0.44"):
        expect(page.locator("main")).to_contain_text(figure)
    shown = page.request.get(f"{site.url}/p/pairs/report/download/?format=json").json()["judges"]
    assessed = json.loads(site.run("assess", *files, "--format", "json", exits=(3,)).stdout)["judges"]
    figures = {
        name: (one["verdict"], one["human"]["n"], round(one["human"]["kappa"], 4)) for name, one in shown.items()
    }
    assert figures == {"gpt-3.5-turbo": ("recalibrate", 974, 0.4929), "pandalm-7b": ("recalibrate", 999, 0.4354)}
    assert all(shown[name]["human"] == assessed[name]["human"] for name in figures)
