"""A project’s cases as a study holds them. After an import that only adds cases, only those are read."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast, Collate
from pydantic_core import from_json

from kappadesk.study.cases import NONE, Cases, Column, in_order_of_arrival
from kappadesk.study.copies import copies, digests_of_columns
from kappadesk.study.humans import encode_on_scale
from kappadesk.study.sorted_texts import merged
from labeling.models import Criterion, Project
from reports.loading import cache
from reports.loading.columns import Texts, pages

_SLICES = ("typology", "system", "task_id", "cluster")
# A batch is its primary key here, and a case's truths are one text of JSON.
_STORED = (*_SLICES, "batch", "truths_text")


@dataclass(frozen=True, eq=False)
class Pool:
    """A project's cases, with the way between a study's positions and primary keys."""

    cases: Cases
    # The primary key at each position; the keys in order; and the position of each of those.
    pks: np.ndarray
    sorted_pks: np.ndarray
    by_pk: np.ndarray
    # When it was read. Whatever follows from the pool is cached under this.
    revision: cache.Revision
    # What `cases` was made from: the fields that are shown, each case's digest of them, and the columns of _STORED.
    shown: tuple[str, ...]
    digests: np.ndarray
    stored: dict[str, Column]

    def positions(self, pks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Where these cases stand in the study. Raises LookupError if one is not in the pool."""
        wanted = np.asarray(pks, np.int64)
        places = np.searchsorted(self.sorted_pks, wanted)
        if not np.array_equal(self.sorted_pks[places], wanted):
            raise LookupError("A row is about a case that the pool does not hold.")
        return self.by_pk[places].astype(np.intp)

    def ids(self, pks: Sequence[int]) -> list[str]:
        return list(map(self.cases.ids.__getitem__, self.positions(pks).tolist()))

    def carried(self, values: np.ndarray, blank: Any) -> np.ndarray:
        """Values that were aligned with this pool before it grew, with `blank` at the cases that came since."""
        if len(values) == len(self.pks):
            return values
        is_old = np.ones(len(self.pks), bool)
        is_old[self.by_pk[len(values) :]] = False
        return _spread(values, is_old, blank)

    def by_case(self, name: Hashable, work_out: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A value for each case, that depends on nothing but the case and `name`.

        `work_out` is given the positions of the cases that have none yet.
        """

        def caught_up(known: np.ndarray | None) -> np.ndarray:
            if known is None:
                return work_out(np.arange(len(self.pks)))
            values, new = self.carried(known, 0), self.by_pk[len(known) :]
            if len(new):
                values[new] = work_out(new)
            return values

        return cache.grown(self.revision, name, caught_up)

    @property
    def last_pk(self) -> int:
        return int(self.sorted_pks[-1]) if len(self.pks) else 0


def load_pool(project: Project) -> Pool:
    """Call it in a snapshot or a turn, with the project's row as that one reads it."""
    revision = cache.revision(project)
    return cache.grown(revision, "pool", partial(_caught_up, project, revision))


def load_truth(criterion: Criterion, pool: Pool) -> np.ndarray:
    """Each case's true label for this criterion, or NONE."""

    def read() -> np.ndarray:
        scale, truths = criterion.scale, pool.stored["truths_text"]
        labels = Column.of([from_json(text).get(criterion.truth_key, [""])[0] for text in truths.names])
        codes = labels.recoded(encode_on_scale(scale, labels.names, "truth").astype(np.int16))
        # UNKNOWN and NOT_APPLICABLE are no truth.
        codes[codes >= len(scale.labels)] = NONE
        return truths.recoded(codes)

    return cache.kept(pool.revision, ("truth", criterion.pk), read)


def cases_after(project: Project, pk: int) -> QuerySet[Any]:
    """The project's cases above this primary key, found by their keys."""
    return project.cases_by_key.filter(pk__gt=pk)


def _caught_up(project: Project, revision: cache.Revision, old: Pool | None) -> Pool:
    if old and old.revision == revision:
        return old
    if old is None or old.shown != tuple(project.fields):
        old = _empty(tuple(project.fields), revision)
    names, pks = _names(cases_after(project, old.last_pk) if old.last_pk else project.cases)
    if not names:
        return replace(old, revision=revision)
    ids, is_old = merged(old.cases.ids, names)
    by_pk = np.argsort(pks)
    new = np.flatnonzero(~is_old)[by_pk]
    read, digested = _details(cases_after(project, int(pks.min()) - 1), old.shown)
    blank = Column.blank(len(ids))
    stored = {
        name: (Column(_spread(own.codes, is_old, NONE), own.names) if own.names else blank).overlaid(new, read[name])
        for name, own in old.stored.items()
    }
    all_pks, digests = _spread(old.pks, is_old, 0), _spread(old.digests, is_old, 0)
    all_pks[new], digests[new] = pks[by_pk], digested
    cases = Cases(
        ids,
        **{name: stored[name] for name in _SLICES},
        stratum=blank,
        batch=_batches(project, stored["batch"]),
        copy_of=_copy_of(ids, digests) or blank,
        weight=np.broadcast_to(0.0, len(ids)),
    )
    sorted_pks, positions = np.append(old.sorted_pks, pks[by_pk]), np.empty(len(ids), np.int32)
    positions[: len(old.pks)] = np.arange(len(ids), dtype=np.int32)[is_old].take(old.by_pk)
    positions[len(old.pks) :] = new
    return Pool(cases, all_pks, sorted_pks, positions, revision, old.shown, digests, stored)


def _empty(shown: tuple[str, ...], revision: cache.Revision) -> Pool:
    none, stored = np.zeros(0, np.int64), dict.fromkeys(_STORED, Column.blank(0))
    return Pool(Cases.of(()), none, none, none, revision, shown, digests_of_columns([()]), stored)


def _names(cases: QuerySet[Any]) -> tuple[list[str], np.ndarray]:
    """Their names in Python's order, and the key of each. Sorting a million here would hold up every other thread."""
    by_code_point = Collate("name", "C") if connection.vendor == "postgresql" else F("name")
    names: list[str] = []
    pks = [np.zeros(0, np.int64)]
    for own_names, own_pks in pages(cases.order_by(by_code_point), "name", "pk"):
        names += own_names
        pks.append(np.array(own_pks))
    return names, np.concatenate(pks)


def _details(cases: QuerySet[Any], shown: tuple[str, ...]) -> tuple[dict[str, Column], np.ndarray]:
    """The columns of _STORED and the digests of the shown fields, in the order of the cases' keys."""
    texts, digests = {name: Texts() for name in _STORED}, []
    rows = cases.annotate(truths_text=Cast("truths", TextField())).order_by("pk")
    for bodies, *values in pages(rows, "body", *_STORED):
        for own, page in zip(texts.values(), values, strict=True):
            own.add(page)
        contents = from_json(f"[{','.join(bodies)}]", cache_strings="keys")
        fields = [[content.get(field) for content in contents] for field in shown]
        digests.append(digests_of_columns(fields or [[""] * len(contents)]))
    return {name: own.column() for name, own in texts.items()}, np.concatenate(digests)


def _batches(project: Project, keys: Column) -> Column:
    if not keys.names:
        return keys
    names = {str(pk): name for pk, name in project.batches.order_by("pk").values_list("pk", "name")}
    return in_order_of_arrival(Column(keys.codes, tuple(names[key] for key in keys.names)), list(names.values()))


def _copy_of(ids: tuple[str, ...], digests: np.ndarray) -> Column | None:
    """Copies share the least of their ids. None if there are no copies."""
    at, first = copies(digests)
    if not len(at):
        return None
    least, codes = np.unique(first), Column.blank(len(ids)).codes
    codes[at] = least.searchsorted(first)
    return Column(codes, tuple(map(ids.__getitem__, least.tolist())))


def _spread(values: np.ndarray, mask: np.ndarray, blank: Any) -> np.ndarray:
    """The values in the places where the mask is true."""
    spread = np.empty(len(mask), values.dtype)
    spread[mask], spread[~mask] = values, blank
    return spread
