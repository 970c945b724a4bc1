import io
from datetime import timedelta

import pytest
from django.db.models import F

from calibration import questions
from calibration.models import Judge, Reply, Version
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.files import Options
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import adjudication, blindness, log, log_wording, projects, queue, rubrics, tokens
from labeling.models import Case, Role
from labeling.models.cases import STATUS_NAMES
from reports.loading.studies import load_study
from reports.models import Spent
from reports.sampling import guidance
from reports.signoff import freezing
from reports.tuning import holdout
from server.transfer import archive, restoring, undoing
from tests import build
from tests.provider import Provider
from tests.reports import scene
from tests.server.transfer.test_importing import WIDE, judged, put


def undo(project, number=None):
    said = undoing.preview(project, number).sentences
    assert undoing.undo(project, number, "admin").sentences == said
    return " ".join(said)


def refused(project, number=None):
    with pytest.raises(Refusal) as refusal:
        undo(project, number)
    return refusal.value.code


def names(project):
    return sorted(project.cases.values_list("name", flat=True))


@pytest.fixture
def project(db):
    made = build.project()
    put(made, WIDE)
    return made


def test_an_undone_file_leaves_only_the_log_and_can_be_imported_again(project):
    assert "It removes 3 cases, 4 human labels, 3 judge labels, 2 truth labels." in undo(project)
    assert (project.size, project.labelled, project.fields, project.known_fields) == (0, 0, [], [])
    assert not (project.stored_cases.exists() or project.human_labels.exists() or Judge.objects.exists())
    *_, imported, undone = project.events.order_by("pk")
    assert (imported.action, log_wording.action(undone), undone.actor) == ("imported", "undid an import", "admin")
    assert "import 1, with 3 cases" in log_wording.detail(undone)
    assert (refused(project), refused(project, 1), refused(project, 2)) == (
        "nothing_to_undo",
        "already_undone",
        "no_such_import",
    )
    assert (put(project, WIDE).number, project.size, project.labelled) == (2, 3, 2)


def test_a_judges_column_that_was_read_as_a_person_stops_voting(db):
    project, table = build.project(), "id,text,human:ana,{}:qwen\n1,one,pass,fail\n2,two,fail,fail\n"
    put(project, table.format("human"))
    put(project, table.format("judge"))
    assert "2 labels stay because later imports hold them too" in undo(project, 1)
    assert sorted(project.human_labels.values_list("rater", "value")) == [("ana", "fail"), ("ana", "pass")]
    assert [case.content for case in project.cases.order_by("name")] == [{"text": "one"}, {"text": "two"}]
    assert load_study(project.asked[0]).study.reference.tolist() == [0, 1]
    undo(project, 2)
    assert names(project) == []


def test_a_case_that_was_labelled_here_stays_with_its_content_and_cluster(db):
    project = build.project()
    put(project, "id,text,cluster,truth\n1,one,a,pass\n2,two,a,pass\n")
    member = build.member(project)
    build.label(member, {"1": "fail"})
    assert queue.claim(member).case.name == "2"
    assert "1 case stays, with its labels" in undo(project)
    case = project.asked[0].cases.get()
    assert (case.content, case.cluster, case.truth, case.human_labels.get().value) == ({"text": "one"}, "a", "", "fail")
    assert (project.size, project.labelled, project.fields, queue.claim(member).case) == (1, 1, ["text"], None)


def test_content_that_was_read_for_a_label_is_not_put_back(db):
    project = build.project(cases=2)
    put(project, "id,text\nc0,Changed.\nc1,Changed too.\n")
    build.label(build.member(project), {"c0": "pass"})
    assert "1 case keeps its content" in undo(project)
    assert [case.content["text"] for case in project.cases.order_by("name")] == ["Changed.", "Text number 1."]


def test_undone_labels_send_their_cases_back_to_the_queue(db):
    project = build.project(cases=1)
    put(project, "id,human\nc0,pass\n")
    member = build.member(project)
    assert queue.claim(member).case is None
    undo(project)
    assert queue.claim(member).case.name == "c0"


@pytest.mark.parametrize("show", [blindness.show_all, scene.browse], ids=["a download", "a page"])
def test_importing_the_cases_again_makes_nobody_blind_again(db, show):
    project = build.project(cases=3)
    reviewer = build.member(project, "reviewer")
    show(reviewer)
    for _ in range(2):
        undo(project)
        build.add_cases(project, [{"name": name, "text": f"Story {name}."} for name in ("c0", "c1", "c2", "fresh")])
    reviewer.refresh_from_db()
    assert [case.name for case in project.cases.filter(blindness.may_yet_label(reviewer))] == ["fresh"]
    assert blindness.at_stake(build.member(project)) == 4


def study_rows(numbers, wrong=(), kinds=("human", "judge")):
    def label(number, kind):
        return scene.other(scene.truth_of(number)) if kind == "judge" and number in wrong else scene.truth_of(number)

    raters = {"human": "ana", "judge": "judge"}
    return [LabelRow(f"c{n:04}", raters[kind], kind, label(n, kind)) for n in numbers for kind in kinds]


def test_an_opened_holdout_stays_spent(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(80)))
    spent = holdout.open_holdout(project, "admin")
    undo(project)
    build.imported(project, rows=study_rows(range(80), wrong=[0]))
    assert Spent.objects.count() == spent == scene.loaded_judge(project).spent.sum() > 0


def contenders(project):
    judge = scene.loaded_judge(project)
    return judge.tried + judge.rivals


def test_an_undone_version_still_counts_as_tried_but_the_same_labels_count_once(db):
    project = scene.project(60)
    for wrong in (1, 2, 3):
        build.imported(project, rows=study_rows(range(60), wrong=[wrong], kinds=["judge"]))
        assert contenders(project) == wrong
        undo(project)
    build.imported(project, rows=study_rows(range(60), wrong=[2], kinds=["judge"]))
    assert contenders(project) == 3


def test_undoing_a_wrong_version_gives_back_the_verdict(db):
    project = scene.project(80)
    build.imported(project, rows=study_rows(range(80), wrong=[1, 2], kinds=["judge"]))
    right = scene.result(project)
    build.imported(project, rows=study_rows(range(80), wrong=range(40), kinds=["judge"]), replace=True)
    assert scene.result(project).verdict == "recalibrate"
    undo(project)
    again = scene.result(project)
    assert (again.verdict, again.human.n, again.human.kappa) == ("trustworthy", 80, right.human.kappa)


def test_labels_that_joined_an_undone_correction_stay(project):
    put(project, "id,judge:qwen\n1,fail\n2,fail\n3,pass\n", replace=True)
    put(project, "id,text,judge:qwen\n4,four,pass\n")
    undo(project, 2)
    assert judged(project)[1] == ["pass", "maybe", "fail", "pass"]


@pytest.mark.parametrize("whole", [True, False], ids=["imported again without them", "in a file of their own"])
def test_undoing_does_not_drop_a_judges_errors_from_the_sample(db, whole):
    project, errors, rest = build.project(), range(30), range(30, 100)
    if whole:
        build.imported(project, rows=study_rows(range(100), errors))
        undo(project)
        build.imported(project, rows=study_rows(rest))
    else:
        build.imported(project, rows=study_rows(range(100), errors, ["judge"]))
        for part in (errors, rest):
            build.imported(project, rows=study_rows(part, kinds=["human"]))
        undo(project, 2)
    result = scene.result(project)
    assert (result.human.kappa, result.verdict, scene.codes(project)) == (1, "gated", ["undone_labels"])
    assert "30 cases" in result.reasons[0].text
    build.imported(project, rows=study_rows(errors, errors), batch="first")
    assert "undone_labels" not in scene.codes(project)


def test_nor_does_undoing_the_judges_labels_first_or_renaming_it(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(100), kinds=["human"]))
    build.imported(project, rows=study_rows(range(100), range(30), ["judge"]))
    undo(project)
    undo(project)
    rest = study_rows(range(30, 100))
    build.imported(project, rows=[row._replace(rater="other") if row.kind == "judge" else row for row in rest])
    assert scene.codes(project, "other") == ["undone_labels"]


def test_the_policy_that_an_export_brought_goes_with_it(db):
    source, copy = build.project("source"), build.project("copy")
    build.imported(source, rows=study_rows(range(4)))
    projects.set_policy(source.asked[0], Policy(min_kappa=0.4), "admin")
    exported = build.client(build.member(source, "admin")).post(
        f"{source.url}export/", {"what": "labels", "format": "csv", "everything": ""}
    )
    text = exported.getvalue().decode()
    for _ in range(2):
        put(copy, text)
        assert copy.asked[0].policy.min_kappa == 0.4
        assert "policy" in undo(copy)
        assert copy.asked[0].policy == Policy()


def test_a_label_that_a_change_of_meaning_could_have_sent_back_stays_superseded(project):
    put(project, "id,human:bo\n2,pass\n", replace=True)
    rubrics.revise(project.asked[0], "admin", "Stricter now.", {}, affected=["fail"])
    undo(project)
    assert not project.human_labels.filter(rater="bo", case__name="2", superseded=None).exists()


def trusted(project):
    return scene.result(project).verdict == "trustworthy"


def test_nor_does_a_later_file_that_repeats_only_the_good_labels(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(100), range(30)))
    build.imported(project, rows=[*study_rows(range(30, 100)), LabelRow("c0099", "truth", "truth", "fail")])
    undo(project, 1)
    assert scene.codes(project) == ["undone_labels"]


def test_nor_does_labelling_the_rest_at_the_desk_meanwhile(db):
    project = scene.project(100, labelled=0)
    build.imported(project, rows=study_rows(range(100), range(30), ["judge"]))
    build.imported(project, rows=study_rows(range(30), kinds=["human"]))
    scene.label(project, range(30, 100))
    undo(project)
    assert scene.codes(project) == ["undone_labels"]


@pytest.mark.parametrize("again", [False, True], ids=["alone", "with the good file, which then returns"])
def test_nor_does_undoing_a_whole_file_of_cases_that_stood_beside_others(db, again):
    project, good = build.project(), study_rows(range(30, 100))
    build.imported(project, rows=study_rows(range(30), range(30)))
    build.imported(project, rows=good, batch="first")
    assert not trusted(project)
    assert "a second person confirms" in undo(project, 1)
    if again:
        undo(project, 2)
        build.imported(project, rows=good)
    assert scene.codes(project) == ["undone_labels"]


@pytest.mark.parametrize("how", ["a day passed", "a report was frozen"])
def test_the_latest_labels_become_evidence_too(db, how):
    project = build.project()
    build.imported(project, rows=study_rows(range(70)))
    build.imported(project, rows=study_rows(range(70, 100), range(70, 100)), batch="first")
    if how == "a day passed":
        project.imports.update(created=F("created") - timedelta(hours=25))
    else:
        freezing.freeze(project, "admin")
    undo(project)
    assert scene.codes(project) == ["undone_labels"]


def test_a_second_person_can_confirm_a_mistake_and_the_report_says_so(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(30), range(30)))
    build.imported(project, rows=study_rows(range(30, 100)), batch="first")
    undo(project, 1)
    admin, reviewer = build.member(project, "admin"), build.member(project, "reviewer")
    url, sent = f"{project.url}imports/1/confirm/", {"reason": "Another desk’s file."}
    assert "another reviewer or admin" in build.client(admin).post(url, sent, follow=True).text
    client = build.client(reviewer)
    assert url in client.get(f"{project.url}imports/").text
    assert "This field is required" in client.post(url, {"reason": " "}).text
    assert not trusted(project)
    assert "confirmed as a mistake" in client.post(url, sent, follow=True).text
    assert "needs no confirmation" in client.post(url, sent, follow=True).text
    assert "reviewer: import 1 was a mistake: Another" in scene.record(project)["Undos confirmed by a second person"]
    archive.write(project, packed := io.BytesIO())
    assert trusted(project) and trusted(restoring.restore(packed, "copy")[0])


def test_undone_labels_that_people_go_on_to_contradict_hold_no_verdict_back(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(400), kinds=["judge"]))
    wrong_column = [LabelRow(f"c{n:04}", "ana", "human", scene.truth_of(n // 2)) for n in range(400)]
    build.imported(project, rows=wrong_column)
    undo(project)
    build.imported(project, rows=study_rows(range(80), kinds=["human"]))
    assert trusted(project)


def test_a_runs_answers_return_with_their_cases_unless_the_content_differs(db, monkeypatch):
    project, cases = build.project(), [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in range(6)]
    build.add_cases(project, cases)
    with Provider() as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        version = scene.asked_judge(project)
    replies = Reply.objects.order_by("label__case__name").values_list("label__case__name", "raw", "run", "created")
    before = list(replies.all())
    for _ in range(2):
        assert "return if the same cases do" in undo(project)
        assert not (replies.exists() or load_study(project.asked[0]).study.judges)
        build.add_cases(project, cases)
        assert list(replies.all()) == before and len(before) == 6
    undo(project)
    archive.write(project, packed := io.BytesIO())
    copy, _ = restoring.restore(packed, "copy")
    for each in (project, copy):
        build.add_cases(each, [*cases[:5], cases[5] | {"text": "Another story."}])
        assert (scene.loaded_judge(each).labels >= 0).sum() == 5
    assert [Case.objects.get(pk=pk).name for pk in questions.wanted(Version.objects.get(pk=version.pk))] == ["c0005"]


def test_undoing_the_latest_labels_or_a_stray_file_holds_no_verdict_back(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(200, 260), wrong=range(200, 260)))
    undo(project)
    build.imported(project, rows=study_rows(range(120), kinds=["judge"]) + study_rows(range(80), kinds=["human"]))
    build.imported(project, rows=[LabelRow(f"c{n:04}", "bo", "human", "pass") for n in range(80, 120)])
    undo(project)
    assert (scene.result(project).verdict, scene.result(project).human.n) == ("trustworthy", 80)


def test_opened_cases_stay_beside_those_that_were_labelled_here(db):
    project = scene.project(6, labelled=2)
    scene.judge(project)
    blindness.show(build.member(project, "reviewer"), [project.cases.get(name="c0004").pk], confirmed=True)
    assert "Judges were run on 3 of those cases" in undo(project, 1)
    assert names(project) == ["c0000", "c0001", "c0004"]


def test_a_ruling_stays_when_the_labels_that_it_settled_are_undone(db):
    project = build.project(cases=1)
    put(project, "id,human:ana,human:bo\nc0,pass,fail\n")
    adjudication.rule(build.member(project, "reviewer"), project.asked[0], project.cases.get(), "fail", "")
    for number in (2, 1):
        undo(project, number)
    assert (load_study(project.asked[0]).study.reference.tolist(), project.labelled) == ([1], 1)


def test_a_guided_sample_outlives_the_judge_that_guided_it(db):
    project = scene.project(200, labelled=0)
    build.imported(project, rows=study_rows(range(200), range(6), ["judge"]))
    guidance.turn_on(project, "admin")
    member = build.member(project)
    for _ in range(12):
        name = queue.claim(member).case.name
        build.label(member, {name: scene.truth_of(int(name[1:]))})
    before = scene.result(project).human
    undo(project)
    assert queue.claim(member).case is not None
    build.imported(project, rows=study_rows(range(200), range(6), ["judge"]))
    assert (scene.result(project).human.n, scene.result(project).human.kappa) == (12, before.kappa)


def test_a_frozen_report_outlives_the_import_behind_it(db):
    project = build.project()
    build.imported(project, rows=study_rows(range(80)))
    report = scene.signed(project)
    before = scene.document(report)
    assert "Frozen report 1 was made since" in undo(project)
    assert (scene.document(report), report.verdicts.get().verdict) == (before, "trustworthy")
    client = build.client(build.member(project, "admin"))
    assert {client.get(project.url + page).status_code for page in ("", "frozen/1/", "judges/", "report/")} == {200}
    build.imported(project, rows=study_rows(range(80), wrong=[3]))
    assert freezing.freeze(project, "admin").verdicts.get().version == Version.objects.get(number=2)


def test_the_mark_of_simulation_strata_and_batches_go_with_their_import(project):
    cases = [CaseRow(f"s{n}", {"text": f"Story {n}."}, stratum="ab"[n % 2], batch="trial") for n in range(4)]
    build.imported(project, cases, [LabelRow("s0", "bot", "human", "pass", simulated=True)])
    assert project.simulated and load_study(project.asked[0]).study.cases.stratum.names
    undo(project)
    assert not (project.simulated or project.batches.exists() or load_study(project.asked[0]).study.cases.stratum.names)


def test_an_import_can_be_undone_in_a_restored_archive(project):
    put(project, "id,human:bo,judge:qwen,truth\n2,pass,pass,pass\n", replace=True)
    archive.write(project, packed := io.BytesIO())
    copy, _ = restoring.restore(packed, "copy")
    undo(copy)
    case = copy.asked[0].cases.get(name="2")
    assert (case.truth, STATUS_NAMES[case.status], judged(copy)) == (
        "fail",
        "tie",
        (1, ["pass", "maybe", "fail"]),
    )
    assert judged(project)[0] == 2
    projects.delete(copy, "admin")


def test_imports_of_release_1_are_counted_but_cannot_be_undone(db):
    project = build.project()
    project.events.create(actor=log.COMMAND_LINE, action="imported", detail="cases.csv: 3 cases")
    assert refused(project) == "nothing_to_undo"
    page = build.client(build.member(project, "admin")).get(f"{project.url}imports/").text
    assert "1 earlier import was made by release 1" in page


def test_the_page_says_what_it_will_do_and_then_does_it(project):
    client, url = build.client(build.member(project, "admin")), f"{project.url}imports/1/undo/"
    listing = client.get(f"{project.url}imports/").text
    assert url in listing and "People: ana and bo. Judges: qwen." in listing
    assert "It removes 3 cases" in client.get(url).text
    assert names(project) == ["1", "2", "3"]
    assert "Import 1 is undone." in client.post(url, follow=True).text
    assert "has been undone already" in client.get(url, follow=True).text
    assert (names(project), client.get(url.replace("/1/", "/2/")).status_code) == ([], 404)


def test_the_api_lists_previews_and_undoes(project, client):
    secret = tokens.issue(build.member(project, "admin"), "feed", Role.ADMIN)
    how, url = {"headers": {"Authorization": f"Bearer {secret}"}}, "/api/v1/projects/demo"
    body = {"cases": [{"case_id": "4", "content": {"text": "four"}, "tags": {"desk": "trade"}}], "batch": "week 2"}
    added = client.post(f"{url}/cases", body, "application/json", **how).json()
    assert (added["number"], project.stored_cases.get(name="4").batch.name) == (2, "week 2")
    assert project.stored_cases.get(name="4").tags == {"desk": "trade"}
    for send, done in ((client.get, False), (client.post, True)):
        answer = send(f"{url}/imports/2/undo", **how).json()
        assert (answer["done"], answer["cases"], answer["sentences"]) == (done, 1, ["It removes 1 case."])
    listed = client.get(f"{url}/imports", **how).json()
    assert [(each["number"], each["undone_by"], each["counts"]["cases"]) for each in listed] == [
        (2, "token feed", 1),
        (1, "", 3),
    ]
    assert [client.post(f"{url}/imports/{number}/undo", **how).status_code for number in (2, 3)] == [200, 404]


def test_the_commands_list_and_undo(site, tmp_path):
    (tmp_path / "wide.csv").write_text(WIDE)
    (tmp_path / "fix.csv").write_text("id,truth\n1,fail\n")
    site.run("import", "demo", tmp_path / "wide.csv")
    assert "add --replace" in site.run("import", "demo", tmp_path / "fix.csv", exits=[1]).stderr
    assert "It removes 3 cases" in site.run("undo", "demo", "--dry-run").stdout
    assert "Import 1 is undone." in site.run("undo", "demo", 1).stdout
    listed = site.run("imports", "demo").stdout
    assert "wide.csv" in listed and "Undone by command line" in listed


@pytest.mark.parametrize("way", ["replace", "undo", "rename"])
def test_a_second_cut_on_the_same_scores_is_another_try(db, way):
    project = build.project()
    put(project, "id,text,human\n" + "".join(f"{n},case {n},{['fail', 'pass'][n >= 30]}\n" for n in range(60)))
    for tries, cut in enumerate((0.3, 0.5), 1):
        if way == "undo" and tries > 1:
            undo(project)
        scores = f"id,judge:q{tries * (way == 'rename')}\n" + "".join(f"{n},{n / 60:.3f}\n" for n in range(60))
        put(project, scores, options=Options(cut=(cut,), cut_labels=("fail", "pass")), replace=way == "replace")
        assert {judge.tried + judge.rivals for judge in load_study(project.asked[0]).study.judges} == {tries}
