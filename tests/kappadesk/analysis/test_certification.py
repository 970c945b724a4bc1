"""Which batches a verdict and its rates speak for, and the alarm."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import betabinom
from sklearn.metrics import cohen_kappa_score

from benchmarks import batches as benchmark
from benchmarks.simulation import World
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, Scale
from kappadesk.stats.alarm import _beta_binomial_tail
from kappadesk.study.design import case_weights
from kappadesk.study.rows import CaseRow, LabelRow, batches_in_order
from kappadesk.study.stored import study_from_dict, study_to_dict
from kappadesk.study.study import Study
from tests.kappadesk.studies import codes, judged, pairs_of, report

GOOD, SPOT = [[57, 3], [3, 57]], [[9, 1], [0, 10]]


def rows(*batches):
    """Each batch is a table of pairs, and how many more cases the judge alone gave each label."""
    cases, labels = [], []
    for number, (table, unlabelled) in enumerate(batches, 1):
        alone = [(None, label) for label, count in zip("abcde", unlabelled, strict=False) for _ in range(count)]
        for place, (human, judge) in enumerate(pairs_of(table) + alone):
            cases.append(CaseRow(f"{number}-{place}", {}, batch=f"week {number}"))
            labels += [LabelRow(cases[-1].id, "judge", "judge", judge)]
            labels += [LabelRow(cases[-1].id, "ann", "human", human)] if human else []
    return cases, labels


def study(*batches, ordinal=False):
    return Study.from_rows(Scale(tuple("abcde"[: len(batches[0][0])]), ordinal), *rows(*batches))


def states(judge):
    return [batch.state for batch in judge.batches.values()]


def test_later_cases_change_the_headline_and_no_figure():
    before, after = judged(study((GOOD, [40, 40]))), judged(study((GOOD, [40, 40]), ([[3]], [4997])))
    assert (after.verdict, after.unchecked, states(after)) == ("trustworthy", 5000, ["checked", "unchecked"])
    assert (after.rates, after.human.ci95, after.human.safe_lower) == (
        before.rates,
        before.human.ci95,
        before.human.safe_lower,
    )
    assert "5,000 cases are unchecked" in after.headline
    assert (after.spot_check.batch, after.spot_check.step, after.spot_check.count) == ("week 2", "label", 17)
    late = after.batches["week 2"]
    assert (late.size, late.labelled, late.rates, late.judge_rates) == (5000, 3, {}, {"a": 1, "b": 0})


def test_a_later_batch_is_checked_by_its_whole_spot_check_or_by_all_its_cases():
    short, whole, tiny = [[10, 0], [0, 9]], [[10, 0], [0, 10]], [[1, 0], [0, 1]]
    batches = study((GOOD, []), (short, [90]), (whole, [90]), (tiny, []), (tiny, [1]))
    found = judged(batches)
    assert (states(found), found.unchecked) == (["checked", "unchecked", "checked", "checked", "unchecked"], 112)
    assert (found.spot_check.batch, found.spot_check.count) == ("week 2", 1) and found.batches["week 2"].rates
    assert codes(judged(batches, batch="week 2")) == ["unchecked"]


@pytest.mark.parametrize("each", [1, 2])
def test_cases_to_which_the_question_does_not_apply_are_no_part_of_a_spot_check(each):
    cases, labels = rows((GOOD, []), ([[each, 0], [0, each]], [80]))
    outside = 20 - 2 * each
    for number in range(outside):
        cases.append(CaseRow(f"x{number}", {}, batch="week 2"))
        labels += [LabelRow(f"x{number}", kind, kind, NOT_APPLICABLE) for kind in ("judge", "human")]
    found = judged(Study.from_rows(Scale(("a", "b")), cases, labels))
    assert states(found) == ["checked", "unchecked"]
    assert (found.spot_check.step, found.spot_check.seen, found.spot_check.count) == ("label", 2 * each, outside)
    assert f"leaves out {outside} cases" in found.spot_check.text


def test_a_batch_that_the_verdict_rests_on_needs_no_spot_check():
    found = judged(study(*[([[5, 0], [0, 5]], [20])] * 5))
    assert (found.verdict, len(found.rests_on), found.unchecked, found.spot_check) == ("trustworthy", 5, 0, None)


def test_spot_checks_give_rates_by_size_and_their_small_n_never_gates():
    found = judged(study((GOOD, []), ([[3, 1], [0, 0]], [900, 96])))
    assert (found.verdict, found.rests_on, found.human.n) == ("trustworthy", ("week 1",), 120)
    assert found.rates["b"].human == approx(60 / 1120)
    assert found.batches["week 2"].rates["b"].ci95[1] > 0.5


def test_batches_too_small_to_pass_alone_are_weighted_in_one_table():
    tables = [([[12, 0], [1, 12]], [100]), ([[15, 0], [0, 15]], [200]), ([[20, 1], [0, 19]], [0, 250]), (SPOT, [9])]
    found = judged(study(*tables))
    pairs = [(*pair, (np.sum(t) + sum(more)) / np.sum(t)) for t, more in tables[:3] for pair in pairs_of(t)]
    human, judge, weight = zip(*pairs, strict=True)
    found_on = tables[: len(found.rests_on)]
    n = sum(np.sum(table) for table, _ in found_on)
    assert (found.verdict, 1 < len(found_on) < 4, found.human.n) == ("trustworthy", True, n)
    assert found.human.kappa == approx(cohen_kappa_score(human[:n], judge[:n], sample_weight=weight[:n]))


def test_a_few_labels_in_a_large_batch_ask_for_more_of_it_and_condemn_nothing():
    found = judged(study(([[35, 5], [5, 35]], [100]), ([[1, 1], [0, 2]], [2500, 2496])))
    assert (found.verdict, found.reasons[0].code, found.reasons[0].step) == ("gated", "too_few_labels", "label")
    assert 40 < found.labels_needed < 50


def test_a_broken_batch_ends_the_verdict_and_certification_starts_again_from_it():
    weeks = [(GOOD, []), (SPOT, [50]), ([[0, 10], [10, 0]], [])]
    found = judged(study(*weeks))
    assert (found.verdict, codes(found)[0], found.rests_on) == ("gated", "alarm", ("week 3",))
    assert states(found) == ["checked", "checked", "alarm"]
    assert "“week 3” raised an alarm" in found.headline

    mended = study(*weeks, (GOOD, [500, 500]))
    found = judged(mended)
    assert (found.verdict, found.rests_on, states(found)[2]) == ("trustworthy", ("week 3", "week 4"), "alarm")
    assert codes(judged(mended, batch="week 3")) == ["alarm"]


def test_batches_too_thin_to_be_checked_still_feed_the_alarm():
    assert codes(judged(study((GOOD, []), *[([[0, 2], [1, 0]], [50])] * 6)))[0] == "alarm"


def test_a_judge_that_stops_finding_a_rare_label_is_caught_though_it_seldom_disagrees():
    found = judged(study(([[260, 6], [4, 30]], []), ([[368, 0], [32, 0]], [])))
    assert (found.verdict, found.alarms[0].cause) == ("recalibrate", "kappa")


def test_errors_that_grow_on_an_ordinal_scale_are_caught_though_they_are_no_more_frequent():
    near = 20 * np.eye(5, dtype=int) + 6 * np.eye(5, k=1, dtype=int) + 6 * np.eye(5, k=-1, dtype=int)
    far = 20 * np.eye(5, dtype=int) + 24 * np.eye(5, k=4, dtype=int) + 24 * np.eye(5, k=-4, dtype=int)
    assert not judged(study((near, []), (near, []), ordinal=True)).alarms
    assert judged(study((near, []), (far, []), ordinal=True)).alarms[0].cause == "kappa"


def test_copies_of_one_mistake_raise_no_alarm():
    cases, labels = rows((GOOD, []), ([[0, 20], [0, 0]], []))
    copied = [case._replace(cluster="again") if case.batch == "week 2" else case for case in cases]
    assert not judged(Study.from_rows(Scale(("a", "b")), copied, labels)).alarms


def test_one_batchs_report_has_its_rates_and_gates_if_it_is_unchecked():
    three = study((GOOD, []), (SPOT, [80]), ([], [30]))
    checked, unchecked = (report(three, batch=name) for name in ("week 2", "week 3"))
    assert (checked.exit_code, unchecked.exit_code, codes(unchecked.judges["judge"])) == (0, 4, ["unchecked"])
    assert checked.judges["judge"].rates == judged(three).batches["week 2"].rates
    assert (checked.judges["judge"].unchecked, unchecked.judges["judge"].rates) == (0, {})
    with pytest.raises(Refusal) as refused:
        report(three, batch="week 9")
    assert refused.value.code == "no_such_batch"


def test_the_report_survives_any_row_order_freezing_and_a_sample_with_weights():
    weeks = [([[20, 1], [1, 18]], [100]), ([[30, 1], [1, 28]], [200]), (SPOT, [300])]
    whole, (cases, labels) = study(*weeks), rows(*weeks)
    expected = report(whole).to_dict()
    assert report(Study.from_rows(whole.scale, cases[::-1], labels[::-1])).to_dict() == expected
    assert report(study_from_dict(study_to_dict(whole))).to_dict() == expected
    weight = dict(zip(whole.cases.ids, case_weights(whole).tolist(), strict=True))
    sample = [case._replace(weight=weight[case.id]) for case in cases if weight[case.id]]
    alone = judged(Study.from_rows(whole.scale, sample, [label for label in labels if weight[label.case_id]]))
    assert alone.human.kappa == approx(judged(whole).human.kappa)
    assert [batch.size for batch in alone.batches.values()] == [140, 260, 320]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([{"batch": "w10"}, {"batch": "w9"}, {"batch": "first"}], ["first", "w9", "w10"]),
        ([{"batch": "may", "date": "2026-05-02"}, {"batch": "june", "date": "2026-06-01"}], ["may", "june"]),
        ([{"batch": "may", "date": "2026-05-02"}, {"batch": "june"}], ["june", "may"]),
        ([{"batch": "b", "batch_order": 1, "date": "2026-09-01"}, {"batch": "a", "batch_order": 2}], ["b", "a"]),
    ],
)
def test_the_order_of_a_files_batches(given, expected):
    assert batches_in_order([CaseRow(str(n), {}, **own) for n, own in enumerate(given)]) == expected


def test_the_alarm_is_seldom_false_and_soon_catches_a_fall():
    world, rng = World(2, 0.5, 0.8), np.random.default_rng(0)
    samples = [benchmark.first_passing_look(world, rng) for _ in range(15)]
    weeks = {
        kappa: [benchmark.week_of_alarm(sample, World(2, 0.5, kappa), rng) for sample in samples] for kappa in (0.8, 0)
    }
    assert np.isfinite(weeks[0.8]).sum() <= 2
    assert np.median(weeks[0]) <= 3


@pytest.mark.parametrize(
    "simulate", [benchmark.random_sample(200), benchmark.judged_in_part, benchmark.unequal_batches]
)
def test_corrected_rates_cover(simulate):
    covered, error, _ = benchmark.coverage(simulate, 150)
    assert covered >= 0.92
    assert abs(error) < 0.015


def test_a_rare_label_that_the_sample_missed_keeps_the_judges_share():
    rate = judged(study(([[50, 0], [0, 0]], [930, 20]))).rates["b"]
    assert (rate.human, rate.corrected, rate.ci95[0]) == (0, approx(0.02), 0)


def test_one_batch_at_chance_raises_the_alarm_at_once():
    certified = ([[40, 1], [1, 40]], [])
    assert codes(judged(study(certified, ([[5, 5], [5, 5]], [180]))))[0] == "alarm"
    assert judged(study(certified, ([[8, 2], [2, 8]], [180]))).verdict == "trustworthy"


def test_the_chance_of_a_collapse_is_the_beta_binomials():
    assert _beta_binomial_tail(7, 20, 3.5, 80) == approx(betabinom.sf(6, 20, 3.5, 80))


def without(how, count, *weeks):
    """The last week's first `count` disagreements drop out in this way."""
    cases, labels = rows(*weeks)
    said = {(row.case_id, row.kind): row.label for row in labels}
    last = [case.id for case in cases if case.batch == f"week {len(weeks)}" and (case.id, "human") in said]
    chosen = [case for case in last if said[case, "human"] != said[case, "judge"]][:count]
    for case in chosen:
        kind = "judge" if how == "no_judge_label" else "human"
        own = next(row for row in labels if (row.case_id, row.kind) == (case, kind))
        labels.remove(own)
        labels += {
            "tie": [own, own._replace(rater="bea", label=said[case, "judge"])],
            "cant_tell": [own._replace(label="unknown")],
            "ruled_out": [own, own._replace(rater="bea", label="unknown", adjudicated=True)],
            "returned": [own._replace(superseded=True)],
            "not_blind": [own._replace(blind=False)],
            "no_judge_label": [],
        }[how]
    return cases, labels


@pytest.mark.parametrize(
    ("how", "step"),
    [
        ("tie", "adjudicate"),
        ("cant_tell", "adjudicate"),
        ("ruled_out", "label"),
        ("returned", "label"),
        ("not_blind", "label_others"),
        ("no_judge_label", "run_judge"),
    ],
)
def test_spot_checks_that_drop_out_cannot_hide_an_alarm(how, step):
    hiding = judged(Study.from_rows(Scale(("a", "b")), *without(how, 12, (GOOD, []), ([[4, 6], [6, 4]], [80]))))
    assert (hiding.verdict, codes(hiding), hiding.reasons[0].step) == ("gated", ["spot_checks_uncounted"], step)
    assert (hiding.batches["week 2"].dropped, hiding.alarms) == ({how: 12}, ())
    assert "12 do not count." in hiding.reasons[0].text
    few = judged(Study.from_rows(Scale(("a", "b")), *without(how, 2, (GOOD, []), ([[9, 1], [1, 9]], [80]))))
    assert few.verdict == "trustworthy"


def test_spot_checks_that_can_never_count_are_answered_by_passing_the_gate_afresh():
    weeks = [(GOOD, []), ([[4, 6], [6, 4]], [])]
    cases, labels = without("ruled_out", 12, *weeks)
    more_cases, more_labels = rows(*weeks, (GOOD, [500, 500]))
    cases += [case for case in more_cases if case.batch == "week 3"]
    labels += [row for row in more_labels if row.case_id.startswith("3-")]
    found = judged(Study.from_rows(Scale(("a", "b")), cases, labels))
    assert (found.verdict, found.rests_on) == ("trustworthy", ("week 2", "week 3"))


def test_a_verdict_does_not_hold_for_a_broken_batch_among_those_that_it_rests_on():
    weeks = study(([[0, 10], [10, 0]], []), (GOOD, [500, 500]))
    found = judged(weeks)
    assert (found.verdict, found.refuting, states(found)) == ("trustworthy", ("week 1",), ["alarm", "checked"])
    assert "does not hold for the batch “week 1”" in found.headline
    assert [report(weeks, batch=name).exit_code for name in ("week 1", "week 2")] == [4, 0]


def test_batches_of_one_class_each_refute_nothing():
    found = judged(study(([[470, 30], [0, 0]], []), ([[0, 0], [30, 470]], [])))
    assert (found.verdict, found.refuting) == ("trustworthy", ())


def test_a_rate_allows_for_the_drawn_cases_that_people_could_not_settle():
    weeks = (GOOD, []), ([[32, 0], [8, 0]], [860])
    unsettled = judged(Study.from_rows(Scale(("a", "b")), *without("cant_tell", 8, *weeks))).batches["week 2"]
    settled = judged(study((GOOD, []), ([[32, 0], [0, 0]], [868]))).batches["week 2"]
    assert settled.rates["b"].ci95[1] < 8 / 40 < unsettled.rates["b"].ci95[1]
    assert unsettled.rates["a"].ci95[0] < 32 / 40 < settled.rates["a"].ci95[0]


def test_a_judge_that_was_not_run_on_a_labelled_batch_is_told_to_run_and_not_to_have_more_labelled():
    cases, labels = rows((GOOD, []), ([[26, 4], [4, 26]], [500]))
    labels = [row for row in labels if row.kind == "human" or row.case_id.startswith("2-")]
    found = judged(Study.from_rows(Scale(("a", "b")), cases, labels))
    assert (found.verdict, found.reasons[0].step, found.spot_check.step) == ("gated", "spot_check", "run_judge")
    assert "run the judge there" in found.reasons[0].text


def test_cases_that_went_back_to_the_queue_are_the_labels_needed():
    found = judged(Study.from_rows(Scale(("a", "b")), *without("returned", 16, ([[40, 8], [8, 40]], [900]))))
    assert (codes(found), found.labels_needed) == (["passed_over"], 16)


def test_the_next_look_is_never_under_the_policys_least():
    assert judged(study(([[11, 2], [2, 9]], [900]))).look_after == 26


def test_no_absurd_number_of_labels_is_advised():
    found = judged(study(([[20, 4], [6, 21]], [10])))
    assert (found.verdict, found.labels_needed, found.look_after) == ("gated", 51, 51)
    assert "label about 51 more cases, and look again. The project has only 10 left" in found.reasons[0].text


def test_a_number_that_a_small_sample_inflates_is_given_as_a_guess():
    found = judged(study(([[25, 5], [6, 24]], [900])))
    assert (found.labels_needed > 1000, found.look_after) == (True, 60)
    assert "label about 60 more cases, and look again" in found.reasons[0].text
    assert judged(study(([[250, 50], [60, 240]], [900]))).look_after is None
