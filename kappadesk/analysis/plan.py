"""The plan for guided sampling: strata from the judges' labels, and each stratum's share of the human labels."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from kappadesk.domain.record import record
from kappadesk.stats import allocation
from kappadesk.stats.pairs import costs
from kappadesk.stats.resampling import Stream, generator
from kappadesk.study import stratum_names
from kappadesk.study.cases import NONE, Cases, Column
from kappadesk.study.study import Judge, Study

# A judge guides the plan when it has labelled this share of the pool.
MIN_COVERAGE = 0.9
# The saving is quoted for a study of this size, or of half the pool.
TYPICAL_LABELS = 200
# With no labels from people and no second judge to go by, a judge is taken to have κ 0.8.
_ASSUMED_ERROR = 0.2
_MAX_NAME = 100


@record(eq=False)
class Plan:
    judges: tuple[str, ...]
    # Each case's stratum, and for each of `stratum.names` its share of the labels.
    stratum: Column
    shares: np.ndarray
    # By criterion, the labels that random sampling is expected to need for each one that this plan needs.
    ratios: dict[str, float]

    @property
    def ratio(self) -> float:
        """That of the criterion which gains least: one sample must serve them all."""
        return min(self.ratios.values())

    def apply(self, cases: Cases) -> Cases:
        return replace(cases, stratum=self.stratum)


def guides(study: Study) -> tuple[Judge, ...]:
    least = max(2, MIN_COVERAGE * len(study.cases))
    return tuple(judge for judge in study.judges if np.count_nonzero(judge.labels != NONE) >= least)


def make_plan(study: Study, to_prove: Collection[str] = ()) -> Plan | None:
    """`plan_for` one criterion."""
    return plan_for({"": study}, {"": to_prove})


def plan_for(studies: Mapping[str, Study], to_prove: Mapping[str, Collection[str]] = {}) -> Plan | None:
    """One plan for these criteria of the same cases. None when no judge has labelled the pool, or divides it.

    Strata depend on the judges alone. Human labels inform only one number, how often the judges err together.
    Strata that the cases already have are kept or split, never merged, so that earlier labels keep a known chance.
    Each criterion splits them in turn, and the shares minimise the sum of the criteria's relative variances of κ.
    Where a criterion has labels whose recall is `to_prove`, each of those weighs as much as its κ.
    """
    cases = next(iter(studies.values())).cases
    stratum, models = cases.stratum, {}
    for name, study in studies.items():
        if model := _model(study, stratum, name if len(studies) > 1 else "", allocation.FLOOR * len(studies)):
            stratum, models[name] = model.stratum, model
    if len(stratum.names) < 2:
        return None
    each = {name: _spread(studies[name], model, stratum, to_prove.get(name, ())) for name, model in models.items()}
    spreads = {name: found for name, found in each.items() if found}
    if not spreads:
        return None
    # With no judge to go by, a criterion's errors are as likely in one stratum as in another.
    even = allocation.Spread(np.ones(len(stratum.names)), 0.0)
    spreads = {name: spreads.get(name, even) for name in studies}
    totals, labels = np.bincount(stratum.codes).astype(float), min(TYPICAL_LABELS, len(cases) // 2)
    shares = allocation.allocate(totals, np.mean([each.within for each in spreads.values()], axis=0))
    ratios = {name: allocation.variance_ratio(totals, shares, each, labels) for name, each in spreads.items()}
    judges = dict.fromkeys(judge for model in models.values() for judge in model.judges)
    return Plan(tuple(judges), stratum, shares, ratios)


class _Model(NamedTuple):
    """What one criterion's judges suggest that people will say."""

    judges: tuple[str, ...]
    # The distinct columns of judges × cases, each case's column, and for each column the chance of each human label.
    patterns: np.ndarray
    pattern_of: np.ndarray
    human: np.ndarray
    # The strata so far, split by those labels.
    stratum: Column


def _model(study: Study, before: Column, criterion: str, floor: float) -> _Model | None:
    """A stratum of its own takes the share `floor` of the labels that this criterion would like."""
    judges, classes = guides(study), len(study.scale.labels)
    if not judges or classes < 2:
        return None
    # Whatever is not a label of the scale is one more code.
    labels = np.stack([np.where(judge.labels == NONE, classes, np.minimum(judge.labels, classes)) for judge in judges])
    patterns, pattern_of, sizes = _patterns(np.vstack([labels, before.codes + 1]))
    patterns, earlier = patterns[:-1], Column(patterns[-1] - 1, before.names)
    votes = np.zeros((patterns.shape[1], classes + 1))
    for own in patterns:
        votes[np.arange(len(own)), own] += 1
    votes = votes[:, :classes]
    if not votes.any():
        return None
    mix = sizes @ votes / (sizes @ votes).sum()
    given = votes.sum(axis=1, keepdims=True)
    unanimous = votes.max(axis=1) == len(judges)
    error = _shared_error(study, patterns, pattern_of, sizes, mix, unanimous)
    # The working model: people give one of the judges' labels, or with the chance `error` any label of the mix.
    human = (1 - error) * np.where(given > 0, votes / np.maximum(given, 1), mix) + error * mix

    need = sizes * np.sqrt(1 - (human**2).sum(axis=1) + 1e-12)
    named = _strata(study, judges, patterns, votes, need, floor * need.sum())
    if criterion:
        named = Column.of([_short(stratum_names.within(criterion, name)) for name in named.texts()])
    if earlier.names:
        named = _refined(earlier, named, need, floor * need.sum())
    return _Model(tuple(judge.name for judge in judges), patterns, pattern_of, human, named.take(pattern_of))


def _spread(study: Study, model: _Model, stratum: Column, to_prove: Collection[str]) -> allocation.Spread | None:
    """The mean over the criterion's judges, and over their κ and the recalls to prove."""
    strata, classes = len(stratum.names), len(study.scale.labels)
    (pattern, code), _, sizes = _patterns(np.stack([model.pattern_of, stratum.codes]))
    cost = costs(classes + 1, classes, 2 if study.scale.ordinal else 0, study.scale.positions)
    spreads: list[allocation.Spread] = []
    for own in model.patterns[:, pattern]:
        tables, place = np.zeros((strata, classes + 1, classes + 1)), code * (classes + 1) + own
        for label in range(classes):
            expected = sizes * model.human[pattern, label]
            tables[:, label] = np.bincount(place, expected, tables[:, 0].size).reshape(strata, -1)
        recalls = (allocation.recall_spread(tables, study.scale.labels.index(label)) for label in to_prove)
        spreads += filter(None, (allocation.spread(tables, cost), *recalls))
    if not spreads:
        return None
    return allocation.Spread(np.mean([s.within for s in spreads], axis=0), float(np.mean([s.between for s in spreads])))


def guided_order(stratum: np.ndarray, shares: np.ndarray, waiting: np.ndarray, seed: int) -> np.ndarray:
    """The positions in `waiting`, which is in random order, in the order in which people should label them."""
    return waiting[allocation.interleave(stratum[waiting], shares, generator(seed, Stream.SAMPLING))]


def _patterns(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct columns of judges × cases, each case's column, and how many cases each has."""
    key = np.zeros(labels.shape[1], np.intp)
    for own in labels:
        key = key * (int(own.max()) + 1) + own
        key = (np.bincount(key) > 0).cumsum()[key] - 1
    sizes = np.bincount(key)
    patterns = np.empty((len(labels), len(sizes)), np.intp)
    patterns[:, key] = labels
    return patterns, key, sizes


def _shared_error(
    study: Study,
    patterns: np.ndarray,
    pattern_of: np.ndarray,
    sizes: np.ndarray,
    mix: np.ndarray,
    unanimous: np.ndarray,
) -> float:
    """1 − κ of the judges' unanimous label: at first half of 1 − κ between them, then as people's labels show."""
    guess = _ASSUMED_ERROR
    if len(patterns) > 1:
        differ = np.mean([sizes @ (a != b) for a, b in zip(patterns, np.roll(patterns, 1, axis=0), strict=True)])
        guess = float(np.clip(differ / sizes.sum() / max(1e-9, 1 - mix @ mix) / 2, 0.05, 0.5))
    known = np.flatnonzero((study.reference != NONE) & unanimous[pattern_of])
    said = patterns[0, pattern_of[known]]
    # The guess counts for as much as two errors seen.
    return min(0.9, ((said != study.reference[known]).sum() + 2) / ((1 - mix[said]).sum() + 2 / guess))


def _strata(
    study: Study, judges: tuple[Judge, ...], patterns: np.ndarray, votes: np.ndarray, need: np.ndarray, enough: float
) -> Column:
    """A stratum for each pattern: its own if it would get the floor's share of labels, else one with its like."""
    labels = [*study.scale.labels, None]
    alike = _patterns(patterns)[1]
    agreed = (patterns == patterns[0]).all(axis=0)
    names = np.where(agreed, stratum_names.RARER, stratum_names.DIFFER_OTHERWISE).astype(object)
    leading, alone = votes.argmax(axis=1), (np.bincount(alike, need)[alike] >= enough) & (agreed | (len(judges) <= 3))
    mixed = ~alone & ~agreed & ((votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1)
    for label in np.flatnonzero(np.bincount(leading[mixed], need[mixed]) >= enough):
        names[mixed & (leading == label)] = stratum_names.most_say(study.scale.labels[label])
    for i in np.flatnonzero(alone):
        if agreed[i] and len(judges) > 1:
            names[i] = stratum_names.all_say(labels[patterns[0, i]])
        else:
            each = zip(judges, patterns[:, i], strict=True)
            names[i] = stratum_names.each_says((judge.name, labels[code]) for judge, code in each)
    if not (alone | mixed)[~agreed].any():
        names[~agreed] = stratum_names.DIFFER
    return Column.of(list(map(_short, names)))


def _refined(earlier: Column, fresh: Column, need: np.ndarray, enough: float) -> Column:
    """Split from each earlier stratum the parts that are worth a stratum of their own."""
    later = next(name for name in map(stratum_names.added_later, count(1)) if name not in earlier.names)
    names = np.array([name or later for name in earlier.texts()], object)
    own = earlier.codes + 1
    part = own * len(fresh.names) + fresh.codes
    in_part = np.bincount(part, need)[part]
    apart = (in_part >= enough) & (np.bincount(own, need)[own] - in_part >= enough)
    taken = set(names)
    for i in np.flatnonzero(apart):
        name = _short(stratum_names.within(names[i], fresh.names[fresh.codes[i]]))
        if name not in taken:
            names[i] = name
    return Column.of(names.tolist())


def _short(name: str) -> str:
    """A name that fits a file's column and stays distinct."""
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 10]}… {zlib.crc32(name.encode()):08x}"
