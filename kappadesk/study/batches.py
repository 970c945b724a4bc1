"""Which of a study's batches people have checked."""

import numpy as np

from kappadesk.domain.reference import Status
from kappadesk.study.cases import NONE
from kappadesk.study.counting import count_where
from kappadesk.study.study import Judge, Study

# A batch is checked once this many of its cases count.
CHECKED_FROM = 4
# How many labels a batch is asked for.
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


def awaiting_checks(study: Study, judge: Judge) -> np.ndarray:
    """For each batch, whether it is unchecked and has a case that could yet come to count."""
    status = study.humans.status
    could = ~counting(study, judge) & (status != Status.EXCLUDED.value) & (status != Status.NOT_APPLICABLE.value)
    return ~checked(study, judge) & (per_batch(study, could if judge.spent is None else could & ~judge.spent) > 0)
