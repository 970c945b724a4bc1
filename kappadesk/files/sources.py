"""What can be read, and how its bytes become text."""

import codecs
import io
import os
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.files import limits
from kappadesk.files.errors import FileError, FileNote, quote

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


class File(NamedTuple):
    """A file's bytes, or the path that holds them, or its parts' paths, under the name by which its owner knows it."""

    name: str
    data: bytes | Path | list[Path]

    def pieces(self) -> Iterator[bytes]:
        size = 0
        try:
            for part in self.data if isinstance(self.data, list) else [self.data]:
                with part.open("rb") if isinstance(part, Path) else io.BytesIO(part) as stream:
                    self._check(part.stat().st_size if isinstance(part, Path) else len(part))
                    # A pipe has no size to ask for, so it is read up to the limit.
                    for piece in pieces_of(stream):
                        self._check(size := size + len(piece))
                        yield piece
        except OSError as error:
            sentence = _("It cannot be opened: {cause}.")
            raise FileError("unopened", sentence, self.name, cause=error.strerror) from None

    def read(self) -> bytes:
        whole = io.BytesIO()
        whole.writelines(self.pieces())
        return whole.getvalue()

    def _check(self, size: int) -> None:
        if size > limits.FILE_BYTES:
            sentence = _("It is over the limit of {most} MiB. Split it.")
            raise FileError("too_large", sentence, self.name, most=limits.FILE_BYTES // limits.MIB)


class Records(NamedTuple):
    """Rows that are already parsed, as the objects of a JSON array would be."""

    name: str
    rows: Sequence[Any]


Source = File | Records | str | os.PathLike[str]


def as_source(source: Source) -> File | Records:
    return source if isinstance(source, File | Records) else File(str(source), Path(source))


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, limits.MIB), b"")


def rewound(stream: IO[bytes]) -> IO[bytes]:
    stream.seek(0)
    return stream


def text_stream(name: str, data: IO[bytes], encoding: str, notes: list[str]) -> io.TextIOWrapper:
    """The bytes as seekable text with line ends untouched. An encoding other than Unicode's is noted."""
    # The library ranks by looks, and would take the labels ✓ and ✗ for Windows-1252. Valid UTF-8 is UTF-8.
    if not encoding and b"\0" not in rewound(data).read(4) and _is_utf_8(data):
        return io.TextIOWrapper(rewound(data), "utf_8_sig", newline="")
    from charset_normalizer import from_bytes

    # Tables are not prose, so none is rejected for looking messy, and likeness to a language counts for nothing.
    matches = from_bytes(
        rewound(data).read(),
        cp_isolation=[encoding] if encoding else ENCODINGS,
        threshold=100,
        language_threshold=1,
        preemptive_behaviour=False,
    )
    best = next(iter(matches), None)
    if best is None:
        sentence = _("It is not text in {encodings}. Save it as CSV UTF-8.")
        expected = quote(encoding) if encoding else _("UTF-8, UTF-16, GB18030 or Windows-1252")
        raise FileError("not_text", sentence, name, encodings=expected)
    if not encoding and not best.encoding.startswith("utf"):
        sentence = _("Read as {encoding}. If letters look wrong, save it as UTF-8 or name its encoding.")
        notes.append(FileNote.of("encoding_guessed", sentence, name, flags="--encoding NAME", encoding=best.encoding))
    return io.TextIOWrapper(rewound(data), "utf_8_sig" if best.encoding == "utf_8" else best.encoding, newline="")


def _is_utf_8(data: IO[bytes]) -> bool:
    try:
        deque(codecs.iterdecode(pieces_of(rewound(data)), "utf_8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True
