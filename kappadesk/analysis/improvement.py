"""Where a judge goes wrong, and what a new version changed."""

from typing import NamedTuple

import numpy as np

from kappadesk.stats.change import Change, kappa_change
from kappadesk.stats.distributions import TAIL
from kappadesk.stats.sequential import sequential_tail
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Pairing, common_codes
from kappadesk.study.study import Judge, Study


class Confusion(NamedTuple):
    human: str
    judge: str
    # Its cases, as positions in the study, and how many cases people gave that label.
    at: np.ndarray
    support: int


class Versus(NamedTuple):
    # On the cases that can certify the later version, and on those that were spent before it was written.
    counted: Change | None
    spent: Change | None
    # Positions of the cases, of both kinds, that only the later and only the earlier version got right.
    mended: np.ndarray
    broken: np.ndarray


def confusions(study: Study, judge: Judge) -> list[Confusion]:
    """The judge's disagreements with people, the commonest first."""
    paired = np.flatnonzero((study.reference != NONE) & (judge.labels != NONE))
    wrong = paired[study.reference[paired] != judge.labels[paired]]
    names, support = judge.label_names(study.scale), np.bincount(study.reference[paired])
    cells = study.reference[wrong].astype(np.intp) * len(names) + judge.labels[wrong]
    found = []
    for cell in np.unique(cells).tolist():
        row, column = divmod(cell, len(names))
        found.append(Confusion(names[row], names[column], wrong[cells == cell], int(support[row])))
    return sorted(found, key=lambda each: -len(each.at))


def versus(study: Study, earlier: Judge, later: Judge, seed: int) -> Versus:
    """Two versions on the cases that both of them and people labelled."""
    (old, new), names = common_codes(study, (earlier, later))
    pairing, reference = Pairing(study), study.reference
    shared = (reference != NONE) & (old != NONE) & (new != NONE)
    spent = np.zeros(len(shared), bool) if later.spent is None else later.spent

    def change(chosen: np.ndarray, tail: float) -> Change | None:
        at = np.flatnonzero(chosen)
        strata = pairing.design.sample(at, at) if pairing.design and len(at) else None
        return kappa_change(pairing.pairs(at, reference[at], old[at], names, strata), new[at], seed, tail)

    return Versus(
        # These grow with every label, and are read again. The spent ones are a closed set.
        change(shared & ~spent, sequential_tail(max(1, int((shared & ~spent).sum())))),
        change(shared & spent, TAIL),
        np.flatnonzero(shared & (new == reference) & (old != reference)),
        np.flatnonzero(shared & (new != reference) & (old == reference)),
    )
