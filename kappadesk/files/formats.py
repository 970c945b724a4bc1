"""Recognises a source by what it holds, not by its name, and brings it to sheets."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO

from kappadesk.domain.messages import gettext as _
from kappadesk.files import documents, json_sheets, limits
from kappadesk.files.dataset import Origin
from kappadesk.files.errors import FileError
from kappadesk.files.options import Options
from kappadesk.files.sheets import DELIMITERS, Sheet, check_cells, from_records
from kappadesk.files.sources import Records, Source, as_source, text_stream
from kappadesk.files.tools import amlsim, inspect_ai, promptfoo, recognition

_ZIP, _OLD_OFFICE, _GZIP, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1"
_NO_TABLES = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", _GZIP)
_JSON = re.compile(
    r'\{|\[\s*(?:[{\["\]]|$)|//.*\s+[{\[]|\[[-\d\s.,]*(?:\]\s*$|$|null|true|false)|\[\s*(?:true|false|null)\s*,'
)
# Text that was copied from a chat comes inside a Markdown fence.
_FENCE = re.compile(r"\A```\w*")
_QUOTED = {"json": re.compile(r'"(?:[^"\\]++|\\.)*+"'), "csv": re.compile(r'"[^"]*+"')}


@dataclass
class OpenedFile:
    sheets: list[Sheet] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load(sources: Iterable[Source], options: Options) -> OpenedFile:
    found = OpenedFile()
    # Inspect logs are converted together: whether ids name the model depends on the other logs.
    logs: list[Any] = []
    for source in map(as_source, sources):
        if isinstance(source, Records):
            rows = documents.storable(source.rows, source.name, "", found.notes)
            data = json.dumps(rows).encode()
            found.sheets.append(from_records(source.name, rows))
        else:
            data = source.read()
            found.sheets += _from_bytes(source.name, data, options, found.notes, logs)
        found.origins.append(Origin(source.name, hashlib.sha256(data).hexdigest(), len(data)))
    json_sheets.check_whole(found.sheets, found.notes)
    converted = recognition.convert(found.sheets, logs, options, found.notes)
    found.sheets = amlsim.convert(converted, options, found.notes)
    if logs:
        found.sheets += inspect_ai.sheets(logs, options, found.notes)
    return found


def _from_bytes(file: str, data: bytes, options: Options, notes: list[str], logs: list[Any]) -> list[Sheet]:
    if data.startswith(_GZIP):
        from kappadesk.files import packages

        data = packages.gunzip(file, data)
    if data.startswith((_ZIP, _OLD_OFFICE, _PARQUET)):
        return _from_binary(file, data, options, notes, logs)
    if data.startswith(_NO_TABLES):
        raise _no_table(file)
    if data.startswith(b"version https://git-lfs"):
        raise FileError("lfs_pointer", _("It is only Git LFS’s pointer to a file. Download the file itself."), file)
    stream: TextIO = text_stream(file, data, options.encoding, notes)
    try:
        head = stream.read(4096)
        is_json = _JSON.match(_FENCE.sub("", head).lstrip())
        stream.seek(0)
        # One endless row or array would fill the memory before any row could be counted.
        if len(data) > limits.CELLS and max(map(data.count, DELIMITERS.encode())) > limits.CELLS:
            check_cells(file, _separators(stream.read(), _QUOTED["json" if is_json else "csv"]))
            stream.seek(0)
        if not is_json:
            from kappadesk.files import delimited

            return [delimited.sheet(file, stream, options, notes)]
        if _FENCE.match(head):
            stream = io.StringIO(_FENCE.sub("", stream.read()).rstrip().removesuffix("```"), newline="")
        lines, values = documents.parse_all(file, stream, notes)
    except UnicodeError:
        raise FileError("mixed_encodings", _("It mixes encodings or is cut short. Save it as UTF-8."), file) from None
    return _from_json(file, values, lines, options, notes, logs)


def _separators(text: str, quoted: re.Pattern[str]) -> int:
    """How often the commonest separator occurs outside quotes."""
    bare = quoted.sub("", text)
    return max(map(bare.count, DELIMITERS))


def _no_table(file: str) -> FileError:
    sentence = _(
        "It holds no table that can be read. Give CSV, TSV, XLSX, JSON, JSONL or Parquet files, and no ZIP of them."
    )
    return FileError("unknown_format", sentence, file)


def _from_binary(file: str, data: bytes, options: Options, notes: list[str], logs: list[Any]) -> list[Sheet]:
    from kappadesk.files import packages, parquet, workbooks

    if data.startswith(_PARQUET):
        return [parquet.sheet(file, data, notes)]
    if data.startswith(_ZIP):
        package = packages.Package(file, data)
        if inspect_ai.recognises_package(package):
            logs.append(inspect_ai.from_package(package, notes))
            return []
        if not any(name.startswith("xl/") or name == "content.xml" for name in package.names):
            raise _no_table(file)
    return workbooks.sheets(file, data, options, notes)


def _from_json(
    file: str, values: list[Any], lines: Sequence[int], options: Options, notes: list[str], logs: list[Any]
) -> list[Sheet]:
    if len(values) != 1:
        return [from_records(file, values, lines, "line")]
    if inspect_ai.recognises(values[0]):
        logs.append(inspect_ai.from_document(file, values[0], notes))
        return []
    if promptfoo.recognises(values[0]):
        return promptfoo.sheets(file, values[0], options, notes)
    # One record, such as a task, holds arrays that would pass for tables.
    if isinstance(values[0], dict) and recognition.is_record(values[0]):
        return [from_records(file, values)]
    return json_sheets.from_document(file, values[0], options, notes)
