import pytest

from calibration import amounts, costs, runs
from calibration.models import Reply, State
from calibration.providers.prices import Price
from tests import build
from tests.calibration.conftest import finish, judge_of, run_of
from tests.provider import Http, Says
from tests.refusals import refused

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.015, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.3}}, 0.315),
        ({"cost": 0, "is_byok": None, "cost_details": {"upstream_inference_cost": 0.3}}, 0.3),
        ({"cost": 0.3, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.3}}, 0.3),
        ({"cost": 0.3, "is_byok": None, "cost_details": {"upstream_inference_cost": 0.3}}, 0.3),
    ],
)
def test_what_the_vendor_bills_beside_openrouter_is_counted_once(provider, usage, cost):
    server = provider(kind="openrouter", usage=usage)
    run = run_of(judge_of("openrouter", 20), cap=1)
    assert (run.reason["code"], server.count, run.cost) == ("cap", 3, pytest.approx(3 * cost))


def test_a_vendor_key_without_the_vendors_bill_is_not_taken_for_free(provider):
    provider(kind="openrouter", usage={"cost": 0, "is_byok": True, "cost_details": None})
    run = run_of(judge_of("openrouter", 2, model="new/unpriced"))
    assert (run.cost, run.unpriced_tokens) == (0, 700)


def test_calls_without_a_price_cost_an_unknown_sum_and_are_capped_in_tokens(provider):
    server, version = provider(), judge_of(cases=20)
    run = run_of(version, token_cap=2000)
    assert (run.reason["code"], server.count, run.unpriced_tokens) == ("token_cap", 5, 1750)
    assert amounts.cost(run.cost, run.unpriced_tokens) == "unknown"
    assert set(Reply.objects.values_list("cost", flat=True)) == {None}
    with refused("token_cap"):
        runs.resume(run, "admin")

    costs.set_price(version, Price(0, 0, 0), "admin")
    runs.resume(run, "admin")
    assert (finish(run).labelled, run.unpriced_tokens) == (20, 1750)


def test_the_default_token_cap_stops_a_runaway(provider):
    server = provider(usage={"completion_tokens": 30_000})
    assert (run_of(judge_of(cases=20)).reason["code"], server.count) == ("token_cap", 3)


def test_neither_a_resumed_run_nor_the_next_forgets_what_a_call_costs(provider):
    server = provider(kind="openrouter", usage={"cost": 0.4}, latency=0.02)
    run = run_of(judge_of("openrouter", 20, parameters={"host": "novita"}), cap=1)
    with refused("cap"):
        runs.resume(run, "admin")
    runs.resume(run, "admin", cap=1.3)
    assert (finish(run).cost, server.count) == (pytest.approx(1.2), 3)
    assert (run_of(run.version, cap=0.3).reason["code"], server.count) == ("cap", 3)


def test_a_call_that_failed_after_the_model_began_is_counted(provider):
    def answer(call):
        return Http(200, server.completion(call, Says("{", "error")))

    server = provider(answer, "openrouter", usage={"cost": 0.3})
    run = run_of(judge_of("openrouter"), cap=1)
    assert (run.reason["code"], server.count, run.cost) == ("cap", 3, pytest.approx(0.9))


def test_a_call_that_timed_out_counts_as_much_as_the_dearest(provider, monkeypatch):
    monkeypatch.setenv("OPENROUTER_TIMEOUT", "1")
    server = provider(kind="openrouter", usage={"cost": 0.3}, latency=lambda call: 0 if server.count == 1 else 30)
    run = run_of(judge_of("openrouter"), cap=1)
    assert (run.reason["code"], run.labelled, server.count, run.cost) == ("cap", 1, 3, pytest.approx(0.9))


def test_a_case_much_longer_than_the_others_is_not_sent_if_it_alone_would_pass_the_cap(provider):
    server, version = provider(), judge_of(cases=20)
    costs.set_price(version, Price(100, 100, 0), "admin")
    build.label(build.member(version.judge.project), {f"c{n}": "pass" for n in range(20)})
    build.add_cases(version.judge.project, [{"name": "long", "text": "word " * 10_000}])
    run = run_of(version, cap=1)
    assert (run.state, run.labelled, server.count) == (State.STOPPED, 20, 20)
