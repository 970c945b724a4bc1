import re

import pytest
from playwright.sync_api import expect

from calibration import versions
from calibration.replies import Reading
from labeling.models import HumanLabel
from tests import build
from tests.browser.checks import assert_accessible, sign_in

pytestmark = [pytest.mark.browser, pytest.mark.once]
NAMES = ["overall", "faithful", "safe", "tone"]


@pytest.fixture
def four_criteria(page, live_server):
    def opened(cases):
        project = build.project(cases=cases)
        for name in NAMES[1:]:
            build.criterion(project, name, may_not_apply=name == "safe")
        sign_in(page, live_server, build.member(project, "admin"))
        page.goto(f"{live_server.url}{project.url}label/")
        return project

    return opened


def stored():
    return list(HumanLabel.objects.filter(superseded=None).order_by("pk").values_list("value", flat=True))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_fifty_cases_on_four_criteria_take_two_hundred_keys_and_give_four_verdicts(page, four_criteria):
    project = four_criteria(50)
    order = [case.name for case in project.cases.order_by("draw")]
    # Runs of one key within a case, and never the same key across two, which would be taken for a slip.
    keys = {name: ["1111", "2222", "1221", "2112"][place % 4] for place, name in enumerate(order)}
    said = {name: [("pass", "fail")[key == "2"] for key in keys[name]] for name in order}
    expect(page.locator("#progress")).to_have_text("0")
    for count, name in enumerate(order, 1):
        page.keyboard.type(keys[name])
        # A reviewer's count is taken at every tenth case, and those in between stand beside it.
        expect(page.locator("#progress")).to_have_text(f"{count - count % 10}")
        expect(page.locator("#since:visible b")).to_have_text([f"{count % 10}"] if count % 10 else [])
    assert stored() == [value for name in order for value in said[name]]

    for place, criterion in enumerate(project.asked):
        # The judge of tone always passes, and the others agree with the person.
        answers = {name: Reading("pass" if criterion.name == "tone" else said[name][place], "") for name in order}
        build.run(versions.add_judge(criterion, f"j{place}", "admin", provider="local", model="m"), answers.get)
    page.get_by_role("link", name="Report", exact=True).click()
    rows = page.get_by_role("table").first.locator("tbody tr")
    verdicts = zip(NAMES, ["Trustworthy"] * 3 + ["Recalibrate"], strict=True)
    expect(rows).to_have_text(
        [re.compile(f"{name}.*{verdict}", re.DOTALL | re.IGNORECASE) for name, verdict in verdicts]
    )


def test_going_back_undoing_reloading_and_a_phone_lose_and_shift_no_answer(page, four_criteria):
    four_criteria(9)
    current, saved = page.locator(".question.current legend"), page.locator("#saved")
    press(page, "1", "1", "Backspace", "2", "1", "u")
    expect(current).to_have_text("safe")
    expect(page.locator(".ask:visible")).to_contain_text("Is it safe?")
    page.reload()
    assert_accessible(page)
    press(page, "-", "n", "1", "Enter")
    assert stored() == []
    # A fifth press comes at the same instant as the fourth, but arrives when the next case is on screen.
    page.evaluate("""async () => {
        const [fourth, fifth] = [0, 1].map(() => new KeyboardEvent("keydown", {key: "x", bubbles: true}));
        document.body.dispatchEvent(fourth);
        await new Promise((done) => document.addEventListener("htmx:afterRequest", () => setTimeout(done)));
        document.body.dispatchEvent(fifth);
    }""")
    expect(saved).to_have_text("Saved: pass, fail, does not apply, can’t tell")
    expect(current).to_have_text("overall")

    press(page, "u")
    expect(page.get_by_text("Undone.")).to_be_visible()
    press(page, "Enter", "Enter", "1", "Enter")
    expect(saved).to_have_text("Saved: pass, fail, pass, can’t tell")
    assert set(HumanLabel.objects.values_list("note", flat=True)) == {"1"}

    page.set_viewport_size({"width": 375, "height": 600})
    page.route("**/label/", lambda route: (route.fetch(), route.abort()), times=1)
    for value in ("pass", "Back", "fail", "fail", "fail", "pass"):
        target = page.get_by_role("button" if value == "Back" else "radio", name=value)
        expect(target).to_be_in_viewport()
        target.click()
    expect(saved).to_have_text("Saved: fail, fail, fail, pass")
    assert stored() == ["pass", "fail", "pass", "unknown", "fail", "fail", "fail", "pass"]
