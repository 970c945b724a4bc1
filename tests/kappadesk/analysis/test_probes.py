import json

import numpy as np
import pytest

from kappadesk import assessing
from kappadesk.analysis import finding_wording, probes
from kappadesk.analysis.probes import Evidence, TwoAnswers
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import Scale
from kappadesk.files import Dataset
from kappadesk.study.cases import Cases
from kappadesk.study.humans import Humans
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Judge, Study

N = 1500


def study_of(people, judged, grades=2, cases=None):
    scale, cases = Scale(tuple("ABCDE"[:grades]), grades > 2), cases or Cases.numbered(len(people))
    humans = Humans.of_one(scale, cases, people.astype(np.int16))
    return Study(scale, cases, humans, (Judge("judge", judged.astype(np.int16)),))


def slipped(rng, labels, share, grades=2):
    return np.where(rng.random(len(labels)) < share, (labels + rng.integers(1, grades, len(labels))) % grades, labels)


def probed(study, evidence):
    """The probes' states, and the findings' codes."""
    found = probes.probe(study, study.judges[0], evidence, Policy())
    findings = probes.findings(study, study.judges[0], evidence, found, Policy())
    assert all(finding_wording.text(each.code, each.values) for each in findings)
    return {probe.state for probe in found}, [finding.code for finding in findings]


@pytest.mark.parametrize("own_slips", [0, 0.03])
@pytest.mark.parametrize(("grades", "good"), [(2, 0.5), (2, 0.85), (4, 0.8)])
def test_peoples_slips_condemn_no_judge_where_good_answers_are_longer(grades, good, own_slips):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth = rng.binomial(grades - 1, good, N)
        study = study_of(slipped(rng, truth, 0.12, grades), slipped(rng, truth, own_slips, grades), grades)
        states, findings = probed(study, Evidence(lengths=500 * truth + rng.integers(400, size=N)))
        assert findings == []
        assert grades > 2 or "confounded" in states


@pytest.mark.parametrize("slips", [0, 0.05])
@pytest.mark.parametrize("favoured", [0, 1])
def test_a_judge_that_goes_by_length_is_still_found_out(favoured, slips):
    rng = np.random.default_rng(0)
    truth, lengths = rng.integers(2, size=N), rng.integers(1000, size=N)
    judged = np.where(lengths > 750, favoured, truth)
    assert probed(study_of(slipped(rng, truth, slips), judged), Evidence(lengths=lengths))[1] == ["length_bias"]


@pytest.mark.parametrize(("longer_is_better", "swayed", "findings"), [(0.95, 0, []), (0.5, 0.4, ["length_bias"])])
def test_of_two_answers_the_longer_may_simply_be_the_better(longer_is_better, swayed, findings):
    rng = np.random.default_rng(0)
    better = rng.integers(2, size=N)
    longer = slipped(rng, better, 1 - longer_is_better)
    study = study_of(slipped(rng, better, 0.15), np.where(rng.random(N) < swayed, longer, better))
    states, found = probed(study, Evidence(("a", "b"), 2 - longer, ("A", "B"), 1 + longer))
    assert (states, found) == ({"biased" if findings else "confounded"}, findings)


def test_a_batch_that_goes_badly_and_is_longer_is_no_length_bias():
    rng, late = np.random.default_rng(0), np.arange(N) >= N // 2
    truth = rng.integers(2, size=N)
    cases = [CaseRow(f"{i:04}", {}, batch="late" if late[i] else "early") for i in range(N)]
    study = study_of(truth, np.where(late, slipped(rng, truth, 0.4), truth), cases=Cases.from_rows(cases))
    assert probed(study, Evidence(lengths=500 * late + rng.integers(400, size=N)))[1] == []


BETTER = (np.arange(120) % 4 == 0).astype(int)
LIKES_FIRST = np.arange(120) % 3 == 0


@pytest.mark.parametrize(
    ("first", "swapped", "void", "void_if_named"),
    [
        pytest.param(BETTER, BETTER, False, False, id="fair"),
        pytest.param(np.where(LIKES_FIRST, 0, BETTER), np.where(LIKES_FIRST, 1, BETTER), False, False, id="biased"),
        pytest.param(0 * BETTER, 0 * BETTER + 1, False, False, id="always the first"),
        pytest.param(BETTER, 1 - BETTER, True, True, id="keeps its label"),
        pytest.param(BETTER, 0 * BETTER, True, False, id="makes no sense of it"),
    ],
)
def test_a_swap_is_void_when_a_good_judges_labels_do_not_follow_it(first, swapped, void, void_if_named):
    study, evidence = study_of(BETTER, first), Evidence(choices=("A", "B"), swapped=swapped)
    found = [probes.is_void(study, study.judges[0], evidence, named=named) for named in (False, True)]
    assert found == [void, void_if_named]


def test_a_void_swap_is_on_the_record_and_clears_no_earlier_bias():
    study = study_of(BETTER, BETTER)
    evidence = Evidence(("answer",), suspect=1, void=(TwoAnswers(("question", "answer"), ("A", "B")),))
    stored = json.loads(json.dumps(evidence.to_dict(study, study.judges[0])))
    assert Evidence.from_dict(stored, study, study.judges[0]) == evidence
    assert probed(study, evidence) == ({"void"}, ["position_unprobed"])


@pytest.mark.parametrize(("errs_when_long", "reasons"), [(True, ["length_bias"]), (False, [])])
def test_files_are_probed_for_length_as_a_project_is(errs_when_long, reasons):
    cases, labels = [CaseRow("unlabelled", content={"answer": "Not yet."})], []
    for n in range(1000):
        long, human = n // 2 % 2, ("pass", "fail")[n % 2]
        errs = (long and n % 5 < 2) if errs_when_long else n % 5 == 0
        cases.append(CaseRow(str(n), content={"question": "Why?", "answer": f"{n:04}" + " more" * 20 * long}))
        labels.append(LabelRow(case_id=str(n), rater="ana", kind="human", label=human))
        labels.append(LabelRow(case_id=str(n), rater="judge", kind="judge", label="pass" if errs else human))
    judge = assessing.reports(Dataset.of(Scale(("pass", "fail")), cases, labels)).judges["judge"]
    assert judge.human.kappa == pytest.approx(0.8)
    assert [reason.code for reason in judge.reasons] == reasons
