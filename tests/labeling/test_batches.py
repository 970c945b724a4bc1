"""Which batch arriving cases join, and that the queue gives each its turn."""

import random
from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import labels, queue, routing
from tests import build

pytestmark = pytest.mark.django_db


def add(project, prefix, count=3, **how):
    build.add_cases(project, [{"name": f"{prefix}{n}", "text": f"{prefix} {n}"} for n in range(count)], **how)


def batches(project):
    """The first letters of each batch's cases, earliest batch first."""
    found = {}
    for batch, name in project.cases.order_by("pk").values_list("batch", "name"):
        found.setdefault(batch, set()).add(name[0])
    return ["".join(sorted(letters)) for letters in found.values()]


def served(member, count):
    names = []
    for _ in range(count):
        member.project.refresh_from_db()
        case = queue.claim(member).case
        labels.record(member, case.key, "pass")
        names.append(case.name)
    return names


def test_a_batch_is_open_until_its_first_label_or_for_a_week():
    project = build.project()
    member = build.member(project)
    add(project, "a")
    add(project, "b")
    build.label(member, {"a0": "pass"})
    add(project, "c")
    build.label(member, {"a1": "pass"})
    add(project, "d")
    build.label(member, {"d0": "pass"})
    add(project, "e")
    project.batches.update(open_until=timezone.now() - timedelta(seconds=1))
    add(project, "f")
    assert batches(project) == ["ab", "cd", "e", "f"]
    assert len(set(project.batches.values_list("name", flat=True))) == 3


FILES = {
    "cases": {"cases": [CaseRow(f"a{n}", {"text": f"Text {n}"}) for n in range(6)]},
    "human": {"rows": [LabelRow(f"a{n}", "ann", "human", "pass") for n in range(2)]},
    "judge": {"rows": [LabelRow(f"a{n}", "qwen", "judge", "pass") for n in range(6)]},
}


@pytest.mark.parametrize("order", list(permutations(FILES)), ids="-".join)
def test_the_files_of_one_study_make_one_batch_in_any_order(order):
    project = build.project()
    for name in order:
        build.imported(project, **FILES[name])
    assert set(project.cases.values_list("batch", flat=True)) == {None}


def test_a_judges_first_labels_do_not_bring_cases_into_a_batch_that_was_labelled_at_the_desk():
    project = build.project(cases=3)
    build.label(build.member(project), {"c0": "pass"})
    build.judge(project, "qwen", dict.fromkeys(["c0", "c1", "c2", "d0"], "pass"))
    assert batches(project) == ["c", "d"]


def test_a_name_overrides_the_rule_and_unnamed_cases_never_join_a_named_batch():
    project = build.project()
    add(project, "a", batch="may")
    build.label(build.member(project), {"a0": "pass"})
    add(project, "b", batch="may")
    add(project, "c", batch="june")
    add(project, "d")
    build.add_cases(project, [{"name": "e", "text": "Own", "batch": "may"}], batch="june")
    assert batches(project) == ["abe", "c", "d"]


def test_a_files_batches_are_made_in_their_own_order():
    project = build.project()
    build.add_cases(project, [{"name": name, "batch": name} for name in ("week 10", "week 9", "first")])
    assert list(project.batches.order_by("pk").values_list("name", flat=True)) == ["week 9", "week 10"]


@pytest.mark.parametrize("name", ["two\nlines", "x" * 256])
def test_a_bad_name_stores_nothing(name):
    project = build.project()
    with pytest.raises(Refusal) as refused:
        add(project, "a", batch=name)
    assert (refused.value.code, project.stored_cases.count()) == ("batch_name", 0)


def test_a_small_batch_beside_a_large_one_gets_twenty_random_cases_first():
    project = build.project(cases=1000)
    member = build.member(project)
    served(member, 20)
    add(project, "d", 25)
    add(project, "e", 25)
    by_draw = project.cases.exclude(batch=None).order_by("draw").values_list("name", flat=True)
    queue.prefer(project, list(project.cases.order_by("-draw").values_list("pk", flat=True)))
    queue.prefer(project, [])
    assert served(member, 20) == list(by_draw[:20])
    assert sum(name[0] == "c" for name in served(member, 10)) >= 8


@pytest.mark.once
def test_spot_checks_displace_the_case_that_was_left_on_the_desk_and_its_label_still_counts():
    project = build.project()
    member = build.member(project)
    add(project, "a", 40)
    served(member, 21)
    left = queue.claim(member).case
    add(project, "b", 30)
    member.project.refresh_from_db()
    check = queue.claim(member).case
    assert (left.name[0], check.name[0]) == ("a", "b") and queue.claim(member).case == check
    assert labels.record(member, left.key, "pass") is labels.Fate.COUNTS
    labels.withdraw(member, left.key)
    assert queue.claim(member).case == left


@pytest.mark.once
def test_spot_checks_also_displace_a_further_case_that_was_asked_of_an_earlier_batch():
    project = build.project()
    member = build.member(project)
    add(project, "a", 40)
    served(member, 21)
    queue.advance(project, None, 5)
    served(member, 1)
    assert queue.claim(member).case.name[0] == "a"
    add(project, "b", 30)
    member.project.refresh_from_db()
    assert {name[0] for name in served(member, 20)} == {"b"}


@pytest.mark.parametrize("seed", range(4))
def test_the_cases_advanced_are_a_batchs_first_by_draw_wherever_they_stand_in_the_queue(seed):
    rng, project = random.Random(seed), build.project()
    member = build.member(project)
    add(project, "a", 60)
    served(member, 3)
    add(project, "b", 60)
    pks = list(project.cases.values_list("pk", flat=True))
    for _ in range(12):
        queue.prefer(project, rng.sample(pks, rng.choice([0, 40])))
        routing.send(project, rng.sample(pks, 8))
        served(member, 4)
        batch, count = rng.choice([None, None, project.batches.get().pk]), rng.choice([1, 5, 25, 100])
        waiting = [case for case in project.cases.all() if case.batch_id == batch and (case.routed or not case.votes)]
        queue.advance(project, batch, count)
        ahead = [case for case in project.cases.filter(position__lte=-(2**61)).order_by("position") if case in waiting]
        assert ahead == sorted(waiting, key=lambda case: case.draw)[:count]
