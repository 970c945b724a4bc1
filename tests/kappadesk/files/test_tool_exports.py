"""Each form in which a tool exports: what counts, what is said, and that no answer is shown."""

import csv
import gzip
import io
import json

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from kappadesk.files import repair
from kappadesk.files.options import FileOptions, Options
from tests.kappadesk.files.reading import dataset, files, labels, notes, refusal
from tests.kappadesk.files.test_tools import choice, log, result, sample, task

PLANTED = "the planted words of a grader"


def as_text(value):
    return json.dumps(value) if isinstance(value, list | tuple | dict) else None if value is None else str(value)


def as_lines(rows):
    return "\n".join(map(json.dumps, rows))


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), dict.fromkeys(key for row in rows for key in row))
    writer.writeheader()
    writer.writerows({key: as_text(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def as_parquet(rows):
    keys = dict.fromkeys(key for row in rows for key in row)
    table = {key: Array([as_text(row.get(key)) for row in rows], DataType.string()) for key in keys}
    write_parquet(Table.from_pydict(table), data := io.BytesIO())
    return data.getvalue()


FORMS = {
    "json": json.dumps,
    "jsonl": as_lines,
    "csv": as_csv,
    "jsonl.gz": lambda rows: gzip.compress(as_lines(rows).encode()),
    "csv.gz": lambda rows: gzip.compress(as_csv(rows).encode()),
    "parquet": as_parquet,
}
every_form = pytest.mark.parametrize("write", FORMS.values(), ids=FORMS)


def shown(found):
    return {case.id: case.content for case in found.cases}


def annotation(value, **about):
    return {"completed_by": 1, "was_cancelled": False, "result": [choice(value)]} | about


@every_form
def test_label_studio_tasks_read_alike_in_every_form(write):
    note = {"from_name": "why", "type": "textarea", "value": {"text": [PLANTED]}}
    prediction = {"model_version": "qwen", "score": 0.9, "result": [choice("fail"), note]}
    tasks = [task(name, annotation("pass"), predictions=[prediction]) for name in "ab"]
    tasks[0]["data"]["toxicity"] = 0.9
    found = dataset(write(tasks))
    assert shown(found) == {"a": {"text": "words"}, "b": {"text": "words"}}
    assert [label[1:4] for label in found.labels] == [("user-1", "human", "pass"), ("qwen", "judge", "fail")] * 2


@pytest.mark.parametrize(
    ("about", "blind"),
    [
        ({"result": [choice("pass") | {"origin": "manual"}]}, True),
        ({"result": [choice("pass") | {"origin": "prediction"}]}, False),
        ({"result": [choice("pass") | {"origin": "prediction-changed"}]}, False),
        ({"last_action": "fixed_and_accepted"}, False),
        ({"last_action": "propagated_annotation"}, False),
    ],
)
def test_an_annotation_that_began_as_another_answer_is_not_blind(about, blind):
    assert [label.blind for label in dataset([task("a", annotation("pass", **about))]).labels] == [blind]


def test_whoever_was_shown_a_prediction_is_not_blind_in_a_later_annotation():
    prefilled = annotation("pass", parent_prediction=4, created_at="1")
    assert not any(label.blind for label in dataset([task("a", prefilled, annotation("pass", created_at="2"))]).labels)


def test_a_rejected_annotation_is_accounted_for_and_a_draft_leaves_no_trace():
    tasks = [
        task("a", annotation("pass", last_action="rejected")),
        task("b", annotation("pass", reviews=[{"accepted": False}])),
        task("c", annotation("fail", reviews=[{"accepted": False}], last_action="updated")),
        task("d") | {"drafts": [annotation("pass")]},
    ]
    found = dataset(tasks)
    assert [(label.case_id, label.superseded) for label in found.labels] == [("a", True), ("b", True), ("c", False)]
    assert {note.code: note.values["count"] for note in found.notes} == {"drafts": 1, "rejected": 2}


def test_the_files_of_label_studios_storage_are_one_export():
    stored = [
        annotation(value, completed_by=user, created_at=day, task={"id": 7, "data": {"text": "words"}})
        for value, user, day in (("pass", 1, "2"), ("fail", 1, "1"), ("fail", 2, "1"))
    ]
    found = dataset(*stored)
    assert shown(found) == {"7": {"text": "words"}}
    assert [(x.rater, x.label) for x in found.labels if not x.superseded] == [("user-2", "fail"), ("user-1", "pass")]


def test_a_page_of_label_studios_api_is_read_and_says_that_it_is_a_part():
    page = {"total": 50, "tasks": [task("a", annotation("pass"))]}
    assert labels(page) == [("a", "user-1", "human", "pass")]
    assert notes(page)["part_of_export"].values == {"count": 1, "total": 50}


def test_annotations_of_regions_give_no_label_and_say_so():
    spans = {"from_name": "names", "type": "labels", "value": {"labels": ["PER"]}}
    assert "no_tool_labels" in notes([task("a", annotation("", result=[spans]))])


def test_a_taxonomys_choice_is_its_path():
    path = {"from_name": "kind", "type": "taxonomy", "value": {"taxonomy": [["fraud", "card"]]}}
    assert labels([task("a", annotation("", result=[path]))]) == [("a", "user-1", "human", "fraud > card")]


@every_form
def test_label_studios_flat_export_shows_no_answer_whatever_its_name(write):
    about = {"annotator": "ana", "annotation_id": 3, "lead_time": 2.5, "created_at": "2027-01-01T10:00:00Z"}
    rows = [{"id": n, "text": f"case {n}", "mood": "sad", "answer": f"{PLANTED} {n}" * 2} | about for n in (1, 2)]
    for options in ({}, {"columns": {"mood": "human"}}):
        assert refusal(write(rows), **options).code == "blindness_unknown"
        found = dataset(write(rows), no_predictions=True, **options)
        assert shown(found) == {"1": {"text": "case 1"}, "2": {"text": "case 2"}}
        assert [label[1:4] for label in found.labels] == [("ana", "human", "sad")] * 2
    marked = dataset(write([row | {"blind": row["id"] == 1} for row in rows]))
    assert [label.blind for label in marked.labels] == [True, False]
    assert refusal(write([row | {"tone": "rude"} for row in rows])).values["choices"] == ["mood", "tone"]


def graded(test, kind, passed, reason, **more):
    return result(test, 0, passed, assertion={"type": kind, "value": "Is polite"}, reason=reason, **more)


@every_form
def test_promptfoo_results_read_alike_in_every_form(write):
    rows = [graded(0, "llm-rubric", True, PLANTED), graded(1, "llm-rubric", False, PLANTED)]
    rows[1]["gradingResult"]["componentResults"][1]["metadata"] = {"renderedAssertionValue": "Is French"}
    found = dataset(write(rows))
    assert found.labels == dataset({"results": {"results": rows}}).labels
    assert [label.label for label in found.labels] == ["pass", "fail"]
    own = {"city": "Paris", "prompt": "prompt 0", "output": "Bonjour"}
    assert shown(found) == {"t0": own | {"rubric": "Is polite"}, "t1": own | {"rubric": "Is French"}}


@pytest.mark.parametrize(
    ("kind", "passed", "reason", "label"),
    [
        ("factuality", False, "API error: 401 key refused", None),
        ("factuality", False, "No output", None),
        ("factuality", False, "The answer contradicts the expert.", "fail"),
        ("llm-rubric", False, "No output was given in French.", "fail"),
        ("llm-rubric", False, "Could not extract JSON from llm-rubric response", None),
        ("model-graded-closedqa", False, "socket hang up", None),
        ("model-graded-closedqa", False, "The submission does not meet the criterion:\nN", "fail"),
        ("not-model-graded-closedqa", True, "socket hang up", None),
        ("context-recall", False, "quota used up", None),
        ("context-recall", False, "Recall 0.20 is < 0.5", "fail"),
        ("moderation", False, "Moderation API error: 500", None),
    ],
)
def test_a_promptfoo_graders_error_is_no_label_though_it_is_not_flagged(kind, passed, reason, label):
    found = dataset(graded(0, kind, passed, reason))
    assert [one.label for one in found.labels] == [label] * bool(label)
    assert ("grader_failed" in {note.code for note in found.notes}) == (label is None)


def test_a_factuality_grading_that_used_no_tokens_where_others_did_is_an_error():
    rows = [graded(0, "factuality", False, "It differs.", tokensUsed={"total": 9}), graded(1, "factuality", False, "?")]
    assert labels(rows) == [("t0", "factuality", "judge", "fail")]


def test_promptfoo_results_that_fall_short_of_their_count_say_so():
    summary = {"results": [result(0, 0, True)], "prompts": [{"raw": "x"}], "stats": {"successes": 2, "failures": 1}}
    assert notes(summary)["part_of_export"].values == {"count": 1, "total": 3}


def test_a_tests_variable_is_not_offered_as_the_labels_of_a_grader_that_was_down():
    rows = [graded(n, "factuality", False, "API error: 401") | {"vars": {"id": n, "query": f"q{n}"}} for n in (0, 1)]
    assert repair.suggest(files(rows), Options(), pairs=True) is None


def test_a_field_that_no_case_has_is_not_listed_as_shown():
    assert dataset(log(sample(1, "C"))).shown == ["input", "output"]


def test_promptfoos_table_shows_the_output_alone():
    table = (
        "id,query,[gpt-5] {{query}},Status,Score,Named Scores,Metric: tone,Grader Reason,Comment,human\n"
        f"a,Say hello,Hello,PASS,1.00,,1,{PLANTED},{PLANTED},pass\nb,Say bye,Bye,FAIL,0.00,,0,API error: 401,,fail\n"
    )
    assert shown(dataset(table))["a"] == {"query": "Say hello", "output": "Hello"}
    assert "results_joined" in notes(table)
    assert [x for x in labels(table, columns={"Status": "judge"}) if x[2] == "judge"] == [
        ("a", "Status", "judge", "pass")
    ]
    moved = f"id,Grader Reason,Status,Score,Named Scores\na,{PLANTED},PASS,1,\n"
    assert shown(dataset(moved)) == {"a": {}}
    older = f"id,query,[gpt-5] p\na,Say hello,[PASS] (1.00) Hello\nb,Say bye,[FAIL] (0.00) {PLANTED}\n"
    assert shown(dataset(older))["b"] == {"query": "Say bye"}


@every_form
def test_inspect_samples_without_their_log_show_no_score(write):
    rows = [sample(n, "C", explanation=PLANTED) | {"target": "Paris", "choices": ["Paris", "Rome"]} for n in (1, 2)]
    found = dataset(write(rows))
    assert shown(found)["1"] == {
        "input": "Capital?",
        "choices": "A) Paris\nB) Rome",
        "output": "Paris",
        "target": "Paris",
    }
    assert [label.label for label in found.labels] == ["C", "C"]


def test_inspects_data_frame_shows_no_score():
    frame = f"sample_id,eval_id,id,epoch,input,score_includes,score_mine_answer\nu,e,1,1,Capital?,C,{PLANTED}\n"
    assert shown(dataset(frame)) == {"1": {"input": "Capital?"}}


def test_a_score_that_a_person_added_in_inspect_is_theirs():
    def added(value):
        return {"value": value, "history": [{"value": value, "provenance": {"author": "ana"}}]}

    one = sample(1, "C")
    one["scores"] |= {"review": added("I"), "tone": added(4)}
    found = dataset(log(one), scale="pass,fail").labels
    assert [(*x[1:4], x.blind) for x in found] == [
        ("model_graded_qa", "judge", "pass", True),
        ("ana", "human", "fail", False),
    ]
    assert labels(log(one), question="tone") == [("1", "ana", "human", "4")]


@pytest.mark.parametrize(
    ("options", "roles", "model"),
    [
        ({}, None, "m1"),
        ({}, {"grader": [{"model": "g2"}, {"model": "g1"}]}, "g1, g2"),
        ({"model_role": "judge"}, {"judge": {"model": "big"}, "grader": {"model": "g"}}, "big"),
        ({"model": ["a", "b"]}, {"grader": {"model": "g"}}, "a, b"),
    ],
)
def test_inspects_judge_is_the_grader(options, roles, model):
    document = log(sample(1, "C"))
    document["eval"] |= {"scorers": [{"name": "model_graded_qa", "options": options}], "model_roles": roles}
    assert [label.model for label in dataset(document).labels] == [model]


def test_the_model_that_an_inspect_scorer_called_goes_before_its_settings():
    events = [
        {"event": "model", "model": "m1", "span_id": "solver"},
        {"event": "span_begin", "type": "scorer", "name": "model_graded_qa", "id": "s"},
        {"event": "model", "model": "called", "span_id": "s"},
    ]
    assert [label.model for label in dataset(log(sample(1, "C") | {"events": events})).labels] == ["called"]


def test_invalidated_failed_and_missing_inspect_samples_do_not_count():
    invalid = sample(1, "C") | {"invalidation": {"author": "ana"}}
    document = log(invalid, sample(2, "I", reason="grader_failed"), sample(3, "I")) | {"results": {"total_samples": 9}}
    found = dataset(document)
    assert (list(shown(found)), [label.case_id for label in found.labels]) == (["2", "3"], ["3"])
    assert {"invalidated", "grader_failed", "part_of_export"} <= {note.code for note in found.notes}
    assert refusal(log(invalid)).code == "all_invalidated"


def score(trace, source, value, observation=None, **more):
    names = {"id": f"{trace}{source}{value}{observation}", "trace_id": trace, "observation_id": observation}
    given = {"name": "ok", "source": source, "data_type": "CATEGORICAL", "value": 0, "string_value": value}
    return names | given | {"comment": PLANTED, "timestamp": "2027-01-01 10:00:00"} | more


def observation(name, trace, **more):
    about = {"start_time": "2027-01-01 10:00:00", "type": "GENERATION", "parent_observation_id": None}
    return (
        {"id": name, "trace_id": trace, "input": f"to {name}", "output": f"from {name}", "ok": [PLANTED]} | about | more
    )


@every_form
def test_langfuse_scores_of_a_trace_and_of_its_one_scored_observation_pair(write):
    scores = [score("t1", "ANNOTATION", "pass"), score("t1", "EVAL", "fail", "o1"), score("t2", "EVAL", "pass", "o2")]
    observations = [
        observation("root", "t1"),
        observation("o1", "t1", parent_observation_id="root"),
        observation("o2", "t2"),
        observation("o3", "t3"),
        observation("call", "t4", environment="langfuse-llm-as-a-judge", output=PLANTED),
        observation("check", "t5", type="EVALUATOR", output=PLANTED),
    ]
    found = dataset(write(scores), write(observations))
    assert [(x.case_id, x.kind, x.label) for x in found.labels] == [
        ("t1", "human", "pass"),
        ("t1", "judge", "fail"),
        ("t2", "judge", "pass"),
    ]
    assert shown(found) == {f"t{n}": {"input": f"to o{n}", "output": f"from o{n}"} for n in (1, 2, 3)}


def test_langfuse_observations_alone_are_cases_in_their_traces_cluster():
    found = dataset([observation("o1", "t"), observation("o2", "t")])
    assert [(x.id, x.cluster, list(x.content)) for x in found.cases] == [
        (o, "t", ["input", "output"]) for o in ("o1", "o2")
    ]


def test_a_trace_with_several_scored_observations_is_not_paired():
    scores = [score("t", "ANNOTATION", "pass"), score("t", "EVAL", "pass", "o1"), score("t", "EVAL", "fail", "o2")]
    assert [label[0] for label in labels(scores)] == ["o1", "o2", "t"]
    assert notes(scores)["scores_unpaired"].values == {"count": 1}


@pytest.mark.parametrize("source", ["EVAL", "ANNOTATION"])
def test_two_langfuse_scores_by_one_rater_are_a_question(source):
    late = score("t", source, "fail", author_user_id="ana", timestamp="2027-01-02 10:00:00")
    pages = [late], [score("t", source, "pass", author_user_id="ana")]
    error = refusal(*pages)
    assert (error.code, error.flags) == ("several_scores", "--keep first|last")
    assert [[x[3] for x in labels(*pages, keep=keep)] for keep in ("first", "last")] == [["pass"], ["fail"]]


def test_a_langfuse_score_that_was_edited_between_two_exports_counts_as_edited():
    before = score("t", "ANNOTATION", "pass", updated_at="2027-01-01 10:00:00")
    after = before | {"string_value": "fail", "updated_at": "2027-01-02 10:00:00"}
    assert labels([after], [before]) == [("t", "annotator-1", "human", "fail")]


def test_langfuse_scores_from_the_api_take_their_files_role():
    roles = {"file1": FileOptions(kind="judge")}
    assert labels([score("t", "API", "pass")], files=roles) == [("t", "ok", "judge", "pass")]


def test_langfuse_scores_that_are_only_text_say_so():
    assert "no_tool_labels" in notes([score("t", "EVAL", "words", data_type="TEXT")], [observation("o", "t")])
