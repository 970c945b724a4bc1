"""How sure a judge was of a label: what its reply states, or else the probability of the label's tokens."""

import json
import math
import re
from collections.abc import Sequence
from itertools import accumulate

from calibration.providers.completions import Token
from kappadesk.domain.scale import Scale, fold

_NUMBER = re.compile(r"\s*([-+]?[0-9.]{1,40}(?:[eE][-+]?[0-9]{1,3})?)\s*(%?)\s*")


def stated(value: object) -> float | None:
    """The value of a `confidence` field, if it is a number on any scale. "85%" is 0.85."""
    if not isinstance(value, str | int | float) or not (parts := _NUMBER.fullmatch(str(value))):
        return None
    try:
        number = float(parts[1]) / (100 if parts[2] else 1)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def of_tokens(tokens: Sequence[Token], spelling: str, lead: str, scale: Scale) -> float | None:
    """The probability that the model, having written what came before, would write the label as it did.

    `spelling` is the label as the reply has it, and `lead` the key, mark or prefix before it. None unless the tokens
    hold them.
    """
    span = _place(b"".join(token.text for token in tokens), spelling, lead) if tokens and spelling else None
    if span is None:
        return None
    start, stop = span
    # "pass" may yet become "pass with notes", so the token that ends it is part of the choice.
    begun = fold(spelling)
    stop += any(label != begun and label.startswith(begun) for label in map(fold, scale.labels))
    ends = accumulate(len(token.text) for token in tokens)
    within = [each for each, end in zip(tokens, ends, strict=True) if end > start and end - len(each.text) < stop]
    total = sum(token.logprob for token in within)
    return None if math.isnan(total) else math.exp(min(0, total))


def _place(text: bytes, spelling: str, lead: str) -> tuple[int, int] | None:
    """Where the label stands, in bytes: a token may hold part of a character. Drafts come first, so the last counts."""
    forms = [spelling, *(json.dumps(spelling, ensure_ascii=escaped)[1:-1] for escaped in (False, True))]
    label = b"(?<![a-z0-9])(%b)(?![a-z0-9])" % b"|".join(_literal(form) for form in forms)
    # As a JSON member first: a reason that follows the label may use the same words.
    for before in (_literal(lead) + rb"""["']\s*+:""", _literal(lead)):
        if found := list(re.finditer(before + rb"[^a-z0-9]{0,40}?" + label, text, re.IGNORECASE)):
            return found[-1].span(1)
    return None


def _literal(text: str) -> bytes:
    return re.escape(text.encode(errors="replace"))
