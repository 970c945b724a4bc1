from dataclasses import replace

import numpy as np
import pytest

from kappadesk.analysis.build import build_report
from kappadesk.analysis.certification import assess_judges
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.verdict import rule
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.study.pairing import Pairing
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Finding, Study
from tests.kappadesk.studies import AB, codes, judged, report, rows_of, table_rows, table_study

GOOD = [[48, 2], [2, 48]]


@pytest.mark.parametrize(
    ("table", "kappa", "safe_lower", "verdict", "code", "exit_code"),
    [
        ([[2, 1], [0, 2]], 0.615, None, "gated", "too_few_labels", 4),
        ([[7, 1], [1, 1]], 0.375, None, "gated", "too_few_labels", 4),
        ([[165, 15], [15, 5]], 0.167, None, "recalibrate", "kappa_low", 3),
        ([[110, 10], [20, 60]], 0.681, 0.53, "gated", "interval_wide", 4),
        ([[50, 0], [0, 0]], 1, None, "gated", "one_class", 4),
        ([[49, 0], [0, 1]], 1, 0.06, "gated", "interval_wide", 4),
        ([[24, 1], [1, 24]], 0.920, 0.68, "trustworthy", None, 0),
        ([[100, 2, 0], [2, 100, 0], [9, 1, 0]], 0.875, 0.80, "recalibrate", "class_fails", 3),
    ],
)
def test_the_worked_examples(table, kappa, safe_lower, verdict, code, exit_code):
    found = report(table_study(table))
    judge = found.judges["judge"]
    assert judge.human.matrix == table
    assert judge.human.kappa == pytest.approx(kappa, abs=5e-4)
    assert (judge.verdict, next(iter(codes(judge)), None), found.exit_code) == (verdict, code, exit_code)
    assert [check.code for check in judge.checks if check.state == "failed"] == codes(judge)
    if safe_lower:
        assert judge.human.safe_lower == pytest.approx(safe_lower, abs=0.025)


def test_one_label_throughout_is_no_information():
    human = judged(table_study([[50, 0], [0, 0]])).human
    assert (human.degenerate, human.band, human.pe) == (True, "no information", 1)


def test_the_floor_stands_at_49_and_clears_at_50():
    short = judged(table_study([[25, 0], [0, 24]]))
    assert (codes(short), short.labels_needed) == (["too_few_labels"], 1)
    assert judged(table_study([[25, 0], [0, 25]])).verdict == "trustworthy"


def test_the_policy_sets_the_thresholds():
    study = table_study(GOOD)
    assert codes(build_report(study, Policy(min_labels=101)).judges["judge"]) == ["too_few_labels"]
    assert codes(build_report(study, Policy(min_kappa=0.95)).judges["judge"])[0] == "kappa_low"


def test_a_kappa_exactly_at_the_threshold_is_not_low():
    judge = judged(table_study([[40, 10], [10, 40]]))
    assert (judge.human.kappa, codes(judge), judge.labels_needed) == (0.6, ["interval_wide"], None)


def test_a_figure_that_just_misses_is_not_rounded_up_to_the_threshold():
    assert "only κ 0.598" in judged(table_study([[400, 101], [100, 399]])).headline


def test_a_low_kappa_says_whether_its_interval_still_reaches():
    assert "More labels could change" in judged(table_study([[23, 7], [7, 23]])).reasons[0].text
    assert "unlikely to help" in judged(table_study([[165, 15], [15, 5]])).reasons[0].text


def test_fewer_than_two_pairs_have_no_agreement():
    judge = judged(table_study([[1, 0], [0, 0]], more=[LabelRow("other", "ann", "human", "b")]))
    assert (judge.human, judge.labels_needed, judge.excluded) == (None, 49, {"no_judge_label": 1})
    assert {check.code for check in judge.checks if check.state == "not_reached"} >= {"kappa_low", "interval_wide"}


def test_no_judge_is_no_pass():
    assert report(Study.from_rows(AB, [], [])).exit_code == 4


def test_unknown_and_invented_labels_are_disagreements_with_their_own_columns():
    rows = rows_of("ann", "human", "aabb") + rows_of("judge", "judge", ["a", UNKNOWN, "maybe", "b"])
    human = judged(Study.from_rows(AB, [], rows)).human
    assert human.labels == ("a", "b", UNKNOWN, "maybe")
    assert human.matrix == [[1, 0, 1, 0], [0, 1, 0, 1], [0] * 4, [0] * 4]
    assert (human.po, list(human.classes)) == (0.5, ["a", "b"])


def test_spent_cases_leave_the_calibration_and_are_no_gap_in_coverage():
    spent = [LabelRow(f"s{i}", "ann", "human", "a") for i in range(40)]
    spent += [LabelRow(f"s{i}", "judge", "judge", "b", spent=True) for i in range(40)]
    judge = judged(table_study(GOOD, more=spent))
    assert (judge.verdict, judge.human.matrix, judge.excluded) == ("trustworthy", GOOD, {"spent": 40})


def test_the_bound_tightens_with_the_versions_tried():
    table = [[45, 5], [5, 45]]
    first, twentieth = judged(table_study(table)), judged(table_study(table, tried=20))
    assert (first.verdict, codes(twentieth)) == ("trustworthy", ["interval_wide"])
    assert first.human.ci95 == twentieth.human.ci95
    assert (twentieth.contenders, twentieth.reasons[0].values["tightened"]) == (20, True)


def rivals(count):
    return [row._replace(rater=f"rival {i}") for i in range(count) for row in table_rows(GOOD) if row.kind == "judge"]


def test_a_second_judge_costs_nothing_and_many_tighten_the_bound_as_versions_do():
    def bound(**how):
        return assess_judges(table_study(GOOD, **how), Policy())["judge"].human.safe_lower

    assert bound() == bound(more=rivals(1)) > bound(more=rivals(5)) == bound(tried=6)


def test_showing_one_judge_of_many_does_not_loosen_its_bound():
    study = table_study(GOOD, more=rivals(5))
    shown = (judged(study), judged(study, judge="judge"), judged(narrowed(study, ["judge"])))
    assert {(each.contenders, each.human.safe_lower) for each in shown} == {(6, shown[0].human.safe_lower)}


def test_a_judge_with_no_label_on_the_cases_that_count_is_no_rival():
    assert judged(table_study(GOOD, more=[LabelRow("elsewhere", "other", "judge", "a")])).contenders == 1


def test_a_ruling_on_some_cases_is_that_of_a_study_of_just_those():
    others = [LabelRow(f"x{i}", "ann", "human", "a" if i % 2 else UNKNOWN) for i in range(80)]
    others += [LabelRow(f"x{i}", "judge", "judge", "b") for i in range(80)]
    whole, part = table_study(GOOD, more=others), table_study(GOOD)
    within = rule(Pairing(whole, whole.cases.mask(part.cases.ids)), whole.judges[0], Policy(), 0)
    assert within.checks == rule(Pairing(part), part.judges[0], Policy(), 0).checks
    assert (within.verdict, judged(whole).verdict) == ("trustworthy", "recalibrate")


def test_findings_from_elsewhere_join_the_verdict():
    study = table_study(GOOD)
    stale, biased = (
        Finding("stale", {"text": "It drifted."}, "gated"),
        Finding("length_bias", {"text": "It likes length."}, "recalibrate"),
    )
    for findings, verdict, order in [
        ((stale,), "gated", ["stale"]),
        ((stale, biased), "recalibrate", ["length_bias", "stale"]),
    ]:
        judge = judged(replace(study, judges=(replace(study.judges[0], findings=findings),)))
        assert (judge.verdict, codes(judge), judge.reasons[-1].text) == (verdict, order, "It drifted.")


def test_ten_copies_of_five_cases_are_not_fifty():
    cases = [CaseRow(f"c{i}", {}, cluster=f"g{i // 10}") for i in range(50)]
    judge = judged(table_study([[30, 0], [0, 20]], cases))
    assert codes(judge)[0] == "too_few_labels"
    assert judge.human.n_effective == pytest.approx(50 / (10 * 5 / 4 * (2.776445 / 1.959964) ** 2), rel=1e-5)


def test_one_cluster_is_too_few_and_a_task_is_a_cluster():
    judge = judged(table_study(GOOD, [CaseRow(f"c{i}", {}, task_id="only") for i in range(100)]))
    assert (codes(judge)[0], judge.human.clusters, judge.labels_needed) == ("too_few_labels", 1, None)


def test_clusters_of_one_change_nothing():
    alone = judged(table_study(GOOD, [CaseRow(f"c{i}", {}, cluster=f"g{i}") for i in range(100)])).human
    assert (alone.n_effective, alone.ci95) == (100, judged(table_study(GOOD)).human.ci95)


def test_a_trustworthy_verdict_names_the_classes_that_it_does_not_cover():
    judge = judged(table_study([[60, 1, 0], [1, 60, 0], [1, 0, 1]]))
    assert (judge.verdict, judge.unproven) == ("trustworthy", ("c",))
    assert "Not covered: it is not yet shown to find enough of the cases that people label “c”." in judge.headline
    assert "49% “a”" in judge.scope


def test_a_grade_that_is_never_given_fails_by_name_and_one_that_is_often_missed_does_not():
    never = judged(table_study([[100, 0, 0], [10, 0, 10], [0, 0, 100]], ordinal=True))
    assert (never.verdict, codes(never)) == ("recalibrate", ["class_fails"])
    assert never.reasons[0].values["failing"] == [{"label": "b", "support": 20, "predicted": 0}]
    blurred = judged(table_study([[95, 5, 0], [8, 4, 8], [0, 5, 95]], ordinal=True))
    assert (blurred.verdict, blurred.unproven) == ("trustworthy", ("b",))


@pytest.mark.parametrize(("given", "verdict"), [(2, "trustworthy"), (5, "recalibrate")])
def test_an_unused_grade_fails_once_chance_cannot_explain_it(given, verdict):
    assert judged(table_study([[25, 0, 0], [given, 0, 0], [0, 0, 25]], ordinal=True)).verdict == verdict


def typologies(*tables, ordinal=False):
    """A study with one typology for each table."""
    cases, rows = [], []
    for number, table in enumerate(tables):
        own = [row._replace(case_id=f"{number}-{row.case_id}") for row in table_rows(table)]
        cases += [CaseRow(row.case_id, {}, f"type {number}") for row in own if row.kind == "human"]
        rows += own
    return Study.from_rows(Scale(tuple("abcde"[: len(tables[0])]), ordinal), cases, rows)


@pytest.mark.parametrize(("passes", "failures"), [(48, 32), (10, 6), (0, 8), (180, 20)])
def test_a_typology_whose_failures_are_all_missed_fails_by_name(passes, failures):
    judge = judged(typologies(*[[[passes or 9, 0], [0, failures]]] * 4, [[passes, 0], [failures, 0]]))
    assert (judge.verdict, codes(judge)[0]) == ("recalibrate", "typology_fails")
    assert judge.reasons[0].values["failing"] == [
        {"typology": "type 4", "label": "b", "support": failures, "missed": failures}
    ]
    assert "“type 4”" in judge.headline


@pytest.mark.parametrize("elsewhere", [[[0, 40], [0, 360]], [[0, 0], [0, 400]], [[180, 20], [20, 180]]])
def test_peoples_slips_in_a_typology_of_one_class_do_not_fail_it(elsewhere):
    assert judged(typologies([[900, 0], [100, 0]], elsewhere, elsewhere)).checks[4].state == "passed"


def test_on_an_ordinal_scale_only_a_far_miss_fails_a_typology():
    right = np.diag([20] * 5).tolist()
    near, far = ([first, *right[1:]] for first in ([0, 20, 0, 0, 0], [0, 0, 0, 20, 0]))
    assert codes(judged(typologies(right, right, right, near, ordinal=True))) == []
    assert codes(judged(typologies(right, right, right, far, ordinal=True))) == ["typology_fails"]


def test_a_few_low_grades_all_matched_do_not_show_that_none_gets_the_top_one():
    skewed, even = (np.diag(counts).tolist() for counts in ([2, 3, 7, 13, 25], [10] * 5))
    assert codes(judged(table_study(skewed, ordinal=True))) == ["interval_wide"]
    assert codes(judged(table_study(even, ordinal=True))) == []


@pytest.mark.parametrize("table", [[[110, 10], [20, 60]], [[49, 0], [0, 1]], [[22, 3], [3, 22]]])
def test_labels_needed_has_room_to_spare_if_the_table_keeps_its_shares(table):
    judge = judged(table_study(table))
    growth = 0.9 * (1 + judge.labels_needed / judge.human.n)
    assert judge.reasons[0].values["settles"]
    assert judged(table_study([[round(count * growth) for count in row] for row in table])).verdict == "trustworthy"


def test_labels_that_only_reach_the_floor_are_not_said_to_settle_anything():
    judge = judged(table_study([[5, 1], [0, 4]]))
    assert (judge.labels_needed, judge.reasons[0].values["settles"]) == (40, False)


def test_the_next_step_depends_on_what_is_left_in_the_pool():
    table, pool = [[22, 3], [3, 22]], [CaseRow(f"p{i}", {}) for i in range(1000)]
    ample, short, none = (judged(table_study(table, pool[:left])).reasons[0] for left in (1000, 9, 0))
    assert [reason.step for reason in (ample, short, none)] == ["label", "label", "add_cases"]
    assert ("left" in ample.text, "only 9 left" in short.text) == (False, True)


def test_the_quick_assessment_has_the_digits_of_the_report():
    study = table_study([[110, 10], [20, 60]])
    quick, full = assess_judges(study, Policy(), seed=4)["judge"], judged(study, seed=4)
    assert (quick.reasons, quick.human.safe_lower) == (full.reasons, full.human.safe_lower)


def test_one_error_does_not_make_clustered_cases_look_independent():
    cases = [CaseRow(f"c{i}", {}, cluster=f"g{i // 10}") for i in range(200)]
    perfect, flawed = (judged(table_study(t, cases)).human for t in ([[100, 0], [0, 100]], [[99, 1], [0, 100]]))
    assert flawed.safe_lower <= perfect.safe_lower


def test_a_judge_that_no_team_could_label_enough_for_is_sent_to_be_improved():
    judge = judged(table_study([[401, 99], [99, 401]]))
    assert (codes(judge), judge.labels_needed, judge.reasons[0].step) == (["interval_wide"], None, "improve")


def test_a_sample_with_no_error_still_has_an_interval():
    """Wilson's upper end for no error in 100 is 3.7%, where chance gives 50%."""
    human = judged(table_study([[50, 0], [0, 50]])).human
    assert (human.kappa, human.method) == (1, "analytic")
    assert human.ci95 == pytest.approx((1 - 0.037 / 0.5, 1), abs=0.001) and human.safe_lower < human.ci95[0]
