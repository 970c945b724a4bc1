"""The spot checks that a download must not take from the last person who could label them."""

from django.db.models import Count, Q

from kappadesk.study.batches import SPOT_CHECKS
from labeling import blindness, queue
from labeling.models import Member, Role


def spot_checks(member: Member) -> set[int]:
    """The primary keys of the cases that batches ask for, or soon will, and that only this person could label blind.

    They are each batch's first in the seeded order, so those spared of a growing batch stay a random sample of it.
    """
    project = member.project
    if not project.batches.exists():
        return set()
    labelled = project.cases.values_list("batch").annotate(done=Count("pk", filter=Q(votes__gt=0)))
    asked = queue.advanced(project)
    found: set[int] = set()
    others = project.members.filter(removed=False, role__gt=Role.AUDITOR).exclude(pk=member.pk)
    theirs = [blindness.may_yet_label(other) for other in others]
    for batch, done in labelled:
        if (count := max(SPOT_CHECKS - done, asked.get(batch, 0))) > 0:
            first = project.cases.filter(batch=batch, votes=0).order_by("draw").values_list("pk", flat=True)[:count]
            own = project.cases_among(list(first)).filter(blindness.may_yet_label(member))
            for could in theirs:
                own = own.exclude(could)
            found.update(own.values_list("pk", flat=True))
    return found
