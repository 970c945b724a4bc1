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
    """All that `copies` needs of each case's shown fields. They can be compared only within this process."""
    return np.fromiter(map(_digest, contents), _DIGEST)


def digests_of_columns(columns: Sequence[Sequence[Any]]) -> np.ndarray:
    """The same, from each field's values, and much faster. Compare only digests of the same fields in one order."""
    texts = [column if set(map(type, column)) <= {str} else list(map(_text, column)) for column in columns]
    found = np.empty(len(texts[0]), _DIGEST)
    found["hash"], found["tag_from"] = np.fromiter(map(hash, zip(*texts, strict=True)), np.int64, len(found)), _NEVER
    short = np.flatnonzero(sum(np.fromiter(map(len, column), np.int64, len(found)) for column in texts) <= _TAG_BYTES)
    # Short content tends to repeat, so each is looked at once.
    _, first, which = np.unique(found["hash"][short], return_index=True, return_inverse=True)
    tags = [_tag_from([column[place] for column in texts if column[place]]) for place in short[first].tolist()]
    found["tag_from"][short] = np.array(tags, np.int32)[which]
    return found


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def copies(digested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the cases that have a copy, and for each the first position among its copies."""
    hashes = np.sort(digested["hash"])
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    at = np.flatnonzero(np.isin(digested["hash"], repeated)) if len(repeated) else np.zeros(0, np.intp)
    _, first, group, sizes = np.unique(digested["hash"][at], return_index=True, return_inverse=True, return_counts=True)
    no_tag = sizes[group] < digested["tag_from"][at]
    return at[no_tag], at[first[group]][no_tag]


def first_copies(ids: Sequence[str], digested: np.ndarray) -> list[str]:
    """For each case the least id among its copies, or "" if it has none."""
    members = list(zip(*(each.tolist() for each in copies(digested)), strict=True))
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
