"""What must outlive an undone import. Cases go by name and criteria by number: both may be imported again."""

from django.db import models

from calibration.models import Run, Version
from kappadesk.domain.scale import MAX_LABEL_LENGTH
from labeling.models import Import, Member, Seen
from labeling.models.cases import MAX_NAME_LENGTH
from reports.models.holdout import Opening


class PastExposure(models.Model):
    """An `Exposure` to a deleted case. It is put back when a case of that name arrives."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    seen = models.CharField(max_length=10, choices=Seen)
    created = models.DateTimeField()


class PastSpending(models.Model):
    """A `Spent` mark on a deleted case. It is put back when a case of that name arrives."""

    opening = models.ForeignKey(Opening, models.CASCADE, related_name="+")
    name = models.CharField(max_length=MAX_NAME_LENGTH)


class PastAnswer(models.Model):
    """A run's label for a deleted case. It is put back when a case of that name arrives with the content it read."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="+")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    # A digest of the case's fields that the version reads.
    digest = models.CharField(max_length=64)
    trial = models.PositiveIntegerField()
    value = models.CharField(max_length=MAX_LABEL_LENGTH)
    reason = models.TextField(blank=True)
    # Its `Reply`: the run, and the other fields as JSON text.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    reply = models.TextField(blank=True)


class UndoneTry(models.Model):
    """A judge's labels that were undone. They were tried all the same, so they count as a version."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="tries")
    # Its `Criterion.number`.
    criterion = models.PositiveSmallIntegerField(default=1)
    judge = models.CharField(max_length=150)
    tried = models.PositiveIntegerField()
    # A digest of the labels and their cases' names. Importing the very same ones again is no new try.
    digest = models.CharField(max_length=64)
    created = models.DateTimeField()


class UndoneReference(models.Model):
    """What people and judges had said of a case before an undo, so that leaving it out later can be noticed."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="references")
    # Its `Criterion.number`.
    criterion = models.PositiveSmallIntegerField(default=1)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    # Empty if the case kept its reference, and lost only a judge's label.
    reference = models.CharField(max_length=MAX_LABEL_LENGTH)
    # Pairs of a judge's name and its label.
    judged = models.JSONField()
