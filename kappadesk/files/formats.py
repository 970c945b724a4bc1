"""Recognises a source by what it holds, not by its name, and brings it to tables."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kappadesk.files import documents, grids, json_tables, limits
from kappadesk.files.errors import FileError
from kappadesk.files.options import Options
from kappadesk.files.sources import File, Records, Source, text_stream
from kappadesk.files.table import Table, from_records
from kappadesk.files.tools import amlsim, langfuse

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNREAD = {b"%PDF": "a PDF", b"\x1f\x8b": "packed with gzip", b"PAR1": "a Parquet file", b"\x89PNG": "an image"}
_JSON = re.compile(r'\{|\[\s*(?:[{\["\]]|$)|//.*\s+[{\[]')
# Text that was copied from a chat comes inside a Markdown fence.
_FENCE = re.compile(r"\A```\w*")
_REMEDY = "Give CSV, TSV, XLSX, JSON or JSONL files."


def tables(sources: Iterable[Source], options: Options, notes: list[str]) -> list[Table]:
    found: list[Table] = []
    # Inspect logs are converted together: whether ids name the model depends on the other logs.
    logs: list[Any] = []
    for source in sources:
        if isinstance(source, Records):
            rows = documents.storable(source.rows, source.name, "", notes)
            found.append(json_tables.spread(from_records(source.name, rows), options))
        else:
            file = source if isinstance(source, File) else File(str(source), Path(source))
            found += _from_bytes(file.name, file.read(), options, notes, logs)
    found = amlsim.convert([langfuse.convert(table, options, notes) for table in found], options, notes)
    if logs:
        from kappadesk.files.tools import inspect_ai

        found += inspect_ai.tables(logs, options, notes)
    return found


def _from_bytes(file: str, data: bytes, options: Options, notes: list[str], logs: list[Any]) -> list[Table]:
    if data.startswith((_ZIP, _OLD_OFFICE)):
        return _from_binary(file, data, options, notes, logs)
    for magic, what in _UNREAD.items():
        if data.startswith(magic):
            raise FileError(f"It is {what}. {_REMEDY}", file)
    # One endless row or array would fill the memory before any row could be counted.
    if len(data) > limits.CELLS and max(map(data.count, grids.DELIMITERS.encode())) > limits.CELLS:
        raise FileError(f"It is over the limit of {limits.CELLS:,} cells. Split it.", file)
    stream = text_stream(file, data, options.encoding, notes)
    try:
        start = _FENCE.sub("", stream.read(4096)).lstrip()
        stream.seek(0)
        if not _JSON.match(start):
            return [grids.from_delimited(file, stream, options, notes)]
        text = stream.read()
    except UnicodeError:
        raise FileError("It mixes encodings or is cut short. Save it as UTF-8.", file) from None
    del data, stream
    if _FENCE.match(text):
        text = _FENCE.sub("", text).rstrip().removesuffix("```")
    parsed = list(documents.parse(file, text, notes))
    return _from_json(file, [value for _, value in parsed], [line for line, _ in parsed], options, notes, logs)


def _from_binary(file: str, data: bytes, options: Options, notes: list[str], logs: list[Any]) -> list[Table]:
    from kappadesk.files import packages, workbooks
    from kappadesk.files.tools import inspect_ai

    if data.startswith(_ZIP):
        package = packages.Package(file, data)
        if inspect_ai.recognises_package(package):
            logs.append(inspect_ai.from_package(package, notes))
            return []
        if not any(name.startswith("xl/") or name == "content.xml" for name in package.names):
            raise FileError(f"It is a ZIP file, but no workbook or Inspect log. Unpack it. {_REMEDY}", file)
    return workbooks.tables(file, data, options, notes)


def _from_json(
    file: str, values: list[Any], lines: list[int], options: Options, notes: list[str], logs: list[Any]
) -> list[Table]:
    from kappadesk.files.tools import inspect_ai, label_studio, promptfoo

    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if label_studio.recognises(records):
        return label_studio.tables(file, records, options, notes)
    if len(values) > 1:
        return [json_tables.spread(from_records(file, values, lines, "line"), options)]
    if inspect_ai.recognises(values[0]):
        logs.append(inspect_ai.from_document(file, values[0], notes))
        return []
    if promptfoo.recognises(values[0]):
        return promptfoo.tables(file, values[0], options, notes)
    return json_tables.from_document(file, values[0], options, notes)
