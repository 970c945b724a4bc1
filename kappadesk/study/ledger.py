"""The cases that were drawn for people and do not count, and why."""

from typing import NamedTuple

import numpy as np

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import says_not_applicable
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge, Study

# Each cause, under the code of the reason that it gives. A case has the first of these that applies.
CAUSES = {
    "unresolved": ("tie", "cant_tell", "scope_unconfirmed", "ruled_out", "ruled_not_blind"),
    "passed_over": ("returned", "not_blind", "opened"),
    "judge_coverage": ("no_judge_label",),
}
# The cases that went back leave a sample lopsided when so many, and over this share, of those with some label did.
_RETURNED, _RETURNED_SHARE = 3, 0.2


class Account(NamedTuple):
    """All are positions in the study. `dropped` holds only the causes that occur."""

    drawn: np.ndarray
    dropped: dict[str, np.ndarray]

    @property
    def counts(self) -> dict[str, int]:
        return {cause: len(at) for cause, at in self.dropped.items()}

    @property
    def gaps(self) -> np.ndarray:
        """True at those of `drawn` that were dropped. Needs one that was."""
        return np.isin(self.drawn, np.concatenate(list(self.dropped.values())))


def scope_unconfirmed(study: Study, judge: Judge) -> np.ndarray:
    """True at the cases where one person's "does not apply" may be keeping this judge's errors out of the sample.

    Their word is enough once colleagues vouch for such answers. Until then it takes the judge's saying the same.
    """
    humans = study.humans
    if humans.scope_checks.vouch or humans.scope_checks.cast_doubt or not humans.on_one_word.any():
        return humans.scope_unconfirmed
    agreeing = [code for code, name in enumerate(judge.label_names(study.scale)) if says_not_applicable(name)]
    return humans.on_one_word & ~np.isin(judge.labels, agreeing)


def out_of_scope(study: Study, judge: Judge) -> np.ndarray:
    """True at the cases that this judge's verdict leaves out, because the question does not apply."""
    return study.humans.out_of_scope & ~scope_unconfirmed(study, judge)


def account(study: Study, judge: Judge, eligible: np.ndarray) -> Account:
    """The ledger of the `eligible` cases, which is a mask. Those that are out of the question's scope are not in it."""
    humans = study.humans
    reached = (humans.seen & ~out_of_scope(study, judge)) | humans.returned | humans.only_not_blind
    drawn = np.flatnonzero(eligible & (reached if study.opened is None else reached | study.opened))
    status = humans.status[drawn]
    applies = {
        "tie": status == Status.TIE,
        "cant_tell": status == Status.CANT_TELL,
        "scope_unconfirmed": scope_unconfirmed(study, judge)[drawn],
        "ruled_out": (status == Status.EXCLUDED) | (status == Status.NOT_APPLICABLE),
        "ruled_not_blind": humans.settled_not_blind[drawn],
        "returned": humans.returned[drawn],
        "not_blind": humans.only_not_blind[drawn],
        "opened": status == Status.UNLABELLED,
        "no_judge_label": judge.labels[drawn] == NONE,
    }
    dropped, counts = {}, np.ones(len(drawn), bool)
    for cause, mask in applies.items():
        if (mask & counts).any():
            dropped[cause] = drawn[mask & counts]
            counts &= ~mask
    return Account(drawn, dropped)


def lopsided(study: Study, drawn: np.ndarray) -> bool:
    """Whether so many of one label's cases went back to the queue that the rest of these are no fair sample."""
    returned = study.humans.returned[drawn]
    if returned.sum() < _RETURNED:
        return False
    given = labels_ever_given(study, drawn)
    lost = given[returned].sum(axis=0)
    return bool(((lost >= _RETURNED) & (lost > _RETURNED_SHARE * given.sum(axis=0))).any())


def possible_references(study: Study, at: np.ndarray) -> np.ndarray:
    """Cases by labels: the references that each of these cases could turn out to have.

    A blind reference is known. Where people's votes tie, it is one of those that they gave. Else it could be any.
    """
    humans, labels = study.humans, len(study.scale.labels)
    voted = _given(study, at, humans.votes.case, humans.votes.label)
    reference, swayed = humans.reference[at], humans.settled_not_blind[at]
    tied = ((humans.status[at] == Status.TIE) | swayed) & (voted.sum(axis=1) > 1)
    known = (reference != NONE) & ~swayed
    given = reference[:, None] == np.arange(labels)
    return np.where(known[:, None], given, np.where(tied[:, None], voted | given, True))


def labels_ever_given(study: Study, at: np.ndarray) -> np.ndarray:
    """Cases by labels: those that anyone gave to each of these cases, whether or not they count."""
    return _given(study, at, study.humans.case, study.humans.label)


def _given(study: Study, at: np.ndarray, case: np.ndarray, label: np.ndarray) -> np.ndarray:
    row = np.full(len(study.cases), NONE)
    row[at] = np.arange(len(at))
    # The last row takes the other cases, and the last columns "can't tell" and "does not apply".
    given = np.zeros((len(at) + 1, len(study.scale.labels) + 2), bool)
    given[row[case], label] = True
    return given[:-1, :-2]
