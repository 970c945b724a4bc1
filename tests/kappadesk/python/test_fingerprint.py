import dataclasses
import importlib
import sys

import pandas as pd
import pytest

from kappadesk.python import fingerprint
from tests.refusals import refused

CODE = """
import dataclasses, functools, logging, types
import helpers

PROMPT = "Be strict."
CLIENT = types.SimpleNamespace(model="small", api_key="one")
calls = 0


@dataclasses.dataclass
class Settings:
    cut: float = 0.5

    def passes(self, score):
        return score > self.cut


SETTINGS = Settings(0.6)


@functools.cache
def ask(text):
    return len(PROMPT + text + CLIENT.model)


def make(bias):
    def judge(case, weight=1):
        global calls
        calls += 1
        from late import OFFSET
        logging.getLogger(__name__).debug(case)
        return SETTINGS.passes(helpers.scaled(ask(case["text"])) * weight + bias + OFFSET) in {"a", "b", True}
    return judge


judge = make(3)
"""
FILES = {"judging": CODE, "helpers": "def scaled(n):\n    return n / 10\n", "late": "OFFSET = 0.25\n"}


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    def loaded(old="", new=""):
        folder = tmp_path_factory.mktemp("code")
        monkeypatch.syspath_prepend(folder)
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(name, None)
        return importlib.import_module("judging")

    yield loaded
    for name in FILES:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("strict", "kind", "PROMPT"),
        ('"small"', '"large"', "CLIENT"),
        ("Settings(0.6)", "Settings(0.7)", "cut"),
        ("score > self", "score < self", "passes"),
        ("len(PROMPT", "2 * len(PROMPT", "ask"),
        ("weight=1", "weight=2", "function"),
        ("make(3)", "make(4)", "bias"),
        ("n / 10", "n / 20", "helpers.scaled"),
        ("0.25", "0.75", "late.OFFSET"),
    ],
)
def test_a_change_that_could_change_an_answer_is_named(load, old, new, part):
    before, after = fingerprint.parts(load().judge), fingerprint.parts(load(old, new).judge)
    differing = {name for name in before if before[name] != after[name]}
    assert part in differing and differing <= {part, "function", "SETTINGS"}


def test_examples_that_trade_their_labels_are_other_examples():
    @dataclasses.dataclass
    class Example:
        text: str
        label: str

    def parts(labels, shape):
        examples = shape([Example(text, label) for text, label in zip("ab", labels, strict=True)])
        return fingerprint.parts(lambda case: examples)

    for shape in (list, pd.DataFrame, lambda examples: [(lambda one: lambda: one)(each) for each in examples]):
        assert parts("xy", shape) == parts("xy", shape) != parts("yx", shape)


@pytest.mark.parametrize(("old", "new"), [("calls += 1", "calls  +=  1  # Counted.\n"), ('"one"', '"two"')])
def test_layout_keys_the_folder_and_being_called_change_nothing(load, old, new):
    before, judge = fingerprint.parts(load().judge), load(old, new).judge
    judge({"text": "t"})
    assert fingerprint.parts(judge) == before


def test_a_notebook_cell_or_a_script_is_the_same_function_as_in_a_module(load, tmp_path):
    (tmp_path / "cell.py").write_text(CODE)
    before, names = fingerprint.parts(load().judge), {"__name__": "__main__"}
    exec(compile(CODE, tmp_path / "cell.py", "exec"), names)
    assert fingerprint.parts(names["judge"]) == before


def test_code_without_a_source_is_told_apart_too():
    first, same, other = (eval(f"lambda case: case['n'] {test} 1") for test in ">><")
    assert fingerprint.parts(first) == fingerprint.parts(same) != fingerprint.parts(other)


def test_a_file_that_is_depended_on_counts_by_its_content(load, tmp_path):
    judge, path, found = load().judge, tmp_path / "prompt.txt", set()
    for text in ("one", "two", "one"):
        path.write_text(text)
        found.add(fingerprint.parts(judge, depends_on=[path])["depends_on"])
    assert len(found) == 2


def test_old_code_does_not_pass_for_its_edited_file(load):
    module = load()
    with open(module.__file__, "w") as file:  # noqa: PTH123
        file.write(CODE.replace("+ bias", "- 2 * bias"))
    with refused("source_edited"):
        fingerprint.parts(module.judge)
