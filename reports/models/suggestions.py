from django.db import models
from django.urls import reverse
from django.utils import timezone

from calibration.models import Judge, State, Version


class Suggestion(models.Model):
    """A search for a better prompt, and the best that it has found. It is no version until a person accepts it."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="suggestions", db_index=False)
    number = models.PositiveIntegerField()
    base = models.ForeignKey(Version, models.CASCADE, related_name="+")
    # The connection and the model of the writer, which reads the mistakes and writes the prompts.
    provider = models.CharField(max_length=100)
    model = models.CharField(max_length=200)
    # As a run's, for the writer's calls and the judge's together.
    cap = models.FloatField()
    cost = models.FloatField(default=0)
    token_cap = models.PositiveBigIntegerField()
    unpriced_tokens = models.PositiveBigIntegerField(default=0)

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    # Why it stopped, or what it is waiting for, as a code and values. See reports.suggesting.wording.
    reason = models.JSONField(default=dict)
    most_rounds = models.PositiveIntegerField()
    rounds = models.PositiveIntegerField(default=0)
    calls = models.PositiveIntegerField(default=0)
    # How many of the writer's prompts were not run, by the code of the rule that they broke.
    rejected = models.JSONField(default=dict)
    # The names of the cases that the writer was shown with their answers.
    studied = models.JSONField(default=list)
    # The best prompt so far, empty until one beats the base's, and its reports.suggesting.scoring.Figures.
    text = models.TextField(blank=True)
    figures = models.JSONField(default=dict)

    accepted_as = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    discarded = models.BooleanField(default=False)
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
    # None until a worker takes it. A search whose lease runs out is ended, never taken over.
    held_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["judge", "number"], name="one_suggestion_a_number"),
            models.UniqueConstraint(fields=["judge"], condition=models.Q(state="running"), name="one_running_search"),
        ]

    @property
    def url(self) -> str:
        return reverse("suggestion", args=[self.judge.project.slug, self.judge_id, self.number])

    @property
    def running(self) -> bool:
        return self.state == State.RUNNING

    @property
    def undecided(self) -> bool:
        return bool(self.text) and not (self.running or self.discarded or self.accepted_as_id)

    @property
    def unattended(self) -> bool:
        return self.running and not self.held_until and (timezone.now() - self.created).total_seconds() > 10
