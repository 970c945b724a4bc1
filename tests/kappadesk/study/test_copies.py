import pytest

from kappadesk.study.cases import Cases
from kappadesk.study.copies import digests, first_copies
from kappadesk.study.rows import CaseRow

TEXT = "The agent closed the ticket without answering."


def clusters(contents):
    found = first_copies([f"c{n:03}" for n in range(len(contents))], digests(contents))
    return len(set(found) - {""})


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ([{"text": TEXT}] * 200, 1),
        ([{"a": TEXT, "b": 5, "c": ""}, {"b": "5", "a": TEXT}], 1),
        ([{"a": TEXT}, {"b": TEXT}, {"a": TEXT, "b": "more"}], 0),
        ([{"rows": [{"amount": 5}]}, {"rows": [{"amount": 5}]}, {"rows": [{"amount": 6}]}], 1),
        ([{"text": "2+2?"}] * 2, 1),
        ([{"text": "Is it late?"}] * 10, 1),
        ([{"text": "客服没有回答重复扣款的问题就关闭了工单"}] * 30, 1),
        ([{}, {}, {"text": ""}, {"text": None}], 0),
        ([{"lang": "en"}] * 50 + [{"lang": "de"}] * 10, 0),
        ([{"team": "customer support", "lang": "en"}] * 60, 0),
    ],
)
def test_equal_content_is_a_copy_but_a_tag_that_many_share_is_not(contents, expected):
    assert clusters(contents) == expected


def test_copies_join_the_clusters_that_they_lie_in_whatever_the_order():
    rows = [
        CaseRow("a", {"text": TEXT}, cluster="x"),
        CaseRow("b", {"text": TEXT}, task_id="y"),
        CaseRow("c", {"text": TEXT + " Twice."}, task_id="y"),
        CaseRow("d", {"text": TEXT + " Twice."}),
        CaseRow("e", {"text": "Another."}, cluster="x"),
        CaseRow("f", {"text": "Alone."}),
    ]
    groups = Cases.from_rows(rows).groups.tolist()
    assert groups == Cases.from_rows(rows[::-1]).groups.tolist()
    assert [group == groups[0] for group in groups] == [True] * 5 + [False]
