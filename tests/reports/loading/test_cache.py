import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from labeling import log
from reports.loading import cache
from reports.loading.studies import load_study
from tests import build

pytestmark = pytest.mark.django_db


def test_labels_keep_the_pool_and_any_act_that_is_not_known_to_be_harmless_drops_it():
    project = build.project(cases=3)
    member = build.member(project)
    pool = load_study(project.asked[0]).pool
    build.label(member, {"c0": "pass"})
    log.record(project, "admin", "exported", what="labels")
    assert load_study(project.asked[0]).pool is pool
    log.record(project, "admin", "token_made", name="ci", role=1)
    assert load_study(project.asked[0]).pool is not pool


def test_an_import_that_only_changes_stored_cases_shows_at_once():
    project = build.project(cases=2)
    load_study(project.asked[0])
    build.add_cases(project, [{"name": "c1", "typology": "mule", "truth": "fail"}])
    study = load_study(project.asked[0]).study
    assert (study.cases.typology.texts(), study.truth.tolist()) == (["", "mule"], [-1, 1])


def test_a_name_keeps_only_its_latest_state():
    at = cache.revision(build.project())
    made = iter(range(9))
    assert [cache.kept(at, "count", lambda: next(made), state) for state in "aaba"] == [0, 0, 1, 2]


def test_of_many_who_ask_at_once_one_makes_it():
    at, together, made = cache.revision(build.project()), threading.Barrier(4), []

    def ask(number):
        together.wait()
        return cache.kept(at, "slow", lambda: made.append(number) or (sum(range(300_000)) and number))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(ask, range(4))) == set(made)
    assert len(made) == 1
