"""Cases that went back to the queue stay in the ledger until they are labelled again."""

import pytest

from kappadesk.audit import recount
from kappadesk.audit.mismatches import differences
from labeling import labels, rubrics
from reports.signoff import freezing, signing
from tests import build
from tests.reports import scene

pytestmark = pytest.mark.django_db
SCALE = ("pass", "fail", "borderline")
NUMBERS = range(180)
HARD = NUMBERS[2::3]


def people(number):
    return SCALE[number % 3]


def project(judge):
    made = scene.project(len(NUMBERS), labelled=0)
    rubrics.revise(made.asked[0], "admin", "Three labels.", dict.fromkeys(SCALE, ""))
    made = type(made).objects.get(pk=made.pk)
    scene.label(made, NUMBERS, people)
    build.judge(made, "judge", {f"c{n:04}": judge(n) for n in NUMBERS})
    return made


def never_borderline(number):
    return "pass" if number in HARD else people(number)


def change_the_meaning(project):
    rubrics.revise(
        project.asked[0], "admin", "Borderline means more.", dict.fromkeys(SCALE, ""), affected=["borderline"]
    )


def test_a_change_of_meaning_does_not_drop_the_class_that_the_judge_gets_wrong():
    made = project(never_borderline)
    assert scene.result(made).verdict == "recalibrate"
    change_the_meaning(made)
    found = scene.result(made)
    assert (found.human, found.verdict, found.ledger.dropped) == (None, "gated", {"returned": 60})
    assert (found.reasons[0].code, found.reasons[0].step) == ("passed_over", "label")
    assert found.rates == {} and "60 went back to the queue" in found.headline
    assert "The rubric’s meaning has changed." in build.client(build.member(made, "admin")).get(made.url).text
    document = scene.document(freezing.freeze(made, "admin"))
    assert document["report"]["judges"]["judge"]["verdict"] == "gated"
    assert not list(differences(document["report"], recount.figures(document), "report", lambda entry: True))


def test_a_stale_verdict_is_cleared_by_labelling_the_returned_cases_and_not_by_freezing_again():
    made = project(people)
    scene.signed(made)
    change_the_meaning(made)
    signing.sign(freezing.freeze(made, "admin"), build.member(made, "reviewer"))
    assert scene.codes(made) == ["passed_over", "stale"]
    scene.label(made, HARD, people)
    assert "It has since passed again" in scene.result(made).headline
    scene.signed(made)
    assert scene.result(made).verdict == "trustworthy"


def test_withdrawing_the_labels_that_disagree_drops_no_case():
    made = project(never_borderline)
    ann = build.member(made, "ann")
    for key in made.cases.filter(name__in=[f"c{n:04}" for n in HARD]).values_list("key", flat=True):
        labels.withdraw(ann, key)
    assert (scene.codes(made), scene.result(made).ledger.dropped) == (["passed_over"], {"returned": 60})
