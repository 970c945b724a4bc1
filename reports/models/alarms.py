from django.db import models
from django.utils import timezone

from calibration.models import Version
from labeling.models import Batch
from reports.models.parts import Part


class RaisedAlarm(models.Model):
    """An alarm is a fact of the past: no later change to the labels or the policy lifts it."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="+", db_index=False)
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    # Set if only a part of the version raised it. It then holds against all its parts, and not against the whole.
    part = models.ForeignKey(Part, models.CASCADE, null=True, related_name="+")
    # The fields of a `kappadesk.analysis.assessment.Alarm`.
    figures = models.JSONField()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "batch"], condition=models.Q(part=None), name="one_alarm_a_batch"
            ),
            models.UniqueConstraint(fields=["part", "batch"], name="one_alarm_a_part_and_batch"),
        ]
