"""Files that could be read wrongly without anyone noticing."""

import io

import openpyxl
import pytest

from kappadesk.files import FileOptions
from tests.kappadesk.files.reading import dataset, labels, refusal


def test_the_wide_form_honours_what_stops_a_label_from_counting():
    found = dataset("id,human,judge,Is blind,spent,tried,superseded\n1,a,a,no,yes,3,\n2,b,b,,,,true\n")
    assert [(x.kind, x.blind, x.spent, x.tried, x.superseded) for x in found.labels] == [
        ("human", False, False, 1, False),
        ("human", True, False, 1, True),
        ("judge", True, True, 3, False),
        ("judge", True, False, 1, True),
    ]
    assert found.notes == []


def test_a_repeated_judge_label_is_spent_if_any_copy_says_so():
    found = dataset("id,rater,kind,label,spent,tried\n1,q,judge,a,,\n1,q,judge,a,true,4\n")
    assert [(label.spent, label.tried) for label in found.labels] == [(True, 4)]


def test_two_versions_of_a_judge_are_not_pooled():
    assert refusal("id,rater,kind,label,version\n1,q,judge,a,1\n2,q,judge,b,2\n").code == "two_versions"


@pytest.mark.parametrize("name", ["sum", "mean", "Total"])
def test_a_last_case_that_is_named_like_totals_is_kept(name):
    assert dataset(f"id,human,judge\nsort,1,1\nzip,0,0\n{name},1,0\n").cases[-1].id == name


@pytest.mark.parametrize("again", ["\ufeffid,human,judge", '\ufeff"id","human","judge"', "ID,Human,Judge"])
def test_the_header_of_a_file_that_was_joined_on_is_no_case(again):
    assert [case.id for case in dataset(f"id,human,judge\n1,a,a\n{again}\n2,b,b\n").cases] == ["1", "2"]


def test_joined_files_whose_columns_differ_in_order_are_refused():
    assert refusal("id,human,judge\n1,a,a\nid,judge,human\n2,a,b\n").code == "header_reordered"


def test_the_rule_of_a_markdown_table_is_no_case():
    assert labels("| id | human |\n|---|:--:|\n| 1 | a |\n") == [("1", "human", "human", "a")]


def test_a_cell_that_is_merged_down_holds_for_each_of_its_rows():
    book = openpyxl.Workbook()
    for row in ([], ["id", "cluster", "human"], [1, "x", "a"], [2, None, "b"], [3, None, "a"]):
        book.active.append([None, *row])
    book.active.merge_cells("C3:C4")
    book.save(saved := io.BytesIO())
    assert [case.cluster for case in dataset(saved.getvalue()).cases] == ["x", "x", ""]


def test_ids_that_lost_their_zeros_do_not_lose_their_clusters_because_a_few_still_meet():
    cases = "id,cluster\n" + "".join(f"{n:03},x\n" for n in range(95, 105))
    assert refusal(cases, "id,human,judge\n" + "".join(f"{n},a,a\n" for n in range(95, 105))).code == "ids_alike"


def test_a_cluster_in_the_metadata_is_the_cluster():
    assert dataset([{"id": 1, "human": "a", "metadata": {"cluster": "x"}}]).cases[0].cluster == "x"


def test_an_object_with_a_label_is_one_raters():
    human = {"label": "a", "name": "Ana", "blind": False}
    found = dataset([{"id": 1, "human": human, "judge": {"score": 0.9, "verdict": "a", "tokens": 5, "reason": "why"}}])
    assert [(*label[2:5], label.blind) for label in found.labels] == [
        ("human", "a", "", False),
        ("judge", "a", "why", True),
    ]


def test_an_object_with_no_label_holds_raters_whatever_their_names():
    found = labels([{"id": 1, "human": {"annotator1": "a", "reviewer": "b"}}])
    assert [label[1] for label in found] == ["annotator1", "reviewer"]


def test_a_list_is_no_human_label():
    assert refusal([{"id": 1, "human": "a"}, {"id": 2, "human": ["a", "b"]}]).code == "nested_label"


def test_labels_inside_an_object_with_an_id_of_its_own_are_not_its_content():
    assert labels({"id": "run-7", "results": [{"id": 1, "human": "a"}]}) == [("1", "human", "human", "a")]
    assert dataset({"id": "c1", "transactions": [{"id": 1, "amount": 5}]}).cases[0].id == "c1"


def test_a_score_beside_a_judges_label_is_left_out():
    assert labels("id,judge_score,judge\n1,0.93,a\n") == [("1", "judge", "judge", "a")]


@pytest.mark.parametrize(
    "header", ["account_id", "Customer ID", "payment_system", "question", "response", "target", "category"]
)
def test_what_a_case_is_about_is_content(header):
    assert dataset(f"case_id,{header}\n1,words\n").cases[0].content == {header: "words"}


@pytest.mark.parametrize(
    "header", ["gpt4_score", "GPT-4o explanation", "expert_rating", "human_eval", "winner", "model_a_id", "best_system"]
)
def test_a_raters_other_columns_are_not_content(header):
    assert dataset(f"case_id,text,{header}\n1,words,planted\n").cases[0].content == {"text": "words"}


def test_labels_under_an_unknown_header_are_left_out_despite_a_few_failures():
    table = "id,text,bot\n0,words,ERROR\n" + "".join(f"{n},words,{'ab'[n % 2]}\n" for n in range(1, 20))
    assert dataset(table, scale="a,b").cases[1].content == {"text": "words"}


@pytest.mark.parametrize("others", ["truth,x", "human:ana,human:bo", "human,judge"])
def test_a_comment_is_never_kept_from_the_content_in_silence(others):
    found = dataset(f"id,comment,{others}\n1,words,a,b\n")
    assert "comment" in found.hidden or found.notes[0].code == "reasons_guessed"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(
            ("gb18030", words)
            for words in ("是 否", "通过 不通过", "对 错", "高 低", "正常 可疑", "合格 不合格", "A类 B类客户")
        ),
        *(("cp1252", words) for words in ("réussi échec", "aprovação não", "größer süß", "sí no", "godkänd underkänd")),
    ],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_short_file_in_an_older_encoding_keeps_its_labels(encoding, words, end):
    first, second = words.split()
    found = labels(f"case_id,rater,kind,label\nc0,ana,human,{first}\nc1,ana,human,{second}{end}".encode(encoding))
    assert [label[3] for label in found] == [first, second]


def score(**given):
    return {"name": "ok", "source": "ANNOTATION", "data_type": "NUMERIC", "value": 1, "trace_id": "t"} | given


def test_langfuse_observations_of_one_trace_are_a_cluster():
    found = dataset([score(id="a", observation_id="o1"), score(id="b", observation_id="o2")])
    assert [(case.id, case.cluster) for case in found.cases] == [("o1", "t"), ("o2", "t")]


def test_a_langfuse_score_that_was_exported_twice_is_one_vote():
    found = dataset([score(id="a"), score(id="a"), score(id="b", value=0)])
    assert [label.label for label in found.labels if not label.superseded] == ["1", "0"]


def test_a_cluster_in_another_tools_metadata_joins_its_cases():
    about = {"metadata": {"cluster": "x"}}
    inspect = {"version": 2, "eval": {"model": "m"}, "samples": [{"id": n, "input": "words"} | about for n in (1, 2)]}
    promptfoo = {"results": {"results": [{"vars": {"id": n}, "testCase": about} for n in (1, 2)]}}
    for document in (inspect, promptfoo):
        assert [case.cluster for case in dataset(document).cases] == ["x", "x"]


def test_a_label_whose_reason_is_the_judges_error_is_no_label():
    table = "id,judge,reason\n1,fail,API error: 401\n2,fail,Error in the sum\n3,fail,API errors were not handled\n"
    assert [label[0] for label in labels(table)] == ["2", "3"]


def test_a_files_role_goes_before_a_kind_column_with_one_side():
    one, own = "id,rater,kind,label\n1,q,human,a\n", {"file1": FileOptions(kind="judge")}
    assert [label[2] for label in labels(one, files=own)] == ["judge"]
    assert [label[2] for label in labels(one + "1,r,judge,a\n", files=own)] == ["human", "judge"]


@pytest.mark.parametrize("header", ["annotator", "rater"])
def test_a_judge_among_the_raters_is_not_taken_for_a_person(header):
    table = f"id,{header},label\n1,ana,a\n1,GPT-4,b\n"
    assert refusal(table).code == "judge_among_people"
    assert labels(table, judge_raters=("gpt-4",)) == [("1", "GPT-4", "judge", "b"), ("1", "ana", "human", "a")]
    assert {label[2] for label in labels(table, kind="human")} == {"human"}
    assert refusal(table, judge_raters=("gpt-5",)).code == "no_such_rater"
