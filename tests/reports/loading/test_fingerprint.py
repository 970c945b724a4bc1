from dataclasses import replace

import pytest

from kappadesk.domain.scale import Scale
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Finding, Study
from reports.loading.fingerprint import fingerprint

SCALE = Scale(("pass", "fail"))
CASES = [CaseRow("a", {}, "slice"), CaseRow("b", {})]
LABELS = [
    LabelRow("a", "ann", "human", "pass"),
    LabelRow("a", "qwen", "judge", "pass"),
    LabelRow("b", "x", "truth", "pass"),
]


def key(scale=SCALE, cases=CASES, labels=LABELS):
    return fingerprint(Study.from_rows(scale, cases, labels))


def test_equal_studies_are_one_key():
    assert key(labels=LABELS[::-1]) == key()


@pytest.mark.parametrize(
    ("place", "change"),
    [
        *((place, {"label": "fail"}) for place in range(3)),
        (0, {"blind": False}),
        (0, {"superseded": True}),
        (0, {"rater": "bob"}),
        (1, {"spent": True}),
        (1, {"tried": 2}),
        (1, {"case_id": "b"}),
    ],
)
def test_any_change_of_a_label_is_another_key(place, change):
    assert (
        key(labels=[row._replace(**change) if number == place else row for number, row in enumerate(LABELS)]) != key()
    )


def test_so_is_a_change_of_the_scale_a_stratum_or_a_finding():
    study = Study.from_rows(SCALE, CASES, LABELS)
    stale = replace(
        study, judges=(replace(study.judges[0], findings=(Finding("stale", {"text": "Expired."}, "gated"),)),)
    )
    others = [key(scale=replace(SCALE, ordinal=True)), key(cases=[CASES[0], CaseRow("b", {}, stratum="rare")])]
    assert key() not in [fingerprint(stale), *others]
