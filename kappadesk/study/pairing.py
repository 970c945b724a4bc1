"""Which cases two raters are compared on, and what was left out."""

from typing import Literal, NamedTuple

import numpy as np

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import UNKNOWN
from kappadesk.stats.pairs import Pairs, Strata
from kappadesk.study.cases import NONE
from kappadesk.study.design import Design
from kappadesk.study.study import Judge, Study

Against = Literal["human", "truth"]


class Paired(NamedTuple):
    # The pairs' cases, as positions in the study.
    at: np.ndarray
    pairs: Pairs
    excluded: dict[str, int]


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
        return int(np.count_nonzero(self.study.humans.out_of_scope & self.within & judge.on(self.study.scale)))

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
        cases = np.bincount(humans.status[within], minlength=len(Status)).tolist()
        outside, unconfirmed = (
            np.count_nonzero(mask & within) for mask in (humans.out_of_scope, humans.scope_unconfirmed)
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
        known, given = truth != NONE, judge.labels != NONE
        at = np.flatnonzero(known & given)
        pairs = self.pairs(at, truth[at], judge.labels[at], judge.label_names(self.study.scale), self.overlap(at))
        return Paired(at, pairs, _counted(no_judge_label=known.sum() - len(at), no_truth=given.sum() - len(at)))

    def between(
        self, first: np.ndarray, second: np.ndarray, names: tuple[str, ...], cases: np.ndarray | None = None
    ) -> Paired:
        """Two raters of one kind. Their labels are aligned with `cases`, or else with the study."""
        by_first, by_second = first != NONE, second != NONE
        both = np.flatnonzero(by_first & by_second)
        at = both if cases is None else cases[both]
        pairs = self.pairs(at, first[both], second[both], names, self.overlap(at))
        return Paired(at, pairs, _counted(one_side_only=np.count_nonzero(by_first ^ by_second)))


def common_codes(study: Study, judges: tuple[Judge, ...]) -> tuple[list[np.ndarray], tuple[str, ...]]:
    """The judges' labels recoded so that one invented label has one code, and what the codes stand for."""
    fixed = (*study.scale.labels, UNKNOWN)
    invented = tuple(sorted({label for judge in judges for label in judge.invented}))
    recoded = []
    for judge in judges:
        codes = [*range(len(fixed)), *(len(fixed) + invented.index(label) for label in judge.invented), NONE]
        recoded.append(np.array(codes, np.int16)[judge.labels] if judge.invented else judge.labels)
    return recoded, fixed + invented


def _counted(**causes: int | np.integer) -> dict[str, int]:
    return {cause: int(count) for cause, count in causes.items() if count}
