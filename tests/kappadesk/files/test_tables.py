import csv
import io
import json

import openpyxl
import pytest

from kappadesk.files import File, Records, read
from tests.kappadesk.files.reading import dataset, labels

LONG = "case_id,rater,kind,label\n007,ana,human,pass\n007,qwen,judge,fail\n7,ana,human,fail\n"
EXPECTED = [("007", "ana", "human", "pass"), ("007", "qwen", "judge", "fail"), ("7", "ana", "human", "fail")]
RECORDS = list(csv.DictReader(io.StringIO(LONG)))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "bom": LONG.encode("utf-8-sig"),
    "utf-16": LONG.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": LONG.encode("utf-16-le"),
    "crlf": LONG.replace("\n", "\r\n"),
    "cr": LONG.replace("\n", "\r"),
    "semicolons": LONG.replace(",", ";"),
    "sep line": "sep=;\n" + LONG.replace(",", ";"),
    "title": "Labels, second round,,\nby Ana,,,\n\n" + LONG,
    "empty rows": LONG.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in LONG.splitlines()),
    "spaces": LONG.replace(",", " , "),
    "spaces before quotes": "".join(", ".join(f'"{c}"' for c in line.split(",")) + "\n" for line in LONG.split()),
    "headers": LONG.replace("case_id,rater,kind,label", "Case ID,RATER, Kind,ｌａｂｅｌ"),
    "labels": LONG.replace("human,pass", "Human,ＰＡＳＳ\xa0"),
    "joined files": LONG + LONG,
    "fenced": f"```csv\n{LONG}```\n",
    "fenced json": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "json": RECORDS,
    "wrapped json": {"version": 1, "labels": RECORDS},
    "json columns": {name: [record[name] for record in RECORDS] for name in RECORDS[0]},
    "json rows": [line.split(",") for line in LONG.split()],
    "jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "xlsx": workbook(About=[["Read me"]], Labels=[["Round 2"], [], *(line.split(",") for line in LONG.split())]),
    "xlsx from cell C3": workbook(Labels=[[], [], *([None, None, *line.split(",")] for line in LONG.split())]),
    "wide": "id,human:ana,judge:qwen\n007,pass,fail\n7,fail,\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(way):
    assert labels(SAVED[way], scale="pass,fail") == EXPECTED


def test_parsed_rows_read_like_a_file():
    assert sorted(label[:4] for label in read([Records("body", RECORDS)]).labels) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("客户分九次存入现金，每次都低于申报限额。", "gb18030"),
        ("Dépôts répétés à Besançon, d’environ 9 900 €", "cp1252"),
    ],
)
def test_older_encodings_are_read_and_noted(text, encoding):
    found = dataset(f'case_id,text\n1,"{text}"\n'.encode(encoding))
    assert found.cases[0].content == {"text": text}
    assert encoding in found.notes[0]


@pytest.mark.parametrize("text", ["Ã©Ã©Ã© \x1b[0m", "✓ ✗", "ＳＹＳＴＥＭ", "نعم لا"])
def test_utf_8_that_looks_garbled_is_still_utf_8(text):
    assert dataset(f"case_id,text\n1,{text}\n").cases[0].content == {"text": text}


def test_numbers_from_a_spreadsheet_are_whole_and_long_ids_survive():
    long_id = 12345678901234567890
    expected = [(str(long_id), "human", "human", "3"), (str(long_id), "judge", "judge", "3")]
    assert labels(f"id,human,judge\n{long_id},3.0,3\n") == expected
    assert labels([{"id": long_id, "human": 3.0, "judge": 3}]) == expected
    assert labels(workbook(A=[["id", "human", "judge"], [str(long_id), 3.0, 3]])) == expected


def test_a_row_of_totals_is_no_case_and_exponents_are_numbers():
    found = dataset("id,human,judge\n1,1.000e+00,2\n2,2.000e+00,2\nTotal,3,4\n")
    assert [label.label for label in found.labels] == ["1", "2", "2", "2"]
    assert found.notes[0].code == "totals_skipped"


def test_a_chinese_table_is_read_from_under_its_title_down_to_its_totals_and_signatures():
    rows = [[n, f"YJ{n}", "2026-10-01", f"客户分{n}笔存入现金", "可疑", "金额略低于报告标准"] for n in (1, 2)]
    header = ["序号", "预警编号", "预警日期", "交易情况描述", "模型判定", "模型理由"]
    foot = [["合计", 2], ["注：均为模拟。"], ["制表人：甲", None, "复核人：乙"]]
    found = dataset(workbook(A=[["预警样本"], header, *rows, *foot]), scale="可疑,正常")
    assert [(case.id, case.date) for case in found.cases] == [("YJ1", "2026-10-01"), ("YJ2", "2026-10-01")]
    assert [field.name for field in found.fields if field.shown] == ["交易情况描述"]
    assert [(label.label, label.reason) for label in found.labels] == [("可疑", "金额略低于报告标准")] * 2
    assert [note.code for note in found.notes] == ["titles_skipped", "foot_skipped", "foot_skipped", "totals_skipped"]


def test_a_last_case_whose_text_begins_like_a_remark_is_kept():
    assert len(dataset("id,text\n1,客户存入现金\n2,备注：已核实\n").cases) == 2


def test_a_typology_has_one_spelling():
    assert {case.typology for case in dataset("id,typology\n1,TBML\n2,tbml\n3,TBML\n").cases} == {"TBML"}


def test_a_very_long_cell_is_whole():
    assert dataset("case_id,text\n1," + "x" * 200_000).cases[0].content["text"] == "x" * 200_000


def test_tab_separated_text_may_hold_bare_quotes():
    assert dataset('id\ttext\n1\t"No," she said\n').cases[0].content == {"text": '"No," she said'}


def test_data_that_spells_headers_is_not_taken_for_the_header():
    assert [case.id for case in dataset("case_id,text\nid,human\n2,b\n").cases] == ["id", "2"]


@pytest.mark.parametrize(
    "header",
    [
        *("Truth", " ground truth", "HUMAN_LABEL", "judgeLabel", "Judge Reason", "reason", "Typology", "ＳＹＳＴＥＭ"),
        *("Task ID", "cluster", "id", "system_1", "alert_id", "is_sar", "gpt4_label", "model", "Rationale", "LaBeLs"),
    ],
)
def test_a_column_that_gives_the_answer_away_is_never_content(header):
    assert dataset(f"case_id,text,{header}\n1,words,planted\n").cases[0].content == {"text": "words"}


@pytest.mark.parametrize("header", ["answer", "model_output", "system_prompt", "human_message", "risk_score", "weight"])
def test_ordinary_columns_are_content(header):
    assert dataset(f"case_id,{header}\n1,words\n").cases[0].content == {header: "words"}


def test_labels_under_an_unknown_header_are_left_out_unless_declared():
    table = "id,text,gpt4\n" + "".join(f"{n},words,{'pass' if n % 2 else 'Fail'}\n" for n in range(6))
    found = dataset(table, scale="pass,fail")
    assert found.cases[0].content == {"text": "words"}
    assert found.hidden == ["gpt4"]
    assert dataset(table, scale="pass,fail", columns={"GPT4": "content"}).cases[0].content["gpt4"] == "Fail"
    assert labels(table, scale="pass,fail", columns={"gpt4": "judge"})[0] == ("0", "gpt4", "judge", "fail")


def test_the_long_form_keeps_what_is_about_the_case_and_drops_what_is_about_the_label():
    found = dataset("id,text,rater,kind,label,seconds,comment\n1,words,a,human,x,5,why\n1,words,b,human,y,9,\n")
    assert found.cases[0].content == {"text": "words"}
    assert [label.reason for label in found.labels] == ["why", ""]


def test_truth_and_reasons_in_the_wide_form():
    found = dataset("id,truth,human_label,judge_label,judge_reason\n1,a,b,a,because\n")
    assert [label[1:5] for label in found.labels] == [
        ("truth", "truth", "a", ""),
        ("human", "human", "b", ""),
        ("judge", "judge", "a", "because"),
    ]


def test_the_scale_is_the_human_and_truth_labels_and_a_judges_others_are_invented():
    found = dataset("id,human,judge\n1,10,Maybe\n2,9,maybe\n3,2,unknown\n4,Can't tell,2\n", ordinal=True)
    assert (found.scale.labels, found.scale.ordinal) == (("2", "9", "10"), True)
    assert [label.label for label in found.labels] == ["10", "9", "2", "unknown", "maybe", "maybe", "unknown", "2"]


def test_stray_spellings_can_be_mapped_or_left_out():
    found = labels("id,human\n1,OK\n2,?\n", scale="pass,fail", spellings={"ok": "Pass", "?": ""})
    assert found == [("1", "human", "human", "pass")]


def test_one_rater_in_two_spellings_votes_once():
    assert labels("id,rater,kind,label\n1,Ana,human,a\n1,ana ,human,a\n") == [("1", "ana", "human", "a")]


def test_harness_files():
    predictions = [{"case_id": "t1", "predicted_typology": "fail", "reason": "why"}]
    found = dataset(
        {"t1": "pass", "t2": "unknown", "t3": "fail"}, File("runs/qwen3.json", json.dumps(predictions).encode())
    )
    assert [label[:5] for label in found.labels] == [
        ("t1", "human", "human", "pass", ""),
        ("t2", "human", "human", "unknown", ""),
        ("t3", "human", "human", "fail", ""),
        ("t1", "qwen3", "judge", "fail", "why"),
    ]


def test_made_ids_follow_the_content_not_the_order():
    first, second = (dataset(text, make_ids=True).cases for text in ("text\na\nb\n", "text\nb\na\n"))
    assert first == second[::-1]


def test_sheets_of_cases_and_labels_are_read_together():
    found = dataset(workbook(Cases=[["id", "text"], [1, "words"]], Labels=[["id", "human"], [1, True]]))
    assert (found.cases[0][:2], found.labels[0].label) == (("1", {"text": "words"}), "true")


def test_text_that_no_database_stores_is_replaced_and_noted():
    found = dataset('{"id": 1, "text": "a\\u0000b\\ud83d", "x": NaN}')
    assert found.cases[0].content == {"text": "a\ufffdb\ufffd"}
    assert "replaced" in found.notes[0]


@pytest.mark.parametrize("name", ["pandalm-pairwise", "devai-agents", "trec-rag-deepseek-qwen"])
def test_public_data_reads_as_the_csv_module_reads_it(shared, name):
    folder = shared / "data" / name
    with (folder / "labels.csv").open(newline="") as file:
        expected = [tuple(row[:4]) for row in csv.reader(file)][1:]
    assert [label[:4] for label in read([folder / "cases.csv", folder / "labels.csv"]).labels] == expected
