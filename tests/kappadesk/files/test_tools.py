import io
import json

import pytest

from kappadesk.files import read
from kappadesk.files.packages import zipfile
from tests.kappadesk.files.reading import dataset, labels, refusal


def choice(value, question="verdict"):
    return {"from_name": question, "type": "choices", "value": {"choices": value.split()}}


def task(case_id, *annotations, predictions=()):
    return {"id": 99, "data": {"id": case_id, "text": "words"}, "annotations": annotations, "predictions": predictions}


def test_label_studio_annotations_predictions_skips_and_blindness():
    prediction = {"id": 5, "model_version": "qwen", "result": [choice("pass")]}
    note = {"from_name": "note", "type": "textarea", "value": {"text": ["why"]}}
    found = dataset(
        [
            task(
                "a",
                {"completed_by": {"id": 1, "email": "a@example.com"}, "result": [note, choice("fail")]},
                predictions=[prediction],
            ),
            task(
                "b",
                {"completed_by": 2, "result": [choice("pass")], "parent_prediction": 5, "prediction": prediction},
                predictions=[5],
            ),
            task("c", {"completed_by": 2, "result": [choice("pass")], "was_cancelled": True}, predictions=[6]),
        ]
    )
    assert [label[:6] for label in found.labels] == [
        ("a", "a@example.com", "human", "fail", "why", True),
        ("a", "qwen", "judge", "pass", "", True),
        ("b", "user-2", "human", "pass", "", False),
        ("b", "qwen", "judge", "pass", "", True),
    ]
    assert [case[:2] for case in found.cases] == [(name, {"text": "words"}) for name in "abc"]
    assert {note.code: note.values for note in found.notes}["predictions_by_id"] == {"count": 1}


def test_label_studio_questions_are_never_mixed():
    tasks = [task("a", {"completed_by": 1, "result": [choice("rude", "tone"), choice("pass")]})]
    assert {one.name: [x.label for x in one.labels] for one in dataset(tasks).criteria} == {
        "tone": ["rude"],
        "verdict": ["pass"],
    }
    assert labels(tasks, question="verdict") == [("a", "user-1", "human", "pass")]
    assert "task 1: One answer holds several" in str(refusal([task("a", {"result": [choice("pass fail")]})]))


def sample(name, value, epoch=1, **score):
    output = {"choices": [{"message": {"content": [{"type": "text", "text": "Paris"}]}}]}
    scores = {"model_graded_qa": {"value": value} | score, "includes": {"value": "C"}}
    return {
        "id": name,
        "epoch": epoch,
        "input": "attachment://h",
        "attachments": {"h": "Capital?"},
        "output": output,
        "scores": scores,
    }


def log(*samples, model="m1"):
    return {"version": 2, "status": "success", "eval": {"task": "qa", "model": model}, "samples": samples}


def test_inspect_grades_meet_peoples_words_and_failures_are_no_label():
    unread = sample(4, "I", explanation="Grade not found in model output: hm")
    found = dataset(log(sample(1, "C"), sample(2, "I"), sample(3, float("nan")), unread), {"1": "pass", "2": "fail"})
    assert [label[:4] for label in found.labels if label.kind == "judge"] == [
        ("1", "model_graded_qa", "judge", "pass"),
        ("2", "model_graded_qa", "judge", "fail"),
    ]
    assert found.cases[0].content == {"input": "Capital?", "output": "Paris"}


def test_inspect_epochs_of_a_zstd_log_form_a_cluster():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_ZSTANDARD) as package:
        package.writestr("header.json", json.dumps(log()))
        for epoch in (1, 2):
            package.writestr(f"samples/q_epoch_{epoch}.json", json.dumps(sample("q", "C", epoch)))
    assert [(case.id, case.cluster) for case in dataset(packed.getvalue()).cases] == [("q#1", "q"), ("q#2", "q")]


def test_inspect_logs_of_two_models_pair_on_the_sample():
    cases = dataset(log(sample(1, "C")), log(sample(1, "I"), model="m2")).cases
    assert [(case.id, case.system, case.task_id) for case in cases] == [("m1:1", "m1", "1"), ("m2:1", "m2", "1")]


def test_an_edited_inspect_score_is_a_persons_and_not_blind():
    history = [{"value": "C"}, {"value": "I", "provenance": {"author": "ana"}}]
    found = dataset(log(sample(1, "I", history=history)), scale="pass,fail").labels
    assert [(x.rater, x.label, x.blind) for x in found] == [("model_graded_qa", "pass", True), ("ana", "fail", False)]


def result(test, arm, passed, **component):
    graded = {"assertion": {"type": "llm-rubric"}, "pass": passed, "reason": "why"} | component
    return {
        "testIdx": test,
        "promptIdx": arm,
        "provider": {"id": "echo", "config": {"apiKey": "planted"}},
        "prompt": {"raw": f"prompt {arm}"},
        "vars": {"id": f"t{test}", "city": "Paris"},
        "response": {"output": "Bonjour"},
        "success": False,
        "gradingResult": {"componentResults": [{"assertion": {"type": "contains"}, "pass": False}, graded]},
    }


def test_promptfoo_reads_the_graded_assertion_and_hides_the_arm():
    rows = [result(1, 0, False, metadata={"graderError": True}), result(0, 1, False), result(0, 0, True)]
    found = dataset({"results": {"results": rows}})
    assert [(x.case_id, x.label) for x in found.labels] == [("echo/prompt-1:t0", "pass"), ("echo/prompt-2:t0", "fail")]
    assert [case.task_id for case in found.cases] == ["t0", "t0", "t1"]
    assert found.cases[0].content == {"city": "Paris", "output": "Bonjour"}
    assert "planted" not in repr(found)


LANGFUSE = {
    "page": "id,traceId,source,name,dataType,value,stringValue,userId,authorUserName\n"
    "s1,t,ANNOTATION,q,CATEGORICAL,0,good,customer,ana\ns2,t,EVAL,q,CATEGORICAL,0,bad,customer,\n",
    "api 2": {
        "data": [
            {
                "id": "s",
                "traceId": "t",
                "source": s,
                "name": "q",
                "dataType": "CATEGORICAL",
                "value": 0,
                "stringValue": v,
                "authorUserId": "ana",
            }
            for s, v in (("ANNOTATION", "good"), ("EVAL", "bad"))
        ],
        "meta": {"page": 1},
    },
    "api 3": {
        "data": [
            {
                "subject": {"kind": "trace", "id": "t"},
                "source": s,
                "name": "q",
                "dataType": "CATEGORICAL",
                "value": v,
                "authorUserId": "ana",
            }
            for s, v in (("ANNOTATION", "good"), ("EVAL", "bad"))
        ],
        "meta": {"cursor": None},
    },
}


@pytest.mark.parametrize("route", LANGFUSE)
def test_langfuse_scores_with_their_traces(route):
    traces = "id,timestamp,tags,release,input,output,q\nt,2027,,,Hi,Hello,planted\n"
    found = dataset(LANGFUSE[route], traces)
    assert [label[:4] for label in found.labels] == [("t", "ana", "human", "good"), ("t", "q", "judge", "bad")]
    assert found.cases[0].content == {"input": "Hi", "output": "Hello"}


def test_langfuse_scores_from_the_api_may_be_anyones():
    blob = "id,trace_id,source,name,data_type,value,string_value\ns,t,API,q,BOOLEAN,1,True\n"
    assert "row 2: A score from “API” may be" in str(refusal(blob))
    assert labels(blob, kind="judge", scale="pass,fail") == [("t", "q", "judge", "pass")]


TRANSACTIONS = (
    "tran_id,orig_acct,bene_acct,tx_type,base_amt,tran_timestamp,is_sar,alert_id\n"
    "1,1,2,TRANSFER,90.5,2017-01-01T00:00:00Z,True,777\n2,2,1,TRANSFER,80,2017-01-02T00:00:00Z,True,777\n"
) + "".join(f"{n},{n + 10},1,TRANSFER,5,2017-01-03T00:00:00Z,False,-1\n" for n in range(3, 30))
ALERT_ACCOUNTS = "alert_id,alert_type,acct_id,is_sar\n777,cycle,1,True\n777,cycle,13,True\n"


def test_amlsim_alerts_and_normal_accounts_have_one_shape_and_no_answer():
    found = dataset(TRANSACTIONS, ALERT_ACCOUNTS, normal_accounts=100)
    assert [label.label for label in found.labels] == ["cycle", *["normal"] * 26]
    assert all(label.kind == "truth" and label.simulated for label in found.labels)
    assert [t["amount"] for t in found.cases[0].content["transactions"]] == ["90.5", "80"]
    assert {tuple(t) for case in found.cases for t in case.content["transactions"]} == {
        ("date", "from", "to", "type", "amount")
    }
    assert not any(word in repr([case.content for case in found.cases]) for word in ("777", "cycle", "True", "sar"))


def test_the_amlsim_sample_depends_on_the_seed_alone():
    head, *rows = TRANSACTIONS.splitlines()

    def chosen(text, seed):
        return [case.id for case in dataset(text, ALERT_ACCOUNTS, normal_accounts=5, sample_seed=seed).cases]

    assert chosen(TRANSACTIONS, 0) == chosen("\n".join([head, *rows[::-1]]), 0) != chosen(TRANSACTIONS, 1)
    assert "together with" in str(refusal(TRANSACTIONS))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("inspect/*.eval", ["C"]),
        ("inspect/*.json", ["C"]),
        ("label-studio/sentiment*", ["Positive"]),
        ("amlsim/old/*.csv", ["cycle", "normal"]),
    ],
)
def test_the_tools_own_samples(shared, pattern, expected):
    found = read(sorted((shared / "formats").glob(pattern)))
    assert [label.label for label in found.labels] == expected
    assert all(case.content for case in found.cases)


def test_each_part_of_an_inspect_score_is_a_criterion_beside_the_graders():
    scores = {"model_graded_qa": {"value": "C"}, "model_graded_qa1": {"value": "I"}}
    scores["rubric"] = {"value": {"faithful": "C", "safe": "I"}}
    document = log(sample(1, "C") | {"scores": scores})
    document["eval"]["scorers"] = [{"name": "model_graded_qa", "options": {"instructions": text}} for text in "ab"]
    found = dataset(document, "id,criterion,human\n1,faithful,pass\n1,safe,fail\n")
    raters = {one.name: [label.rater for label in one.labels] for one in found.criteria}
    assert raters == {
        "model_graded_qa": ["model_graded_qa", "model_graded_qa1"],
        "faithful": ["rubric.faithful", "human"],
        "safe": ["rubric.safe", "human"],
    }
    assert "graders_differ" in {note.code for note in found.notes}
