"""Whatever the log can store has words."""

import ast
import dataclasses
from pathlib import Path

import pytest

from calibration.models import Purpose
from kappadesk.domain.messages import speaking
from kappadesk.domain.policy import Policy
from labeling import blindness, log, log_wording
from labeling.models import Event, Role
from reports.models import RecheckResult
from tests import build

ROOT = Path(log_wording.__file__).parent.parent


def test_every_action_that_the_source_names_has_words():
    texts = (
        path.read_text()
        for top in ("labeling", "calibration", "reports", "server")
        for path in (ROOT / top).rglob("*.py")
    )
    nodes = (node for text in texts if "log.record(" in text for node in ast.walk(ast.parse(text)))
    actions = [node.args[2] for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "log.record"]
    either = (one for each in actions for one in ([each.body, each.orelse] if isinstance(each, ast.IfExp) else [each]))
    named = {one.value for one in either if isinstance(one, ast.Constant)}
    assert len(named) > 50 and named <= set(log_wording.ACTIONS)


@pytest.mark.parametrize(
    ("action", "name", "codes"),
    [("run_started", "purpose", Purpose), ("recheck_ended", "outcome", RecheckResult), ("role_given", "role", Role)],
)
def test_every_code_that_an_entry_can_carry_has_words(action, name, codes):
    others = {"judge": "j", "version": 1, "cases": 2, "cap": 1, "name": "ann"}
    for code, words in codes.choices:
        assert str(words) in log_wording.detail(Event(action=action, values=others | {name: code}))
    assert codes is Role or set(log_wording._WORDS[name]) == set(codes.values)


def test_every_part_of_a_policy_has_a_name():
    assert {field.name for field in dataclasses.fields(Policy)} <= set(log_wording.POLICY)


@pytest.mark.once
def test_a_case_is_named_only_to_a_reader_who_has_seen_its_answers(db):
    project = build.project(cases=3)
    case, other = project.cases.first(), build.member(project, "rev", Role.REVIEWER)
    project.cases.filter(pk=case.pk).update(name="fraud-7")
    log.record(project, "ann", "adjudicated", key=case.key)
    assert ">a case</a>" in (page := build.client(other).get(f"{project.url}log/").text) and "fraud-7" not in page
    blindness.show(other, [case.pk], confirmed=True)
    assert ">case fraud-7</a>" in build.client(other).get(f"{project.url}log/").text


def test_a_version_and_a_batch_are_named_in_the_readers_language():
    with speaking("zh"):
        said = log_wording.detail(Event(action="alarm_raised", values={"version": ["j", 2], "batch": "first"}))
    assert "版本 2" in said and "首批" in said
