"""A project’s cases as a study holds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import F, QuerySet
from pydantic_core import from_json

from kappadesk.study.cases import NONE, Cases
from kappadesk.study.copies import digests, first_copies
from kappadesk.study.humans import encode_on_scale
from labeling.models import Case, Criterion, Project
from reports.loading import cache

_SLICES = ("typology", "system", "task_id", "cluster")
_BODIES_A_QUERY = 2000


@dataclass(frozen=True, eq=False)
class Pool:
    """A project's cases, with the way between a study's positions and primary keys."""

    cases: Cases
    # The primary key at each position, and the positions in the order of their keys.
    pks: np.ndarray
    by_pk: np.ndarray
    # When it was read. Whatever follows from the pool is cached under this.
    revision: cache.Revision

    def positions(self, pks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Where these cases stand in the study. Each must be in the pool: at or below `project.last_case`."""
        return self.by_pk[np.searchsorted(self.pks, np.asarray(pks, np.int64), sorter=self.by_pk)]

    def ids(self, pks: Sequence[int]) -> list[str]:
        return list(map(self.cases.ids.__getitem__, self.positions(pks).tolist()))


def load_pool(project: Project) -> Pool:
    """Call it in a snapshot or a turn, with the project's row as that one reads it."""
    revision = cache.revision(project)
    return cache.kept(revision, "pool", lambda: _read(project, revision))


def load_truth(criterion: Criterion, pool: Pool) -> np.ndarray:
    """Each case's true label for this criterion, or NONE."""

    scale = criterion.scale

    def read(new: np.ndarray) -> np.ndarray:
        known = criterion.cases.filter(pk__gte=new[0] if len(new) else 0).exclude(truths={}).exclude(truth="")
        pks, truths = columns(known, "pk", "truth")
        codes = np.full(len(new), NONE, np.int16)
        codes[np.searchsorted(new, pks)] = encode_on_scale(scale, truths, "truth")
        # UNKNOWN and NOT_APPLICABLE are no truth.
        codes[codes >= len(scale.labels)] = NONE
        return codes

    truth = np.empty(len(pool.cases), np.int16)
    truth[pool.by_pk] = cache.by_case(pool.revision, ("truth", criterion.pk, scale), pool.pks[pool.by_pk], read)
    return truth


def columns(rows: QuerySet[Any], *fields: str) -> list[list[Any]]:
    """The fields as columns of the driver's own values: the ORM's converters would double the time."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*fields).query.sql_with_params())
        found = cursor.fetchall()
    return [[row[place] for row in found] for place in range(len(fields))]


def _read(project: Project, revision: cache.Revision) -> Pool:
    pks, names, batches, *slices = columns(project.cases.order_by("pk"), "pk", "name", "batch", *_SLICES)
    batch_names = dict(project.batches.order_by("pk").values_list("pk", "name"))
    texts = dict(zip(_SLICES, slices, strict=True))
    texts["batch"] = [batch_names.get(batch, "") for batch in batches]
    if project.fields:
        shown = ("shown", *project.fields)
        digested = cache.by_case(revision, shown, np.array(pks, np.int64), lambda new: digests(_shown(project, new)))
        texts["copy_of"] = first_copies(names, digested)
    cases = Cases.of(names, (), list(batch_names.values()), **{name: own for name, own in texts.items() if any(own)})
    aligned = np.empty(len(cases), np.int64)
    aligned[cases.positions(names)] = pks
    return Pool(cases, aligned, np.argsort(aligned), revision)


def _shown(project: Project, pks: np.ndarray) -> Iterator[dict[str, Any]]:
    """The shown fields of a run of the project's cases, whose keys in order are `pks`."""
    # Adding 0 keeps the planner from the project's index, by which it would read all its cases for every page.
    own = Case.objects.alias(owner=F("project") + 0).filter(owner=project.pk).order_by("pk")
    for start in range(0, len(pks), _BODIES_A_QUERY):
        page = pks[start : start + _BODIES_A_QUERY].tolist()
        for content in map(from_json, columns(own.filter(pk__range=(page[0], page[-1])), "body")[0]):
            yield {field: content.get(field) for field in project.fields}
