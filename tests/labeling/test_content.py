import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeling import content
from labeling.models import Case

MARKUP = '<img src="//outside.example/x" onerror=alert(1)>'


class Read(HTMLParser):
    def __init__(self, **fields):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(content.render(Case(body=json.dumps(fields)), list(fields)))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data

    @property
    def inert(self):
        fetching = {"img", "script", "a", "iframe", "link", "style"} & set(self.tags)
        return not fetching and not self.attributes & {"src", "href", "style", "onerror"}


def test_markdown_is_rendered_and_plain_text_is_left_alone():
    assert {"h1", "strong", "li", "table"} <= set(Read(text="# A\n\n**b**\n\n- c\n\n|d|\n|-:|\n|e|").tags)
    assert "__init__ is 2*3*4" in Read(text="__init__ is 2*3*4").text


@pytest.mark.parametrize(
    "text",
    [
        "![x](http://outside.example/p.png)",
        "[x](javascript:alert(1))",
        "[unseen]: http://a.example",
        "<!-- note -->",
        "&lt;",
        MARKUP,
    ],
)
def test_what_a_judge_reads_a_person_sees(text):
    read = Read(text=f"# Markdown\n\n{text}")
    assert text in read.text
    assert read.inert


@pytest.mark.parametrize(
    "value",
    [
        [{"role": MARKUP, "content": MARKUP, MARKUP: MARKUP}],
        [{"role": "assistant", "tool_calls": [{"function": {"name": MARKUP, "arguments": MARKUP}}]}],
        [{"from": MARKUP, "to": "b", "amount": 1, "currency": MARKUP, MARKUP: MARKUP}],
        {MARKUP: [MARKUP]},
    ],
)
def test_markup_stays_text_in_every_layout(value):
    read = Read(**{MARKUP: value})
    assert read.inert
    assert "onerror=alert(1)>" in read.text


def test_a_transcript_folds_long_results_only():
    turns = [
        {"role": "user", "content": "hi"},
        {"role": "tool", "content": "short"},
        {"role": "tool", "content": "x" * 900},
    ]
    read = Read(chat=turns)
    assert (read.tags.count("li"), read.tags.count("details")) == (3, 1)
    assert "Result, 900 characters" in read.text


def test_a_megabyte_of_transcript_is_shown_whole():
    turns = [{"role": "assistant", "content": f"**Step {number}** " + "word " * 200} for number in range(1000)]
    read = Read(chat=turns)
    assert read.text.count("word") == 200_000
    assert "Step 999" in read.text


def test_transactions_are_totalled_by_currency_even_from_a_spreadsheet_cell():
    rows = [
        {"from": "a", "to": "b", "amount": "1,200.50", "currency": "USD"},
        {"from": "b", "to": "a", "amount": 0.25, "currency": "USD"},
        {"from": "b", "to": "c", "amount": 7, "currency": "EUR"},
    ]
    read = Read(transactions=json.dumps(rows))
    assert "3 transactions, total 1,200.75 USD + 7.00 EUR" in read.text
    assert (read.tags.count("rect"), read.tags.count("path")) == (3, 3)


def test_an_ambiguous_sum_is_shown_as_typed_and_not_added():
    text = Read(transactions=[{"from": "a", "to": "b", "amount": "1.234"}]).text
    assert "1.234" in text
    assert "total" not in text


def test_a_crowd_of_parties_still_makes_a_small_diagram():
    read = Read(transactions=[{"from": f"payer {n}", "to": "hub", "amount": n} for n in range(1, 300)])
    assert read.tags.count("rect") <= 13
    assert "other payers" in read.text


@pytest.mark.parametrize(
    ("first", "second", "paired"),
    [("answer_a", "answer_b", True), ("response1", "response2", True), ("area", "areb", False)],
)
def test_two_answers_stand_side_by_side(first, second, paired):
    html = content.render(Case(body=json.dumps({first: "x", second: "y"})), [first, second])
    assert ('class="pair"' in html) is paired


names = st.sampled_from(
    ["role", "content", "from", "to", "amount", "currency", "tool_calls", "function", "type", "text"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just(MARKUP)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=10)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(names, values), max_size=3) | values)
def test_any_json_can_be_shown(value):
    assert Read(field=value).inert
    assert 0 < len(content.snippet(Case(body=json.dumps({"field": value})), ["field"])) <= 140
