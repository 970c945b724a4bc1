"""From the database to a Study.

What is large and seldom changes, the cases and each version's labels, is cached in the process. Each key names the
very state that it stands for and holds the project's random stamp, so no entry can go stale and none needs clearing.
Nothing here opens a transaction, which on SQLite would keep annotators waiting.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from django.db import connection
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from calibration.models import JudgeLabel, Version
from labeling.models import Case, HumanLabel, Project
from labeling.refusal import Refusal
from labeling.scale import Scale
from reports.core.cases import Cases
from reports.core.humans import Humans
from reports.core.rows import LabelRow
from reports.core.study import Judge, Study, truth_labels
from reports.standing import Standing, qualify
from reports.strata import with_strata

_SLICES = ("typology", "system", "task_id", "cluster")


@dataclass(frozen=True, eq=False)
class Pool:
    """A project's cases, with the way between a study's positions and primary keys."""

    cases: Cases
    truth: np.ndarray
    # The primary key at each position, and the positions in the order of their keys.
    pks: np.ndarray
    by_pk: np.ndarray

    def positions(self, pks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Where these cases stand in the study. Each must be in the pool: at or below `project.last_case`."""
        return self.by_pk[np.searchsorted(self.pks, np.asarray(pks, np.int64), sorter=self.by_pk)]

    def ids(self, pks: Sequence[int]) -> list[str]:
        return list(map(self.cases.ids.__getitem__, self.positions(pks).tolist()))


@dataclass(frozen=True, eq=False)
class Loaded:
    study: Study
    # The project's row as it was when the study was read.
    project: Project
    # The version behind each of the study's judges, by the judge's name.
    versions: dict[str, Version]
    pool: Pool
    # What each judge’s `spent`, `tried` and `findings` came from.
    standings: dict[str, Standing]


class _State(NamedTuple):
    project: int
    stamp: UUID
    last_case: int
    scale: Scale

    @classmethod
    def of(cls, project: Project) -> "_State":
        return cls(project.pk, project.stamp, project.last_case, project.scale)


def load_study(project: Project, judge: str | None = None, versions: Iterable[Version] | None = None) -> Loaded:
    """The project's labels, with each judge's latest version that has run, or that of the one `judge`.

    Or give exactly the `versions` wanted; several of one judge are named "NAME v1", "NAME v2".
    Raises Refusal if `judge` has no labels. An import that ends meanwhile starts the reading afresh.
    """
    given = None if versions is None else list(versions)
    current = Project.objects.get(pk=project.pk)
    while True:
        loaded = _load(current, latest_versions(current, judge) if given is None else given)
        current = Project.objects.get(pk=project.pk)
        if _State.of(current) == _State.of(loaded.project):
            return loaded


def latest_versions(project: Project, judge: str | None = None) -> list[Version]:
    """Each judge's latest version that has labels, by the judge's name."""
    ran = Exists(_labels(project.last_case).filter(version=OuterRef("pk")))
    found = Version.objects.filter(ran, judge__project=project).select_related("judge").order_by("number")
    latest = {version.judge.name: version for version in found}
    if judge is None:
        return [latest[name] for name in sorted(latest)]
    if judge not in latest:
        hint = f"Those that have: {', '.join(sorted(latest))}." if latest else "Run a judge, or import its labels."
        raise Refusal(f"No judge called “{judge}” has labelled this project’s cases. {hint}")
    return [latest[judge]]


def _load(project: Project, versions: list[Version]) -> Loaded:
    state = _State.of(project)
    pool = _pool(state)
    names = [version.judge.name for version in versions]
    named = {
        name if names.count(name) == 1 else f"{name} v{version.number}": version
        for name, version in zip(names, versions, strict=True)
    }
    # Labels are only added, but not always in the order of their keys, so it takes both figures to name a state.
    labels = _labels(project.last_case).filter(version__in=versions)
    extents = {pk: extent for pk, *extent in labels.values_list("version").annotate(Count("pk"), Max("pk"))}
    humans = _humans(project, pool)
    judges = tuple(
        replace(
            _judge(state, version.pk, *extents.get(version.pk, (0, 0))),
            name=name,
            model=version.model,
            version=version.number,
            simulated=version.judge.simulated,
            tried=version.tried,
        )
        for name, version in named.items()
    )
    study = Study(state.scale, with_strata(project, pool.cases), humans, judges, pool.truth, project.simulated)
    study, standings = qualify(project, pool, study, named)
    return Loaded(study, project, named, pool, standings)


def _labels(last_case: int) -> QuerySet[JudgeLabel]:
    return JudgeLabel.objects.filter(trial=0, case_id__lte=last_case)


@lru_cache(maxsize=4)
def _pool(state: _State) -> Pool:
    stored = Case.objects.filter(project=state.project, pk__lte=state.last_case)
    pks, names, truths, *slices = _columns(stored, "pk", "name", "truth", *_SLICES)
    cases = Cases.of(names, (), **{name: texts for name, texts in zip(_SLICES, slices, strict=True) if any(texts)})
    known = [name for name, truth in zip(names, truths, strict=True) if truth]
    truth = truth_labels(state.scale, cases, known, list(filter(None, truths)))
    aligned = np.empty(len(cases), np.int64)
    aligned[cases.positions(names)] = pks
    return Pool(cases, truth, aligned, np.argsort(aligned))


@lru_cache(maxsize=64)
def _judge(state: _State, version: int, count: int, last_label: int) -> Judge:
    pool = _pool(state)
    stored = _labels(state.last_case).filter(version=version, pk__lte=last_label)
    pks, values, marks = _columns(stored, "case_id", "value", "spent")
    spent = None
    if any(marks):
        spent = np.zeros(len(pool.cases), bool)
        spent[pool.positions(pks)] = marks
    return Judge.of("", state.scale, pool.cases, pool.ids(pks), values, spent=spent)


def _humans(project: Project, pool: Pool) -> Humans:
    """One statement reads them all, so a label and the one that it supersedes are never both standing."""
    stored = HumanLabel.objects.filter(project=project, case_id__lte=project.last_case)
    fields = ("case_id", "rater", "value", "blind", "adjudicated", "superseded", "imported", "simulated", "created")
    found = list(stored.values_list(*fields))
    rows = [
        LabelRow(
            case_id,
            rater,
            "human",
            value,
            blind=blind,
            adjudicated=ruling,
            superseded=superseded is not None,
            imported=imported,
            simulated=simulated,
            given_at=created.isoformat(timespec="microseconds"),
        )
        for case_id, (_, rater, value, blind, ruling, superseded, imported, simulated, created) in zip(
            pool.ids([row[0] for row in found]), found, strict=True
        )
    ]
    return Humans.from_rows(project.scale, pool.cases, rows)


def _columns(rows: QuerySet[Any], *fields: str) -> list[list[Any]]:
    """The fields as columns of the driver's own values: the ORM's converters would double the time."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*fields).query.sql_with_params())
        found = cursor.fetchall()
    return [[row[place] for row in found] for place in range(len(fields))]
