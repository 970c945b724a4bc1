import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from calibration import costs, questions, runs, sweep, versions
from calibration.engine import driver, throttle
from calibration.engine.store import Store
from calibration.models import Run, State
from calibration.providers.faults import Cause, Fault
from calibration.providers.prices import Price
from labeling import locking, many_rows
from tests import build
from tests.calibration.conftest import finish, judge_of, labels_of, number, run_of
from tests.provider import Says, error
from tests.refusals import refused
from tests.sites import free_port

pytestmark = pytest.mark.django_db


def after_each_store(monkeypatch, act):
    add = Store.add
    monkeypatch.setattr(Store, "add", lambda *given: (add(*given), act()))


def test_labelled_cases_go_first_then_the_queues_next_and_every_judge_gets_the_same(provider):
    server, project = provider(), build.project(cases=30)
    queue = list(project.cases.order_by("position").values_list("name", flat=True))
    build.label(build.member(project), {queue[20]: "pass"})
    for name in "ab":
        run_of(judge_of(project=project, name=name, model=name), limit=4, concurrency=1)
    assert [f"c{number(call)}" for call in server.calls] == [queue[20], *queue[:3]] * 2


def test_a_labelled_case_is_never_paid_for_again(provider):
    server, version = provider(lambda call: "fail" if number(call) % 2 else "pass"), judge_of(cases=40)
    assert [run_of(version, limit=limit).total for limit in (10, 25, None)] == [10, 15, 15]
    with pytest.raises(runs.NothingToDo):
        runs.start(version, "admin")
    assert labels_of(version) == {f"c{n}": "fail" if n % 2 else "pass" for n in range(40)}
    assert server.count == 40


def test_resuming_skips_what_a_later_run_has_labelled(provider):
    server, version = provider(), judge_of()
    earlier = runs.start(version, "admin")
    runs.cancel(earlier, "admin")
    run_of(version, limit=4)
    runs.resume(earlier, "admin")
    assert (finish(earlier).state, earlier.labelled, server.count) == (State.FINISHED, 6, 6)


def test_probes_keep_their_labels_apart_and_a_swap_exchanges_two_values(provider):
    server, project = provider(lambda call: "pass" if call.fields.get("a") == "good" else "fail"), build.project()
    cases = build.add_cases(project, [{"name": "x", "a": "good", "b": "bad"}, {"name": "y", "b": "good"}])
    version = judge_of(project=project)
    run_of(version)
    repeat = run_of(version, purpose="repeat", cases=[cases[0].pk])
    swap = run_of(version, purpose="swap", swap=("a", "b"))
    assert labels_of(version) == {"x": "pass", "y": "fail"}
    assert labels_of(version, repeat.trial) == {"x": "pass"}
    assert labels_of(version, swap.trial) == {"x": "fail", "y": "pass"}
    assert [("a", "bad"), ("b", "good")] in [[*call.fields.items()] for call in server.calls]
    with refused("bad_swap"):
        runs.start(version, "admin", purpose="swap", swap=("a", "a"))


def test_a_run_takes_no_case_of_another_project(provider):
    provider()
    with pytest.raises(runs.NothingToDo):
        runs.start(judge_of(), "admin", cases=[build.project("other", cases=1).cases.get().pk])
    assert not Run.objects.exists()


def test_bad_cases_are_listed_with_their_causes_and_retried_alone(provider):
    bad = [error(400, "Content Exists Risk"), error(500), Says(""), Says("No idea."), Says("{", "length"), error(413)]
    server = provider(lambda call: bad[number(call)] if number(call) < len(bad) else "pass")
    project = build.project(cases=20)
    build.add_cases(project, [{"name": "blank", "text": ""}, {"name": "content to come"}])
    run = run_of(judge_of(project=project))
    assert (run.state, run.labelled, run.failed) == (State.FINISHED, 14, 7)
    causes = list(runs.failures(run).order_by("case").values_list("cause", flat=True))
    assert causes == ["moderated", "server", "empty", "unreadable", "cut_off", "too_long", "no_content"]
    assert [sum(number(call) == n for call in server.calls) for n in range(6)] == [1, 10, 3, 1, 1, 1]

    server.answer, before = (lambda call: "fail"), server.count
    runs.resume(run, "admin", retry=True)
    assert (finish(run).labelled, run.failed, server.count - before) == (20, 1, 6)


def test_many_cases_that_crash_the_server_are_not_waited_for_as_an_outage(provider):
    provider(lambda call: error(500) if number(call) % 3 == 0 else "pass")
    run = run_of(judge_of(cases=60), concurrency=16)
    assert (run.state, run.labelled, run.failed) == (State.FINISHED, 40, 20)


def test_an_error_that_quotes_its_case_cannot_stop_the_run(provider):
    server = provider(lambda call: error(400, "Bad input: “model not found”") if server.count == 4 else "pass")
    run = run_of(judge_of(), concurrency=1)
    assert (run.state, run.labelled, run.failed) == (State.FINISHED, 5, 1)


def test_an_empty_reply_is_asked_again_and_both_calls_are_counted(provider):
    provider(lambda call: Says(None) if call.attempt == 1 else "pass", "openrouter")
    run = run_of(judge_of("openrouter", 3))
    assert (run.labelled, run.cost) == (3, pytest.approx(6 * 0.0001))


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "Correct DEEPSEEK_API_KEY"), (402, "Top it up"), (404, "model id")]
)
def test_a_bad_key_an_empty_balance_or_a_wrong_model_stops_the_run_at_once(provider, status, advice):
    server = provider(lambda call: error(status), "deepseek")
    run = run_of(judge_of("deepseek", 50))
    assert (run.state, run.failed, server.count) == (State.STOPPED, 0, 1)
    assert advice in run.note
    server.answer = lambda call: "pass"
    runs.resume(run, "admin")
    assert (finish(run).state, run.labelled, run.note) == (State.FINISHED, 50, "")


@pytest.mark.parametrize("answer", [Says("I like it."), "banana", error(400, "Unknown field")])
def test_a_version_that_never_gives_a_label_is_stopped_early(provider, answer):
    server = provider(lambda call: answer)
    run = run_of(judge_of(cases=100))
    # A refused call is sent once more, without asking for token probabilities.
    assert (run.state, sum("logprobs" in call.body for call in server.calls) <= 22) == (State.STOPPED, True)
    assert run.reason["code"] in ("hopeless", "off_scale")


def test_a_server_that_is_not_there_stops_a_first_run_with_its_address(provider, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("LOCAL_BASE_URL", f"http://user:secret@{address}/v1")
    monkeypatch.setattr(throttle, "FIRST_OUTAGE_SECONDS", 0.1)
    run = run_of(judge_of(cases=50))
    assert (run.state, run.failed) == (State.STOPPED, 0)
    assert run.reason["detail"] == {"code": "no_connection", "address": address}


@pytest.mark.parametrize("cases", [4, 100])
def test_a_server_that_has_gone_since_the_last_run_stops_the_next_and_fails_no_case(provider, monkeypatch, cases):
    provider()
    version = judge_of(cases=cases)
    run_of(version, limit=1)
    monkeypatch.setenv("LOCAL_BASE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(throttle, "FIRST_OUTAGE_SECONDS", 0.2)
    run = run_of(version)
    assert (run.state, run.failed) == (State.STOPPED, 0)


def test_a_first_run_on_a_slow_server_is_not_stopped_by_two_unlucky_calls():
    pace = throttle.Pace(4, proven=False)
    stops = [bool(pace.failed(Fault(Cause.SERVER), n, 20 * n, 20 * n + 20)) for n in range(6)]
    assert stops == [False] * 5 + [True]


def test_a_connection_lost_in_mid_run_is_waited_for():
    pace, lost = throttle.Pace(4, proven=False), Fault(Cause.UNREACHABLE)
    pace.labelled()
    assert [pace.failed(lost, 1, now, now, untried=False) for now in (0, 600)] == [{}, {}]
    assert pace.paused_until == 615


@pytest.mark.parametrize(("status", "kept"), [(401, True), (402, True), (404, False)])
def test_the_next_run_leaves_its_host_only_if_the_host_may_have_stopped_the_last(provider, status, kept):
    server = provider(lambda call: error(status) if server.count > 2 else "pass", "openrouter")
    stopped = run_of(judge_of("openrouter"), concurrency=1)
    assert (stopped.state, bool(stopped.host)) == (State.STOPPED, True)
    assert runs.start(stopped.version, "admin").host == (stopped.host if kept else "")


def test_the_cap_is_not_passed_and_a_higher_one_lets_the_run_go_on(provider):
    server, version = provider(kind="deepseek", latency=0.005), judge_of("deepseek", 40)
    costs.set_price(version, Price(0, 0, 2000), "admin")
    run = run_of(version, cap=1.05)
    assert (run.state, server.count, run.cost) == (State.STOPPED, 10, pytest.approx(1))
    assert "cap of $1.05" in run.note
    with refused("cap"):
        runs.resume(run, "admin", cap=0.5)
    runs.resume(run, "admin", cap=10)
    assert (finish(run).labelled, server.count) == (40, 40)


def test_a_cancelled_run_keeps_every_answer_that_was_paid_for(provider, monkeypatch):
    monkeypatch.setattr(driver, "RENEW_SECONDS", 0)
    server, version = provider(latency=0.05), judge_of(cases=400)
    run = runs.start(version, "admin", concurrency=8)
    after_each_store(monkeypatch, lambda: runs.cancel(Run.objects.get(), "admin"))
    assert finish(run).state == State.CANCELLED
    assert 0 < run.labelled == server.count == version.labels.count() < 400


def test_a_stopping_worker_stores_its_answers_and_hands_the_run_back(provider, monkeypatch):
    server, stopping = provider(latency=0.05), threading.Event()
    run = runs.start(judge_of(cases=400), "admin")
    after_each_store(monkeypatch, stopping.set)
    driver.drive(run.pk, stopping)
    assert run.version.labels.count() == server.count < 400
    assert sweep.unheld() == [run.pk]


def test_no_call_is_made_before_retry_after(provider):
    server = provider(lambda call: error(429, Retry_After=0.3) if server.count == 3 else "pass")
    assert run_of(judge_of(), concurrency=1).labelled == 6
    assert server.calls[3].at - server.calls[2].at >= 0.3


def test_rate_limits_lower_the_concurrency_and_cost_no_case(provider):
    server = provider(lambda call: error(429) if server.in_flight > 4 else "pass", latency=0.01)
    assert run_of(judge_of(cases=150), concurrency=64).labelled == 150
    # Kept at 64 in flight, it would take some 2,000 calls.
    assert server.count < 500


def test_an_hours_outage_makes_few_calls_and_then_stops_the_run():
    pace, now, calls = throttle.Pace(64, proven=True), 0.0, 0
    while not (reason := pace.failed(Fault(Cause.SERVER), calls % 128, now, now + 0.1)):
        now, calls = max(now + 0.2, pace.paused_until), calls + 1
    assert (pace.window, now // 60, calls < 300) == (1, 60, True)
    assert reason["code"] == "outage"


def test_answers_wait_in_memory_while_the_database_refuses_them(provider, monkeypatch):
    server, store, refusals = provider(), Store.add, iter(range(2))

    def refusing(*given):
        if next(refusals, None) is not None:
            raise OperationalError("database or disk is full")
        store(*given)

    monkeypatch.setattr(Store, "add", refusing)
    monkeypatch.setattr(connection, "close", lambda: None)
    assert run_of(judge_of(cases=60)).labelled == server.count == 60


def test_a_fault_of_our_own_stops_the_run_rather_than_paying_for_it_again(provider, monkeypatch):
    provider()
    monkeypatch.setattr(Store, "add", lambda *given: 1 / 0)
    assert run_of(judge_of()).state == State.STOPPED
    assert sweep.unheld() == []


def test_a_lease_has_one_holder_until_it_runs_out(provider):
    provider()
    run = runs.start(judge_of(), "admin")
    first, second = Store(run), Store(run)
    assert (first.claim(), second.claim(), sweep.unheld()) == (True, False, [])
    Run.objects.update(held_until=timezone.now() - timedelta(seconds=1))
    assert (sweep.unheld(), second.claim(), first.renew(0)) == ([run.pk], True, None)


def test_runs_of_one_provider_share_its_limit_and_take_no_slot_still_in_use(provider):
    provider()
    project = build.project(cases=2)
    a, b = (Store(runs.start(judge_of(project=project, name=name), "admin", concurrency=10)) for name in "ab")
    assert a.claim() and a.renew(0)[0] == 10 and b.claim()
    slots = [store.renew(in_use)[0] for store, in_use in [(b, 0), (a, 8), (b, 0), (a, 5), (b, 2)]]
    assert slots == [0, 5, 2, 5, 5]


def test_the_sweep_leaves_a_run_to_a_process_that_has_its_key_or_has_reserved_it(provider, monkeypatch):
    provider(kind="deepseek")
    run = runs.start(judge_of("deepseek"), "admin", reserved=True)
    assert (sweep.unheld(), sweep.unheld(only=run.pk)) == ([], [run.pk])
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    assert sweep.unheld(only=run.pk) == []
    assert finish(run).state == State.RUNNING


stopping, chores_done = threading.Event(), []


def chore():
    chores_done.append(True)
    if len(chores_done) == 1:
        raise ValueError("A chore's fault must not end the sweep.")
    stopping.set()


def test_chores_go_on_after_a_fault(settings, monkeypatch):
    settings.SWEEP_CHORES = {f"{__name__}.chore": 0}
    monkeypatch.setattr(sweep, "INTERVAL", 0)
    monkeypatch.setattr(connection, "close", lambda: None)
    sweep.keep_doing_chores(stopping)
    assert len(chores_done) == 2


def test_an_idle_sweep_only_reads_and_does_no_chore(settings, monkeypatch):
    settings.SWEEP_CHORES, once = {"pytest.fail": 0}, threading.Event()
    monkeypatch.setattr(sweep.doorbell.rung, "wait", lambda seconds: once.set())
    monkeypatch.setattr(connection, "close", lambda: None)
    with CaptureQueriesContext(connection) as queries:
        sweep.keep_sweeping(pytest.fail, once)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_pause_is_told_to_its_end_though_slower_answers_come_in_meanwhile():
    pace = throttle.Pace(8, proven=True)
    pace.failed(Fault(Cause.RATE_LIMITED, retry_after=60), 1, 0, 1)
    pace.labelled()
    assert pace.pause(21) == {"code": "paused", "cause": "rate_limited", "detail": {}, "wait": 40}
    assert pace.pause(61) == pace.trouble() == {}


def test_a_run_that_has_no_slot_says_so(provider):
    provider()
    project = build.project(cases=2)
    a, b = (Store(runs.start(judge_of(project=project, name=name), "admin", concurrency=1)) for name in "ab")
    assert a.claim() and a.renew(0) and b.claim() and b.renew(0)
    assert [run.reason.get("code") for run in Run.objects.order_by("pk")] == [None, "sharing"]


def test_labels_are_stored_where_a_bulk_insert_returns_no_keys(provider, monkeypatch):
    """As on SQLite before 3.35."""
    monkeypatch.setattr(type(connection.features), "can_return_rows_from_bulk_insert", False)
    provider(lambda call: "fail" if number(call) % 2 else "pass")
    replies = run_of(judge_of(cases=20)).replies.all()
    assert len(replies) == 20
    assert all(f'"{reply.label.value}"' in reply.raw for reply in replies)


def test_a_run_cannot_go_on_once_a_later_run_or_version_has_taken_its_place(provider):
    server, version = provider(), judge_of()
    first = runs.start(version, "admin")
    runs.cancel(first, "admin")
    second = runs.start(version, "admin")
    runs.cancel(second, "admin")
    with refused("run_superseded"):
        runs.resume(first, "admin")
    draft = versions.new_version(version.judge, "admin", prompt="Be strict.")
    assert runs.superseded(second) is None
    run_of(draft, limit=1)
    with refused("version_replaced"):
        runs.resume(second, "admin", retry=True)
    assert server.count == 1


def test_a_probe_cannot_go_on_once_a_later_one_has_asked_about_its_cases(provider):
    provider()
    version = judge_of()
    first = runs.start(version, "admin", purpose="repeat")
    runs.cancel(first, "admin")
    assert runs.superseded(first) is None
    run_of(version, purpose="repeat")
    assert runs.superseded(first).code == "run_superseded"


def test_a_limited_run_takes_the_cases_that_people_labelled_and_so_does_the_next():
    version = judge_of(cases=12)
    cases, criterion = version.judge.project.cases, version.judge.criterion
    last = questions.in_order(criterion)[-2:]
    build.label(build.member(version.judge.project), {cases.get(pk=pk).name: "pass" for pk in last})
    assert questions.wanted(version, 2) == questions.wanted(version)[:2] == last


@pytest.mark.parametrize("reserved", [False, True])
def test_a_large_run_is_written_in_turns_and_no_worker_takes_it_meanwhile(provider, monkeypatch, reserved):
    provider()
    version, steps, offered = judge_of(cases=30), many_rows.steps, []

    def watched(rows):
        for step in steps(rows):
            offered.append(sweep.unheld())
            yield step

    monkeypatch.setattr(questions, "FIRST_TURN", 7)
    monkeypatch.setattr(many_rows, "STEP_ROWS", 10)
    monkeypatch.setattr(many_rows, "steps", watched)
    with locking.turn(version.judge.project):
        run = runs.start(version, "admin", reserved=reserved)
        assert run.total == 7
    assert offered == [[], [], []] and sweep.unheld() == [run.pk] * (not reserved)
    assert list(run.questions.order_by("pk").values_list("case", flat=True)) == questions.wanted(version)
    logged = version.judge.project.events.get(action="run_started").values["cases"]
    assert run.total == Run.objects.get().total == logged == 30
