"""Finding and adding texts in a sorted tuple, at a cost that follows how many are sought or added."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np


class Index(Mapping[str, int]):
    """Each text's position. A dict of a million would take longer to build than a report, and more memory."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        self._texts = texts

    def __getitem__(self, text: str) -> int:
        place = bisect_left(self._texts, text)
        if place == len(self._texts) or self._texts[place] != text:
            raise KeyError(text)
        return place

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def for_finding(self, count: int) -> Mapping[str, int]:
        """This or a dict, whichever is quicker for finding so many texts."""
        return self if 10 * count < len(self) else dict(zip(self._texts, range(len(self)), strict=True))


def merged(old: tuple[str, ...], new: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """Two sorted lists of texts as one, and a mask that is true at those of the first."""
    if not (old and new):
        return old or tuple(new), np.full(len(old) + len(new), bool(old))
    places = [bisect_left(old, text) for text in new]
    pieces = ((*old[start:end], text) for (start, end), text in zip(pairwise([0, *places]), new, strict=True))
    is_old = np.ones(len(old) + len(new), bool)
    is_old[np.add(places, np.arange(len(places)))] = False
    return tuple(chain.from_iterable(chain(pieces, [old[places[-1] :]]))), is_old
