"""Corrections of people's labels, where they meet raters set aside, changes of meaning and later files."""

import pytest

from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import LabelRow
from labeling import raters, rubrics
from server.transfer import undoing
from tests import build

FIRST = [LabelRow("c0", "vendor", "human", "pass"), LabelRow("c1", "vendor", "human", "fail")]
CORRECTIONS = {
    "another label": FIRST[0]._replace(label="fail"),
    "withdrawn": FIRST[0]._replace(superseded=True),
    "not blind": FIRST[0]._replace(blind=False),
}


@pytest.fixture
def project(db):
    made = build.project(cases=2)
    build.imported(made, rows=FIRST)
    return made


def counting(project):
    project.refresh_from_db()
    found = dict(project.human_labels.filter(superseded=None, blind=True).values_list("case__name", "value"))
    assert project.labelled == len(found)
    return found


@pytest.mark.parametrize("correction", CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_label_given_back_by_an_undo_waits_with_its_rater(project, correction):
    admin, number = build.member(project, "admin"), build.imported(project, rows=[correction], replace=True).number
    raters.set_aside(admin, "vendor", "Hasty.")
    undoing.undo(project, number, "admin")
    assert counting(project) == {}
    raters.bring_back(admin, "vendor", "Not so hasty.")
    assert counting(project) == {"c0": "pass", "c1": "fail"}


@pytest.mark.parametrize("correction", CORRECTIONS.values(), ids=CORRECTIONS)
def test_the_right_file_after_a_wrong_one_gives_the_label_back(project, correction):
    build.imported(project, rows=[correction], replace=True)
    with pytest.raises(Refusal, check=lambda refusal: refusal.code == "human_label_differs"):
        build.imported(project, rows=FIRST)
    build.imported(project, rows=FIRST, replace=True)
    assert counting(project) == {"c0": "pass", "c1": "fail"}


def test_no_file_gives_back_a_label_of_an_earlier_meaning(project):
    build.imported(project, rows=[CORRECTIONS["withdrawn"]], replace=True)
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=["pass"])
    assert build.imported(project, rows=FIRST, replace=True).number is None
    assert counting(project) == {"c1": "fail"}
