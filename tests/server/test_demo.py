from collections import Counter

import pytest

from calibration import aml_rules, runs
from calibration.engine.driver import drive
from calibration.models import Judge, JudgeLabel, Run
from labeling import labels, projects, queue
from labeling.models import Case, HumanLabel, Project
from reports.verdicts.reporting import report_on, reports_on
from server import demo
from server.demo.stories import generate
from server.transfer import exporting
from tests import build


@pytest.fixture
def installed(db):
    demo.install()
    return {project.name: project for project in Project.objects.all()}


def test_the_generator_is_seeded_and_even():
    cases = generate(200, 1)
    assert cases == generate(200, 1) != generate(200, 2)
    assert set(Counter(case.truth for case in cases).values()) == {40}
    assert Counter(case.difficulty for case in cases) == {0: 150, 1: 30, 2: 20}


def test_the_rules_read_plain_cases_and_miss_hard_ones():
    wrong = Counter(case.difficulty for case in generate(500, 7) if aml_rules.read(case.content)[0] != case.truth)
    assert wrong[0] + wrong[1] <= 5 < 40 <= wrong[2]
    assert aml_rules.read({"transactions": "none"})[0] == "unknown"


def test_starting_twice_adds_nothing_and_a_deleted_demo_stays_deleted(installed):
    before = [model.objects.count() for model in (Project, Case, HumanLabel, JudgeLabel, Judge, Run)]
    demo.install()
    assert before == [model.objects.count() for model in (Project, Case, HumanLabel, JudgeLabel, Judge, Run)]
    projects.delete(installed[demo.FINISHED], "test")
    demo.install()
    assert Project.objects.count() == 2


def test_fifty_right_labels_decide_the_verdict(installed):
    project = installed[demo.TO_LABEL]
    drive(Run.objects.get().pk)
    newcomer = build.member(project, "admin")
    for _ in range(50):
        case = queue.claim(newcomer).case
        labels.record(newcomer, case.key, case.truths["truth"][0])
    judge = report_on(project.asked[0]).report.judges["rules"]
    assert (judge.verdict, judge.human.n) == ("trustworthy", 50)
    assert judge.human.kappa < 1
    waiting = [runs.obstacle(project.judges.get(name=name).latest) for name in ("deepseek", "qwen3")]
    assert "DEEPSEEK_API_KEY" in waiting[0]
    assert "OPENROUTER_API_KEY" in waiting[1]


def test_the_support_project_shows_that_a_judge_can_pass_one_criterion_and_fail_another(installed):
    project = installed[demo.SUPPORT]
    reports = reports_on(project).report.criteria
    assert {name: [judge.verdict for judge in own.judges.values()] for name, own in reports.items()} == {
        "faithful": ["trustworthy", "recalibrate"],
        "helpful": ["trustworthy", "trustworthy"],
        "tone": ["trustworthy", "recalibrate"],
    }
    assert all(report.simulated for report in reports.values())
    assert not project.human_labels.filter(simulated=False).exists()
    assert queue.claim(build.member(project, "admin"))


def test_the_finished_project_shows_each_verdict_and_says_it_is_simulated(installed):
    project = installed[demo.FINISHED]
    report = report_on(project.asked[0]).report
    assert sorted(judge.verdict for judge in report.judges.values()) == ["gated", "recalibrate", "trustworthy"]
    assert report.simulated
    assert all(
        '"simulated":true' in line.replace(" ", "")
        for line in "".join(exporting.labels(project, "jsonl", "test")).splitlines()
    )
    client = build.client(build.member(project, "admin"))
    assert all(
        ">simulated</span>" in client.get(project.url + path).text for path in ("", "label/", "cases/", "report/")
    )
