"""Annotators who agree with their colleagues far less than those agree with each other.

People are compared only with each other. Picking them by a judge's labels would make any judge look better.
"""

from typing import NamedTuple

import numpy as np

from kappadesk.analysis import note_wording
from kappadesk.domain.record import record
from kappadesk.stats.distributions import wilson
from kappadesk.stats.pairs import costs
from kappadesk.stats.results import Interval
from kappadesk.study.humans import Votes
from kappadesk.study.study import Study

# The fewest shared cases, for the annotator and among the others.
MIN_SHARED = 20
# How far under the others' agreement the upper end of the annotator's interval must lie.
MARGIN = 0.2
_MOST = 10


@record
class Careless:
    name: str
    # With the others, on the `n` cases that they share.
    n: int
    kappa: float
    ci95: Interval
    # The same figure among the others.
    others: float

    @property
    def text(self) -> str:
        return note_wording.careless(vars(self))


class _Against(NamedTuple):
    """By rater: their labels on cases that a trusted colleague labelled, and what those cost, as seen and by chance."""

    n: np.ndarray
    seen: np.ndarray
    chance: np.ndarray

    def among(self, raters: np.ndarray) -> float:
        """The κ of these raters' labels taken together."""
        return float(1 - self.seen[raters].sum() / self.chance[raters].sum())

    def interval(self, rater: int) -> Interval:
        low, high = wilson(self.seen[rater] / self.n[rater], self.n[rater])
        by_chance = self.chance[rater] / self.n[rater]
        return max(-1.0, float(1 - high / by_chance)), float(1 - low / by_chance)


def careless_annotators(study: Study) -> tuple[Careless, ...]:
    """The worst first. They are always fewer than the others: of two people who differ, either may be right."""
    votes, names = study.humans.votes, study.humans.rater.names
    shared = np.bincount(votes.case)[votes.case] > 1
    votes = Votes(
        case=np.unique(votes.case[shared], return_inverse=True)[1], rater=votes.rater[shared], label=votes.label[shared]
    )
    trusted = np.bincount(votes.rater, minlength=len(names)) > 0
    suspects: list[int] = []
    found: tuple[Careless, ...] = ()
    # One careless person lowers the agreement among "the others" for the next, so they are taken out in turn.
    most = min(_MOST, (int(trusted.sum()) - 1) // 2)
    against = _against(study, votes, trusted) if most > 0 else None
    while against and len(suspects) < most:
        known = np.flatnonzero(trusted & (against.n >= MIN_SHARED) & (against.chance > 0)).tolist()
        uppers = {rater: against.interval(rater)[1] for rater in known}
        # The worst is always tried; another only if they already stand apart from those who are left.
        ceiling = against.among(trusted) - MARGIN / 2 if suspects and known else 1 - MARGIN
        if min(uppers.values(), default=1) >= ceiling:
            break
        suspects.append(min(uppers, key=uppers.__getitem__))
        trusted[suspects[-1]] = False
        against = _against(study, votes, trusted)
        found = _if_all_stand_out(against, suspects, trusted, names) or found
    return found


def _if_all_stand_out(
    against: _Against, suspects: list[int], trusted: np.ndarray, names: tuple[str, ...]
) -> tuple[Careless, ...]:
    # Each shared case gives the others at least two labels.
    cases, chance = against.n[trusted].sum() / 2, against.chance[trusted].sum()
    if min(cases, *against.n[suspects]) < MIN_SHARED or not (chance and against.chance[suspects].all()):
        return ()
    others = against.among(trusted)
    if any(against.interval(rater)[1] >= others - MARGIN for rater in suspects):
        return ()
    return tuple(
        Careless(
            name=names[rater],
            n=int(against.n[rater]),
            kappa=float(1 - against.seen[rater] / against.chance[rater]),
            ci95=against.interval(rater),
            others=others,
        )
        for rater in suspects
    )


def _against(study: Study, votes: Votes, trusted: np.ndarray) -> _Against:
    """Each label against the mean of the trusted colleagues' labels on its case. The worst disagreement costs 1."""
    width = len(study.scale.labels)
    cost = costs(width, width, 2 if study.scale.ordinal else 0, study.scale.positions)
    cost = cost / max(1, cost.max())
    counts = trusted[votes.rater]
    tallies = np.bincount(votes.case * width + votes.label, counts, (votes.case.max() + 1) * width).reshape(-1, width)
    colleagues = tallies.sum(axis=1)[votes.case] - counts
    seen = (tallies @ cost)[votes.case, votes.label] / np.maximum(colleagues, 1)
    chance = (cost @ tallies.sum(axis=0) / max(1, tallies.sum()))[votes.label]
    return _Against(*(np.bincount(votes.rater, (colleagues > 0) * each, len(trusted)) for each in (1, seen, chance)))
