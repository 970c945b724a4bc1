"""The one rule for what people’s labels say of a case. The queue, the lists and the report all use it."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN

# One person’s “does not apply” is enough once colleagues have confirmed it this often, and so many times more for each
# time that they did not. That shows that under a fifth of such answers are wrong.
_SCOPE_CHECKS, _CHECKS_A_DISPUTE = 15, 8
# It is in doubt once colleagues have disputed it this often, and on this share of the cases that they checked.
_DISPUTED, _DISPUTED_SHARE = 3, 0.25


class Status(IntEnum):
    """These numbers are stored."""

    UNLABELLED = 0
    AGREED = 1
    # The votes differ, and one label has the most.
    CONFLICT = 2
    TIE = 3
    CANT_TELL = 4
    # By a reviewer’s ruling.
    SETTLED = 5
    EXCLUDED = 6
    # The question does not arise, so the case is outside the verdict’s scope. It is no drop-out.
    NOT_APPLICABLE = 7


def resolve(labels: Sequence[str], ruling: str | None = None, *, blind: bool = True) -> tuple[Status, str | None]:
    """A case’s status and reference, from its standing blind labels (one a person) and its ruling.

    A ruling that is not `blind`, as its author had seen a judge’s label, settles only what people left unresolved.
    Nor can it put a case out of scope, where a judge’s error would go unaccounted for: it excludes the case instead.
    “Does not apply” disagrees with no label: it holds only where more people said it than gave one.
    """
    voted = _by_votes(labels)
    if ruling is None or not (blind or voted[0] in (Status.TIE, Status.CANT_TELL)):
        return voted
    if ruling == NOT_APPLICABLE and blind:
        return Status.NOT_APPLICABLE, None
    return (Status.EXCLUDED, None) if ruling in (UNKNOWN, NOT_APPLICABLE) else (Status.SETTLED, ruling)


def rarer_votes(by_label: Sequence[int]) -> int:
    """From how many cases have a vote for each label."""
    return sum(by_label) - max(by_label, default=0)


class ScopeChecks(NamedTuple):
    """Of the cases of which someone said “does not apply”, those that a colleague answered too, or ruled on.

    Saying it of hard cases would flatter every judge, and only a second person can show that.
    """

    # Every answer on these is “does not apply”.
    confirmed: int = 0
    disputed: int = 0
    # How many cases have that answer, checked or not, and how many were given a label other than the commonest.
    said: int = 0
    rarer: int = 0

    @property
    def checked(self) -> int:
        return self.confirmed + self.disputed

    @property
    def vouch(self) -> bool:
        return not self.lacking

    @property
    def lacking(self) -> int:
        """How many more confirmations it takes to vouch for the cases that nobody has checked.

        κ rests on the rarer labels. Where such answers outnumber those, a smaller share of them could hide enough
        errors to matter, so it takes more checks in proportion.
        """
        outnumber = max(1, self.said / max(1, self.rarer))
        return max(0, math.ceil(outnumber * (_SCOPE_CHECKS + _CHECKS_A_DISPUTE * self.disputed)) - self.confirmed)

    @property
    def cast_doubt(self) -> bool:
        """Whether one person’s word is not enough even where the judge agrees with it."""
        return self.disputed >= max(_DISPUTED, _DISPUTED_SHARE * self.checked)


def _by_votes(labels: Sequence[str]) -> tuple[Status, str | None]:
    leading = Counter(label for label in labels if label not in (UNKNOWN, NOT_APPLICABLE)).most_common(2)
    if 2 * labels.count(NOT_APPLICABLE) > len(labels) - labels.count(UNKNOWN):
        return Status.NOT_APPLICABLE, None
    if not leading:
        return Status.CANT_TELL if labels else Status.UNLABELLED, None
    if len(leading) == 1:
        return Status.AGREED, leading[0][0]
    return (Status.TIE, None) if leading[0][1] == leading[1][1] else (Status.CONFLICT, leading[0][0])
