"""Labels given while a field gave the answer away certify no judge."""

import pytest

from kappadesk.files import File, Records
from labeling import labels, projects, queue, raters, rubrics
from reports.signoff import freezing
from server.transfer import exporting, importing, undoing
from tests import build
from tests.reports import scene

CASES = 200

pytestmark = pytest.mark.once


@pytest.fixture
def project(db):
    made = build.project()
    rows = "".join(f"c{n:04},Case number {n:04},{'XY'[n % 2]},{'ns'[n // 100]}\n" for n in range(CASES))
    importing.import_sources(made, [File("cases.csv", f"id,text,zeta,region\n{rows}".encode())])
    assert made.fields == ["text", "zeta", "region"]
    return made


def judged(project):
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(CASES)})


def show(project, *fields):
    projects.set_fields(project, list(fields), "admin")


def test_a_judge_is_gated_until_it_passes_on_labels_given_since(project):
    scene.label(project, range(100))
    judged(project)
    (reason,) = scene.result(project).reasons
    assert (scene.result(project).verdict, reason.code) == ("gated", "telling_field")
    assert reason.text.startswith("100 cases were labelled while people could see “zeta”")
    scene.label(project, range(100, 120))
    assert scene.codes(project) == ["telling_field"]
    scene.label(project, range(120, CASES))
    assert scene.result(project).verdict == "trustworthy"


def test_showing_the_field_again_says_that_it_is_fair_evidence(project):
    scene.label(project, range(100))
    judged(project)
    show(project, "text", "zeta")
    assert scene.result(project).verdict == "trustworthy"
    assert "newly shown: zeta" in scene.record(project)["Shown fields changed after labelling began"]
    show(project, "text")
    assert scene.codes(project) == ["telling_field"]


@pytest.mark.parametrize(("kept", "codes"), [("region", ["telling_field"]), ("zeta", [])])
def test_a_field_that_an_admin_hid_before_the_judge_ran_is_tested_too(project, kept, codes):
    scene.label(project, range(100))
    show(project, "text", kept)
    scene.judge(project)
    assert scene.codes(project) == codes


def test_labels_given_before_the_field_was_shown_are_blind(project):
    show(project, "text")
    scene.label(project, range(100))
    show(project, "text", "zeta")
    scene.label(project, range(100, 110))
    show(project, "text")
    judged(project)
    assert scene.codes(project) == []


def test_a_case_that_was_on_screen_when_the_field_went_is_in_doubt(project):
    ann = build.member(project, "ann")
    case = queue.claim(ann).case
    judged(project)
    ann.refresh_from_db()
    labels.record(ann, case.key, "pass")
    assert [reason.values["cases"] for reason in scene.result(project).reasons if reason.code == "telling_field"] == [1]


def test_only_another_person_can_label_those_cases_blind(project):
    scene.label(project, range(100))
    judged(project)
    rubrics.revise(project.asked[0], "admin", "Another question.", {}, affected=["pass", "fail"])
    scene.label(project, range(100))
    assert scene.codes(project) == ["telling_field"]
    raters.set_aside(build.member(project, "admin"), "ann", "She saw the bot's answers.")
    build.label(build.member(project, "bo"), {f"c{n:04}": scene.truth_of(n) for n in range(100)})
    assert scene.codes(project) == []


def test_undoing_the_labels_that_showed_it_makes_nobody_blind_again(project):
    scene.label(project, range(100))
    build.add_cases(project, [{"name": f"c{n:04}", "truth": scene.truth_of(n)} for n in range(CASES)])
    undoing.undo(project, None, "admin")
    judged(project)
    assert scene.codes(project) == ["telling_field"]


def test_an_answer_that_a_program_sent_as_content_is_no_admins_choice(db):
    project = build.project()
    content = [{"text": f"Case number {n}", "bot_result": "XY"[n % 2]} for n in range(CASES)]
    rows = [{"case_id": f"c{n:04}", "content": own} for n, own in enumerate(content)]
    importing.import_sources(project, [Records("cases", rows)])
    scene.label(project, range(100))
    judged(project)
    assert (project.fields, scene.codes(project)) == (["text"], ["telling_field"])


def test_the_page_an_export_and_a_frozen_file_say_so_too(project):
    scene.label(project, range(100))
    judged(project)
    assert "people could see “zeta”" in build.client(build.member(project, "admin")).get(f"{project.url}report/").text
    assert '"telling_field"' in freezing.hand_out(freezing.freeze(project, "admin"), "admin")
    copy = build.project("copy")
    importing.import_sources(copy, [File("labels.csv", "".join(exporting.labels(project)).encode())])
    assert scene.codes(copy) == ["telling_field"]
