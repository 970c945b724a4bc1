from django.db import models
from django.utils import timezone

from labeling.models import Criterion
from reports.models.frozen import FrozenVerdict


class InForce(models.Model):
    """The signed verdict by which a judge gives this criterion's final labels, and people the rest."""

    criterion = models.OneToOneField(Criterion, models.CASCADE, related_name="+")
    verdict = models.ForeignKey(FrozenVerdict, models.CASCADE, related_name="+")
    actor = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
