"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

from kappadesk.domain.messages import gettext as _
from kappadesk.files import documents, isolated, limits
from kappadesk.files.errors import FileError
from kappadesk.files.scratch import Scratch, StoredColumn
from kappadesk.files.sheets import Sheet, check_size


def sheet(file: str, data: IO[bytes], notes: list[str]) -> Sheet:
    parts = (documents.storable(part, file, "", notes) for part in isolated.parse(__name__, data))
    try:
        header, rows, scratch = next(parts), 0, Scratch()
        check_size(file, rows, len(header))
        columns = [StoredColumn((), scratch) for _name in header]
        for count, cells in parts:
            check_size(file, rows := rows + count, len(header))
            for column, own in zip(columns, cells, strict=True):
                column.extend(own)
    except isolated.Unparsed:
        sentence = _("It is damaged, or unpacks to more than {most:,} MiB. Download it again, or split it.")
        raise FileError("bad_parquet", sentence, file, most=limits.PARSER_MEMORY // limits.MIB) from None
    return Sheet(file, header, list(columns), range(1, rows + 1))


def _parse(data: IO[bytes]) -> Iterator[Any]:
    """The header, and then some rows at a time: their number and their columns."""
    from arro3.io import read_parquet

    reader = read_parquet(data)
    yield reader.schema.names
    for piece in reader:
        if piece.num_rows:
            yield piece.num_rows, [list(map(_plain, values.to_pylist())) for values in piece.columns]


def _plain(value: Any) -> Any:
    """Dates, decimals and the like as text."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if value is None or isinstance(value, str | int | float | bytes) else str(value)


if __name__ == "__main__":
    isolated.serve(_parse)
