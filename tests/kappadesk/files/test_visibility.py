"""What annotators see. The labels here are simulated."""

import json
import random

import pytest

from kappadesk.files import FileError
from kappadesk.files.visibility import predicts
from tests.kappadesk.files.reading import dataset

DRAW = random.Random(0)
ANSWERS = DRAW.choices(["pass", "fail"], k=80)
NOISE = [DRAW.randrange(10_000) for _ in ANSWERS]


def rows(**columns):
    return [
        {"id": n, "text": f"Case number {n}"} | {name: values[n] for name, values in columns.items()}
        for n in range(len(ANSWERS))
    ]


@pytest.mark.parametrize(
    "header", ["bot_result", "pandalm_reason", "gradingResult", "模型评分", "GPT-4", "qwen3_thoughts"]
)
def test_a_header_that_names_a_rater_a_reason_or_a_result_hides_even_prose(header):
    labels = [{"id": 0, "judge:qwen3": "pass"}]
    assert dataset(rows(**{header: [f"Some words on {n}" for n in NOISE]}), labels).shown == ["text"]


def test_a_banks_chinese_headers_are_read_and_none_of_its_answers_is_shown():
    found = dataset(
        "预警编号,交易摘要,洗钱类型,模型结论,人工结论\nY1,连续五日存入现金,拆分交易,可疑,可疑\nY2,工资代发及消费,,正常,正常\n"
    )
    assert (found.shown, found.hidden) == (["交易摘要"], [])
    assert {label[:3] for label in found.labels} >= {("Y1", "模型结论", "judge"), ("Y2", "人工结论", "human")}


def test_beside_a_judges_labels_only_prose_and_tables_are_shown():
    table = [[{"from": "a", "to": "b", "amount": n}] for n in NOISE]
    found = dataset(rows(amount=NOISE, risk=["High risk"] * 80, payments=table, judge=ANSWERS))
    assert (found.shown, found.hidden) == (["text", "payments"], ["amount", "risk"])
    assert dataset(rows(amount=NOISE, human=ANSWERS)).shown == ["text", "amount"]


LEAKS = {
    "a score": [round(DRAW.gauss(label == "pass", 0.2), 3) for label in ANSWERS],
    "a code": [{"pass": "甲", "fail": "乙"}[label] if n % 20 else "甲" for n, label in enumerate(ANSWERS)],
    "the label in a sentence": [f"Having read case {n} twice, I would say {label}." for n, label in enumerate(ANSWERS)],
    "a stock phrase": [f"This one looks {'fine' if label == 'pass' else 'odd'} to me" for label in ANSWERS],
    "a remark on failures": [f"The sum in line {n} is wrong" * (label == "fail") for n, label in enumerate(ANSWERS)],
}


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("kind", ["judge", "truth"])
def test_a_column_that_predicts_another_files_answers_is_hidden(leak, kind):
    found = dataset(rows(x=LEAKS[leak], amount=NOISE), [{"id": n, kind: label} for n, label in enumerate(ANSWERS)])
    assert (found.shown, [field.why for field in found.fields if not field.shown]) == (["text", "amount"], ["predicts"])


def test_noise_does_not_predict_even_in_a_sorted_file():
    draw = random.Random(3)
    columns = [[draw.randrange(size) for _ in ANSWERS] for size in (2, 5, 1000) for _ in range(100)]
    assert sum(predicts(column, sorted(ANSWERS)) for column in columns) <= 1


def test_an_answer_inside_a_cell_hides_the_field():
    found = dataset(rows(runs=[[{"first": {"winner": label}}] for label in ANSWERS]))
    assert found.hidden == ["runs"]


def test_a_transcript_between_a_human_and_an_assistant_is_shown():
    turns = [[{"human": f"Question {n}", "assistant": "An answer"}] for n in NOISE]
    assert dataset(rows(turns=turns, judge=ANSWERS)).shown == ["text", "turns"]


def test_copies_of_a_few_texts_are_still_shown():
    table = [{"id": n, "text": f"The same words, kind {n % 2}", "judge": "ab"[n % 2]} for n in range(60)]
    assert dataset(table).shown == ["text"]


def test_a_hidden_column_is_kept_and_can_be_chosen():
    table = rows(amount=NOISE, judge=ANSWERS)
    found = dataset(table)
    assert found.cases[0].content == {"text": "Case number 0"}
    assert found.whole_cases()[0].content == {"text": "Case number 0", "amount": NOISE[0]}
    assert dataset(table, columns={"amount": "content"}).shown == ["text", "amount"]
    assert dataset(table, columns={"amount": "ignore"}).whole_cases() == found.cases


def test_a_project_keeps_its_fields_but_an_answer_cannot_borrow_a_name():
    assert dataset(rows(amount=NOISE, judge=ANSWERS), shown=("amount",)).shown == ["text", "amount"]
    found = dataset(rows(output=ANSWERS, judge=ANSWERS), shown=("output",))
    assert "output" not in found.whole_cases()[0].content


def test_if_nothing_would_be_shown_it_asks():
    with pytest.raises(FileError) as caught:
        dataset("id,amount,truth\n1,9900,a\n2,50,b\n").check_shown()
    assert caught.value.code == "nothing_shown"
    assert not dataset("id,amount,truth\n1,9900,a\n2,50,b\n", columns={"amount": "hidden"}).nothing_shown


def test_a_batch_a_date_and_tags_describe_the_case_and_are_not_shown():
    table = "id,text,batch,date,tag:desk\n1,words,week 1,31/01/2027,north\n2,words,Week 1,01/02/2027,\n"
    found = dataset(table)
    assert [(case.batch, case.date, case.tags) for case in found.cases] == [
        ("week 1", "2027-01-31", (("desk", "north"),)),
        ("week 1", "2027-02-01", ()),
    ]
    assert (found.shown, dataset(table, shown=("date",)).shown) == (["text"], ["text", "date"])


def test_dates_that_could_be_read_two_ways_date_no_case():
    found = dataset("id,date\n1,01/02/2027\n")
    assert (found.cases[0].date, found.notes[0].code) == ("", "dates_unread")


REPLIES = {
    "a sentence": [f"Having read case {n} twice, my verdict is {label}." for n, label in enumerate(ANSWERS)],
    "a long text": [f"{'I read it. ' * 600}Of case {n}, my verdict is {label}." for n, label in enumerate(ANSWERS)],
    "JSON text": [json.dumps({"why": f"See line {n}", "result": label}) for n, label in enumerate(ANSWERS)],
    "a flag in an object": [{"why": f"See line {n}", "ok": label == "pass"} for n, label in enumerate(ANSWERS)],
    "a number deep in an object": [{"logits": {"top": DRAW.random() + 2 * (label == "pass")}} for label in ANSWERS],
}


@pytest.mark.parametrize("reply", REPLIES)
@pytest.mark.parametrize("header", ["response", "output", "details"])
def test_a_judges_whole_reply_is_hidden_under_any_header(reply, header):
    assert dataset(rows(**{header: REPLIES[reply]}, judge=ANSWERS)).shown == ["text"]


def test_a_response_that_only_happens_to_use_the_labels_words_is_shown():
    responses = [f"I think that you will {label} the exam" for label in reversed(ANSWERS)]
    assert dataset(rows(response=responses, judge=ANSWERS)).shown == ["text", "response"]


def test_a_raters_flags_and_notes_are_hidden_even_in_a_file_of_cases_alone():
    words = [f"Some words on {n}" for n in NOISE]
    answers = {"human_pass": NOISE, "ai_suggestion": ANSWERS, "manual_fit": NOISE, "analyst_notes": words}
    content = {"gpt4_reply": words, "clinical_note": words, "predicate_offence": ANSWERS, "model_answer": NOISE}
    found = dataset(rows(**answers, **content))
    assert (found.shown, found.hidden) == (["text", *content], list(answers))


@pytest.mark.parametrize("form", [list, json.dumps, str])
def test_an_empty_key_inside_a_transcript_is_no_answer(form):
    messages = [form([{"role": "assistant", "content": f"Reply {n}", "annotations": []}]) for n in NOISE]
    assert dataset(rows(messages=messages, judge=ANSWERS)).shown == ["text", "messages"]


def test_it_also_asks_when_a_header_hides_the_only_text():
    assert dataset([{"id": n, "customer_feedback": f"Parcel {n} came late"} for n in range(5)]).nothing_shown
    assert not dataset([{"id": n, "judge": "a", "confidence": n} for n in range(5)]).nothing_shown


def test_a_transactions_flag_stays_out_of_the_table_and_its_counterparty_stays_in():
    table = [
        {"id": n, "from": "a", "to": "b", "amount": step, "truth": label}
        | {"bank": f"B{n}-{step // 3}", "hit": int(step == 2 and label == "fail")}
        for n, label in enumerate(ANSWERS)
        for step in range(6)
    ]
    found = dataset(table)
    assert (list(found.cases[0].content["transactions"][0]), found.hidden) == (
        ["from", "to", "amount", "bank"],
        ["hit"],
    )


@pytest.mark.parametrize("day", ["3 Feb 2027", "03-FEB-2027 14:05", "February 3, 2027"])
def test_a_month_may_be_named(day):
    assert dataset([{"id": 1, "date": day}]).cases[0].date == "2027-02-03"
