import json
import re
import urllib.request
from pathlib import Path

import pytest
from click.testing import CliRunner

from calibration import costs, versions
from calibration.models import Version
from calibration.providers.provider import Price
from kappadesk.domain.refusal import Refusal
from labeling.models import Exposure
from reports.judges import other_models, ranking
from reports.verdicts.reporting import report_on
from server.cli import main
from tests import build
from tests.calibration.conftest import finish, run_of
from tests.calibration.conftest import provider as provider
from tests.provider import KEY, MODELS, Says
from tests.refusals import refused
from tests.reports import scene

pytestmark = [pytest.mark.django_db, pytest.mark.once]

RULE = {"read": "after:Verdict:", "spellings": {"YES": "pass", "NO": "fail"}}
TEMPLATE = {"system": "Be fair.\r\n", "prompt": "Is it sound?\n{{text}} {x}\n", "reading": RULE}


def answer(call):
    number = int(re.search(r"Case (\d+)", call.case)[1])
    wrong = call.body["model"] == "tiny" and number % 5 < 2
    return Says(f"Verdict: {'NO' if number % 2 != wrong else 'YES'}")


def command(*words):
    return CliRunner().invoke(main, ["judge", words[0], "demo", *map(str, words[1:])], catch_exceptions=False)


@pytest.fixture
def any_model(monkeypatch):
    monkeypatch.setitem(MODELS, "local", ["small", "tiny", "mid", "qwen3:8b"])


def test_one_prompt_runs_on_several_models_and_the_cheapest_that_passes_is_marked(provider, any_model):
    server, project = provider(answer), scene.uploaded_project(75, 70)
    source = build.askable(project, "own", **TEMPLATE, parameters={"max_tokens": 77})
    admin = build.client(build.member(project, "admin"))
    for _twice in range(2):
        admin.post(f"{source.url}models/", {"provider": ["local"] * 4, "model": ["small", "tiny", " mid", ""]})
        scene.finish_runs()
    assert server.count == 3 * 70 and {call.body["max_tokens"] for call in server.calls} == {77}
    assert len({json.dumps(call.body["messages"]) for call in server.calls}) == 70

    def page():
        return admin.get(f"{project.url}judges/")

    assert page().context["cheapest"] is None and page().context["plot"] is None
    for model, dollars in (("small", 10), ("mid", 1), ("tiny", 0)):
        costs.set_price(Version.objects.get(model=model), Price(dollars, dollars, dollars), "admin")
    entries = [row["entry"] for row in page().context["rows"]]
    # Each call states 350 tokens.
    assert [(each.version.judge.name, each.passes, round(each.cost, 6), each.cheapest) for each in entries] == [
        ("own@mid", True, 0.35, True),
        ("own", True, 3.5, False),
        ("own@tiny", False, 0, False),
    ]
    assert {each.verdict.contenders for each in entries} == {3}
    plot = page().context["plot"]
    mid, small, tiny = plot.points
    assert [tick.text for tick in plot.costs] == ["$0", "$0.1", "$1", "$10"]
    assert tiny.x == plot.costs[0].at < plot.costs[1].at < mid.x < plot.costs[2].at < small.x < plot.costs[3].at
    assert mid.y < plot.threshold.at < tiny.y
    assert re.search(r"own@mid, version 1: .*\$0.35 for 1,000 cases.*the cheapest", command("list").stdout)


def test_models_tried_beside_a_signed_judge_are_ranked_and_change_nothing_until_one_is_used(provider, any_model):
    provider(answer)
    project = scene.uploaded_project(70, 70)
    source = scene.judge(project, "own", **TEMPLATE)
    early = build.askable(project, "early")
    scene.signed(project)
    before = report_on(project.asked[0]).report.to_dict()
    mid, _tiny = other_models.run(source, [("local", "mid"), ("local", "tiny")], "admin")
    scene.finish_runs()
    for draft in (early, versions.new_version(source.judge, "admin", prompt="Be lax. {{text}}")):
        build.run(draft, lambda case: scene.Reading("pass"))
    assert report_on(project.asked[0]).report.to_dict() == before
    assert scene.record(project)["Cases that count"].endswith("do not count against it: 4.")
    with pytest.raises(Refusal, match="is a draft"):
        report_on(project.asked[0], "own@mid")

    costs.set_price(mid, Price(0, 0, 0), "admin")
    ranked = {each.version.judge.name: each for each in ranking.entries(project.asked[0])}
    assert (ranked["own@mid"].verdict.contenders, ranked["own"].verdict.contenders) == (5, 1)
    assert ranked["own@mid"].passes and not ranked["own@tiny"].passes
    command("use", "own@mid", 1)
    assert set(report_on(project.asked[0]).report.judges) == {"own", "own@mid"}
    for act in ("retire", "restore"):
        command(act, "own@mid")
        assert scene.result(project, "own").contenders == 2


def test_the_command_takes_ids_with_colons_and_goes_on_after_a_model_that_fails(provider, any_model, monkeypatch):
    provider(lambda call: Says("Hm.") if call.body["model"] == "tiny" else answer(call))
    monkeypatch.setattr("server.cli.judge.see_through", finish)
    build.askable(scene.project(cases=4), "own", **TEMPLATE)
    said = command("try", "own", "--model", "local:tiny", "--model", "qwen3:8b")
    assert (said.exit_code, "did not finish: own@tiny" in said.stderr) == (1, True)
    assert Version.objects.get(model="qwen3:8b").labels.count() == 4


def test_one_model_that_cannot_run_stores_none(provider):
    provider()
    source = build.askable(scene.project(cases=4), "own")
    with refused("no_key"):
        other_models.run(source, [("local", "mid"), ("deepseek", "deepseek-flash")], "admin")
    assert Version.objects.count() == 1


def test_another_model_cannot_be_certified_on_the_examples_that_shaped_its_prompt(provider):
    provider()
    project = scene.project(cases=6)
    judge = build.askable(project, "own", examples=[("c0001", "fail")]).judge
    source = versions.new_version(judge, "admin", prompt="Cases like 0001 fail.", examples=[])
    (entered,) = other_models.enter(source, [("local", "mid")], "admin")
    build.run(entered, lambda case: scene.Reading("pass"))
    assert scene.loaded_judge(project, "own@mid").spent.sum() == 1


@pytest.mark.parametrize("settings", [TEMPLATE, {"prompt": "Mind {{case}}.", "examples": [("c0001", "fail")]}])
def test_the_manuals_script_sends_the_same_bytes_from_the_download(provider, tmp_path, monkeypatch, settings):
    server, project = provider(answer), scene.project(cases=2, columns=lambda n: {"text": f"Case {n} é {{{{text}}}}"})
    version = build.askable(project, "own", **settings)
    run_of(version)
    sent = {call.raw for call in server.calls}
    monkeypatch.chdir(tmp_path)
    command("export", "own", "--out", "judge.json")
    assert str(server.port) not in Path("judge.json").read_text() and KEY not in Path("judge.json").read_text()

    manual = (Path(__file__).parents[3] / "docs/reference/judges.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], script := {})
    for case in project.cases.all():
        body = script["request_for"](case.shown(["text"]))
        request = urllib.request.Request(
            server.url + script["judge"]["path"], body, {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request).close()
    assert {call.raw for call in server.calls[2:]} == sent and len(sent) == 2


def test_a_downloaded_template_can_be_added_again(tmp_path):
    build.askable(scene.project(cases=1), "own", **TEMPLATE)
    (tmp_path / "own.json").write_text(command("export", "own").stdout)
    said = command("add", "own", "--provider", "local", "--model", "small", "--template", tmp_path / "own.json")
    assert "Nothing differs" in said.stdout


def test_worked_examples_are_downloaded_only_by_giving_up_their_cases():
    project = scene.project(cases=3, labelled=0)
    version = build.askable(project, "own", examples=[("c0001", "fail")])
    reviewer = build.client(build.member(project, "reviewer"))
    assert "Tick the box" in reviewer.post(f"{version.url}download/", follow=True).text
    assert not Exposure.objects.exists()
    file = reviewer.post(f"{version.url}download/", {"confirmed": "on"}).json()
    assert file["messages"][0]["content"].endswith("example: fail")
    assert (file["state"], file["verdict"], file["signed"]) == ("draft", "gated", None)
    assert Exposure.objects.get().case.name == "c0001"
    assert project.events.filter(action="version_downloaded", actor="reviewer").count() == 1
