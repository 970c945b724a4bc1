import pytest
from click.testing import CliRunner

from calibration import runs
from calibration.models import Reply, Run, State, Version
from server.cli import main
from tests import build
from tests.calibration.conftest import finish, judge_of, run_of
from tests.provider import error

pytestmark = pytest.mark.django_db


def judge(*words):
    return CliRunner().invoke(main, ["judge", *map(str, words)], catch_exceptions=False)


def add(*more, model="deepseek-flash"):
    return judge("add", "demo", "ds", "--provider", "deepseek", "--model", model, *more)


def test_adding_twice_adds_nothing_and_a_prompt_file_makes_the_next_version(tmp_path):
    build.project(cases=1)
    (tmp_path / "prompt.txt").write_bytes("\ufeffSoyez sévère.\r\n".encode())
    assert "Set DEEPSEEK_API_KEY" in add().stderr
    assert "Nothing differs" in add().stdout
    assert "version 2" in add("--prompt", tmp_path / "prompt.txt").stdout
    assert list(Version.objects.filter(edited=True).values_list("number", "prompt")) == [(2, "Soyez sévère.")]


@pytest.mark.parametrize(("content", "message"), [("é".encode("cp1252"), "not UTF-8"), (b" \n", "is empty")])
def test_a_prompt_file_that_cannot_be_used_is_refused(tmp_path, content, message):
    build.project(cases=1)
    (tmp_path / "prompt.txt").write_bytes(content)
    refused = add("--prompt", tmp_path / "prompt.txt")
    assert (refused.exit_code, message in refused.stderr, Version.objects.count()) == (1, True, 0)


def test_an_alias_is_named_and_checked_against_the_list(provider):
    provider(kind="deepseek")
    build.project(cases=1)
    said = add(model="deepseek-v4-flash").stderr
    assert "deepseek-flash answers for it" in said
    assert "lists this model" in said


def test_a_dry_run_shows_the_prompt_as_harmless_text_and_sends_nothing(provider):
    server = provider(kind="deepseek")
    build.add_cases(build.project(), [{"name": "a", "text": "Clear \x1b]0;title\x07 this."}])
    add()
    shown = judge("run", "demo", "ds", "--dry-run")
    assert f"1 case to send to 127.0.0.1:{server.port}" in shown.stderr
    assert "Clear \\u001b]0;title\\u0007 this." in shown.stdout
    assert server.count == 0


def test_a_run_that_cannot_start_says_why():
    build.project(cases=1)
    add()
    assert "Its judges are: ds" in judge("run", "demo", "other").stderr
    assert "Set DEEPSEEK_API_KEY" in judge("run", "demo", "ds").stderr


@pytest.mark.parametrize(("option", "value"), [("--concurrency", 9999), ("--cap", -1), ("--limit", 1)])
def test_a_command_that_starts_nothing_leaves_the_run_under_way_alone(provider, option, value):
    provider()
    version = judge_of()
    run_of(version, limit=1)
    under_way = runs.start(version, "admin")
    said = judge("run", "demo", "judge", option, value)
    assert "takes its place" not in said.stderr
    assert Run.objects.get(state=State.RUNNING) == under_way


def test_failures_are_listed_with_the_providers_own_words(provider, monkeypatch):
    provider(lambda call: error(400, "max_tokens is too large"))
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    judge_of()
    said = judge("run", "demo", "judge")
    assert (said.exit_code, "max_tokens is too large" in said.stdout) == (1, True)


def test_the_same_command_again_does_not_pass_the_cap_and_a_higher_one_finishes_the_run(provider, monkeypatch):
    usage = {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.3}}
    router = provider(kind="openrouter", usage=usage)
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    project = judge_of("openrouter", 12).judge.project
    command = ("run", "demo", "judge", "--limit", 10, "--cap")
    stopped = judge(*command, 1)
    assert "cost $0.90" in stopped.stdout and "a higher --cap" in stopped.stderr
    assert (stopped.exit_code, judge(*command, 1).exit_code, router.count) == (1, 1, 3)
    assert "10 of 10 cases labelled, 0 failed, cost $3.00" in judge(*command, 5).stdout

    provider()
    judge_of(project=project, name="unpriced")
    unpriced = judge("run", "demo", "unpriced", "--token-cap", 2000)
    assert unpriced.exit_code == 1 and "5 of 12 cases labelled, 0 failed, cost unknown" in unpriced.stdout


def test_a_known_router_is_refused_and_any_other_stops_the_run(provider, monkeypatch):
    provider(kind="openrouter")
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    build.project(cases=20)
    words = ("add", "demo", "routed", "--provider", "openrouter", "--model")
    assert "picks a model for each case" in judge(*words, "openrouter/free").stderr
    judge(*words, "new/picks-for-you")
    stopped = judge("run", "demo", "routed")
    assert stopped.exit_code == 1 and "More than one model" in stopped.stderr
    assert Reply.objects.values("model").distinct().count() == 1


def test_no_name_or_message_acts_on_the_terminal(provider, monkeypatch):
    escape = "\x1b]0;title\x07"
    provider(lambda call: error(400, f"Content Exists Risk{escape}"))
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    version = judge_of()
    # Release 1 took any name from a file.
    version.judge.project.judges.update(name=f"a{escape}")
    commands = [
        ("run", "demo", f"b{escape}"),
        ("run", "demo", f"a{escape}"),
        ("add", "demo", f"a{escape}", "--provider", "local", "--model", "other"),
    ]
    for words in commands:
        said = CliRunner().invoke(main, ["judge", *words], color=True).output
        assert "\\u001b]0;title" in said and "\x1b" not in said and "\x07" not in said
