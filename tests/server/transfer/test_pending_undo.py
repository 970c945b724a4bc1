"""A large undo changes the cases that stay in many turns. The desk goes on meanwhile, and all else sees it whole."""

import pytest

from calibration.models import JudgeLabel, Version
from labeling import labels, many_rows, queue
from labeling.models import Case, Mention, PendingChange, Project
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


def stories(prefix, count, header="", cell=""):
    return f"id,text{header}\n" + "".join(f"{prefix}{n},story {prefix}{n}{cell}\n" for n in range(count))


def test_meanwhile_the_desk_serves_the_cases_that_stay_in_their_order_and_none_that_goes():
    project = made_of("demo", stories("a", 20), stories("a", 10) + "b0,story b0\n")
    staying = project.cases.filter(name__regex="^..$")
    order = list(map(str, staying.order_by("position").values_list("key", flat=True)))
    with dying():
        undoing.undo(project, 1, "admin")
    assert Project.objects.get().cases.count() == 11
    desk, served = Desk(Project.objects.get()), []
    for _ in range(5):
        served.append(desk.key)
        desk.key = build.hidden(desk.send("fail"), "case")
    assert served == order[:5]
    leftovers.tend()
    assert (project.human_labels.filter(superseded=None).count(), Case.objects.count()) == (5, 11)


def test_meanwhile_a_label_can_be_changed_and_taken_back():
    project = made_of("demo", stories("a", 5))
    desk = Desk(project)
    desk.send("pass")
    put(project, stories("a", 6), batch="first")
    with dying():
        undoing.undo(project, 1, "admin")
    desk.change("fail")
    desk.undo()
    assert list(desk.member.labels.values_list("value", "ending").order_by("pk")) == [
        ("pass", ""),
        ("fail", "withdrawn"),
    ]


def test_a_change_of_overlap_meanwhile_reaches_the_cases_that_stay():
    project = made_of("demo", stories("a", 60), stories("a", 61))
    build.member(project, "annotator")
    desk = Desk(project, "reviewer")
    with dying():
        undoing.undo(project, 1, "admin")
    desk.send("pass")
    leftovers.tend()
    assert set(Case.objects.values_list("wanted", flat=True)) == {1, 2}
    assert not Case.objects.exclude(wanted=queue.Overlap.of(project).of_each_case()).exists()


def test_one_who_is_late_to_finish_an_import_does_not_end_its_undo(monkeypatch):
    project, waiting = made_of("demo", stories("z", 2)), pending._waiting
    with dying():
        put(project, stories("a", 4), "id,typology\nz0,x\n", batch="first")

    def overtaken(source):
        monkeypatch.setattr(pending, "_waiting", waiting)
        pending.finish(project.pk)
        project.refresh_from_db()
        build.label(build.member(project), {"a0": "pass"})
        with dying():
            undoing.undo(project, 2, "admin")
        return iter(())

    monkeypatch.setattr(pending, "_waiting", overtaken)
    pending.finish(project.pk)
    leftovers.tend()
    assert list(project.human_labels.values_list("case__name", flat=True)) == ["a0"]


def test_a_case_that_stops_being_an_example_while_an_undo_is_planned_goes(monkeypatch):
    project, plan = made_of("demo", stories("a", 2), stories("b", 1), "id,typology\nb0,x\n"), undoing._Plan
    Version.objects.filter(pk=build.askable(project, "j").pk).update(examples=[["a0", "pass"], ["a1", "fail"]])

    def with_one_example(*arguments):
        Version.objects.update(examples=[["a1", "fail"]])
        return plan(*arguments)

    monkeypatch.setattr(undoing, "_Plan", with_one_example)
    with dying():
        undoing.undo(project, 1, "admin")
    assert sorted(Project.objects.get().cases.values_list("name", flat=True)) == ["a1", "b0"]
    leftovers.tend()
    assert sorted(Case.objects.values_list("name", flat=True)) == ["a1", "b0"]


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
