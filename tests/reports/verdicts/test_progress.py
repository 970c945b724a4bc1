import re

import pytest

from labeling import queue
from labeling.models import Project
from reports.loading.studies import load_study
from reports.verdicts import progress
from reports.verdicts.reporting import report_on
from tests import build

pytestmark = [pytest.mark.django_db, pytest.mark.once]
TRUTH = {f"c{number}": ("pass", "fail")[number % 2] for number in range(300)}


def some(start, stop):
    return {name: TRUTH[name] for name in list(TRUTH)[start:stop]}


def at_the_desk(member):
    return " ".join(build.client(member).get(f"{member.project.url}count/").text.split())


def shown(member):
    return int(re.search(r'id="progress">(\d+)', at_the_desk(member))[1])


@pytest.fixture
def project():
    made = build.project(cases=300)
    Project.objects.filter(pk=made.pk).update(overlap=100)
    made.refresh_from_db()
    build.member(made, "ann")
    return made


def test_the_desk_and_the_gate_give_one_count_and_account_for_the_rest(project):
    build.judge(project, "judge", some(2, 300))
    build.label(build.member(project, "ann"), some(0, 27) | {"c27": "unknown", "c28": "unknown"})
    build.label(build.member(project, "bob"), {"c10": "fail"})
    reviewer = build.member(project, "reviewer")

    assert shown(reviewer) == report_on(project.asked[0]).report.judges["judge"].human.n == 24
    assert progress.of(load_study(project.asked[0])).count.left_out == {"tie": 1, "cant_tell": 2, "no_judge_label": 2}
    assert "<li>1 on which people’s votes tie</li>" in at_the_desk(reviewer)


def test_an_annotator_learns_nothing_of_a_colleagues_or_a_judges_answer(project):
    ann, bob = build.member(project, "ann"), build.member(project, "bob")
    build.label(ann, some(0, 60))
    build.judge(project, "judge", TRUTH)
    before = at_the_desk(ann)

    build.label(bob, {"c10": "fail", "c70": "unknown"})
    build.judge(project, "judge", {name: "pass" if label == "fail" else "fail" for name, label in TRUTH.items()})

    assert at_the_desk(ann) == before and shown(ann) == 60
    assert "That is enough for a verdict." in at_the_desk(build.member(project, "reviewer"))


def test_the_budget_is_stated_before_the_first_label_and_holds_while_people_label(project):
    ann = build.member(project, "ann")
    assert "likely to take 50 to 500 cases in all" in at_the_desk(ann)
    build.judge(project, "judge", TRUTH | {"c0": "fail", "c1": "pass", "c2": "fail", "c3": "pass", "c4": "fail"})
    assert "likely to take 50 to 250 cases in all" in at_the_desk(ann)
    build.label(ann, some(0, 50))
    assert "likely to take 50 to 250 cases in all" in at_the_desk(build.member(project, "reviewer"))


def test_an_annotators_count_reads_no_study_and_has_a_name_of_its_own(project, monkeypatch):
    build.judge(project, "judge", some(10, 300))
    build.label(build.member(project, "ann"), some(0, 30))
    assert 'Cases that count: <b id="progress">20<' in at_the_desk(build.member(project, "reviewer"))
    monkeypatch.delattr("reports.loading.labels.read")
    assert 'Cases labelled: <b id="progress">30<' in at_the_desk(build.member(project, "ann"))


def test_the_mix_is_known_from_a_judge_that_has_labelled_a_small_share_of_the_cases(project, monkeypatch):
    monkeypatch.setattr(progress, "_CASES_FOR_A_MIX", 60)
    build.judge(project, "judge", some(0, 60))
    assert "likely to take 50 to 250 cases in all" in at_the_desk(build.member(project, "ann"))


def test_with_enough_labels_and_no_judge_the_desk_tells_an_admin_the_next_step(project):
    ann, admin = build.member(project, "ann"), build.member(project, "admin")
    build.label(ann, some(0, 49))
    assert "Next step" not in at_the_desk(admin) and 'data-recount-after="1"' in at_the_desk(admin)
    build.label(ann, some(49, 50))
    assert "Add a judge" in at_the_desk(admin)
    assert "Next step" not in at_the_desk(ann)


def test_where_the_report_asks_for_more_than_the_budget_the_desk_gives_the_reports_figure(project):
    other = {"pass": "fail", "fail": "pass"}
    build.judge(project, "judge", TRUTH | {name: other[label] for name, label in some(0, 30).items()})
    build.label(build.member(project, "ann"), some(0, 180))
    desk = at_the_desk(build.member(project, "reviewer"))
    assert report_on(project.asked[0]).report.judges["judge"].reasons[0].advice in desk
    assert "likely to take" not in desk


def test_minutes_follow_the_teams_pace_and_its_second_opinions(project):
    build.label(build.member(project, "ann"), some(0, 10))
    project.human_labels.update(seconds=30)
    assert progress.minutes(project, queue.Overlap.of(project), 50, 250) == [50, 250]
