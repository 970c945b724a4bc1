"""A project of several criteria, beside projects that hold each of them alone."""

import copy
import json
import random
import re
from html import unescape
from unittest import mock

import pytest
from click.testing import CliRunner

from calibration import versions
from calibration.replies import Reading
from kappadesk.audit import frozen, verification
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from kappadesk.files import File
from labeling import criteria, projects, rubrics, tally
from labeling.models import HumanLabel
from reports.loading import cache
from reports.loading.studies import load_study
from reports.signoff import drift, freezing, rechecks, signing
from reports.signoff.staleness import SignOffs
from reports.signoff.today import today
from reports.tuning import holdout
from reports.verdicts.reporting import report_on, reports_on
from server.cli.report import report as report_command
from server.cli.verify import verify as verify_command
from server.transfer import importing, undoing
from tests import build
from tests.refusals import refused
from tests.reports import scene

pytestmark = [pytest.mark.django_db, pytest.mark.once]

NAMES = [f"c{n}" for n in range(110)]
# Each criterion's scale, and how often its judge is right other than by chance. All the judges have one name.
ASKED = {
    "safe": (Scale(("pass", "fail")), 1),
    "faithful": (Scale(("yes", "no")), 0.3),
    "tone": (Scale(("1", "2", "3"), ordinal=True), 1),
}


def said(name, case, accuracy=1):
    labels, chance = ASKED[name][0].labels, random.Random(f"{name}{case}")
    truth = chance.choice(labels)
    return truth if chance.random() < accuracy else chance.choice(labels)


def fill(criterion, name):
    """People label 100 cases, a few of them with no label of the scale, and the judge labels all."""
    project = criterion.project
    member, pks = build.member(project, "ann"), dict(project.cases.values_list("name", "pk"))
    others = {"faithful": {"c1": UNKNOWN}, "tone": dict.fromkeys(NAMES[:10], NOT_APPLICABLE)}.get(name, {})
    given = {"project": project, "criterion": criterion, "member": member, "rater": "ann", "rubric": criterion.rubric}
    HumanLabel.objects.bulk_create(
        HumanLabel(case_id=pks[case], value=others.get(case) or said(name, case), **given) for case in NAMES[:100]
    )
    tally.recount(project, list(pks.values()))
    judge(criterion, name)


def judge(criterion, name, called="judge", **settings):
    version = versions.add_judge(criterion, called, "admin", provider="local", model="small", **settings)
    build.run(version, lambda case: Reading(said(name, case, ASKED[name][1])))
    return version


def project_of(*names):
    first, *others = names
    project = projects.create(" ".join(names), ASKED[first][0], criterion=first if others else "", may_not_apply=True)
    build.add_cases(project, [{"name": name, "text": f"Text of {name}."} for name in NAMES])
    for name in others:
        criteria.add(project, name, ASKED[name][0], "admin", may_not_apply=True)
    for criterion, name in zip(list(project.asked), names, strict=True):
        fill(criterion, name)
    project.refresh_from_db()
    return project


def verdicts(project):
    found = reports_on(project).report.criteria
    return {name: [each.verdict for each in own.judges.values()] for name, own in found.items()}


def page(project, path=""):
    return unescape(build.client(build.member(project, "admin")).get(project.url + path).text)


def test_each_criterions_figures_are_those_of_a_project_that_holds_it_alone():
    together = project_of(*ASKED)
    for rival in ("second", "third"):
        judge(together.asked[1], "faithful", rival)
    found = reports_on(together).report
    for name in ASKED:
        (alone,) = project_of(name).asked
        for rival in ("second", "third") if name == "faithful" else ():
            judge(alone, name, rival)
        assert found.criteria[name].to_dict() == report_on(alone).report.to_dict()
    assert verdicts(together) == {"safe": ["trustworthy"], "faithful": ["recalibrate"] * 3, "tone": ["trustworthy"]}
    assert [own.judges["judge"].contenders for own in found.criteria.values()] == [1, 3, 1]


def test_the_pages_and_the_command_never_pass_over_a_criterion():
    project = project_of("safe", "tone")

    def command(*options):
        with mock.patch("server.cli.report.open_project", return_value=project):
            return CliRunner().invoke(report_command, ["any", "--format", "json", *options])

    assert command().exit_code == 0 and "Freeze and sign" in page(project)
    criteria.add(project, "a & b", Scale(("yes", "no")), "admin")
    assert (command().exit_code, list(json.loads(command().stdout)["criteria"])) == (4, ["safe", "tone", "a & b"])
    named = command("--criterion", "safe")
    assert named.exit_code == 0 and "says nothing of tone and a & b" in named.stdout
    step, table = page(project, "next/"), page(project)
    assert "Label cases" in step and "Freeze and sign" not in step
    assert "no verdict" in table and "1 has no judge" in table
    (cell,) = re.findall(r'href="[^"]*/(report/\?criterion=tone&judge=judge)" class="badge good"', table)
    detail = page(project, cell)
    assert "10 marked “does not apply” by only one person" in detail and "κ, quadratic" in detail
    assert all(
        "criterion=tone" in each for each in re.findall(r'href="([^"]*/report/(?:cases|download)[^"]+)"', detail)
    )
    assert "Does not apply" in page(project, "annotators/?criterion=tone")
    assert "Does not apply" not in page(project, "annotators/")
    assert ">pass<" in page(project, "cases/?label=pass") and ">pass<" not in page(project, "cases/?criterion=tone")
    assert "No judge has labelled this criterion" in page(project, "frozen/")

    criteria.retire(project.asked[2], "admin")
    assert command().exit_code == 0 and "Criteria retired" in command().stdout


def test_the_table_names_a_judged_criterion_that_was_retired():
    project = project_of(*ASKED)
    criteria.retire(criteria.named(project, "tone"), "admin")
    for text in (page(project, "report/"), page(project, "report/download/?format=text")):
        assert "Retired, and so left out: “tone”." in text


def test_a_case_that_was_opened_for_one_criterion_is_spent_for_all():
    project = project_of("safe", "tone")
    holdout.show(build.member(project, "reviewer"), project.cases.values_list("pk", flat=True), confirmed=True)
    judge(project.asked[1], "tone", "tuned", prompt="Written after reading about safety.")
    study = load_study(project.asked[1]).study
    assert study.judge("judge").spent is None
    assert study.judge("tuned").spent.sum() == len(holdout.split(project).tuning) > 0


def test_a_late_change_of_policy_is_on_its_own_criterions_record_under_any_name():
    project = project_of("safe", "tone")
    projects.set_policy(project.asked[0], Policy(min_kappa=0.5), "admin")
    criteria.rename(project.asked[0], "harmless", "admin")
    criteria.rename(project.asked[1], "safe", "admin")
    facts = reports_on(project).about.criteria
    assert [name for name, own in facts.items() if any("Policy changed" in fact[0] for fact in own)] == ["harmless"]


def test_one_file_and_one_signature_cover_all_criteria_and_each_goes_stale_alone(tmp_path):
    project = project_of(*ASKED)
    criteria.add(project, "new", Scale(("yes", "no")), "admin")
    report = freezing.freeze(project, "admin")
    criteria.rename(project.asked[0], "harmless", "admin")
    criteria.move(project.asked[2], 0, "admin")
    signing.sign(report, build.member(project, "reviewer"))
    assert [claim.verdict.version.judge.criterion.name for claim in today(report).claims] == ["tone", "harmless"]
    assert [drift.frozen_cases(claim.verdict)[2].size for claim in today(report).claims] == [90, 100]
    assert "judge, version 1 (harmless)" in page(project, "frozen/1/")
    with (
        mock.patch.object(frozen, "METHOD", frozen.METHOD + 1),
        mock.patch.object(cache, "_shelves", {}),
    ):
        assert "Criterion “<bdi>faithful</bdi>”" in page(project, "frozen/1/")
        assert not any(step.mismatches for step in verification.verify(scene.document(report)))

    document = scene.document(report)
    (path := tmp_path / "report.json").write_text(json.dumps(document))
    checked = CliRunner().invoke(verify_command, [str(path)])
    assert checked.exit_code == 0 and "Criterion “new”:\n  no judge, so no verdict" in checked.stdout

    forged = copy.deepcopy(frozen.content_of(document))
    forged["criteria"][1]["report"]["judges"]["judge"]["verdict"] = "trustworthy"
    (step,) = [step for step in verification.verify(frozen.sealed(forged, freezing.key())) if step.mismatches]
    assert [each.where for each in step.mismatches] == ["criteria[1].report.judges.judge.verdict"]
    del document["criteria"][1]
    assert verification.verify(document)[0].mismatches

    tone, harmless = project.asked[:2]
    rubrics.revise(tone, "admin", "Another meaning.", dict(tone.rubric.definitions), affected=[])
    stale = [SignOffs(each).of_version(each.judges.get().latest) for each in (tone, harmless)]
    assert [each and each.cause for each in stale] == ["rubric", None]
    with refused("rubric"):
        signing.sign(report, build.member(project, "reviewer2"))
    alone = freezing.freeze(project, "admin", criterion=harmless)
    signing.sign(alone, build.member(project, "reviewer2"))
    assert scene.document(alone)["criterion"] == {"number": 1, "name": "harmless"}
    criteria.retire(harmless, "admin")
    assert "frozen/2/" in page(project, "frozen/").partition("Retired criteria")[2]


def test_one_criterions_drift_and_undone_labels_leave_the_others_signed(model):
    project = project_of("safe", "tone")
    signing.sign(freezing.freeze(project, "admin"), build.member(project, "reviewer"))
    rows = "".join(f"{case},tone,vendor,human,{said('tone', case)}\n" for case in NAMES[100:])
    file = File("more.csv", f"case_id,criterion,rater,kind,label\n{rows}".encode())
    number = importing.import_sources(project, [file], actor="admin").number
    signing.sign(freezing.freeze(project, "admin"), build.member(project, "reviewer"))

    def causes():
        found = [SignOffs(each).of_version(each.judges.get().latest) for each in project.asked]
        return [each and each.cause for each in found]

    undoing.undo(project, number, "admin")
    assert causes() == [None, "undone"]
    model.answer = lambda call: "pass"
    rechecks.start(rechecks.watched(SignOffs(project.asked[0]))[0], "admin")
    scene.finish_runs()
    assert causes() == ["drift", "undone"]


@pytest.mark.parametrize("sent", [{}, {"criterion": "tone", "judge": "judge"}])
def test_the_sign_off_tab_freezes_all_criteria_or_one(sent):
    project = project_of("safe", "tone")
    build.client(build.member(project, "reviewer")).post(f"{project.url}frozen/new/", sent)
    stored = project.frozen_reports.get().verdicts.order_by("pk")
    assert [each.version.judge.criterion.name for each in stored] == (["tone"] if sent else ["safe", "tone"])
