import numpy as np
import pytest
from ppi_py import ppi_mean_pointestimate
from pytest import approx

from kappadesk.analysis.success import plain_success
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Study
from tests.kappadesk.studies import report, rows_of, table_study

PASS_FAIL = Scale(("pass", "fail"))
SYSTEMS = ("old", "New-1.5")


def study_of(judged, people, calibrated=80, cluster=lambda task: "", model="", spent=(), batch=lambda system, task: ""):
    """For each task, both systems' labels by the judge and by people; None is no label.

    People agree with the judge on `calibrated` further cases. The truth is what the judge says.
    """
    cases, rows = [], []
    for task, labels in enumerate(judged):
        by_people = people[task] if task < len(people) else (None, None)
        for system, label, human in zip(SYSTEMS, labels, by_people, strict=True):
            case = f"{system}/{task}"
            cases.append(CaseRow(case, {}, "", system, f"t{task}", cluster(task), batch=batch(system, task)))
            rows += [LabelRow(case, "judge", "judge", label, model=model, spent=task in spent)] if label else []
            rows += [LabelRow(case, "ann", "human", human)] if human else []
            rows += [LabelRow(case, "sim", "truth", label or "unknown")]
    agreed = ["pass", "fail"] * (calibrated // 2)
    return Study.from_rows(PASS_FAIL, cases, rows + rows_of("ann", "human", agreed) + rows_of("judge", "judge", agreed))


def outcomes(wins, losses, ties):
    return [("fail", "pass")] * wins + [("pass", "fail")] * losses + [("pass", "pass")] * ties


def contest(wins, losses, ties, more=(), **options):
    """People label these tasks as the judge does. `more` are the judge's labels on others."""
    return study_of([*outcomes(wins, losses, ties), *more], outcomes(wins, losses, ties), **options)


def over_passed(tasks):
    """People pass 70% of each system's cases. The judge's one fault is to pass half the new system's failures."""
    people = [("pass" if task % 10 < 7 else "fail", "pass" if task % 10 > 2 else "fail") for task in range(tasks)]
    return [(old, "pass" if task // 10 % 2 else new) for task, (old, new) in enumerate(people)], people


def compared(study, systems=SYSTEMS, **options):
    return report(study, compare=systems, **options).comparison


def decided(found):
    return found.conclusion, found.ground


def test_three_wins_are_not_significant():
    found = compared(study_of(outcomes(3, 0, 26), []))
    assert (found.n, found.wins, found.losses, found.ties, found.p_exact) == (29, 3, 0, 26, approx(0.25))
    assert (round(100 * found.delta, 1), found.ci95[0]) == (10.3, 0)
    assert round(100 * found.ci95[1], 1) in (20.7, 24.1)
    assert (found.conclusion, found.tasks_needed, found.corrected) == ("not_significant", approx(70, abs=1), None)
    assert "directionally better, NOT significant" in found.text
    assert "about 40 more tasks would show it 4 times in 5" in found.text


def test_a_gap_too_small_to_show_is_given_no_number_of_tasks():
    found = compared(study_of(outcomes(41, 40, 20), []))
    assert found.tasks_needed > 50_000
    assert found.text.endswith("it would take over 10,000 more tasks to show it.")


def test_five_wins_are_too_few_though_the_bootstrap_is_clear_of_zero():
    found = compared(contest(5, 0, 24), judge="judge")
    assert (found.ci95[0] > 0, found.conclusion) == (True, "not_significant")


@pytest.mark.parametrize(("wins", "conclusion"), [(9, "not_significant"), (14, "significant")])
def test_labels_that_come_in_bit_by_bit_need_more_wins_and_the_interval_says_so(wins, conclusion):
    found = compared(contest(wins, 0, 0), judge="truth")
    assert found.p_exact < 0.01 and "however often you look" in found.text
    assert (found.conclusion, found.safe_ci95[0] > 0) == (conclusion, conclusion == "significant")


def test_a_difference_that_people_bear_out_is_significant_either_way_round():
    study = contest(20, 2, 30)
    better, worse = compared(study), compared(study, SYSTEMS[::-1])
    assert (decided(better), decided(worse)) == (("significant", "corrected"),) * 2
    assert (worse.delta, worse.corrected.delta) == approx((-better.delta, -better.corrected.delta))
    assert "old is significantly worse than New-1.5, with “pass” as success" in worse.text


def test_a_judge_that_over_passes_one_system_makes_no_difference():
    found = compared(study_of(*over_passed(300)))
    assert (found.delta, found.p_exact < 0.001) == (approx(0.15), True)
    assert (found.corrected.rate_a, found.corrected.rate_b, found.corrected.delta) == approx((0.7, 0.7, 0))
    assert (decided(found), found.labels_needed) == (("not_significant", "not_borne_out"), None)


def test_without_labels_on_both_systems_a_difference_is_unconfirmed():
    judged, people = over_passed(600)
    found = compared(study_of(judged, [(old, None) for old, _ in people[:100]]))
    assert (decided(found), found.corrected) == (("unconfirmed", "too_few_labels"), None)
    assert (found.values["labels_a"], found.values["labels_b"]) == (100, 0)
    assert found.wanted == {"first": found.labels_needed}
    assert f"About {found.labels_needed} more labels would tell" in found.text


def test_the_labels_asked_for_settle_it():
    judged, people = over_passed(600)
    few = compared(study_of(judged, people[:30]))
    assert decided(few) == ("unconfirmed", "inconclusive")
    more = compared(study_of(judged, people[: 30 + few.labels_needed // 2]))
    assert (decided(more), few.labels_needed < 600) == (("not_significant", "not_borne_out"), True)


def test_cases_that_the_prompt_was_tuned_on_confirm_nothing():
    found = compared(contest(20, 2, 30, more=outcomes(20, 2, 30), spent=range(52)))
    assert (decided(found), found.values["labels_a"]) == (("unconfirmed", "too_few_labels"), 0)


@pytest.mark.parametrize(
    ("checked", "decision"),
    [(outcomes(20, 2, 30), ("significant", "corrected")), (outcomes(2, 2, 48), ("unconfirmed", "inconclusive"))],
)
def test_the_correction_speaks_only_for_checked_batches(checked, decision):
    def batch(system, task):
        return "late" if task >= 52 else ""

    found = compared(study_of(checked + outcomes(100, 0, 100), checked, batch=batch))
    assert (decided(found), found.n, found.values["tasks"]) == (decision, 252, 52)
    assert found.corrected.delta == approx(compared(study_of(checked, checked)).delta)
    assert "does not speak for 200 tasks in unchecked batches" in found.text
    assert list(found.wanted) == (["late"] if decision[0] == "unconfirmed" else [])


def test_a_batch_weighs_by_its_size_however_many_labels_it_has():
    """The judge over-passes only in the large batch, which has the fewer labels."""
    judged, people = over_passed(1000)
    small = outcomes(0, 0, 50) + [("fail", "fail")] * 50
    study = study_of(small + judged, small + people[:40], batch=lambda system, task: "large" if task >= 100 else "")
    assert compared(study).corrected.delta == approx(0)


def test_people_who_point_the_other_way_leave_programs_no_significant_delta():
    judged = outcomes(60, 50, 400)
    people = judged[:10] + [("fail", "fail")] * 50 + judged[60:]
    found = compared(study_of(judged, people, calibrated=400))
    assert (found.delta > 0, found.corrected.ci95[1] < 0) == (True, True)
    assert (decided(found), found.labels_needed) == (("unconfirmed", "contradicted"), None)


def test_each_corrected_rate_is_that_of_ppi_python():
    judged, people = over_passed(300)
    found = compared(study_of(judged, people[:75])).corrected
    for side, rate in enumerate((found.rate_a, found.rate_b)):
        scores, labels = (np.array([pair[side] == "pass" for pair in each], float) for each in (judged, people[:75]))
        assert rate == approx(ppi_mean_pointestimate(labels, scores[:75], scores, lam=1)[0])


@pytest.mark.parametrize("ungraded", ["unknown", None])
@pytest.mark.parametrize("systems", [SYSTEMS, SYSTEMS[::-1]])
def test_a_judge_that_cannot_grade_one_systems_failures_gives_no_conclusion(ungraded, systems):
    found = compared(contest(20, 2, 30, more=[("pass", ungraded)] * 18), systems)
    assert decided(found) == ("withheld", "uneven_gaps")
    assert "no score to New-1.5 on 18 tasks where it scored old, against 0" in found.text


def test_gaps_that_are_even_or_too_few_to_matter_leave_the_conclusion():
    even = contest(20, 2, 30, more=[("pass", None), (None, "fail"), (None, None)] * 20)
    few = contest(60, 2, 30, more=[("pass", "unknown")] * 8)
    assert (compared(even).conclusion, compared(few).conclusion) == ("significant", "significant")


@pytest.mark.parametrize(
    "cluster",
    [lambda task: str(task % 3 == 0 and task < 15), lambda task: "large" if task < 20 else str(task)],
    ids=["two clusters", "every win in one cluster"],
)
def test_one_or_two_clusters_cannot_carry_a_conclusion(cluster):
    found = compared(contest(20, 0, 40, cluster=cluster), judge="truth")
    assert (found.conclusion, found.ci95[0] < 0) == ("not_significant", True)


def test_an_uncertified_judge_gives_no_conclusion_but_the_truth_does():
    study = study_of(outcomes(20, 2, 30), [], calibrated=10)
    assert decided(compared(study)) == ("withheld", "judge_untrusted")
    assert decided(compared(study, judge="truth")) == ("significant", "scored")


def test_a_judge_that_is_one_of_the_systems_is_self_evaluation():
    found = report(contest(20, 2, 30, model="vendor/new_1.5"), compare=SYSTEMS)
    assert (found.judges["judge"].verdict, decided(found.comparison)) == (
        "trustworthy",
        ("withheld", "self_evaluation"),
    )
    assert (found.comparison.self_evaluation, found.notes[0].code) == (True, "self_evaluation")


@pytest.mark.parametrize(
    ("labels", "plain"),
    [
        (("fail", "PASS", "partial"), "PASS"),
        (("bad", "good"), "good"),
        (("不合格", "合格"), "合格"),
        (("no", "yes"), None),
        (("0", "1"), None),
        (("false", "true"), None),
        (("poor", "good", "excellent"), None),
        (("good", "acceptable"), None),
    ],
)
def test_success_is_assumed_only_where_it_is_plain(labels, plain):
    assert plain_success(Scale(labels)) == plain_success(Scale(labels, ordinal=True)) == plain


def test_success_is_asked_for_and_then_named():
    cases = [CaseRow(f"c{i}", {}, "", SYSTEMS[i // 20], f"t{i % 20}") for i in range(40)]
    study = Study.from_rows(Scale(("no", "yes")), cases, rows_of("ann", "human", ["no"] * 20 + ["yes"] * 20))
    with pytest.raises(Refusal) as refused:
        compared(study, judge="human")
    assert refused.value.code == "success_unclear"
    assert "better than old, with “yes” as success" in compared(study, judge="human", success="YES").text


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"judge": "nobody"}, "unknown_judge"),
        ({"compare": ("old", "newer")}, "unknown_system"),
        ({"compare": ("old", "old")}, "same_system"),
        ({"compare": SYSTEMS, "success": "ok"}, "success_off_scale"),
        ({"compare": SYSTEMS, "success": "unknown"}, "success_off_scale"),
        ({"compare": SYSTEMS, "judge": "human"}, "no_paired_task"),
        ({"seed": -1}, "seed_negative"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, code):
    with pytest.raises(Refusal) as refused:
        report(study_of(outcomes(3, 0, 26), []), **options)
    assert refused.value.code == code


def test_several_judges_need_one_named_to_compare():
    with pytest.raises(Refusal) as refused:
        report(table_study([[5, 0], [0, 5]], more=rows_of("other", "judge", "ab")), compare=("x", "y"))
    assert refused.value.code == "scorer_unclear"
