from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from calibration import notes
from calibration.models.judges import JudgeLabel, Version
from calibration.providers import faults
from labeling.models import Case


class Purpose(models.TextChoices):
    LABEL = "label", _("labels")
    SMOKE = "smoke", _("smoke test")
    REPEAT = "repeat", _("stability probe")
    SWAP = "swap", _("order probe")
    RECHECK = "recheck", _("recheck")


class State(models.TextChoices):
    RUNNING = "running", _("running")
    # Every case has a label or a failure.
    FINISHED = "finished", _("finished")
    CANCELLED = "cancelled", _("cancelled")
    # By a cap or by a fault that no retry would mend; `reason` says which.
    STOPPED = "stopped", _("stopped")


class Run(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="runs")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.LABEL)
    # The JudgeLabel.trial that its labels are stored under.
    trial = models.PositiveIntegerField(default=0)
    # For a swap probe: the two fields whose values change places.
    swap = models.JSONField(default=list)
    limit = models.PositiveIntegerField(null=True)
    concurrency = models.PositiveIntegerField()
    # Where a provider has several hosts: the one that answers this whole run.
    host = models.CharField(max_length=200, blank=True)
    # Fields of the request that the model refused: what was sent instead, or None for nothing.
    changes = models.JSONField(default=dict)
    # In US dollars.
    cap = models.FloatField()
    cost = models.FloatField(default=0)
    # Calls whose cost is not known are counted, and capped, in tokens.
    token_cap = models.PositiveBigIntegerField(default=0)
    unpriced_tokens = models.PositiveBigIntegerField(default=0)
    # The most that one call of this version has come to. The caps leave that much room for each call in flight.
    dearest_cost = models.FloatField(default=0)
    dearest_tokens = models.PositiveBigIntegerField(default=0)

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    # Why it stopped, or what it is waiting for, as a code and values. `note` words it.
    reason = models.JSONField(default=dict)
    total = models.PositiveIntegerField(default=0)
    labelled = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    # How long workers have held it, waits included.
    seconds = models.FloatField(default=0)
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True)

    # The lease: one worker at a time drives a run, with this many of its provider's calls in flight at most.
    holder = models.CharField(max_length=32, blank=True)
    held_until = models.DateTimeField(null=True)
    slots = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "purpose"], condition=Q(state="running"), name="one_running_run"
            ),
            models.UniqueConstraint(fields=["version", "trial"], condition=Q(trial__gt=0), name="one_run_a_trial"),
        ]
        indexes = [models.Index(fields=["state"], name="runs_by_state")]

    @property
    def url(self) -> str:
        return reverse("run", args=[self.version.judge.project.slug, self.pk])

    @property
    def note(self) -> str:
        return notes.words(self.reason)

    @property
    def running(self) -> bool:
        return self.state == State.RUNNING

    @property
    def next_host(self) -> str:
        """The host for the version's next run. A cap, a key or a balance is no reason to change it."""
        return "" if self.reason.get("leaves_host") else self.host

    @property
    def done(self) -> int:
        return self.labelled + self.failed

    @property
    def left(self) -> int:
        return self.total - self.done

    @property
    def seconds_left(self) -> float | None:
        """At the pace so far, once there is one and unless the run is standing still."""
        moving = self.reason.get("code") in (None, "retrying")
        return self.left * self.seconds / self.done if moving and self.done >= self.concurrency else None

    @property
    def held(self) -> bool:
        """Whether a worker has it. After a cancel that lasts until the calls in flight are answered."""
        return bool(self.holder and self.held_until and self.held_until > timezone.now())

    @property
    def unattended(self) -> bool:
        """Whether it has waited for a worker longer than a sweep would take."""
        since = max(self.created, self.held_until or self.created)
        return self.running and (timezone.now() - since).total_seconds() > 10


class Question(models.Model):
    """A case that a run has yet to label: it waits, or it has failed. They are asked in the order of their keys."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="questions", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    # Blank while it waits; else a providers.faults.Cause.
    cause = models.CharField(max_length=20, blank=True, db_default="")
    # More about the cause, as a code and values.
    detail = models.JSONField(null=True)
    # A reply that could not be read. It may still give the judge's view away.
    raw = models.TextField(blank=True, db_default="")

    class Meta:
        indexes = [models.Index(fields=["run", "cause", "id"], name="questions_in_order")]

    @property
    def failure(self) -> str:
        return faults.words(self.cause, self.detail)


class Reply(models.Model):
    """The evidence behind a label, kept apart so that reports read narrow rows."""

    label = models.OneToOneField(JudgeLabel, models.CASCADE, primary_key=True, related_name="reply")
    run = models.ForeignKey(Run, models.CASCADE, related_name="replies")
    # As the provider reported them, which may differ from what was asked for.
    model = models.CharField(max_length=200)
    host = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=200, blank=True)
    raw = models.TextField()
    reasoning = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField()
    cached_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    # None where no price was known.
    cost = models.FloatField(null=True)
    seconds = models.FloatField()
    created = models.DateTimeField(default=timezone.now)
