"""An admin takes up the offer of guided sampling, on a real server."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.simulation import World
from tests.browser.checks import assert_accessible

pytestmark = [pytest.mark.browser, pytest.mark.once]
SCALE = ("normal", "suspicious")


def test_from_the_offer_to_a_weighted_report(site, page, tmp_path):
    humans, judges = World(2, 0.9, 0.8).pool(2000, 0.5, np.random.default_rng(0))
    raters = [("ann", "human", humans[:30]), ("deepseek", "judge", judges[0]), ("qwen", "judge", judges[1])]
    rows = [f"c{i},{name},{kind},{SCALE[code]}\n" for name, kind, codes in raters for i, code in enumerate(codes)]
    cases, labels = tmp_path / "cases.csv", tmp_path / "labels.csv"
    cases.write_text("case_id,text\n" + "".join(f"c{i},Case {i}\n" for i in range(2000)))
    labels.write_text("case_id,rater,kind,label\n" + "".join(rows))
    site.run("import", "aml", cases, labels)
    site.serve()
    page.goto(site.sign_in_link("ada", "aml", "admin"))

    page.goto(f"{site.url}/p/aml/")
    page.get_by_role("link", name="See guided sampling").click()
    expect(page.get_by_text("fewer labels. That is an estimate")).to_be_visible()
    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_role("columnheader", name="Weight")).to_be_visible()
    assert_accessible(page)
    report = json.loads(site.run("report", "aml", "--format", "json", exits=(4,)).stdout)
    assert (len(report["strata"]), report["judges"]["qwen"]["human"]["weighted"]) == (4, True)
