"""JSON that is read a block at a time."""

import errno
import io
import json
import tempfile
import tracemalloc
from unittest.mock import Mock

import pytest

from kappadesk.files import File, documents, read
from kappadesk.files.errors import FileError

ROWS = [{"case_id": f"c{number}", "text": "é😀"} for number in range(9)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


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


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_a_reading_keeps_no_text_in_memory_and_an_emoji_does_not_multiply_it(form):
    rows = [{"case_id": number, "text": f"word {number} " * 1000 + "😀" * (number == 7)} for number in range(900)]
    if form == "csv":
        data = ("case_id,text\n" + "".join("{case_id},{text}\n".format_map(row) for row in rows)).encode()
    else:
        data = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode()
    tracemalloc.start()
    try:
        cases = read([File("cases", data)]).cases
        assert all(case.content["text"] == row["text"] for case, row in zip(cases, rows, strict=True))
        kept, peak = tracemalloc.get_traced_memory()
        assert kept < len(data) / 3 and peak < 3 * len(data)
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
