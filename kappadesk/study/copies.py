"""Cases whose shown fields are equal. They are one case asked again, so they form a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

# Content of at most this many bytes in all may be a mere tag, such as `lang=en`.
_TAG_BYTES = 32
# It is taken for one when this many cases share it. A short phrase may be a real case, so it takes more.
_SHARING_WORDS, _SHARING_PHRASES = 5, 25
# Only a 64-bit hash of a case is kept, so that a large pool's text need not fit in memory.
_DIGEST = np.dtype([("hash", np.int64), ("tag_from", np.int32)])
_NEVER = np.iinfo(np.int32).max


def digests(contents: Iterable[Mapping[str, Any]]) -> np.ndarray:
    """All that `first_copies` needs of each case's shown fields. They can be compared only within this process."""
    return np.fromiter(map(_digest, contents), _DIGEST)


def first_copies(ids: Sequence[str], digested: np.ndarray) -> list[str]:
    """For each case the least id among its copies, or "" if it has none."""
    _, groups, sizes = np.unique(digested["hash"], return_inverse=True, return_counts=True)
    copies = np.flatnonzero((sizes[groups] > 1) & (sizes[groups] < digested["tag_from"]))
    members = list(zip(copies.tolist(), groups[copies].tolist(), strict=True))
    least: dict[int, str] = {}
    for place, group in members:
        least[group] = min(least.get(group, ids[place]), ids[place])
    found = [""] * len(ids)
    for place, group in members:
        found[place] = least[group]
    return found


def _digest(content: Mapping[str, Any]) -> tuple[int, int]:
    shown = {name: str(value) for name, value in content.items() if value not in (None, "")}
    return hash(frozenset(shown.items())), _tag_from(list(shown.values()))


def _tag_from(texts: list[str]) -> int:
    """How many cases must share this content for it to be a tag. Cases that show nothing are never copies."""
    if not texts:
        return 0
    if len("".join(texts).encode(errors="replace")) > _TAG_BYTES:
        return _NEVER
    return _SHARING_PHRASES if any(len(text.split()) > 1 for text in texts) else _SHARING_WORDS
