import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from calibration import runs
from kappadesk.audit.frozen import ReportOptions
from kappadesk.study.rows import LabelRow
from labeling import raters, rubrics
from reports.models import Recheck, RecheckResult
from reports.signoff import drift, freezing, rechecks, signing
from reports.signoff.staleness import SignOffs
from reports.signoff.today import today
from reports.tuning import revisions
from reports.verdicts.reporting import report_on
from server.transfer import undoing
from tests import build
from tests.provider import Says, error
from tests.refusals import refused
from tests.reports import scene

pytestmark = [pytest.mark.usefixtures("model"), pytest.mark.once]


@pytest.fixture
def project():
    made = scene.project(160, columns=lambda n: {"system": "ab"[n % 2], "task_id": f"t{n // 2}"})
    scene.judge(made)
    scene.signed(made)
    return made


@pytest.fixture
def wait(monkeypatch):
    """Move the clock on by so many days, also for the rows made afterwards."""
    real, passed = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(days=sum(passed)))
    return passed.append


def recheck(project):
    check = rechecks.start(project.frozen_reports.latest("number").verdicts.get(), "admin")
    scene.finish_runs()
    drift.settle()
    return Recheck.objects.get(pk=check.pk)


def change_meaning(project):
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=[])


def assert_stale(project, words):
    report = report_on(project.asked[0], compare=("a", "b")).report
    (reason,) = report.judges["judge"].reasons
    assert (reason.code, report.judges["judge"].verdict, report.exit_code) == ("stale", "gated", 4)
    assert words in reason.text
    assert report.comparison.conclusion == "withheld"
    client = build.client(build.member(project, "reviewer"))
    for path in ("report/", "frozen/", "frozen/1/", "frozen/1/document/"):
        assert words in client.get(project.url + path).text


def assert_holds(project):
    report = report_on(project.asked[0], compare=("a", "b")).report
    assert (report.exit_code, report.comparison.conclusion) == (0, "significant")


def test_an_unchanged_judge_stays_trustworthy(project, model):
    assert recheck(project).outcome == RecheckResult.STEADY
    assert model.count == 320
    assert_holds(project)
    assert "Last recheck" in scene.record(project)["Sign-off of judge"]


def test_a_recheck_allows_for_those_of_the_last_year_that_found_nothing(project, model):
    recheck(project), recheck(project)
    usual = model.answer
    model.answer = lambda call: scene.other(usual(call)) if scene.number_of(call) < 3 else usual(call)
    third = recheck(project)
    Recheck.objects.update(created=timezone.now() - timedelta(days=366))
    alone = recheck(project)
    assert third.figures["p"] == pytest.approx(3 * alone.figures["p"]) and alone.figures["p"] < 1 / 3


def test_a_verdict_is_stale_while_a_rater_that_it_rests_on_is_set_aside(project):
    admin, rater = build.member(project, "admin"), project.human_labels.first().rater
    raters.set_aside(admin, rater, "Careless.")
    stale = SignOffs(project.asked[0]).of_verdict(project.frozen_reports.get().verdicts.get())
    assert (stale.cause, stale.why[-15:]) == ("set_aside", "were set aside.")
    raters.bring_back(admin, rater, "A mistake.")
    assert_holds(project)


def test_a_recheck_asks_about_the_cases_that_the_verdict_rests_on_and_no_spot_checks(model):
    project = scene.project(100)
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in range(100, 140)])
    scene.label(project, range(100, 120))
    scene.judge(project)
    assert scene.signed(project).verdicts.get().n == 100
    assert (recheck(project).outcome, model.count) == (RecheckResult.STEADY, 200)


def test_a_signed_verdict_is_stale_once_an_import_under_it_is_undone():
    project = scene.project(120, labelled=80)
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(120)})
    build.imported(project, rows=[LabelRow(f"c{n:04}", "rater", "human", scene.truth_of(n)) for n in range(80, 120)])
    build.judge(project, "another", {"c0000": "pass", "c0001": "fail"})
    scene.signed(project)
    undoing.undo(project, None, "admin")
    assert scene.codes(project) == []
    undoing.undo(project, None, "admin")
    assert [(each.code, each.values["cause"]) for each in scene.result(project).reasons] == [("stale", "undone")]
    assert "Imports undone" in scene.record(project)
    scene.signed(project)
    assert scene.codes(project) == []


def test_a_merely_noisy_judge_stays_trustworthy(model):
    def noisy(call):
        truth, turn = scene.truth_of(scene.number_of(call)), asked.setdefault(call.case, [])
        turn.append(1)
        return scene.other(truth) if random.Random(f"{call.case}{len(turn)}").random() < 0.06 else truth

    asked, model.answer, project = {}, noisy, scene.project()
    scene.asked_judge(project)
    scene.signed(project)
    check = recheck(project)
    assert check.outcome == RecheckResult.STEADY
    assert "0.0% of its labels differ" not in drift.in_words(check)
    assert scene.codes(project) == []


def test_a_swapped_model_goes_stale_for_good_and_a_new_version_is_the_way_out(project, model):
    model.answer = scene.wrong_on(6)
    assert recheck(project).outcome == RecheckResult.DRIFTED
    assert_stale(project, "the model behind it has changed")

    with refused("drifted"):
        recheck(project)
    assert scene.signed(project).verdicts.get().verdict == "gated"
    assert_stale(project, "the model behind it has changed")

    revisions.run_afresh(project.judges.get(), "admin")
    scene.finish_runs()
    assert scene.result(project).version == 2
    assert_holds(project)


def test_replies_that_can_no_longer_be_read_are_drift(project, model):
    model.answer = lambda call: "pass" if scene.number_of(call) % 4 == 0 else Says("Let me think about it.")
    assert recheck(project).outcome == RecheckResult.DRIFTED


def test_an_outage_or_a_cancel_proves_nothing(project, model):
    model.answer = lambda call: error(401)
    check = recheck(project)
    assert check.outcome == RecheckResult.INCONCLUSIVE
    assert "Only 0 of 160" in drift.in_words(check)
    check = rechecks.start(check.verdict, "admin")
    assert rechecks.start(check.verdict, "admin") == check
    for run in (check.first, check.second):
        runs.cancel(run, "admin")
    assert_holds(project)
    assert drift.rechecks_of(project.asked[0])[-1].outcome == RecheckResult.INCONCLUSIVE


def test_drift_shows_as_soon_as_the_runs_end_and_reading_it_writes_nothing(project, model):
    model.answer = scene.wrong_on(20)
    rechecks.start(project.frozen_reports.get().verdicts.get(), "admin")
    scene.finish_runs()
    with CaptureQueriesContext(connection) as queries:
        assert scene.codes(project) == ["stale"]
        assert today(project.frozen_reports.get()).claims[0].lapse.cause == "drift"
    assert not [each for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    for _ in range(2):
        drift.settle()
    assert project.events.get(action="recheck_ended").values["outcome"] == "drifted"


def test_a_recheck_that_is_resumed_is_read_again(project, model):
    model.answer = lambda call: error(401)
    check = recheck(project)
    assert check.outcome == RecheckResult.INCONCLUSIVE
    model.answer = scene.wrong_on(20)
    for run in (check.first, check.second):
        runs.resume(run, "admin")
    assert "Rechecking" in build.client(build.member(project, "reviewer")).get(f"{project.url}frozen/").text
    scene.finish_runs()
    assert_stale(project, "the model behind it has changed")
    rechecks.tend()
    assert Recheck.objects.get().outcome == RecheckResult.DRIFTED


def test_freezing_draws_no_conclusion_that_the_report_withholds(project):
    change_meaning(project)
    assert_stale(project, "meaning changed")
    compared = freezing.freeze(project, "admin", ReportOptions(compare=("a", "b")))
    assert scene.document(compared)["report"]["comparison"]["conclusion"] == "withheld"
    scene.signed(project)
    compared = freezing.freeze(project, "admin", ReportOptions(compare=("a", "b")))
    assert scene.document(compared)["report"]["comparison"]["conclusion"] == "significant"


def test_a_change_of_meaning_is_stale_until_a_new_report_is_signed_and_a_clarification_is_not(project):
    rubrics.revise(project.asked[0], "admin", "In other words.", {})
    assert_holds(project)
    change_meaning(project)
    assert_stale(project, "meaning changed")
    with refused("rubric"):
        signing.sign(project.frozen_reports.get(), build.member(project, "reviewer-two"))
    report = freezing.freeze(project, "admin")
    assert_stale(project, "meaning changed")
    signing.sign(report, build.member(project, "reviewer"))
    assert_holds(project)


def test_a_verdict_expires_and_only_a_recheck_renews_it(project, wait):
    wait(179)
    assert_holds(project)
    scene.signed(project)
    wait(2)
    assert_stale(project, "term ended")
    assert scene.signed(project).verdicts.get().verdict == "gated"
    assert_stale(project, "Recheck it")

    Recheck.objects.filter(pk=recheck(project).pk).update(created=timezone.now())
    assert_stale(project, "has since found no drift")
    scene.signed(project)
    wait(179)
    assert_holds(project)


def test_uploaded_labels_cannot_be_rechecked_and_are_renewed_by_signing(wait):
    project = scene.project(60)
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(60)})
    scene.signed(project)
    with refused("cannot_run"):
        recheck(project)
    wait(181)
    assert scene.codes(project) == ["stale"]
    scene.signed(project)
    assert scene.codes(project) == []


def test_the_schedule_rechecks_when_due_and_once(project, model, wait):
    wait(31)
    rechecks.tend()
    assert not Recheck.objects.exists()
    client = build.client(build.member(project, "admin"))
    assert "from 1 to 365 days" in client.post(f"{project.url}frozen/schedule/", {"days": "0"}, follow=True).text
    client.post(f"{project.url}frozen/schedule/", {"days": "40"})
    rechecks.tend()
    assert not Recheck.objects.exists()

    wait(10)
    model.answer = scene.wrong_on(20)
    rechecks.tend()
    rechecks.tend()
    scene.finish_runs()
    rechecks.tend()
    assert Recheck.objects.values_list("actor", "outcome").get() == ("the schedule", RecheckResult.DRIFTED)
    history = client.get(f"{project.url}frozen/").text
    assert history.index("Recheck of report 1") < history.index("Frozen report 1")
