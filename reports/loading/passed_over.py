"""Cases that the queue passed over because their answers had been opened.

People open a judge's errors. If nobody else labels those cases, the sample is left with the easy ones.
"""

import numpy as np
from django.db.models import Exists, OuterRef

from kappadesk.study.study import Study
from labeling.models import Criterion, Exposure
from reports.loading.pool import Pool


def mask(criterion: Criterion, pool: Pool, study: Study) -> np.ndarray | None:
    """True at the unlabelled cases that were opened, and that the queue then went past.

    Within a batch and a stratum, the queue serves cases in the order of their draws. So it has gone past an opened
    case once a case with a later draw is labelled at the desk.
    """
    project = criterion.project
    known = {"case_id__lte": project.last_case}
    sampled = criterion.tallies.filter(case=OuterRef("case"), case__routed=False)
    unlabelled = Exposure.objects.filter(~Exists(sampled), member__project=project, **known)
    opened = list(unlabelled.values_list("created", "case", "case__draw"))
    if not opened:
        return None
    given = project.human_labels.filter(criterion=criterion, case__routed=False, **known)
    at_the_desk = given.filter(imported=False, adjudicated=False, created__gt=min(opened)[0])
    moments = [(*row, False) for row in opened]
    moments += [(*row, True) for row in at_the_desk.values_list("created", "case", "case__draw")]
    moments.sort(reverse=True)
    places = pool.positions([case for _, case, _, _ in moments])
    lines = zip(study.cases.batch_of[places].tolist(), study.cases.stratum.codes[places].tolist(), strict=True)
    # From the latest moment back: the furthest draw labelled since, in each batch and stratum.
    furthest: dict[tuple[int, int], int] = {}
    passed = np.zeros(len(study.cases), bool)
    for (_, _, draw, labelled), place, line in zip(moments, places.tolist(), lines, strict=True):
        if labelled:
            furthest[line] = max(draw, furthest.get(line, draw))
        elif draw < furthest.get(line, draw):
            passed[place] = True
    return passed if passed.any() else None
