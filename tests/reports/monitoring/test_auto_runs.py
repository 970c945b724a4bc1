"""A judge that runs on new cases by itself, against a provider on loopback."""

import json
from unittest import mock

import pytest

from calibration import costs, runs, states, versions
from calibration.engine import driver
from calibration.models import Run
from calibration.providers.prices import Price
from kappadesk.domain.refusal import Refusal
from labeling import log
from reports.models import Recheck
from reports.monitoring import allowance, auto_runs, options
from reports.signoff import rechecks
from tests import build
from tests.provider import error
from tests.reports import scene
from tests.reports.monitoring.feed import arrive, certified, later
from tests.server.transfer.test_importing import put

# A call costs a cent for its 100 tokens of reply, which is all that the version allows.
CALL = 0.01


@pytest.fixture
def version(model, monkeypatch):
    monkeypatch.setattr(driver, "STORE_SECONDS", 0.01)
    model.usage = {"prompt_tokens": 50, "completion_tokens": 100, "total_tokens": 150}
    made = scene.judge(certified(None), parameters={"max_tokens": 100})
    costs.set_price(made, Price(0, 0, 100), "admin")
    return made


def feed(version, numbers, **columns):
    arrive(version.judge.project, numbers, None, **columns)
    auto_runs.tend()
    scene.finish_runs()
    auto_runs.tend()


def test_a_trickle_is_one_run_that_sees_no_date_or_tag_and_asks_no_failure_twice(version, model):
    auto_runs.set_cap(version.judge, 5, "admin")
    model.remember, model.answer = True, lambda call: error(400) if scene.number_of(call) == 101 else "pass"
    for number in range(100, 104):
        feed(version, [number], date="2031-05-06", tags=(("release", "PLANTED"),), batch="PLANTED")
    run = Run.objects.get(author=log.SCHEDULE)
    assert (run.state, run.total, run.labelled, run.failed) == ("finished", 4, 3, 1)
    sent = json.dumps([call.body for call in model.calls])
    assert "Case 0103" in sent and "PLANTED" not in sent and "2031" not in sent
    desk = build.client(build.member(version.judge.project, "ann")).get(f"{version.judge.project.url}label/").text
    assert "Case 010" in desk and "PLANTED" not in desk and "2031" not in desk


def test_each_look_is_at_the_newer_cases_alone_until_an_older_one_gets_its_content(version, model):
    project, looked = version.judge.project, []
    auto_runs.set_cap(version.judge, 5, "admin")
    put(project, "id,truth\nlate,pass\n")
    feed(version, [100])
    wanted = auto_runs._wanted
    with mock.patch.object(auto_runs, "_wanted", lambda *given: looked.append(given[2].count()) or wanted(*given)):
        feed(version, [101, 102])
    assert (looked, model.count) == ([2, 2], 3)
    put(project, "id,text\nlate,Case 0103\n")
    feed(version, [])
    assert version.labels.filter(case__name="late").exists()


def test_the_cap_holds_over_runs_by_hand_and_rechecks_and_begins_afresh_each_month(version, model, settings):
    judge, project = version.judge, version.judge.project
    scene.signed(project)
    auto_runs.set_cap(judge, 0.2, "admin")
    runs.start(version, "admin", purpose="repeat", limit=5)
    scene.finish_runs()
    feed(version, range(100, 140))
    feed(version, range(140, 145))
    rechecks.set_schedule(project, 1, "admin")
    settings.WEBHOOK_URL = "set, and never called"
    with later(days=2), mock.patch.object(allowance, "month_began", return_value=project.created):
        rechecks.tend()
    assert not Recheck.objects.exists() and "leaves no room" in project.notices.get().body["text"]
    assert 0.15 < model.count * CALL == pytest.approx(allowance.spent(judge)) and model.count * CALL <= 0.2
    assert "for the month" in options.of_judge(judge)["waits"]
    before = model.count
    with later(days=32):
        auto_runs.tend()
        scene.finish_runs()
    assert 15 < model.count - before <= 20


def test_only_the_version_in_force_runs_and_only_at_a_known_price(version, model):
    judge = version.judge
    auto_runs.set_cap(judge, 5, "admin")
    draft = versions.new_version(judge, "admin", model="other")
    feed(version, [100])
    assert (version.labels.count(), draft.labels.count()) == (61, 0)
    judge.prices = {}
    judge.save()
    feed(version, [101])
    assert "No price is known" in options.of_judge(judge)["waits"]
    with pytest.raises(Refusal, match="No price is known"):
        auto_runs.set_cap(judge, 6, "admin")
    costs.set_price(version, Price(0, 0, 100), "admin")
    auto_runs.tend()
    states.set_retired(judge, True, "admin")
    auto_runs.tend()
    scene.finish_runs()
    assert model.count == 1


def test_a_run_that_a_person_cancels_stays_so_until_the_cap_is_saved_again(version, model):
    auto_runs.set_cap(version.judge, 5, "admin")
    arrive(version.judge.project, [100], None)
    auto_runs.tend()
    runs.cancel(Run.objects.get(author=log.SCHEDULE), "admin")
    feed(version, [101])
    assert model.count == 0
    auto_runs.set_cap(version.judge, 5, "admin")
    feed(version, [102])
    assert model.count == 3
