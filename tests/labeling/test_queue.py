import random
import threading
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from labeling import blindness, criteria, labels, locking, many_rows, projects, queue, routing, team
from labeling.models import HumanLabel, Member, Project
from tests import build


def label_next(member, count, value="pass"):
    names = []
    while len(names) < count and (case := queue.claim(member).case):
        labels.record(member, case.key, value)
        names.append(case.name)
    return names


def test_the_order_follows_the_seed_and_not_the_file(db):
    rows = [{"name": f"c{number}", "text": "t"} for number in range(40)]
    orders = []
    for name, seed, given in (("a", 0, rows), ("b", 0, rows[::-1]), ("c", 1, rows)):
        project = build.project(name)
        Project.objects.filter(pk=project.pk).update(seed=seed)
        build.add_cases(project, given)
        orders.append(label_next(build.member(project), 40))
    assert orders[0] == orders[1] != orders[2]
    assert orders[0] != [row["name"] for row in rows]


def test_the_first_cases_are_a_fair_sample_of_a_sorted_file():
    firsts = [sorted(range(200), key=lambda n: queue.draw(seed, f"c{n}"))[:50] for seed in range(200)]
    share = sum(number < 100 for first in firsts for number in first) / (200 * 50)
    assert share == pytest.approx(0.5, abs=0.015)


def test_a_second_tab_shows_the_same_case_and_a_colleague_another(db):
    project = build.project(cases=10)
    projects.set_overlap(project, 0, 2, "test")
    first, second = build.member(project, "first"), build.member(project, "second")
    assert queue.claim(first).case == queue.claim(first).case != queue.claim(second).case


def test_held_cases_are_not_all_done_and_come_back_when_the_lease_ends(db):
    project = build.project(cases=3)
    projects.set_overlap(project, 0, 2, "test")
    *others, late = [build.member(project, f"person{number}") for number in range(4)]
    held = [queue.claim(other).case for other in others]
    assert queue.claim(late) == (None, 3)
    assert "3 cases are held by others" in build.client(late).get(f"{project.url}label/").text

    Member.objects.filter(pk=others[1].pk).update(holds_since=timezone.now() - queue.LEASE - timedelta(seconds=1))
    assert queue.claim(late).case == held[1]


def test_overlap_begins_with_the_second_annotator(db):
    project = build.project(cases=400)
    build.member(project, "admin")
    build.member(project, "first")
    assert not project.cases.filter(wanted=2).exists()
    build.member(project, "second")
    assert 55 < project.cases.filter(wanted=2).count() < 105


def test_a_case_that_wants_two_labels_goes_to_two_different_people(db):
    project = build.project(cases=6)
    projects.set_overlap(project, 100, 2, "test")
    people = [build.member(project, f"person{number}") for number in range(3)]
    assert [len(label_next(person, 99)) for person in people] == [6, 6, 0]


def test_raising_the_overlap_reopens_cases_behind_the_cursor(db):
    project = build.project(cases=5)
    projects.set_overlap(project, 0, 2, "test")
    first, second = build.member(project, "first"), build.member(project, "second")
    label_next(first, 99)
    assert queue.claim(second) == (None, 0)
    projects.set_overlap(project, 100, 2, "test")
    assert len(label_next(second, 99)) == 5


def test_a_large_projects_overlap_follows_later_and_takes_in_cases_labelled_meanwhile(db, monkeypatch):
    monkeypatch.setattr(queue, "MOST_IN_ONE_TURN", 4)
    project = build.project(cases=5)
    first, second = build.member(project, "first"), build.member(project, "second")
    projects.set_overlap(project, 100, 2, "test")
    assert len(label_next(first, 99)) == 5
    assert queue.claim(second) == (None, 0)
    criteria.requeue(project)
    assert Project.objects.get().requeues == 0
    assert len(label_next(second, 99)) == 5


def test_lifting_a_preference_puts_labelled_cases_back_in_their_places_too(db):
    project = build.project(cases=5)
    queue.prefer(project, list(project.cases.values_list("pk", flat=True)))
    label_next(build.member(project), 2)
    queue.prefer(project, [])
    assert all(case.position == case.draw for case in project.cases)


def test_preferred_cases_come_first_until_the_preference_is_lifted(db):
    project = build.project(cases=20)
    member = build.member(project)
    seeded = list(project.cases.order_by("draw"))
    queue.prefer(project, [seeded[9].pk, seeded[4].pk, seeded[7].pk])
    assert label_next(member, 2) == [seeded[9].name, seeded[4].name]
    queue.prefer(project, [])
    assert label_next(member, 1) == [seeded[0].name]


def test_the_queue_skips_cases_without_content_or_whose_answers_were_seen(db):
    project = build.project()
    _, seen, _ = build.add_cases(
        project, [{"name": "bare"}, {"name": "seen", "text": "a"}, {"name": "new", "text": "b"}]
    )
    member = build.member(project)
    blindness.show(member, [seen.pk], confirmed=True)
    assert label_next(member, 9) == ["new"]


def test_random_work_keeps_every_count_true(db):
    draws = random.Random(5)
    project = build.project(cases=12)
    projects.set_overlap(project, 50, 3, "test")
    people = [build.member(project, f"person{number}") for number in range(4)]
    for _ in range(150):
        person, value = draws.choice(people), draws.choice(["pass", "fail", "unknown"])
        last, move = labels.own(person).first(), draws.random()
        if last and move < 0.2:
            labels.withdraw(person, last.case.key)
        elif last and move < 0.4:
            labels.record(person, last.case.key, value, replaces=last.pk)
        else:
            label_next(person, 1, value)
    for person in people * 2:
        label_next(person, 99)
    project.refresh_from_db()
    standing = HumanLabel.objects.filter(superseded=None)
    counted = Counter(standing.values_list("case", flat=True))
    assert all(case.votes == case.wanted == counted[case.pk] for case in project.cases)
    assert project.labelled == standing.exclude(value="unknown").values("case").distinct().count()


@pytest.mark.parametrize(("overlap", "fields"), [(1, ["label"]), (2, ["label", "label2", "label3"])])
def test_eight_annotators_at_once_give_each_case_just_its_labels(transactional_db, overlap, fields):
    project = build.project(cases=200)
    for name in fields[1:]:
        build.criterion(project, name)
    projects.set_overlap(project, 100 * (overlap - 1), 2, "test")
    clients = {name: build.client(build.member(project, name)) for name in (f"person{n}" for n in range(8))}
    acknowledged, faults = [], []

    def work(name, client):
        try:
            page = client.get(f"{project.url}label/")
            while key := build.hidden(page, "case"):
                sent = {"case": key} | dict.fromkeys(fields, "pass")
                page = client.post(f"{project.url}label/", sent, headers={"HX-Request": "true"})
                assert page.status_code == 200
                acknowledged.append((int(key), name))
        except Exception as fault:
            faults.append(fault)
        finally:
            connection.close()

    threads = [threading.Thread(target=work, args=pair) for pair in clients.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not faults
    for criterion in project.criteria.all():
        standing = criterion.human_labels.filter(superseded=None)
        assert sorted(acknowledged) == sorted(standing.values_list("case__key", "rater"))
        assert (criterion.labelled, set(criterion.tallies.values_list("votes", flat=True))) == (200, {overlap})
    assert Counter(Counter(key for key, _ in acknowledged).values()) == {overlap: 200}


@pytest.mark.parametrize("routed", [0, 4])
def test_choosing_the_next_case_before_the_label_is_stored_changes_nothing(db, routed):
    project, chance = build.project(cases=10), random.Random(routed)
    build.criterion(project, "tone")
    projects.set_overlap(project, 50, 2, "test")
    project.refresh_from_db()
    cases = list(project.cases)
    routing.send(project, [case.pk for case in cases[:routed]])
    people = [build.member(project, name).pk for name in ("ann", "bo", "cy")]

    def one_after_the_other(member, key, answers):
        return labels.record_all(member, key, answers), queue.claim(member)

    def outcome(act, pk, key, answers):
        member = Member.objects.get(pk=pk)
        with locking.turn(project) as member.project:
            given = act(member, key, answers)
        rows = Member.objects.order_by("pk").values_list("holds", "holds_drawn", "cursor", "routed_cursor")
        return given, list(rows), set(project.cases.filter(routed=True))

    for _ in range(30):
        pk = chance.choice(people)
        # Now and then a page is stale, or was drawn before there was a second question.
        on_screen = queue.claim(Member.objects.get(pk=pk)).case
        key = (on_screen if on_screen and chance.random() < 0.8 else chance.choice(cases)).key
        answers = dict.fromkeys([1, 2] if chance.random() < 0.8 else [1], labels.Answer("pass"))
        with transaction.atomic():
            expected = outcome(one_after_the_other, pk, key, answers)
            transaction.set_rollback(True)
        assert outcome(labels.record_and_claim, pk, key, answers) == expected


@pytest.mark.parametrize("act", ["set", "join", "remove"])
def test_a_change_of_overlap_reaches_cases_that_arrived_while_it_waited(db, act):
    project = build.project(cases=1)
    members = [build.member(project, name) for name in ("ann", "bo")[: 1 + (act == "remove")]]
    build.add_cases(Project.objects.get(), [{"name": f"late{number}", "text": "Late."} for number in range(30)])
    if act == "set":
        projects.set_overlap(project, 100, 2, "test")
    elif act == "join":
        build.member(project, "bo")
    else:
        team.remove(members[1], "test")
    project = Project.objects.get()
    overlap = queue.Overlap.of(project)
    assert [case.wanted for case in project.cases] == [overlap.wanted(case.draw) for case in project.cases]


def test_a_slow_requeue_does_not_cancel_the_call_for_a_later_one(db, monkeypatch):
    monkeypatch.setattr(queue, "MOST_IN_ONE_TURN", 0)
    project, set_wanted = build.project(cases=5), queue.set_wanted
    projects.set_overlap(project, 100, 2, "test")

    def overtaken(current, cases):
        monkeypatch.setattr(queue, "set_wanted", set_wanted)
        criteria.requeue(project)
        projects.set_overlap(project, 100, 3, "test")

    monkeypatch.setattr(queue, "set_wanted", overtaken)
    criteria.requeue(project)
    criteria.requeue(project)
    assert {case.wanted for case in project.cases} == {3}


def test_cases_are_routed_in_short_turns_until_that_is_no_longer_wanted(db, monkeypatch):
    monkeypatch.setattr(many_rows, "STEP_ROWS", 4)
    project = build.project(cases=12)
    pks = list(project.cases.order_by("pk").values_list("pk", flat=True))
    routing.send(project, pks[:10], iter([True, True, False]).__next__)
    assert routing.awaited(project) == set(pks[:8])
    # A case that is labelled and closed is in none of the queue's indexes.
    projects.set_overlap(project, 0, 2, "test")
    labels.record(build.member(project), project.cases.get(pk=pks[0]).key, "pass")
    routing.send(project, pks[6:])
    assert set(project.cases.filter(awaited=True).values_list("pk", flat=True)) == set(pks[6:])
    assert project.cases.filter(routed=True).count() == 12
