"""Files that are read a block at a time."""

import errno
import gc
import io
import json
import tempfile
import tracemalloc
from unittest.mock import Mock

import openpyxl
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from kappadesk.files import File, documents, read
from kappadesk.files.errors import FileError
from kappadesk.files.sheets import Sheet
from tests.kappadesk.files.reading import refusal

ROWS = [{"case_id": f"c{number}", "text": "é😀"} for number in range(9)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
ARRAY = json.dumps(ROWS, indent=1)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        LINES.replace("\n", "\r\n\n"),
        json.dumps(ROWS, indent=0),
        LINES + "\n".join(json.dumps(row, indent=1) for row in ROWS),
        LINES + '{"text": "a line\nbreak"}\n' + LINES,
        LINES + '{"text": oops}\n' + LINES,
        LINES + '{"text": "cut"\n' + LINES,
        LINES + '{"text": 1, "text": 2}\n',
        LINES[:-9],
        LINES + '{"a": {"b": 1, "b" : 2}}\n' + LINES,
        LINES + '{"a": 1, "a": "\\u003a"}\n' + LINES,
        LINES
        + '{"a": [NaN]}\n{"a": 1e999}\n{"a": 123456789012345678901234567890}\n{"a": "\\u0000"}\n"\\ud83d"\n'
        + LINES,
        LINES + "[" * 70 + "]" * 70 + "\n" + LINES,
    ],
    ids=lambda text: len(text),
)
def test_values_lines_and_errors_do_not_depend_on_where_blocks_end(text, monkeypatch):
    def outcome(size):
        monkeypatch.setattr(documents, "_BLOCK_CHARACTERS", size)
        try:
            lots = documents.parse_all("f", io.StringIO(text, newline=""), [])
            return [pair for lot in lots for pair in zip(*lot, strict=True)]
        except FileError as error:
            return str(error)

    assert all(outcome(size) == outcome(10**6) for size in range(1, 200, 7))


@pytest.mark.parametrize(
    "text",
    [ARRAY, ARRAY + "\n\n", ARRAY[:-1] + ', {"a": ["\\u0000", NaN, "\\ud83d"], "b": "}, {"}]', json.dumps(ROWS[:1])],
    ids=len,
)
def test_an_array_is_read_an_object_at_a_time_as_it_would_be_whole(text, monkeypatch):
    ((_line, whole),) = documents.parse("f", text, notes := [])
    for size in range(4, 200, 7):
        monkeypatch.setattr(documents, "_BLOCK_CHARACTERS", size)
        assert (list(documents.objects_of_array("f", io.StringIO(text), own := [])), own) == (whole, notes)


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("", "bad_json"),
        (",]", "bad_json"),
        ("]]", "bad_json"),
        ("] [{}]", "not_an_object"),
        (", 7]", "not_an_object"),
        (', {"a": 1, "a": 2}]', "conflicting_keys"),
        (', {"a": ' + "[" * 70 + "]" * 70 + "}]", "too_deep"),
    ],
    ids=lambda value: value[:20],
)
def test_an_array_with_a_late_fault_is_refused_whole(ending, code):
    assert refusal(ARRAY[:-1] + ending).code == code


def test_a_reading_leaves_no_sheet_to_the_garbage_collector():
    """Commands turn that off, so a cycle would hold every column for the whole import."""
    gc.disable()
    try:
        read([File("in a cycle.csv", b"id,text,human,judge\n1,one,a,a\n2,two,b,a\n")])
        assert not any(type(one) is Sheet and one.file == "in a cycle.csv" for one in gc.get_objects())
    finally:
        gc.enable()


def saved(form, rows):
    columns, file = {name: [str(row[name]) for row in rows] for name in rows[0]}, io.BytesIO()
    if form == "parquet":
        table = Table.from_pydict({name: Array(cells, DataType.string()) for name, cells in columns.items()})
        write_parquet(table, file)
    else:
        book = openpyxl.Workbook()
        for row in [list(columns), *zip(*columns.values(), strict=True)]:
            book.active.append(row)
        book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("form", ["jsonl", "csv", "json", "parquet", "xlsx"])
def test_a_reading_keeps_no_text_in_memory_and_an_emoji_does_not_multiply_it(form):
    rows = [{"case_id": number, "text": f"word {number} " * 200 + "😀" * (number == 7)} for number in range(7000)]
    if form == "csv":
        data = ("case_id,text\n" + "".join("{case_id},{text}\n".format_map(row) for row in rows)).encode()
    elif form == "jsonl":
        data = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode()
    else:
        data = json.dumps(rows, ensure_ascii=False).encode() if form == "json" else saved(form, rows)
    size = sum(len(row["text"]) for row in rows)
    tracemalloc.start()
    try:
        cases = read([File("cases", data)]).cases
        assert all(case.content["text"] == row["text"] for case, row in zip(cases, rows, strict=True))
        kept, peak = tracemalloc.get_traced_memory()
        assert kept < size / 3 and peak < 1.5 * size
    finally:
        tracemalloc.stop()


def test_a_full_disk_is_said_in_words(monkeypatch):
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", Mock(side_effect=full))
    with pytest.raises(FileError, match="No space left on device"):
        read([File("cases.jsonl", LINES.encode())])


def test_running_out_of_memory_is_said_in_words(monkeypatch):
    monkeypatch.setattr(documents, "parse_all", lambda *given: bytes(2**60))
    with pytest.raises(FileError, match="not enough memory"):
        read([File("cases.jsonl", LINES.encode())])
