"""The draws for a sample are made once.

A verdict, a report and an alarm each ask for the same bounds, and so does the next report if only unlabelled cases have
come since. The seed fixes the draws, so the answer is the same whether it is remembered or made again.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from kappadesk.stats.pairs import Crosstab

P = ParamSpec("P")
T = TypeVar("T")
_MOST = 512


def remembered(draw: Callable[Concatenate[Crosstab, P], T]) -> Callable[Concatenate[Crosstab, P], T]:
    """For a function of a table and of hashable values. It must not read `strata.pool`, which is too large to hash."""
    answers: dict[Hashable, T] = {}
    lock = threading.Lock()

    @wraps(draw)
    def once(table: Crosstab, /, *values: P.args, **named: P.kwargs) -> T:
        key = _digest(table), values, tuple(named.items())
        with lock:
            if key in answers:
                return answers[key]
        answer = draw(table, *values, **named)
        with lock:
            answers[key] = answer
            if len(answers) > _MOST:
                del answers[next(iter(answers))]
        return answer

    return once


def _digest(table: Crosstab) -> bytes:
    pairs, digest = table.pairs, hashlib.sha256()
    strata: tuple[Any, ...] = pairs.strata._replace(pool=None) if pairs.strata else ()
    for part in (table.power, *pairs._replace(strata=None), *strata):
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(repr(part).encode())
    return digest.digest()
