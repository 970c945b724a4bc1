import pytest
from playwright.sync_api import expect

from kappadesk.render import About, render
from tests.browser.checks import assert_accessible
from tests.reports import known_figures
from tests.server.cli.test_assess import written

pytestmark = [pytest.mark.browser, pytest.mark.once]


def test_a_reviewer_goes_from_the_verdict_to_the_cases_of_a_cell(site, page, tmp_path):
    site.run("import", "alerts", written(tmp_path / "labels.csv", known_figures.rows([[110, 10], [20, 60]])))
    site.serve()
    page.goto(site.sign_in_link("rita", "alerts", "reviewer"))
    page.goto(f"{site.url}/p/alerts/report/")
    assert page.locator(".ruling > h2").inner_text() == "qwen is gated: it needs more labels."
    page.set_viewport_size({"width": 1280, "height": 800})
    for answer in (".ruling", ".ranking", ".heatmap"):
        expect(page.locator(answer)).to_be_in_viewport(ratio=1)
    assert_accessible(page)

    # The dot of κ 0.681 stands at that share of the way from the axis's 0 to its 1.
    strip = page.locator(".ranking .strip:has(circle)")
    start, end, dot = (
        part.bounding_box()
        for part in (strip.locator(".rule").first, strip.locator(".rule").last, strip.locator("circle"))
    )
    assert (dot["x"] + dot["width"] / 2 - start["x"]) / (end["x"] - start["x"]) == pytest.approx(0.681, abs=0.005)

    page.set_viewport_size({"width": 375, "height": 700})
    page.locator(".heatmap").get_by_role("link", name="20 25%").click()
    assert page.locator("h1").inner_text() == "People said “fail”; qwen said “pass”"
    assert_accessible(page)


def test_the_html_file_is_legible_on_a_dark_phone_and_prints_what_is_folded(page, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render(known_figures.report_with_everything("_" + "long" * 20), "html", About("Alerts")), "utf-8")
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(file.as_uri())
    assert_accessible(page)
    folded = page.locator(".fold .heatmap").first
    assert not folded.evaluate("table => table.checkVisibility()")
    page.emulate_media(media="print")
    assert folded.evaluate("table => table.checkVisibility()")


@pytest.mark.parametrize("width", [375, 800])
def test_a_verdict_is_never_broken_across_lines(page, tmp_path, width):
    file = tmp_path / "report.html"
    file.write_text(render(known_figures.report_with_everything(), "html", About("Alerts")), "utf-8")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(file.as_uri())
    page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    word = page.locator(".verdicts strong").first
    lines = word.evaluate(
        """word => {
            word.style.font = "bold 1.6rem monospace";
            const range = document.createRange();
            range.selectNodeContents(word);
            return range.getClientRects().length;
        }""",
    )
    assert (word.inner_text(), lines) == ("Not significant", 1)
