import json
import math

import pytest

from calibration.providers import completions, confidence
from calibration.providers.completions import Token
from kappadesk.domain.scale import Scale
from tests.calibration.conftest import judge_of, number, run_of
from tests.provider import Says, error

SCALE = Scale(("pass", "pass with notes", "money mule", "可疑", "1", "10"))


def tokens(*parts):
    """A part is a token's text, or that and its probability. The default, 0.001, would show if it counted."""
    pairs = [part if isinstance(part, tuple) else (part, 0.001) for part in parts]
    return [Token(text if isinstance(text, bytes) else text.encode(), math.log(p)) for text, p in pairs]


@pytest.mark.parametrize(
    ("parts", "spelling", "lead", "expected"),
    [
        (['{"label', '":', ' "', ("money", 0.5), (" m", 0.8), ("ule", 0.9), '"}'], "money mule", "label", 0.36),
        (
            ['{"label":', (' "money', 0.5), (' mule",', 0.8), '"reason": "I label money mule"}'],
            "money mule",
            "label",
            0.4,
        ),
        (['<think>{"label": "10"}</think>', '{"label": ', ("1", 0.5), ("0", 0.5), "}"], "10", "label", 0.25),
        (["<v>", (b"\xe5\x8f", 0.5), (b"\xaf\xe7", 0.5), (b"\x96\x91", 0.5), "</v> 可疑"], "可疑", "<v>", 0.125),
        (['{"label": "', ("\\u53ef", 0.5), ("\\u7591", 0.5), '"}'], "可疑", "label", 0.25),
        (["Verdict:", " **", ("PASS", 0.9), ("**", 0.5), " as all tests pass"], "PASS", "Verdict:", 0.45),
        ([("1", 0.9), ("\n", 0.5)], "1", "", 0.45),
        (["Score: ", "10"], "1", "Score:", None),
        (["some", "thing else"], "pass", "label", None),
    ],
)
def test_the_probability_is_that_of_the_labels_own_tokens(parts, spelling, lead, expected):
    assert confidence.of_tokens(tokens(*parts), spelling, lead, SCALE) == pytest.approx(expected)


@pytest.mark.parametrize("entry", [None, "x", {"token": "10"}, {"token": "10", "logprob": None}, {"bytes": [300]}])
def test_tokens_of_an_odd_shape_give_no_confidence_and_no_fault(entry):
    body = {"choices": [{"message": {"content": "10"}, "logprobs": {"content": [entry]}}]}
    assert confidence.of_tokens(completions.read(200, "", json.dumps(body)).tokens, "10", "", SCALE) is None


def test_a_stated_confidence_is_any_finite_number():
    assert [confidence.stated(each) for each in (0.9, "0.9", 4, " 85 % ", 1e-7)] == [0.9, 0.9, 4, 0.85, 1e-7]
    assert {confidence.stated(each) for each in ("high", True, None, [1], "nan", "1e999", "1.2.3")} == {None}


def confidences(version):
    return list(version.labels.order_by("case__name").values_list("confidence", flat=True))


@pytest.mark.django_db
class TestInARun:
    def test_a_reply_that_states_it_wins_over_its_tokens(self, provider):
        replies = ['{"label":"pass"}', '{"label":"pass","confidence":0.7}', '{"label":"pass","confidence":"high"}']
        provider(lambda call: Says(replies[number(call)], logprob=math.log(0.5)))
        version = judge_of(cases=3)
        run_of(version)
        assert confidences(version) == pytest.approx([0.25, 0.7, 0.25])

    def test_a_stored_version_sends_what_it_always_did(self, provider):
        server, version = provider(kind="deepseek"), judge_of("deepseek", 1)
        stored = {"thinking": False, "temperature": 0.0, "max_tokens": 1024, "structured": True, "host": ""}
        version.parameters = stored | {"data_collection": False}
        version.save()
        run_of(version)
        assert {*server.calls[0].body} == {
            "model",
            "messages",
            "max_tokens",
            "thinking",
            "temperature",
            "response_format",
        }

    @pytest.mark.parametrize(
        ("refusal", "calls"),
        [(error(400, "Bad request"), 5), (error(500, "logprobs are off"), 5), (error(500), 8), (Says("x" * 2**22), 8)],
    )
    def test_a_server_that_cannot_give_them_labels_every_case_all_the_same(self, provider, refusal, calls):
        server, version = provider(lambda call: refusal if "logprobs" in call.body else "pass"), judge_of(cases=4)
        assert (run_of(version, concurrency=1).labelled, server.count) == (4, calls)
        assert confidences(version) == [None] * 4

    def test_a_reply_that_they_made_too_large_is_paid_for_twice(self, provider):
        provider(lambda call: Says("x" * 2**22) if "logprobs" in call.body else "pass")
        assert run_of(judge_of(cases=1)).unpriced_tokens == 2 * 350

    def test_a_server_that_breaks_on_one_cases_probabilities_labels_it_without(self, provider):
        provider(lambda call: error(500) if "logprobs" in call.body and number(call) == 1 else "pass", logprob=0)
        version = judge_of(cases=3)
        run_of(version, concurrency=1)
        assert confidences(version) == [1, None, 1]
