"""One key for each label, however long the scale."""

import string
from collections.abc import Sequence

CANT_TELL, DOES_NOT_APPLY, NOTE, UNDO = "x", "-", "n", "u"
_LETTERS = [letter for letter in string.ascii_letters if letter.lower() not in (CANT_TELL, NOTE, UNDO)]


def for_labels(labels: Sequence[str]) -> list[str]:
    """Digits, then letters, then capitals. A label that is a digit is its own key, and then no other has a digit."""
    digits = {label for label in labels if label in set(string.digits)}
    spare = _LETTERS if digits else [*"123456789", *_LETTERS]
    # Only a scale of digits and some 47 other labels can outrun the letters.
    free = iter([*spare, *sorted(set(string.digits) - digits - set(spare))])
    return [label if label in digits else next(free) for label in labels]
