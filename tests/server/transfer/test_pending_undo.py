"""A large undo changes the cases that stay in many turns. The desk goes on meanwhile, and all else sees it whole."""

import pytest

from calibration.models import JudgeLabel, Version
from labeling import labels, many_rows
from labeling.models import Mention, PendingChange, Project
from server.transfer import exporting, leftovers, pending, undoing
from tests import build
from tests.labeling.test_desk import Desk
from tests.server.jobs.test_jobs import Killed, kill
from tests.server.transfer.test_importing import put
from tests.server.transfer.test_pending import dying

# The second file edits cases and corrects a judge. The third says some of both again, and corrects the judge anew.
FILES = (
    "id,text,typology,human:ana,judge:j\n" + "".join(f"{name},story {name},x,pass,pass\n" for name in "abcdefg"),
    "id,typology,truth,judge:j\n" + "".join(f"{name},y,pass,fail\n" for name in "abcde"),
    "id,text,truth,judge:j\na,story a,pass,fail\nb,story b,fail,fail\nc,story c,pass,pass\nh,story h,pass,pass\n",
)


@pytest.fixture(autouse=True)
def short_turns(db, monkeypatch):
    monkeypatch.setattr(pending, "FEW", 0)
    monkeypatch.setattr(many_rows, "STEP_ROWS", 3)


def made_of(name, *files):
    project = build.project(name)
    for text in files:
        put(project, text, replace=True, batch="first")
    return project


def held(project):
    """Straight from the tables, which makes no pending change."""
    project = Project.objects.get(pk=project.pk)
    in_force = JudgeLabel.objects.filter(case__project=project, version__state="in_force")
    return (
        list(project.cases.order_by("name").values_list("name", "body", "typology", "truths", "votes")),
        sorted(in_force.values_list("case__name", "value")),
        (project.size, project.labelled),
    )


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(
    ("after_turns", "read"),
    [(0, lambda project: "".join(exporting.cases(project))), (1, lambda project: leftovers.tend())],
    ids=["an export", "the sweep"],
)
def test_a_killed_undo_leaves_what_the_other_imports_would_have_made(number, after_turns, read):
    project = made_of("demo", *FILES)
    with dying(after_turns):
        undoing.undo(project, number, "admin")
    read(project)
    assert held(project) == held(made_of("plain", *FILES[: number - 1], *FILES[number:]))
    assert not PendingChange.objects.exists()


def test_a_label_for_a_case_that_stays_is_stored_while_the_case_is_still_hidden():
    cases = "id,text\n" + "".join(f"{name},story {name}\n" for name in "abcd")
    project = made_of("demo", cases, cases + "e,\n")
    desk = Desk(project)
    key = desk.key
    with dying():
        undoing.undo(project, 1, "admin")
    assert not Project.objects.get().cases.filter(key=key).exists()
    desk.send("fail")
    leftovers.tend()
    label = desk.member.labels.get(case__key=key)
    assert (label.value, label.superseded, label.case.content["text"][:5]) == ("fail", None, "story")
    assert Project.objects.get().cases.count() == 5


def test_the_changes_of_an_undo_that_died_before_its_turn_are_never_made(monkeypatch):
    project = made_of("demo", "id,typology\n1,x\n2,x\n", "id,text\n1,one\n2,two\n")
    before = held(project), Mention.objects.count(), Version.objects.count()
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(undoing, "_Plan", lambda *_: killing.setattr(leftovers, "clear", kill) or kill())
        undoing.undo(project, 2, "admin")
    leftovers.tend()
    assert PendingChange.objects.exists()
    assert (held(project), Mention.objects.count(), Version.objects.count()) == before
    labels.record(build.member(project), project.cases.get(name="1").key, "pass")
    undoing.undo(project, 2, "admin")
    assert {case.name: case.content for case in project.cases} == {"1": {"text": "one"}, "2": {}}


def test_a_field_that_is_shown_while_an_undo_is_planned_stays_under_its_label(monkeypatch):
    project = made_of("demo", "id,text\n1,one\n2,two\n", "id,story\n1,first\n2,second\n")
    Project.objects.update(fields=["text"])
    labels.record(build.member(project), project.cases.get(name="1").key, "pass")
    plan = undoing._Plan

    def once_it_is_shown(current, survey):
        current.fields = ["text", "story"]
        return plan(current, survey)

    monkeypatch.setattr(undoing, "_Plan", once_it_is_shown)
    counts = undoing.undo(project, 2, "admin").counts
    assert [case.content.get("story") for case in project.cases.order_by("name")] == ["first", None]
    assert (counts["read"], counts["content"]) == (1, 1)
