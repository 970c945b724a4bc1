import json
from dataclasses import replace

import numpy as np
import pytest

from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.study import selections
from kappadesk.study.cases import NONE
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.stored import study_from_dict, study_to_dict
from kappadesk.study.study import MAX_INVENTED, OTHER_INVENTED, Finding, Study
from tests.kappadesk.studies import AB, judged, report, rows_of
from tests.refusals import refused


def human(rater, label, **marks):
    return LabelRow("c", rater, "human", label, **marks)


@pytest.mark.parametrize(
    ("rows", "reference", "status"),
    [
        ([human("x", "a"), human("y", "b"), human("z", "b")], 1, Status.CONFLICT),
        ([human("x", "a"), human("y", "b")], NONE, Status.TIE),
        ([human("x", "a"), human("y", UNKNOWN), human("z", UNKNOWN)], 0, Status.AGREED),
        ([human("x", UNKNOWN)], NONE, Status.CANT_TELL),
        ([human("x", "a"), human("y", "a"), human("r", "b", adjudicated=True)], 1, Status.SETTLED),
        ([human("x", "a"), human("y", "a"), human("r", "b", adjudicated=True, blind=False)], 0, Status.AGREED),
        ([human("x", "a"), human("r", UNKNOWN, adjudicated=True, blind=False)], 0, Status.AGREED),
        ([human("x", "a"), human("y", "b"), human("r", "b", adjudicated=True, blind=False)], 1, Status.SETTLED),
        ([human("r", "b", adjudicated=True, blind=False)], NONE, Status.UNLABELLED),
        ([human("x", "a"), human("r", UNKNOWN, adjudicated=True)], NONE, Status.EXCLUDED),
        ([human("x", "a"), human("r", "b", adjudicated=True, superseded=True)], 0, Status.AGREED),
        ([human("x", "a", superseded=True), human("x", "b")], 1, Status.AGREED),
        ([human("x", "a"), human("x", "b", blind=False)], 0, Status.AGREED),
        ([human("x", "b", blind=False)], NONE, Status.UNLABELLED),
        ([human("x", "b", superseded=True)], NONE, Status.UNLABELLED),
        ([human("x", "a"), human("x", "a"), human("y", "b")], NONE, Status.TIE),
        ([human("x", "b", given_at="2027-01-02"), human("x", "a", given_at="2027-01-01")], 1, Status.AGREED),
    ],
)
def test_which_human_labels_make_the_reference(rows, reference, status):
    study = Study.from_rows(AB, [], rows)
    assert (study.reference[0], study.humans.status[0]) == (reference, status)


@pytest.mark.parametrize(
    ("cases", "rows", "code"),
    [
        ([], [human("x", "z")], "label_off_scale"),
        ([], [human("x", "a"), human("x", "b")], "two_labels"),
        ([], [LabelRow("c", "j", "judge", "a"), LabelRow("c", "j", "judge", "b")], "labels_clash"),
        ([CaseRow("c", {}), CaseRow("c", {})], [], "case_twice"),
        ([CaseRow("c", {}, weight=-1)], [], "bad_weight"),
        ([CaseRow(f"c{i}", {}, stratum=f"s{i}") for i in range(201)], [], "too_many_strata"),
        ([], [LabelRow("c", "j", "judge", "a", tried=0)], "tried_too_few"),
    ],
)
def test_contradictions_are_refused(cases, rows, code):
    with refused(code):
        Study.from_rows(AB, cases, rows)


def test_free_text_answers_do_not_grow_the_matrix():
    rows = rows_of("ann", "human", "ab" * 500) + rows_of("judge", "judge", [f"essay {i}" for i in range(1000)])
    found = judged(Study.from_rows(AB, [], rows)).human
    assert (len(found.off_scale), found.labels[-1], found.n, found.po) == (MAX_INVENTED + 1, OTHER_INVENTED, 1000, 0)


def busy_rows(seed=0, n=240, strata=False):
    """Something of everything: clusters, slices, two systems, three people, three judges and truth."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2])

    def noisy(wrong, absent, extra=()):
        labels = np.where(rng.random(n) < wrong, rng.choice([*"abc", *extra], n), truth)
        return np.where(rng.random(n) < absent, "", labels).tolist()

    cases = [
        CaseRow(f"c{i}", {}, f"t{i % 3}", "AB"[i % 2], f"task{i // 2}", f"g{i // 4}", truth[i] if strata else "")
        for i in range(n)
    ]
    rows = rows_of("sim", "truth", truth.tolist())
    for name in ("x", "y", "z"):
        rows += rows_of(name, "human", noisy(0.15, 0.5, [UNKNOWN]))
    for name in ("judge", "other", "third"):
        rows += rows_of(name, "judge", noisy(0.2, 0.03, [UNKNOWN, f"by {name}"]))
    return Scale(tuple("abc")), cases, rows


AB_TEST = {"judge": "judge", "compare": ("A", "B"), "success": "a"}


@pytest.mark.parametrize("strata", [False, True])
def test_the_order_of_rows_changes_no_digit(strata):
    scale, cases, rows = busy_rows(strata=strata)
    rng = np.random.default_rng(1)
    shuffled = [[items[i] for i in rng.permutation(len(items))] for items in (cases, rows)]
    for options in ({}, AB_TEST):
        first = report(Study.from_rows(scale, cases, rows), **options).to_dict()
        assert report(Study.from_rows(scale, *shuffled), **options).to_dict() == first


def test_a_judges_figures_do_not_depend_on_the_other_judges():
    study = Study.from_rows(*busy_rows())
    assert report(study, judge="other").to_dict()["judges"] == {"other": report(study).to_dict()["judges"]["other"]}


def test_the_seed_changes_the_draws_only():
    study = Study.from_rows(*busy_rows())
    first, second = (judged(study, seed=seed).human for seed in (0, 1))
    assert (first.kappa, first.n_effective, first.matrix) == (second.kappa, second.n_effective, second.matrix)
    assert first.ci95 != second.ci95


def test_a_study_survives_json():
    study = Study.from_rows(*busy_rows(strata=True))
    tuned = replace(
        study.judges[0], spent=np.arange(240) < 30, tried=3, findings=(Finding("stale", {"text": "Old."}, "gated"),)
    )
    study = replace(study, judges=(tuned, *study.judges[1:]))
    restored = study_from_dict(json.loads(json.dumps(study_to_dict(study))))
    assert report(restored).to_dict() == report(study).to_dict()
    with pytest.raises(Refusal):
        study_from_dict({"scale": 3})


def test_the_json_has_the_promised_fields():
    study = Study.from_rows(*busy_rows())
    found = json.loads(json.dumps(report(study, **AB_TEST | {"judge": "human"}).to_dict(), allow_nan=False))
    agreement = {"n", "n_effective", "kappa", "po", "pe", "ci95", "safe_lower", "bootstrap_samples", "degenerate"}
    agreement |= {"labels", "matrix", "excluded", "classes", "typologies"}
    judge = found["judges"]["judge"]
    assert (found["format"], found["seed"], found["policy"]["min_labels"]) == (1, 0, 50)
    assert judge.keys() >= {"verdict", "reasons", "labels_needed", "human", "truth"}
    for one in (
        judge["human"],
        judge["truth"]["typologies"]["t0"],
        found["between_judges"][0],
        found["humans"]["pairs"][0],
    ):
        assert one.keys() >= agreement
        assert one["classes"]["a"].keys() >= {"support", "recall", "precision", "f1", "kappa", "status"}
        assert np.shape(one["matrix"]) == (len(one["labels"]),) * 2
    assert found["humans"].keys() >= {"alpha", "alpha_ci95", "fleiss", "fleiss_ci95"}
    assert found["comparison"].keys() >= {"n", "delta", "ci95", "wins", "losses", "ties", "p_exact", "tasks_needed"}


@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_odd_studies_give_strict_json(seed):
    scale, cases, rows = busy_rows(seed, n=2 + seed // 2, strata=seed % 2)
    if seed % 5 == 0:
        cases = [case._replace(weight=1.0 + i % 3) for i, case in enumerate(cases)]
    study = Study.from_rows(replace(scale, ordinal=seed % 3 == 0), cases, rows)
    with np.errstate(invalid="raise", divide="raise"):
        assert json.dumps(report(study).to_dict(), allow_nan=False)


def test_every_case_that_either_side_labelled_is_counted_or_excluded():
    study = Study.from_rows(*busy_rows())
    found = judged(study).human
    touched = study.humans.seen | study.humans.only_not_blind | (study.judges[0].labels != NONE)
    assert found.n + sum(found.excluded.values()) == touched.sum()
    assert sum(part.n for part in found.typologies.values()) == found.n


def test_each_cell_opens_the_cases_that_it_counts():
    study = Study.from_rows(*busy_rows())
    judge = judged(study)
    for against, typology, found in [("human", None, judge.human), ("truth", "t1", judge.truth.typologies["t1"])]:
        listed = [
            [len(selections.cell(study, "judge", against, row, column, typology)) for column in found.labels]
            for row in "abc"
        ]
        assert listed == found.matrix[:3]
    with pytest.raises(Refusal):
        selections.cell(study, "judge", "human", "a", "no such label")


def test_the_two_ready_lists():
    rows = rows_of("ann", "human", "aaaa") + rows_of("j", "judge", "abbb") + rows_of("k", "judge", ["a", "a", "b", ""])
    study = Study.from_rows(AB, [], rows)
    assert (list(selections.judges_disagree(study)), list(selections.agree_but_wrong(study, "human"))) == ([1], [2])
    counts = report(study).counts
    assert (counts.judges_disagree, counts.agree_but_wrong) == (1, {"human": 1})


def test_a_judges_confidences_follow_their_cases_and_survive_storage():
    given = {"c": 0.25, "a": None, "b": -3.0, "d": float("inf")}
    rows = [LabelRow(case, "sure", "judge", "pass", confidence=value) for case, value in given.items()]
    study = Study.from_rows(Scale(("pass", "fail")), [], [*rows, LabelRow("a", "plain", "judge", "fail")])
    stored = json.loads(json.dumps(study_to_dict(study), allow_nan=False))
    for each in (study, study_from_dict(stored)):
        assert each.judge("plain").confidence is None
        np.testing.assert_array_equal(each.judge("sure").confidence, [np.nan, -3, 0.25, np.nan])
