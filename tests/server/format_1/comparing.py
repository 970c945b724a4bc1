"""Holding a project or a report to what release 1 made of the same data."""

import json

import pytest

from reports.verdicts.reporting import report_on
from server.transfer import exporting

SLUGS = ("support", "pairs", "grades", "guided", "guided-copy", "opened", "empty")
_LABEL = ("case_id", "rater", "kind", "label", "reason", "blind", "adjudicated", "superseded", "imported", "given_at")


def labels_in(text):
    rows = map(json.loads, text.splitlines())
    return sorted(tuple(str(row.get(name) or "") for name in _LABEL) for row in rows if row.get("label"))


def assert_same_kappas(report, stored, slug):
    then = json.loads((stored / f"reports/{slug}.json").read_text("utf-8"))
    assert report["judges"].keys() == then["judges"].keys()
    for name, judge in then["judges"].items():
        for against in ("human", "truth"):
            if (slug, against) == ("pairs", "human"):
                # A change of meaning sent back many of one label's cases, so today there is a count and no κ.
                now = report["judges"][name]
                assert (now["human"], now["ledger"]["counted"]) == (None, judge[against]["n"])
            elif judge[against]:
                now = report["judges"][name][against]
                assert now["kappa"] == pytest.approx(judge[against]["kappa"]), (slug, name, against)
                # Release 1 also counted this project's one ruling that was made with the judge's label in view.
                assert now["n"] == judge[against]["n"] or (slug, now["n"] + 1) == ("opened", judge[against]["n"])


def assert_as_it_was(project, stored, slug):
    exported = (stored / f"exports/{slug}-labels.jsonl").read_text("utf-8")
    assert labels_in("".join(exporting.labels(project, "jsonl"))) == labels_in(exported)
    assert_same_kappas(report_on(project.asked[0]).report.to_dict(), stored, slug)
