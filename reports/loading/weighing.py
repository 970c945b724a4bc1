"""Roughly how much memory a cached value takes."""

import sys
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

import numpy as np

# A larger collection is weighed by this many of its members.
_SAMPLE = 8


def weight(value: Any, met: set[int]) -> int:
    """In bytes, leaving out the objects whose ids are in `met`, to which it adds those that it weighs."""
    if id(value) in met or callable(value):
        return 0
    met.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    own = sys.getsizeof(value)
    if hasattr(value, "__dict__"):
        return own + sum(weight(part, met) for part in list(vars(value).values()))
    if isinstance(value, str | bytes) or not isinstance(value, Collection):
        return own
    sample = list(islice(value.values() if isinstance(value, Mapping) else value, _SAMPLE))
    return own + len(value) * sum(weight(member, met) for member in sample) // max(1, len(sample))
