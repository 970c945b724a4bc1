"""Small, seeded runs of `benchmarks.gate`. Their limits leave room for the few studies that each can afford."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks import gate
from benchmarks.looks import (
    FIRST_LOOK,
    clustered_run,
    dropping_run,
    false_alarms_fail,
    guided_run,
    kappa_when_false_alarms_fail,
    random_run,
)
from benchmarks.parts import sure_run
from benchmarks.simulation import World

TOP = World(5, 0.5, 0.59, "top", ordinal=True)


@pytest.mark.parametrize("world", [World(2, 0.5, 0.59), World(2, 0.9, 0.59), TOP])
def test_looking_after_every_label_seldom_certifies_a_judge_just_under_the_threshold(world):
    assert gate.ever(random_run, world, 80 if world.ordinal else 150).value <= 0.07


def test_the_best_of_twenty_weak_models_is_seldom_certified():
    weak = World(2, 0.9, 0.55)
    assert gate.best_of(weak, 20, 25, contenders=20).value <= 0.08 < gate.best_of(weak, 20, 16, contenders=1).value


def test_a_good_judge_is_certified_soon_even_if_a_few_replies_fail():
    failing = partial(dropping_run, how="failed", share=0.02, errors=False)
    without, with_them = (gate.labels(start, gate.EVEN, 25).mean() for start in (random_run, failing))
    assert without <= 110
    assert with_them <= 1.25 * without


@pytest.mark.parametrize(("how", "share"), [("excluded", 0.24), ("failed", 0.225), ("failed", 0.04)])
def test_errors_that_drop_out_do_not_certify_a_weak_judge(how, share):
    start = partial(dropping_run, how=how, share=share, errors=True)
    assert gate.ever(start, World(2, 0.5, 0.55), 60).value <= 0.1


def test_labels_needed_settles_most_studies():
    assert np.mean([done for _, done in gate.settled(gate.SKEWED, 80)]) >= 0.65


@pytest.mark.parametrize(
    ("start", "world"),
    [
        (partial(random_run, n=90), World(2, 0.5, 0.78)),
        (partial(random_run, n=70), replace(TOP, majority=0.2, kappa=0.85)),
        (partial(guided_run, n=80), World(2, 0.7, 0.82)),
        (partial(clustered_run, clusters=np.arange(90) // 2, repeats=0.7), World(2, 0.5, 0.88)),
        (partial(dropping_run, how="failed", share=0.03, errors=False, n=90), World(2, 0.5, 0.8)),
    ],
)
def test_the_shortcuts_find_the_look_that_trying_them_all_does(start, world):
    found = []
    for run in gate.runs(start, world, 4):
        slow = next(filter(run.certified, range(FIRST_LOOK, len(run.humans) + 1)), None)
        found.append(run.first_certified())
        assert found[-1] == (slow and pytest.approx(slow, abs=2))
    assert any(found)


def test_false_alarms_that_fail_seldom_earn_more_than_a_verdict_on_the_answered_cases():
    start, weak = partial(false_alarms_fail, share=0.04), World(2, 0.9, 0.55)
    assert gate.ever(gate.outright(start), weak, 40).value <= 0.05 < gate.ever(start, weak, 20).value
    assert kappa_when_false_alarms_fail(weak, 0.04) > 0.6


def test_a_part_of_a_judge_just_under_the_threshold_is_seldom_certified_and_that_of_a_good_one_soon():
    weak = [sure_run(World(2, 0.5, 0.59), np.random.default_rng(study)) for study in range(40)]
    assert sum(bool(run.first_certified()) for run in weak) <= 1
    good = sure_run(World(2, 0.5, 0.95), np.random.default_rng(0), share=0.6, rest=0.01)
    assert good.first_certified() == next(filter(good.certified, range(FIRST_LOOK, 200)))


def test_the_summary_counts_a_figure_that_is_only_just_past_its_limit():
    figures = [gate.Figure(value, 0.005, ".1%", most=0.05) for value in (0.05, 0.055, 0.07)]
    assert [str(each) for each in figures] == ["5.0% ± 0.5%", "5.5% ± 0.5% past", "7.0% ± 0.5% MISSED"]
    assert gate.summary(figures) == "Figures past their limit: 2. Of those, by over two standard errors: 1."
