import json

import pytest
from click.testing import CliRunner

from calibration import previews, versions
from calibration.models import JudgeLabel, Version
from kappadesk.domain.scale import NOT_APPLICABLE, Scale
from labeling import criteria, projects
from labeling.models import Exposure
from server.cli import main
from tests import build
from tests.calibration.conftest import finish, judge_of, labels_of, run_of
from tests.provider import Says
from tests.refusals import refused

pytestmark = pytest.mark.django_db

READING = {"read": "between:<verdict>,</verdict>"}
PASSES = Says("It holds. <verdict>PASS</verdict>")


def command(*words):
    return CliRunner().invoke(main, ["judge", *map(str, words)], catch_exceptions=False)


def add(*more):
    return command("add", "demo", "own", "--provider", "local", "--model", "small", *more)


def test_the_files_are_sent_byte_for_byte_and_filled_once(provider, tmp_path):
    server, project = provider(lambda call: PASSES), build.project()
    cases = [
        {"name": "a", "input": r"Say {{output}} \1 $&", "output": " 答\n", "sums": [1, "€"], "unnamed": "kept back"},
        {"name": "b", "input": "Only this."},
    ]
    build.add_cases(project, cases)
    projects.set_fields(project, ["input", "output", "sums", "unnamed"], "admin")
    (tmp_path / "user").write_bytes('\ufeff\n Q: {{input}}\r\nA:{{ output }}{{sums}} {{"v": 1}} {x}\t\n'.encode())
    (tmp_path / "system").write_bytes(b"Grade {{input}}\n")
    add("--template", tmp_path / "user", "--system", tmp_path / "system", "--read", READING["read"])
    version = Version.objects.get()
    run_of(version)
    assert sorted([[each["role"], each["content"]] for each in call.body["messages"]] for call in server.calls) == [
        [["system", "Grade Only this.\n"], ["user", '\n Q: Only this.\r\nA: {{"v": 1}} {x}\t\n']],
        [
            ["system", "Grade Say {{output}} \\1 $&\n"],
            ["user", '\n Q: Say {{output}} \\1 $&\r\nA: 答\n[1, "€"] {{"v": 1}} {x}\t\n'],
        ],
    ]
    assert not any("response_format" in call.body for call in server.calls)
    assert labels_of(version) == {"a": "pass", "b": "pass"}
    assert "“unnamed”, which this template does not name" in previews.cautions(version)[0]


SCHEMA = {"properties": {"why": {}, "ok": {}}, "required": ["why", "ok"], "additionalProperties": False}
USER = {"role": "user", "content": "{{text}}"}
REQUESTS = {
    "openai": {
        "model": "gpt-4.1-mini",
        "messages": [{"role": "system", "content": "Be fair."}, USER],
        "temperature": 0.2,
        "top_p": 0.9,
        "response_format": {"type": "json_schema", "json_schema": {"name": "grade", "schema": SCHEMA}},
    },
    "anthropic": {
        "model": "claude-haiku-4-5",
        "system": "Be fair.",
        "messages": [USER],
        "max_tokens": 99,
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    },
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_whole_request_is_sent_as_its_file_has_it_and_so_is_its_download(provider, tmp_path, kind):
    server, request = provider(lambda call: Says('{"why": "So.", "ok": true}'), kind), REQUESTS[kind]
    build.add_cases(build.project(), [{"name": "a", "text": "Hello"}])
    (file := tmp_path / "request.json").write_text(json.dumps(request))
    words = ("add", "demo", "own", "--provider", kind, "--model", request["model"], "--template", file)
    command(*words, "--read", "json:ok", "--map", "true=pass")
    run_of(version := Version.objects.get())
    sent = {field: server.calls[-1].body[field] for field in request}
    assert json.dumps(sent) == json.dumps(request).replace("{{text}}", "Hello") and labels_of(version) == {"a": "pass"}
    command("export", "demo", "own", "--out", file)
    assert "Nothing differs" in command(*words).stdout


@pytest.mark.parametrize(
    ("text", "more", "said"),
    [
        (json.dumps([USER])[:-1] + ",]", (), "not valid JSON"),
        (json.dumps({"messages": [USER], "tools": []}), (), "“tools”, which would not be sent"),
        (json.dumps({"messages": [USER], "temperature": "0"}), (), "wrong value for “temperature”"),
        (json.dumps([USER]), ("--extra", '{"api_base": "http://127.0.0.1"}'), "It may hold response_format"),
        (json.dumps([USER]), ("--extra", '{"top_p": NaN}'), "are a JSON object"),
        (json.dumps([USER]), ("--structured", "--extra", '{"response_format": {}}'), "turn off"),
    ],
)
def test_a_request_that_would_not_be_sent_as_meant_is_refused(tmp_path, text, more, said):
    build.project(cases=1)
    (tmp_path / "own.json").write_text(text)
    assert said in add("--template", tmp_path / "own.json", "--read", "whole", *more).stderr
    assert not Version.objects.exists()


def test_a_template_without_a_system_message_sends_none_and_can_be_probed(provider):
    server, project = provider(lambda call: PASSES), build.project()
    build.add_cases(project, [{"name": "a", "left": "L", "right": "R"}])
    version = judge_of(project=project, prompt="1: {{left}} 2: {{right}}", reading=READING)
    run_of(version)
    run_of(version, purpose="swap", swap=["left", "right"])
    sent = [call.body["messages"] for call in server.calls]
    assert sent == [[{"role": "user", "content": text}] for text in ("1: L 2: R", "1: R 2: L")]


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"prompt": "{{text}} {{txet}}"}, "unknown_field"),
        ({"prompt": "{{text}} {{key}}"}, "unknown_field"),
        ({"system": "{{truth}}"}, "unknown_field"),
        ({"prompt": "Grade {text}."}, "no_field"),
        ({"prompt": " ", "system": "{{text}}"}, "no_user_message"),
        ({"prompt": "{{text}}\0"}, "bad_prompt"),
        ({"examples": [("a", "pass")]}, "template_examples"),
    ],
)
def test_a_template_that_names_an_unknown_or_hidden_field_or_none_is_refused(settings, code):
    project = build.project()
    build.add_cases(project, [{"name": "a", "text": "One.", "key": "pass"}])
    projects.set_fields(project, ["text"], "admin")
    with refused(code):
        judge_of(project=project, **{"prompt": "{{text}}", "reading": READING} | settings)
    assert not project.judges.exists()


def test_the_command_takes_chat_messages_and_refuses_options_that_do_not_fit(tmp_path):
    build.project(cases=1)
    file, messages = tmp_path / "t.json", [{"role": "system", "content": "S"}, {"role": "user", "content": "{{text}}"}]
    file.write_text(json.dumps(messages))
    assert "Say how the reply is read" in add("--template", file).stderr
    assert add("--read", "whole").exit_code == add("--template", file, "--prompt", file).exit_code == 2
    words = ("--template", file, "--read", "json:score", "--cut", "0.5", "--cut-labels", "fail,pass", "--map", "x=fail")
    assert "Added" in add(*words).stdout and "Nothing differs" in add(*words).stdout
    version = Version.objects.get()
    assert (version.system, version.prompt, version.reading["cuts"]) == ("S", "{{text}}", [0.5])
    file.write_text(json.dumps(messages * 2))
    assert "one user message" in add(*words).stderr


def test_a_template_does_not_inherit_the_json_mode_of_the_default_format():
    first = judge_of(parameters={"max_tokens": 9})
    second = versions.new_version(first.judge, "admin", prompt="{{text}}", reading=READING)
    assert second.parameters == first.parameters | {"structured": False} != first.parameters


def test_instructions_that_name_a_field_are_pointed_out():
    assert "sent as written" in previews.cautions(judge_of(prompt="Grade {{text}}."))[0]


def test_the_form_fills_asks_and_reads_without_storing_or_sending_a_case(provider):
    server, project = provider(lambda call: PASSES), build.project(cases=1)
    admin, url = build.client(build.member(project, "admin")), f"{project.url}judges/new/"
    given = {"provider": "local", "model": "small", "style": "template", "template": "Q: {{text}}\r\n"} | READING

    filled = admin.post(url, given | {"try": "fill", "reply": "<verdict>pass</verdict><verdict>fail</verdict>"}).text
    assert "Q: Text number 0." in filled and "It gives different labels" in filled and not server.calls
    for sample in ("", "Mine."):
        asked = admin.post(url, given | {"try": "ask", "sample_0": sample}).context["tried"]
        assert (asked.label, asked.reply, asked.messages) == ("pass", PASSES.content, server.calls[-1].body["messages"])
    assert [call.case for call in server.calls] == ["Q: A sample of “text”.\n", "Q: Mine.\n"]
    assert "names “nope”" in admin.post(url, given | {"try": "ask", "template": "{{nope}}"}).text
    assert not (Version.objects.exists() or Exposure.objects.exists() or project.openings.exists())

    admin.post(url, given | {"name": "own"})
    assert Version.objects.get().prompt == "Q: {{text}}\n"


def test_a_browsers_line_ends_are_no_edit_of_a_template():
    rule = {"read": "whole", "spellings": {"a=b": "pass"}, "cuts": [0.25], "cut_labels": ["fail", "pass"]}
    version = judge_of(prompt="\nOne\r\n{{text}}\n", system="S\r\n", reading=rule)
    admin, url = build.client(build.member(version.judge.project, "admin")), f"{version.judge.url}versions/new/"
    assert "Nothing differs" in admin.post(url, admin.get(url).context["form"].initial).text


def two_criteria():
    project = build.project(cases=3)
    criteria.add(project, "tone", Scale(("kind", "rude")), "admin", text="Is it kind?", may_not_apply=True)
    return project


def test_one_step_adds_and_runs_a_model_for_every_criterion(provider, monkeypatch, tmp_path):
    server = provider(lambda call: "Does not apply" if "Is it kind?" in call.system else "fail")
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    project = two_criteria()
    add()
    assert command("run", "demo", "own").exit_code == 0
    said = set(JudgeLabel.objects.values_list("version__judge__criterion__name", "value"))
    assert said == {("overall", "fail"), ("tone", NOT_APPLICABLE)}
    assert all((NOT_APPLICABLE in call.system) == ("Is it kind?" in call.system) for call in server.calls)

    (tmp_path / "t").write_text("{{text}}")
    assert "several criteria" in add("--template", tmp_path / "t", "--read", "whole").stderr
    assert "Give --criterion" in command("retire", "demo", "own").stderr
    command("retire", "demo", "own", "--criterion", "tone")
    assert list(project.judges.filter(retired=None).values_list("criterion__name", flat=True)) == ["overall"]
    assert project.events.get(action="judge_retired").values == {"judge": "own", "criterion": "tone"}


def test_each_criterion_has_its_own_judges_page_and_the_form_can_add_to_all():
    project = two_criteria()
    admin, given = build.client(build.member(project, "admin")), {"provider": "local", "model": "small"}
    admin.post(f"{project.url}judges/new/?criterion=tone", given | {"name": "both", "everywhere": "on", "prompt": "P"})
    admin.post(f"{project.url}judges/new/?criterion=tone", given | {"name": "one"})
    listed = [admin.get(f"{project.url}judges/{each.query}").context["rows"] for each in project.asked]
    assert [[(row["entry"].version.judge.name, row["entry"].version.edited) for row in rows] for rows in listed] == [
        [("both", False)],
        [("both", True), ("one", False)],
    ]
