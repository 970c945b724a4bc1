"""The confident part, and a verdict on the answered cases, from the database to the pages and the frozen file."""

import pytest

from calibration.models import JudgeLabel
from calibration.replies import Reading
from kappadesk.audit import verification
from kappadesk.audit.frozen import ReportOptions
from kappadesk.render.next_step import next_step
from reports.loading.studies import load_study
from reports.signoff import freezing
from reports.verdicts.links import links_for
from reports.verdicts.reporting import report_on
from tests import build
from tests.reports import scene

pytestmark = pytest.mark.django_db


def judge(project, name, wrong, cases=range(160)):
    said = {f"c{n:04}": scene.other(scene.truth_of(n)) if wrong(n) else scene.truth_of(n) for n in cases}
    return build.judge(project, name, said)


def page(project, path="report/"):
    return build.client(build.member(project, "reviewer")).get(f"{project.url}{path}").text


def test_stored_confidences_reach_the_report_page():
    project = scene.project(160)
    version = build.askable(project, "judge")
    build.run(version, lambda case: Reading(scene.truth_of(int(case[1:])) if case < "c0080" else "pass"))
    JudgeLabel.objects.update(confidence=0.5)
    JudgeLabel.objects.filter(case__name__lt="c0080").update(confidence=0.9)
    assert "Trustworthy on the 50% of cases where it is surest" in page(project)


def test_one_judges_report_and_frozen_file_keep_the_part_that_it_owes_to_another():
    project = scene.project(160)
    judge(project, "deepseek", lambda n: n % 8 < 2)
    judge(project, "qwen", lambda n: n % 8 > 5)
    both, alone = (report_on(project.asked[0], name).report.to_dict()["judges"] for name in (None, "deepseek"))
    assert alone == {"deepseek": both["deepseek"]}
    assert alone["deepseek"]["confident"]["verdict"] == "trustworthy"
    document = scene.document(freezing.freeze(project, "admin", ReportOptions(project.seed, "deepseek")))
    assert document["report"]["judges"] == alone
    assert not any(step.mismatches for step in verification.verify(document))


def test_a_verdict_on_the_answered_cases_says_so_until_the_failed_calls_are_retried():
    project = scene.project(102)
    judge(project, "judge", lambda n: n < 10, range(100))
    assert "Upload the judge’s labels" in page(project, "next/")
    asked_here = links_for(load_study(project.asked[0]))._replace(uploaded=())
    assert next_step(scene.result(project), asked_here).words == "Retry the failed calls"
    report = scene.signed(project)
    assert report.verdicts.get().unanswered == pytest.approx(2 / 102)
    for shown in (page(project, report.url.removeprefix(project.url)), page(project, "frozen/")):
        assert "only for the cases that the judge answers. People must label the rest, about 2%." in shown
    judge(project, "judge", lambda n: n < 10, range(102))
    assert (scene.result(project).verdict, scene.result(project).answered_only) == ("trustworthy", False)
