import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from django.apps import apps

from calibration import runs
from calibration.engine.throttle import Pace
from calibration.models import Reply, State
from calibration.providers import PROVIDERS, completions, prices
from calibration.providers.faults import Cause, Fault
from tests import build
from tests.calibration.conftest import judge_of, number, run_of
from tests.provider import KEY, Http, Says, error
from tests.refusals import refused


def fault_of(status, body, retry_after=""):
    with pytest.raises(Fault) as raised:
        completions.read(status, retry_after, body if isinstance(body, str) else json.dumps(body))
    return raised.value


def said(message, **more):
    return {"error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, said("Authentication Fails"), Cause.KEY),
        (402, said("Insufficient Balance"), Cause.BALANCE),
        (402, said("Too many at once", metadata={"reason": "in_flight_budget_exhausted"}), Cause.RATE_LIMITED),
        (429, said("You exceeded your current quota", type="insufficient_quota"), Cause.RATE_LIMITED),
        (400, said("Your account is not in good standing", code="Arrearage"), Cause.BALANCE),
        (400, said("Content Exists Risk", code="invalid_request_error"), Cause.MODERATED),
        (403, said("No.", metadata={"flagged_input": "text"}), Cause.MODERATED),
        (403, said("Not available in your region"), Cause.KEY),
        (403, "<html>Blocked</html>", Cause.REJECTED),
        (400, said("Too big", type="exceed_context_size_error"), Cause.TOO_LONG),
        (400, said("Too big", metadata={"error_type": "context_length_exceeded"}), Cause.TOO_LONG),
        (413, "", Cause.TOO_LONG),
        (400, said("The supported API model names are deepseek-flash, deepseek-v4-pro"), Cause.SETUP),
        (400, said("This response_format type is unavailable now"), Cause.SETUP),
        (400, said("No.", availability={"code": "model_not_found"}), Cause.SETUP),
        (404, said("No endpoints found matching your data policy"), Cause.SETUP),
        (404, {"error": "model 'x' not found"}, Cause.SETUP),
        (302, "", Cause.SETUP),
        (422, said("Odd parameter"), Cause.REJECTED),
        (504, said("The host took too long"), Cause.SERVER),
        (200, said("No.", code=502, metadata={"error_type": "refusal"}), Cause.MODERATED),
        (429, "", Cause.RATE_LIMITED),
        *[(status, "<html></html>", Cause.SERVER) for status in (408, 500, 502, 503, 504, 524, 529)],
        (200, "\n\n\n", Cause.SERVER),
        (200, "<html></html>", Cause.SERVER),
        (200, {"choices": None}, Cause.SERVER),
        (200, said("Slow down", code=429), Cause.RATE_LIMITED),
        (200, said("No credits", code=402), Cause.BALANCE),
        (200, {"choices": [said("Host died", code=502) | {"message": {"content": '{"label": "pass"}'}}]}, Cause.SERVER),
        *[
            (200, {"choices": [{"finish_reason": finish, "message": {"content": '{"label": "pass"}'}}]}, Cause.SERVER)
            for finish in ("error", "aborted", "insufficient_system_resource")
        ],
    ],
)
def test_each_error_has_its_cause(status, body, cause):
    assert fault_of(status, body).cause == cause


def test_retry_after_is_seconds_or_a_date_or_in_the_body():
    assert fault_of(429, "", "7").retry_after == 7
    assert 50 < fault_of(503, "", format_datetime(datetime.now(UTC) + timedelta(seconds=60), True)).retry_after <= 60
    assert fault_of(429, said("Wait", availability={"retry_after": 3})).retry_after == 3
    assert [fault_of(429, "", odd).retry_after for odd in ("soon", "-1", "nan", "1e999")] == [None] * 4


def test_a_completion_nested_under_provider_or_with_odd_usage_is_read():
    inner = {"choices": [{"message": {"content": "Yes\0"}}], "usage": {"prompt_tokens": "many", "cost": -1}}
    read = completions.read(200, "", "\n\n" + json.dumps({"provider": inner | {"provider": "Novita"}}))
    assert (read.content, read.host, read.input_tokens, read.cost) == ("Yes\ufffd", "Novita", 0, None)


@pytest.mark.parametrize(
    ("variable", "value"),
    [("BASE_URL", "localhost:8000"), ("BASE_URL", "http://[bad"), ("API_KEY", "ключ"), ("CONCURRENCY", "lots")],
)
def test_a_wrong_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv("LOCAL_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv(f"LOCAL_{variable}", value)
    assert f"LOCAL_{variable}" in PROVIDERS["local"].lacks


@pytest.mark.django_db
class TestOnLoopback:
    def test_deepseek_gets_json_object_with_thinking_off_and_each_label_keeps_its_evidence(self, provider, monkeypatch):
        monkeypatch.setattr(prices, "now", lambda: datetime(2027, 1, 4, 2, tzinfo=UTC))
        server = provider(lambda call: Says('{"reason": "Fine.", "label": "PASS"}', reasoning="Hm."), "deepseek")
        run = run_of(judge_of("deepseek", 1, model="deepseek-v4-flash"))
        body, reply = server.calls[0].body, Reply.objects.get()
        assert (body["thinking"], body["response_format"]) == ({"type": "disabled"}, {"type": "json_object"})
        assert (body["temperature"], body["max_tokens"]) == (0, 1024)
        assert (reply.label.value, reply.label.reason, reply.reasoning) == ("pass", "Fine.", "Hm.")
        assert (reply.model, reply.host) == ("deepseek-flash", f"127.0.0.1:{server.port}")
        assert (reply.input_tokens, reply.cached_tokens, reply.output_tokens) == (300, 256, 50)
        assert "PASS" in reply.raw
        assert reply.cost == run.cost == pytest.approx((44 * 0.30 + 256 * 0.006 + 50 * 1.20) / 1e6)

    def test_thinking_gets_room_and_no_temperature_at_deepseek(self, provider):
        server = provider(kind="deepseek")
        run_of(judge_of("deepseek", 1, parameters={"thinking": True}))
        body = server.calls[0].body
        assert (body["thinking"]["type"], body["max_tokens"], "temperature" in body) == ("enabled", 8192, False)

    def test_openrouter_keeps_to_one_host_and_denies_data_collection(self, provider):
        server = provider(kind="openrouter", latency=0.01)
        version = judge_of("openrouter", 12)
        first, second = run_of(version, limit=8), run_of(version)
        assert first.host == second.host == "novita"
        assert set(Reply.objects.values_list("host", flat=True)) == {"Novita"}
        pinned = {"data_collection": "deny", "order": ["novita"], "allow_fallbacks": False}
        assert [call.body["provider"] for call in server.calls] == [{"data_collection": "deny"}, *[pinned] * 11]
        assert first.cost == pytest.approx(8 * 0.0001)

    @pytest.mark.parametrize(("model", "effort"), [("qwen3", "none"), ("qwen3:8b", "none")])
    def test_a_local_server_gets_the_nested_schema_and_its_thinking_switch(self, provider, model, effort):
        server = provider()
        run_of(judge_of(cases=1, model=model))
        body = server.calls[0].body
        label = body["response_format"]["json_schema"]["schema"]["properties"]["label"]
        assert label["enum"] == ["pass", "fail", "unknown"]
        assert (body["chat_template_kwargs"], body.get("reasoning_effort")) == ({"enable_thinking": False}, effort)

    def test_keep_alive_lines_are_skipped_and_do_not_defeat_the_deadline(self, provider, monkeypatch):
        monkeypatch.setattr(type(PROVIDERS["local"]), "timeout", 0.4)

        def answer(call):
            return Http(200, server.completion(call, Says("pass")), keep_alive=60 if number(call) == 0 else 0.05)

        server = provider(answer)
        run = run_of(judge_of(cases=2))
        assert (run.labelled, run.questions.get().cause) == (1, Cause.TIMEOUT)

    def test_a_redirect_is_not_followed(self, provider):
        elsewhere = provider()
        provider(lambda call: Http(307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
        assert (run_of(judge_of()).state, elsewhere.count) == (State.STOPPED, 0)

    def test_a_huge_response_fails_its_case_alone(self, provider):
        provider(lambda call: Says("x" * 2**23) if number(call) == 0 else "pass")
        run = run_of(judge_of())
        assert (run.labelled, run.questions.get().detail["code"]) == (5, "too_large")

    def test_a_key_that_the_provider_echoes_is_stored_and_logged_nowhere(self, provider, caplog):
        echoes = [error(400, f"Bad {KEY}"), Says(f"{KEY}?"), Says(json.dumps({"reason": KEY, "label": KEY}))]
        provider(lambda call: echoes[number(call)], "deepseek")
        run_of(judge_of("deepseek", 3))
        everything = str([list(model.objects.values()) for model in apps.get_models()])
        assert everything.count("[key]") >= 3
        assert KEY not in everything + caplog.text

    @pytest.mark.parametrize("name", ["ollama", "vllm", "dashscope"])
    def test_thinking_is_off_for_a_plain_id_on_each_kind_of_server(self, provider, name):
        server = provider(server=name)
        assert run_of(judge_of(model="qwen3")).labelled == 6
        assert set(Reply.objects.values_list("reasoning", flat=True)) == {""}
        assert server.count == (7 if name == "vllm" else 6)

    @pytest.mark.parametrize(("counted", "failed"), [(2050, 2), (5200, 0), (40, 0)])
    def test_a_case_that_ollama_cut_fails(self, provider, counted, failed):
        provider(server="ollama", usage={"prompt_tokens": counted})
        version = judge_of(cases=1)
        texts = {"words": "word " * 4200, "chinese": "可疑交易" * 2000, "padded": "a" + " -" * 20_000}
        build.add_cases(version.judge.project, [{"name": name, "text": text} for name, text in texts.items()])
        run = run_of(version)
        assert (run.labelled, run.questions.filter(cause=Cause.TOO_LONG).count()) == (4 - failed, failed)

    def test_a_call_whose_connection_breaks_counts_as_the_dearest(self, provider):
        broken = Http(200, "not gzip", {"Content-Encoding": "gzip"})
        provider(lambda call: broken if (number(call), call.attempt) == (1, 1) else "pass", "openrouter")
        run = run_of(judge_of("openrouter", 2), concurrency=1)
        assert (run.labelled, run.cost) == (2, pytest.approx(0.0003))

    def test_a_token_limit_with_no_room_in_the_context_fails_only_the_case_that_is_too_long(self, provider):
        server, version = provider(server="vllm", context=8192), judge_of(parameters={"thinking": True})
        assert (run_of(version).labelled, server.count) == (6, 7)
        build.add_cases(version.judge.project, [{"name": "long", "text": "word " * 8000}])
        assert run_of(version).questions.get().cause == Cause.TOO_LONG

    def test_a_token_limit_is_left_out_only_for_the_cases_that_leave_it_no_room(self, provider):
        server, version = provider(context=2048), judge_of(cases=0)
        build.add_cases(version.judge.project, [{"name": "long", "text": "word " * 1000}])
        run_of(version)
        build.add_cases(version.judge.project, [{"name": "short", "text": "word"}])
        run_of(version)
        assert [call.body.get("max_tokens") for call in server.calls] == [1024, None, 1024]

    @pytest.mark.parametrize(
        "model", ["auto", "AUTO", "auto:online", "auto-beta", "free", "fusion", "pareto-code", "bodybuilder"]
    )
    def test_a_known_router_is_refused(self, model):
        with refused("router"):
            judge_of("openrouter", model=f"openrouter/{model}")

    def test_any_other_router_stops_its_run_when_a_second_model_answers(self, provider):
        provider(kind="openrouter")
        run = run_of(judge_of("openrouter", model="new/picks-for-you"), concurrency=1)
        assert (run.reason["cause"], run.labelled, run.failed) == (Cause.OTHER_MODEL, 1, 0)

    def test_models_that_took_turns_behind_a_gateway_are_named(self, provider):
        server = provider(lambda call: Http(200, server.completion(call, Says("pass")) | {"model": f"m{server.count}"}))
        version = judge_of()
        run_of(version, limit=1)
        assert runs.several_models(version) == []
        run_of(version, limit=2)
        assert runs.several_models(version) == ["m1", "m2"]


def test_a_dated_slug_or_a_variant_is_the_same_model_at_openrouter():
    same = PROVIDERS["openrouter"].same_model
    assert same("qwen/qwen3-32b", "qwen/qwen3-32b-04-28") and same("qwen/qwen3-32b:nitro", "qwen/qwen3-32b")
    assert not same("qwen/qwen3-235b-a22b", "qwen/qwen3-235b-a22b-2507")


def test_a_quota_that_is_not_renewed_within_minutes_stops_the_run():
    pace, fault = Pace(4, proven=True), fault_of(429, said("You exceeded your quota", code="insufficient_quota"))
    assert [pace.failed(fault, 1, now, now).get("code") for now in (0, 70, 200)] == [None, None, "quota"]
