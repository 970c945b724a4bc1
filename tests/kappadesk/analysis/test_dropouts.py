"""A drawn case either counts or is accounted for."""

from dataclasses import replace

import pytest

from kappadesk.domain.scale import UNKNOWN
from kappadesk.study.rows import CaseRow, LabelRow
from tests.kappadesk.studies import codes, judged, report, table_study

GOOD = [[48, 2], [2, 48]]
# It passes with little to spare.
FAIR = [[45, 5], [5, 45]]
# For each cause: the human labels of a case that people took for "a", as rater, label and marks.
HISTORIES = {
    "tie": [("ann", "a", {}), ("bo", "b", {})],
    "cant_tell": [("ann", UNKNOWN, {})],
    "ruled_out": [("ann", "a", {}), ("rev", UNKNOWN, {"adjudicated": True})],
    "ruled_not_blind": [("ann", "a", {}), ("bo", "b", {}), ("rev", "b", {"adjudicated": True, "blind": False})],
    "returned": [("ann", "a", {"superseded": True})],
    "not_blind": [("ann", "a", {"blind": False})],
    "opened": [],
    "no_judge_label": [("ann", "a", {})],
}


def rows(cause, count, said="b", **marks):
    ids = [f"{cause} {i}" for i in range(count)]
    found = [LabelRow(case, rater, "human", label, **own) for case in ids for rater, label, own in HISTORIES[cause]]
    return found + [LabelRow(case, "judge", "judge", said, **marks) for case in ids if cause != "no_judge_label"]


def dropping(table, cases=(), **counts):
    study = table_study(table, cases, [row for cause, count in counts.items() for row in rows(cause, count)])
    return replace(study, opened=study.cases.mask(case for case in study.cases.ids if case.startswith("opened")))


@pytest.mark.parametrize(
    ("cause", "code", "step"),
    [
        ("tie", "unresolved", "adjudicate"),
        ("cant_tell", "unresolved", "adjudicate"),
        ("ruled_out", "unresolved", "adjudicate"),
        ("ruled_not_blind", "unresolved", "adjudicate"),
        ("returned", "passed_over", "label"),
        ("not_blind", "passed_over", "label_others"),
        ("opened", "passed_over", "label_others"),
        ("no_judge_label", "judge_coverage", "run_judge"),
    ],
)
def test_whatever_drops_a_case_many_gate_and_a_few_that_cannot_matter_do_not(cause, code, step):
    few, many = (judged(dropping(GOOD, **{cause: count})) for count in (2, 30))
    assert (few.verdict, few.ledger.dropped, few.ledger.could_change) == ("trustworthy", {cause: 2}, False)
    assert (many.verdict, codes(many), many.reasons[0].step) == ("gated", [code], step)
    assert (many.ledger.drawn, many.ledger.counted, many.ledger.dropped) == (130, 100, {cause: 30})
    assert many.ledger.worst_kappa < 0.6
    assert many.labels_needed == many.ledger.dropped.get("returned")
    assert "30" in many.headline
    assert "could change the verdict" in many.ledger.text


@pytest.mark.parametrize(
    ("cause", "verdict"),
    [("no_judge_label", "trustworthy"), ("tie", "trustworthy"), ("opened", "gated"), ("returned", "gated")],
)
def test_a_case_that_someone_chose_gets_no_benefit_of_the_doubt(cause, verdict):
    assert judged(dropping(FAIR, **{cause: 2})).verdict == verdict


def test_the_causes_add_up():
    assert judged(dropping(FAIR, tie=3)).verdict == judged(dropping(FAIR, no_judge_label=2)).verdict == "trustworthy"
    both = judged(dropping(FAIR, tie=3, no_judge_label=2))
    assert codes(both) == ["unresolved", "judge_coverage"]


def test_excluding_a_tie_does_not_take_it_out_of_the_account():
    assert judged(dropping(FAIR, tie=8)).ledger.worst_kappa == judged(dropping(FAIR, ruled_out=8)).ledger.worst_kappa


def test_more_labels_can_outweigh_excluded_cases():
    judge = judged(dropping(FAIR, [CaseRow(f"p{i}", {}) for i in range(2000)], ruled_out=6))
    assert (codes(judge), judge.reasons[0].step) == (["unresolved"], "label")
    times = 1 + judge.labels_needed // judge.ledger.drawn
    assert judged(dropping([[count * times for count in row] for row in FAIR], ruled_out=6 * times)).reasons == ()


def test_a_failed_reply_is_filled_with_the_wrong_label_which_is_worse_than_unknown():
    failed = judged(dropping(GOOD, no_judge_label=20))
    assert failed.ledger.worst_kappa == pytest.approx(judged(table_study([[48, 22], [2, 48]])).human.kappa)


def test_failures_in_a_rare_class_weigh_more_than_as_many_in_the_common_one():
    def failing(label):
        return judged(
            table_study([[265, 5], [5, 25]], more=[LabelRow(f"m{i}", "ann", "human", label) for i in range(4)])
        )

    assert (failing("a").verdict, failing("b").verdict) == ("trustworthy", "gated")


@pytest.mark.parametrize(
    ("marks", "said", "code"), [({"superseded": True}, "a", "passed_over"), ({}, "", "judge_coverage")]
)
def test_a_rare_class_cannot_drop_out_whole(marks, said, code):
    hard = [LabelRow(f"h{i}", "ann", "human", "c", **marks) for i in range(6)]
    hard += [LabelRow(f"h{i}", "judge", "judge", said) for i in range(6) if said]
    judge = judged(table_study([[200, 0, 0], [0, 200, 0], [0, 0, 0]], more=hard))
    assert (codes(judge), judge.ledger.worst_kappa > 0.9) == ([code], True)


def test_a_tie_between_neighbouring_grades_is_filled_with_one_of_those():
    table = [[20 * (i == j) for j in range(5)] for i in range(5)]
    ties, unsure = (judged(table_study(table, more=rows(cause, 30), ordinal=True)) for cause in ("tie", "cant_tell"))
    assert (ties.verdict, unsure.verdict) == ("trustworthy", "gated")


def test_a_case_that_is_labelled_again_leaves_the_ledger():
    again = [LabelRow(f"returned {i}", "ann", "human", "b") for i in range(30)]
    judge = judged(table_study(GOOD, more=rows("returned", 30) + again))
    assert (judge.verdict, judge.ledger.dropped, judge.ledger.counted) == ("trustworthy", {}, 130)


def test_rulings_that_were_not_blind_overturn_nothing_and_the_report_says_so():
    table = [[38, 12], [12, 38]]
    ruled = [LabelRow(f"c{i}", "rev", "human", "b", adjudicated=True, blind=False) for i in range(38, 50)]
    found = report(table_study(table, more=ruled))
    assert (found.judges["judge"].human.matrix, found.counts.adjudicated, found.counts.not_blind) == (table, 0, 12)


def test_spent_cases_were_not_drawn_for_this_judge():
    judge = judged(table_study(GOOD, more=rows("tie", 30, spent=True)))
    assert (judge.verdict, judge.ledger.drawn) == ("trustworthy", 100)


def test_a_dropped_case_weighs_what_its_stratum_does():
    def with_ties_in(stratum):
        cases = [CaseRow(f"c{i}", {}, stratum="thin" if i % 4 else "thick") for i in range(400)]
        cases += [CaseRow(f"tie {i}", {}, stratum=stratum) for i in range(10)]
        cases += [CaseRow(f"p{i}", {}, stratum="thin") for i in range(6000)]
        return judged(dropping([[192, 8], [8, 192]], cases, tie=10)).ledger

    thin, thick = with_ties_in("thin"), with_ties_in("thick")
    assert (thin.share, thick.share) == pytest.approx((10 * 6310 / 310 / 6410, 10 / 6410))
    assert thin.worst_kappa < thick.worst_kappa


def test_a_few_dropped_cases_are_no_reason_while_another_stands():
    judge = judged(dropping([[22, 3], [3, 22]], tie=1))
    assert (codes(judge), judge.ledger.could_change) == (["interval_wide"], None)


def test_a_pass_by_the_benefit_of_the_doubt_certifies_only_the_cases_that_the_judge_answers():
    narrow, ample = (dropping(table, no_judge_label=2) for table in (FAIR, GOOD))
    found = report(narrow).to_dict()["judges"]["judge"]
    assert (found["verdict"], found["answered_only"], report(narrow).exit_code) == ("trustworthy", True, 0)
    assert found["ledger"]["unanswered"] == pytest.approx(2 / 102)
    assert "on the cases that it answers" in found["headline"]
    assert "about 2% unanswered: retry" in found["headline"]
    assert not judged(ample).answered_only
    assert "answers" not in judged(ample).headline
    assert not judged(dropping(FAIR, cant_tell=1)).answered_only


def test_open_ties_do_not_inflate_the_labels_needed():
    table = [[43, 7], [7, 43]]
    found = judged(dropping(table, tie=6))
    assert (codes(found), found.reasons[0].step) == (["unresolved", "interval_wide"], "adjudicate")
    assert found.labels_needed == judged(dropping(table)).labels_needed
    assert found.labels_advised is None and "about" not in found.reasons[0].advice
    only_ties = judged(dropping(FAIR, tie=8))
    assert (codes(only_ties), only_ties.labels_needed) == (["unresolved"], None)
