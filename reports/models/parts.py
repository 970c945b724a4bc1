from django.db import models

from calibration.models import Version
from kappadesk.analysis.confident_part import Cut


class Part(models.Model):
    """The cases where a version is surest, by a cut that was fixed when a report on them was frozen."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="parts")
    least = models.FloatField()
    # The version whose agreement is the confidence, if it is not the label's own.
    second = models.ForeignKey(Version, models.CASCADE, null=True, related_name="seconded_parts")
    caution = models.FloatField()

    @property
    def cut(self) -> Cut:
        return Cut(self.least, self.second.judge.name if self.second else "", self.caution)

    @property
    def versions(self) -> dict[str, Version]:
        """Those whose labels say which cases are in it, by their judges' names."""
        return {each.judge.name: each for each in (self.version, self.second) if each}
