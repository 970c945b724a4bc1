"""A version's labels as a study's judge. Only those that came since the last reading are read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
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


def load_judges(criterion: Criterion, pool: Pool, versions: Mapping[str, Version]) -> list[Judge]:
    """These versions under these names, in that order. Call it in the snapshot that read the pool."""
    scale, wanted = criterion.scale, {version.pk for version in versions.values()}
    known = cache.grown(pool.revision, ("judges", criterion.pk, scale), partial(_caught_up, scale, pool, wanted))
    return [
        replace(known[own.pk].judge, name=name, model=own.model, version=own.number, simulated=own.judge.simulated)
        for name, own in versions.items()
    ]


def _caught_up(scale: Scale, pool: Pool, wanted: set[int], last: dict[int, _Known] | None) -> dict[int, _Known]:
    """By the version's primary key. Those that are not `wanted` stay as they were."""
    last, labels = last or {}, JudgeLabel.objects.filter(trial=0)
    known = {pk: _carried(last[pk], pool) for pk in wanted if pk in last and last[pk].newest}
    in_pool, current = labels.filter(case_id__lte=pool.last_pk), {}
    for versions, at in _where_to_look(pool, known):
        among = in_pool if isinstance(at, slice) else labels.filter(case__in=keys(pool.pks[at].tolist()))
        counted = among.filter(version__in=versions).values_list("version").annotate(Count("pk"), Max("pk"))
        for pk, count, newest in counted:
            own, added = known[pk], 0
            expected = np.count_nonzero(own.judge.labels[at] != NONE)
            if newest > own.newest:
                own, added = _with(scale, pool, own, among.filter(version=pk, pk__gt=own.newest))
            # They add up unless this snapshot is older, or labels were committed out of the order of their keys.
            if (expected + added, own.newest) == (count, newest):
                current[pk] = own
    for pk in wanted - current.keys():
        blank = Column.blank(len(pool.cases))
        nothing = _Known(blank, Judge("", blank.codes.astype(np.int16)))
        current[pk] = _with(scale, pool, nothing, in_pool.filter(version=pk))[0]
    return last | current


def _where_to_look(pool: Pool, known: dict[int, _Known]) -> Iterator[tuple[list[int], np.ndarray | slice]]:
    """Versions, and the positions of the cases whose labels are to be counted for them.

    Labels are only added, so a new one can only be for a case that had none. Where those are few, that spares counting
    them all. The case of the newest known label is counted too, since an older snapshot would lack that label.
    """
    lacking = {pk: own.judge.labels == NONE for pk, own in known.items()}
    few = [pk for pk, mask in lacking.items() if np.count_nonzero(mask) * _LOOKUP < len(mask)]
    if few:
        chosen = reduce(np.logical_or, (lacking[pk] for pk in few))
        chosen[pool.positions([known[pk].newest_case for pk in few])] = True
        yield few, np.flatnonzero(chosen)
    if others := [pk for pk in known if pk not in few]:
        yield others, slice(None)


def _carried(known: _Known, pool: Pool) -> _Known:
    values, judge = known.values, known.judge
    if len(values.codes) == len(pool.cases):
        return known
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
