from dataclasses import replace

import numpy as np

from benchmarks.looks import random_run
from benchmarks.simulation import World
from kappadesk.analysis.budget import budget
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import Scale

POLICY = Policy()
SCALE, EVEN = Scale(("pass", "fail")), {"pass": 500, "fail": 500}


def test_most_fair_judges_pass_within_the_range():
    stated = budget(SCALE, POLICY, EVEN)
    taken = [random_run(World(2, 0.5, 0.75), np.random.default_rng(seed)).first_certified() for seed in range(20)]
    assert stated.low < np.median(taken) < stated.high
    assert np.mean(np.array(taken) <= stated.high) >= 0.7


def test_whatever_makes_a_verdict_harder_raises_the_budget():
    harder = [
        budget(SCALE, POLICY, {"pass": 900, "fail": 100}),
        budget(SCALE, POLICY, EVEN, tried=20),
        budget(SCALE, replace(POLICY, min_kappa=0.8), EVEN),
        budget(SCALE, replace(POLICY, min_labels=400), EVEN),
        budget(SCALE, replace(POLICY, proven_recall={"fail": 0.9}), EVEN),
    ]
    assert all(each.high > budget(SCALE, POLICY, EVEN).high for each in harder)
