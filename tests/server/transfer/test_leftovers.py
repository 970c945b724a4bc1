"""An import's rows come and go in many turns, and nothing sees them meanwhile."""

import pytest

from calibration.models import JudgeLabel, Reply
from kappadesk.domain.refusal import Refusal
from labeling import adjudication, blindness, labels, many_rows, queue, raters
from labeling.models import Case, HumanLabel, Project
from reports.loading.studies import load_study
from reports.models import PastAnswer
from server.transfer import importing, leftovers, restoring, undoing
from tests import build
from tests.provider import Provider
from tests.reports import scene
from tests.server.jobs.test_jobs import Killed, kill
from tests.server.transfer.test_archive import packed
from tests.server.transfer.test_importing import put

FIRST = "id,text,human:ana,judge:old\n1,one,pass,pass\n2,two,,\n3,three,,\n"
# Labels for stored cases and new ones, of a stored version and a new one.
SECOND = "id,text,human:ana,judge:old,judge:new\n2,two,fail,fail,pass\n4,four,pass,pass,fail\n5,five,,fail,fail\n"


@pytest.fixture
def project(db):
    made = build.project()
    put(made, FIRST)
    return made


def visible(project):
    project = Project.objects.get(pk=project.pk)
    study = load_study(project.asked[0]).study
    return (
        (project.size, project.labelled, list(study.cases.ids), [judge.name for judge in study.judges]),
        sorted(project.human_labels.values_list("case__name", "value")),
        sorted(JudgeLabel.objects.filter(case__project=project).values_list("case__name", "value")),
    )


def stored():
    return Case.objects.count(), HumanLabel.stored.count(), JudgeLabel.stored.count()


def test_an_import_shows_nothing_until_it_is_whole_and_the_sweep_clears_a_killed_one(project, monkeypatch):
    before, rows, turns = visible(project), stored(), []

    def look(done, total):
        turns.append(visible(project))
        if stored()[2] == rows[2] + 6:
            monkeypatch.setattr(leftovers, "clear", kill)
            kill()

    with pytest.raises(Killed):
        put(project, SECOND, progress=look)
    monkeypatch.undo()
    assert (turns, stored()) == ([before] * 4, (5, 2, 7))
    assert visible(restoring.restore(packed(project), "copy")[0]) == before
    leftovers.tend()
    assert (visible(project), stored()) == (before, tuple(2 * count for count in rows))


def test_the_tabs_for_batches_and_disputes_wait_for_the_import_that_brings_them(project):
    client, during = build.client(build.member(project, "admin")), set()

    def tabs():
        pages = client.get(f"{project.url}frozen/").text + client.get(f"{project.url}rubric/").text
        return f'"{project.url}report/trend/"' in pages, f'"{project.url}adjudicate/"' in pages

    tied = "id,text,human:ana,human:cy,judge:old\n4,four,pass,fail,pass\n"
    put(project, tied, progress=lambda *_: during.add(tabs()))
    assert (during, tabs()) == ({(False, False)}, (True, True))


def test_an_undo_is_whole_before_its_rows_are_deleted(project, monkeypatch):
    before, rows, member = visible(project), stored(), build.member(project, "bo")
    put(project, SECOND)
    going = project.cases.get(name="5")
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(leftovers, "delete_cases", kill)
        undoing.undo(project, 2, "admin")
    assert (visible(project), Case.objects.count()) == (before, 5)
    with pytest.raises(Refusal, match="no such case"):
        labels.record(member, going.key, "pass")
    Case.objects.filter(name__in="123").update(wanted=0)
    assert queue.claim(member).case is None
    leftovers.tend()
    assert (visible(project), stored()) == (before, rows)


def test_a_request_that_waited_for_an_undo_stores_nothing_about_a_hidden_case(project, monkeypatch):
    put(project, "id,text,human:ana,human:cy\n4,four,pass,fail\n")
    reviewer, disputed = build.member(project, "reviewer"), project.cases.get(name="4")
    put(project, "id,text\n5,five\n")
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(leftovers, "delete_cases", kill)
        undoing.undo(Project.objects.get(), 2, "admin")
    with pytest.raises(Refusal, match="no such case"):
        adjudication.rule(reviewer, project.asked[0], disputed, "pass", "Plainly.")
    assert blindness.show(reviewer, [disputed.pk], confirmed=True) == set()
    with pytest.raises(LookupError):
        load_study(project.asked[0]).pool.positions([disputed.pk])


def test_a_rater_who_is_set_aside_during_an_import_gains_no_label_by_it(project):
    admin = build.member(project, "admin")

    def set_aside(done, total):
        if not project.set_aside.exists():
            raters.set_aside(admin, "ana", "Guessed.")

    with pytest.raises(Refusal, match="set aside"):
        put(project, SECOND, progress=set_aside)
    assert not project.human_labels.filter(superseded=None).exists()


def test_the_sweep_finishes_the_requeue_of_a_new_criterion(project, monkeypatch):
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(many_rows, "in_turns", kill)
        build.criterion(project, "tone", ("no", "kind"))
    assert project.cases.get(name="1").votes == 1
    leftovers.tend()
    case = queue.claim(build.member(project, "bo")).case
    assert (case.name, case.votes, Project.objects.get().requeues) == ("1", 0, 0)


def test_a_runs_answers_survive_a_killed_undo_and_a_killed_return(db, monkeypatch):
    project, cases = build.project(), [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in range(3)]
    build.add_cases(project, cases)
    with Provider() as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        scene.asked_judge(project)
    replies = Reply.objects.filter(label__case__project=project).order_by("label__case__name")
    answers = replies.values_list("label__case__name", "label__value", "label__source", "raw", "created")
    before = list(answers)
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(leftovers, "delete_cases", kill)
        undoing.undo(project, 1, "admin")
    assert (visible(project), stored()) == (((0, 0, [], []), [], []), (3, 0, 3))
    leftovers.tend()
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(importing, "_complete", lambda *_: killing.setattr(leftovers, "clear", kill) or kill())
        build.add_cases(project, cases)
    assert (visible(project), stored()) == (((0, 0, [], []), [], []), (3, 0, 3))
    restoring.restore(packed(project), "copy")
    build.add_cases(project, cases)
    assert (list(answers.all()), len(before)) == (before, 3)
    assert not PastAnswer.objects.filter(source__project=project).exists()


def test_a_case_that_is_labelled_while_an_undo_is_planned_keeps_its_content(db, monkeypatch):
    project = build.project()
    put(project, "id,text\n1,one\n2,two\n3,three\n")
    put(project, "id,judge:old\n1,pass\n2,fail\n")
    member, keys = build.member(project, "bo"), dict(project.cases.values_list("name", "key"))
    plan = undoing._Plan

    def after_two_labels(*arguments):
        for name in "13":
            labels.record(member, keys[name], "pass")
        return plan(*arguments)

    monkeypatch.setattr(undoing, "_Plan", after_two_labels)
    undoing.undo(project, 1, "admin")
    assert {case.name: case.content for case in project.cases} == {
        "1": {"text": "one"},
        "2": {},
        "3": {"text": "three"},
    }
