"""One import or undo at a time in each project.

On one machine a file lock decides, which ends with the process that holds it. Between machines a row decides, which
runs out. A session lock would do both, but behind a transaction pooler no process has a session of its own.
"""

import fcntl
import hashlib
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import locking
from labeling.models import ImportLease, Project

TERM = timedelta(minutes=2)
_POLL_SECONDS = 0.2


class Lease:
    def __init__(self, project: Project) -> None:
        self.project, self.holder = project, uuid.uuid4().hex
        self._row = ImportLease.objects.filter(project=project.pk)

    def take(self) -> bool:
        """Call it under the file lock: then a lease of this machine can only be that of a process that died."""
        machine = hashlib.sha256(f"{socket.gethostname()}:{settings.HOME}".encode()).hexdigest()
        with locking.turn(self.project):
            self._row.filter(Q(machine=machine) | Q(until__lt=Now())).delete()
            if self._row.exists():
                return False
            ImportLease.objects.create(project=self.project.pk, machine=machine, holder=self.holder, until=Now() + TERM)
        return True

    @contextmanager
    def turn(self) -> Iterator[Project]:
        """The project's turn, for each of the holder's writes. It renews the lease, or refuses if that is lost."""
        with locking.turn(self.project) as current:
            self.renew()
            yield current

    def renew(self) -> None:
        """Nobody can take the lease until the transaction around this call has ended."""
        if not self._row.filter(holder=self.holder).update(until=Now() + TERM):
            raise Refusal("import_overtaken", _("Another import overtook this one, so nothing was stored."))

    def release(self) -> None:
        self._row.filter(holder=self.holder).delete()


@contextmanager
def held(project: Project, *, wait: bool = True) -> Iterator[Lease]:
    """Hold the project's lease. `project` is brought up to date, before and after.

    If another has it and `wait` is false, raises BlockingIOError.
    """
    lease = Lease(project)
    with (settings.HOME / f"import-{project.pk}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        while not lease.take():
            if not wait:
                raise BlockingIOError
            time.sleep(_POLL_SECONDS)
        try:
            with refusing_if_deleted(project):
                project.refresh_from_db()
                yield lease
        finally:
            lease.release()
    # The work is done, even if the project has been deleted since.
    if Project.objects.filter(pk=project.pk).exists():
        project.refresh_from_db()


@contextmanager
def refusing_if_deleted(project: Project) -> Iterator[None]:
    """A deletion between two queries makes the second fail in any of many ways. All mean the same."""
    try:
        yield
    except Exception:
        if Project.objects.filter(pk=project.pk).exists():
            raise
        raise Refusal("project_deleted", _("This project has just been deleted.")) from None
