"""Where a reading keeps a file's bytes and cells, so that its memory does not grow with their length."""

import pickle
import tempfile
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any, TypeVar

from kappadesk.domain.messages import gettext as _
from kappadesk.files import limits
from kappadesk.files.errors import FileError

T = TypeVar("T")

LOT_ROWS = 250
_LOT_CHARACTERS = 4_000_000
_BLOCK_BYTES = 32_000


def new_file() -> IO[bytes]:
    """A file with no name, which stays in memory while it is small."""
    return tempfile.SpooledTemporaryFile(4 * limits.MIB)


@contextmanager
def needing_room() -> Iterator[None]:
    """Says it in words if the memory or the disk runs out."""
    try:
        yield
    except MemoryError:
        sentence = _("There is not enough memory to read the files. Split them, or save JSON as JSON Lines.")
        raise FileError("out_of_memory", sentence) from None
    except OSError as error:
        sentence = _("The files cannot be kept in {folder} while they are read: {cause}. Make room, or set TMPDIR.")
        raise FileError("no_scratch", sentence, folder=tempfile.tempdir or "/tmp", cause=error.strerror) from None


def lots(items: Iterable[T], characters: Callable[[T], int] | None = None) -> Iterator[list[T]]:
    """LOT_ROWS at a time. Given an item's `characters`, fewer if they are long, going by the last."""
    items, size = iter(items), 1 if characters else LOT_ROWS
    while lot := list(islice(items, size)):
        if characters:
            size = min(LOT_ROWS, 4 * size, 1 + _LOT_CHARACTERS // (1 + characters(lot[-1])))
        yield lot


class Scratch:
    """One file for any number of columns. It goes when the last of them does."""

    def __init__(self) -> None:
        self._file = new_file()
        weakref.finalize(self, self._file.close)

    def put(self, cells: Sequence[Any]) -> tuple[int, int]:
        """Gives what `get` needs to find them."""
        return self._file.seek(0, 2), self._file.write(pickle.dumps(cells))

    def get(self, start: int, length: int) -> Sequence[Any]:
        self._file.seek(start)
        return pickle.loads(self._file.read(length))


class StoredColumn(Sequence[Any]):
    """Cells in a scratch file, in blocks. Going through them in order is quick; a jump costs the reading of a block."""

    def __init__(self, cells: Iterable[Any] = (), scratch: Scratch | None = None) -> None:
        self.scratch = scratch or Scratch()
        # Whether every cell is a string.
        self.textual = True
        self._blanks = 0
        self._blocks: list[tuple[int, int]] = []
        # The row at which each block starts, and then the number of rows.
        self._starts = [0]
        self._open: tuple[int, Sequence[Any]] = 0, ()
        for lot in lots(cells):
            self.extend(lot)

    def extend(self, cells: Sequence[Any]) -> None:
        self.textual = self.textual and set(map(type, cells)) <= {str}
        self._blanks += cells.count("")
        if self.textual and len(set(cells[:16])) < 12:
            # Labels, kinds and names repeat, and one string for each is stored and read far more quickly.
            cells = list(map(dict[str, str]().setdefault, cells, cells))
        sample = cells[::32]
        step = _BLOCK_BYTES * len(sample) // len(pickle.dumps(sample)) + 1
        for start in range(0, len(cells), step):
            block = cells[start : start + step]
            self._blocks.append(self.scratch.put(block))
            self._starts.append(len(self) + len(block))

    def blocks(self) -> Iterator[Sequence[Any]]:
        return (self.scratch.get(*block) for block in self._blocks)

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.blocks())

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return list(map(self.__getitem__, range(len(self))[at]))
        start, cells = self._open
        if not 0 <= at - start < len(cells):
            at = range(len(self))[at]
            number = bisect_right(self._starts, at) - 1
            start, cells = self._open = self._starts[number], self.scratch.get(*self._blocks[number])
        return cells[at - start]

    def count(self, value: Any) -> int:
        if self.textual and not isinstance(value, str):
            return 0
        return self._blanks if value == "" else sum(block.count(value) for block in self.blocks())
