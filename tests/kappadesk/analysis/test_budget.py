from dataclasses import replace

import numpy as np

from benchmarks.looks import random_run
from benchmarks.simulation import World, reveal, study_of
from kappadesk.analysis.budget import budget
from kappadesk.domain.policy import Policy

POLICY = Policy()


def unlabelled(world, judges=1):
    rng = np.random.default_rng(0)
    humans = world.humans(2000, rng)
    return reveal(study_of(world.classes, humans, [world.judge(humans, rng) for _ in range(judges)]), np.arange(0))


def test_most_fair_judges_pass_within_the_range():
    stated = budget(unlabelled(World(2, 0.5, 0.75)), POLICY)
    taken = [random_run(World(2, 0.5, 0.75), np.random.default_rng(seed)).first_certified() for seed in range(20)]
    assert stated.low < np.median(taken) < stated.high
    assert np.mean(np.array(taken) <= stated.high) >= 0.7


def test_whatever_makes_a_verdict_harder_raises_the_budget():
    even = unlabelled(World(2, 0.5, 0.8))
    harder = [
        budget(unlabelled(World(2, 0.9, 0.8)), POLICY),
        budget(unlabelled(World(2, 0.5, 0.8), judges=20), POLICY),
        budget(even, replace(POLICY, min_kappa=0.8)),
        budget(even, replace(POLICY, min_labels=400)),
        budget(even, replace(POLICY, proven_recall={"class 1": 0.9})),
    ]
    assert all(each.high > budget(even, POLICY).high for each in harder)
