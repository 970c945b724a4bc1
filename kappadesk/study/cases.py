"""A study's cases as columns. They are held in the order of their ids, so no figure depends on the order of rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, repeat
from operator import eq, lt

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.study.copies import digests, digests_of_columns, first_copies
from kappadesk.study.counting import tally
from kappadesk.study.rows import FIRST_BATCH, CaseRow, batches_in_order
from kappadesk.study.sorted_texts import Index, merged
from kappadesk.study.table import Filled, Table

NONE = -1
MAX_STRATA = 200
MAX_BATCHES = 5000
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-6, 1e6
TEXT_COLUMNS = ("typology", "system", "task_id", "cluster", "stratum", "batch", "copy_of")


def encode(texts: Sequence[str], codes: Mapping[str, int]) -> np.ndarray:
    """Each text's code, or NONE where it has none."""
    return np.fromiter(map(codes.get, texts, repeat(NONE)), np.int32, len(texts))


@record(eq=False)
class Column:
    """Texts as positions in their sorted `names`; an empty text is NONE."""

    codes: np.ndarray
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Column":
        names = tuple(sorted(set(texts) - {""}))
        if not names:
            return cls.blank(len(texts))
        return cls(encode(texts, dict(zip(names, range(len(names)), strict=True))), names)

    @classmethod
    def blank(cls, length: int) -> "Column":
        return cls(np.full(length, NONE, np.int32))

    def take(self, positions: np.ndarray) -> "Column":
        return Column(self.codes[positions], self.names)

    def joined(self, other: "Column") -> "Column":
        """These texts, then the other's."""
        longer = Column(np.append(self.codes, Column.blank(len(other.codes)).codes), self.names)
        return longer.overlaid(np.arange(len(self.codes), len(longer.codes)), other)

    def overlaid(self, positions: np.ndarray, other: "Column") -> "Column":
        """With the other's texts at these positions, which are blank."""
        if not other.names:
            return self
        known = Index(self.names).for_finding(len(other.names))
        names, is_old = merged(self.names, [name for name in other.names if name not in known])
        codes = self.codes.copy() if is_old.all() else self.recoded(np.flatnonzero(is_old).astype(np.int32))
        codes[positions] = other.recoded(encode(other.names, Index(names).for_finding(len(other.names))))
        return Column(codes, names)

    def renamed(self, texts: Sequence[str]) -> "Column":
        """With each of its names replaced by the text in the same place."""
        return Column.of([*texts, ""]).take(self.codes)

    def recoded(self, codes: np.ndarray) -> np.ndarray:
        """For each text, the one of `codes` that is in its name's place. NONE stays NONE."""
        return np.append(codes, codes.dtype.type(NONE)).take(self.codes)

    def texts(self) -> list[str]:
        return np.array([*self.names, ""], object)[self.codes].tolist()


@record(eq=False)
class Cases:
    """Every array of a study is aligned with `ids`, which is sorted. Use `positions` to find a case."""

    ids: tuple[str, ...]
    typology: Column
    system: Column
    task_id: Column
    cluster: Column
    stratum: Column
    # Its names are in the order of arrival. It has none when every case is in the first batch.
    batch: Column
    # Cases whose shown fields are equal share a name here.
    copy_of: Column
    weight: np.ndarray

    @classmethod
    def of(
        cls, ids: Sequence[str], weight: Sequence[float] = (), batches: Sequence[str] = (), **columns: Sequence[str]
    ) -> "Cases":
        """Cases from ids in any order, and any of TEXT_COLUMNS in that same order. `batches` are earliest first."""
        in_order_already = all(map(lt, ids, ids[1:]))
        order = np.arange(len(ids))
        if not in_order_already:
            ranked = sorted(range(len(ids)), key=ids.__getitem__)
            order, ids = np.array(ranked, np.intp), list(map(ids.__getitem__, ranked))
        weights = np.array(weight, float)[order] if len(weight) else np.zeros(len(ids))
        if not ((weights == 0) | ((weights >= _LEAST_WEIGHT) & (weights <= _MOST_WEIGHT))).all():
            raise Refusal("bad_weight", _("A case’s weight is a positive number, from a millionth to a million."))
        built = dict.fromkeys(TEXT_COLUMNS, Column.blank(len(ids)))
        built |= {name: Column.of(texts).take(order) for name, texts in columns.items()}
        built["batch"] = in_order_of_arrival(built["batch"], batches)
        if (strata := len(built["stratum"].names)) > MAX_STRATA:
            sentence = _("The cases are in {strata:,} strata; at most {most} can be weighted. Merge some.")
            raise Refusal("too_many_strata", sentence, strata=strata, most=MAX_STRATA)
        if not in_order_already and any(map(eq, ids, ids[1:])):
            twice = next(a for a, b in pairwise(ids) if a == b)
            raise Refusal("case_twice", _("The case “{case}” is listed twice."), case=twice)
        return cls(tuple(ids), weight=weights, **built)

    @classmethod
    def from_rows(cls, rows: Sequence[CaseRow], more_ids: Iterable[str] = ()) -> "Cases":
        """The rows' cases, and a bare case for each of `more_ids` that has no row."""
        if not rows:
            return cls.of(list(dict.fromkeys(more_ids)))
        given = Table.of(CaseRow, rows)
        texts = {name: given.columns[name] for name in TEXT_COLUMNS if any(given.columns.get(name, ()))}
        if any(content := given.column("content")):
            digested = digests_of_columns(content.columns) if isinstance(content, Filled) else digests(content)
            texts["copy_of"] = first_copies(given.column("id"), digested)
        if len(batches := batches_in_order(rows) if any(given.distinct("batch")) else []) > MAX_BATCHES:
            sentence = _("The cases are in {batches:,} batches; a study can have {most:,}. Put more cases in each.")
            raise Refusal("too_many_batches", sentence, batches=len(batches), most=MAX_BATCHES)
        bare = list(more.difference(given.column("id"))) if (more := set(more_ids)) else []
        columns = {name: [*own, *[""] * len(bare)] for name, own in texts.items() if any(own)}
        weights = [*given.column("weight"), *[0.0] * len(bare)] if any(given.distinct("weight")) else []
        return cls.of([*given.column("id"), *bare], weights, batches, **columns)

    @classmethod
    def numbered(cls, count: int) -> "Cases":
        """Bare cases whose order is that of their numbers."""
        digits = len(str(count))
        return cls.of([str(number)[1:] for number in range(10**digits, 10**digits + count)])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def index(self) -> Index:
        return Index(self.ids)

    @cached_property
    def _every_position(self) -> Mapping[str, int]:
        return self.index.for_finding(len(self))

    def positions(self, ids: Sequence[str]) -> np.ndarray:
        if len(ids) == len(self) and all(map(eq, ids, self.ids)):
            return np.arange(len(self), dtype=np.int32)
        found = encode(ids, self.index if 10 * len(ids) < len(self) else self._every_position)
        if (found == NONE).any():
            sentence = _("A label names the case “{case}”, which is not among the cases.")
            raise Refusal("no_such_case", sentence, case=ids[int(found.argmin())])
        return found

    def mask(self, ids: Iterable[str]) -> np.ndarray:
        """True at the given cases."""
        mask = np.zeros(len(self), bool)
        mask[self.positions(list(ids))] = True
        return mask

    @cached_property
    def groups(self) -> np.ndarray | None:
        """A number that dependent cases share: by cluster, else by task, and with their copies. None if none do."""
        if not (self.cluster.names or self.task_id.names or self.copy_of.names):
            return None
        clusters, tasks = len(self.cluster.names), len(self.task_id.names)
        named = dict(zip(self.cluster.names, range(clusters), strict=True))
        # A task that bears a cluster's name is that cluster, since `cluster` defaults to `task_id`.
        of_task = np.array([named.get(name, clusters + i) for i, name in enumerate(self.task_id.names)] + [NONE])
        groups = np.where(self.cluster.codes != NONE, self.cluster.codes, of_task[self.task_id.codes])
        groups = np.where(groups != NONE, groups, clusters + tasks + np.arange(len(self)))
        return _joined(groups, self.copy_of.codes) if self.copy_of.names else groups

    @cached_property
    def cluster_size(self) -> float:
        """The size of a case's group, on average over the cases."""
        return 1.0 if self.groups is None else float(np.bincount(self.groups)[self.groups].mean())

    @cached_property
    def batches(self) -> tuple[str, ...]:
        """The batches' names, earliest first."""
        return self.batch.names or (FIRST_BATCH,)

    @cached_property
    def batch_of(self) -> np.ndarray:
        """Each case's place in `batches`."""
        return np.maximum(self.batch.codes, 0)

    @cached_property
    def batch_sizes(self) -> np.ndarray:
        return self.cell_sizes.sum(axis=1)

    def in_batches(self, chosen: np.ndarray) -> np.ndarray:
        """True at the cases of the batches at which `chosen` is true."""
        return np.ones(len(self), bool) if chosen.all() else chosen.take(self.batch_of)

    @cached_property
    def stratum_of(self) -> np.ndarray:
        """Each case's place among the strata's names. Those that are in no stratum come after the last."""
        return np.where(self.stratum.codes == NONE, len(self.stratum.names), self.stratum.codes)

    @cached_property
    def cell_of(self) -> np.ndarray:
        """Each case's place in the flattened `cell_sizes`."""
        strata = len(self.stratum.names)
        return self.batch_of * (strata + 1) + self.stratum_of if strata else self.batch_of

    @cached_property
    def cell_sizes(self) -> np.ndarray:
        """Batches by strata: how many cases each has. The last column is of the cases that are in no stratum."""
        shape = len(self.batches), len(self.stratum.names) + 1
        return tally([self.cell_of], [shape[0] * shape[1]]).reshape(shape)

    @cached_property
    def weighted(self) -> bool:
        return bool(self.weight.any())


def _joined(groups: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Groups that share a link, directly or through others, become one. It is a union-find over the linked cases."""
    linked = links != NONE
    parent = {group: group for group in groups[linked].tolist()}

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = group = parent[parent[group]]
        return group

    first: dict[int, int] = {}
    for group, link in zip(groups[linked].tolist(), links[linked].tolist(), strict=True):
        low, high = sorted((root(group), root(first.setdefault(link, group))))
        parent[high] = low
    roots = np.arange(groups.max(initial=NONE) + 1)
    roots[list(parent)] = [root(group) for group in parent]
    return roots[groups]


def in_order_of_arrival(batch: Column, earliest_first: Sequence[str]) -> Column:
    """Give every case a batch, and code the batches by their arrival."""
    if not set(batch.names) - {FIRST_BATCH}:
        return Column.blank(len(batch.codes))
    present = {*batch.names, *[FIRST_BATCH] * bool((batch.codes == NONE).any())}
    names = tuple(name for name in dict.fromkeys([FIRST_BATCH, *earliest_first, *batch.names]) if name in present)
    codes = encode((*batch.names, FIRST_BATCH), {name: code for code, name in enumerate(names)})
    return Column(codes.take(batch.codes), names)
