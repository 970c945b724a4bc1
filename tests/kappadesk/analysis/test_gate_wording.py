"""An assessment holds no sentence, and every sentence that is made from it goes through the catalogue."""

import json
import pickle
from dataclasses import replace

import pytest

from kappadesk.analysis.report import plain
from kappadesk.domain import messages
from kappadesk.study.rows import CaseRow
from tests.kappadesk.analysis.test_dropouts import FAIR, GOOD, HISTORIES, dropping
from tests.kappadesk.analysis.test_gate import typologies
from tests.kappadesk.studies import judged, table_study

STUDIES = {
    "trustworthy": lambda: dropping(GOOD, tie=1),
    "no pairs": lambda: table_study([[1, 0], [0, 0]]),
    "clusters": lambda: table_study(GOOD, [CaseRow(f"c{i}", {}, cluster=f"g{i // 10}") for i in range(100)]),
    "one class": lambda: table_study([[50, 0], [0, 0]]),
    "low": lambda: table_study([[165, 15], [15, 5]]),
    "grade": lambda: table_study([[100, 0, 0], [10, 0, 10], [0, 0, 100]], ordinal=True),
    "typology": lambda: typologies(GOOD, GOOD, GOOD, [[10, 0], [20, 0]]),
    "dropped": lambda: dropping(GOOD, **dict.fromkeys(HISTORIES, 3)),
    "picked": lambda: table_study(FAIR, tried=20),
}


class Bracketing:
    def gettext(self, message):
        return f"⟦{message}⟧"

    def ngettext(self, singular, plural, count):
        return self.gettext(singular if count == 1 else plural)


def outside_brackets(text):
    depth, kept = 0, ""
    for character in text:
        depth += (character == "⟦") - (character == "⟧")
        kept += character if not depth and character.isascii() and character.isalpha() else ""
    return kept


@pytest.mark.parametrize("name", STUDIES)
def test_what_was_computed_in_one_language_is_read_in_another(name, monkeypatch):
    judge = judged(STUDIES[name]())
    parts = pickle.loads(pickle.dumps([*judge.checks, *judge.reasons, judge.ledger]))
    neutral = json.dumps(plain(parts, words=False))
    monkeypatch.setattr(messages, "_catalogue", Bracketing())
    sentences = [getattr(part, field) for part in (judge, *parts) for field in part.WORDED]
    assert [text for text in sentences if outside_brackets(text)] == []
    again = judged(STUDIES[name]())
    assert json.dumps(plain([*again.checks, *again.reasons, again.ledger], words=False)) == neutral


def test_the_json_has_the_sentences_beside_the_codes():
    found = plain(judged(STUDIES["low"]()))
    assert found["headline"] == (
        "judge must be recalibrated: it disagrees with people too often. It agrees with people at only κ 0.17 (95% "
        "interval −0.02 to 0.36), and the policy asks for 0.6. Based on 200 cases."
    )
    assert found["reasons"][0].keys() == {"code", "values", "step", "text"}
    assert found["checks"][0].keys() == {"code", "state", "value", "threshold", "values", "title", "detail"}
    assert found["ledger"]["text"] == "Every case that was picked for people to label counts."


def test_braces_in_a_name_stay_text():
    assert replace(judged(STUDIES["low"]()), name="{x}").headline.startswith("{x} must")
