"""Whether the desk has work for anyone, so that nobody is sent to an empty one."""

from typing import Literal

from django.db.models import F, Min

from kappadesk.study.rows import FIRST_BATCH
from labeling import blindness
from labeling.models import Project, Role


def lacking(project: Project, batch: str | None = None) -> Literal["cases", "content", "people", ""]:
    """What must be added before anyone can label a case of this batch, or of any."""
    cases = project.cases.filter(votes__lt=F("wanted"))
    if batch is not None:
        cases = cases.filter(batch=None) if batch == FIRST_BATCH else cases.filter(batch__name=batch)
        # A second person's label of the same case brings a spot check no nearer.
        if (unlabelled := cases.filter(votes=0)).exists():
            cases = unlabelled
    if not cases.exists():
        return "cases"
    readable = cases.filter(blindness.WANTS_A_LABEL)
    if not (project.fields and readable.exists()):
        return "content"
    # After a download of all answers, this spares a look at every case.
    team = project.members.filter(removed=False, role__gt=Role.AUDITOR)
    if (shown_to_all := team.aggregate(least=Min("shown_through"))["least"]) is None:
        return ""
    return "" if readable.filter(~blindness.nobody_can_label(project), pk__gt=shown_to_all).exists() else "people"
