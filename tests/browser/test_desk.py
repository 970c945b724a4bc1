import pytest
from playwright.sync_api import expect

from labeling.models import HumanLabel
from tests import build
from tests.browser.checks import assert_accessible, sign_in

pytestmark = pytest.mark.browser


@pytest.fixture
def open_desk(page, live_server):
    def opened(project):
        sign_in(page, live_server, build.member(project))
        page.goto(f"{live_server.url}{project.url}label/")
        return page.locator("#progress")

    return opened


def stored():
    return list(HumanLabel.objects.filter(superseded=None).order_by("pk").values_list("value", "note"))


def test_keys_label_note_undo_and_help(page, open_desk):
    progress = open_desk(build.project(cases=9))
    page.keyboard.press("n")
    page.keyboard.type("1 or 2, unsure")
    page.keyboard.press("Enter")
    first = page.locator(".case").inner_text()
    page.keyboard.press("2")
    expect(progress).to_have_text("1 of 50")
    assert stored() == [("fail", "1 or 2, unsure")]

    page.keyboard.press("u")
    expect(progress).to_have_text("0 of 50")
    assert page.locator(".case").inner_text() == first
    page.keyboard.press("x")
    expect(page.locator("#saved")).to_contain_text("can’t tell")
    page.keyboard.press("?")
    expect(page.locator("#help")).to_be_visible()
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    expect(page.locator("#help")).to_be_hidden()
    assert stored() == [("unknown", "1 or 2, unsure")]


def test_a_held_key_or_a_double_press_gives_one_label(page, open_desk):
    progress = open_desk(build.project(cases=9))
    page.keyboard.down("1")
    expect(progress).to_have_text("1 of 50")
    page.wait_for_timeout(250)
    page.keyboard.down("1")
    page.keyboard.up("1")
    # Two presses made at one instant, the second of which arrives when the next case is already on screen.
    page.evaluate("""async () => {
        const [first, second] = [0, 1].map(() => new KeyboardEvent("keydown", {key: "2", bubbles: true}));
        document.body.dispatchEvent(first);
        await new Promise((done) => document.addEventListener("htmx:afterRequest", () => setTimeout(done)));
        document.body.dispatchEvent(second);
    }""")
    page.keyboard.press("x")
    expect(page.locator("#saved")).to_contain_text("can’t tell")
    assert [value for value, _ in stored()] == ["pass", "fail", "unknown"]


@pytest.mark.parametrize("reached_the_server", [False, True])
def test_a_failed_save_stays_on_screen_and_can_be_sent_again(page, open_desk, reached_the_server):
    progress = open_desk(build.project(cases=9))
    case = page.locator(".case").inner_text()
    page.route("**/label/", lambda route: (reached_the_server and route.fetch(), route.abort()), times=1)
    page.get_by_label("Note").fill("Worth keeping.")
    page.get_by_role("button", name="pass").click()
    expect(page.locator("#fault")).to_contain_text("Not saved. The server cannot be reached.")
    expect(page.get_by_label("Note")).to_have_value("Worth keeping.")
    assert page.locator(".case").inner_text() == case
    page.keyboard.press("1")
    expect(progress).to_have_text("1 of 50")
    expect(page.locator("#fault")).to_be_hidden()
    assert stored() == [("pass", "Worth keeping.")]


def test_fifty_labels_each_take_one_key(page, open_desk):
    progress = open_desk(build.project(scale=[f"class {number}" for number in range(1, 51)], cases=9))
    for count, key in enumerate(["9", "a", "Shift+A", "Shift+S"], 1):
        page.keyboard.press(key)
        expect(progress).to_have_text(f"{count} of 50")
    assert [value for value, _ in stored()] == ["class 9", "class 10", "class 33", "class 50"]


def test_rich_cases_sort_fold_and_fit_a_phone(page, open_desk):
    project = build.project()
    transactions = [{"from": "华东贸易", "to": f"p{amount}", "amount": amount} for amount in (900, 10_000, 85.5)]
    chat = [{"role": "user", "content": "هل هذه المعاملة مشبوهة؟"}, {"role": "tool", "content": "x" * 1_000_000}]
    build.add_cases(project, [{"name": "c", "transactions": transactions, "chat": chat}])
    progress = open_desk(project)
    page.get_by_role("button", name="amount").click()
    expect(page.locator(".ledger td.num")).to_have_text(["85.50", "900.00", "10,000.00"])
    expect(page.locator(".transcript pre")).to_be_hidden()
    expect(page.locator(".transcript .prose")).to_have_css("direction", "rtl")
    assert_accessible(page)
    page.set_viewport_size({"width": 375, "height": 600})
    expect(page.get_by_role("button", name="fail")).to_be_in_viewport()
    page.get_by_role("button", name="fail").click()
    expect(progress).to_have_text("1 of 50")
