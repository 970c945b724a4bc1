"""A worker's hold on one job. It runs on the database's clock, as a run's does."""

import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from calibration.sweep import FREE
from kappadesk.domain.refusal import Refusal
from labeling import jobs
from labeling.models import Job, JobKind, Project

# The entry of the log with which each kind of job acts.
_ACTS = {
    JobKind.IMPORT: "imported",
    JobKind.UNDO: "import_undone",
    JobKind.FREEZE: "report_frozen",
    JobKind.EXPORT: "exported",
}


class Lease:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._row = jobs.running().filter(pk=job.pk, holder=job.holder)
        self._lost = False

    @classmethod
    def claim(cls, pk: int) -> "Lease | None":
        holder = uuid.uuid4().hex
        if jobs.running().filter(FREE, pk=pk).update(holder=holder, held_until=_expiry(), attempts=F("attempts") + 1):
            return cls(Job.objects.select_related("user").get(pk=pk))
        return None

    @property
    def project(self) -> Project:
        if found := Project.objects.filter(pk=self.job.project or 0).first():
            return found
        raise Refusal("project_deleted", _("This project has just been deleted."))

    def progress(self, done: int, total: int) -> None:
        """It writes nothing, so it can be called anywhere. Raises Refusal once the lease is known to be lost."""
        if self._lost:
            raise _no_longer_held()
        self.job.done, self.job.total = done, total

    def renew(self) -> None:
        self._lost = not self._row.update(held_until=_expiry(), done=self.job.done, total=self.job.total)

    def hand_back(self) -> None:
        self._lost = True
        self._row.update(holder="", held_until=Now(), attempts=F("attempts") - 1)

    def save(self, **values: Any) -> None:
        """Raises Refusal if the job has been cancelled or has gone to another worker, which ends the turn around it."""
        if not self._row.update(**values):
            raise _no_longer_held()
        vars(self.job).update(values)

    def witness(self, action: str, values: dict[str, object]) -> bool:
        """For `log.witness`. An export that is begun again was logged the first time."""
        if action != _ACTS.get(JobKind(self.job.kind)):
            return True
        first = self.job.act is None
        self.save(act=values)
        return first

    def end(self, **values: Any) -> bool:
        return bool(self._row.update(ended=Now(), **values))


def _expiry() -> Any:
    return Now() + timedelta(seconds=settings.RUN_LEASE_SECONDS)


def _no_longer_held() -> Refusal:
    return Refusal("job_lost", _("It is cancelled, and has changed nothing."))
