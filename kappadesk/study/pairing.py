"""Which cases two raters are compared on, and what was left out."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import UNKNOWN
from kappadesk.stats.pairs import Pairs, Strata
from kappadesk.study import ledger
from kappadesk.study.cases import NONE
from kappadesk.study.counting import alike
from kappadesk.study.design import Design
from kappadesk.study.study import Judge, Study

Against = Literal["human", "truth"]


class Paired(NamedTuple):
    # The pairs' cases, as positions in the study.
    at: np.ndarray
    pairs: Pairs
    excluded: dict[str, int]


class Chosen(NamedTuple):
    """Some cases of the whole pool. With `repeats`, each of those at `at` stands for so many that are just like it."""

    at: np.ndarray
    repeats: np.ndarray | None
    strata: Strata | None = None

    @property
    def n(self) -> int:
        return len(self.at) if self.repeats is None else int(self.repeats.sum())


class Pairing:
    """Pairs any two raters of a study, with their clusters and sampling weights.

    With `within`, a mask, a judge is paired with people on those batches alone, each weighted by its size.
    """

    def __init__(self, study: Study, within: np.ndarray | None = None) -> None:
        self.study = study
        self.within = np.ones(len(study.cases), bool) if within is None else within
        self.design = Design.of(study, within)

    def pairs(
        self, at: np.ndarray, first: np.ndarray, second: np.ndarray, names: tuple[str, ...], strata: Strata | None
    ) -> Pairs:
        """`first` and `second` are the labels of the cases at `at`."""
        scale, groups = self.study.scale, self.study.cases.groups
        groups = None if groups is None else groups[at]
        return Pairs(first, second, names, len(scale.labels), scale.ordinal, groups, strata, scale.positions)

    def overlap(self, at: np.ndarray) -> Strata | None:
        return self.design.overlap(at) if self.design else None

    @cached_property
    def _alike(self) -> tuple[np.ndarray, np.ndarray] | None:
        """A few judges on many cases repeat the same few patterns, so their figures need only one case of each."""
        study, cases = self.study, self.study.cases
        columns = [column.codes for column in (cases.typology, cases.stratum) if column.names]
        columns += [judge.labels for judge in study.judges] + ([] if study.truth is None else [study.truth])
        return alike(columns) if columns and cases.groups is None else None

    def where(self, holds: Callable[[Any], np.ndarray]) -> Chosen:
        """The cases of which something `holds` that follows from their judges' labels and their truth.

        `holds` is given an index of the study's arrays, and returns a mask of those cases.
        """
        if self._alike:
            at, repeats = (each[holds(self._alike[0])] for each in self._alike)
            if self.design is None or self.design.is_even(at, repeats):
                return Chosen(at, repeats)
        at = np.flatnonzero(holds(slice(None)))
        return Chosen(at, None, self.overlap(at))

    def count(self, holds: Callable[[Any], np.ndarray]) -> int:
        """How many cases `where` would give."""
        at, repeats = self._alike or (slice(None), None)
        return int(np.count_nonzero(holds(at)) if repeats is None else repeats[holds(at)].sum())

    def paired(self, chosen: Chosen, first: np.ndarray, second: np.ndarray, names: tuple[str, ...]) -> Pairs:
        """`first` and `second` are aligned with the study."""
        at = chosen.at
        return self.pairs(at, first[at], second[at], names, chosen.strata)._replace(repeats=chosen.repeats)

    def balance(self, at: np.ndarray) -> float:
        return self.design.balance(at) if self.design else 1.0

    def labels_to_grow(self, at: np.ndarray, growth: float) -> float:
        return self.design.labels_to_grow(at, growth) if self.design else len(at) * (growth - 1)

    def eligible(self, judge: Judge) -> np.ndarray:
        """True at the cases that may certify this judge, labelled or not."""
        return self.within if judge.spent is None else self.within & ~judge.spent

    def sample(self, judge: Judge) -> np.ndarray:
        """The positions of the cases that people saw and that may certify this judge."""
        return np.flatnonzero(self.study.humans.seen & self.eligible(judge))

    def with_out_of_scope(self, judge: Judge, sample: np.ndarray) -> np.ndarray:
        """Cases to which the question does not apply stand for others like them, so the rest must not."""
        outside = np.flatnonzero(self.study.humans.out_of_scope & self.eligible(judge))
        return np.union1d(sample, outside) if len(outside) else sample

    def labelled_out_of_scope(self, judge: Judge) -> int:
        """How many cases the judge put on the scale, although people say that the question does not apply."""
        return int(np.count_nonzero(ledger.out_of_scope(self.study, judge) & self.within & judge.on(self.study.scale)))

    def unlabelled(self, judge: Judge) -> int:
        """How many more cases people could label toward this judge's verdict."""
        return int(np.count_nonzero(self.eligible(judge) & ~self.study.humans.seen))

    def rivals(self, judge: Judge) -> int:
        """How many versions of other judges have labels on the cases that count for this one."""
        others = [other for other in self.study.judges if other.name != judge.name]
        if not others:
            return judge.rivals
        counted = np.flatnonzero(self.eligible(judge) & (self.study.reference != NONE) & (judge.labels != NONE))
        return max(judge.rivals, sum(other.tried for other in others if (other.labels[counted] != NONE).any()))

    def with_humans(self, judge: Judge, sample: np.ndarray | None = None) -> Paired:
        """The calibration's pairs, or those of a `sample` of its cases."""
        study, labels, whole = self.study, judge.labels, sample is None
        sample = self.sample(judge) if sample is None else sample
        referenced = sample[study.reference[sample] != NONE]
        at = referenced[labels[referenced] != NONE]
        if not whole:
            strata = self.design.sample(sample, at) if self.design else None
            return Paired(
                at, self.pairs(at, study.reference[at], labels[at], judge.label_names(study.scale), strata), {}
            )
        humans, within = study.humans, self.within
        cases = np.bincount(humans.status[humans.seen & within], minlength=len(Status)).tolist()
        outside, unconfirmed = (
            np.count_nonzero(mask(study, judge) & within) for mask in (ledger.out_of_scope, ledger.scope_unconfirmed)
        )
        excluded = _counted(
            tie=cases[Status.TIE],
            cant_tell=cases[Status.CANT_TELL],
            scope_unconfirmed=unconfirmed,
            ruled_out=cases[Status.EXCLUDED] + cases[Status.NOT_APPLICABLE] - outside - unconfirmed,
            not_applicable=outside,
            not_blind=np.count_nonzero(humans.only_not_blind & within),
            spent=np.count_nonzero((study.reference != NONE) & within) - len(referenced),
            no_judge_label=len(referenced) - len(at),
            no_human_label=np.count_nonzero(~humans.seen & ~humans.only_not_blind & (labels != NONE) & within),
        )
        return self.filled(judge, sample, at, study.reference[at], labels[at])._replace(excluded=excluded)

    def filled(self, judge: Judge, sample: np.ndarray, at: np.ndarray, first: np.ndarray, second: np.ndarray) -> Paired:
        """These references and labels, weighted as this judge's calibration on the cases `at`, out of `sample`."""
        names, groups = judge.label_names(self.study.scale), self.study.cases.groups
        strata = self.design.sample(self.with_out_of_scope(judge, sample), at) if self.design else None
        if self.design and strata:
            pool = None if groups is None else self.design.pool(groups)
            labels = judge.labels.copy()
            labels[at] = second
            strata = strata._replace(columns=self.design.tally(labels, len(names)), pool=pool)
        return Paired(at, self.pairs(at, first, second, names, strata), {})

    def with_truth(self, judge: Judge, truth: np.ndarray) -> Paired:
        at, pairs, (known, given) = self._on_the_pool(truth, judge.labels, judge.label_names(self.study.scale))
        return Paired(at, pairs, _counted(no_judge_label=known, no_truth=given))

    def between_judges(self, first: Judge, second: Judge) -> Paired:
        (one, other), names = common_codes(self.study, (first, second))
        at, pairs, unshared = self._on_the_pool(one, other, names)
        return Paired(at, pairs, _counted(one_side_only=sum(unshared)))

    def between_people(self, first: np.ndarray, second: np.ndarray, cases: np.ndarray) -> Paired:
        """Their labels are aligned with `cases`."""
        by_first, by_second = first != NONE, second != NONE
        both = np.flatnonzero(by_first & by_second)
        pairs = self.pairs(cases[both], first[both], second[both], self.study.scale.labels, self.overlap(cases[both]))
        return Paired(cases[both], pairs, _counted(one_side_only=np.count_nonzero(by_first ^ by_second)))

    def _on_the_pool(
        self, first: np.ndarray, second: np.ndarray, names: tuple[str, ...]
    ) -> tuple[np.ndarray, Pairs, list[int]]:
        """The cases that both labelled, their pairs, and how many more each labelled."""
        both = self.where(lambda at: (first[at] != NONE) & (second[at] != NONE))
        alone = [int(np.count_nonzero(labels != NONE)) - both.n for labels in (first, second)]
        return both.at, self.paired(both, first, second, names), alone


def common_codes(study: Study, judges: tuple[Judge, ...]) -> tuple[list[np.ndarray], tuple[str, ...]]:
    """The judges' labels recoded so that one invented label has one code, and what the codes stand for."""
    fixed = (*study.scale.labels, UNKNOWN)
    invented = tuple(sorted({label for judge in judges for label in judge.invented}))
    recoded = []
    for judge in judges:
        codes = [*range(len(fixed)), *(len(fixed) + invented.index(label) for label in judge.invented), NONE]
        recoded.append(np.array(codes, np.int16).take(judge.labels) if judge.invented else judge.labels)
    return recoded, fixed + invented


def _counted(**causes: int | np.integer) -> dict[str, int]:
    return {cause: int(count) for cause, count in causes.items() if count}
