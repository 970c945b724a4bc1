from django.db import models
from django.db.models import Q
from django.utils import timezone

from calibration.models import Judge
from labeling.models import Criterion, Project


class RequiredChecks(models.Model):
    """While this row exists, a batch that stays unchecked for the policy's days gates the criterion's verdicts."""

    criterion = models.OneToOneField(Criterion, models.CASCADE, primary_key=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)


class AutoRun(models.Model):
    """While this row exists, the judge's version in force is run on new cases."""

    judge = models.OneToOneField(Judge, models.CASCADE, primary_key=True, related_name="auto_run")
    # In US dollars, for a calendar month in UTC.
    monthly_cap = models.FloatField()
    created = models.DateTimeField(default=timezone.now)
    changed = models.DateTimeField(default=timezone.now)
    # Why new cases wait, as a worker last found it: the code and the sentence of a refusal.
    obstacle = models.JSONField(default=dict)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(monthly_cap__gt=0), name="a_cap_above_nothing")]


class Notice(models.Model):
    """One thing that the webhook is to hear of. The row stays once it is sent, so that it is not sent again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="notices", db_index=False)
    key = models.CharField(max_length=32)
    body = models.JSONField()
    created = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    # When to try next. None once it is sent or given up.
    due = models.DateTimeField(null=True, default=timezone.now)
    # What went wrong at the last try. Empty if nothing did.
    fault = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_notice_a_key")]
        indexes = [models.Index(fields=["due"], condition=Q(due__isnull=False), name="notices_to_send")]
