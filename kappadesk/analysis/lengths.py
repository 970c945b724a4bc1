"""Which fields' length the length probe measures, for a project and for files alike."""

import json
import re
from collections.abc import Callable, Sequence

import numpy as np

from kappadesk.analysis.probes import Evidence, TwoAnswers
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import fold

_ANSWER = regex(r"(model[ _]|final[ _])?(answer|response|output|completion|reply|summary)", re.IGNORECASE)
_SUFFIXES = (("a", "b"), ("1", "2"))

# Gives some fields' joint length in each case that has a reference, and NONE in the others.
LengthsOf = Callable[[tuple[str, ...]], np.ndarray]


def with_lengths(evidence: Evidence, fields: Sequence[str], two: TwoAnswers | None, lengths_of: LengthsOf) -> Evidence:
    """Those of the two answers, else of the field that is named like an answer, else of all that the judge reads."""
    if two and two not in evidence.void:
        first, second = (lengths_of((field,)) for field in two.fields)
        return evidence._replace(measured=two.fields, choices=two.labels, lengths=first, second_lengths=second)
    named = tuple(field for field in fields if _ANSWER.fullmatch(field))[:1]
    return evidence._replace(measured=named, lengths=lengths_of(named or tuple(fields)))


def two_answers(fields: Sequence[str], labels: Sequence[str]) -> TwoAnswers | None:
    """What names such as `answer_a`, `answer_b` and labels such as `A`, `B` give away."""
    paired = _pair(fields)
    return TwoAnswers(paired, choosing) if paired and (choosing := _pair(labels)) else None


def _pair(names: Sequence[str]) -> tuple[str, str] | None:
    words = {tuple(re.findall(r"[^\W_]+", fold(name))): name for name in names}
    for first, second in _SUFFIXES:
        for parts, name in words.items():
            if first in parts and (other := words.get(tuple(second if part == first else part for part in parts))):
                return name, other
    return None


def length_of(value: object) -> int:
    return 0 if value is None else len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
