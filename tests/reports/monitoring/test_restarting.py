"""After an alarm: no change of version lifts it, and a cause that is gone has a way back."""

import pytest
from django.urls import reverse

from calibration import functions, states
from kappadesk.audit import verification
from kappadesk.render.sections import verdicts
from labeling import queue
from reports.monitoring import options
from reports.sampling import spot_checks
from reports.verdicts.reporting import report_on
from tests import build
from tests.refusals import refused
from tests.reports import scene
from tests.reports.monitoring.feed import arrive, certified, wrong
from tests.reports.sampling.test_spot_checks import label_next

pytestmark = [pytest.mark.django_db, pytest.mark.once]
BROKEN = range(100, 400)


def labelled_by(project, answer, numbers):
    return build.judge(project, "judge", {f"c{n:04}": answer(n) for n in numbers})


@pytest.fixture
def project():
    """A signed judge that was wrong on the whole of a large batch."""
    made = certified()
    scene.signed(made)
    arrive(made, BROKEN, wrong, BROKEN[:20], batch="broken")
    return made


def test_a_judge_that_an_alarm_gates_is_not_counted_as_yet_to_be_judged(project):
    assert "1 has raised an alarm" in verdicts.tally([scene.result(project)])


def test_a_version_that_has_not_met_the_broken_batch_inherits_the_alarm(project):
    labelled_by(project, scene.truth_of, range(60))
    found = scene.result(project)
    assert (found.version, found.reasons[0].code) == (2, "alarm")
    assert found.verdict != "trustworthy" and "another version" in found.alarms[0].text


def test_a_mended_version_passes_on_the_broken_batch_and_the_old_one_comes_back_with_its_alarm(project):
    first = states.current(project.judges.get())
    labelled_by(project, scene.truth_of, [*range(60), *BROKEN])
    assert scene.codes(project)[0] == "alarm"
    scene.label(project, BROKEN[20:60])
    found = scene.result(project)
    assert (found.verdict, found.rests_on, found.batches["broken"].state) == ("trustworthy", ("broken",), "checked")
    scene.signed(project)
    assert scene.codes(project) == []
    states.use(first, "admin")
    assert "alarm" in scene.codes(project)


def test_a_function_does_not_lose_an_alarm_by_a_new_name():
    project = build.project()

    def run(name, limit=None):
        started = functions.start(project.asked[0], name, {"code": "0" * 8}, "admin", limit)
        asked = {one.id: int(one.fields["text"][-4:]) for one in functions.questions(started)}
        answers = [functions.Answer(pk, wrong(n) if n in BROKEN else scene.truth_of(n)) for pk, n in asked.items()]
        functions.add(started, [one for one in answers if name == "old" or asked[one.question] < 60], "admin")

    arrive(project, range(60), None, range(60))
    arrive(project, BROKEN[:20], None, BROKEN[:20], batch="broken")
    run("old")
    run("new")
    states.use(project.judges.get(name="new").versions.get(), "admin")
    assert scene.codes(project, "new")[0] == "alarm"


def test_once_the_cause_is_gone_new_cases_certify_the_judge_and_the_broken_batches_stay_out(project):
    arrive(project, range(500, 520), wrong, range(500, 520), batch="still broken")
    criterion, admin = project.asked[0], build.client(build.member(project, "admin"))
    spot_checks.recertify(criterion)
    assert queue.advanced(project) and "Start with new cases" in admin.get(project.url).text
    with refused("reason_needed"):
        options.change(criterion, "admin", restart="judge")
    for _ in range(2):
        sent = {"part": "restart", "judge": "judge", "reason": "Rolled back 2.4"}
        admin.post(reverse("monitoring", args=[project.slug]), sent)
    spot_checks.recertify(criterion)
    assert not queue.advanced(project) and "alarm" in scene.codes(project)
    assert "after “still broken”" in admin.get(project.url).text
    assert scene.record(project)["Batches left out after an alarm"].count("Rolled back 2.4") == 1

    arrive(project, range(1000, 1100), human=range(1000, 1060), batch="rolled back")
    assert scene.codes(project) == ["stale"]
    document = scene.document(scene.signed(project))
    assert not any(step.mismatches for step in verification.verify(document))
    found = scene.result(project)
    assert (found.verdict, found.rests_on) == ("trustworthy", ("rolled back",))
    assert found.refuting == ("broken", "still broken")
    assert [found.batches[name].state for name in found.refuting] == ["alarm", "alarm"]
    with refused("no_alarm"):
        options.change(criterion, "admin", restart="judge", reason="Again")


def test_the_labels_that_an_alarm_asks_for_do_not_hold_up_the_next_batchs_spot_checks(project):
    spot_checks.recertify(project.asked[0])
    arrive(project, range(1000, 1100), batch="next")
    served = label_next(project, 21)
    assert min(served[:20]) >= 1000 and served[20] in BROKEN


def test_a_judge_that_stays_broken_gains_nothing_by_a_restart(project):
    options.change(project.asked[0], "admin", restart="judge", reason="Rolled back")
    arrive(project, range(1000, 1100), wrong, range(1000, 1060), batch="next")
    assert scene.result(project).verdict == "recalibrate"


def test_each_restart_makes_the_gate_stricter_on_the_same_labels():
    def after(restarts):
        project = build.project(f"after-{restarts}")
        arrive(project, range(60), human=range(60))
        for start in (100, 200):
            arrive(project, range(start, start + 20), wrong, range(start, start + 20), batch=f"broken {start}")
            if restarts == 2 or start == 200:
                options.change(project.asked[0], "admin", restart="judge", reason="Rolled back")
        fresh = range(400, 480)
        arrive(project, fresh, lambda n: wrong(n) if n % 20 == 0 else scene.truth_of(n), fresh, batch="sound")
        return scene.result(project)

    once, twice = after(1), after(2)
    assert [each.alarms[0].restarts for each in (once, twice)] == [1, 2]
    assert once.human.kappa == twice.human.kappa and twice.human.safe_lower < once.human.safe_lower - 0.02


def test_a_batch_that_helped_to_raise_the_alarm_stays_gated_once_the_judge_is_certified_again():
    def erring(on):
        return lambda n: wrong(n) if n % 20 < on else scene.truth_of(n)

    project = certified()
    for start, name, errors in ((100, "sound", 0), (200, "slipping", 5), (300, "broken", 20)):
        arrive(project, range(start, start + 20), erring(errors), range(start, start + 20), batch=name)
    options.change(project.asked[0], "admin", restart="judge", reason="Rolled back")
    arrive(project, range(400, 460), human=range(400, 460), batch="rolled back")
    assert [(each.since, each.batch) for each in scene.result(project).alarms] == [("slipping", "broken")]
    by_batch = (report_on(project.asked[0], batch=name) for name in ("sound", "slipping", "broken", "rolled back"))
    assert [each.report.exit_code for each in by_batch] == [0, 4, 4, 0]
