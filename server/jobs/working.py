"""Doing a job: taking its lease, keeping it, and storing the outcome."""

import logging
import threading
from typing import Any

from django.contrib.messages import ERROR
from django.db import InterfaceError, OperationalError, connection
from django.utils import translation
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import job_files, log
from labeling.models import JobKind, JobState
from server import failures
from server.jobs.kinds import KINDS
from server.jobs.lease import Lease

MOST_ATTEMPTS = 3
_RENEW_SECONDS = 0.5

logger = logging.getLogger(__name__)


def attend(pk: int, stopping: threading.Event) -> None:
    """Renew the lease while another thread works, which does not keep the process from stopping."""
    lease = Lease.claim(pk)
    if lease is None:
        return

    def work_and_close() -> None:
        try:
            work(lease)
        finally:
            connection.close()

    working = threading.Thread(target=work_and_close, name="job", daemon=True)
    working.start()
    while not stopping.is_set():
        working.join(_RENEW_SECONDS)
        if not working.is_alive():
            return
        try:
            lease.renew()
        except (OperationalError, InterfaceError):
            connection.close()
    lease.hand_back()


def work(lease: Lease) -> None:
    """If the database fails, the lease runs out and the job is taken up again."""
    job, witnessing = lease.job, log.witness.set(lease.witness)
    given = job.bundle
    try:
        with translation.override(job.language):
            outcome = _outcome(lease)
        ended = lease.end(**{"bundle": ""} | outcome)
        if ended and given:
            job_files.delete(given)
        if not (ended and outcome.get("bundle")):
            job_files.delete(job.holder)
    except (OperationalError, InterfaceError) as fault:
        logger.warning("Job %s waits for the database: %s", job.pk, " ".join(str(fault).split()))
    finally:
        log.witness.reset(witnessing)


def _outcome(lease: Lease) -> dict[str, Any]:
    job = lease.job
    # An export is logged before it is written. Any other job that has acted has only its outcome left to give.
    if job.attempts > MOST_ATTEMPTS + (job.act is not None and job.kind != JobKind.EXPORT):
        sentence = _(
            "Its worker stopped {count} times while doing this, so it was given up. The worker may have run out of "
            "memory, or lost the database. Its log may say more."
        )
        return _failure(sentence.format(count=job.attempts - 1))
    try:
        return {"state": JobState.FINISHED} | KINDS[JobKind(job.kind)](lease)
    except Refusal as refusal:
        stores = job.kind == JobKind.IMPORT
        return _failure(_("Nothing was stored. {cause}").format(cause=refusal) if stores else str(refusal))
    except Exception as fault:
        if failures.is_disk_fault(fault):
            return _failure(
                _("The server cannot write to its disk, which may be full. Free some space, then try again.")
            )
        if isinstance(fault, OperationalError | InterfaceError):
            raise
        logger.exception("Job %s met a fault.", job.pk)
        return _failure(_("Kappadesk hit a fault of its own. Try again; the server’s log has the details."))


def _failure(sentence: str) -> dict[str, Any]:
    return {"state": JobState.FAILED, "notices": [[ERROR, sentence]]}
