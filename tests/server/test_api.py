import json
import re

import pytest
import schemathesis
from django.core import signals
from django.db import close_old_connections, transaction
from django.test import Client
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from calibration import versions
from calibration.engine.driver import drive
from labeling import tokens
from labeling.models import Role, Token
from server.wsgi import application
from tests import build
from tests.provider import Provider

ROOT = "/api/v1/projects/demo"


@pytest.fixture
def admin(db):
    return build.member(build.project(), "admin")


def caller(secret):
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    return lambda path, body=None: client.post(path, body, "application/json") if body else client.get(path)


@pytest.fixture
def call(admin):
    return caller(tokens.issue(admin, "ci", Role.ADMIN))


def test_a_pipeline_adds_cases_and_labels_runs_a_judge_and_reads_the_verdict(admin, call, monkeypatch):
    answers = {f"{number:03}": ("pass", "fail")[number % 2] for number in range(60)}
    cases = {"cases": [{"case_id": name, "content": {"text": answer}} for name, answer in answers.items()]}
    assert [call(f"{ROOT}/cases", cases).json()["cases"] for _ in range(2)] == [60, 0]
    labels = [{"case_id": name, "rater": "a", "kind": "human", "label": label} for name, label in answers.items()]
    assert call(f"{ROOT}/labels", {"labels": labels}).json()["human"] == 60
    assert call(ROOT).json()["labelled"] == 60
    assert call(f"{ROOT}/report")["Kappadesk-Exit-Code"] == "4"

    admin.project.refresh_from_db()
    with Provider(lambda asked: asked.fields["text"]) as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        versions.add_judge(admin.project.asked[0], "judge", "test", provider="local", model="any")
        started = call(f"{ROOT}/runs", {"judge": "judge"})
        assert (started.status_code, started.json()["state"]) == (202, "running")
        drive(started.json()["id"])
        run = call(f"{ROOT}/runs/{started.json()['id']}").json()
        assert (run["state"], run["labelled"], run["judge"]) == ("finished", 60, "judge")
        assert call(f"{ROOT}/runs", {"judge": "judge"}).json() == run

    report = call(f"{ROOT}/report?judge=judge")
    assert (report["Kappadesk-Exit-Code"], report.json()["judges"]["judge"]["verdict"]) == ("0", "trustworthy")
    assert call(f"{ROOT}/report?format=markdown").text.startswith("# ")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"label": "perhaps"}, "perhaps"),
        ({"kind": "robot"}, "kind"),
        ({"blnd": False}, "blnd"),
        ({"criterion": "tnoe"}, "tnoe"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(admin, call, change, words):
    good = {"case_id": "1", "rater": "a", "kind": "human", "label": "pass"}
    answer = call(f"{ROOT}/labels", {"labels": [good, good | {"case_id": "2"} | change]})
    assert answer.status_code == 422
    assert words in answer.json()["detail"]
    assert not admin.project.stored_cases.exists()


def test_a_body_past_the_limit_is_refused(call, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert call(f"{ROOT}/cases", {"cases": [{"case_id": "1", "content": {"text": "x" * 200}}]}).status_code == 413


def test_a_token_is_shown_once_stored_as_a_hash_and_revocable(admin):
    client, url = build.client(admin), f"{admin.project.url}settings/tokens/"
    secret = re.search(r"kd_[\w-]+", client.post(url, {"name": "ci", "role": Role.REVIEWER}, follow=True).text)[0]
    assert secret not in client.get(url).text + json.dumps(list(Token.objects.values()), default=str)
    assert caller(secret)(ROOT).status_code == 200
    client.post(f"{url}{Token.objects.get().pk}/revoke/")
    assert caller(secret)(ROOT).status_code == 401


@pytest.fixture
def schema(admin):
    # As Django's own test client does: the test's transaction must outlive each request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    build.add_cases(admin.project, [{"name": "0", "text": "t"}])
    build.judge(admin.project, "0", {"0": "pass"})
    loaded = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application)
    loaded.config.update(headers={"Authorization": f"Bearer {tokens.issue(admin, 'fuzz', Role.ADMIN)}"})
    yield loaded
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.mark.once
def test_generated_requests_get_documented_answers(schema, admin):
    wanted = [not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
    statuses, real = set(), {"slug": "demo", "id": admin.project.judges.get().pk, "number": 1}
    for found in schema.get_all_operations():
        modes = [found.ok().as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=7, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
        @given(strategies.one_of(modes))
        def answers(case):
            case.path_parameters.update((name, real[name]) for name in case.path_parameters or () if name in real)
            with transaction.atomic():
                statuses.add(case.call_and_validate(checks=wanted).status_code)
                transaction.set_rollback(True)

        answers()
    assert {200, 404, 422} <= statuses


def test_answers_are_plain_about_their_notes_their_encoding_and_wrong_addresses(call):
    assert call(f"{ROOT}/cases", {"cases": [{"case_id": "a", "content": {"text": "t"}}]}).json()["notes"] == []
    assert call(f"{ROOT}/report?format=text")["Content-Type"] == "text/plain; charset=utf-8"
    assert "no such address" in call(f"{ROOT}/reports").json()["detail"]


def test_asking_again_does_not_pass_the_cap_and_a_higher_one_finishes_the_run(admin, call, monkeypatch):
    build.add_cases(admin.project, [{"name": f"c{n}", "text": f"Text {n}"} for n in range(6)])
    with Provider(kind="openrouter", usage={"cost": 0.3}) as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        versions.add_judge(admin.project.asked[0], "judge", "test", provider="openrouter", model="qwen/qwen3-32b")
        run = call(f"{ROOT}/runs", {"judge": "judge", "cap": 1}).json()["id"]
        drive(run)
        assert "Raise the cap" in call(f"{ROOT}/runs", {"judge": "judge", "cap": 1}).json()["detail"]
        assert call(f"{ROOT}/runs", {"judge": "judge", "cap": 2}).json()["id"] == run
        drive(run)
    assert (call(f"{ROOT}/runs/{run}").json()["state"], provider.count) == ("finished", 6)


def test_a_cap_is_a_finite_sum(call):
    assert "finite" in call(f"{ROOT}/runs", {"judge": "any", "cap": float("inf")}).json()["detail"]


def test_an_error_about_a_report_names_the_field_and_no_flag(db):
    project = build.project("systems", ("low", "high"))
    rows = [{"name": system, "text": system, "system": system, "task_id": "t"} for system in "ab"]
    build.add_cases(project, rows)
    build.judge(project, "grader", {"a": "low", "b": "high"})
    call = caller(tokens.issue(build.member(project, "admin"), "ci", Role.ADMIN))
    said = call("/api/v1/projects/systems/report?compare=a&compare=b").json()["detail"]
    assert "`success`" in said and "--" not in said
