"""A run against each vendor's rules."""

import json
from datetime import UTC, date, datetime

import pytest
from django.apps import apps

from calibration import changes, costs, previews
from calibration.models import Reply, State
from calibration.providers import PROVIDERS, prices
from calibration.providers.faults import Cause, Fault
from calibration.providers.prices import Price
from tests.calibration.conftest import judge_of, number, run_of
from tests.provider import KEY, Says
from tests.provider_vendors import VENDORS

# Dollars for a million tokens in, cached and out, from the vendors' price pages.
PRICES = {
    "openai": ("gpt-4.1-mini", Price(0.40, 0.10, 1.60)),
    "azure": ("judge-prod", Price(0.40, 0.10, 1.60)),
    "anthropic": ("claude-haiku-4-5", Price(1, 0.10, 5)),
    "gemini": ("gemini-2.5-flash", Price(0.30, 0.03, 2.50)),
    "dashscope": ("qwen3.8-flash", None),
}


def fault_of(kind, status, body):
    with pytest.raises(Fault) as raised:
        PROVIDERS[kind].read(status, "", json.dumps(body))
    return raised.value


@pytest.mark.django_db
@pytest.mark.parametrize("kind", VENDORS)
def test_a_run_outlasts_throttles_fails_only_refused_cases_and_stops_when_the_money_is_spent(provider, kind, caplog):
    def answer(call):
        if number(call) in (1, 2) and number(call) not in seen:
            seen.add(number(call))
            return server.trouble("throttle" if number(call) == 1 else "overload")
        return outcomes.get(number(call), "pass")

    server, seen, (model, price) = provider(answer, kind), set(), PRICES[kind]
    outcomes = {3: server.trouble("too_long"), 4: Says("", "content_filter"), 5: Says('{"reason": "It', "length")}
    outcomes[6] = server.trouble("moderated") if "moderated" in VENDORS[kind].troubles else outcomes[4]
    version = judge_of(kind, 7, model=model)
    run = run_of(version)
    assert (run.state, run.labelled, len(seen)) == (State.FINISHED, 3, 2)
    causes = list(run.questions.order_by("case__name").values_list("cause", flat=True))
    assert causes == [Cause.TOO_LONG, Cause.MODERATED, Cause.CUT_OFF, Cause.MODERATED]
    (usage,) = set(Reply.objects.values_list("input_tokens", "cached_tokens", "output_tokens", "cost"))
    assert usage == (300, 256, 50, price and pytest.approx(price.of(300, 256, 50)))
    assert costs.price(version) == price
    assert costs.measured(version).per_thousand == (price and pytest.approx(1000 * price.of(300, 256, 50)))

    for trouble, stops in [("spent", {Cause.QUOTA, Cause.BALANCE}), ("key", {Cause.KEY}), ("no_model", {Cause.SETUP})]:
        server.answer = lambda call, trouble=trouble: server.trouble(trouble)
        stopped = run_of(version, concurrency=1)
        assert (stopped.state, stopped.failed) == (State.STOPPED, 0)
        assert stopped.reason["cause"] in stops and stopped.note
    assert KEY not in str([list(each.objects.values()) for each in apps.get_models()]) + caplog.text


NO_SAMPLING = {"temperature": None, "logprobs": None}


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("kind", "model", "given", "instead", "thinks"),
    [
        ("openai", "gpt-5.4-mini", {}, {}, False),
        ("openai", "gpt-4.1-mini", {}, {"reasoning_effort": None}, False),
        ("openai", "o3", {"effort": "high"}, {"logprobs": None}, True),
        ("azure", "judge-next", {"max_tokens": 4000}, NO_SAMPLING | {"reasoning_effort": "low"}, True),
        ("azure", "judge-old", {}, {"max_completion_tokens": None, "reasoning_effort": None}, False),
        ("anthropic", "claude-sonnet-5-5", {}, {"temperature": None, "thinking": {"type": "between_tools"}}, False),
        ("anthropic", "claude-opus-5-5", {}, {}, True),
        (
            "anthropic",
            "claude-haiku-4-5",
            {"thinking": True},
            {"thinking": {"type": "enabled", "budget_tokens": 7168}},
            True,
        ),
        ("gemini", "gemini-3-flash-preview", {}, {"logprobs": None}, True),
        ("dashscope", "qwen3.8-flash", {"thinking": True}, {"response_format": None}, True),
    ],
)
def test_a_model_gets_the_nearest_request_that_it_takes_and_thinking_is_billed(
    provider, kind, model, given, instead, thinks
):
    server, version = provider(kind=kind), judge_of(kind, 2, model=model, parameters=given)
    run = run_of(version, concurrency=1)
    assert (run.labelled, run.changes) == (2, instead)
    assert set(Reply.objects.values_list("output_tokens", flat=True)) == {1550 if thinks else 50}
    assert sum(call.case == server.calls[-1].case for call in server.calls) == 1
    assert any("temperature" in each for each in previews.cautions(version)) == ("temperature" in instead)
    assert ("temperature" in changes.of(version)) == ("temperature" not in server.calls[-1].body)


@pytest.mark.django_db
def test_a_version_says_so_when_its_vendor_begins_to_refuse_a_parameter(provider, monkeypatch):
    provider(kind="anthropic")
    version = judge_of("anthropic", 2, model="claude-haiku-4-5")
    run_of(version, limit=1)
    assert changes.sentences(version) == []
    monkeypatch.setitem(VENDORS["anthropic"].models, "claude-haiku-4-5", ["disabled"])
    run_of(version)
    assert "only some of its runs" in changes.sentences(version)[-1]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("kind", "model", "given"),
    [
        ("openai", "gpt-4.1-mini", {"thinking": True}),
        ("openai", "o3", {"effort": "minimal"}),
        ("anthropic", "claude-haiku-4-5", {"temperature": 1.5}),
        ("dashscope", "qwen3-32b", {"thinking": True}),
    ],
)
def test_what_was_chosen_on_purpose_and_cannot_be_had_stops_the_run(provider, kind, model, given):
    provider(kind=kind)
    run = run_of(judge_of(kind, 2, model=model, parameters=given))
    assert (run.state, run.done, run.reason["cause"]) == (State.STOPPED, 0, Cause.SETUP)


def test_a_spending_limit_is_told_from_a_throttle_and_from_a_case_that_quotes_one():
    limit = {"type": "rate_limit_error", "message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}
    assert fault_of("anthropic", 429, {"error": limit}).cause == Cause.QUOTA
    quoting = {"message": "Cannot parse: Your credit balance is too low"}
    assert fault_of("anthropic", 400, {"error": quoting}).cause == Cause.REJECTED
    assert (
        fault_of("gemini", *VENDORS["gemini"].error(*VENDORS["gemini"].troubles["throttle"])[:2]).retry_after == 0.005
    )


@pytest.mark.parametrize(
    ("kind", "url", "address"),
    [
        ("azure", "https://r.test/", "https://r.test/openai/v1/chat/completions"),
        ("azure", "https://r.test/openai/v1/", "https://r.test/openai/v1/chat/completions"),
        ("azure", "https://r.test/d/judge?api-version=1", "https://r.test/d/judge/chat/completions?api-version=1"),
        ("anthropic", "https://g.test/anthropic", "https://g.test/anthropic/v1/messages"),
        ("anthropic", "https://g.test/v1/", "https://g.test/v1/messages"),
        ("endpoint", "https://g.test/judge/?code=1", "https://g.test/judge/?code=1"),
    ],
)
def test_an_address_is_taken_in_the_forms_that_vendors_give(monkeypatch, kind, url, address):
    monkeypatch.setenv(f"{kind.upper()}_BASE_URL", url)
    assert PROVIDERS[kind].address(PROVIDERS[kind].path) == address


def test_deepseek_has_no_peak_at_weekends_but_is_estimated_as_if_it_had():
    saturday = datetime(2027, 1, 9, 2, tzinfo=UTC)
    assert prices.cost("deepseek", "deepseek-flash", saturday, output_tokens=10**6) == 0.6
    assert prices.at_peak("deepseek", "deepseek-flash", saturday.date()).output == 1.2


def test_deepseek_is_estimated_at_peak_and_charged_by_the_hour():
    assert prices.at_peak("deepseek", "deepseek-v4-pro", date(2027, 1, 4)) == Price(1.32, 0.044, 3.96)
    hours = [datetime(2027, 1, 4, hour, 30, tzinfo=UTC) for hour in (1, 9, 4, 10)]
    assert [prices.cost("deepseek", "deepseek-flash", each, output_tokens=10**6) for each in hours] == [
        1.2,
        1.2,
        0.6,
        0.6,
    ]


@pytest.mark.django_db
def test_a_list_price_counts_against_the_cap_and_an_admins_price_wins(provider):
    provider(kind="anthropic")
    version, each = judge_of("anthropic"), PRICES["anthropic"][1].of(300, 256, 50)
    run = run_of(version, cap=3.5 * each)
    assert (run.labelled, run.reason["code"]) == (3, "cap")
    costs.set_price(version, Price(0, 0, 20), "admin")
    assert run_of(version).cost == pytest.approx(3 * 0.001)
    assert costs.measured(version)[::2] == (pytest.approx(1), 6)
