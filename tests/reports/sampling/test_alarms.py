"""An alarm, once raised, holds whatever is done afterwards to the labels or the policy."""

import io

import pytest
from django.urls import reverse

from kappadesk.audit import verification
from kappadesk.domain.policy import Policy
from kappadesk.study.rows import LabelRow
from labeling import adjudication, labels, projects, raters
from reports.models import RaisedAlarm
from reports.sampling import alarms
from reports.signoff import freezing
from reports.signoff.today import today
from server.transfer import archive, undoing
from tests import build
from tests.reports import scene
from tests.reports.sampling.test_spot_checks import arrive, label_next

pytestmark = [pytest.mark.django_db, pytest.mark.once]
LATE = range(1000, 1020)


def wrong(number):
    return scene.other(scene.truth_of(number))


def spot_checks(project, value, **how):
    build.imported(project, rows=[LabelRow(f"c{n}", "bea", "human", value(n)) for n in LATE], **how)


@pytest.fixture
def project():
    """A signed judge, and a later batch that nobody has labelled."""
    made = build.project()
    arrive(made, range(400))
    label_next(made, 60)
    scene.signed(made)
    arrive(made, LATE)
    return made


def a_higher_floor(project):
    spot_checks(project, wrong)
    projects.set_policy(project.asked[0], Policy(min_labels=65), "admin")


def a_corrected_file(project):
    spot_checks(project, wrong)
    spot_checks(project, scene.truth_of, replace=True)


def a_rater_set_aside(project):
    spot_checks(project, wrong)
    raters.set_aside(build.member(project, "admin"), "bea", "Careless")
    scene.label(project, LATE)


def labels_withdrawn(project):
    reviewer = build.member(project, "reviewer")
    build.label(reviewer, {f"c{n}": wrong(n) for n in LATE})
    for case in project.cases.exclude(batch=None):
        labels.withdraw(reviewer, case.key)
    scene.label(project, LATE)


def labels_changed_at_the_desk(project):
    reviewer = build.member(project, "reviewer")
    build.label(reviewer, {f"c{n}": wrong(n) for n in LATE})
    client, desk = build.client(reviewer), f"{project.url}label/"
    for case in project.cases.exclude(batch=None):
        page = client.get(f"{desk}{case.key}/")
        on_screen = {name: build.hidden(page, name) for name in ("case", "replaces", "rubric")}
        client.post(desk, on_screen | {"label": scene.truth_of(int(case.name[1:]))})
    assert project.human_labels.filter(ending="replaced").count() == len(LATE)


def rulings(project):
    votes = (("bea", wrong), ("cy", wrong), ("di", scene.truth_of))
    build.imported(project, rows=[LabelRow(f"c{n}", who, "human", value(n)) for n in LATE for who, value in votes])
    for case in project.cases.exclude(batch=None):
        adjudication.rule(
            build.member(project, "reviewer"), project.asked[0], case, scene.truth_of(int(case.name[1:])), "Read again"
        )


@pytest.mark.parametrize(
    "act", [a_higher_floor, a_corrected_file, a_rater_set_aside, labels_withdrawn, labels_changed_at_the_desk, rulings]
)
def test_no_later_act_lifts_an_alarm_or_revives_the_signature(project, act):
    act(project)
    assert "alarm" in scene.codes(project)
    assert today(project.frozen_reports.get()).claims[0].lapse.cause == "alarm"
    assert project.batches.get().name in scene.record(project)["Alarms raised"]


def uploaded_again(project, name, numbers, mended=()):
    said = {f"c{n:04}": wrong(n) if n in mended else scene.truth_of(n) for n in numbers}
    build.judge(project, name, said)
    return [alarm.inherited for alarm in scene.result(project, name).alarms], scene.result(project, name).verdict


@pytest.mark.parametrize("act", [a_higher_floor, a_corrected_file])
def test_an_alarm_follows_the_labels_that_raised_it_to_another_name(project, act):
    act(project)
    for name, numbers, mended in (("copy", [*range(400), *LATE], LATE[:2]), ("earlier cases", range(400), ())):
        inherited, verdict = uploaded_again(project, name, numbers, mended)
        assert inherited == [True] and verdict != "trustworthy"


def test_a_judge_that_does_not_repeat_the_errors_inherits_no_alarm(project):
    spot_checks(project, wrong)
    alarms.keep(project)
    assert uploaded_again(project, "other", [*range(400), *LATE], LATE[2:]) == ([], "trustworthy")


def test_an_alarm_is_stored_though_cases_arrive_while_it_is_worked_out(project, monkeypatch):
    turn = alarms.locking.turn

    def after_an_arrival(project):
        monkeypatch.undo()
        build.add_cases(project, [{"name": "late", "text": "From the feed."}])
        return turn(project)

    spot_checks(project, wrong)
    monkeypatch.setattr(alarms.locking, "turn", after_an_arrival)
    alarms.keep(project)
    assert RaisedAlarm.objects.exists()


def test_a_stored_alarm_is_frozen_and_archived_and_ends_by_certifying_again(project):
    a_corrected_file(project)
    document = scene.document(freezing.freeze(project, "admin"))
    assert document["report"]["judges"]["judge"]["verdict"] == "gated"
    assert not any(step.mismatches for step in verification.verify(document))
    assert RaisedAlarm in archive.archived_models() and archive.write(project, io.BytesIO())
    arrive(project, range(2000, 2060))
    scene.label(project, range(2000, 2060))
    assert scene.codes(project) == ["stale"]
    scene.signed(project)
    assert scene.codes(project) == []


def test_undoing_the_wrong_file_that_raised_an_alarm_drops_it_and_the_record_keeps_both(project):
    spot_checks(project, wrong)
    wrong_file = undoing.find(project).number
    alarms.keep(project)
    arrive(project, range(2000, 2005))
    undoing.undo(project, None, "admin")
    assert "alarm" in scene.codes(project)
    assert "It drops 1 alarm" in " ".join(undoing.preview(project, wrong_file).sentences)
    undoing.undo(project, wrong_file, "admin")
    spot_checks(project, scene.truth_of)
    assert scene.codes(project) == []
    assert {"Alarms raised", "Imports undone"} <= scene.record(project).keys()


def test_once_signed_the_next_step_is_not_to_sign(project):
    scene.label(project, LATE)
    client = build.client(build.member(project, "reviewer"))
    step, report = (client.get(reverse(page, args=[project.slug])) for page in ("next_step", "project"))
    assert step.context["step"].stage == "done"
    assert "See the signed report" in report.text
    assert "Freeze and sign" not in step.text + report.text
