import json

import pytest
from click.testing import CliRunner

from kappadesk.audit import frozen, seal, verification
from server.cli import main

FILES = ["grades-1", "guided-1", "opened-1", *(f"pairs-{n}" for n in (1, 2, 3)), *(f"support-{n}" for n in range(1, 5))]


def read(stored, name):
    return json.loads((stored / f"frozen/{name}.json").read_bytes())


@pytest.mark.parametrize("name", FILES)
def test_a_file_verifies_and_gives_its_verdicts_as_signed_and_by_todays_method(stored, name):
    document, cases = read(stored, name), stored / f"exports/{name[:-2]}-cases.jsonl"
    outside = ["--key", document["seal"]["key"], "--digest", document["digest"], "--cases", str(cases)]
    done = CliRunner().invoke(main, ["verify", str(stored / f"frozen/{name}.json"), *outside], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    lines = done.output.splitlines()
    for judge in document["report"]["judges"].values():
        signed = f"  {judge['name']} v{judge['version']}: {judge['verdict']}"
        (place,) = (place for place, line in enumerate(lines) if line.startswith(signed))
        assert lines[place + 1].startswith("    By today’s method: ")


def test_a_comparison_that_todays_method_refuses_leaves_the_verdicts(stored):
    document = read(stored, "support-2")
    document["options"]["success"] = "no label of the scale"
    today = frozen.recompute(document)[2]
    assert (today.comparison, list(today.judges)) == (None, ["tuned"])


def test_verifying_needs_none_of_todays_method(stored, monkeypatch):
    monkeypatch.delattr(frozen, "recompute")
    assert not any(step.mismatches for step in verification.verify(read(stored, "support-4")))


@pytest.mark.parametrize(
    ("name", "path", "named"),
    [
        ("support-1", "report.judges.tuned.human.kappa", ""),
        ("support-1", "report.judges.tuned.human.n", ""),
        ("support-1", "report.judges.tuned.truth.accuracy", ""),
        ("support-1", "report.judges.flaky.human.classes.fail.recall", ""),
        ("support-1", "report.judges.tuned.human.typologies.login.kappa", ""),
        ("support-1", "report.humans.alpha", ""),
        ("support-1", "report.among_judges.fleiss", ""),
        ("support-1", "report.counts.referenced", ""),
        ("support-1", "policy.min_kappa", "report.policy.min_kappa"),
        ("support-2", "report.comparison.delta", ""),
        ("guided-1", "report.comparison.rate_a", ""),
        ("guided-1", "report.judges.screen.human.po", ""),
        ("grades-1", "report.judges.grader.human.kappa_linear", ""),
    ],
)
def test_a_changed_figure_is_named_even_under_a_new_seal(stored, name, path, named):
    document = part = read(stored, name)
    *parents, last = path.split(".")
    for parent in parents:
        part = part[parent]
    part[last] -= 0.001
    forged = frozen.sealed(frozen.content_of(document), seal.Key("f0" * 32))
    found = [(step.code, each.where) for step in verification.verify(forged) for each in step.mismatches]
    assert found == [("recount", named or path)]


def test_a_changed_label_moves_the_figures(stored):
    document = read(stored, "pairs-1")
    labels = document["study"]["judges"][2]["labels"]
    labels["c000"] = "AB"[labels["c000"] == "A"]
    failed = {step.code: [each.where for each in step.mismatches] for step in verification.verify(document)}
    assert "study.judges" in failed["digest"]
    assert "report.judges.fair.human.kappa" in failed["recount"]


@pytest.mark.parametrize(
    ("name", "text", "content"),
    [
        ("cases.csv", "case_id,text,Date,batch\n{id},Hi,13/01/2026,B1", {"Date": "13/01/2026", "batch": "B1"}),
        ("export.csv", "case_id,text,batch:json\n{id},Hi,7", {"batch": 7}),
        ("cases.jsonl", '{{"case_id": "{id}", "text": "Hi", "date": "2026-01-13"}}', {"date": "2026-01-13"}),
    ],
)
@pytest.mark.parametrize("shown", [True, False])
def test_cases_verify_with_the_date_and_batch_that_were_fields_then(stored, tmp_path, name, text, content, shown):
    document = read(stored, "opened-1")
    ids = list(document["case_hashes"])
    document["case_hashes"] = dict.fromkeys(ids, seal.digest({"text": "Hi"} | content))
    document["fields"] = ["text", *(content if shown else ())]
    (tmp_path / "report.json").write_text(json.dumps(frozen.sealed(frozen.content_of(document), seal.Key("f0" * 32))))
    *header, row = text.splitlines()

    def exit_code(row):
        (tmp_path / name).write_text("\n".join([*header, *(row.format(id=case) for case in ids)]))
        words = ["verify", str(tmp_path / "report.json"), "--cases", str(tmp_path / name)]
        return CliRunner().invoke(main, words, catch_exceptions=False).exit_code

    assert exit_code(row) == 0
    assert exit_code(row.replace("13", "14").replace("7", "8")) == 1


@pytest.mark.parametrize(("name", "code"), [("support-2", 0), ("grades-1", 4)])
def test_an_approval_counts_only_if_todays_method_supports_it(stored, name, code):
    assert CliRunner().invoke(main, ["verify", str(stored / f"frozen/{name}.json"), "--approved"]).exit_code == code
