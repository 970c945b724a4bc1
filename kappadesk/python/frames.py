"""Data frames in and out. A frame becomes the JSON file that holds its rows, so it is read exactly as a file is."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.files import File
from kappadesk.files.errors import quote
from kappadesk.files.sheets import check_size

LIBRARIES = ("pandas", "polars")


def files_of(source: Any) -> list[File]:
    """A path or a frame, a list of those, or a dict of them by the names that they would have as files."""
    files = [
        File(name or str(one), Path(one).expanduser()) if isinstance(one, str | os.PathLike) else _as_file(name, one)
        for name, one in _named(source)
    ]
    if not files:
        raise _no_source(source)
    return files


def _named(source: Any) -> Iterator[tuple[str, Any]]:
    several = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, Mapping):
        yield from ((str(name), one) for name, one in source.items())
        return
    for number, one in enumerate(several, 1):
        yield "" if isinstance(one, str | os.PathLike) else "frame" if len(several) == 1 else f"frame {number}", one


def _no_source(source: object) -> TypeError:
    sentence = _("Give a path, a pandas or Polars DataFrame, or a list or dict of those. A {kind} was found instead.")
    return TypeError(sentence.format(kind=type(source).__name__))


def _as_file(name: str, native: Any) -> File:
    frame = nw.from_native(_flat(name, native) if is_pandas_like_dataframe(native) else native, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise _no_source(native)
    check_size(name, *frame.shape)
    header = frame.columns
    rows = [dict(zip(header, row, strict=True)) for row in zip(*map(_cells, frame.iter_columns()), strict=True)]
    return File(name, json.dumps(rows).encode())


def _flat(name: str, frame: Any) -> Any:
    """pandas alone has an index, and headers that are not text. An index counts as a column if it has a name."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    if levels:
        frame = frame.reset_index(level=levels)
    parts = (header if isinstance(header, tuple) else (header,) for header in frame.columns)
    headers = ["_".join(filter(None, map(str, own))) for own in parts]
    if len(set(headers)) < len(headers):
        twice = next(header for header in headers if headers.count(header) > 1)
        sentence = _("{name} has two columns called {header}. Rename one, or drop it.")
        raise Refusal("same_header", sentence, name=name, header=quote(twice))
    return frame.set_axis(headers, axis="columns")


def _cells(column: nw.Series[Any]) -> list[Any]:
    values = column.to_list()
    if column.dtype == nw.Float32:
        values = [np.float32(value) if isinstance(value, float) else value for value in values]
    return [
        None if missing else value if type(value) is str else plain(value)
        for value, missing in zip(values, column.is_null().to_list(), strict=True)
    ]


def plain(value: Any) -> Any:
    """As a JSON value. What JSON has no type for, such as a date, becomes text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float | np.floating | Decimal):
        # Through its digits: widened as it is, a 32-bit 0.7 would fall under a cut at 0.7.
        number = float(str(value))
        if not math.isfinite(number):
            return None
        # One missing value turns a column of whole numbers into floats.
        return int(value) if number.is_integer() and abs(number) < 1e19 else number
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, str | int):
        return value
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def library_of(source: Any) -> str | None:
    """That of the first frame among the sources, so that tables come back as they went in."""
    packages = (type(one).__module__.partition(".")[0] for _name, one in _named(source))
    return next((package for package in packages if package in LIBRARIES), None)


def frame_of(rows: Sequence[Mapping[str, Any]], library: str | None, header: Sequence[str] = ()) -> Any:
    """Rows as a frame of this library, or else of the first that is installed. `header` is always among its columns."""
    library = library or next(filter(find_spec, LIBRARIES), None)
    if library not in LIBRARIES:
        sentence = _("Tables are frames of “pandas” or “polars”. Install one, or name it as `frames`.")
        raise Refusal("no_frames", sentence)
    names = dict.fromkeys(chain(header, *dict.fromkeys(map(tuple, rows))))
    columns = {name: _of_one_type([row.get(name) for row in rows]) for name in names}
    return nw.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]


def _of_one_type(values: list[Any]) -> list[Any]:
    """Polars refuses a mixed column and reshapes nested values, so those come as JSON text."""
    types = set(map(type, values)) - {type(None)}
    if types == {int, float}:
        return [value if value is None else float(value) for value in values]
    if len(types) > 1 or types & {list, dict}:
        return [one if one is None or type(one) is str else json.dumps(one, ensure_ascii=False) for one in values]
    return values
