import pytest
from playwright.sync_api import expect

from labeling import locking
from labeling.models import HumanLabel
from tests import build
from tests.browser.checks import assert_accessible, sign_in

pytestmark = [pytest.mark.browser, pytest.mark.once]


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
    expect(progress).to_have_text("1")
    assert stored() == [("fail", "1 or 2, unsure")]

    page.keyboard.press("u")
    expect(progress).to_have_text("0")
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
    expect(progress).to_have_text("1")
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
def test_a_save_with_no_answer_is_sent_again_and_undo_waits_for_it(page, open_desk, reached_the_server):
    progress = open_desk(build.project(cases=9))
    page.keyboard.press("2")
    expect(progress).to_have_text("1")
    case = page.locator(".case").inner_text()
    page.route("**/label/", lambda route: (reached_the_server and route.fetch(), route.abort()))
    page.get_by_label("Note").fill("Worth keeping.")
    page.get_by_role("button", name="pass").click()
    expect(page.locator("#waiting")).to_contain_text("may or may not be saved")
    expect(page.locator("#fault")).to_be_hidden()
    page.keyboard.press("u")
    expect(page.get_by_label("Note")).to_have_value("Worth keeping.")
    assert page.locator(".case").inner_text() == case

    page.unroute_all(behavior="wait")
    expect(progress).to_have_text("2")
    expect(page.locator("#waiting")).to_be_hidden()
    assert (stored(), HumanLabel.objects.count()) == ([("fail", ""), ("pass", "Worth keeping.")], 2)
    page.get_by_role("button", name="Undo").click()
    expect(progress).to_have_text("1")
    assert stored() == [("fail", "")]


def test_a_hung_save_says_so_and_is_stored_once(page, open_desk):
    project = build.project(cases=9)
    progress = open_desk(project)
    page.locator("#desk").evaluate("""desk => desk.setAttribute("hx-request", '{"timeout": 2000}')""")
    with locking.turn(project):
        page.keyboard.press("1")
        expect(page.locator("#waiting")).to_contain_text("Still saving")
        page.keyboard.press("2")
        expect(page.locator(".chosen")).to_contain_text("pass")
        expect(page.locator("#waiting")).to_contain_text("Trying again")
    expect(progress).to_have_text("1")
    assert list(HumanLabel.objects.values_list("value", flat=True)) == ["pass"]


def test_a_refused_save_is_not_sent_again(page, open_desk):
    open_desk(build.project(cases=9))
    page.context.clear_cookies(name="kappadesk_session")
    page.get_by_label("Note").fill("Worth keeping.")
    page.get_by_role("button", name="pass").click()
    expect(page.locator("#fault")).to_contain_text("Not saved. You are signed out.")
    expect(page.locator("#waiting")).to_be_hidden()
    expect(page.get_by_label("Note")).to_have_value("Worth keeping.")


def test_a_typed_note_outlives_an_undo_and_a_reload(page, open_desk):
    progress, note = open_desk(build.project(cases=9)), page.get_by_label("Note")
    page.keyboard.press("1")
    expect(progress).to_have_text("1")
    note.fill("Half a thought")
    page.get_by_role("button", name="Undo").click()
    expect(progress).to_have_text("0")
    expect(note).to_have_value("")
    page.keyboard.press("2")
    expect(note).to_have_value("Half a thought")
    page.reload()
    expect(note).to_have_value("Half a thought")


def test_a_note_alone_is_saved_and_a_change_is_undone(page, open_desk):
    progress = open_desk(build.project(cases=9))
    page.keyboard.press("1")
    expect(progress).to_have_text("1")

    def reopen():
        page.get_by_role("link", name="My labels").click()
        page.get_by_role("link", name="Text number").click()
        page.wait_for_load_state()

    reopen()
    page.keyboard.press("n")
    page.keyboard.type("Only the note.")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_contain_text("pass")
    assert stored() == [("pass", "Only the note.")]
    assert page.url.endswith("/label/")

    reopen()
    page.keyboard.press("2")
    expect(page.locator("#saved")).to_contain_text("fail")
    page.keyboard.press("u")
    expect(page.get_by_text("Undone.")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Your label for this case is pass.")).to_be_visible()
    assert stored() == [("pass", "Only the note.")]


def test_fifty_labels_each_take_one_key(page, open_desk):
    progress = open_desk(build.project(scale=[f"class {number}" for number in range(1, 51)], cases=9))
    for count, key in enumerate(["9", "a", "Shift+A", "Shift+S"], 1):
        page.keyboard.press(key)
        expect(progress).to_have_text(f"{count}")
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
    expect(progress).to_have_text("1")


def test_beside_a_long_source_the_answer_and_the_buttons_are_in_view_and_keys_scroll(page, open_desk):
    project = build.project()
    build.add_cases(project, [{"name": "c", "source": "A long line of source.\n" * 200, "answer": "The answer."}])
    open_desk(project)
    source = page.locator("section.long")
    page.keyboard.press("PageDown")
    expect(source).not_to_have_js_property("scrollTop", 0)
    assert_accessible(page)
    for width, height in ((1280, 720), (900, 720), (375, 720)):
        page.set_viewport_size({"width": width, "height": height})
        for part in (source, page.get_by_text("The answer."), page.get_by_role("button", name="can’t tell")):
            expect(part).to_be_in_viewport(ratio=0.99)


def test_a_count_that_arrives_during_a_save_does_not_end_its_retries(page, open_desk):
    progress = open_desk(build.project(cases=9))
    page.route("**/label/", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.locator("#waiting")).to_contain_text("Trying again")
    with page.expect_request_finished(lambda request: request.url.endswith("/count/")):
        page.evaluate("htmx.trigger('#count', 'recount')")
    page.wait_for_timeout(100)
    page.unroute_all(behavior="wait")
    expect(progress).to_have_text("1")
