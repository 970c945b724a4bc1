"""Later batches in which a part holds far more of the cases than where it was certified.

Those cases may be easier. Or the confidences have drifted, or are on another scale, and the cut now lets in what it was
set to keep out. A few spot checks cannot tell which, so such batches must pass the gate by themselves.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from kappadesk.analysis.certification import certify
from kappadesk.analysis.confident_part import Cut, inside, part_of
from kappadesk.domain.policy import Policy
from kappadesk.domain.wording import paragraph
from kappadesk.study.batch_titles import quoted_batches
from kappadesk.study.batches import per_batch
from kappadesk.study.cases import NONE
from kappadesk.study.restriction import restricted
from kappadesk.study.study import Study

# One step of the sequence of cuts, and this many standard errors beyond it.
_STEP, _ERRORS = 0.1, 2


class Widened(NamedTuple):
    batches: tuple[str, ...] = ()
    # Whether their own labels show that the part fails there. If not, they are too few to tell.
    fails: bool = False

    @property
    def text(self) -> str:
        if not self.batches:
            return ""
        found = _(
            "In {batches} the part holds far more of the cases than where it was certified, so the judge’s confidence "
            "may have drifted or changed its scale."
        )
        if self.fails:
            return paragraph(
                found.format(batches=quoted_batches(self.batches)), _("It fails there, so people label them all.")
            )
        return paragraph(
            found.format(batches=quoted_batches(self.batches)),
            _("Its labels there are final once it passes the gate there too. The desk serves more spot checks."),
        )


def widened(study: Study, cut: Cut, rests_on: tuple[str, ...], policy: Policy, seed: int) -> Widened:
    """Those that have not passed. `study` has the one judge, on all cases."""
    judge, names = study.judges[0], np.array(study.cases.batches, object)
    sure, judged = per_batch(study, inside(study, judge, cut)), per_batch(study, judge.labels != NONE)
    passed = np.isin(names, rests_on)
    later = np.arange(len(names)) > np.flatnonzero(passed)[-1]
    while True:
        share = sure[passed].sum() / max(1, judged[passed].sum())
        later &= sure > judged * (share + _STEP) + _ERRORS * np.sqrt(judged * share * (1 - share))
        if not later.any():
            return Widened()
        part = part_of(study, replace(judge, findings=(), part_findings=None), cut)
        there = restricted(part, part.judges[0], later[part.cases.batch_of])
        found = certify(there, there.judges[0], policy, seed)
        if found.ruling.verdict != "trustworthy":
            return Widened(tuple(names[later]), found.ruling.verdict == "recalibrate")
        # Their share is now the one to compare the others with.
        passed = found.run
        later &= ~passed
