import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from kappadesk.analysis.annotators import annotator_quality
from kappadesk.analysis.count import count
from kappadesk.audit import recount
from kappadesk.audit.mismatches import differences
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from kappadesk.study.restriction import restricted
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.stored import study_from_dict, study_to_dict
from kappadesk.study.study import Study
from tests.kappadesk.studies import AB, codes, judged, report, table_study

GOOD = [[58, 2], [2, 58]]


def further(cases, *said, judge="a"):
    """Cases beyond the table. Each of `said` is a rater, an answer and any marks."""
    rows = [LabelRow(f"x{n}", "judge", "judge", judge) for n in range(cases)]
    return rows + [
        LabelRow(f"x{n}", who, "human", what, **dict(marks)) for n in range(cases) for who, what, *marks in said
    ]


def checked(cases, agreeing=20, differing=0, judge="a", **marks):
    """Ann says it of all these cases, and Ben has looked at the first few."""
    said = [NOT_APPLICABLE] * agreeing + ["a"] * differing
    second = [LabelRow(f"x{n}", "ben", "human", what, **marks) for n, what in enumerate(said)]
    return further(cases, ("ann", NOT_APPLICABLE), judge=judge) + second


def test_one_person_cannot_certify_a_judge_on_the_easy_cases_alone():
    assert judged(table_study(GOOD, more=further(40, ("ann", "b")))).verdict == "recalibrate"
    study = table_study(GOOD, more=further(40, ("ann", NOT_APPLICABLE)))
    found = judged(study)
    assert (found.verdict, found.reasons[0].step) == ("gated", "adjudicate")
    assert found.ledger.dropped == found.excluded == count(study, found).left_out == {"scope_unconfirmed": 40}
    assert "second person" in found.opening and "confirm 15 more" in found.reasons[0].advice
    assert_recounts(study)


@pytest.mark.parametrize("marks", [{}, {"adjudicated": True}])
@pytest.mark.parametrize(("cases", "differing", "enough"), [(60, 0, 15), (60, 1, 23), (240, 0, 60)])
def test_a_second_person_checks_a_few_and_more_where_the_answer_is_common(cases, differing, enough, marks):
    short, whole = (judged(table_study(GOOD, more=checked(cases, n, differing, **marks))) for n in (enough - 1, enough))
    assert (short.verdict, whole.verdict) == ("gated", "trustworthy") and "confirm 1 more" in short.reasons[0].advice


@pytest.mark.parametrize("said", [NOT_APPLICABLE, "Does not apply"])
def test_a_judge_that_says_it_too_needs_no_second_person(said):
    assert judged(table_study(GOOD, more=checked(200, agreeing=0, judge=said))).verdict == "trustworthy"


def test_a_few_such_cases_that_could_not_change_the_verdict_need_none_either():
    assert judged(table_study(GOOD, more=checked(5, agreeing=0))).verdict == "trustworthy"


def test_a_part_of_the_cases_goes_by_the_checks_on_all_of_them():
    study = table_study(GOOD, more=checked(80))
    part = restricted(study, study.judges[0], ~study.cases.mask(f"x{n}" for n in range(10)))
    assert judged(part).verdict == "trustworthy"


def test_it_is_no_disagreement_and_the_verdict_states_it():
    plain, found = judged(table_study(GOOD)), judged(table_study(GOOD, more=checked(80)))
    assert (found.verdict, found.human.kappa, found.human.ci95) == ("trustworthy", plain.human.kappa, plain.human.ci95)
    assert found.ledger == plain.ledger and found.excluded == {"not_applicable": 80}
    assert "80 further cases" in found.headline and "on 80 cases" in found.scope


def test_a_label_is_a_share_of_all_the_cases_whatever_the_judge_says_where_it_does_not_apply():
    rates = judged(table_study(GOOD, more=further(80, ("ann", NOT_APPLICABLE)))).rates
    assert [rates[label].corrected for label in "ab"] == pytest.approx([0.3, 0.3])


def test_a_judge_that_says_it_where_people_gave_a_label_is_wrong():
    found = judged(table_study(GOOD, more=further(60, ("ann", "b"), judge=NOT_APPLICABLE)))
    assert (found.verdict, found.human.n) == ("recalibrate", 180)


@pytest.mark.parametrize("votes", [[("ann", "b"), ("ben", "a")], [("ann", UNKNOWN)]])
@pytest.mark.parametrize("blind", [True, False])
def test_a_ruling_cannot_drop_the_judges_errors_unseen(blind, votes):
    ruling = ("reviewer", NOT_APPLICABLE, ("adjudicated", True), ("blind", blind))
    found = judged(table_study(GOOD, more=further(40, *votes, ruling)))
    assert (found.verdict, codes(found), found.ledger.dropped) == ("gated", ["unresolved"], {"ruled_out": 40})


def test_saying_it_of_cases_that_colleagues_label_is_counted_and_warned_of():
    study = table_study(GOOD, more=further(10, ("ann", "b"), ("ben", NOT_APPLICABLE), ("cy", UNKNOWN)))
    found = report(study)
    assert found.judges["judge"].human.n == 130
    assert "scope_disputed" in [note.code for note in found.notes if note.level == "warning"]
    assert [(each.cant_tell, each.not_applicable) for each in annotator_quality(study)] == [(0, 0), (0, 10), (10, 0)]
    agreed = table_study(GOOD, more=further(10, ("ann", NOT_APPLICABLE), ("ben", NOT_APPLICABLE)))
    assert "scope_disputed" not in [note.code for note in report(agreed).notes]


def test_the_headline_says_when_people_must_screen_cases_for_the_judge():
    labelling, abstaining = (report(table_study(GOOD, more=checked(80, judge=said))) for said in ("a", NOT_APPLICABLE))
    assert "labelled 80 of those all the same" in labelling.judges["judge"].headline
    assert "all the same" not in abstaining.judges["judge"].headline


def test_once_colleagues_dispute_it_the_judges_agreement_is_not_enough():
    dodged = checked(43, agreeing=0, differing=3, judge=NOT_APPLICABLE)
    found = judged(table_study(GOOD, more=dodged))
    assert (found.verdict, found.ledger.dropped) == ("gated", {"scope_unconfirmed": 40})
    assert (found.reasons[0].step, found.excluded) == ("adjudicate", {"scope_unconfirmed": 40})
    ruled = [LabelRow(f"x{n}", "ben", "human", NOT_APPLICABLE, adjudicated=True) for n in range(3, 43)]
    assert judged(table_study(GOOD, more=dodged + ruled)).verdict == "trustworthy"


def test_two_who_say_it_outvote_one_label():
    study = table_study(GOOD, more=further(2, ("ann", NOT_APPLICABLE), ("ben", NOT_APPLICABLE), ("cy", "a")))
    found = judged(study)
    assert (found.human.n, found.excluded, found.ledger.dropped) == (120, {"not_applicable": 2}, {})
    assert_recounts(study)


def test_successes_where_the_question_does_not_apply_confirm_no_difference():
    """People find the systems alike. The judge passes the new one wherever there is nothing to judge."""
    cases = [CaseRow(f"{name}{n}", {}, system=name, task_id=str(n)) for name in ("old", "new") for n in range(200)]
    rows = []
    for case in cases:
        outside, label = int(case.task_id) < 60, "ab"[int(case.task_id) % 2]
        rows += [LabelRow(case[0], who, "human", NOT_APPLICABLE if outside else label) for who in ("ann", "ben")]
        rows.append(LabelRow(case[0], "judge", "judge", "ab"[case.system == "old"] if outside else label))
    found = report(Study.from_rows(AB, cases, rows), compare=("old", "new"), success="a")
    assert (found.judges["judge"].verdict, found.comparison.conclusion) == ("trustworthy", "unconfirmed")


def test_guided_cases_keep_their_weights_where_one_stratum_is_mostly_out_of_scope():
    """Both strata have 1,000 cases and 100 in the sample, so all weigh the same, also once the tie is filled in."""
    first = [("a", "a")] * 50 + [("b", "b")] * 50
    second = [("a", "b")] * 5 + [("b", "b")] * 4 + [(UNKNOWN, "a")] + [(NOT_APPLICABLE, "a")] * 90
    cases = [CaseRow(f"{name}{n}", {}, stratum=name) for name in "st" for n in range(1000)]
    rows = [
        LabelRow(f"{name}{n}", kind, kind, label)
        for name, pairs in (("s", first), ("t", second))
        for n, pair in enumerate(pairs)
        for kind, label in zip(("human", "judge"), pair, strict=True)
    ]
    rows += [LabelRow(f"t{n}", "ben", "human", NOT_APPLICABLE) for n in range(10, 50)]
    study = Study.from_rows(AB, cases, rows)
    found, pairs = report(study), [*first, *second[:9]]
    assert found.judges["judge"].human.kappa == pytest.approx(cohen_kappa_score(*np.transpose(pairs)))
    worst = cohen_kappa_score(*np.transpose([*pairs, ("b", "a")]))
    assert found.judges["judge"].ledger.worst_kappa == pytest.approx(worst)
    assert_recounts(study)


def assert_recounts(study):
    stated = report(study).to_dict()
    document = {"study": study_to_dict(study), "report": stated, "method": 3, "seed": 0, "policy": stated["policy"]}
    assert list(differences(stated, recount.figures(document), "report", lambda entry: True)) == []
    assert report(study_from_dict(document["study"])).to_dict() == stated
