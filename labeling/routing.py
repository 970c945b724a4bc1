"""Cases that go to people for a reason, and not by chance.

Such a case is outside the random sample, on every criterion, until the sample's own order reaches it. It would have
been drawn then anyway, so from there on its labels count like any others.
"""

from collections.abc import Callable, Collection, Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling import locking, queue
from labeling.many_rows import keys, steps
from labeling.models import Case, HumanLabel, Member, Project

_CHUNK = 10_000
# A filter for the cases that nobody has ever labelled. Any other is in the sample for good, unless it is routed.
_UNTOUCHED = ~Q(Exists(HumanLabel.objects.filter(case=OuterRef("pk"))))


def send(project: Project, case_pks: Collection[int], still_wanted: Callable[[], bool] = lambda: True) -> None:
    """Serve these cases ahead of the sample's order, in place of any sent earlier. Those in the sample stay there.

    It takes many short turns, and stops at the first in which it is not `still_wanted`.
    """
    before, wanted = awaited(project), set(case_pks)
    for step in steps(sorted(before ^ wanted)):
        with locking.turn(project) as current:
            if not still_wanted():
                return
            # One that is no longer awaited stays routed: it may be on a screen, or in a file that is being labelled.
            current.cases_among(keys(before.intersection(step))).update(awaited=False)
            routable = current.cases_among(keys(wanted.intersection(step))).filter(Q(routed=True) | _UNTOUCHED)
            if routable.update(routed=True, awaited=True):
                Project.objects.filter(pk=project.pk).update(routes=True)
                Member.objects.filter(project=project).update(routed_cursor=None)


def awaited(project: Project) -> set[int]:
    kinds = queue.open_and_labelled(project)
    return {pk for cases in kinds for pk in cases.filter(awaited=True).values_list("pk", flat=True)}


def reach(project: Project, case: Case, member: Member) -> None:
    """This person has labelled the case. If the sample's order gave it, the routed ones up to it join the sample."""
    if project.routes and (position := queue.reached(project, member, case)) is not None:
        project.cases.filter(routed=True, batch=case.batch_id, position__lte=position).update(routed=False)


def batches_with_routed_cases(project: Project) -> list[int | None]:
    return list(project.cases.filter(routed=True).values_list("batch", flat=True).distinct())


def keep_out(project: Project, case_pks: Collection[int], routed_in: Collection[int | None]) -> None:
    """A file is about to give these cases labels. It came when these batches had routed cases. Call it in a turn.

    Where a batch has routed cases, nobody can tell which of the file's were drawn by chance. Keeping only those that
    were not routed would leave the judge its easy ones, so none joins the sample.
    """
    if batches := set(routed_in):
        within = Q(batch__in=batches - {None}) | Q(batch=None) if None in batches else Q(batch__in=batches)
        for cases in _among(project, case_pks):
            cases.filter(within, _UNTOUCHED).update(routed=True)


def _among(project: Project, case_pks: Iterable[int]) -> Iterable[QuerySet[Case]]:
    pks = sorted(pk for pk in case_pks if pk <= project.last_case)
    return (Case.objects.filter(pk__in=keys(pks[start : start + _CHUNK])) for start in range(0, len(pks), _CHUNK))
