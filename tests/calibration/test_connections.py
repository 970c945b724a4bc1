"""Connections that an operator names, and a team's own endpoint."""

import pytest

from calibration import costs, runs, sweep
from calibration.models import Purpose, State
from calibration.providers import PROVIDERS, connections
from calibration.providers.faults import Cause
from tests import build
from tests.calibration.conftest import finish, judge_of, labels_of, number, run_of
from tests.provider import KEY, Http, error
from tests.refusals import refused


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("gpu", "bad_connection"),
        ("gpu=vllm", "bad_connection"),
        ("gpu-1=local", "bad_connection"),
        (f"gpu=https://me:{KEY}@gpu.test", "bad_connection"),
        ("gpu=local,gpu=openai", "connection_name_taken"),
        ("openai=local", "connection_name_taken"),
        ("imported=local", "connection_name_taken"),
    ],
)
def test_a_wrong_entry_is_refused_without_being_quoted(monkeypatch, value, code):
    monkeypatch.setenv(connections.VARIABLE, value)
    with pytest.raises(ValueError, match=connections.VARIABLE) as raised:
        connections.configured()
    assert raised.value.code == code and KEY not in str(raised.value)


def test_a_named_connection_borrows_neither_the_vendors_address_nor_its_key(monkeypatch):
    monkeypatch.setenv(connections.VARIABLE, " Gateway = openai, ")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    gateway = PROVIDERS["gateway"]
    assert (gateway.profile, gateway.url, gateway.key) == ("openai", "", "")
    assert "GATEWAY_BASE_URL" in gateway.lacks


@pytest.mark.django_db
def test_two_servers_and_a_gateway_work_side_by_side_until_one_is_gone(provider, monkeypatch):
    kinds, project = {"gpu1": "local", "gpu2": "local", "gateway": "anthropic"}, build.project(cases=3)
    monkeypatch.setenv(connections.VARIABLE, ",".join(f"{name}={kind}" for name, kind in kinds.items()))
    servers = [provider(kind=kind, name=name) for name, kind in kinds.items()]
    made = [judge_of(kind, project=project, name=name, provider=name) for name, kind in kinds.items()]
    assert [run_of(version, limit=place + 1).labelled for place, version in enumerate(made)] == [1, 2, 3]
    assert [server.count for server in servers] == [1, 2, 3]

    waiting = runs.start(made[0], "admin")
    monkeypatch.setenv(connections.VARIABLE, "gateway=anthropic")
    assert "no connection called “gpu2”" in runs.obstacle(made[1])
    with refused("no_connection"):
        runs.start(made[1], "admin")
    assert (sweep.unheld(), finish(waiting).labelled) == ([], 0)


@pytest.mark.django_db
class TestEndpoint:
    def test_it_gets_the_shown_fields_alone_and_its_label_reason_confidence_and_cost_are_kept(self, provider):
        reply = {"label": "FAIL", "reason": "Rule 4.", "confidence": 0.75, "cost": 0.002, "model": "build-7"}
        server, project = provider(lambda call: Http(200, reply), "endpoint"), build.project(cases=0)
        build.add_cases(project, [{"name": "one", "text": "Some text.", "answer": "pass"}])
        project.fields = ["text"]
        project.save()
        version = judge_of("endpoint", project=project)
        run_of(version)
        assert server.calls[0].body == {"model": "v1", "case": {"text": "Some text."}, "labels": ["pass", "fail"]}
        label = version.labels.get()
        assert (label.value, label.reason, label.confidence, label.reply.model) == ("fail", "Rule 4.", 0.75, "build-7")
        assert costs.measured(version).per_thousand == pytest.approx(2)

    def test_a_fault_is_retried_and_a_bad_reply_or_a_refusal_fails_its_case(self, provider):
        odd = {1: Http(200, {"label": None}), 2: error(422, "No amount"), 3: Http(200, "<html>pass</html>")}
        provider(lambda call: error(503) if call.attempt == 1 else odd.get(number(call), "pass"), "endpoint")
        run = run_of(judge_of("endpoint", 4))
        causes = list(run.questions.order_by("case__name").values_list("cause", flat=True))
        assert (run.state, run.labelled) == (State.FINISHED, 1)
        assert causes == [Cause.UNREADABLE, Cause.REJECTED, Cause.UNREADABLE]

    def test_probes_and_rechecks_ask_it_again(self, provider):
        provider(lambda call: "pass" if call.fields["a"] == "good" else "fail", "endpoint")
        project = build.project(cases=0)
        build.add_cases(project, [{"name": "one", "a": "good", "b": "bad"}])
        version = judge_of("endpoint", project=project)
        run_of(version)
        asked = [run_of(version, purpose=each) for each in (Purpose.REPEAT, Purpose.RECHECK)]
        asked.append(run_of(version, purpose=Purpose.SWAP, swap=["a", "b"]))
        assert [labels_of(version, run.trial)["one"] for run in asked] == ["pass", "pass", "fail"]
