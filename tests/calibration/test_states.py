import json

import pytest
from click.testing import CliRunner

from calibration import names, runs, states, versions
from calibration.replies import Reading
from kappadesk.study.rows import LabelRow
from reports.models import RecheckResult
from reports.signoff import drift, rechecks
from reports.tuning import revisions
from reports.verdicts.reporting import report_on
from server.cli import main
from server.transfer import undoing
from tests import build
from tests.calibration.conftest import finish
from tests.provider import Says
from tests.refusals import refused
from tests.reports import scene

pytestmark = pytest.mark.django_db

TEMPLATE = {"prompt": "{{text}}", "reading": {"read": "whole"}}


@pytest.fixture
def first():
    return scene.judge(scene.uploaded_project(75, 70))


def command(*words):
    return CliRunner().invoke(main, ["judge", words[0], "demo", *map(str, words[1:])], catch_exceptions=False)


def report(version):
    return report_on(version.judge.criterion).report


def states_of(judge):
    return list(judge.versions.order_by("number").values_list("state", flat=True))


def always_passes(version, cases=None):
    return build.run(version, lambda case: Reading("pass"), cases)


def test_smoke_tests_and_tries_change_nothing_in_the_report(first, provider):
    provider()
    judge, before = first.judge, report(first).to_dict()
    for draft in (versions.new_version(judge, "admin", prompt="Be lax."), build.askable(judge.project, "other")):
        assert finish(runs.smoke_test(draft, "admin")).labelled == 2
    admin = build.member(judge.project, "admin")
    finish(revisions.revise(admin, judge, 2, "Be laxer.", [], [], tuning_only=True))
    assert (states_of(judge), report(first).to_dict()) == (["in_force", "draft", "draft"], before)

    # These count for it, so it has now been tried.
    always_passes(judge.latest, revisions.labelled(judge.criterion).everything[:20])
    assert (report(first).judges["judge"].version, report(first).judges["judge"].tried) == (1, 2)


def test_a_draft_comes_into_force_once_it_has_run_on_the_cases_that_count(first):
    judge = first.judge
    second, cases = versions.new_version(judge, "admin", prompt="Be lax."), revisions.labelled(judge.criterion)
    always_passes(second, cases.everything[1:])
    assert states_of(judge) == ["in_force", "draft"] and "on 1 more case." in states.why_draft(second)
    always_passes(second, cases.everything)
    assert (states_of(judge), report(first).exit_code) == (["replaced", "in_force"], 3)

    assert "version 1 is in force" in command("use", "judge", 1).stdout
    always_passes(second)
    assert (states_of(judge), judge.latest, report(first).exit_code) == (["in_force", "replaced"], first, 0)
    assert "It has: 1, 2" in command("use", "judge", 3).stderr


def test_labels_given_during_the_run_do_not_hold_a_draft_back(first, provider):
    provider()
    run = revisions.run(versions.new_version(first.judge, "admin", prompt="Be lax."), "admin", tuning_only=False)
    scene.label(first.judge.project, [72])
    finish(run)
    assert states_of(first.judge) == ["replaced", "in_force"]


def test_a_signed_version_is_replaced_only_on_purpose(first):
    judge = first.judge
    scene.signed(judge.project)
    second = versions.new_version(judge, "admin", prompt="Be lax.")
    always_passes(second)
    admin = build.client(build.member(judge.project, "admin"))
    assert report(first).exit_code == 0 and "Version 1 is signed" in admin.get(judge.url).text
    admin.post(f"{second.url}use/")
    assert report(first).exit_code == 3
    for _twice in range(2):
        admin.post(f"{first.url}use/")
    assert report(first).exit_code == 0 and "Sign-off of judge" in scene.record(judge.project)
    assert judge.project.events.filter(action="version_used").count() == 2


def test_a_version_with_no_label_can_be_put_in_force_and_is_gated(first):
    states.use(versions.new_version(first.judge, "admin", prompt="Be lax."), "admin")
    assert (report(first).judges["judge"].version, report(first).exit_code) == (2, 4)


def test_undoing_an_upload_brings_back_the_version_that_was_put_back(first):
    judge, project = first.judge, first.judge.project
    always_passes(versions.new_version(judge, "admin", prompt="Be lax."))
    states.use(first, "admin")
    build.judge(project, "judge", {"c0000": "fail"})
    assert states_of(judge) == ["replaced", "replaced", "in_force"]
    undoing.undo(project, project.imports.latest("number").number, "admin")
    assert states_of(judge) == ["in_force", "replaced"]


def test_a_retired_judge_leaves_the_report_counts_as_tried_and_comes_back(first, provider):
    provider()
    other = build.askable(first.judge.project, "other")
    always_passes(other, revisions.labelled(first.judge.criterion).everything)
    draft = runs.start(versions.new_version(other.judge, "admin", prompt="Be lax."), "admin")
    command("retire", "other")
    found = report(first)
    assert (found.exit_code, found.judges["judge"].contenders, finish(draft).state) == (0, 2, "cancelled")
    assert "other" in scene.record(first.judge.project)["Judges retired"]
    for words in (("run", "other"), ("use", "other", 2), ("add", "other", "--provider", "local", "--model", "m")):
        assert "Bring it back" in command(*words).stderr
    command("restore", "other")
    assert report(first).exit_code == 3


def test_a_signed_template_is_rechecked_after_a_rename_and_its_file_is_untouched(provider):
    provider(lambda call: Says(scene.truth_of(int(call.case.split()[1]))))
    project = scene.uploaded_project(60, 60)
    judge = scene.judge(project, **TEMPLATE).judge
    frozen = scene.signed(project)
    document = scene.document(frozen)
    assert '"read": "whole"' in json.dumps(document)
    command("rename", "judge", "final")
    assert scene.document(frozen) == document and "Sign-off of final" in scene.record(project)
    rechecks.start(frozen.verdicts.get(), "admin")
    scene.finish_runs()
    assert [each.outcome for each in drift.rechecks_of(judge.criterion)] == [RecheckResult.STEADY]
    admin = build.client(build.member(project, "admin"))
    assert "final" in admin.get(f"{project.url}frozen/").text and "{{text}}" in admin.get(frozen.url).text


def test_a_former_name_stays_with_its_judge(first):
    judge, other = first.judge, build.askable(first.judge.project, "other").judge
    names.rename(judge, "final", "admin")
    for name, code in (("judge", "name_taken"), ("final", "name_taken"), ("human", "reserved_name"), ("", "bad_name")):
        with refused(code):
            names.rename(other, name, "admin")
    assert names.named(judge.project, "judge") == [judge]
    build.imported(judge.project, rows=[LabelRow("c0000", "judge", "judge", "fail")], replace=True)
    assert judge.versions.count() == 2
    names.rename(judge, "judge", "admin")
    assert judge.names == ["judge", "final"]


@pytest.mark.parametrize(
    "edit", [{"system": "Be fair."}, {"reading": {"read": "after:Verdict:"}}, {"parameters": {"extra": '{"seed": 1}'}}]
)
def test_a_first_template_is_judged_on_all_labels_and_any_edit_after_looking_is_tuning(edit):
    project = scene.uploaded_project(20, 20)
    scene.judge(project, **TEMPLATE)
    scene.browse(build.member(project, "admin"))
    scene.judge(project, "copy", **TEMPLATE)
    scene.judge(project, "edited", **TEMPLATE | edit)
    spent = [scene.loaded_judge(project, name).spent is not None for name in ("judge", "copy", "edited")]
    assert spent == [False, False, True]
