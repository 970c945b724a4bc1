"""A criterion’s labels, and its project’s cases, as a study. What is large and seldom changes is cached."""

from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Max, Q, QuerySet

from calibration.models import JudgeLabel, Version
from kappadesk.study.cases import Column
from kappadesk.study.humans import FLAGS, Humans, encode_on_scale
from kappadesk.study.study import Judge, Study
from labeling.models import Criterion, HumanLabel
from reports.loading import cache, passed_over
from reports.loading.pool import Pool, columns, load_pool, load_truth
from reports.sampling.strata import with_strata
from reports.tuning import eligibility

# Up to this many of the newest human labels are read afresh each time.
_FRESH_LABELS = 512


class Read(NamedTuple):
    study: Study
    pool: Pool
    # What each judge's `spent`, `tried` and `rivals` came from, by its version's primary key.
    tunings: dict[int, eligibility.Tuning]


def afresh(criterion: Criterion) -> Criterion:
    """Its row and its project's, as they are now."""
    return Criterion.objects.select_related("project").get(pk=criterion.pk)


def read(criterion: Criterion, versions: dict[str, Version]) -> Read:
    """The study with these versions under these names, and no findings yet.

    Call it in a snapshot or a turn, with the criterion as `afresh` gives it there.
    """
    project = criterion.project
    pool = load_pool(project)
    tunings = eligibility.tunings(criterion, pool, list(versions.values())) if versions else {}
    judges = tuple(_tuned(judge, tunings[versions[judge.name].pk]) for judge in _judges(criterion, pool, versions))
    cases, humans = with_strata(project, pool), _sampled(criterion, pool)
    study = Study(criterion.scale, cases, humans, judges, load_truth(criterion, pool), project.simulated)
    return Read(replace(study, opened=passed_over.mask(criterion, pool, study)), pool, tunings)


def _tuned(judge: Judge, tuning: eligibility.Tuning) -> Judge:
    spent = tuning.spent if judge.spent is None else tuning.spent | judge.spent
    tried = sum(version.tried for version in tuning.tried)
    return replace(judge, spent=spent if spent.any() else None, tried=tried, rivals=tuning.rivals)


def _judges(criterion: Criterion, pool: Pool, versions: dict[str, Version]) -> tuple[Judge, ...]:
    labels = JudgeLabel.objects.filter(trial=0, case_id__lte=criterion.project.last_case)
    # Two runs can commit their labels out of the order of their keys, so the newest key alone would not name a state.
    counted = labels.filter(version__in=versions.values()).values_list("version").annotate(Count("pk"), Max("pk"))
    states = {pk: (count, newest) for pk, count, newest in counted}
    judges = []
    for name, version in versions.items():
        read_labels = partial(_read_judge, criterion, pool, labels.filter(version=version))
        judge = cache.kept(pool.revision, ("judge", version.pk), read_labels, states.get(version.pk))
        simulated = version.judge.simulated
        judges.append(replace(judge, name=name, model=version.model, version=version.number, simulated=simulated))
    return tuple(judges)


def _read_judge(criterion: Criterion, pool: Pool, labels: QuerySet[JudgeLabel]) -> Judge:
    pks, values, marks, confidences = columns(labels, "case_id", "value", "spent", "confidence")
    spent = None
    if any(marks):
        spent = np.zeros(len(pool.cases), bool)
        spent[pool.positions(pks)] = marks
    return Judge.of("", criterion.scale, pool.cases, pool.ids(pks), values, confidences, spent=spent)


def _sampled(criterion: Criterion, pool: Pool) -> Humans:
    """No study holds the labels of routed cases, so no figure can take them for a random sample."""
    humans = all_humans(criterion, pool)
    routed = np.zeros(len(pool.cases), bool)
    routed[pool.positions(columns(criterion.project.cases.filter(routed=True), "pk")[0])] = True
    return humans.take(np.flatnonzero(~routed[humans.case])) if routed.any() else humans


def all_humans(criterion: Criterion, pool: Pool) -> Humans:
    """The older labels come from the cache. All that can have changed about them is whether they are superseded."""
    stored = HumanLabel.objects.filter(
        project=criterion.project, criterion=criterion, case_id__lte=criterion.project.last_case
    )
    newest = stored.aggregate(newest=Max("pk", default=0))["newest"]
    # A project's labels are written in its turns, so none can later appear below a key that has been seen.
    edge = newest - newest % _FRESH_LABELS
    read_older = partial(_read_humans, criterion, pool, stored.filter(pk__lte=edge))
    old_pks, old = cache.kept(pool.revision, ("older human labels", criterion.pk), read_older, edge)
    pks, fresh = _read_humans(criterion, pool, stored.filter(Q(pk__gt=edge) | Q(superseded__isnull=False)))
    return replace(old, superseded=np.isin(old_pks, pks)).joined(fresh, np.flatnonzero(pks > edge))


def _read_humans(criterion: Criterion, pool: Pool, stored: QuerySet[HumanLabel]) -> tuple[np.ndarray, Humans]:
    scale = criterion.scale
    pks, cases, raters, values, created, *flags = columns(stored, "pk", "case_id", "rater", "value", "created", *FLAGS)
    # SQLite's driver gives times in UTC without saying so.
    written = {at: at.replace(tzinfo=UTC).isoformat(timespec="microseconds") for at in set(created)}
    return np.array(pks, np.int64), Humans(
        scale,
        pool.cases,
        case=pool.positions(cases),
        rater=Column.of(raters),
        label=encode_on_scale(scale, values, "human"),
        given_at=Column.of([written[at] for at in created]),
        **{name: np.fromiter(map(bool, marks), bool, len(pks)) for name, marks in zip(FLAGS, flags, strict=True)},
    )
