from django.db import models
from django.db.models import Q
from django.utils import timezone

from calibration.models.judges import JudgeLabel, Version
from labeling.models import Case

# Ends the note of a run whose host may be why it stopped.
HOST_GIVEN_UP = "A new run may find another host."


class Purpose(models.TextChoices):
    LABEL = "label", "labels"
    REPEAT = "repeat", "stability probe"
    SWAP = "swap", "order probe"
    RECHECK = "recheck", "recheck"


class State(models.TextChoices):
    RUNNING = "running", "running"
    # Every case has a label or a failure.
    FINISHED = "finished", "finished"
    CANCELLED = "cancelled", "cancelled"
    # By the spending cap or by a fault that no retry would mend; `note` says which.
    STOPPED = "stopped", "stopped"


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
    # In US dollars.
    cap = models.FloatField()
    spent = models.FloatField(default=0)

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    # Why it stopped, or what it is waiting for.
    note = models.TextField(blank=True)
    total = models.PositiveIntegerField(default=0)
    labelled = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    # Time that workers have spent on it.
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
        return f"{self.version.judge.project.url}runs/{self.pk}/"

    @property
    def running(self) -> bool:
        return self.state == State.RUNNING

    @property
    def next_host(self) -> str:
        """The host for the version's next run. A cap, a key or a balance is no reason to change it."""
        return "" if self.note.endswith(HOST_GIVEN_UP) else self.host

    @property
    def done(self) -> int:
        return self.labelled + self.failed

    @property
    def left(self) -> int:
        return self.total - self.done

    @property
    def seconds_left(self) -> float | None:
        """At the pace so far, once there is one."""
        return self.left * self.seconds / self.done if self.done >= self.concurrency else None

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
    detail = models.TextField(blank=True, db_default="")
    # A reply that could not be read. It may still give the judge's view away.
    raw = models.TextField(blank=True, db_default="")

    class Meta:
        indexes = [models.Index(fields=["run", "cause", "id"], name="questions_in_order")]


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
    cost = models.FloatField()
    seconds = models.FloatField()
    created = models.DateTimeField(default=timezone.now)
