"""All that a study holds, as the state of what is cached from it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from kappadesk.study.cases import Cases, Column
from kappadesk.study.study import Study


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """It holds the study's own arrays. Most are the very ones of the last study, so comparing them costs nothing."""

    pieces: tuple[Any, ...]

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Fingerprint) and len(self.pieces) == len(other.pieces)
        return alike and all(map(_same, self.pieces, vars(other)["pieces"]))


def fingerprint(study: Study) -> Fingerprint:
    """The study's arrays become read-only, since a change in place would go unnoticed."""
    return Fingerprint(tuple(_pieces(study)))


def _pieces(value: Any, texts: bool = False) -> Iterator[Any]:
    """It walks every field by itself, so one that a study gains later cannot be forgotten."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
        yield value
    elif is_dataclass(value):
        yield type(value)
        for each in fields(value):
            yield from _pieces(getattr(value, each.name), isinstance(value, Cases | Column))
    elif isinstance(value, tuple) and value and is_dataclass(value[0]):
        for member in value:
            yield from _pieces(member)
    else:
        yield value if texts else repr(value)


def _same(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, np.ndarray):
        return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
    return len(one) == len(other) and one == other if isinstance(one, tuple) else bool(one == other)
