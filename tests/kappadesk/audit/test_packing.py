"""Cases that nobody labelled, packed into columns."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kappadesk.audit import packing, seal, verification
from kappadesk.domain.scale import Scale
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.stored import study_to_dict
from kappadesk.study.study import Study
from tests.kappadesk.audit.test_methods import failures, read, resealed


def varied_study(random, labelled):
    """It has every column that a study can have, and more invented labels than a judge keeps apart."""
    cases, rows = [], []
    for n in range(150):
        case = f"{random.choice(['c', 'Z', '案'])}{n}"
        about = {name: random.choice(["", "x", "y"]) for name in ("typology", "system", "stratum", "batch", "cluster")}
        content = {"text": f"A case long enough to be no mere tag: {n % 140}"}
        cases.append(CaseRow(case, content, task_id=f"t{n // 2}", weight=random.choice([0, 2.5]), **about))
        sure = {"confidence": random.choice([None, random.random()]), "spent": random.random() < 0.3}
        for rater, kind, share, label, marks in [
            ("ann", "human", labelled, random.choice("ab"), {}),
            ("generator", "truth", 0.5, random.choice("ab"), {}),
            ("sure", "judge", 0.9, random.choice("ab"), sure),
            ("wordy", "judge", 0.9, random.choice(["a", f"word {n % 40}"]), {}),
        ]:
            if random.random() < share:
                rows.append(LabelRow(case, rater, kind, label, simulated=True, **marks))
    return replace(Study.from_rows(Scale(("a", "b")), cases, rows), opened=np.arange(150) % 7 == 0)


@pytest.mark.parametrize("labelled", [0, 0.02, 0.4, 1])
def test_nothing_of_a_study_is_lost(monkeypatch, labelled):
    monkeypatch.setattr(packing, "MOST_LISTED", 0)
    study = varied_study(Random(1), labelled)
    listed = packing.listed_among([study])
    document = packing.describe_cases(study.cases, np.zeros((150, 32), np.uint8), listed)
    document = json.loads(json.dumps(document | {"study": packing.describe_study(study, listed)}, allow_nan=False))
    assert document["study"]["cases"]["id"] == sorted({row.case_id for row in study.humans.to_rows()})
    whole = packing.whole_study(document)
    assert study_to_dict(whole) == study_to_dict(study)
    assert [judge.invented for judge in whole.judges] == [judge.invented for judge in study.judges]


def test_a_changed_label_of_a_packed_case_changes_a_figure():
    document = read("packed")
    judge = document["study"]["packed"]["judges"]["screen"]
    column = packing._unpack(judge["labels"])
    judge["labels"] = packing._pack(column | {"codes": [-1, *column["codes"][1:]]})
    assert ("digest", "study.packed") in failures(document)
    assert ("figures", "report.judges.screen.labelled") in failures(resealed(document))


@pytest.mark.parametrize("value", [None, "", "AAAA", packing._pack([]), packing._pack({"names": [], "codes": [7]})])
def test_a_damaged_column_is_a_mismatch(value):
    for spoil in (
        lambda file: file["packed_cases"].update(ids=value),
        lambda file: file["study"]["packed"]["cases"].update(stratum=value),
        lambda file: file["study"]["packed"]["judges"]["screen"].update(labels=value),
    ):
        spoil(document := read("packed"))
        assert [step.code for step in verification.verify(resealed(document)) if step.mismatches] == ["figures"]


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text(st.characters(codec="ascii"))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.dictionaries(st.text("abZ_é"), _SCALARS | st.lists(_SCALARS, max_size=3), max_size=3), st.booleans())
@example({"b": [1.0, 1e22, 1.5e-7, -0.0, 10**30], "a": {"z": '"/\\\n\t\b', "Z": None}}, False)
@example({"a": "\x7f"}, False)
@example({"a": "\x7f"}, True)
@example({"a": "".join(map(chr, range(127))), "\x1f": "\\u"}, True)
@example({"a": "é\ud800"}, True)
def test_the_quick_digest_of_a_text_is_that_of_its_value(value, escaped):
    assert seal.text_digest(json.dumps(value, ensure_ascii=escaped)).hex() == seal.digest(value)
