from typing import Any, NoReturn

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from calibration.models import Run, Version
from kappadesk.audit import decisions
from kappadesk.study.only import Only
from kappadesk.study.rows import FIRST_BATCH
from labeling.models import Project
from labeling.models.cases import MAX_NAME_LENGTH
from reports.models.parts import Part

_REFUSED = "A frozen report and its signatures never change."


class NeverUpdated(models.QuerySet[Any]):
    def update(self, **changes: Any) -> NoReturn:
        raise TypeError(_REFUSED)


class WrittenOnce(models.Model):
    objects = NeverUpdated.as_manager()

    class Meta:
        abstract = True

    def save(self, **how: Any) -> None:
        if not self._state.adding:
            raise TypeError(_REFUSED)
        # Otherwise a new object that bears a stored row's key would be saved over that row.
        how["force_insert"] = True
        super().save(**how)


class SealSecret(models.Model):
    """What the site's sealing key is made from. It is kept apart from the session secret, which may be rotated."""

    secret = models.TextField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_seal_secret")]


class FrozenReport(WrittenOnce):
    project = models.ForeignKey(Project, models.CASCADE, related_name="frozen_reports", db_index=False)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    author = models.CharField(max_length=150)
    # Whose approval it needs, as the policies in its file say.
    signers = models.PositiveSmallIntegerField(default=1)
    independent_signer = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_frozen_report_a_number")]

    @property
    def url(self) -> str:
        return reverse("frozen_report", args=[self.project.slug, self.number])

    def file_name(self, extension: str) -> str:
        return f"{self.project.slug}-report-{self.number}.{extension}"

    @property
    def required(self) -> decisions.Requirement:
        return decisions.Requirement(self.signers, self.independent_signer)

    @property
    def entries(self) -> list[decisions.Entry]:
        """Its signatures and their withdrawals, oldest first."""
        return [each.entry for each in self.signatures.all()]

    @property
    def decision(self) -> decisions.Decision:
        return decisions.decide(self.required, self.entries)


class FrozenFile(WrittenOnce):
    """The sealed file without its signatures. It can be large, so it stands apart from what lists read."""

    report = models.OneToOneField(FrozenReport, models.CASCADE, primary_key=True, related_name="file")
    text = models.TextField()


class FrozenVerdict(WrittenOnce):
    """What a frozen report says of one judge."""

    report = models.ForeignKey(FrozenReport, models.CASCADE, related_name="verdicts", db_index=False)
    version = models.ForeignKey(Version, models.CASCADE, related_name="frozen_verdicts")
    # The number of the rubric that was in force, and those of the imports whose labels it rests on.
    rubric = models.PositiveIntegerField(default=1)
    imports = models.JSONField(default=list)
    verdict = models.CharField(max_length=12)
    # For a gated one: the `Reason.missing` of its deciding reason.
    missing = models.CharField(max_length=30, default="")
    n = models.PositiveIntegerField()
    kappa = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    valid_until = models.DateTimeField()
    # The earliest batch that it rests on. An alarm in any later one ends it.
    first_batch = models.CharField(max_length=MAX_NAME_LENGTH, default=FIRST_BATCH)
    # Set when it holds only for the cases that the judge answers: the share that people must label.
    unanswered = models.FloatField(null=True)
    # Set when it is only about a part of the version's cases, with that part's share of them.
    part = models.ForeignKey(Part, models.CASCADE, null=True, related_name="verdicts")
    share = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "version"], name="one_frozen_verdict_a_version")]

    @property
    def only(self) -> Only | None:
        return Only(self.part.least, self.part.cut.second_judge, self.share or 0) if self.part else None

    @property
    def title(self) -> str:
        return self.only.title(self.version.title) if self.only else self.version.title


class Signature(WrittenOnce):
    """A person's decision on a report, or their withdrawal of it."""

    report = models.ForeignKey(FrozenReport, models.CASCADE, related_name="signatures")
    signer = models.CharField(max_length=150)
    # As it stands in the file, seal and all.
    entry = models.JSONField()
    # The seal over the report's entries up to this one. Those from before there were rejections have none.
    list_seal = models.JSONField(default=dict)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class RecheckResult(models.TextChoices):
    PENDING = "pending", _("running")
    STEADY = "steady", _("no drift")
    DRIFTED = "drifted", _("drifted")
    INCONCLUSIVE = "inconclusive", _("inconclusive")


class Recheck(models.Model):
    """Two fresh runs over a frozen verdict's cases: one to compare with, and one to measure the judge's own noise."""

    verdict = models.ForeignKey(FrozenVerdict, models.CASCADE, related_name="rechecks")
    first = models.OneToOneField(Run, models.CASCADE, related_name="+")
    second = models.OneToOneField(Run, models.CASCADE, related_name="noise_of")
    # The same two runs of the judge whose agreement makes the verdict's part.
    seconded_first = models.OneToOneField(Run, models.CASCADE, null=True, related_name="+")
    seconded_second = models.OneToOneField(Run, models.CASCADE, null=True, related_name="+")
    outcome = models.CharField(max_length=12, choices=RecheckResult, default=RecheckResult.PENDING)
    # What the outcome rests on: see reports.signoff.drift. A recheck of format 1 has only its `text`.
    figures = models.JSONField(default=dict)
    text = models.TextField(blank=True)
    # Each run's labels and failures when they were read. A run that is resumed afterwards changes them.
    answers = models.JSONField(default=list)
    actor = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["verdict"], condition=Q(outcome="pending"), name="one_pending_recheck")
        ]

    @property
    def runs(self) -> list[Run]:
        return [run for run in (self.first, self.second, self.seconded_first, self.seconded_second) if run]


class Schedule(models.Model):
    """The project's signed verdicts are rechecked this often. With no row they are not."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="schedule")
    days = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(days__gte=1), name="at_most_daily")]
