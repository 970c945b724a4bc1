from datetime import UTC, datetime

import pytest

from kappadesk.render import render
from tests.kappadesk.render.test_criteria import BAD, GOOD, UNJUDGED, reports
from tests.kappadesk.render.test_formats import ABOUT
from tests.refusals import refused
from tests.reports import known_figures


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_brief_is_the_head_of_the_whole_with_the_date_the_ruling_and_its_figures(format):
    report = known_figures.report(known_figures.rows([[110, 10], [20, 60]]))
    brief = render(report, format, ABOUT, brief=True)
    assert render(report, format, ABOUT).startswith(brief) and len(brief.splitlines()) <= 32
    said = " ".join(brief.split())
    expected = [str(datetime.now(UTC).date()), report.judges["qwen"].headline, "0.68 [", "85%", "75%"]
    assert [each for each in expected if each not in said] == []
    assert "None so far." not in said
    answers = ["Can I trust it?", "qwen is gated", "Where does it go wrong?", "(20 of 80)", "What do I do next?"]
    places = [said.index(each) for each in (*answers, report.judges["qwen"].reasons[0].advice)]
    assert places == sorted(places)


def test_the_brief_keeps_every_warning_and_the_comparison():
    report = known_figures.report_with_everything()
    said = " ".join(render(report, "text", ABOUT, brief=True).split())
    warnings = [note.text for note in report.notes if note.level == "warning"]
    assert warnings and all(text in said for text in (*warnings, report.comparison.text))


def test_the_brief_of_several_criteria_rules_on_each():
    found = reports({"safe": GOOD, "tone": BAD, "short": UNJUDGED})
    brief = render(found, "markdown", ABOUT, brief=True)
    assert all(f"{name}: {found.criteria[name].judges['judge'].headline}" in brief for name in ("safe", "tone"))
    assert "1 has no judge" in brief and "Every check" not in brief


def test_other_formats_have_no_brief():
    with refused("no_brief"):
        render(reports({"safe": GOOD}), "json", ABOUT, brief=True)
