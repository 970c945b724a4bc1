import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from labeling import log, projects
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import load_study
from server.transfer import undoing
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


def forget(monkeypatch):
    monkeypatch.setattr(cache, "_until_any_act", cache._Shelf())
    monkeypatch.setattr(cache, "_until_an_edit", cache._Shelf())


def test_after_new_cases_only_theirs_are_read_and_copies_are_found_among_the_old(monkeypatch):
    project, parsed = build.project(cases=50), []
    load_study(project.asked[0])
    monkeypatch.setattr("reports.loading.pool.from_json", lambda body: parsed.append(body) or json.loads(body))
    build.add_cases(project, [{"name": "a", "text": "Text number 7.", "truth": "fail"}])
    study = load_study(project.asked[0]).study
    assert len(parsed) == 1
    assert study.cases.copy_of.texts() == ["a" if name in ("a", "c7") else "" for name in study.cases.ids]
    assert study.truth.tolist() == [1] + [-1] * 50


def test_after_every_act_the_study_is_that_of_a_cold_load(monkeypatch):
    project = build.project(cases=4)

    def add(name, text, **more):
        build.add_cases(project, [{"name": name, "text": text, **more}], replace=True)

    def undo():
        undoing.undo(project, project.imports.filter(undone=None).latest("number").number, "test")

    def edit_while_hidden():
        projects.set_fields(project, ["note"], "test")
        add("c2", "Text number 3.")
        projects.set_fields(project, ["text"], "test")

    seen = []
    for act in (
        lambda: add("b", "Text number 1.", truth="pass"),
        lambda: add("b", "Text number 0."),
        undo,
        lambda: add("b", "Text number 1.", truth="fail"),
        lambda: add("a", "Another.", note="Only here.", truth="pass"),
        lambda: (undo(), add("a", "Text number 2.", note="Only here.", truth="fail")),
        lambda: projects.set_fields(project, ["text", "note"], "test"),
        lambda: projects.set_fields(project, ["text"], "test"),
        edit_while_hidden,
    ):
        seen.append(fingerprint(load_study(project.asked[0]).study))
        act()
        warm = fingerprint(load_study(project.asked[0]).study)
        with monkeypatch.context() as cold:
            forget(cold)
            assert warm == fingerprint(load_study(project.asked[0]).study)
    assert len(set(seen)) >= 6


def test_an_older_snapshot_gets_its_own_cases_and_other_cases_are_read_anew():
    at, asked = cache.revision(build.project()), []

    def doubled(*pks):
        return cache.by_case(at, "doubled", np.array(pks), lambda new: asked.append(new.tolist()) or 2 * new).tolist()

    assert [doubled(1, 2), doubled(1), doubled(1, 2, 3), doubled(1, 4)] == [[2, 4], [2], [2, 4, 6], [2, 8]]
    assert asked == [[1, 2], [3], [1, 4]]
