"""Which of a study's batches people have checked."""

import numpy as np

from kappadesk.domain.reference import Status
from kappadesk.study.cases import NONE
from kappadesk.study.counting import count_where
from kappadesk.study.study import Judge, Study

# A batch enters the figures, and a verdict may rest on it, once this many of its cases count.
CHECKED_FROM = 4
# How many labels a batch is asked for. A verdict speaks for a later batch only once it has them all.
SPOT_CHECKS = 20
# The shares of fewer cases would tell a reviewer what the judge said of those that the queue is about to serve.
CROWD = 5
# A judge often gives one label to all of fewer cases than this, and its share of them would then give each away.
RAW_SHARE_FROM = 2 * CROWD


def counting(study: Study, judge: Judge) -> np.ndarray:
    """True at the cases that have a human reference and this judge's label, and are not spent."""
    both = (study.reference != NONE) & (judge.labels != NONE)
    return both if judge.spent is None else both & ~judge.spent


def per_batch(study: Study, mask: np.ndarray | None = None) -> np.ndarray:
    """How many of each batch's cases the mask is true at."""
    cases = study.cases
    return cases.batch_sizes if mask is None else count_where(cases.batch_of, cases.batch_sizes, mask)


def checked(study: Study, judge: Judge) -> np.ndarray:
    """For each batch, whether enough of its cases count for this judge, or all that are in the question's scope."""
    return per_batch(study, counting(study, judge)) >= np.clip(
        per_batch(study, ~study.humans.out_of_scope), 1, CHECKED_FROM
    )


def checked_cases(study: Study, judge: Judge) -> np.ndarray:
    """True at the cases that a figure of this judge may speak for."""
    return study.cases.in_batches(checked(study, judge))


def said_not_to_apply(study: Study) -> np.ndarray:
    """True at the cases to which people say that the question does not apply, whether or not that is confirmed."""
    return np.asarray(study.humans.status == Status.NOT_APPLICABLE.value)


def owed(study: Study, judge: Judge) -> np.ndarray:
    """For each batch, how many labels its spot check still lacks. It asks for no more cases than are left.

    A case to which the question does not apply can raise no alarm, not even a hidden one, so it is no part of it.
    """
    seen = study.humans.seen
    usable = np.ones(len(seen), bool) if judge.spent is None else ~judge.spent
    given = per_batch(study, seen & usable & ~said_not_to_apply(study))
    return np.clip(SPOT_CHECKS - given, 0, per_batch(study, ~seen & usable))


def spoken_for(study: Study, judge: Judge, end: int = -1) -> np.ndarray:
    """For each batch, whether it is checked well enough for a verdict whose own last batch is at the place `end`.

    The gate has weighed the labels up to there. Later ones only feed the alarm, which a few cannot raise.
    """
    enough = checked(study, judge)
    return enough & ((np.arange(len(enough)) <= end) | (owed(study, judge) == 0))


def could_gain(study: Study, judge: Judge) -> np.ndarray:
    """For each batch, whether it has a case that could yet come to count."""
    status = study.humans.status
    could = ~counting(study, judge) & (status != Status.EXCLUDED.value) & (status != Status.NOT_APPLICABLE.value)
    return per_batch(study, could if judge.spent is None else could & ~judge.spent) > 0


def lacks_a_run(study: Study, judge: Judge, among: np.ndarray) -> bool:
    """Whether the judge has labelled none of these cases, or under half of those that people have."""
    judged, seen = judge.labels[among] != NONE, study.humans.seen[among]
    return len(judged) > 0 and bool(not judged.any() or 2 * (judged & seen).sum() < seen.sum())
