"""`verify` against files that were edited with ever more care."""

import copy
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kappadesk.audit import frozen, packing, seal, verification
from reports.sampling import guidance
from reports.signoff import freezing
from server.cli import main
from tests import build
from tests.reports import scene

pytestmark = pytest.mark.once


@pytest.fixture
def document(db):
    project = scene.project(90, labelled=70, columns=lambda n: {"text": "Case " + "x" * n})
    scene.judge(project, prompt="Strict.", examples=[("c0003", "fail")])
    return scene.document(scene.signed(project))


@pytest.fixture
def verify(tmp_path):
    def run(document, *options):
        path = tmp_path / "report.json"
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        done = CliRunner().invoke(main, ["verify", str(path), *options], catch_exceptions=False)
        return done.exit_code, done.output

    return run


def put(document, path, value):
    *parents, last = path
    for step in parents:
        document = document[step]
    document[last] = value


def resealed(document):
    """As one who has the source but not the server's key would leave it."""
    return frozen.sealed(frozen.content_of(document), seal.Key("f0" * 32))


JUDGE = ("report", "judges", "judge")
CHANGES = {
    "human label": (("study", "humans", 0, "label"), "fail", "study.humans", "report.judges.judge.human.kappa"),
    "judge label": (
        ("study", "judges", 0, "labels", "c0000"),
        "fail",
        "study.judges",
        "report.judges.judge.human.kappa",
    ),
    "threshold": (("policy", "min_kappa"), 0.5, "policy:", "report.policy.min_kappa"),
    "reported threshold": (("report", "policy", "min_kappa"), 0.5, "report:", "report.policy.min_kappa"),
    "figure": ((*JUDGE, "human", "safe_lower"), 0.99, "report:", "report.judges.judge.human.safe_lower"),
    "verdict": ((*JUDGE, "verdict"), "gated", "report:", "report.judges.judge.verdict"),
    "seed": (("seed",), 5, "seed:", "report.seed"),
    "probe": (("judges", "judge", "probes", 0, "value"), 0.2, "judges:", "judges.judge.probes[0].value"),
    "spent cases": (("study", "judges", 0, "spent"), [], "study.judges", "own examples"),
    "tries": (("judges", "judge", "tried", 0, "tries"), 4, "judges:", "judges.judge.tried"),
    "term": (("judges", "judge", "valid_until"), "2999-01-01T00:00:00+00:00", "judges:", "valid_until"),
}


def test_an_untouched_file_verifies_with_no_database_and_no_django(document, tmp_path):
    path = tmp_path / "report.json"
    path.write_text(json.dumps(document, indent=4, sort_keys=True))
    script = "import sys; sys.modules['django'] = None; from server.cli import main; main()"
    command = [sys.executable, "-c", script, "verify", path, "--key", freezing.key().public]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "judge v1: trustworthy" in done.stdout
    assert "Approved by reviewer" in done.stdout


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_named_however_well_it_is_covered_up(document, verify, name):
    path, value, part, figure = CHANGES[name]
    put(document, path, value)
    code, said = verify(document)
    assert code == 1
    assert part in said

    forged = resealed(document)
    code, said = verify(forged | {"seal": document["seal"]})
    assert code == 1
    assert "FAILED  The seal" in said

    code, said = verify(forged, "--all")
    assert code == 1
    assert figure in said
    assert said.count("FAILED") == 1


def test_a_whole_forgery_is_caught_only_by_what_is_known_outside_the_file(document, verify):
    honest = copy.deepcopy(document)
    document["policy"]["min_kappa"] = 0.3
    document["report"] = frozen.recompute(document)[2].to_dict()
    forged = resealed(document)
    code, said = verify(forged)
    assert code == 0
    assert "pass --key or --digest" in said
    assert verify(forged, "--key", honest["seal"]["key"])[0] == 1
    assert verify(forged, "--digest", honest["digest"])[0] == 1
    assert "another digest" in verify(forged | {"signatures": honest["signatures"]})[1]


@pytest.mark.parametrize(("field", "value"), [("signer", "auditor"), ("note", "Superb"), ("wrote_prompt", ["judge"])])
def test_a_changed_signature_fails(document, verify, field, value):
    document["signatures"][0][field] = value
    code, said = verify(document)
    assert code == 1
    assert "signatures[0]: it was changed" in said


def test_a_resealed_file_without_its_number_gets_a_sentence(document, verify):
    del document["number"]
    code, said = verify(resealed(document))
    assert (code, "number: the file lacks it" in said) == (1, True)


def test_another_machines_last_digits_pass(document, verify):
    document["report"]["judges"]["judge"]["human"]["safe_lower"] *= 1 + 1e-12
    assert verify(resealed(document))[0] == 0


def test_the_cases_are_checked_by_hash(document, verify, tmp_path):
    rows = [f"c{n:04},Case {'x' * n}" for n in range(1, 90)]
    cases = tmp_path / "cases.csv"
    cases.write_text("\n".join(["case_id,text", "c0000,Edited", *rows[:-1]]))
    code, said = verify(document, "--cases", str(cases))
    assert code == 1
    assert [line.split()[1] for line in said.splitlines() if line.strip().startswith("case ")] == [
        '"c0000":',
        '"c0089":',
    ]


def test_cases_that_need_mapping_lead_to_the_export(document, verify, tmp_path):
    cases = tmp_path / "cases.csv"
    cases.write_text("story,ending\nOnce,Happy")
    code, said = verify(document, "--cases", str(cases))
    assert (code, "--id-column" in said, "export PROJECT --cases" in said) == (1, False, True)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"kind": "other"}', '{"a": 1, "a": 2}', "[" * 100_000])
def test_what_is_no_frozen_report_gets_a_sentence(verify, text):
    code, said = verify(text)
    assert code == 1
    assert said.startswith("Error: report.json: It is not")


def test_text_in_the_file_cannot_drive_the_terminal(db, verify):
    project = scene.project(20)
    build.judge(project, "a\x1b[2Jb", {"c0000": "pass", "c0001": "fail"})
    code, said = verify(scene.document(freezing.freeze(project, "admin")))
    assert code == 0
    assert "a\\u001b[2Jb" in said


def places(value, path=()):
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, inner in list(steps)[: 4 if path[:1] in (("study",), ("case_hashes",)) and len(path) != 1 else None]:
        yield (*path, step)
        yield from places(inner, (*path, step))


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=st.sampled_from([None, -7, 1e308, "odd", ["odd"], {"odd": 1}]))
def test_any_edit_anywhere_fails_without_a_crash(document, data, value):
    edited = copy.deepcopy(document)
    put(edited, data.draw(st.sampled_from(list(places(document)))), value)
    assert edited == document or any(step.mismatches for step in verification.verify(edited))


def test_a_sampling_plan_is_frozen_and_checked(db, verify):
    project = scene.project(400, labelled=0)
    build.judge(project, "judge", {f"c{n:04}": "fail" if n < 40 else "pass" for n in range(400)})
    guidance.turn_on(project, "admin")
    scene.label(project, range(10, 110), lambda n: "fail" if n < 43 else "pass")
    document = scene.document(freezing.freeze(project, "admin"))
    assert sorted(document["sampling"]["sizes"].values()) == [40, 360]
    assert document["report"]["judges"]["judge"]["human"]["weighted"]
    assert verify(document)[0] == 0

    strata = document["study"]["cases"]["stratum"]
    strata[-1] = strata[0]
    code, said = verify(resealed(document), "--all")
    assert code == 1
    assert "sampling.sizes" in said
    assert "report.strata[0].weight" in said


def test_packed_cases_are_checked_by_hash_too(db, verify, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MOST_LISTED", 5)
    project = scene.project(30, labelled=20, columns=lambda n: {"text": f"Case {n}"})
    scene.judge(project)
    document, cases = scene.document(freezing.freeze(project, "admin")), tmp_path / "cases.csv"
    assert (len(document["case_hashes"]), document["packed_cases"]["count"]) == (20, 10)
    rows = ["case_id,text", *(f"c{n:04},Case {n}" for n in range(31))]
    cases.write_text("\n".join(rows))
    assert verify(document, "--cases", str(cases))[0] == 0

    forged = resealed(document | {"packed_cases": document["packed_cases"] | {"digest": "0" * 64}})
    assert "packed_cases.digest" in verify(forged, "--cases", str(cases))[1]
    cases.write_text("\n".join(rows[:-2]).replace("Case 25", "Edited"))
    said = verify(document, "--cases", str(cases))[1]
    assert 'case "c0025": its content is not' in said
    assert 'case "c0029": it is not in your file' in said
