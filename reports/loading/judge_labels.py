"""A version's labels as a study's judge. Only those that came since the last reading are read."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Max, QuerySet

from calibration.models import JudgeLabel, Version
from kappadesk.domain.scale import Scale
from kappadesk.study.cases import NONE, Column
from kappadesk.study.study import Judge
from labeling.many_rows import keys
from labeling.models import Criterion
from reports.loading import cache
from reports.loading.columns import Texts, pages
from reports.loading.pool import Pool

# Looking up one case costs about as much as counting this many labels.
_LOOKUP = 20


class _Known(NamedTuple):
    """The labels that have been read, aligned with the pool."""

    # As they are stored: which invented ones get a code of their own can change with every new label.
    values: Column
    judge: Judge
    # The primary keys of the newest label and of its case.
    newest: int = 0
    newest_case: int = 0


def load_judge(criterion: Criterion, pool: Pool, name: str, version: Version) -> Judge:
    """Call it in the snapshot that read the pool."""
    labels = JudgeLabel.objects.filter(version=version, trial=0)
    scale = criterion.scale
    known = cache.grown(pool.revision, ("judge", version.pk, scale), partial(_caught_up, scale, pool, labels))
    return replace(
        known.judge, name=name, model=version.model, version=version.number, simulated=version.judge.simulated
    )


def _caught_up(scale: Scale, pool: Pool, labels: QuerySet[JudgeLabel], known: _Known | None) -> _Known:
    """Labels are only added, so a new one can only be for a case that had none. That spares counting them all."""
    in_pool = labels.filter(case_id__lte=pool.last_pk)
    if known and known.newest:
        known = _carried(known, pool)
        unlabelled = known.judge.labels == NONE
        among, expected = in_pool, len(unlabelled) - int(np.count_nonzero(unlabelled))
        if np.count_nonzero(unlabelled) * _LOOKUP < expected:
            # The newest known label is asked for too: a snapshot that is older than what is known lacks it.
            among, expected = labels.filter(case__in=keys([*pool.pks[unlabelled].tolist(), known.newest_case])), 1
        found = among.aggregate(count=Count("pk"), newest=Max("pk"))
        if (found["count"], found["newest"]) == (expected, known.newest):
            return known
        known, added = _with(scale, pool, known, among.filter(pk__gt=known.newest))
        # They add up unless this snapshot is older, or labels were committed out of the order of their keys.
        if expected + added == found["count"]:
            return known
    blank = Column.blank(len(pool.cases))
    return _with(scale, pool, _Known(blank, Judge("", blank.codes.astype(np.int16))), in_pool)[0]


def _carried(known: _Known, pool: Pool) -> _Known:
    values, judge = known.values, known.judge
    judge = replace(
        judge,
        labels=pool.carried(judge.labels, NONE),
        spent=None if judge.spent is None else pool.carried(judge.spent, False),
        confidence=None if judge.confidence is None else pool.carried(judge.confidence, np.nan),
    )
    return known._replace(values=Column(pool.carried(values.codes, NONE), values.names), judge=judge)


def _with(scale: Scale, pool: Pool, known: _Known, labels: QuerySet[JudgeLabel]) -> tuple[_Known, int]:
    """What is known once these labels are read too, and how many they are."""
    size, judge, newest = len(pool.cases), known.judge, (known.newest, known.newest_case)
    spent = np.zeros(size, bool) if judge.spent is None else judge.spent.copy()
    confidence = None if judge.confidence is None else judge.confidence.copy()
    texts, places = Texts(), []
    for pks, cases, values, marks, confidences in pages(labels, "pk", "case_id", "value", "spent", "confidence"):
        texts.add(values)
        places.append(at := pool.positions(cases))
        newest = max(newest, (max(pks), cases[pks.index(max(pks))]))
        if any(marks):
            spent[at] = marks
        if confidences.count(None) < len(at) and np.isfinite(numbers := np.array(confidences, float)).any():
            confidence = np.full(size, np.nan) if confidence is None else confidence
            confidence[at] = np.where(np.isfinite(numbers), numbers, np.nan)
    if not places:
        return known, 0
    at = np.concatenate(places)
    stored = known.values.overlaid(at, texts.column())
    judge = Judge.of_column("", scale, stored, spent=spent if spent.any() else None, confidence=confidence)
    return _Known(stored, judge, *newest), len(at)
