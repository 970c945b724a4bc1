"""ZIP and gzip files, opened within the limit on unpacked size."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from typing import IO

from kappadesk.domain.messages import gettext as _
from kappadesk.files import limits
from kappadesk.files.errors import FileError

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, ValueError, RuntimeError, OverflowError)
# Other methods unpack without regard to the size that a member declares.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)


class Package:
    def __init__(self, file: str, data: IO[bytes]) -> None:
        self.file = file
        try:
            self._zip = zipfile.ZipFile(data)
        except _DAMAGE:
            raise damaged(self.file) from None
        members = self._zip.infolist()
        self.names = dict.fromkeys(member.filename for member in members)
        if any(member.compress_type not in _METHODS for member in members):
            raise FileError(
                "odd_packing", _("It is packed by a method other than deflate or zstd. Save it again."), file
            )
        check_unpacked(file, sum(member.file_size for member in members), limits.UNPACKED_BYTES)

    def text(self, name: str) -> str:
        try:
            with self._zip.open(name) as member:
                return member.read(self._zip.getinfo(name).file_size + 1).decode("utf-8-sig")
        except _DAMAGE:
            raise damaged(self.file) from None


def gunzip(file: str, data: IO[bytes]) -> Iterator[bytes]:
    """What a gzip file holds. The size that it declares may be false, so unpacking itself stops at the limit."""
    with gzip.open(data) as stream:
        while True:
            try:
                piece = stream.read(limits.MIB)
            except _DAMAGE:
                raise damaged(file) from None
            if not piece:
                return
            check_unpacked(file, stream.tell(), limits.FILE_BYTES)
            yield piece


def check_unpacked(file: str, size: int, most: int) -> None:
    if size > most:
        sentence = _("It unpacks to over the limit of {most} MiB. Split it.")
        raise FileError("unpacks_too_far", sentence, file, most=most // limits.MIB)


def damaged(file: str) -> FileError:
    return FileError("damaged", _("It is damaged, cut short or encrypted. Save or download it again."), file)
