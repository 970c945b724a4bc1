"""Asking for a job, waiting for it and cancelling it. `server.jobs` does the work.

Rights are checked by the view that asks. A job acts in the one turn that logs its act, and that turn also marks the
job, so whatever happens to its workers it acts at most once, and until then it can be cancelled.
"""

import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from kappadesk.domain.text import one_line
from labeling import doorbell
from labeling.models import Job, JobKind, JobState, Project

# A page waits this long, so that a small job leads straight to its result.
WAIT_SECONDS = 1.5
# A sweep hands a job on well within this time.
_UNATTENDED_AFTER = timedelta(seconds=5)


def ask(
    kind: JobKind,
    user: User,
    project: Project | None,
    arguments: dict[str, Any],
    *,
    back: str,
    subject: str = "",
    **more: Any,
) -> Job:
    """`back` is the page to go to if it fails or is cancelled. `more` sets other fields of the job."""
    job = Job.objects.create(
        kind=kind,
        user=user,
        project=project.pk if project else None,
        arguments=arguments,
        url=back,
        subject=one_line(subject)[:200],
        language=translation.get_language() or settings.LANGUAGE_CODE,
        **more,
    )
    transaction.on_commit(doorbell.ring)
    return job


def wait(job: Job) -> None:
    """Give it a moment to end, and bring `job` up to date."""
    deadline = time.monotonic() + WAIT_SECONDS
    while job.running and time.monotonic() < deadline:
        time.sleep(0.03)
        job.refresh_from_db()


def running() -> QuerySet[Job]:
    return Job.objects.filter(state=JobState.RUNNING)


def cancel(job: Job) -> bool:
    """Gives whether it was in time. The worker's last turn then fails, so nothing need be waited for."""
    stoppable = running().filter(Q(act__isnull=True) | Q(kind=JobKind.EXPORT), pk=job.pk)
    notice = [messages.INFO, _("It is cancelled, and has changed nothing.")]
    return bool(stoppable.update(state=JobState.CANCELLED, notices=[notice], ended=Now()))


def has_no_worker(job: Job) -> bool:
    """Whether it has waited longer than a sweep would take, and not because the workers are busy with other jobs."""
    waited = timezone.now() - max(job.created, job.held_until or job.created)
    return job.running and waited > _UNATTENDED_AFTER and not running().filter(held_until__gt=Now()).exists()
