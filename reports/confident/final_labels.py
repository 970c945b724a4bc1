"""Each case's final label on a criterion: whose it is, or what it waits for."""

from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext_lazy as _

from kappadesk.domain.reference import Status
from kappadesk.study.cases import NONE
from kappadesk.study.humans import Humans
from labeling.models import Criterion
from reports.confident import in_force
from reports.loading import cache, labels
from reports.loading.human_labels import all_humans
from reports.loading.pool import Pool, load_pool

# What has become of a case. The first two have a final label.
STATES = {
    "people": _("Labelled by people"),
    "judge": _("Labelled by the judge"),
    "waits_for_people": _("Waiting for people"),
    "waits_for_ruling": _("Waiting for a reviewer’s ruling"),
    "waits_for_judge": _("Waiting for the judge’s run"),
    "waits_for_spot_checks": _("Waiting for their batch’s spot checks"),
    "waits_for_verdict": _("Waiting for a signed verdict that holds"),
}
_CODES = {state: code for code, state in enumerate(STATES)}


class FinalLabels(NamedTuple):
    criterion: Criterion
    standing: in_force.Standing | None
    pool: Pool
    # Every human label, those of routed cases too.
    humans: Humans
    # For each case: its label as a code of `humans.answers`, or NONE, and its state's place in STATES.
    label: np.ndarray
    state: np.ndarray

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(STATES, np.bincount(self.state, minlength=len(STATES)).tolist(), strict=True))

    @property
    def waiting(self) -> int:
        return int(np.count_nonzero(self.label == NONE))

    @property
    def holds(self) -> bool:
        return self.standing is not None and self.standing.lapse is None


def final_labels(criterion: Criterion) -> FinalLabels:
    """People's word wins. A judge's label is final only where the verdict in force holds today."""
    with cache.reading(criterion.project_id):
        current = labels.afresh(criterion)
        pool = load_pool(current.project)
        humans, standing = all_humans(current, pool), in_force.standing(current)
        division = standing.division() if standing and not standing.lapse else None
    label, state = np.full(len(pool.cases), NONE), np.full(len(pool.cases), _CODES["waits_for_verdict"])
    if standing and division:
        label[division.judges] = standing.judge.labels[division.judges]
        names = ("judge", "waits_for_people", "waits_for_judge", "waits_for_spot_checks")
        for name, mask in zip(names, division, strict=True):
            state[mask] = _CODES[name]
    # Where people have looked and could not settle it, the judge does not get the last word.
    said, unknown = humans.reference.copy(), len(current.labels)
    said[humans.status == Status.EXCLUDED] = unknown
    said[humans.status == Status.NOT_APPLICABLE] = unknown + 1
    label[humans.seen] = said[humans.seen]
    state[humans.seen] = np.where(said == NONE, _CODES["waits_for_ruling"], _CODES["people"])[humans.seen]
    return FinalLabels(current, standing, pool, humans, label, state)
