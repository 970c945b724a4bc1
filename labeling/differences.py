"""What changed between two texts, by lines and then by words."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

# SequenceMatcher takes quadratic time or worse, so longer passages are shown as replaced whole.
_MOST_PIECES = 1500
_LEAST_SHARED = 0.5


class Piece(NamedTuple):
    # "same", "removed" or "added".
    kind: str
    text: str


def between(old: str, new: str) -> list[Piece]:
    """Empty if the texts are the same."""
    return list(_pieces(old, new, by_line=True)) if old != new else []


def _or_whole(old: str, new: str, pieces: list[Piece]) -> list[Piece]:
    """Texts that share little are given one after the other: their words, interleaved, would read as neither."""
    shared = sum(len(piece.text.strip()) for piece in pieces if piece.kind == "same")
    only_one_way = not {"removed", "added"} <= {piece.kind for piece in pieces}
    if only_one_way or 2 * shared >= _LEAST_SHARED * (len(old.strip()) + len(new.strip())):
        return pieces
    return [Piece("removed", f"{old}\n"), Piece("added", new)]


def _pieces(old: str, new: str, *, by_line: bool) -> Iterator[Piece]:
    a, b = (re.findall(r"[^\n]+|\n" if by_line else r"\w+[ ]?|\W", text) for text in (old, new))
    small = max(len(a), len(b)) <= _MOST_PIECES
    steps = SequenceMatcher(None, a, b).get_opcodes() if small else [("replace", 0, len(a), 0, len(b))]
    for step, a_from, a_to, b_from, b_to in steps:
        removed, added = "".join(a[a_from:a_to]), "".join(b[b_from:b_to])
        if step == "equal":
            yield Piece("same", added)
        elif step == "replace" and by_line:
            yield from _or_whole(removed, added, list(_pieces(removed, added, by_line=False)))
        else:
            yield from (piece for piece in (Piece("removed", removed), Piece("added", added)) if piece.text)
