import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.provider import Provider, Says, error

pytestmark = [pytest.mark.browser, pytest.mark.once]


def test_an_admin_takes_a_judge_from_nothing_through_failures_to_a_second_version(site, page):
    answers = iter(["pass", "fail", Says("Hard to say."), error(400, "Content Exists Risk")])

    def press(name):
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name, exact=True)).click()

    cases = site.home / "cases.csv"
    cases.write_text(
        "case_id,question,answer\n" + "".join(f"c{n},What is {n} + {n}?,It is {2 * n}.\n" for n in range(30))
    )
    with Provider(lambda call: next(answers, "pass"), "deepseek", latency=0.05) as provider:
        site.env |= provider.env
        site.run("import", "sums", cases, "--scale", "pass,fail")
        site.serve()
        page.goto(site.sign_in_link("admin", "sums", "admin"))
        page.goto(f"{site.url}/p/sums/judges/")
        press("Add a judge")
        page.get_by_label("Name").fill("flash")
        page.get_by_label("Model id").fill("deepseek-v4-flash")
        page.get_by_text("Thinking, temperature").click()
        assert_accessible(page)
        press("Add the judge")
        page.get_by_text("lists this model").wait_for()
        press("Run the smoke test")
        page.get_by_text("answered with a valid label").first.wait_for()
        assert_accessible(page)
        press("Start the run")
        page.get_by_text("finished with failures").wait_for()
        expect(page.get_by_role("link", name="See the reply")).to_have_count(1)
        assert_accessible(page)
        press("Retry the failures")
        page.get_by_text("30 of 30").wait_for()
        page.get_by_role("link", name="Read the verdict").wait_for()
        assert provider.count == 34

        press("flash")
        page.get_by_text("More", exact=True).click()
        press("New version")
        page.get_by_label("Prompt", exact=True).fill("Read one sum and give it one label. Check the arithmetic.")
        press("Make the version")
        press("flash")
        assert_accessible(page)
        page.get_by_role("link", name="Version 2", exact=True).click()
        expect(page.locator("ins").first).to_contain_text("sum")
        assert_accessible(page)
        press("Judges")
        expect(page.get_by_role("row", name="flash")).to_contain_text("Version 2 is a draft")
        assert_accessible(page)
