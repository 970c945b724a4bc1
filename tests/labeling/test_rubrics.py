import re

import pytest

from labeling import blindness, queue, rubrics, team
from labeling.models import HumanLabel
from tests import build


@pytest.fixture
def project(db):
    made = build.project(cases=3)
    build.label(build.member(made, "admin"), {"c0": "pass", "c1": "fail", "c2": "unknown"})
    return made


def edit(project, **sent):
    page = build.client(build.member(project, "admin")).post(f"{project.url}rubric/edit/", sent, follow=True)
    project.refresh_from_db()
    return page.text


def test_a_clarification_keeps_every_label(project):
    assert "Version 2, current" in edit(project, text="Clearer.", kind="clarification", affected=["pass", "fail"])
    assert project.labelled == 2
    assert queue.claim(build.member(project, "admin")).case is None


def test_a_change_of_meaning_sends_the_affected_cases_back(project):
    admin = build.member(project, "admin")
    assert queue.claim(admin).case is None
    assert "sent back to the queue: 2" in edit(project, text="Stricter.", kind="meaning", affected=["pass"])
    assert list(HumanLabel.objects.filter(superseded=None).values_list("case__name", flat=True)) == ["c1"]
    assert project.labelled == 1
    assert queue.claim(admin).case.name in ("c0", "c2")
    build.label(admin, {"c0": "fail"})
    assert list(HumanLabel.objects.filter(case__name="c0").order_by("pk").values_list("rubric__number")) == [(1,), (2,)]


def test_the_admin_hears_first_how_many_cases_nobody_could_label_again(project):
    blindness.show(build.member(project, "admin"), project.cases.exclude(name="c2").values_list("pk", flat=True))
    sent = {"text": "Stricter.", "kind": "meaning", "affected": ["pass", "fail"]}
    for answer in ({}, {"stranded": 1}):
        assert "This sends 3 cases back, including 2 that nobody" in edit(project, **sent, **answer)
    assert project.asked[0].rubric.number == 1
    build.member(project, "newcomer")
    assert rubrics.would_return(project.asked[0], ["pass", "fail"]) == (3, 0)
    team.remove(build.member(project, "newcomer"), "admin")
    assert "sent back to the queue: 3" in edit(project, **sent, stranded=2)


def test_a_note_that_was_written_for_reviewers_is_not_shown_to_annotators(project):
    rubrics.revise(project.asked[0], "admin", "Clearer.", {}, note="PLANTED")
    project.asked[0].rubrics.update(note_is_private=True)
    pages = [build.client(build.member(project, name)).get(f"{project.url}rubric/") for name in ("ann", "reviewer")]
    assert ["PLANTED" in page.text for page in pages] == [False, True]


def test_a_new_label_is_a_change_of_meaning(project):
    assert "Save it as a change of meaning" in edit(project, text="x", added="partial", kind="clarification")
    assert "on the scale twice" in edit(project, text="x", added="PASS", kind="meaning")
    assert project.asked[0].labels == ["pass", "fail"]
    edit(project, text="x", added="partial", kind="meaning", affected=["fail"])
    assert project.asked[0].labels == ["pass", "fail", "partial"]


def test_a_stored_second_cant_tell_stays_but_none_can_be_added(project):
    assert "cannot be a label" in edit(project, text="x", added="Can't tell", kind="meaning")
    project.criteria.update(labels=["pass", "fail", "can't tell"])
    project.asked[0].rubrics.update(definitions=[["pass", ""], ["fail", ""], ["can't tell", ""]])
    project.refresh_from_db()
    edit(project, text="x", added="partial", kind="meaning")
    assert project.asked[0].labels == ["pass", "fail", "can't tell", "partial"]


def test_an_edit_must_say_its_kind_and_change_something(project):
    assert "This field is required" in edit(project, text="Other words.")
    assert "Nothing has changed" in edit(project, text=project.asked[0].rubric.text, kind="meaning", affected=["pass"])
    assert (project.asked[0].rubrics.count(), project.labelled) == (1, 2)


def test_an_edit_does_not_undo_a_colleagues_unawares(db):
    project = build.project("edited")
    client, url = build.client(build.member(project, "admin")), f"{project.url}rubric/edit/"

    def base(page):
        return re.search(r'name="base" value="(\d+)"', page.text)[1]

    sent = {"text": "My words.", "base": base(client.get(url))}
    rubrics.revise(project.asked[0], "colleague", "Their words.", {})
    page = client.post(url, sent)
    assert "colleague saved version 2" in page.text
    assert "My words." in page.text
    client.post(url, sent | {"base": base(page)})
    assert list(project.asked[0].rubrics.filter(number__gt=1).order_by("number").values_list("text", flat=True)) == [
        "Their words.",
        "My words.",
    ]
