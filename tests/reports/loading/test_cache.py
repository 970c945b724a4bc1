import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from django.db import transaction

from calibration import states
from calibration.models import JudgeLabel
from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import log, projects
from labeling.models import Ending, HumanLabel
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import load_study
from reports.loading.weighing import weight
from reports.sampling import guidance
from server.transfer import undoing
from tests import build

pytestmark = pytest.mark.django_db


def test_only_an_act_that_may_rewrite_cases_has_them_read_again():
    project = build.project(cases=3)
    member = build.member(project)
    cases = load_study(project.asked[0]).study.cases
    build.label(member, {"c0": "pass"})
    log.record(project, "admin", "exported", what="labels")
    log.record(project, "admin", "undo_confirmed", number=1)
    assert load_study(project.asked[0]).study.cases is cases
    log.record(project, "admin", "import_undone", number=1)
    assert load_study(project.asked[0]).study.cases is not cases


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
    monkeypatch.setattr(cache, "_shelves", {})


def test_the_log_is_counted_on_from_the_last_entry_unless_that_is_gone(monkeypatch):
    project, acts, read = build.project(cases=1), cache._acts, []
    cache.revision(project)
    monkeypatch.setattr(cache, "_acts", lambda *asked: read.append(acts(*asked)) or read[-1])
    with transaction.atomic():
        log.record(project, "admin", "import_undone", number=1)
        cache.revision(project)
        assert [sum(row.number for row in rows) for rows in read] == [2]
        transaction.set_rollback(True)
    for action in ("rubric_revised", "imported", "import_undone"):
        log.record(project, "admin", action, updated=0)
        warm = cache.revision(project)
        with monkeypatch.context() as cold:
            forget(cold)
            assert warm == cache.revision(project)


def test_projects_are_kept_while_they_fit_and_the_least_lately_used_goes_first(monkeypatch):
    forget(monkeypatch)
    made = []

    def ask(*projects):
        for project in projects:
            at = cache.Revision(project, *(1, None) * 3)
            cache.kept(at, "array", lambda project=project: made.append(project) or {"a": [np.zeros(1000, bool)]})

    monkeypatch.setattr(cache, "MAX_BYTES", 11 * weight({"a": [np.zeros(1000, bool)]}, set()))
    ask(*range(12), *range(12), 0, 12, 0, 1)
    assert made == [*range(12), 12, 1]


def test_after_new_cases_only_theirs_are_read_and_copies_are_found_among_the_old(monkeypatch):
    project, parsed = build.project(cases=50), []
    load_study(project.asked[0])
    monkeypatch.setattr("reports.loading.pool.from_json", lambda text, **_: parsed.append(text) or json.loads(text))
    build.add_cases(project, [{"name": "a", "text": "Text number 7.", "truth": "fail"}])
    study = load_study(project.asked[0]).study
    assert "".join(parsed).count("Text number") == 1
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
    assert sum(before != after for before, after in pairwise(seen)) >= 6


def assert_fresh(project, monkeypatch):
    def read():
        loaded = load_study(project.asked[0])
        lengths = [own.evidence.lengths.tolist() for own in loaded.standings.values()]
        return fingerprint(loaded.study), loaded.pool.pks.tolist(), loaded.pool.by_pk.tolist(), lengths

    warm = read()
    with monkeypatch.context() as cold:
        forget(cold)
        assert warm == read()
    return warm


class Acts:
    """Each public method changes the project by chance."""

    def __init__(self, seed):
        self._rng, self._project = random.Random(seed), build.project(cases=30)
        self._person = build.member(self._project)
        self._version = build.askable(self._project, "asked")
        build.judge(self._project, "filed", {f"c{n}": ("pass", "fail")[n % 2] for n in range(30)})

    def _some(self, cases, most=4):
        names = sorted(cases.values_list("name", flat=True))
        return self._rng.sample(names, min(most, len(names)))

    def _label(self, case, rater, kind, **more):
        answers = ["pass", "fail", *["maybe", "unsure"] * (kind == "judge")]
        return LabelRow(case, rater, kind, self._rng.choice(answers), **more)

    def feed(self):
        rng = self._rng
        slices = {"typology": rng.choice(["", "b", "a"]), "cluster": rng.choice(["", "", f"k{rng.randrange(9)}"])}
        names = [f"{rng.choice('ac中😀')}{rng.randrange(10**6)}" for _ in range(3)]
        cases = [CaseRow(name, {"text": f"Text number {rng.randrange(60)}."}, **slices) for name in names]
        rows = [self._label(name, "filed", "judge", confidence=rng.choice([None, rng.random()])) for name in names[1:]]
        rows += [self._label(names[0], "key", "truth"), self._label(names[1], "ann", "human")]
        build.imported(self._project, cases, rows, batch=rng.choice(["", "week 2", "week 1"]))

    def upload_judge_labels(self):
        rows = [self._label(name, "filed", "judge") for name in self._some(self._project.cases)]
        build.imported(self._project, rows=rows, replace=True)

    def mark_as_spent(self):
        stored = JudgeLabel.objects.filter(version__judge__name="filed", version__state="in_force", spent=False)
        own = stored.order_by("case__name").values_list("case__name", "value", "confidence")[:1]
        rows = [LabelRow(case, "filed", "judge", said, spent=True, confidence=sure) for case, said, sure in own]
        build.imported(self._project, rows=rows)

    def upload_human_labels(self):
        rows = [self._label(name, "ann", "human") for name in self._some(self._project.cases)]
        build.imported(self._project, rows=rows, replace=True)

    def correct_a_case(self):
        cases = [CaseRow(name, {}, typology="other") for name in self._some(self._project.cases, 1)]
        build.imported(self._project, cases, replace=True)

    def undo(self):
        undoing.undo(self._project, self._project.imports.filter(undone=None).latest("number").number, "test")

    def run(self):
        names = self._some(self._project.cases.exclude(judge_labels__version=self._version), 20)
        JudgeLabel.objects.bulk_create(
            JudgeLabel(version=self._version, case=case, value=self._rng.choice(["pass", "fail"]))
            for case in self._project.cases.filter(name__in=names)
        )
        states.promote(self._version, "test")

    def label(self):
        build.label(self._person, dict.fromkeys(self._some(self._project.cases.filter(votes=0), 2), "fail"))

    def withdraw(self):
        last = HumanLabel.objects.filter(superseded=None).order_by("pk").values("pk")[:1]
        HumanLabel.objects.filter(pk__in=last).end(Ending.WITHDRAWN)

    def guide(self):
        guidance.turn_on(self._project, "test")


@pytest.mark.parametrize("seed", range(int(os.environ.get("KAPPADESK_CACHE_STUDIES", "1"))))
def test_after_any_sequence_of_acts_the_study_that_was_kept_equals_one_read_afresh(seed, monkeypatch):
    acts, rng = Acts(seed), random.Random(seed)
    names = [name for name in vars(Acts) if not name.startswith("_")] + ["feed", "feed", "run", "label"]
    seen = [assert_fresh(acts._project, monkeypatch)]
    for name in rng.sample(names, len(names)) + rng.sample(names, len(names) // 2):
        with suppress(Refusal):
            getattr(acts, name)()
        acts._project.refresh_from_db()
        seen.append(assert_fresh(acts._project, monkeypatch))
    assert sum(before != after for before, after in pairwise(seen)) > len(seen) / 2


@pytest.mark.parametrize("cases", [4, 50])
def test_labels_that_commit_late_or_that_an_older_snapshot_lacks_are_noticed(cases, monkeypatch):
    project = build.project(cases=cases)
    version = build.judge(project, "qwen", {f"c{n}": "pass" for n in range(cases)})
    build.label(build.member(project), {"c0": "pass", "c1": "fail", "c2": "pass"})
    for labels in (version.labels.order_by("pk"), project.human_labels.order_by("pk")):
        first, newest = labels.first(), labels.last()
        labels.filter(pk=first.pk).delete()
        forget(monkeypatch)
        seen = [assert_fresh(project, monkeypatch)]
        first.save()
        seen.append(assert_fresh(project, monkeypatch))
        newest.delete()
        seen.append(assert_fresh(project, monkeypatch))
        assert seen[0] != seen[1] != seen[2]
