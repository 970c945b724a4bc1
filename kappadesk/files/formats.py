"""Recognises a source by what it holds, not by its name, and brings it to sheets."""

import hashlib
import io
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import field
from itertools import chain, islice
from typing import IO, Any, TextIO

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.regex import regex
from kappadesk.files import documents, json_sheets, limits, scratch
from kappadesk.files.dataset import Origin
from kappadesk.files.errors import FileError
from kappadesk.files.options import Options
from kappadesk.files.sheets import DELIMITERS, Sheet, check_cells, from_lots, from_records
from kappadesk.files.sources import File, Records, Source, as_source, pieces_of, rewound, text_stream
from kappadesk.files.tools import amlsim, inspect_ai, promptfoo, recognition

_ZIP, _OLD_OFFICE, _GZIP, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1"
_NO_TABLES = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", _GZIP)
_JSON = regex(
    r'\{|\[\s*(?:[{\["\]]|$)|//.*\s+[{\[]|\[[-\d\s.,]*(?:\]\s*$|$|null|true|false)|\[\s*(?:true|false|null)\s*,'
)
# Text that was copied from a chat comes inside a Markdown fence.
_FENCE = regex(r"\A```\w*")
_QUOTED = {"json": regex(r'"(?:[^"\\]++|\\.)*+"'), "csv": regex(r'"[^"]*+"')}


@record(frozen=False)
class OpenedFile:
    sheets: list[Sheet] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Those that they were loaded with, as `Options.for_loading` gives them.
    options: Options | None = None


@scratch.needing_room()
def load(sources: Iterable[Source], options: Options, before: OpenedFile | None = None) -> OpenedFile:
    """`before` is what these same sources gave earlier. It serves again unless the options would change it."""
    options = options.for_loading()
    if before and before.options == options:
        return before
    found = OpenedFile(options=options)
    # Inspect logs are converted together: whether ids name the model depends on the other logs.
    logs: list[Any] = []
    for source in map(as_source, sources):
        if isinstance(source, Records):
            rows = documents.storable(source.rows, source.name, "", found.notes)
            data = json.dumps(rows).encode()
            found.sheets.append(from_records(source.name, rows))
            found.origins.append(Origin(source.name, hashlib.sha256(data).hexdigest(), len(data)))
        else:
            with scratch.new_file() as copy:
                found.origins.append(_copy(source, copy))
                found.sheets += _from_file(source.name, copy, options, found.notes, logs)
    json_sheets.check_whole(found.sheets, found.notes)
    converted = recognition.convert(found.sheets, logs, options, found.notes)
    found.sheets = amlsim.convert(converted, options, found.notes)
    if logs:
        found.sheets += inspect_ai.sheets(logs, options, found.notes)
    return found


def _copy(file: File, target: IO[bytes]) -> Origin:
    """A pipe can be read only once, and a file may change. What is read from the copy is what the digest is of."""
    digest = hashlib.sha256()
    for piece in file.pieces():
        digest.update(piece)
        target.write(piece)
    return Origin(file.name, digest.hexdigest(), target.tell())


def _from_file(file: str, data: IO[bytes], options: Options, notes: list[str], logs: list[Any]) -> list[Sheet]:
    if rewound(data).read(len(_GZIP)) != _GZIP:
        return _from_bytes(file, data, options, notes, logs)
    from kappadesk.files import packages

    with scratch.new_file() as unpacked:
        for piece in packages.gunzip(file, rewound(data)):
            unpacked.write(piece)
        return _from_bytes(file, unpacked, options, notes, logs)


def _from_bytes(file: str, data: IO[bytes], options: Options, notes: list[str], logs: list[Any]) -> list[Sheet]:
    start = rewound(data).read(100)
    if start.startswith((_ZIP, _OLD_OFFICE, _PARQUET)):
        return _from_binary(file, data, options, notes, logs)
    if start.startswith(_NO_TABLES):
        raise _no_table(file)
    if start.startswith(b"version https://git-lfs"):
        raise FileError("lfs_pointer", _("It is only Git LFS’s pointer to a file. Download the file itself."), file)
    crowded = _may_have_too_many_cells(data)
    stream: TextIO = text_stream(file, data, options.encoding, notes)
    try:
        head = stream.read(4096)
        is_json = _JSON.match(_FENCE.sub("", head).lstrip())
        stream.seek(0)
        # One endless row or array would fill the memory before any row could be counted.
        if crowded:
            check_cells(file, _separators(stream.read(), _QUOTED["json" if is_json else "csv"]))
            stream.seek(0)
        if not is_json:
            from kappadesk.files import delimited

            return [delimited.sheet(file, stream, options, notes)]
        if _FENCE.match(head):
            stream = io.StringIO(_FENCE.sub("", stream.read()).rstrip().removesuffix("```"), newline="")
        with suppress(documents.NoPlainArray):
            return [from_records(file, documents.objects_of_array(file, stream, notes))]
        stream.seek(0)
        return _from_json(file, documents.parse_all(file, stream, notes), options, notes, logs)
    except UnicodeError:
        raise FileError("mixed_encodings", _("It mixes encodings or is cut short. Save it as UTF-8."), file) from None


def _may_have_too_many_cells(data: IO[bytes]) -> bool:
    if data.seek(0, io.SEEK_END) <= limits.CELLS:
        return False
    pieces = (np.frombuffer(piece, np.uint8) for piece in pieces_of(rewound(data)))
    counts = [[np.count_nonzero(piece == mark) for mark in DELIMITERS.encode()] for piece in pieces]
    return max(map(sum, zip(*counts, strict=True))) > limits.CELLS


def _separators(text: str, quoted: re.Pattern[str]) -> int:
    """How often the commonest separator occurs outside quotes."""
    bare = quoted.sub("", text)
    return max(map(bare.count, DELIMITERS))


def _no_table(file: str) -> FileError:
    sentence = _(
        "It holds no table that can be read. Give CSV, TSV, XLSX, JSON, JSONL or Parquet files, and no ZIP of them."
    )
    return FileError("unknown_format", sentence, file)


def _from_binary(file: str, data: IO[bytes], options: Options, notes: list[str], logs: list[Any]) -> list[Sheet]:
    from kappadesk.files import packages, parquet, workbooks

    start = rewound(data).read(4)
    if start == _PARQUET:
        return [parquet.sheet(file, data, notes)]
    if start == _ZIP:
        package = packages.Package(file, data)
        if inspect_ai.recognises_package(package):
            logs.append(inspect_ai.from_package(package, notes))
            return []
        if not any(name.startswith("xl/") or name == "content.xml" for name in package.names):
            raise _no_table(file)
    return workbooks.sheets(file, data, options, notes)


def _from_json(
    file: str, lots: Iterator[documents.Lot], options: Options, notes: list[str], logs: list[Any]
) -> list[Sheet]:
    first = list(islice(lots, 2))
    values = [value for _lines, lot in first for value in lot]
    if len(values) != 1:
        try:
            return [from_lots(file, chain(first, lots), "line")]
        except FileError:
            # If the rest is not even JSON, that is the fault to name.
            deque(lots, maxlen=0)
            raise
    if inspect_ai.recognises(values[0]):
        logs.append(inspect_ai.from_document(file, values[0], notes))
        return []
    if promptfoo.recognises(values[0]):
        return promptfoo.sheets(file, values[0], options, notes)
    # One record, such as a task, holds arrays that would pass for tables.
    if isinstance(values[0], dict) and recognition.is_record(values[0]):
        return [from_records(file, values)]
    return json_sheets.from_document(file, values[0], options, notes)
