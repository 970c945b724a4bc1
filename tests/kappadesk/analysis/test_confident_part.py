import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from benchmarks.simulation import reveal, study_of
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.confident_part import Cut, inside, part_of
from kappadesk.domain.scale import Scale
from kappadesk.render import render
from kappadesk.render.about import About
from kappadesk.study.cases import NONE, Column
from kappadesk.study.design import case_weights
from kappadesk.study.rows import LabelRow
from kappadesk.study.stored import study_from_dict, study_to_dict
from kappadesk.study.study import Finding, Study
from tests.kappadesk.studies import codes, report

# The share of errors in each tenth of the cases, surest first. κ is 1 less twice the mean.
FADING = (0, 0, 0, 0.04, 0.04, 0.08, 1, 0.6, 0.6, 0.6)


def planted(errors=FADING, each=50, humans=None):
    """Even classes. The cases are in order of confidence, and within each tenth the errors are spread evenly."""
    n = each * len(errors)
    humans = np.arange(n) // 2 % 2 if humans is None else humans
    wrong = np.concatenate([np.diff(np.floor(np.arange(each + 1) * rate + 1e-9)) > 0 for rate in errors])
    return changed(study_of(2, humans, [humans ^ wrong]), confidence=1 - np.arange(n) / n)


def changed(study, **fields):
    return replace(study, judges=(replace(study.judges[0], **fields), *study.judges[1:]))


def with_cases(study, **columns):
    return replace(study, cases=replace(study.cases, **columns))


def part(study, **options):
    return report(study, **options).judges["judge 1"].confident


def test_the_widest_passing_part_is_found_and_the_judges_own_verdict_stays():
    study = planted()
    found, plain = report(study), report(changed(study, confidence=None))
    judge, own = found.judges["judge 1"], found.to_dict()["judges"]["judge 1"]
    assert (judge.verdict, found.exit_code) == ("recalibrate", 3)
    assert own | {"confident": None} == plain.to_dict()["judges"]["judge 1"]
    assert [own["confident"][name] for name in ("share", "cut", "verdict")] == [0.6, 1 - 299 / 500, "trustworthy"]
    expected = cohen_kappa_score(study.reference[:300], study.judges[0].labels[:300])
    assert own["confident"]["human"]["kappa"] == pytest.approx(expected)
    assert [reach.verdict for reach in judge.confident.curve[3:]] == ["trustworthy", "gated", None, None, "recalibrate"]
    assert judge.confident.covers == {"class 0": 0.6, "class 1": 0.6}


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_every_format_says_it_under_the_verdict(format):
    shown = " ".join(render(report(planted()), format, About("Planted")).split())
    assert shown.index("Trustworthy on the 60% of cases where it is surest") < shown.index("Every check")
    assert "people would label the other 40%" in shown
    assert "In the part" in shown
    assert ("<circle" in shown) == (format == "html")


def test_the_first_failure_ends_the_sequence_although_a_wider_part_would_pass():
    study = planted((0.24, 0.24, 0.24, 0, 0, 0, 0, 0, 1, 1))
    assert (part(study).share, part(study).verdict) == (0.3, "recalibrate")
    wider = part_of(study, study.judges[0], Cut(0.201))
    assert report(wider).judges["judge 1"].verdict == "trustworthy"


def test_a_trustworthy_judge_and_one_with_too_few_labels_have_no_part():
    assert part(planted((0.02,) * 10)) is None
    assert part(reveal(planted(), np.arange(0, 490, 10))) is None


def test_the_sequence_starts_where_there_are_enough_labels_of_more_than_one_class():
    few = part(planted(each=13))
    assert (few.share, [reach.verdict for reach in few.curve[:3]]) == (0.6, [None, None, "trustworthy"])
    one_class_first = part(planted(humans=np.arange(500) % 2 * (np.arange(500) >= 200)))
    assert (one_class_first.share, one_class_first.verdict) == (0.6, "trustworthy")
    assert one_class_first.covers["class 1"] == pytest.approx(1 / 3)


def test_cuts_come_from_the_pool_whichever_cases_people_labelled():
    pool = planted(each=100)
    cuts = [[reach.cut for reach in part(reveal(pool, np.arange(start, 1000, 3))).curve] for start in (0, 1)]
    assert cuts[0] == cuts[1] == [*(1 - (n - 1) / 1000 for n in range(300, 1000, 100)), None]


def test_equal_confidences_are_never_split_and_labels_with_none_are_outside():
    tied = np.repeat([1.0, 0.5, np.nan], [275, 125, 100])
    found = part(changed(planted(), confidence=tied))
    assert (found.share, found.cut, found.human.n) == (0.55, 1.0, 275)
    assert [reach.share for reach in found.curve] == [0.55, 0.8, 1]
    assert part(changed(planted(), confidence=np.ones(500))) is None


@pytest.mark.parametrize("others", [np.nan, 99])
def test_a_part_is_gated_if_only_labelled_cases_have_confidences_or_the_rest_have_another_scale(others):
    study = reveal(planted(each=100), np.arange(0, 1000, 2))
    assert part(study).verdict == "trustworthy"
    found = part(changed(study, confidence=np.where(study.humans.seen, study.judges[0].confidence, others)))
    assert (found.verdict, found.reasons[0].code) == ("gated", "confidence_unlike")
    assert f"and {100 * (others == 99)}% of the rest" in found.headline


def test_the_part_faces_the_whole_gate():
    study, case = planted(), np.arange(500)
    biased = changed(study, findings=(Finding("position_bias", {"text": "Biased."}, "recalibrate"),))
    assert codes(part(biased)) == ["position_bias"]
    assert part(changed(study, tried=40)).human.safe_lower < part(study).human.safe_lower
    assert part(changed(study, rivals=39)).contenders == 40
    untold = reveal(study_of(2, np.where(case % 5 == 0, NONE, study.reference), []), case)
    assert "unresolved" in codes(part(replace(study, humans=untold.humans)))
    assert "too_few_labels" in codes(part(with_cases(study, cluster=Column.of([str(n % 2) for n in case]))))
    missed = (case % 12 == 2) & (case < 150)
    blind = changed(study, labels=np.where(missed, 0, study.judges[0].labels))
    assert "typology_fails" in codes(part(with_cases(blind, typology=Column(missed.astype(int), ("a", "b")))))


def test_a_blind_spot_of_the_whole_stands_in_a_part_that_has_too_few_of_its_cases_to_show_it():
    study, case = planted(), np.arange(500)

    def blind_at(missed):
        blind = changed(study, labels=np.where(missed, 0, study.judges[0].labels))
        return with_cases(blind, typology=Column(missed.astype(int), ("a", "b")))

    unsure = (case % 8 == 2) & (case >= 300)
    assert part(blind_at(unsure)).verdict == "trustworthy"
    sure_too = blind_at(unsure | (case == 2) | (case == 10))
    found = part(sure_too)
    assert (codes(found), "In the typology “b”" in found.headline) == (["typology_fails"], True)
    assert report(part_of(sure_too, sure_too.judges[0], Cut(found.cut))).judges["judge 1"].verdict == "trustworthy"


def test_a_gated_judges_part_is_held_to_a_stricter_bound():
    study = planted((*FADING[:6], 0.4, 0.4, 0.4, 0.5))
    judge = report(study).judges["judge 1"]
    assert (judge.verdict, judge.confident.verdict) == ("gated", "trustworthy")
    unhindered = report(part_of(study, study.judges[0], Cut(judge.confident.cut))).judges["judge 1"]
    assert judge.confident.human.safe_lower < unhindered.human.safe_lower - 0.01


def test_a_guided_sample_is_weighted_alike_from_the_pool_or_from_an_export():
    pool, case = planted(each=200), np.arange(2000)
    wrong = pool.reference != pool.judges[0].labels
    pool = with_cases(pool, stratum=Column((wrong | (case % 7 == 0)).astype(int), ("thin", "thick")))
    sample = np.flatnonzero((pool.cases.stratum.codes == 1) | (case % 3 == 0))
    study = reveal(pool, sample)
    found = part(study)
    truth = cohen_kappa_score(pool.reference[:1400], pool.judges[0].labels[:1400])
    assert (found.share, found.human.kappa) == (0.7, pytest.approx(truth, abs=0.005))
    assert part(with_cases(study, weight=case_weights(study))).human.kappa == found.human.kappa


def test_an_unchecked_batch_moves_no_cut_and_is_named():
    pool = planted(each=100)
    later = np.arange(1000) % 2
    study = with_cases(reveal(pool, np.arange(0, 1000, 2)), batch=Column(later, ("first", "later")))
    study = changed(study, labels=study.judges[0].labels[np.arange(1000) | 1])
    found = part(changed(study, confidence=np.where(later, 2.0, pool.judges[0].confidence)))
    assert (found.rests_on, found.unchecked, found.cut < 1) == (("first",), 500, True)
    assert report(study, batch="first").judges["judge 1"].confident is None


def two_judges(first="deepseek-chat", second="qwen3"):
    """Each errs on a quarter of the cases, and never on the same ones."""
    case = np.arange(400)
    humans = case // 4 % 2
    study = study_of(2, humans, [humans ^ (case % 4 == 0), humans ^ (case % 4 == 1)])
    return replace(study, judges=(replace(study.judges[0], model=first), replace(study.judges[1], model=second)))


def test_two_judges_of_different_families_are_sure_where_they_agree():
    study = two_judges()
    found = part(study)
    assert (found.share, found.second_judge, found.verdict, found.contenders) == (0.5, "judge 2", "trustworthy", 2)
    assert "where judge 2 agrees with it" in found.headline
    alone = study_from_dict(json.loads(json.dumps(study_to_dict(narrowed(study, ["judge 1"])))))
    assert report(alone).to_dict()["judges"]["judge 1"] == report(study).to_dict()["judges"]["judge 1"]
    assert part(two_judges(second="deepseek-reasoner")) is None


def test_agreement_does_not_count_where_the_second_judge_was_tuned():
    study = two_judges()
    study = replace(study, judges=(study.judges[0], replace(study.judges[1], spent=np.arange(400) < 100)))
    assert part(study).human.n == 150


def test_a_fixed_cut_gives_a_study_with_the_parts_own_verdict_also_from_a_file():
    for study in (planted((*FADING[:6], 0.4, 0.4, 0.4, 0.5)), two_judges()):
        found = part(study)
        fixed = part_of(study, study.judges[0], Cut(found.cut, found.second_judge, found.caution))
        again = report(study_from_dict(json.loads(json.dumps(study_to_dict(fixed))))).judges["judge 1"]
        assert (again.verdict, again.checks) == ("trustworthy", found.checks)
    assert not inside(study, study.judges[0], Cut(1, "a retired judge")).any()


def test_both_public_judges_are_certified_on_at_least_half_of_the_cases(shared):
    with (shared / "data" / "pairwise-confidence" / "labels.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    labels = [LabelRow(**row | {"confidence": float(row["confidence"]) if row["confidence"] else None}) for row in rows]
    judges = report(Study.from_rows(Scale(("A", "B")), [], labels)).judges.values()
    assert [(judge.verdict, judge.confident.verdict) for judge in judges] == [("recalibrate", "trustworthy")] * 2
    assert all(judge.confident.share >= 0.5 for judge in judges)
