"""Counting a large pool's codes in one pass. A code is NONE or a small whole number."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

# The keys of this many cases stay in the processor's cache, which makes counting several times faster.
_CHUNK = 2**16


def tally(columns: Sequence[np.ndarray], widths: Sequence[int], within: np.ndarray | None = None) -> np.ndarray:
    """How many cases have each combination of codes. Each column's codes are below its width, and NONE is left out."""
    shape = [width + 1 for width in widths]
    counts = np.zeros(math.prod(shape), np.intp)
    for chunk, key in _keys(columns, shape):
        counts += np.bincount(key if within is None else key[within[chunk]], minlength=len(counts))
    return counts.reshape(shape)[(slice(1, None),) * len(shape)]


def alike(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
    """One case for each combination of codes that occurs, and how many have it. None if there could be too many."""
    shape = [int(column.max(initial=-1)) + 2 for column in columns]
    if (size := math.prod(shape)) > len(columns[0]):
        return None
    counts, one = np.zeros(size, np.intp), np.zeros(size, np.intp)
    for chunk, key in _keys(columns, shape):
        counts += np.bincount(key, minlength=size)
        one[key] = np.arange(chunk.start, chunk.start + len(key))
    return one[counts > 0], counts[counts > 0]


def _keys(columns: Sequence[np.ndarray], shape: Sequence[int]) -> Iterator[tuple[slice, np.ndarray]]:
    """Each case's place in an array of this shape, in which NONE comes first."""
    size = math.prod(shape)
    step = max(_CHUNK, size)
    for start in range(0, len(columns[0]), step):
        chunk = slice(start, start + step)
        key = np.zeros(len(columns[0][chunk]), np.int32)
        for column, width in zip(columns, shape, strict=True):
            key *= width
            key += column[chunk]
            key += 1
        yield chunk, key.astype(np.intp)


def count_where(codes: np.ndarray, totals: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How many cases have each code where the mask is true, given how many have it in all. No code is NONE.

    Most masks are true at few cases or at nearly all, so only the rarer side is counted.
    """
    chosen = np.count_nonzero(mask)
    if len(totals) == 1:
        return np.array([chosen])
    if 2 * chosen < len(mask):
        return np.bincount(codes[mask], minlength=len(totals))
    return totals - np.bincount(codes[~mask], minlength=len(totals))
