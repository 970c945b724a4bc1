"""One judge on some of a study's cases, as a study of its own. Whatever works on a study then works on those cases."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kappadesk.study.cases import TEXT_COLUMNS, Cases
from kappadesk.study.design import holds_pool
from kappadesk.study.humans import FLAGS, Humans
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study


def restricted(study: Study, judge: Judge, inside: np.ndarray) -> Study:
    """`inside` is a mask that must not depend on human labels: the labelled cases in it are then a sample of it.

    The judge keeps its findings and the count of its rivals. Batches keep their names, even if they are left empty.
    """

    def own(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[inside]

    at, whole, humans = np.flatnonzero(inside), study.cases, study.humans
    # Where the study holds the whole pool, a cell's cases can be counted, which is more exact than adding up weights.
    weight = np.zeros(len(at)) if whole.weight.any() and holds_pool(study) else whole.weight[at]
    columns = {name: getattr(whole, name).take(at) for name in TEXT_COLUMNS}
    cases = Cases(tuple(compress(whole.ids, inside.tolist())), weight=weight, **columns)
    rows = np.flatnonzero(inside[humans.case])
    labels = Humans(
        study.scale,
        cases,
        case=at.searchsorted(humans.case[rows]),
        rater=humans.rater.take(rows),
        given_at=humans.given_at.take(rows),
        **{name: getattr(humans, name)[rows] for name in ("label", *FLAGS)},
        checks_of_whole=humans.scope_checks,
    )
    alone = replace(
        judge,
        labels=judge.labels[at],
        spent=own(judge.spent),
        confidence=own(judge.confidence),
        rivals=Pairing(study).rivals(judge),
    )
    return replace(study, cases=cases, humans=labels, judges=(alone,), truth=own(study.truth), opened=own(study.opened))
