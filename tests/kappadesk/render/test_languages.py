"""A report holds no sentence, so one that was built or cached in English is read in the reader's language."""

import re

import pytest

from kappadesk.domain import messages
from kappadesk.render import About, render
from kappadesk.render.blocks import Text
from kappadesk.render.lines import width
from kappadesk.render.text import of_blocks
from tests.reports import known_figures


@pytest.mark.parametrize("format", ["text", "html"])
def test_only_the_users_own_words_and_names_stay_untranslated(format):
    report = known_figures.report_with_everything()
    with messages.speaking("zh"):
        text = re.sub(r"(?s)<style>.*?</style>|<[a-z/!].*?>|&\w+;", " ", render(report, format, About("")))
    own = {"pass", "fail", "invented", "slice", "system", "ann", "bob", "qwen", "other", "model"}
    names = {"Kappadesk", "Cohen", "Fleiss", "Gwet", "Koch", "Krippendorff", "Landis", "McNemar", "JSON", "kappa"}
    assert set(re.findall("[A-Za-z]{3,}", text)) - names == own


def test_json_is_the_same_in_any_language():
    english = render(known_figures.report_with_everything(), "json", About(""))
    with messages.speaking("zh"):
        assert render(known_figures.report_with_everything(), "json", About("")) == english


def test_chinese_is_wrapped_by_its_width_and_no_line_begins_with_a_stop():
    sentence = "评审模型“rules”与人工的一致性 κ 为 0.85（95% 置信区间）。"
    lines = of_blocks([Text(sentence * 40)]).splitlines()
    assert all(90 < width(line) <= 100 for line in lines[:-1])
    assert not any(line[0] in "。）”" or line[-1] in "（“" for line in lines)
    assert "".join(lines).replace(" ", "") == sentence.replace(" ", "") * 40
