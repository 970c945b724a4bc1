"""Files that each method from the second on has frozen. Those of the first are in tests/server/format_1."""

import json
import lzma
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

from kappadesk.analysis.build import build_report
from kappadesk.audit import frozen, recount, seal, verification
from kappadesk.audit.mismatches import differences
from kappadesk.domain import messages
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.stored import study_to_dict
from kappadesk.study.study import Study
from server.cli import main

NAMES = ["verdicts", "comparison", "grades", "batches", "packed"]
STORED = [(method, name) for method in range(2, frozen.METHOD + 1) for name in NAMES if name != "packed" or method > 3]
WRITE = "python -m tests.kappadesk.audit.write_frozen"
WHAT_TO_DO = f"""
A code or a number of a report has changed, so `verify` would condemn the reports that users have signed.
If you did not mean to change one, undo that. Otherwise:
  1. Raise METHOD in kappadesk/audit/frozen.py, unless no release has had method {frozen.METHOD} yet.
  2. Run `{WRITE}`, and commit its file beside the earlier ones.
  3. If the change is in which labels count or what a case weighs, teach kappadesk/audit/recount.py the new rule.
  4. Name the method in docs/reference/frozen-reports.md and CHANGELOG.md.
Another version of numpy, with other random draws, is such a change too.
"""


def read(name, method=frozen.METHOD):
    path = Path(__file__).with_name(f"method-{method}.json.xz")
    assert path.exists(), f"Method {method} has frozen no file yet. Run `{WRITE}`."
    return json.loads(lzma.decompress(path.read_bytes()))[name]


def failures(document):
    return [(step.code, each.where) for step in verification.verify(document) for each in step.mismatches]


def resealed(document):
    return frozen.sealed(frozen.content_of(document), seal.Key("f0" * 32))


@pytest.fixture
def next_method(monkeypatch):
    monkeypatch.setattr(frozen, "METHOD", frozen.METHOD + 1)


@pytest.mark.parametrize("name", NAMES)
def test_no_figure_changes_unless_the_method_is_raised(name):
    assert not failures(read(name)), WHAT_TO_DO


@pytest.mark.parametrize(("method", "name"), STORED)
def test_a_later_method_recounts_the_file_with_no_gate(next_method, monkeypatch, method, name):
    monkeypatch.delattr(frozen, "recompute")
    document = read(name, method)
    assert not failures(document)
    judge = next(iter(document["report"]["judges"].values()))
    judge["human"]["kappa"] -= 0.001
    assert failures(resealed(document)) == [("recount", f"report.judges.{judge['name']}.human.kappa")]


def test_a_later_method_gives_its_verdicts_beside_the_signed_ones(next_method, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(read("verdicts")))
    done = CliRunner().invoke(main, ["verify", str(tmp_path / "report.json")], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    for verdict in ("trustworthy", "recalibrate", "gated"):
        assert f"v1: {verdict}" in done.output
        assert f"By today’s method: {verdict}" in done.output
    assert "v1: gated (" in done.output and "more evidence" not in done.output


@pytest.mark.parametrize("name", NAMES)
def test_verifying_depends_on_no_sentence(name):
    document = read(name)
    assert document["record"]
    document["record"] = [{"name": "Reworded", "text": "Reworded."}]
    with messages.speaking("zh"):
        assert not failures(resealed(document))


def random_study(random):
    """Each feature that changes which labels count, or what they weigh, is in about half of them."""
    scale = random.choice([Scale(("pass", "fail")), Scale(("a", "b", "c")), Scale(("10", "5", "2", "1"), True)])
    batches, strata = (random.choice([[""], ["", "one", "two"]]) for _ in range(2))
    cases, rows = [], []
    for n in range(random.choice([24, 200])):
        about = {"batch": random.choice(batches), "stratum": random.choice(strata), "typology": random.choice("xy")}
        cases.append(CaseRow(f"c{n}", {}, system="ab"[n % 2], task_id=f"t{n // 2}", **about))
        truth, ruling = random.choice(scale.labels), {"adjudicated": True, "blind": random.random() < 0.5}
        for rater, kind, share, marks in [
            ("ann", "human", 0.5 if about["stratum"] else 0.9, {}),
            ("bob", "human", 0.3, {"blind": random.random() < 0.9, "superseded": random.random() < 0.1}),
            ("reviewer", "human", 0.15, ruling),
            ("generator", "truth", 0.5, {}),
            ("whole", "judge", 1, {}),
            ("tuned", "judge", 0.95, {"spent": random.random() < 0.1}),
        ]:
            wrong = [*scale.labels, UNKNOWN, *["invented"] * (kind == "judge")]
            if random.random() < share:
                label = random.choice(wrong) if random.random() < (0.02 if rater == "whole" else 0.1) else truth
                rows.append(LabelRow(f"c{n}", rater, kind, label, simulated=True, **marks))
    return Study.from_rows(scale, cases, rows)


@pytest.mark.parametrize("seed", range(16))
def test_the_recount_agrees_with_todays_method(seed):
    study = random_study(Random(seed))
    report = build_report(study, Policy(), 0, "human", ("a", "b"), study.scale.labels[0]).to_dict()
    document = {"method": frozen.METHOD, "study": study_to_dict(study), "report": report, "seed": 0, "policy": {}}
    assert list(differences(report, recount.figures(document), "report", lambda entry: True)) == []


@pytest.mark.parametrize("seed", range(6))
def test_a_report_comes_back_from_its_file_in_any_language(seed):
    study = random_study(Random(seed))
    options = {"judge": "whole", "compare": ["a", "b"], "success": study.scale.labels[0]}
    report = build_report(study, Policy(), 0, **options).to_dict()
    document = {"study": study_to_dict(study), "report": report, "seed": 0, "policy": {}, "options": options}
    document = json.loads(json.dumps(document))
    with messages.speaking("zh"):
        assert list(verification.report(document, frozen.recompute(document)[2])) == []
