"""A large import changes stored cases in many turns. The desk goes on meanwhile, and all else sees it whole."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from calibration import questions
from kappadesk.domain.refusal import Refusal
from labeling import labels, many_rows, projects, queue, raters, routing
from labeling.models import Ending, HumanLabel, PendingChange, Project
from reports.loading.studies import load_study
from reports.models import RaisedAlarm
from server.transfer import case_changes, exporting, importing, leftovers, pending, restoring, undoing
from tests import build
from tests.labeling.test_desk import Desk
from tests.reports import scene
from tests.reports.sampling.test_spot_checks import arrive, label_next
from tests.server.jobs.test_jobs import Killed, kill
from tests.server.transfer.test_archive import packed
from tests.server.transfer.test_importing import put

NAMES = "abcdef"
FIRST = "id,text,human:ana\n" + "".join(f"{name},story {name},{'pass' * (name < 'c')}\n" for name in NAMES)
# It replaces two of ana's labels, adds four, and gives every case a truth and a date.
SECOND = "id,human:ana,truth,date\n" + "".join(f"{name},fail,pass,2026-03-04\n" for name in NAMES)


def for_each_case(header, cell):
    return f"id,{header}\n" + "".join(f"{name},{cell}\n" for name in NAMES[2:])


def started(name="demo"):
    made = build.project(name)
    projects.set_overlap(made, 0, 2, "test")
    put(made, FIRST)
    return made


@pytest.fixture
def project(db, monkeypatch):
    monkeypatch.setattr(pending, "FEW", 0)
    monkeypatch.setattr(many_rows, "STEP_ROWS", 4)
    return started()


@contextmanager
def dying(after_turns=0):
    """The import or undo within is complete, and its process dies with some changes still to make."""
    finish, turns = pending.finish, iter(range(1, 100))

    def cut_short(pk, advance=None):
        if advance is None:
            finish(pk)
        elif after_turns:
            finish(pk, lambda changes: next(turns) == after_turns and kill())
        else:
            kill()

    with pytest.MonkeyPatch.context() as killing, pytest.raises(Killed):
        killing.setattr(pending, "finish", cut_short)
        yield
    assert PendingChange.objects.exists()


def killed(project, text, after_turns=0, **how):
    with dying(after_turns):
        put(project, text, **how)


def stored(project):
    """Straight from the tables, which makes no pending change."""
    return (
        list(project.stored_cases.order_by("name").values_list("name", "truths", "date", "votes", "tallies__status")),
        sorted(
            project.human_labels.values_list("case__name", "rater", "value", "ending", "replaced_by__number"), key=str
        ),
        project.criteria.get().labelled,
    )


def in_a_study(project):
    study = load_study(project.asked[0]).study
    return study.reference.tolist(), study.truth.tolist()


@pytest.mark.parametrize("after_turns", [0, 2])
@pytest.mark.parametrize(
    "read",
    [
        in_a_study,
        lambda project: "".join(exporting.cases(project)),
        lambda project: stored(restoring.restore(packed(project), f"{project.name} again")[0]),
        lambda project: undoing.preview(project).counts,
        lambda project: projects.set_overlap(project, 50, 2, "test") or stored(project),
        lambda project: leftovers.tend() or stored(project),
    ],
    ids=["a report", "an export", "an archive", "an undo", "any act", "the sweep"],
)
def test_whatever_needs_the_project_finds_it_as_one_turn_would_have_left_it(project, monkeypatch, read, after_turns):
    with monkeypatch.context() as small:
        small.setattr(pending, "FEW", 1000)
        put(plain := started("plain"), SECOND, replace=True)
    killed(project, SECOND, after_turns, replace=True)
    project.refresh_from_db()
    assert read(project) == read(plain)
    assert stored(project) == stored(plain)
    assert stored(plain)[1].count(("a", "ana", "pass", Ending.REPLACED, 2)) == 1 and stored(plain)[2] == 6
    assert not (PendingChange.objects.exists() or Project.objects.filter(pending_import__gt=0).exists())


def test_a_form_is_read_only_once_the_changes_are_made(project):
    client = build.client(build.member(project, "admin"))
    killed(project, SECOND, replace=True)
    client.post(f"{project.url}settings/", {"part": "overlap", "percent": "no number"})
    assert not PendingChange.objects.exists()


def test_its_progress_ends_with_its_last_change_and_it_can_be_undone(project):
    before, told = stored(project), []
    put(project, SECOND, replace=True, progress=lambda *done: told.append((done, PendingChange.objects.count())))
    assert [done == total for (done, total), _ in told] == [False] * (len(told) - 1) + [True]
    assert told[-1] == ((28, 28), 0)
    undoing.undo(project, 2, "admin")
    assert stored(project) == before


def test_a_label_waits_only_for_the_changes_to_its_own_case_and_the_next(project):
    desk = Desk(project)
    killed(project, for_each_case("truth", "pass"))
    page = desk.send("fail")
    changed = project.cases.exclude(truths={}).values_list("key", flat=True)
    assert set(map(str, changed)) == {desk.key, build.hidden(page, "case")}
    assert (PendingChange.objects.count(), desk.member.labels.get().superseded) == (2, None)


@pytest.mark.parametrize("rater", ["annotator", "cy"])
def test_a_label_comes_after_the_one_that_is_pending_for_its_case(project, rater):
    desk = Desk(project)
    killed(project, for_each_case(f"human:{rater}", "pass"))
    page = desk.send("fail")
    given = desk.case.human_labels.order_by("pk").values_list("value", "imported", "ending")
    assert list(given) == [("pass", True, ""), ("fail", False, Ending.SURPLUS)]
    # The other cases have their labels too, so none is served.
    assert (build.hidden(page, "case"), stored(project)[2]) == (None, 6)


@pytest.mark.parametrize(("rater", "blind"), [("cy", True), ("annotator", False)])
@pytest.mark.parametrize("left_open", [0, 1])
def test_no_case_is_served_that_a_pending_label_closes_however_many_come_first(project, rater, blind, left_open):
    many = build.project("many", cases=400)
    projects.set_overlap(many, 0, 2, "test")
    client, order = build.client(build.member(many)), list(many.cases.order_by("position"))
    rows = "".join(f"{case.name},{rater},human,pass,{blind}\n" for case in order[: 400 - left_open])
    killed(many, "id,rater,kind,label,blind\n" + rows)
    served = build.hidden(client.get(f"{many.url}label/"), "case")
    assert served == (str(order[-1].key) if left_open else None)


def test_an_alarm_that_pending_labels_raise_is_stored_before_they_can_be_set_aside(project):
    watched = build.project("watched")
    arrive(watched, range(400))
    label_next(watched, 60)
    scene.signed(watched)
    admin, late = build.member(watched, "admin"), range(1000, 1060)
    arrive(watched, late)
    killed(watched, "id,human:bea\n" + "".join(f"c{n},{scene.other(scene.truth_of(n))}\n" for n in late))
    raters.set_aside(admin, "bea", "Careless")
    assert RaisedAlarm.objects.count() == 1


def test_a_run_asks_about_the_cases_whose_content_is_pending(project):
    put(project, "id,truth\ng,pass\nh,fail\n")
    killed(project, "id,text\ng,story g\nh,story h\n")
    assert len(questions.in_order(project.asked[0])) == 8


def test_a_batch_is_asked_only_for_the_spot_checks_that_the_import_leaves_it_lacking(project):
    many = build.project("many", cases=60)
    rows = [*(f"c{n},,,pass" for n in range(30)), *(f"new{n},story {n},March," for n in range(30))]
    killed(many, "id,text,batch,human:cy\n" + "\n".join(rows))
    leftovers.tend()
    many.refresh_from_db()
    assert queue.advanced(many) == {many.batches.get().pk: 20}


def test_a_file_is_no_sample_of_a_batch_that_had_routed_cases_when_it_came(project):
    routing.send(project, [project.cases.get(name="c").pk])
    killed(project, "id,human:cy\nd,pass\ne,pass\n")
    # As when the sample's order reaches it.
    project.cases.update(routed=False)
    leftovers.tend()
    assert sorted(project.cases.filter(routed=True).values_list("name", flat=True)) == ["d", "e"]


def test_content_that_is_about_to_be_rewritten_is_neither_labelled_nor_served(project):
    desk = Desk(project)
    killed(project, for_each_case("text", "another tale"))
    assert (desk.send("fail").status_code, desk.member.labels.count()) == (422, 0)
    page = desk.client.get(desk.url)
    assert "another tale" in page.text and "story" not in page.text.partition("<article")[2].partition("</article")[0]
    assert PendingChange.objects.count() == 3


def test_a_label_that_is_taken_back_meanwhile_leaves_the_pending_one(project):
    desk = Desk(project)
    desk.send("fail")
    killed(project, for_each_case("human:cy", "pass"))
    # The case now has the label that it wants, so it could not come back.
    assert "your label stands" in desk.undo().text
    leftovers.tend()
    assert sorted(desk.case.human_labels.filter(superseded=None).values_list("value", flat=True)) == ["fail", "pass"]


def test_a_label_that_stands_in_the_place_of_a_pending_one_does_not_stop_the_rest(project):
    killed(project, for_each_case("human:cy", "pass"))
    case = project.cases.get(name="c")
    HumanLabel.objects.create(project=project, criterion=project.asked[0], case=case, rater="cy", value="fail")
    leftovers.tend()
    given = case.human_labels.order_by("pk").values_list("value", "ending")
    assert (list(given), stored(project)[2]) == ([("fail", ""), ("pass", Ending.SURPLUS)], 6)


@pytest.mark.parametrize("when", ["before the second look", "after it"])
@pytest.mark.parametrize(
    ("header", "cell", "code"),
    [
        ("human:annotator", "pass", "stored_meanwhile"),
        ("text", "new", "content_differs"),
        ("typology", "y", "slices_differ"),
    ],
)
def test_a_label_that_is_given_before_the_last_turn_refuses_the_import(project, monkeypatch, when, header, cell, code):
    put(project, for_each_case("typology", "x"))
    member, look, before = build.member(project), case_changes.SecondLook, []

    def label():
        labels.record(member, queue.claim(member).case.key, "fail")
        before.append(stored(project))

    def with_a_label(*given):
        if when.startswith("before"):
            label()
        made = look(*given)
        if when.startswith("after"):
            label()
        return made

    monkeypatch.setattr(case_changes, "SecondLook", with_a_label)
    with pytest.raises(Refusal) as refusal:
        put(project, for_each_case(header, cell))
    assert (refusal.value.code, [stored(project)], PendingChange.objects.count()) == (code, before, 0)


def test_the_changes_of_an_import_that_died_before_its_last_turn_are_never_made(project, monkeypatch):
    before = stored(project)
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(importing, "_complete", lambda *_: killing.setattr(leftovers, "clear", kill) or kill())
        put(project, SECOND, replace=True)
    Desk(project)
    assert (stored(project), stored(restoring.restore(packed(project), "copy")[0])) == (before, before)
    assert PendingChange.objects.count() == 14
    projects.delete(project, "admin")
    assert not PendingChange.objects.exists()


KILLED = """
import os, signal, sys
from server.cli.site import open_project
project = open_project("demo")
from server.transfer import importing, pending
make = pending.make
def die_in_the_second_step(project, cases):
    if make(project, cases) and min(cases) > 1:
        os.kill(os.getpid(), signal.SIGKILL)
pending.make = die_in_the_second_step
importing.import_sources(project, sys.argv[1:])
"""


def test_the_next_command_finishes_what_a_killed_process_left(site, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text("id,text\n" + "".join(f"c{number},story {number}\n" for number in range(9000)))
    second.write_text("id,truth\n" + "".join(f"c{number},fail\n" for number in range(9000)))
    site.run("import", "demo", first, "--scale", "pass,fail")
    assert subprocess.run([sys.executable, "-c", KILLED, second], env=site.env).returncode == -signal.SIGKILL
    assert site.run("export", "demo", "--cases").stdout.count(",fail") == 9000
