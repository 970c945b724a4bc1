from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

# How long a job, and its file, are kept after it has ended.
KEPT = timedelta(days=1)


class JobKind(models.TextChoices):
    IMPORT = "import", _("Import")
    UNDO = "undo", _("Undo an import")
    FREEZE = "freeze", _("Freeze the report")
    EXPORT = "export", _("Export")
    DELETE = "delete", _("Delete the project")


class JobState(models.TextChoices):
    RUNNING = "running", _("running")
    FINISHED = "finished", _("finished")
    FAILED = "failed", _("failed")
    CANCELLED = "cancelled", _("cancelled")


class Job(models.Model):
    """Long work that a page has handed to a worker: see `labeling.jobs`."""

    kind = models.CharField(max_length=10, choices=JobKind)
    # What it is about, such as the names of the files.
    subject = models.CharField(max_length=200, blank=True)
    arguments = models.JSONField(default=dict)
    # A job is no part of its project, and may come before it or outlast it, so this is no foreign key.
    project = models.BigIntegerField(null=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="jobs")
    language = models.CharField(max_length=10)
    created = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=JobState, default=JobState.RUNNING)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    # The values with which its act was logged. From then on it is never done again.
    act = models.JSONField(null=True)
    # The `Piece.bundle` of the files that it was given or has made.
    bundle = models.CharField(max_length=32, blank=True)

    # The outcome: the page to go to, and pairs of a message's level and its sentence to show there.
    url = models.TextField()
    notices = models.JSONField(default=list)
    ended = models.DateTimeField(null=True)
    seen = models.BooleanField(default=False)

    # The lease, as a run has. `attempts` counts the workers that took it and did not hand it back.
    holder = models.CharField(max_length=32, blank=True)
    held_until = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["state"], name="jobs_by_state")]

    @property
    def page(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def running(self) -> bool:
        return self.state == JobState.RUNNING

    @property
    def held(self) -> bool:
        return bool(self.held_until and self.held_until > timezone.now())

    @property
    def percent(self) -> int:
        return 100 * self.done // self.total if self.total else 0

    @property
    def cancellable(self) -> bool:
        """An export changes nothing, so it can be given up even once it is logged."""
        return self.running and (self.act is None or self.kind == JobKind.EXPORT)

    @property
    def has_download(self) -> bool:
        return self.kind == JobKind.EXPORT and self.state == JobState.FINISHED and self.expires > timezone.now()

    @property
    def expires(self) -> datetime:
        return (self.ended or timezone.now()) + KEPT


class Piece(models.Model):
    """Part of a job's file. The database is all that the web server and a worker are sure to share."""

    bundle = models.CharField(max_length=32, db_index=True)
    file = models.CharField(max_length=200)
    created = models.DateTimeField(default=timezone.now)
    compressed = models.BinaryField()
