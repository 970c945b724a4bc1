"""Files as their authors saved them. The labels here are simulated."""

import gzip
import hashlib
import io
import json

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from kappadesk.domain.scale import Scale
from kappadesk.files import FileError, FileOptions, Options, limits
from kappadesk.files.preview import preview
from tests.kappadesk.files.reading import dataset, files, labels, named, notes, refusal
from tests.kappadesk.files.test_tables import workbook

PEOPLE, JUDGE = ["a", "b", "a", "b"], ["a", "b", "b", "b"]
ROWS = [{"id": f"c{n}", "human": h, "judge": j} for n, (h, j) in enumerate(zip(PEOPLE, JUDGE, strict=True))]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
IDS = [row["id"] for row in ROWS]


def sides(*contents, **options):
    """People's labels and the judge's, by case."""
    found = labels(*contents, **options)
    assert len({label[0] for label in found}) == len(PEOPLE)
    return tuple([label[3] for label in found if label[2] == kind] for kind in ("human", "judge"))


def parquet(**columns):
    write_parquet(Table.from_pydict(columns), saved := io.BytesIO())
    return saved.getvalue()


def texts(values):
    return Array(values, DataType.string())


SHAPES = {
    "gzip": (gzip.compress(LINES.encode()), {}),
    "parquet": (parquet(id=texts(IDS), human=texts(PEOPLE), judge=texts(JUDGE)), {}),
    "by column": ({"keys": IDS, "human_scores": PEOPLE, "per_judge_scores": {"bot": JUDGE}, "seed": 1}, {}),
    "by column and index": ({name: {str(n): row[name] for n, row in enumerate(ROWS)} for name in ROWS[0]}, {}),
    "split": ({"columns": list(ROWS[0]), "index": [0, 1, 2, 3], "data": [list(row.values()) for row in ROWS]}, {}),
    "by case": ({row["id"]: {"human": row["human"], "judge": row["judge"]} for row in ROWS}, {}),
    "trace ids": (LINES.replace('"id"', '"trace_id"'), {}),
    "a path": (
        [{"idx": row["id"], "label": row["human"], "runs": [{"first": {"winner": row["judge"]}}]} for row in ROWS],
        {"columns": {"label": "human", "runs[0].first.winner": "judge"}},
    ),
    "a path into a cell": (
        "id\thuman\treply\n" + "".join(f'{r["id"]}\t{r["human"]}\t{{"v": "{r["judge"]}"}}\n' for r in ROWS),
        {"columns": {"reply.v": "judge"}},
    ),
    "raters as rows": (
        f"rater,{','.join(IDS)}\nhuman,{','.join(PEOPLE)}\njudge,{','.join(JUDGE)}\n",
        {"transpose": True},
    ),
    "a shared header": (
        "id,says,says\n" + "".join(",".join(row.values()) + "\n" for row in ROWS),
        {"columns": {"#2": "human", "#3": "judge"}},
    ),
    "one of two questions": (
        [
            {"id": r["id"], "human": {"tone": "x", "fact": r["human"]}, "judge": {"tone": "x", "fact": r["judge"]}}
            for r in ROWS
        ],
        {"question": "fact"},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_pairs(shape):
    content, options = SHAPES[shape]
    assert sides(content, **options) == (PEOPLE, JUDGE)


def test_questions_are_not_taken_for_raters():
    found = dataset(SHAPES["one of two questions"][0]).criteria
    assert sorted(one.name for one in found) == ["fact", "tone"]
    assert {label.rater for one in found for label in one.labels} == {"human", "judge"}


def test_an_object_of_raters_is_not_taken_for_one_of_cases():
    found = dataset(
        {"ana": dict(zip(IDS, PEOPLE, strict=True)), "bo": dict(zip(IDS, JUDGE, strict=True))}, kind="human"
    )
    assert ([case.id for case in found.cases], len(found.labels)) == (IDS, 8)


def test_a_star_in_a_path_makes_a_rater_of_each_item():
    found = labels([{"id": 1, "votes": ["a", "b"]}], columns={"votes.*": "human"})
    assert [label[1::2] for label in found] == [("votes.0", "a"), ("votes.1", "b")]


TICKETS = [
    [1000 + n, f"Message {n}", "Gold" if n == 2 else "Basic", row["human"], row["judge"]] for n, row in enumerate(ROWS)
]
HEADER = ["Ticket #", "Message", "Tier", "Maria says", "GPT says"]
MAPPED = {"Ticket #": "case_id", "Maria says": "human", "GPT says": "judge"}


@pytest.mark.parametrize("title", [[], [["Prepared by", "Maria"], []]])
def test_neither_a_title_nor_a_cell_that_spells_a_role_is_the_header(title):
    book = workbook(A=[*title, HEADER, *TICKETS])
    assert refusal(book).values["headers"].startswith("“Ticket #”")
    assert sides(book, columns=MAPPED) == (PEOPLE, JUDGE)


def test_the_header_row_can_be_chosen():
    book = workbook(A=[["id", "human", "judge", "text", "note"], HEADER, *TICKETS])
    assert sides(book, columns=MAPPED, header_row=2) == (PEOPLE, JUDGE)
    assert refusal(book, header_row=9).code == "no_such_row"


def test_files_with_no_header_pair_by_an_id_of_two_columns():
    people, judge = (
        "".join(f"t{n // 2} 0 d{n % 2} {label}\n" for n, label in enumerate(own)) for own in (PEOPLE, JUDGE)
    )
    roles = {"file1": FileOptions("human"), "file2": FileOptions("judge")}
    assert sides(people, judge, columns={"#1": "case_id", "#3": "case_id"}, files=roles) == (PEOPLE, JUDGE)


def test_files_and_sheets_with_one_header_take_a_role_and_a_rater_each():
    grids = {
        name: [["id", "human_score"], *zip(IDS, own, strict=True)] for name, own in (("Ana", PEOPLE), ("Bot", JUDGE))
    }
    assert refusal(workbook(**grids)).code == "conflicting_files"
    roles = {"ana": FileOptions("human"), "Bot": FileOptions("judge", "qwen")}
    assert {label[1:3] for label in labels(workbook(**grids), files=roles)} == {("Ana", "human"), ("qwen", "judge")}
    assert refusal(workbook(**grids), files={"Anna": FileOptions("human")}).code == "no_such_file"


def test_files_pair_by_line_only_when_asked_and_only_if_equally_long():
    people, judge = (
        [{"prompt": f"p{n}", "label": label} for n, label in enumerate(PEOPLE)],
        [{"output": x} for x in JUDGE],
    )
    roles = {"file1": FileOptions("human"), "file2": FileOptions("judge")}
    assert refusal(people, judge, files=roles).code == "no_id"
    assert sides(people, judge, files=roles, by_line=True) == (PEOPLE, JUDGE)
    assert refusal(people, judge[1:], files=roles, by_line=True).code == "uneven_lines"


def test_the_same_text_from_two_models_is_two_cases():
    assert len(dataset("model,answer,human\nx,The same,a\ny,The same,a\n", make_ids=True).cases) == 2
    assert refusal("model,item_id,human,judge\nx,1,a,a\ny,1,a,a\n").code == "conflicting_rows"


def test_a_second_download_has_the_same_ids_and_the_same_judge():
    table = "human,predicted_label\na,a\nb,b\n"
    assert labels(named("pairs (1).csv", table)) == labels(named("pairs.csv", table))


def test_a_row_that_lacks_a_middle_cell_is_refused_and_one_that_lacks_its_last_is_read():
    start = "id,text,human,judge\n1,One,a,a\n2,Two,b,b\n"
    assert (refusal(start + "3,a,a\n").code, refusal(start + "3,a,a\n").place) == ("short_row", "row 4")
    assert "short_rows" in notes(start + "3,Three,a\n")


BANK = (
    "Alert,Payer,Payee,Sum,Channel,Branch,is_laundering,Outcome\n"
    "A1,x,y,9900,cash,north,1,sar\nA2,p,q,20,card,south,0,clear\nA1,x,z,9800,wire,north,0,sar\n"
)
BANK_ROLES = {"Alert": "case_id", "Payer": "from", "Payee": "to", "Sum": "amount", "Outcome": "truth"}


def test_a_banks_rows_become_a_table_for_each_case():
    found = dataset(BANK, columns=BANK_ROLES)
    assert found.cases[0].content == {
        "transactions": [
            {"from": "x", "to": "y", "amount": "9900", "Channel": "cash"},
            {"from": "x", "to": "z", "amount": "9800", "Channel": "wire"},
        ]
    }
    assert found.whole_cases()[0].content["is_laundering"] == ["1", "0"]
    assert [label.label for label in found.labels] == ["sar", "clear"]
    assert refusal(BANK.replace("0,sar", "0,clear"), columns=BANK_ROLES).code == "differs_in_group"


def test_a_banks_export_is_offered_grouping_by_its_alerts():
    assert {"Alert": "case_id", "Payer": "from", "Sum": "amount"}.items() <= preview(
        files(BANK), Options()
    ).fix.columns.items()


def test_amlsims_upper_case_headers():
    header = "TX_ID,SENDER_ACCOUNT_ID,RECEIVER_ACCOUNT_ID,TX_TYPE,TX_AMOUNT,TIMESTAMP,IS_FRAUD,ALERT_ID"
    alerted = "1,1,2,TRANSFER,9.5,0,True,7"
    found = labels(f"{header}\n{alerted}\n2,3,4,TRANSFER,5,0,False,-1\n", f"{header},ALERT_TYPE\n{alerted},cycle\n")
    assert sorted(label[3] for label in found) == ["cycle", "normal"]


def test_parquets_own_types_become_text():
    days = Array([20849], DataType.int32()).cast(DataType.date32())
    amounts = Array([9.5], DataType.float64()).cast(DataType.decimal128(9, 2))
    (case,) = dataset(parquet(id=texts(["1"]), date=days, amount=amounts)).cases
    assert (case.date, case.content) == ("2027-01-31", {"amount": "9.50"})


def test_packed_files_that_are_too_large_or_damaged_are_refused(monkeypatch):
    assert refusal(gzip.compress(LINES.encode())[:-9]).code == "damaged"
    assert refusal(SHAPES["parquet"][0][:-20]).code == "bad_parquet"
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert refusal(gzip.compress(b" " * 2000)).code == "unpacks_too_far"


def test_commas_inside_quotes_are_no_cells(monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 20)
    assert len(dataset('id,text\n1,"' + "a, " * 50 + '"\n').cases) == 1
    assert len(dataset([{"id": 1, "text": '"a", ' * 50}]).cases) == 1
    assert refusal("id,text\n1" + "," * 50).code == "too_many_cells"


def test_a_repeated_key_in_json_lines_is_refused():
    assert refusal(LINES + '{"id": "c9", "human": "a", "human": "b"}\n').place == "line 5"


def test_a_part_of_an_export_says_so():
    pages = [{"data": ROWS[start : start + 2], "meta": {"totalItems": 4}} for start in (0, 2)]
    assert notes(pages[0])["part_of_export"].values == {"count": 2, "total": 4}
    assert "part_of_export" not in notes(*pages)
    assert "more_pages" in notes({"results": ROWS, "next": "/page/2"})


def test_a_mapping_is_remembered_and_a_new_choice_goes_before_it():
    first = dataset(BANK, columns=BANK_ROLES, spellings={"sar": "report"})
    remembered = json.loads(json.dumps(first.mapping))
    again = dataset(BANK, remembered=remembered)
    assert (again.cases, again.labels, again.mapping) == (first.cases, first.labels, first.mapping)
    assert sides(ROWS, remembered=remembered) == (PEOPLE, JUDGE)
    assert {label[2] for label in labels(BANK, remembered=remembered, columns={"Outcome": "human"})} == {"human"}


def test_options_survive_json_and_bad_ones_are_refused():
    own = {"a.csv": FileOptions("judge", "qwen", 0, True, {"#1": "case_id"})}
    options = Options(Scale(("a", "b"), True), cut=(0.5,), files=own, shown=("text",))
    assert Options.from_json(json.loads(json.dumps(options.to_json()))) == options
    for wrong in ({"kind": "robot"}, {"colums": {}}):
        with pytest.raises(FileError) as caught:
            Options.from_json(wrong)
        assert caught.value.code == "bad_option"


def test_a_reading_gives_the_digest_of_each_file():
    assert dataset(LINES).origins == [("file1", hashlib.sha256(LINES.encode()).hexdigest(), len(LINES))]


def test_the_preview_gives_each_column_its_own_choice_and_offers_options_that_work():
    content = SHAPES["a shared header"][0]
    found = preview(files(content), Options())
    assert [column.key for column in found.sheets[0].columns] == ["id", "#2", "#3"]
    assert found.error.code == "role_twice"
    assert preview(files(content), found.fix).error is None


def test_the_preview_keeps_mappings_whatever_the_letter_case_of_the_scale():
    found = preview(files("id,human\n1,ok\n2,fail\n"), Options(Scale(("PASS", "FAIL")), spellings={"OK": "pass"}))
    assert [label.label for label in found.dataset.labels] == ["PASS", "FAIL"]


def test_the_preview_offers_paths_and_shows_no_example_of_a_hidden_column():
    rows = [
        {"id": n, "human": "ab"[n % 2], "bot_reason": f"Why {n}", "out": {"winner": "ab"[n % 2]}} for n in range(12)
    ]
    found = {column.key: column for column in preview(files(rows), Options()).sheets[0].columns}
    assert (found["bot_reason"].role.name, found["bot_reason"].example) == ("hidden", "")
    assert found["out.winner"].values == ["a", "b"]


def test_rows_inside_an_envelope_are_found_or_chosen_by_a_path():
    assert sides({"status": "ok", "data": {"items": ROWS}}) == sides(ROWS)
    assert "part_of_export" in notes({"data": {"total": 9, "items": ROWS}})
    runs = {"runs": {"first": {"rows": ROWS[:2]}, "second": {"rows": ROWS}}}
    assert sides(runs, sheet="runs.second.rows") == sides(ROWS)
