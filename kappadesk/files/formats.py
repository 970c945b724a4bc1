"""Recognises a source by what it holds, not by its name, and brings it to tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from kappadesk.files import columns, documents, grids
from kappadesk.files.options import Options
from kappadesk.files.sources import File, Records, Source, text_stream
from kappadesk.files.table import Table, check_size, from_records


def tables(sources: Iterable[Source], options: Options, notes: list[str]) -> list[Table]:
    found: list[Table] = []
    for source in sources:
        if isinstance(source, Records):
            rows = documents.storable(source.rows, source.name, "", notes)
            found.append(_spread(from_records(source.name, rows), options))
        else:
            file = source if isinstance(source, File) else File(str(source), Path(source))
            found += _from_file(file, options, notes)
    return found


def _from_file(file: File, options: Options, notes: list[str]) -> list[Table]:
    data = file.bytes()
    stream = text_stream(file.name, data, options.encoding, notes)
    start = stream.read(4096).lstrip()
    stream.seek(0)
    if start[:1] == "{" or (start[:1] == "[" and start[1:].lstrip()[:1] in '{["]'):
        parsed = list(documents.parse(file.name, stream.read(), notes))
        return _from_json(file, [value for _, value in parsed], [line for line, _ in parsed], options, notes)
    return [grids.from_delimited(file.name, stream, options, notes)]


def _from_json(file: File, values: list[Any], lines: Sequence[int], options: Options, notes: list[str]) -> list[Table]:
    if len(values) == 1 and isinstance(values[0], list):
        return [_spread(from_records(file.name, values[0]), options)]
    return [_spread(from_records(file.name, values, lines, "line"), options)]


def _spread(table: Table, options: Options) -> Table:
    """Objects under `content`, `metadata`, `human` and `judge` become columns of their own."""
    header: list[str] = []
    found: list[Sequence[Any]] = []
    for name, values in zip(table.header, table.columns, strict=True):
        role = columns.chosen_role(name, options.columns) or columns.guess(name)
        opens = columns.key(name) in ("content", "meta", "metadata") or role.name in ("human", "judge")
        if not (opens and any(values) and all(value is None or isinstance(value, dict) for value in values)):
            header.append(name)
            found.append(values)
            continue
        inner = from_records(table.file, [value or {} for value in values])
        header += [_inner_header(name, role, key) for key in inner.header]
        found += inner.columns
        check_size(table.file, len(table), len(header))
    table.header, table.columns = header, found
    return table


def _inner_header(name: str, role: columns.Role, key: str) -> str:
    if role.name not in ("human", "judge"):
        return f"content:{key}" if columns.key(name) == "content" else f"{name}.{key}"
    if columns.key(key) in ("label", "verdict", "grade"):
        return name
    if columns.guess(f"judge_{key}").name == "reason":
        return f"reason:{role.owner or role.name}"
    return f"{role.name}:{key}" if columns.guess(key).name == "content" else f"meta.{name}.{key}"
