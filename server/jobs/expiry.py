"""Jobs, their files and the projects that they left empty do not pile up."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from calibration.sweep import FREE
from labeling import job_files, jobs
from labeling.models import Job, JobKind, JobState, Piece, Project
from labeling.models.jobs import KEPT

# Files are stored before their job is, so those that no job names are given this long.
_UNNAMED_FOR = timedelta(minutes=10)


def clear() -> None:
    """A chore of the sweep. An export goes with its project."""
    _clear_empty_projects()
    orphaned = Q(kind=JobKind.EXPORT) & ~Q(project__in=Project.objects.values("pk"))
    if expired := list(Job.objects.filter(Q(ended__lt=Now() - KEPT) | orphaned).values_list("pk", flat=True)):
        Job.objects.filter(pk__in=expired).delete()
    # Holders first: a job that ends between the two queries is then found by the second.
    wanted = set(jobs.running().values_list("holder", flat=True))
    wanted.update(Job.objects.exclude(state=JobState.CANCELLED).values_list("bundle", flat=True))
    stored = Piece.objects.filter(created__lt=Now() - _UNNAMED_FOR).values_list("bundle", flat=True)
    for bundle in set(stored) - wanted:
        job_files.delete(bundle)


def _clear_empty_projects() -> None:
    """Those of imports that were cancelled or given up with no worker left to take them back."""
    # One with hidden rows waits until `leftovers` has cleared them, since they may be another import's.
    empty = Project.objects.filter(size=0, hidden_import=0).values("pk")
    stopped = Job.objects.filter(FREE, kind=JobKind.IMPORT, state__in=(JobState.CANCELLED, JobState.FAILED))
    for job in stopped.filter(project__in=empty, arguments__creates=True):
        # Imported here, so that an idle worker stays small.
        from server.jobs.imports import delete_what_it_created

        delete_what_it_created(job)
