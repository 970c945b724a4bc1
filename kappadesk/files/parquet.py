"""Parquet files."""

import io
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.files import documents, isolated, limits
from kappadesk.files.errors import FileError
from kappadesk.files.scratch import Scratch, StoredColumn
from kappadesk.files.sheets import Sheet, check_size


def sheet(file: str, data: bytes, notes: list[str]) -> Sheet:
    parsed = isolated.parse(__name__, data)
    if parsed is None:
        sentence = _("It is damaged, or unpacks to more than {most:,} MiB. Download it again, or split it.")
        raise FileError("bad_parquet", sentence, file, most=limits.PARSER_MEMORY // limits.MIB)
    header, columns, rows = parsed
    check_size(file, rows, len(header))
    header, columns = documents.storable([header, columns], file, "", notes)
    scratch = Scratch()
    return Sheet(file, header, [StoredColumn(column, scratch) for column in columns], range(1, rows + 1))


def _parse(data: bytes) -> tuple[list[str], list[list[Any]], int]:
    """The header, the columns and the number of rows. Past a limit it stops, and gives the rows seen so far."""
    from arro3.io import read_parquet

    reader = read_parquet(io.BytesIO(data))
    header, rows = reader.schema.names, 0
    columns: list[list[Any]] = [[] for _name in header]
    for piece in reader:
        rows += piece.num_rows
        if rows > limits.ROWS or len(header) > limits.COLUMNS or rows * len(header) > limits.CELLS:
            return header, [], rows
        for column, values in zip(columns, piece.columns, strict=True):
            column += map(_plain, values.to_pylist())
    return header, columns, rows


def _plain(value: Any) -> Any:
    """Dates, decimals and the like as text."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if value is None or isinstance(value, str | int | float | bytes) else str(value)


if __name__ == "__main__":
    isolated.serve(_parse)
