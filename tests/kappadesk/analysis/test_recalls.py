"""Recalls that the policy wants proven, and the share that a judge passes as nothing to report."""

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from kappadesk import assessing
from kappadesk.analysis.build import build_report
from kappadesk.analysis.plan import make_plan
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.files import Dataset
from kappadesk.render import About, render
from kappadesk.stats.bounds import gate_tail
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Study
from tests.kappadesk.analysis import test_certification
from tests.kappadesk.studies import codes, pairs_of, table_study


def judged(table, floor=0.8, **study):
    policy = Policy(proven_recall={"b": floor}, nothing_to_report="a")
    return build_report(table_study(table, **study), policy).judges["judge"]


def recall(judge):
    return next(check for check in judge.checks if check.code == "recall_unproven").values["recalls"][0]


def test_a_judge_that_catches_73_percent_is_not_trusted_with_a_floor_of_80():
    few, many = [[150, 0, 0], [8, 22, 0], [0, 0, 30]], [[750, 0, 0], [54, 146, 0], [0, 0, 150]]
    assert build_report(table_study(few), Policy()).judges["judge"].verdict == "trustworthy"
    assert (judged(few).verdict, codes(judged(few)), judged(few).reasons[0].step) == (
        "gated",
        ["recall_unproven"],
        "improve",
    )
    assert (judged(many).verdict, codes(judged(many))) == ("recalibrate", ["recall_low"])
    assert "It found 146 of the 200 cases that people labelled “b”" in judged(many).headline


def test_the_bound_and_the_share_overlooked_are_wilsons():
    judge = judged([[150, 2, 0], [3, 56, 1], [2, 0, 38]])
    assert recall(judge)["bound"] == pytest.approx(proportion_confint(56, 60, 2 * gate_tail(1), "wilson")[0])
    assert (judge.overlooked.passed, judge.overlooked.cases) == (5, 100)
    assert judge.overlooked.ci95 == pytest.approx(proportion_confint(5, 100, method="wilson"))


def test_the_labels_that_it_asks_for_prove_the_recall():
    table = np.array([[90, 0], [1, 19]])
    before = judged(table.tolist())
    assert (codes(before), before.reasons[0].step) == (["recall_unproven"], "add_cases")
    assert 2 * table.sum() > table.sum() + before.labels_needed - 20 > table.sum()
    assert judged((2 * table).tolist()).verdict == "gated"
    assert judged((3 * table).tolist()).verdict == "trustworthy"


def test_a_label_that_no_case_has_yet_is_unproven():
    judge = judged([[60, 0, 0], [0, 0, 0], [0, 0, 60]])
    assert codes(judge) == ["recall_unproven"] and "no case that counts has that label" in judge.headline


def test_failed_replies_and_ties_on_the_label_count_against_the_proof():
    table = [[900, 0], [0, 30]]
    failed = [LabelRow(f"x{n}", "ann", "human", "b") for n in range(2)]
    tied = [LabelRow("t", *row) for row in (("ann", "human", "a"), ("ben", "human", "b"), ("judge", "judge", "a"))]
    assert judged(table).verdict == "trustworthy"
    judge = judged(table, more=failed + tied)
    assert "recall_unproven" in codes(judge) and recall(judge)["dropped"] == 3


def test_cases_of_one_cluster_prove_no_more_than_one():
    cases = [CaseRow(f"c{n}", {}, cluster=f"ring {n % 5}") for n in range(900, 940)]
    assert recall(judged([[900, 0], [0, 40]], cases=cases))["bound"] == pytest.approx(
        proportion_confint(5, 5, 2 * gate_tail(1), "wilson")[0]
    )


def test_a_label_that_plainly_means_nothing_to_report_is_found():
    assert Policy().nothing_to_report_among(["Normal", "layering"]) == "Normal"
    assert Policy().nothing_to_report_among(["pass", "fail"]) is None
    with pytest.raises(Refusal, match="not on the scale"):
        Policy(proven_recall={"c": 0.8}).check_labels(["a", "b"])
    with pytest.raises(Refusal, match="between 0 and 1"):
        Policy(proven_recall={"a": 80})


def test_the_report_states_the_floors_and_what_is_overlooked():
    policy = Policy(proven_recall={"b": 0.8}, nothing_to_report="a")
    text = " ".join(render(build_report(table_study([[90, 0], [1, 59]]), policy), "markdown", About("p", [])).split())
    assert (
        "proven to find at least 80% of “b”" in text
        and "Of the 60 cases that people labelled “b”, it called 1 “a”" in text
    )


def test_guided_sampling_looks_where_misses_hide():
    study = table_study([[1900, 0, 0], [0, 50, 0], [0, 0, 50]])
    plain, proving = make_plan(study), make_plan(study, ["b"])
    said_a = plain.stratum.codes[0]
    assert proving.shares[said_a] > plain.shares[said_a]


def test_spot_checks_that_refute_a_proven_recall_raise_the_alarm():
    def watched(week, floors):
        study = test_certification.study(([[180, 0, 20], [0, 40, 0], [20, 0, 180]], []), *[(week, [])] * 4)
        return build_report(study, Policy(proven_recall=floors)).judges["judge"]

    missing, finding = [[20, 0, 0], [3, 0, 0], [0, 0, 20]], [[20, 0, 0], [1, 2, 0], [0, 0, 20]]
    assert watched(missing, {}).verdict == watched(finding, {"b": 0.8}).verdict == "trustworthy"
    judge = watched(missing, {"b": 0.8})
    assert judge.verdict != "trustworthy"
    assert (judge.alarms[0].cause, judge.alarms[0].since, judge.alarms[0].batch) == ("recall", "week 2", "week 4")
    assert "missed 9 of the 9 cases that people labelled “b”" in judge.alarms[0].text


def test_a_recall_that_is_only_unproven_does_not_condemn_a_part():
    sure, unsure = pairs_of([[100, 0, 0], [2, 2, 0], [0, 0, 100]]), pairs_of([[50, 0, 0], [0, 20, 0], [0, 0, 50]])
    rows = [
        LabelRow(f"c{n}", *row, confidence=float(n < len(sure)) if row[1] == "judge" else None)
        for n, (human, label) in enumerate(sure + unsure)
        for row in (("ann", "human", human), ("judge", "judge", label))
    ]
    study = Study.from_rows(Scale(tuple("abc")), [], rows)
    part = build_report(study, Policy(proven_recall={"b": 0.8})).judges["judge"].confident
    assert (part.verdict, codes(part)) == ("gated", ["recall_unproven"])


def test_a_floor_on_a_misspelt_label_is_refused_without_a_project_too():
    dataset = Dataset.of(Scale(("a", "b")), [CaseRow("c", {})], [LabelRow("c", "ann", "human", "a")])
    with pytest.raises(Refusal, match="not on the scale"):
        assessing.reports(dataset, policy=Policy(proven_recall={"B": 0.8}))
