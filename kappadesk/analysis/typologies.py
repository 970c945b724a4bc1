"""A judge's agreement within each typology. Every case that counts is in one slice, or else is unsliced."""

import numpy as np

from kappadesk.domain.record import record
from kappadesk.stats.agreement import Use, agreement
from kappadesk.stats.results import Agreement
from kappadesk.study.cases import Column
from kappadesk.study.pairing import Paired

_MAX_DRAWN_TYPOLOGIES = 12


@record
class LoneCase:
    reference: str
    label: str


@record
class Unsliced:
    """The cases that are in none of an agreement's `typologies`."""

    # Those that have no typology, if there are two or more.
    no_typology: Agreement | None
    # By typology, where it has one case: too few for an agreement. The name is empty for a case that has none.
    lone: dict[str, LoneCase]


def slice_up(whole: Agreement, typology: Column, paired: Paired, seed: int, min_recall: float) -> Unsliced:
    """Fills `whole.typologies`, and returns what is left. `typology` is that of the study's cases."""
    names, pairs = ("", *typology.names), paired.pairs
    use: Use = "slice" if len(typology.names) <= _MAX_DRAWN_TYPOLOGIES else "rough"
    # numpy sorts small integers in linear time.
    codes = (typology.codes[paired.at] + 1).astype(np.min_scalar_type(len(names)))
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes, minlength=len(names)).cumsum()[:-1])
    lone = {}
    for name, own in zip(names, groups, strict=True):
        part = pairs.take(own)
        if part.n == 1:
            lone[name] = LoneCase(pairs.names[pairs.first[own[0]]], pairs.names[pairs.second[own[0]]])
        elif found := agreement(part, seed, use, min_recall):
            whole.typologies[name] = found
    return Unsliced(whole.typologies.pop("", None), lone)
