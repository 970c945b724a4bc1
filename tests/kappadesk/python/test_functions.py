"""A Python function as a judge."""

import asyncio

import pytest

import kappadesk
from calibration import sweep
from calibration.models import JudgeLabel, Run, Version
from kappadesk.python import judging
from labeling import blindness
from labeling.models import Exposure
from reports.models import Spent
from reports.tuning import holdout
from tests import build
from tests.kappadesk.python.test_client import graded
from tests.refusals import refused


def good(case):
    return "fail" if "guaranteed" in case["answer"] else "pass"


class Counted:
    """It calls `then` at its twentieth case."""

    def __init__(self):
        self.seen, self.then = [], lambda: None

    def __call__(self, case):
        if len(self.seen) == 19:
            then, self.then = self.then, lambda: None
            then()
        self.seen.append(case)
        return good(case)


@pytest.fixture
def run(client):
    frame = graded(70).drop(columns="judge").assign(**{"hidden:secret": "x", "tag:release": "a"})
    client.push(frame.assign(human=frame["human"][:60]))
    return lambda function, by=client, **how: by.run_function(
        function, "mine", progress=False, ignore=["seen", "then"], **how
    )


def test_it_sees_only_the_shown_fields_and_nobody_sees_an_answer(run, client, admin):
    function = Counted()
    assert run(function).labelled == 70
    assert {name for case in function.seen for name in case} == {"answer"}
    assert client.report().exit_code == 0
    admin.project.refresh_from_db()
    assert blindness.at_stake(admin) == 10 and not Exposure.objects.exists() and not Spent.objects.exists()
    with refused("own_process"):
        client.start("mine")
    version, browser = Version.objects.get(), build.client(admin)
    for url in (
        version.url,
        version.judge.url,
        Run.objects.get().url,
        f"{version.url}run/",
        f"{admin.project.url}judges/",
    ):
        assert browser.get(url, follow=True).status_code == 200


def test_an_exception_or_nonsense_is_a_failed_reply_that_the_ledger_counts(run, client):
    async def patchy(case):
        await asyncio.sleep(0)
        number = int(case["answer"].split()[3])
        if number < 12:
            return [None, "perhaps", object, {"grade": 1}][number % 4] if number < 8 else 1 / 0
        return {"label": good(case).upper(), "reason": "Because\0", "confidence": 0.9}

    with pytest.warns(UserWarning, match="12 of 70 cases got no label"):
        done = run(patchy, concurrency=4)
    assert sorted(failed.cases for failed in done.failures) == [2, 4, 6]
    assert set(JudgeLabel.objects.values_list("value", "confidence")) == {("pass", 0.9), ("fail", 0.9)}
    judge = client.report().judges["mine"]
    assert (judge.ledger.dropped, judge.verdict) == ({"no_judge_label": 12}, "gated")
    with pytest.warns(UserWarning, match="12 of 12"):
        run(patchy)


def test_a_function_that_only_raises_is_stopped_and_can_be_mended(run):
    with refused("hopeless") as raised:
        run(lambda case: case["anwser"])
    assert isinstance(raised.value.__cause__, KeyError)
    with pytest.raises(ValueError, match="returned “true”, which is not one of “pass”, “fail”"):
        run(lambda case: True)
    assert run(good).labelled == 70


@pytest.mark.filterwarnings("ignore:.*got no label")
def test_cases_that_always_fail_do_not_keep_new_ones_from_being_asked(run, client):
    def half(case):
        return good(case) if good(case) == "pass" else 1 / 0

    assert run(half).failed == 35
    client.push(graded(10, 70)[["case_id", "answer"]])
    assert run(half).labelled == 5


@pytest.mark.parametrize("concurrency", [1, 3])
def test_after_ctrl_c_no_case_is_asked_twice(run, concurrency):
    def interrupt():
        raise KeyboardInterrupt

    function = Counted()
    function.then = interrupt
    with pytest.raises(KeyboardInterrupt):
        run(function, concurrency=concurrency)
    assert Run.objects.get().state == "cancelled" and JudgeLabel.objects.count() == len(function.seen) >= 19
    run(function)
    assert JudgeLabel.objects.count() == len(function.seen) == 70


def test_after_a_lost_connection_another_process_goes_on_with_the_same_run(run, line, monkeypatch):
    monkeypatch.setattr(judging, "SEND_REPLIES", 8)
    function = Counted()
    function.then = lambda: setattr(line, "cut", lambda request: True)
    with pytest.raises(ConnectionError):
        run(function)
    assert Run.objects.get().running and sweep.unheld() == []
    del line.cut
    assert run(function, by=kappadesk.Client()).labelled == len(function.seen) == 70
    assert run(function).id == Run.objects.get().pk and JudgeLabel.objects.count() == 70


def test_a_changed_function_never_adds_to_the_version_that_was_certified(run, client, admin):
    def make(word):
        return lambda case: "fail" if word in case["answer"] else "pass"

    run(make("guaranteed"))
    client.push(graded(10, 70)[["case_id", "answer"]])
    with pytest.raises(ValueError, match=r"“word”.*\(new_version=True\)"):
        run(make("review"))
    assert run(make("guaranteed")).labelled == 10
    admin.project.refresh_from_db()
    holdout.open_tuning(admin.project, admin.name)
    with pytest.warns(UserWarning, match="Version 2 is not in force"):
        run(make("guarantee"), new_version=True, limit=5)
    assert client.report().judges["mine"].human.n == 60
    with refused("function_changed"):
        run(make("guarantee"))
    run(make("guarantee"), new_version=True)
    judge = client.report().judges["mine"]
    assert (judge.version, judge.human.n) == (2, 60 - Spent.objects.count())
    assert [version.labels.count() for version in Version.objects.order_by("number")] == [80, 80]
