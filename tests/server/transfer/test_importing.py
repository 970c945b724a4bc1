import json
import signal
import subprocess
import sys
import threading

import pytest
from django.db import connection
from django.utils import timezone

from calibration import states
from calibration.models import JudgeLabel, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.files import File, Options
from labeling import labels, many_rows, projects, queue, tally
from labeling.models import Case, HumanLabel, ImportLease, Project
from labeling.models.cases import STATUS_NAMES
from reports.loading.studies import load_study
from server.transfer import importing, lease, reading, undoing
from tests import build

WIDE = """id,text,truth,human:ana,human:bo,judge:qwen
1,one,pass,pass,pass,pass
2,two,fail,pass,fail,maybe
3,three,,,,fail
"""


def put(project, *texts, **how):
    return importing.import_sources(project, [File("file.csv", text.encode()) for text in texts], **how)


def stored(project):
    return [
        list(project.stored_cases.order_by("pk").values()),
        list(HumanLabel.objects.order_by("pk").values()),
        list(JudgeLabel.objects.order_by("pk").values()),
        list(Version.objects.order_by("pk").values()),
        list(Project.objects.values()),
        list(project.imports.values()),
    ]


@pytest.fixture
def project(db):
    made = build.project()
    put(made, WIDE)
    return made


def test_an_import_stores_cases_labels_and_the_tallies_that_a_recount_gives(project):
    assert [(c.name, c.content, c.truth) for c in project.asked[0].cases.order_by("name")] == [
        ("1", {"text": "one"}, "pass"),
        ("2", {"text": "two"}, "fail"),
        ("3", {"text": "three"}, ""),
    ]
    assert (project.size, project.labelled, project.fields) == (3, 2, ["text"])
    assert sorted(JudgeLabel.objects.values_list("value", flat=True)) == ["fail", "maybe", "pass"]
    assert project.human_labels.filter(imported=True).count() == 4
    before = stored(project)
    tally.recount(project, list(project.cases.values_list("pk", flat=True)))
    assert stored(project) == before
    assert queue.claim(build.member(project)).case.name == "3"


def test_importing_twice_adds_nothing(project):
    before = stored(project)
    assert str(put(project, WIDE.replace("ana", "Ana").replace("qwen", "Qwen"))).startswith("Nothing to add")
    assert stored(project) == before


def refused(project, *texts, **how):
    with pytest.raises(Refusal) as refusal:
        put(project, *texts, **how)
    return refusal.value.code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("id,text\nnew,a\n1,changed\n", "content_differs"),
        ("id,text\nnew,a\n3,changed under a judge's label\n", "content_differs"),
        ("id,question\nnew,a\n1,added\n", "content_differs"),
        ("id,truth\nnew,pass\n1,fail\n", "truth_differs"),
        ("id,human:ana\nnew,pass\n1,fail\n", "human_label_differs"),
        ("id,judge:qwen\nnew,pass\n1,fail\n", "judge_differs"),
        ("id,judge:truth\n1,fail\n", "name_reserved"),
        ("id,human\n001,pass\n002,pass\n", "ids_apart"),
    ],
)
def test_a_refused_import_stores_nothing(project, text, code):
    before = stored(project)
    assert refused(project, text) == code
    assert stored(project) == before


def test_the_scale_of_a_project_stays(project):
    assert refused(project, WIDE, options=Options(Scale(("pass", "fail", "other")))) == "scale_fixed"
    assert put(project, WIDE, options=Options(Scale(("Fail", "pass")))).cases == 0


def test_new_cases_reach_someone_who_had_finished_and_the_next_report(db):
    project = build.project(cases=1)
    member = build.member(project)
    build.label(member, {"c0": "pass"})
    assert queue.claim(member).case is None
    assert load_study(project.asked[0]).study.truth is None
    put(project, "id,truth\nc0,fail\n")
    assert load_study(project.asked[0]).study.truth.tolist() == [1]
    put(project, "id,text\nlate,Words\n", batch="first")
    assert queue.claim(member).case.name == "late"


def test_labels_may_come_before_their_content(db):
    project = build.project()
    put(project, "id,human,judge\n1,pass,fail\n")
    assert put(project, "id,text,typology\n1,one,layering\n").updated == 1
    case = project.cases.get()
    assert (case.content, case.typology, case.votes, project.fields) == ({"text": "one"}, "layering", 1, ["text"])


def test_a_label_given_during_an_import_is_counted_with_the_imported_one(db):
    project = build.project(cases=2)
    member = build.member(project)
    put(project, "id,human\nc0,pass\nc1,pass\nnew,fail\n", progress=lambda *_: build.label(member, {"c0": "fail"}))
    tallies = [
        (case.votes, STATUS_NAMES[project.asked[0].cases.get(pk=case.pk).status])
        for case in project.cases.order_by("name")
    ]
    assert (tallies, project.labelled) == ([(2, "tie"), (1, "labelled"), (1, "labelled")], 3)


def test_a_label_for_content_that_has_since_changed_is_refused(db):
    project = build.project(cases=1)
    member = build.member(project)
    on_screen = queue.claim(member).case
    put(project, "id,text\nc0,corrected\n")
    with pytest.raises(Refusal):
        labels.record(member, on_screen.key, "pass")
    assert queue.claim(member).case.content == {"text": "corrected"}


def test_replacing_keeps_history_and_starts_a_version(project):
    changed = "id,human:bo,judge:qwen\n2,pass,pass\n"
    for _ in range(2):
        put(project, changed, replace=True)
    history = project.human_labels.filter(rater="bo", case__name="2").order_by("pk")
    assert [(label.value, label.superseded is None) for label in history] == [("fail", False), ("pass", True)]
    assert [version.labels.count() for version in Version.objects.order_by("number")] == [3, 3]
    assert STATUS_NAMES[project.asked[0].cases.get(name="2").status] == "labelled"
    assert refused(project, WIDE) == "human_label_differs"


def judged(project):
    study = load_study(project.asked[0]).study
    (judge,) = study.judges
    return judge.version, [judge.label_names(study.scale)[code] for code in judge.labels if code >= 0]


def test_the_right_file_after_a_wrong_one_is_in_force_again(project):
    put(project, "id,judge:qwen\n1,fail\n2,pass\n3,pass\n", replace=True)
    assert refused(project, WIDE) == "judge_differs"
    put(project, WIDE, replace=True)
    assert judged(project) == (3, ["pass", "maybe", "fail"])


def test_a_correction_of_one_row_keeps_the_others_unless_it_names_another_model(project):
    summary = put(project, "id,judge:qwen\n2,fail\n", replace=True)
    assert (summary.judge, judged(project)) == (1, (2, ["pass", "fail", "fail"]))
    assert "keeps 2 labels" in summary.notes[-1]
    put(project, "id,rater,kind,label,model\n1,qwen,judge,pass,qwen3\n2,qwen,judge,pass,qwen3\n", replace=True)
    put(project, "id,rater,kind,label,model\n2,qwen,judge,pass,qwen4\n", replace=True)
    assert judged(project) == (4, ["pass"])


def test_a_wrong_truth_or_cluster_can_be_replaced(project):
    put(project, "id,cluster\n1,a\n")
    assert refused(project, "id,cluster\n1,b\n") == "slices_differ"
    put(project, "id,cluster,truth\n1,b,fail\n", replace=True)
    assert project.asked[0].cases.values_list("cluster", "truth").get(name="1") == ("b", "fail")


def test_a_label_given_here_is_never_replaced(project):
    build.label(build.member(project, "cy"), {"3": "pass"})
    assert refused(project, "id,human:cy\n3,fail\n", replace=True) == "desk_label_differs"


def test_more_labels_join_an_imported_version_but_never_one_that_runs(project):
    put(project, "id,text,judge:qwen\n4,four,pass\n")
    assert Version.objects.get().labels.count() == 4
    build.askable(project, "live")
    assert refused(project, "id,judge:live\n2,pass\n") == "judge_differs"


def one_label(case, label, **about):
    return f"id,rater,kind,label,{','.join(about)}\n{case},qwen,judge,{label},{','.join(about.values())}\n"


@pytest.mark.parametrize("about", [{"model": "qwen4"}, {"version": "2"}])
def test_after_going_back_labels_join_that_version_unless_they_name_the_later_one(project, about):
    put(project, one_label(2, "fail", **about), replace=True)
    states.use(Version.objects.get(number=1), "admin")
    assert refused(project, one_label(4, "pass", **about)) == "judge_differs"
    put(project, "id,judge:qwen\n4,pass\n")
    assert judged(project) == (1, ["pass", "maybe", "fail", "pass"])


def test_labels_that_name_an_earlier_version_join_its_correction_but_not_its_successor(project):
    put(project, one_label(2, "fail", version="1"), replace=True)
    put(project, one_label(4, "pass", version="1"))
    assert judged(project) == (2, ["pass", "fail", "fail", "pass"])
    put(project, one_label(2, "pass", version="3"), replace=True)
    assert refused(project, one_label(5, "pass", version="1")) == "judge_differs"


def test_an_undone_correction_gives_back_the_label_of_the_version_that_it_corrected(project):
    put(project, "id,judge:qwen\n1,fail\n", replace=True)
    states.use(Version.objects.get(number=1), "admin")
    correction = put(project, "id,judge:qwen\n1,unsure\n", replace=True)
    put(project, "id,judge:qwen\n4,pass\n")
    undoing.undo(project, correction.number, "admin")
    assert judged(project) == (3, ["pass", "maybe", "fail", "pass"])


def test_a_field_that_appears_after_labelling_began_stays_hidden(project):
    build.label(build.member(project), {"3": "pass"})
    assert "“question”" in " ".join(put(project, "id,text,question\n4,four,Why?\n").notes)
    assert (project.fields, project.known_fields) == (["text"], ["text", "question"])


def test_a_project_is_not_created_from_files_that_are_refused(db):
    with pytest.raises(Refusal):
        importing.create_from("new", reading.read_for(None, [File("f", b"id,human,judge:human\n1,a,a\n2,b,b\n")]))
    assert not Project.objects.exists()


def test_people_label_and_see_nothing_new_while_an_import_is_under_way(transactional_db, monkeypatch):
    monkeypatch.setattr(many_rows, "STEP_ROWS", 2)
    project = build.project(cases=3)
    member, seen = build.member(project), []

    def annotate():
        seen.append(
            (
                labels.record(member, queue.claim(member).case.key, "pass"),
                len(load_study(project.asked[0]).study.cases),
            )
        )
        connection.close()

    def meanwhile(done, total):
        if len(seen) == 2:
            return
        thread = threading.Thread(target=annotate)
        thread.start()
        thread.join()

    put(project, WIDE, progress=meanwhile)
    assert seen == [(labels.Fate.COUNTS, 3)] * 2
    assert (project.size, project.labelled) == (6, 4)


@pytest.mark.parametrize("when", [2, 3], ids=["between steps", "before the labels"])
def test_deleting_the_project_during_an_import_is_a_refusal(db, monkeypatch, when):
    monkeypatch.setattr(many_rows, "STEP_ROWS", 2)
    project = build.project()
    deleted = refused(project, WIDE, progress=lambda done, _: done == when and projects.delete(project, "admin"))
    assert (deleted, Case.objects.count(), ImportLease.objects.count()) == ("project_deleted", 0, 0)
    assert refused(project, WIDE) == "project_deleted"


def test_an_import_waits_for_another_machines_lease_to_run_out(project, monkeypatch):
    other = ImportLease.objects.create(project=project.pk, machine="other", until=timezone.now() + lease.TERM)
    waits = []

    def run_out(seconds):
        waits.append(project.cases.count())
        ImportLease.objects.filter(pk=other.pk).update(until=timezone.now() - lease.TERM)

    monkeypatch.setattr(lease.time, "sleep", run_out)
    assert (put(project, "id,text\n4,four\n").cases, waits) == (1, [3])


def test_an_import_that_lost_its_lease_stores_nothing(project):
    def overtake(*_):
        ImportLease.objects.update(machine="other", holder="other")

    assert refused(project, "id,text,human\n4,four,pass\n", progress=overtake) == "import_overtaken"
    assert (project.cases.count(), project.human_labels.count(), ImportLease.objects.get().holder) == (3, 4, "other")


KILLED = """
import os, signal, sys
from server.cli.site import open_project
project = open_project("demo")
from server.transfer import bulk, importing, reading
importing.import_sources(project, sys.argv[1:], progress=lambda *_: os.kill(os.getpid(), signal.SIGKILL))
"""


def test_a_killed_import_shows_nothing_and_can_be_repeated(site, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text("id,text,human\na,x,pass\nb,y,fail\n")
    second.write_text(WIDE)
    assert "Created the project" in site.run("import", "demo", first).stdout
    assert subprocess.run([sys.executable, "-c", KILLED, second], env=site.env).returncode == -signal.SIGKILL
    exported = site.run("export", "demo", "--cases", "--format", "jsonl").stdout
    assert [json.loads(line)["case_id"] for line in exported.splitlines()] == ["a", "b"]
    assert "Added 3 cases, 4 human labels" in site.run("import", "demo", second).stdout


@pytest.mark.parametrize("flags", ["true,true", "false,false"], ids=["withdrawn", "not blind"])
def test_a_stored_label_that_the_files_disown_stops_counting(project, flags):
    disowned = f"id,rater,kind,label,blind,superseded\n1,ana,human,pass,{flags}\n"
    assert refused(project, disowned) == "human_label_differs"
    assert "Superseded 1 human label" in str(put(project, disowned, replace=True))
    assert project.cases.get(name="1").votes == 1
    assert str(put(project, disowned)).startswith("Nothing to add")


def test_ids_that_lost_their_zeros_are_refused_though_a_few_still_meet(db):
    project = build.project()
    put(project, "id,text\n" + "".join(f"{n:03},words\n" for n in range(95, 105)))
    assert refused(project, "id,human\n" + "".join(f"{n},pass\n" for n in range(95, 105))) == "ids_apart"
