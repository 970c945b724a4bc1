from typing import Any, NoReturn

from django.db import models
from django.db.models import Q
from django.utils import timezone

from calibration.models import Run, Version
from labeling.models import Project


class Unchanging(models.QuerySet[Any]):
    def update(self, **changes: Any) -> NoReturn:
        raise TypeError("A frozen report and its signatures never change.")


class FrozenReport(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="frozen_reports", db_index=False)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    # The number of the rubric that was in force.
    rubric = models.PositiveIntegerField()
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    objects = Unchanging.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_frozen_report_a_number")]

    @property
    def url(self) -> str:
        return f"{self.project.url}frozen/{self.number}/"


class FrozenFile(models.Model):
    """The sealed file without its signatures. It can be large, so it stands apart from what lists read."""

    report = models.OneToOneField(FrozenReport, models.CASCADE, primary_key=True, related_name="file")
    text = models.TextField()

    objects = Unchanging.as_manager()


class FrozenVerdict(models.Model):
    """What a frozen report says of one judge."""

    report = models.ForeignKey(FrozenReport, models.CASCADE, related_name="verdicts", db_index=False)
    version = models.ForeignKey(Version, models.CASCADE, related_name="frozen_verdicts")
    verdict = models.CharField(max_length=12)
    n = models.PositiveIntegerField()
    kappa = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    valid_until = models.DateTimeField()

    objects = Unchanging.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "version"], name="one_frozen_verdict_a_version")]


class Signature(models.Model):
    report = models.ForeignKey(FrozenReport, models.CASCADE, related_name="signatures", db_index=False)
    signer = models.CharField(max_length=150)
    # As it stands in the file, seal and all.
    entry = models.JSONField()
    created = models.DateTimeField(default=timezone.now)

    objects = Unchanging.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "signer"], name="one_signature_a_person")]


class Outcome(models.TextChoices):
    PENDING = "pending", "running"
    STEADY = "steady", "no drift"
    DRIFTED = "drifted", "drifted"
    INCONCLUSIVE = "inconclusive", "inconclusive"


class Recheck(models.Model):
    """Two fresh runs over a frozen verdict's cases: one to compare with, and one to measure the judge's own noise."""

    verdict = models.ForeignKey(FrozenVerdict, models.CASCADE, related_name="rechecks")
    first = models.OneToOneField(Run, models.CASCADE, related_name="+")
    second = models.OneToOneField(Run, models.CASCADE, related_name="noise_of")
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.PENDING)
    # The figures, in words.
    text = models.TextField(blank=True)
    actor = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["verdict"], condition=Q(outcome="pending"), name="one_pending_recheck")
        ]


class Schedule(models.Model):
    """The project's signed verdicts are rechecked this often. With no row they are not."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="schedule")
    days = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(days__gte=1), name="at_most_daily")]
