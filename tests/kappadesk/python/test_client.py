import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import kappadesk
from calibration.engine.driver import drive
from kappadesk.python import client as module
from labeling import blindness, queue, tokens
from labeling.labels import record
from labeling.models import Member, Project, Role
from reports.confident import in_force
from reports.models import Spent
from tests import build
from tests.provider import Provider, Says
from tests.refusals import refused
from tests.reports import scene


def graded(count=60, start=0):
    numbers = range(start, start + count)
    truth = ["fail" if n % 2 else "pass" for n in numbers]
    answers = [f"Your refund number {n} is {'guaranteed' if n % 2 else 'under review'}." for n in numbers]
    return pd.DataFrame({"case_id": [f"{n:03}" for n in numbers], "answer": answers, "human": truth, "judge": truth})


def test_a_push_in_parts_is_one_import_even_if_every_answer_is_lost_once(client, line, admin, monkeypatch):
    monkeypatch.setattr(module, "PART_BYTES", 2000)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    sent = []
    line.cut = lambda request: sent.append(request.url.path) or len(sent) % 2
    kappadesk.Client().push(graded())
    line.cut = lambda request: False
    assert sent.count("/api/v1/projects/demo/parts") > 4 and sent.count("/api/v1/projects/demo/imports") == 2
    assert [(one.number, one.counts.human) for one in client.api("GET", "/imports")] == [(1, 60)]
    assert (
        client.report().judges["judge"].human
        == kappadesk.report(graded(), scale=["pass", "fail"]).to_dict()["judges"]["judge"]["human"]
    )
    assert client.undo(1).cases == 60 and client.project().size == 0


def test_a_refused_push_names_the_argument_and_stores_nothing(client):
    frame = graded()
    client.push(frame[:30])
    with pytest.raises(ValueError, match=re.escape("spellings={'SPELLING': 'LABEL'}")):
        client.push(frame.replace({"human": {"pass": "fine"}}))
    with pytest.raises(ValueError, match=r"\(replace=True\)$"):
        client.push(frame.assign(human="fail"))
    assert client.project().size == 30


def test_what_is_pulled_gives_the_same_verdict_and_the_same_cases(client):
    frame = pl.DataFrame(graded().to_dict("list")).with_columns(
        date=pl.date(2026, 3, 4), **{"tag:release": pl.lit("1.10")}
    )
    client.push(frame)
    labels, cases = client.labels(), client.cases()
    assert kappadesk.report(labels).table().equals(client.report().table())
    same = ["case_id", "answer", "tag:release"]
    assert cases[same].equals(frame[same]) and set(cases["date"]) == {"2026-03-04"}
    assert client.push([cases, labels]).number is None


def test_pages_are_one_moment_and_one_entry_in_the_log(client, admin, monkeypatch):
    client.push(graded())
    pages = [client.api("GET", "/labels", limit=25)]
    client.push(graded(10, start=60))
    while pages[-1].next:
        pages.append(client.api("GET", "/labels", limit=25, cursor=pages[-1].next))
    assert len({(row.case_id, row.kind) for page in pages for row in page.rows}) == 120 == 25 * 4 + len(pages[-1].rows)
    assert admin.project.events.filter(action="exported").count() == 1
    with refused("bad_cursor"):
        kappadesk.Client(token=tokens.issue(admin, "other", Role.REVIEWER)).api("GET", "/labels", cursor=pages[0].next)
    monkeypatch.setattr("server.api.spool.KEPT_SECONDS", -1)
    with refused("bad_cursor"):
        client.api("GET", "/labels", cursor=pages[0].next)


def test_a_team_of_one_can_pull_a_growing_batch_and_still_do_its_spot_checks_blind(client, admin):
    client.push(graded())
    with refused("no_such_batch"):
        client.labels(batch="week 2", give_up="all")
    for start in (100, 150):
        client.push(graded(50, start).drop(columns="human"), batch="week 2")
        with refused("withheld"):
            client.labels()
        with pytest.raises(ValueError, match="Label them"):
            client.labels(give_up=True)
        seen = set(client.labels(give_up=True, partial=True)["case_id"])
    assert len(seen) == 60 + 100 - 20
    for _ in range(20):
        admin = Member.objects.get(pk=admin.pk)
        case = queue.claim(admin).case
        assert case.name not in seen
        record(admin, case.key, "fail" if int(case.name) % 2 else "pass")
    report = client.report(batch="week 2")
    assert (report.exit_code, report.judges["judge"].batches["week 2"].labelled) == (0, 20)
    assert client.labels()["case_id"].nunique() == 160 and not Spent.objects.exists()


def test_spot_checks_are_given_up_on_purpose_or_where_someone_else_can_label_them(client, admin):
    client.push(graded(20))
    for start, batch in ((20, "second"), (30, "third")):
        client.push(graded(10, start).drop(columns="human"), batch=batch)
    admin.project.refresh_from_db()
    assert set(client.labels(partial=True)["case_id"]) == set(graded(20)["case_id"])
    assert set(client.labels(batch="second", give_up="all")["case_id"]) == set(graded(10, 20)["case_id"])
    assert blindness.at_stake(admin) == 10
    build.member(admin.project, "ann")
    assert len(client.cases(give_up=True)) == 40
    admin.refresh_from_db()
    assert blindness.at_stake(admin) == 0


def test_the_labels_of_a_run_or_of_a_version_that_is_not_in_force_are_read_back(client):
    client.push(graded().drop(columns="judge"))
    first = client.run_function(lambda case: "pass", "mine", progress=False)
    with pytest.warns(UserWarning, match="not in force"):
        draft = client.run_function(lambda case: "fail", "mine", new_version=True, limit=5, progress=False)

    def said(**which):
        return client.labels(**which).query("kind == 'judge'")["label"].tolist()

    assert said() == said(run=first) == said(judge="mine") == ["pass"] * 60
    assert said(run=draft) == said(judge="mine", version=2) == ["fail"] * 5


def test_an_undo_whose_answer_was_lost_is_answered_again(client):
    client.push(graded(4))
    assert [(one.done, one.cases, one.human) for one in (client.undo(1), client.undo(1))] == [(True, 4, 4)] * 2


def test_a_template_is_added_run_replaced_put_back_and_retired(client, monkeypatch):
    client.push(graded().drop(columns="judge"))
    monkeypatch.setattr("time.sleep", lambda seconds: drive(client.api("GET", "/runs")[0].id))
    with Provider(lambda asked: Says(asked.case)) as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        rule = {"read": "between:is ,.", "spellings": {"guaranteed": "fail", "under review": "pass"}}
        for template in ("{{answer}}", "{{answer}}", "Say: {{answer}}"):
            client.add_judge("mine", "local", "any", template=template, **rule)
            assert client.run("mine", progress=False).labelled == 60
    assert [(len(judge.versions), judge.in_force) for judge in client.judges()] == [(2, 2)]
    client.change_judge("mine", in_force=1)
    report = client.report()
    assert (report.judges["mine"].version, report.exit_code) == (1, 0)
    client.change_judge("mine", retired=True)
    assert client.report().judges == {}


def test_a_project_with_several_criteria_is_made_once_and_changed_whole_or_not_at_all(client, admin):
    asked = {"safe": ["pass", "fail"], "tone": {"labels": [1, 2, 3], "ordinal": True}}
    with refused("role"):
        client.create_project("Support", asked)
    client = kappadesk.Client(token=tokens.issue(admin, "setup", Role.ADMIN, makes_projects=True))
    made, again = (client.create_project("Support", asked) for _ in range(2))
    assert made.token == again.token != client.token and Project.objects.count() == 2
    with refused("role"):
        made.create_project("Another", asked)
    made.push(graded().rename(columns={"human": "safe_human", "judge": "safe_judge"}))
    assert (made.report().exit_code, made.report(criterion="safe").exit_code) == (4, 0)
    with refused("min_labels_too_low"):
        made.change_criterion("safe", name="harmless", policy={"min_labels": 10})
    changed = made.change_criterion("safe", place=2, rubric="Promise nothing.", policy={"min_labels": 100})
    assert (changed.name, changed.rubric, changed.policy.min_labels) == ("safe", "Promise nothing.", 100)
    assert [made.add_criterion("brief", ["yes", "no"]).number for _ in range(2)] == [3, 3]
    assert [one.name for one in made.project().criteria] == ["tone", "safe", "brief"]
    with pytest.raises(ValueError, match="criterion='NAME'"):
        made.trend()


def test_a_token_stays_out_of_what_is_printed(line):
    client = kappadesk.Client("http://testserver/p/demo/", "kd_wrong")
    with refused("bad_token"):
        client.project()
    assert "kd_wrong" not in repr(client)


def test_the_page_on_python_runs_as_it_stands(line, admin, tmp_path, monkeypatch, capsys):
    blocks = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/reference/python.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(tmp_path)
    graded().to_csv("graded.csv", index=False)
    week = graded(80, 100)[["case_id", "answer"]].assign(
        date="2026-03-09", **{"tag:release": ["old"] * 40 + ["new"] * 40}
    )
    week.to_csv("week.csv", index=False)
    names = {}

    def exits(block):
        try:
            exec(block, names)
        except SystemExit as ended:
            return ended.code

    assert [exits(block) for block in blocks] == [None, None, 0, None]
    assert capsys.readouterr().out.count("trustworthy") >= 4
    admin.project.refresh_from_db()
    build.label(admin, {str(n): "pass" if n % 2 else "fail" for n in range(125, 155)})
    assert exits(blocks[2]) in (3, 4)
    client = names["client"]
    assert client.trend().groupby("name")["state"].first()["2026-03-09"] == "alarm"
    assert set(client.trend(by="release")["name"]) == {"old", "new"}
    assert client.compare("release", "old", "new", label="pass").judge_delta == 0


def test_final_labels_and_the_verdict_in_force_reach_python(client):
    frame = graded(100)
    client.push(frame.assign(human=frame["human"].where(frame.index < 80)))
    assert (client.in_force().holds, client.in_force().cases["waits_for_verdict"]) == (False, 20)
    project = Project.objects.get()
    in_force.put(project, "admin", scene.signed(project).number, project.asked[0])
    assert (client.in_force().holds, client.in_force().report) == (True, 1)
    final = client.final_labels(give_up=True)
    assert list(final["final_label"]) == list(frame["human"])
    assert list(final["final_state"]) == ["people"] * 80 + ["judge"] * 20
