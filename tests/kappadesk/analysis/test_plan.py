from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score

from benchmarks.simulation import World, guided, reveal, study_of
from kappadesk.analysis.plan import guided_order, make_plan, plan_for
from kappadesk.study.cases import NONE, Column
from kappadesk.study.design import case_weights, holds_pool
from kappadesk.study.humans import Humans
from kappadesk.study.pairing import Pairing
from kappadesk.study.rows import CaseRow
from kappadesk.study.study import Judge, Study
from tests.kappadesk.studies import AB, report, rows_of


def pool_of(classes=2, majority=0.9, size=3000, shared=0.5, errors="chance", kappa=0.8):
    return study_of(classes, *World(classes, majority, kappa, errors).pool(size, shared, np.random.default_rng(0)))


def sampled(pool, n=150, earlier=0, seed=0):
    plan, order = guided(pool, np.random.default_rng(seed), earlier)
    return reveal(pool, order[:n], plan)


def test_the_plan_seeks_out_rare_and_disputed_cases():
    plan = make_plan(reveal(pool_of(), np.arange(0)))
    sizes = np.bincount(plan.stratum.codes)
    assert len(sizes) == 4
    assert plan.shares[sizes.argmax()] < 0.7 < sizes.max() / sizes.sum()
    assert plan.ratio > 1.8
    assert make_plan(reveal(pool_of(majority=0.5, shared=1), np.arange(0))).ratio < 1.1


def test_there_is_no_plan_without_judges_that_divide_the_pool():
    pool = pool_of(size=100)
    for labels in (np.zeros(100, int), np.where(np.arange(100) < 50, NONE, pool.judges[0].labels)):
        assert make_plan(replace(pool, judges=(Judge("j", labels),))) is None


def test_many_classes_make_few_strata():
    assert len(make_plan(pool_of(classes=40, majority=0.6)).shares) <= 25


def test_every_stretch_of_the_order_has_the_same_mix():
    plan, order = guided(pool_of(size=20_000), np.random.default_rng(0), earlier=200)
    strata = plan.stratum.codes[order[200:1200]]
    assert sorted(order) == list(range(20_000))
    for stretch in strata.reshape(-1, 50):
        assert np.bincount(stretch) == approx(50 * plan.shares, abs=2)
    common = strata == plan.shares.argmax()
    assert all(abs(np.corrcoef(common[:-lag], common[lag:])[0, 1]) < 0.15 for lag in range(1, 30))


def test_weighted_figures_match_scikit_learn():
    study = sampled(pool_of(classes=3), earlier=40)
    at, found = study.humans.seen, report(study)
    human, weights = study.reference[at], case_weights(study)[at]
    assert weights.sum() == approx(3000)
    for judge in study.judges:
        figures, labels = found.judges[judge.name].human, judge.labels[at]
        assert (figures.n, figures.matrix) == (150, confusion_matrix(human, labels).tolist())
        assert figures.kappa == approx(cohen_kappa_score(human, labels, sample_weight=weights))
        assert figures.weighted_matrix == approx(confusion_matrix(human, labels, sample_weight=weights))
        assert [one.recall for one in figures.classes.values()] == approx(
            recall_score(human, labels, average=None, sample_weight=weights)
        )
    assert not found.between_judges[0].agreement.weighted


def test_estimates_are_unbiased_for_a_judge_that_the_plan_never_saw():
    pool, rng = pool_of(), np.random.default_rng(5)
    late = Judge("late", World(2, 0.9, 0.7).judge(pool.reference, rng))
    found = [report(replace(sampled(pool, seed=seed), judges=(late,))).judges["late"] for seed in range(60)]
    assert np.mean([judge.human.kappa for judge in found]) == approx(
        cohen_kappa_score(pool.reference, late.labels), abs=0.03
    )
    rates = [judge.rates["class 1"] for judge in found]
    assert np.mean([rate.corrected for rate in rates]) == approx(pool.reference.mean(), abs=0.007)
    assert np.mean([rate.ci95[0] <= pool.reference.mean() <= rate.ci95[1] for rate in rates]) >= 0.9


def test_misses_that_could_hide_in_the_large_stratum_leave_a_class_unproven():
    perfect = pool_of(majority=0.98, kappa=1, shared=1)
    judge = report(sampled(perfect, 80)).judges["judge 1"]
    assert (judge.human.kappa, judge.verdict) == (1, "gated")
    assert judge.human.classes["class 1"].support >= 10
    assert judge.human.classes["class 1"].status == "unproven"


def test_a_large_stratum_with_no_labels_cannot_be_vouched_for():
    pool = pool_of(majority=0.5, kappa=1)
    study = reveal(pool, np.arange(200))
    halves = replace(study.cases, stratum=Column.of(["old"] * 1500 + ["new"] * 1500))
    found = report(replace(study, cases=halves))
    assert (found.judges["judge 1"].verdict, "unsampled_strata" in [note.code for note in found.notes]) == (
        "gated",
        True,
    )


def test_labelling_the_whole_pool_ends_the_weighting():
    pool = pool_of(size=300)
    assert (
        report(sampled(pool, 300)).to_dict()["judges"]["judge 1"]["human"]
        == report(pool).to_dict()["judges"]["judge 1"]["human"]
    )


@pytest.mark.parametrize("columns", [("stratum", "weight"), ("weight",)])
def test_the_sample_alone_gives_the_pools_kappa_by_its_weights(columns):
    study = sampled(pool_of())
    at = np.flatnonzero(study.humans.seen)
    given = {"stratum": np.array(study.cases.stratum.texts())[at].tolist(), "weight": case_weights(study)[at].tolist()}
    cases = [CaseRow(f"c{i}", {}, **{name: given[name][i] for name in columns}) for i in range(len(at))]
    names = np.array(study.scale.labels)
    rows = rows_of("ann", "human", names[study.reference[at]]) + rows_of(
        "judge 1", "judge", names[study.judges[0].labels[at]]
    )
    alone = Study.from_rows(study.scale, cases, rows)
    found, whole = (report(one).judges["judge 1"] for one in (alone, study))
    assert found.human.kappa == approx(whole.human.kappa)
    assert found.rates["class 1"].corrected == approx(whole.rates["class 1"].corrected)
    assert found.human.safe_lower <= whole.human.safe_lower + 0.02
    assert (holds_pool(study), holds_pool(alone)) == (True, False)


def test_a_renewed_plan_only_splits_strata():
    pool = pool_of()
    first = make_plan(replace(pool, judges=pool.judges[:1]))
    earlier = Column(np.where(np.arange(3000) < 2500, first.stratum.codes, NONE), first.stratum.names)
    renewed = make_plan(replace(pool, cases=replace(pool.cases, stratum=earlier))).stratum
    assert len(renewed.names) > len(earlier.names) + 1
    assert all(len(set(earlier.codes[renewed.codes == code])) == 1 for code in range(len(renewed.names)))


def test_the_interval_keeps_a_width_when_every_stratum_is_pure():
    pool = pool_of(kappa=1, shared=1)
    low, high = report(sampled(pool, 60)).judges["judge 1"].human.ci95
    assert low < 0.9 < high == 1


def skewed_criteria(shares, rng, size=4000):
    """Studies of the same cases, each with one judge of its own, and what people would say of each case."""
    cases, studies, people = [CaseRow(f"c{n:04}", {}) for n in range(size)], {}, {}
    for name, share in shares.items():
        people[name] = (rng.random(size) < share).astype(np.int16)
        said = np.where(rng.random(size) < 0.8, people[name], rng.random(size) < share).astype(np.int16)
        studies[name] = replace(Study.from_rows(AB, cases, []), judges=(Judge("judge", said),))
    return studies, people


def test_one_guided_sample_weighs_every_criterion_rightly():
    rng = np.random.default_rng(0)
    studies, people = skewed_criteria({"safe": 0.05, "faithful": 0.1, "even": 0.5}, rng)
    plan = plan_for(studies)
    assert min(plan.ratios["safe"], plan.ratios["faithful"]) > 1.25 and plan.ratio == plan.ratios["even"] < 1
    errors = {name: [] for name in studies}
    for seed in range(60):
        drawn = guided_order(plan.stratum.codes, plan.shares, rng.permutation(4000), seed)[:300]
        for name, study in studies.items():
            cases, given, (judge,) = plan.apply(study.cases), np.full(4000, -1, np.int16), study.judges
            given[drawn] = people[name][drawn]
            pairs = (
                Pairing(replace(study, cases=cases, humans=Humans.of_one(AB, cases, given))).with_humans(judge).pairs
            )
            estimate = cohen_kappa_score(pairs.first, pairs.second, sample_weight=pairs.weights)
            errors[name].append(estimate - cohen_kappa_score(people[name], judge.labels))
    assert [name for name, own in errors.items() if abs(np.mean(own)) > 0.025] == []


def test_a_criterion_with_no_judge_is_said_to_pay_for_the_others_plan():
    studies, _ = skewed_criteria({"safe": 0.05, "new": 0.5}, np.random.default_rng(0))
    plan = plan_for(studies | {"new": replace(studies["new"], judges=())})
    assert plan.ratios["safe"] > 1.25 and plan.ratios["new"] < 1
