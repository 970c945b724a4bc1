"""The one count of labelled cases: those that a verdict rests on, and each of the others under its cause."""

from typing import NamedTuple

import numpy as np

from kappadesk.analysis.assessment import Assessment
from kappadesk.study import ledger
from kappadesk.study.study import Judge, Study


class Count(NamedTuple):
    counted: int
    # The ledger's causes, and "not_applicable", "spent" and "other_batches". Only those that occur.
    left_out: dict[str, int]


def count(study: Study, verdict: Assessment | None = None) -> Count:
    """Toward this verdict, or with none, toward that of a judge that is yet to label every case."""
    cases, humans = study.cases, study.humans
    judge = (verdict and study.judge(verdict.name)) or Judge("", np.zeros(len(cases), np.int16))
    within = cases.in_batches(np.isin(cases.batches, verdict.rests_on if verdict else cases.batches))
    usable = within if judge.spent is None else within & ~judge.spent
    account = ledger.account(study, judge, usable)
    others = {
        "not_applicable": ledger.out_of_scope(study, judge) & usable,
        "spent": humans.seen & within & ~usable,
        "other_batches": humans.seen & ~within,
    }
    left_out = account.counts | {cause: int(mask.sum()) for cause, mask in others.items() if mask.any()}
    return Count(len(account.drawn) - sum(account.counts.values()), left_out)
