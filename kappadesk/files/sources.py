"""What can be read, and how its bytes become text."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from charset_normalizer import CharsetMatches, from_bytes

from kappadesk.files import limits
from kappadesk.files.errors import FileError, quote

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
# In GB18030 a common Chinese character is two of these bytes. Accented letters come singly, or paired within a word.
_CHINESE_WORD = re.compile(rb"[\xa1-\xfe]{4,}|(?<![A-Za-z])[\xb0-\xf7][\xa1-\xfe](?![A-Za-z\x80-\xff])")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


class File(NamedTuple):
    """A file's bytes, or the path that holds them, under the name by which its owner knows it."""

    name: str
    data: bytes | Path

    def read(self) -> bytes:
        try:
            with self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data) as stream:
                # A pipe has no size to ask for, so it is read up to the limit.
                known = self.data.stat().st_size if isinstance(self.data, Path) else len(self.data)
                data = b"" if known > limits.FILE_BYTES else stream.read(known or limits.FILE_BYTES + 1)
        except OSError as error:
            raise FileError(f"It cannot be opened: {error.strerror}.", self.name) from None
        if max(known, len(data)) > limits.FILE_BYTES:
            raise FileError(f"It is over the limit of {limits.FILE_BYTES // limits.MIB} MiB. Split it.", self.name)
        return data


class Records(NamedTuple):
    """Rows that are already parsed, as the objects of a JSON array would be."""

    name: str
    rows: Sequence[Any]


Source = File | Records | str | os.PathLike[str]


def _decodings(data: bytes, encodings: list[str]) -> CharsetMatches:
    return from_bytes(data, cp_isolation=encodings, threshold=100, preemptive_behaviour=False)


def _looks_chinese(data: bytes) -> bool:
    sample = data[: limits.MIB]
    return 2 * len(_CHINESE_WORD.findall(sample)) >= len(_NOT_ASCII.findall(sample)) > 0


def text_stream(name: str, data: bytes, encoding: str, notes: list[str]) -> io.TextIOWrapper:
    """The bytes as seekable text with line ends untouched. An encoding other than Unicode's is noted."""
    matches = _decodings(data, [encoding] if encoding else ENCODINGS)
    if not matches:
        expected = quote(encoding) if encoding else "UTF-8, UTF-16, GB18030 or Windows-1252"
        raise FileError(f"It is not text in {expected}. Save it as CSV UTF-8.", name)
    best = min(matches, key=lambda match: match.encoding != "utf_8" or b"\0" in data[:4]).encoding
    # The library's statistics need prose: a column of 对 and 错 passes for Windows-1252, however long it is.
    if best == "cp1252" and not encoding and _looks_chinese(data) and _decodings(data, ["gb18030"]):
        best = "gb18030"
    if not encoding and best in ("gb18030", "cp1252"):
        notes.append(f"{name}: read as {best}. If letters look wrong, save it as UTF-8 or name its encoding.")
    return io.TextIOWrapper(io.BytesIO(data), "utf_8_sig" if best == "utf_8" else best, newline="")
