import json
import re
from dataclasses import replace

import pytest

from kappadesk.analysis.build import build_report
from kappadesk.analysis.criteria import build_reports
from kappadesk.domain.policy import Policy
from kappadesk.render import About, render
from tests.kappadesk.render.test_formats import READABLE, read
from tests.kappadesk.studies import table_study
from tests.refusals import refused

GOOD, BAD = table_study([[60, 1], [1, 60]]), table_study([[30, 30], [30, 30]])
UNJUDGED = replace(GOOD, judges=())
OTHERS = replace(GOOD, judges=(replace(GOOD.judges[0], name="other"),))


def reports(studies, **options):
    return build_reports({name: (study, Policy()) for name, study in studies.items()}, **options)


@pytest.mark.parametrize(("second", "code"), [(GOOD, 0), (BAD, 3), (UNJUDGED, 4)])
def test_the_exit_code_is_the_worst_criterions(second, code):
    assert reports({"safe": GOOD, "tone": second}).exit_code == code


@pytest.mark.parametrize(("second", "tone"), [(GOOD, "good"), (BAD, "bad"), (UNJUDGED, "wait")])
def test_the_first_card_of_a_file_has_the_worst_criterions_colour(second, tone):
    html = render(reports({"safe": GOOD, "tone": second}), "html", About("Alerts"))
    assert re.findall(r'<section class="ruling (\w+)', html)[:2] == [tone, "good"]


def test_one_criterion_gives_the_plain_report():
    assert reports({"safe": GOOD}).to_dict() == build_report(GOOD, Policy()).to_dict()


def test_a_criterion_that_lacks_the_judge_named_is_not_green():
    found = reports({"safe": GOOD, "tone": OTHERS}, judge="judge")
    assert (found.exit_code, [list(each.judges) for each in found.criteria.values()]) == (4, [["judge"], []])
    with refused("unknown_judge"):
        reports({"safe": GOOD, "tone": OTHERS}, judge="nobody")
    with refused("criterion_unclear"):
        reports({"safe": GOOD, "tone": OTHERS}, compare=("a", "b"))


def test_every_format_opens_on_the_table_and_holds_each_detail():
    found = reports({"safe": GOOD, "<b>tone": BAD, "brief": UNJUDGED})
    about = About("Answers", criteria={"safe": [("Exports", "Only of this one.")]})
    for format in READABLE:
        text = read(found, format, about)
        assert re.search(
            r"safe 122 trustworthy \(?κ 0.97 .* <b>tone 120 recalibrate \(?κ 0.00 .* brief 122 no verdict", text
        )
        assert text.count("Only of this one.") == 1
        assert text.index("brief 122") < text.index(found.criteria["safe"].judges["judge"].headline)
    ids = re.findall(r' id="([^"]*)"', render(found, "html", about))
    assert ids == ["criterion-1", "criterion-2", "criterion-3"]
    stated = json.loads(render(found, "json", about))["criteria"]
    assert list(stated) == ["safe", "<b>tone", "brief"]
    assert stated["<b>tone"] == build_report(BAD, Policy()).to_dict()
