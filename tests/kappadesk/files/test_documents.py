"""JSON that is read a block at a time."""

import io
import json
import tracemalloc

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


def test_one_emoji_does_not_multiply_the_memory_that_a_file_takes(monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_CHARACTERS", 50_000)
    rows = [{"case_id": number, "text": "word " * 4000 + "😀" * (number == 7)} for number in range(600)]
    data = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode()
    tracemalloc.start()
    try:
        assert len(read([File("cases.jsonl", data)]).cases) == 600
        assert tracemalloc.get_traced_memory()[1] < 3 * len(data)
    finally:
        tracemalloc.stop()


def test_running_out_of_memory_is_said_in_words(monkeypatch):
    monkeypatch.setattr(documents, "parse_all", lambda *given: bytes(2**60))
    with pytest.raises(FileError, match="not enough memory"):
        read([File("cases.jsonl", LINES.encode())])
