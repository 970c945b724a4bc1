"""ZIP files, opened within the limit on unpacked size."""

import io
import sys
import zlib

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
    def __init__(self, file: str, data: bytes) -> None:
        self.file = file
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise self._damaged() from None
        members = self._zip.infolist()
        self.names = dict.fromkeys(member.filename for member in members)
        if any(member.compress_type not in _METHODS for member in members):
            raise FileError("It is packed by a method other than deflate or zstd. Save it again.", file)
        if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
            raise FileError(
                f"It unpacks to over the limit of {limits.UNPACKED_BYTES // limits.MIB} MiB. Split it.", file
            )

    def text(self, name: str) -> str:
        try:
            with self._zip.open(name) as member:
                return member.read(self._zip.getinfo(name).file_size + 1).decode("utf-8-sig")
        except _DAMAGE:
            raise self._damaged() from None

    def _damaged(self) -> FileError:
        return FileError("It is damaged, cut short or encrypted. Save or download it again.", self.file)
