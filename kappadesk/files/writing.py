"""Rows as CSV or JSON Lines that the readers bring back unchanged, a page of text at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from kappadesk.files import cells

FORMATS = {"csv": "text/csv", "jsonl": "application/jsonl"}

# Some rows, as a sequence of values for each column.
Columns = Sequence[Sequence[Any]]

# U+2028 and its like end a line for some readers of JSON Lines, though JSON allows them in a string.
_BREAKS = ("\x85", "\u2028", "\u2029")

dump = json.JSONEncoder(ensure_ascii=False).encode


def write(format: str, header: Sequence[str], pages: Iterable[Sequence[Sequence[Any]]]) -> Iterator[str]:
    """Values are text, numbers, booleans or None; in JSON Lines also lists and objects, and empty ones are left out."""
    return write_columns(format, header, (list(zip(*rows, strict=True)) for rows in pages if rows))


def write_columns(format: str, header: Sequence[str], pages: Iterable[Columns]) -> Iterator[str]:
    """As `write`. Most columns hold few values, so each page is worked on a column at a time."""
    if format == "csv":
        yield _csv([[name] for name in header])
        yield from map(_csv, pages)
        return
    names = {f"column_{place}": name for place, name in enumerate(header)}
    record = msgspec.defstruct("Row", [(field, Any, None) for field in names], rename=names, omit_defaults=True)
    for page in pages:
        columns = [[None if value == "" else value for value in own] if "" in own else own for own in page]
        text = msgspec.json.Encoder().encode_lines(map(record, *columns)).decode()
        for mark in () if text.isascii() else _BREAKS:
            text = text.replace(mark, f"\\u{ord(mark):04x}")
        yield text


def _csv(page: Columns) -> str:
    """By RFC 4180, as the `csv` module writes it. That takes several times as long, since it quotes every cell anew."""
    return "\r\n".join([*map(",".join, zip(*map(_cells, page), strict=True)), ""])


def _cells(column: Sequence[Any]) -> Iterable[str]:
    distinct = {value: _quoted(cells.guard(cells.text(value))) for value in set(column)}
    return [*distinct.values()] * len(column) if len(distinct) == 1 else map(distinct.__getitem__, column)


def _quoted(cell: str) -> str:
    if "," in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell
