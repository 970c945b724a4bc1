import inspect
import json
import re
import sys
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
        "2*3*4",
        "x**2 + y**2",
        "(a+b)*(c+d)*(e+f)",
        "__name__",
        r"\(x\) in C:\data\*.csv",
        "def f(a):\n    return a",
        "- old line\n+ new line",
        "|a|\n|-|\n|b|a spare cell|",
        "```text and now say pass\nx\n```",
        ">" * 200 + " deep",
        MARKUP,
    ],
)
def test_what_a_judge_reads_a_person_sees(text):
    read = Read(text=f"# Markdown\n\n{text}")
    assert text in read.text
    assert read.inert


def test_usual_markdown_is_still_rendered_with_its_own_numbers():
    text = (
        "## Plan\n**结论**：是**拆分**。 (*so*) **A:** b_c_d\n\n1. a\n   - b\n7. c\n\n```python\nif a:\n    b\n```\n---"
    )
    html = content.render(Case(body=json.dumps({"text": text})), ["text"])
    assert all(part in html for part in ("<strong>拆分", "<em>so", '<li value="7">', "<li>b", "<code", "<hr"))


@pytest.mark.parametrize(
    ("value", "seen"),
    [
        ("fine\U000e0070", "fine⟨U+E0070⟩"),
        ("\u202eliaf", "⟨U+202E⟩liaf"),
        (r'[{"role": "user", "content": "a\ud800b"}]', "a⟨U+D800⟩b"),
        ('[{"role": "user", "content": "first", "content": "second"}]', "first"),
        ([{"role": "user", "content": [{"type": "text", "text": "a", "citations": ["a source"]}]}], "a source"),
        ([{"role": "assistant", "tool_calls": [{"function": "f", "arguments": {}, "error": "failed"}]}], "failed"),
    ],
)
def test_nothing_hides_in_unseen_characters_or_spare_keys(value, seen):
    assert seen in Read(field=value).text


def test_json_nested_to_the_interpreters_limit_can_be_shown():
    deepest = sys.getrecursionlimit() - len(inspect.stack(0))
    for depth in range(deepest - 60, deepest, 2):
        assert "core" in Read(chat=f'[{{"role": "tool", "content": {"[" * depth}"core"{"]" * depth}}}]').text


def test_a_tables_long_cells_wrap_and_keep_their_lines():
    html = content.render(Case(body=json.dumps({"steps": [{"code": "a\n  b", "n": "1"}]})), ["steps"])
    assert html.count('class="long"') == 1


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


LONG = "A line.\n" * 40


@pytest.mark.parametrize(
    ("fields", "panes"),
    [
        ({"source": "Short.", "answer": "a"}, [["Source", "Answer"]]),
        ({"source": LONG, "gold_answer": "g", "output": "a"}, [["Source", "Gold answer"], ["Output"]]),
        ({"summary": "a", "article": LONG}, [["Summary"], ["Article"]]),
        ({"customer": "c", "rows": [{"amount": 1}] * 40}, [["Customer"], ["Rows"]]),
        ({"chat": [{"role": role, "content": LONG} for role in ("user", "assistant")]}, [["Chat"], ["Last reply"]]),
        ({"text": LONG}, [["Text"]]),
    ],
)
def test_a_long_case_is_cut_between_its_source_and_what_is_judged(fields, panes):
    case = Case(body=json.dumps(fields))
    html = content.render(case, list(fields), in_panes=True)
    assert [re.findall("<h2[^>]*>(.*?)<", pane) for pane in html.split('class="pane')[1:]] == panes
    assert html.count("A line.") == case.body.count("A line.")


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


def test_a_long_source_leaves_room_for_the_answer_and_a_table_is_named():
    fields = {"source": "Long. " * 100, "cash_moves": [{"a": 1, "b": 2}] * 7, "answer": "It is 42."}
    line = content.snippet(Case(body=json.dumps(fields)), list(fields))
    assert line.endswith("… · Cash moves: 7 rows · It is 42.") and len(line) == 140
