from collections.abc import Container
from typing import Any
from urllib.parse import urlencode

from django.db import models
from django.db.models.lookups import Exact, IsNull
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy, pgettext

from calibration.providers.function import FUNCTION
from kappadesk.domain.scale import MAX_LABEL_LENGTH, Scale
from labeling.models import Case, Criterion, Project, Rubric
from labeling.models.imports import Visible, import_key

# The provider of a version whose labels came from a file. It cannot be run.
IMPORTED = "imported"


class VersionState(models.TextChoices):
    DRAFT = "draft", gettext_lazy("draft")
    # The one that reports speak of.
    IN_FORCE = "in_force", gettext_lazy("in force")
    # Once in force, or a draft that was set aside.
    REPLACED = "replaced", gettext_lazy("replaced")


LATEST_FIRST: tuple[Any, ...] = (Exact(models.F("state"), VersionState.REPLACED), "-number")


class Judge(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="judges")
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="judges", db_index=False)
    name = models.CharField(max_length=150)
    # Frozen reports, imports and the log keep the name of their day, so no other judge may take one of these.
    former_names = models.JSONField(default=list)
    simulated = models.BooleanField(default=False)
    # Prices that an admin entered, by "provider model". They change no answer, so they belong to no version.
    prices = models.JSONField(default=dict)
    # A retired judge has no verdict. Its versions still count as tried.
    retired = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["criterion", "name"], name="one_judge_a_name")]

    @property
    def url(self) -> str:
        return reverse("judge", args=[self.project.slug, self.pk])

    @property
    def latest(self) -> "Version":
        """The version to run and to build on: the newest draft, unless the version in force is newer."""
        return self.versions.order_by(*LATEST_FIRST)[0]

    @property
    def query(self) -> str:
        """What names it at the end of the report’s address."""
        return f"{self.criterion.query}{'&' if self.criterion.query else '?'}{urlencode({'judge': self.name})}"

    @property
    def in_log(self) -> dict[str, str]:
        """The values that name it in an entry of the log."""
        return {"judge": self.name} | ({"criterion": self.criterion.name} if self.criterion.name else {})

    @property
    def names(self) -> list[str]:
        return [self.name, *self.former_names]

    def name_in(self, record: Container[str]) -> str:
        """What a record from before any renaming calls this judge."""
        return next((name for name in self.names if name in record), self.name)


class Version(models.Model):
    """All that a judge is sent, and how its reply is read. Only the state changes: a verdict belongs to one version."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=VersionState, default=VersionState.DRAFT)
    # When it was last put in force. If the version in force is undone, the one before it comes back.
    in_force_since = models.DateTimeField(null=True)
    # The name of a connection.
    provider = models.CharField(max_length=100)
    model = models.CharField(max_length=200, blank=True)
    # Instructions that Kappadesk wraps in its own format or, where there is a `reading`, the user message's template.
    prompt = models.TextField(blank=True)
    # Beside a template: that of the system message, if there is one, and the rule for reading the reply.
    system = models.TextField(blank=True, default="")
    reading = models.JSONField(default=dict)
    parameters = models.JSONField(default=dict)
    # The content fields that it reads, in order.
    fields = models.JSONField(default=list)
    # The labels that it is offered: its criterion's, when it was made. Empty for imported labels.
    offered = models.JSONField(default=list)
    # Worked examples in the prompt, as pairs of a case's name and its label.
    examples = models.JSONField(default=list)
    rubric = models.ForeignKey(Rubric, models.CASCADE, null=True, related_name="+")
    # False for the default prompt, unedited and with no examples.
    edited = models.BooleanField(default=False)
    # For imported labels: how many versions the file says were tried.
    tried = models.PositiveIntegerField(default=1)
    source = import_key()
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["judge", "number"], name="one_version_a_number"),
            models.UniqueConstraint(
                fields=["judge"], condition=models.Q(state="in_force"), name="one_version_in_force"
            ),
        ]

    @property
    def url(self) -> str:
        return reverse("version", args=[self.judge.project.slug, self.judge_id, self.number])

    @property
    def verdict_url(self) -> str:
        """The report or, for a version that no report speaks of, a page of its own."""
        slug = self.judge.project.slug
        if self.state == VersionState.IN_FORCE and not self.judge.retired:
            return reverse("report", args=[slug]) + self.judge.query
        return reverse("version_verdict", args=[slug, self.judge_id, self.number])

    def has_labels(self) -> bool:
        return Version.objects.filter(has_labels(), pk=self.pk).exists()

    @property
    def asked_elsewhere(self) -> bool:
        """Whether its labels are sent in, so that the site can neither run nor recheck it."""
        return self.provider in (IMPORTED, FUNCTION)

    @property
    def shown_provider(self) -> str:
        return pgettext("provider", "imported") if self.provider == IMPORTED else self.provider

    @property
    def scale(self) -> Scale:
        return Scale(tuple(self.offered))

    @property
    def title(self) -> str:
        return gettext("{judge}, version {number}").format(judge=self.judge.name, number=self.number)

    @property
    def in_log(self) -> list[str | int]:
        """What the log stores in place of its title, which is in one reader's language."""
        return [self.judge.name, self.number]


class JudgeLabel(models.Model):
    """Rows are only ever added. A failed call leaves none."""

    # No constraint, since an import writes its labels before their version, and an undo deletes them after it.
    version = models.ForeignKey(Version, models.CASCADE, related_name="labels", db_index=False, db_constraint=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="judge_labels")
    # 0 for the label that verdicts rest on. A probe or a recheck asks again under a number of its own.
    trial = models.PositiveIntegerField(default=0)
    # A label of the scale, UNKNOWN, or whatever the judge invented.
    value = models.CharField(max_length=MAX_LABEL_LENGTH)
    # For imported labels: the file says that this case was spent on tuning the judge.
    spent = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    # Higher is surer. None where the judge does not say.
    confidence = models.FloatField(null=True)
    source = import_key()

    objects = Visible["JudgeLabel"]()
    stored = models.Manager["JudgeLabel"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "trial", "case"], name="one_judge_label_a_case")]


def has_labels() -> models.Q:
    """A filter for the versions that have a label to rest a verdict on.

    The order holds PostgreSQL to the index. Asked only whether one exists, it may read through all versions' labels.
    """
    own = JudgeLabel.objects.filter(version=models.OuterRef("pk"), trial=0).order_by("case")
    return models.Q(IsNull(models.Subquery(own.values("case")[:1]), False))
