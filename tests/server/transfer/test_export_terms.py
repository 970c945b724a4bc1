"""An export is no laxer than its project. In each scene, the labels alone would make the judge trustworthy."""

import json
from dataclasses import replace
from datetime import date

import pytest

from calibration import states
from kappadesk.domain.policy import Policy
from kappadesk.files import File, FileError, read, terms
from labeling import blindness, projects, rubrics
from reports.tuning import holdout
from server.transfer import importing, undoing
from tests import build
from tests.reports import scene
from tests.server.transfer.exports import assert_export_agrees, exported

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def faultless(project, name="judge", cases=200):
    return build.judge(project, name, {f"c{n:04}": scene.truth_of(n) for n in range(cases)})


def a_stricter_policy():
    project = scene.project(80)
    faultless(project, cases=80)
    projects.set_policy(project.asked[0], Policy(min_labels=100), "admin")
    return project, "too_few_labels"


def copies(name="demo"):
    project = build.project(name)
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"The same words as case {n % 10}"} for n in range(80)])
    scene.label(project, range(80))
    faultless(project, cases=80)
    return project, "too_few_labels"


def opened_cases():
    project = scene.project(100, labelled=0)
    first = list(project.cases.order_by("draw").values_list("pk", "name"))
    blindness.show(build.member(project, "ann"), [pk for pk, _ in first[:30]], confirmed=True)
    scene.label(project, [int(name[1:]) for _, name in first[30:]])
    build.judge(project, "judge", {name: scene.truth_of(int(name[1:])) for _, name in first[30:]})
    return project, "passed_over"


def a_stale_verdict():
    project = scene.project(80)
    faultless(project, cases=80)
    scene.signed(project)
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=[])
    return project, "stale"


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("setting", [a_stricter_policy, copies, opened_cases, a_stale_verdict])
def test_what_gates_the_project_gates_its_export(setting, format):
    project, code = setting()
    assert code in scene.codes(project)
    assert_export_agrees(project, format)


@pytest.mark.parametrize("column", ["stratum", "cluster"])
def test_copies_that_nobody_drew_widen_the_exports_bound_as_they_do_the_projects(column):
    """The first 80 cases are drawn, two of them copies. The rest are copies in tens, of one stratum or ten clusters."""
    rows = []
    for n in range(200):
        truth, stratum = scene.truth_of(n), n < 20 or 80 <= n < 140
        said = scene.truth_of(n + 1) if n < 12 else truth
        placed = int(stratum) if column == "stratum" else n % 80
        original = max(n, 1) if n < 80 else n // 10 * 10
        rows.append(f"c{n},The words of case {original},s{placed},{said},{truth * (n < 80)}")
    table = "\n".join([f"id,text,{column},judge,human", *rows])
    assert_export_agrees(importing.create_from("copied", read([File("f", table.encode())]))[0], "csv")


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_terms_that_are_too_long_for_a_cell_are_cut_over_several_rows(monkeypatch, format):
    monkeypatch.setattr(terms, "PIECE_CHARACTERS", 500)
    labels = exported(project := copies()[0], format)[1]
    assert 2 < labels.data.count(b"terms_piece") < 10
    assert_export_agrees(project, format)
    lines = labels.data.splitlines(keepends=True)
    with pytest.raises(FileError, match="damaged"):
        read([File(labels.name, b"".join(lines[:2] + lines[3:]))])


def test_terms_with_more_pieces_than_there_are_labels_get_rows_of_their_own(monkeypatch):
    project = scene.project(3)
    projects.set_policy(project.asked[0], Policy(min_labels=77), "admin")
    monkeypatch.setattr(terms, "PIECE_CHARACTERS", 30)
    assert read(exported(project, "csv")[1:]).criteria[0].terms.policy.min_labels == 77


def test_rivals_and_spent_cases_that_a_version_never_ran_on_are_carried():
    project = scene.project(200)
    for _ in range(5):
        scene.judge(project, "rival", model="another")
    scene.browse(build.member(project, "reviewer"))
    unspent = set(project.cases.values_list("pk", flat=True)) - holdout.split(project).tuning
    states.use(scene.judge(project, prompt="Tuned.", cases=unspent), "admin")
    assert (scene.loaded_judge(project).rivals, scene.codes(project)) == (5, [])
    assert_export_agrees(project, "csv")


def test_rivals_that_labelled_only_spent_cases_are_none_in_the_next_project():
    project = scene.project(80)
    for name in ("one", "two", "three"):
        faultless(project, name, cases=80)
    holdout.open_holdout(project, "admin")
    holdout.open_tuning(project, "admin")
    later = {f"c{n:04}": scene.truth_of(n) for n in range(80, 140)}
    build.add_cases(project, [{"name": name, "text": f"Case {name}", "batch": "first"} for name in later])
    scene.label(project, range(80, 140))
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(40, 140)})
    assert scene.result(project).contenders == 1
    assert_export_agrees(project, "csv")


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_batches_dates_tags_and_hidden_fields_come_back(format):
    project = scene.project(80, columns=lambda n: {"truth": scene.truth_of(n), "lang": "en", "notes": f"Aside {n}"})
    projects.set_fields(project, ["lang", "text"], "admin")
    for batch, size in (("zebra", 30), ("ant", 3)):
        about = {"batch": batch, "date": "2026-03-01", "tags": (("region", "north"),)}
        build.add_cases(project, [{"name": f"{batch}{n}", "text": f"Later {batch} {n}"} | about for n in range(size)])
    faultless(project, cases=80)
    copy = assert_export_agrees(project, format)
    assert (copy.fields, "notes" in copy.known_fields) == (["lang", "text"], True)
    assert list(copy.batches.order_by("pk").values_list("name", flat=True)) == ["zebra", "ant"]
    case = copy.cases.get(name="ant1")
    assert (case.batch.name, case.date, case.tags) == ("ant", date(2026, 3, 1), {"region": "north"})
    assert importing.import_sources(project, exported(project, format)).number is None


def test_carried_terms_end_with_a_new_version_or_an_undo():
    copy = assert_export_agrees(a_stale_verdict()[0], "csv")
    build.judge(copy, "judge", {f"c{n:04}": scene.truth_of(n or 1) for n in range(80)})
    assert scene.codes(copy) == []

    copy = build.project("again")
    importing.import_sources(copy, exported(copies("with copies")[0], "csv")[1:])
    assert "too_few_labels" in scene.codes(copy)
    undoing.undo(copy, 1, "admin")
    build.add_cases(copy, [{"name": f"c{n:04}", "text": f"Case {n}"} for n in range(80)])
    scene.label(copy, range(80))
    faultless(copy, cases=80)
    assert scene.codes(copy) == []


def test_a_project_with_labels_keeps_its_own_policy_and_says_so():
    files = exported(a_stricter_policy()[0], "csv")
    empty, begun = build.project("empty"), build.project("begun", cases=1)
    build.label(build.member(begun), {"c0": "pass"})
    notes = [" ".join(importing.import_sources(project, files).notes) for project in (empty, begun)]
    assert [project.asked[0].policy.min_labels for project in (empty, begun)] == [100, 50]
    assert ["keeps its own policy" in each for each in notes] == [False, True]
    assert "Policy changed after results existed" not in scene.record(empty)


@pytest.mark.parametrize(
    "terms",
    [
        {"policy": {"min_labels": 5}},
        {"seed": -1},
        {"opened": "c1"},
        {"judges": {"judge": {"findings": [["no such code", {}, "gated"]]}}},
        {"judges": {"judge": {"findings": [["stale", {"text": 1}, "gated"]]}}},
        {"judges": {"judge": {"findings": [["stale", {"text": "Fine."}, "trustworthy"]]}}},
    ],
)
def test_damaged_terms_are_refused(terms):
    scale = json.dumps({"labels": ["pass", "fail"], "ordinal": False, "terms": terms})
    row = {"case_id": "c1", "rater": "ann", "kind": "human", "label": "pass", "scale": scale}
    with pytest.raises(FileError, check=lambda error: error.code == "terms_damaged"):
        read([File("labels.jsonl", json.dumps(row).encode())])


def test_exports_on_different_terms_are_not_mixed():
    project, _ = a_stricter_policy()
    first = exported(project, "csv")[1]
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_kappa=0.5), "admin")
    with pytest.raises(FileError, check=lambda error: error.code == "terms_differ"):
        read([first, exported(project, "csv")[1]._replace(name="later")])
