"""A criterion's human labels as a study holds them. Only those that came since the last reading are read."""

from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Max, QuerySet

from kappadesk.study.cases import Column
from kappadesk.study.humans import FLAGS, Humans, encode_on_scale
from labeling.models import Criterion, HumanLabel
from reports.loading import cache
from reports.loading.columns import columns
from reports.loading.pool import Pool


class _Known(NamedTuple):
    # For each label, in the order of their keys: its primary key and that of its case.
    pks: np.ndarray
    cases: np.ndarray
    humans: Humans


def all_humans(criterion: Criterion, pool: Pool) -> Humans:
    """Those of routed cases too. Call it in the snapshot that read the pool."""
    name = ("human labels", criterion.pk, criterion.scale)
    return cache.grown(pool.revision, name, partial(_caught_up, criterion, pool)).humans


def sampled_humans(criterion: Criterion, pool: Pool) -> Humans:
    """No study holds the labels of routed cases, so no figure can take them for a random sample."""
    humans = all_humans(criterion, pool)
    if not criterion.project.cases.filter(routed=True).exists():
        return humans
    routed = pool.positions(columns(_stored(criterion, pool).filter(case__routed=True), "case_id")[0])
    rows = np.flatnonzero(~np.isin(humans.case, routed))
    name, state = ("sampled human labels", criterion.pk), (humans, rows.tobytes())
    return cache.kept(pool.revision, name, lambda: humans.take(rows), state) if len(routed) else humans


def _stored(criterion: Criterion, pool: Pool) -> QuerySet[HumanLabel]:
    return HumanLabel.objects.filter(project=criterion.project, criterion=criterion, case_id__lte=pool.last_pk)


def _caught_up(criterion: Criterion, pool: Pool, known: _Known | None) -> _Known:
    """All that can have changed about a known label is whether it is superseded."""
    stored = _stored(criterion, pool)
    if known is None or not len(known.pks):
        return _read(criterion, pool, stored)
    pks, cases, humans = known
    if humans.cases is not pool.cases:
        humans = replace(humans, cases=pool.cases, case=pool.positions(cases))
    found = stored.aggregate(count=Count("pk"), newest=Max("pk"), ended=Count("superseded"))
    if (found["count"], found["newest"]) != (len(pks), pks[-1]):
        new = _read(criterion, pool, stored.filter(pk__gt=int(pks[-1])))
        # They add up unless this snapshot is older, or labels were committed out of the order of their keys.
        if len(pks) + len(new.pks) != found["count"]:
            return _read(criterion, pool, stored)
        pks, cases, humans = np.append(pks, new.pks), np.append(cases, new.cases), humans.joined(new.humans)
    superseded = np.isin(pks, columns(stored.filter(superseded__isnull=False), "pk")[0] if found["ended"] else [])
    if not np.array_equal(superseded, humans.superseded):
        humans = replace(humans, superseded=superseded)
    return _Known(pks, cases, humans)


def _read(criterion: Criterion, pool: Pool, stored: QuerySet[HumanLabel]) -> _Known:
    scale, fields = criterion.scale, ("pk", "case_id", "rater", "value", "created", *FLAGS)
    pks, cases, raters, values, created, *flags = columns(stored.order_by("pk"), *fields)
    # SQLite's driver gives times in UTC without saying so.
    written = {at: at.replace(tzinfo=UTC).isoformat(timespec="microseconds") for at in set(created)}
    humans = Humans(
        scale,
        pool.cases,
        case=pool.positions(cases),
        rater=Column.of(raters),
        label=encode_on_scale(scale, values, "human"),
        given_at=Column.of([written[at] for at in created]),
        checks_of_whole=None,
        **{name: np.fromiter(map(bool, marks), bool, len(pks)) for name, marks in zip(FLAGS, flags, strict=True)},
    )
    return _Known(np.array(pks, np.int64), np.array(cases, np.int64), humans)
