"""The files that a job is given or makes. They are kept in the database, since a worker may have another disk."""

import zlib
from collections.abc import Iterable, Iterator

from labeling.models import Piece

PIECE_BYTES = 1024**2


def store(bundle: str, file: str, content: Iterable[bytes]) -> int:
    """Each piece is a short write of its own. Gives the file's size."""
    size, waiting = 0, bytearray()
    for part in content:
        waiting += part
        size += len(part)
        if len(waiting) >= PIECE_BYTES:
            _store(bundle, file, waiting)
            waiting.clear()
    _store(bundle, file, waiting)
    return size


def _store(bundle: str, file: str, content: bytearray) -> None:
    Piece.objects.create(bundle=bundle, file=file, compressed=zlib.compress(content, level=1))


def names(bundle: str) -> set[str]:
    return set(Piece.objects.filter(bundle=bundle).values_list("file", flat=True))


def read(bundle: str, file: str) -> Iterator[bytes]:
    """A query for each piece, so that no cursor stays open while a client reads."""
    for pk in sorted(Piece.objects.filter(bundle=bundle, file=file).values_list("pk", flat=True)):
        yield zlib.decompress(Piece.objects.get(pk=pk).compressed)


def delete(bundle: str) -> None:
    for pk in list(Piece.objects.filter(bundle=bundle).values_list("pk", flat=True)):
        Piece.objects.filter(pk=pk).delete()
