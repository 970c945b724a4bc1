import json
import lzma
from pathlib import Path

import pytest

from kappadesk.audit import frozen, stated
from kappadesk.render import About, render


def parts(method):
    files = json.loads(lzma.decompress(Path(__file__).with_name(f"method-{method}.json.xz").read_bytes()))
    return [part for file in files.values() for part in frozen.criteria_of(file)]


def test_a_stated_report_gives_back_every_figure_and_sentence_of_its_file():
    for part in parts(frozen.METHOD):
        assert stated.report(part["report"]).to_dict() == part["report"]


@pytest.mark.parametrize("method", range(2, frozen.METHOD))
def test_an_earlier_methods_report_is_laid_out_with_its_own_figures_and_words(method):
    part = parts(method)[0]
    name, judge = next((name, judge) for name, judge in part["report"]["judges"].items() if judge["human"])
    judge["headline"], judge["human"]["kappa"] = f"{name} as it was worded.", 0.123
    text = render(stated.report(part["report"]), "text", About(""))
    assert f"{name} as it was worded." in text and "0.12 [" in text
