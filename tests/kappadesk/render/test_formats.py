import json
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from kappadesk.domain import wording
from kappadesk.render import FORMATS, About, render
from kappadesk.render.charts import Axis
from kappadesk.render.lines import width
from kappadesk.study.rows import CaseRow, LabelRow
from tests.reports import known_figures

ABOUT = About("Alerts", [("Exports", "None so far.")])
READABLE = ["text", "markdown", "html"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.pieces = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        if self.tags[-1:] != ["style"]:
            self.pieces.append(data)


def parsed(report, format, about=ABOUT):
    output = render(report, format, about)
    return Parsed(MarkdownIt().enable(["table", "strikethrough"]).render(output) if format == "markdown" else output)


def read(report, format, about=ABOUT):
    """What a reader sees, on one line."""
    text = render(report, format, about) if format == "text" else " ".join(parsed(report, format, about).pieces)
    return " ".join(text.split())


@pytest.mark.parametrize("format", READABLE)
def test_every_format_gives_the_verdict_its_figures_and_the_record(format):
    report = known_figures.report(known_figures.rows([[110, 10], [20, 60]]))
    judge, text = report.judges["qwen"], read(report, format)
    low, high = judge.human.ci95
    expected = [judge.headline, judge.reasons[0].text, f"0.68 [{low:.2f}, {high:.2f}]", "0.85", "0.53"]
    expected += ["2,000 bootstrap draws with seed 0", "substantial", "At least 50 labels, κ 0.6", "None so far."]
    expected += [check.title for check in judge.checks]
    assert [phrase for phrase in expected if phrase not in text] == []
    assert re.search(r"pass 110 \(?92%\)? 10 \(?8%\)? 120 fail 20 \(?25%\)? 60 \(?75%\)? 80", text)


@pytest.mark.parametrize("format", READABLE)
def test_every_format_has_every_section(format):
    report = known_figures.report_with_everything()
    text = read(report, format)
    expected = [
        "Judge with the truth",
        "Judge with judge",
        "Person with person",
        "Krippendorff’s α",
        "Fleiss’ κ",
        "off scale",
    ]
    expected += ["qwen in detail", "other (simulated) in detail", "slice1, against the truth", "Corrected rates"]
    expected += ["Progress", "each judge finds", report.comparison.text, *(note.text for note in report.notes)]
    expected += ["The judges disagree", "16 cases", "The judges agree, but people differ", "9 cases"]
    assert [phrase for phrase in expected if phrase not in text] == []
    assert text.index("Simulated:") < text.index(report.judges["qwen"].headline)


def test_a_low_kappa_with_the_truth_stands_beside_the_verdict():
    truth = [LabelRow(f"c{number}", "outcome", "truth", ("pass", "fail")[number % 2]) for number in range(122)]
    text = read(known_figures.report([*known_figures.rows([[60, 1], [1, 60]]), *truth]), "html")
    assert text.index("is trustworthy") < text.index("with the known truth at only κ") < text.index("Every check")


def test_json_is_the_report():
    report = known_figures.report_with_everything()
    record = [{"name": "Exports", "text": "None so far."}]
    assert json.loads(render(report, "json", ABOUT)) == report.to_dict() | {"record": record}
    assert render(report, "json", About("a.csv")) == render(report, "json", About("b.csv"))


@pytest.mark.parametrize("format", READABLE)
def test_a_degenerate_kappa_reads_as_no_information(format):
    text = read(known_figures.report(known_figures.rows([[50, 0], [0, 0]])), format)
    assert "no information" in text
    assert "κ 1.00" not in text
    assert "almost perfect" not in text


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("labels", [0, 1, 2, 4], ids=["nothing", "no judge", "one pair", "two pairs"])
def test_next_to_no_labels_still_say_what_is_missing(format, labels):
    output = render(known_figures.report(known_figures.rows([[1, 0], [0, 1]])[:labels]), format, ABOUT)
    assert ("No judge has labelled" if labels < 2 else "qwen is gated") in output


def test_an_ordinal_scale_gives_three_kappas_and_a_skewed_sample_ac1():
    ordinal = known_figures.report(known_figures.rows([[24, 5, 1], [3, 24, 3], [0, 4, 24]], "123"), "123", ordinal=True)
    found, text = ordinal.judges["qwen"].human, read(ordinal, "text")
    assert "κ, linear {:.2f} [{:.2f}, {:.2f}]".format(found.kappa_linear, *found.kappa_linear_ci95) in text
    assert "κ, unweighted {:.2f} [{:.2f}, {:.2f}]".format(found.kappa_unweighted, *found.kappa_unweighted_ci95) in text
    assert "AC1" not in text
    assert "Gwet’s AC1 0.82" in read(known_figures.report(known_figures.rows([[165, 15], [15, 5]])), "text")


def test_every_typology_has_the_same_kind_of_row_and_no_case_is_left_out():
    # The 30 cases that people passed come first, so "clean" has one stray label.
    typologies = ["clean"] * 31 + ["rare"] + [""] * 3 + ["dirty"] * 25
    cases = [CaseRow(f"c{number}", {}, typology) for number, typology in enumerate(typologies)]
    report = known_figures.report(known_figures.rows([[27, 3], [6, 24]]), cases=cases)
    assert (
        "Typology Cases Same label Commonest label Its recall Commonest error "
        "(no typology) 3 0% fail 0% [0%, 56%] fail → pass (3 of 3) "
        "clean 31 87% pass 90% [74%, 97%] pass → fail (3 of 30) "
        "dirty 25 96% fail 96% [80%, 99%] fail → pass (1 of 25) "
        "rare 1 0% fail 0% [0%, 79%] fail → pass (1 of 1)"
    ) in read(report, "text")
    stated = report.to_dict()["judges"]["qwen"]
    assert list(stated["human"]["typologies"]) == ["clean", "dirty"]
    assert stated["unsliced"]["human"]["lone"] == {"rare": {"reference": "fail", "label": "pass"}}


@pytest.mark.parametrize("format", READABLE)
def test_a_study_without_typologies_never_speaks_of_them(format):
    assert "typolog" not in read(known_figures.report(known_figures.rows([[27, 3], [6, 24]])), format).lower()


@pytest.mark.parametrize("format", READABLE)
def test_guided_sampling_shows_raw_and_weighted_counts(format):
    cases = [CaseRow(f"c{number}", {}, stratum="rare" if 30 <= number < 60 else "common") for number in range(330)]
    unseen = [LabelRow(f"c{number}", "qwen", "judge", "pass") for number in range(60, 330)]
    text = read(known_figures.report(known_figures.rows([[27, 3], [6, 24]]) + unseen, cases=cases), format)
    assert re.search(r"pass 27 \(?90% ≈ 270\)? 3 \(?10% ≈ 30", text)
    assert "common 300 30 10.00 rare 30 30 1.00" in text


def test_the_html_file_loads_nothing_and_links_nowhere():
    html = render(known_figures.report_with_everything(), "html", ABOUT)
    page = Parsed(html)
    assert not {"src", "href", "action"} & page.attributes
    assert not re.search(r"url\(|@import", html)
    assert {"style", "circle", "polyline"} <= set(page.tags)


MARKUP = [
    '<script>alert(1)</script>"><img src=x onerror=y>',
    "**a** _b_ `c` ~~d~~ | \\ &amp; [e](http://f.example) ![g](h) <http://i.example> #",
    "{{ about }} {% now 'Y' %} {0} %s",
]


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("mark", MARKUP)
def test_markup_in_names_and_labels_stays_text(format, mark):
    plain, marked = known_figures.report_with_everything(), known_figures.report_with_everything(mark)
    about = About(f"title{mark}", [(f"name{mark}", f"text{mark}")])
    text = read(marked, format, about)
    for name in ("title", "name", "text", "qwen", "ann", "pass", "invented", "slice0", "system1", "model"):
        assert name + mark in text
    if format != "text":
        assert parsed(marked, format, about).tags == parsed(plain, format).tags


@pytest.mark.parametrize(
    "name", ["- a", "+ a", "1. a", "2) a", "> a", "# a", "===", "[a]: b", "```", "    a", "a\n\n# b"]
)
def test_a_name_cannot_open_a_markdown_block(name):
    def tags(judge):
        return parsed(
            known_figures.report(known_figures.rows([[3, 1], [1, 3]], judge=judge)),
            "markdown",
            About("", [(judge, "x")]),
        ).tags

    assert tags(name) == tags("qwen")


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_reaches_a_terminal(format):
    mark = "\x1b[2J\x1b]0;x\x07\x9b\r\u202e"
    report = known_figures.report_with_everything(mark)
    output = render(report, format, About(mark, [(mark, mark)]))
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", output)
    assert "u001b[2J" in output
    if format == "json":
        assert f"qwen{mark}" in json.loads(output)["judges"]


def test_text_tables_line_up_with_chinese_labels():
    labels = ("正常", "structuring")
    lines = render(
        known_figures.report(known_figures.rows([[30, 2], [3, 25]], labels), labels), "text", ABOUT
    ).splitlines()
    first = next(number for number, line in enumerate(lines) if "Judge →" in line)
    assert width("正常") == 4
    assert len({width(line) for line in lines[first : first + 3]}) == 1


def test_many_judges_and_classes_give_a_summary_and_the_largest_confusions():
    labels = [f"k{number}" for number in range(15)]
    table = [[20 * (row == column) + 9 * ((row, column) == (3, 7)) for column in range(15)] for row in range(15)]
    rows = known_figures.rows(table, labels)
    rows += [LabelRow(f"c{case}", f"j{judge}", "judge", "k0") for judge in range(4) for case in range(309)]
    text = read(known_figures.report(rows, labels), "markdown")
    assert "Of 5 judges, 1 can be trusted and 4 must be recalibrated." in text
    assert "People Judge Cases Share of that label k3 k7 9 31%" in text
    assert "All 10 pairs of judges" in text


@pytest.mark.parametrize(
    ("share", "written"), [(0, "0%"), (0.001, "<1%"), (0.5, "50%"), (0.999, ">99%"), (1, "100%"), (-0.0, "0%")]
)
def test_only_none_and_all_round_to_the_ends(share, written):
    assert wording.whole_percent(share) == written


def test_the_axis_reaches_the_lowest_bound():
    assert Axis.over([0.3, 0.9], 0.6).place(0.6) == "60.00%"
    negative = Axis.over([-0.7], 0.6)
    assert [tick.text for tick in negative.ticks] == ["−1.0", "−0.5", "0.0", "0.5", "1.0"]
    assert negative.place(0.6) == "80.00%"
