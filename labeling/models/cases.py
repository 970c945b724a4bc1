import json
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import MAX_LABEL_LENGTH
from labeling.models.imports import Visible, import_key
from labeling.models.projects import Criterion, Project, Rubric

MAX_NAME_LENGTH = 255
# The body of a case that is so far known only by its labels.
NO_CONTENT = "{}"


STATUS_NAMES = {
    Status.UNLABELLED.value: _("unlabelled"),
    Status.AGREED.value: _("labelled"),
    Status.CONFLICT.value: _("conflict"),
    Status.TIE.value: _("tie"),
    Status.CANT_TELL.value: _("can’t tell"),
    Status.SETTLED.value: _("adjudicated"),
    Status.EXCLUDED.value: _("excluded"),
    Status.NOT_APPLICABLE.value: _("does not apply"),
}


class Batch(models.Model):
    """Cases that had the same chance of being drawn for people. Keys are in the order of arrival."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="batches", db_index=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)
    # Cases that name no batch join it until then, or until its first human label. None if the user named it.
    open_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_batch_a_name")]


class Case(models.Model):
    # No constraint: PostgreSQL would check each row of an import, whose turn has already locked the project's.
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="stored_cases", db_index=False, db_constraint=False
    )
    # The user's case id. Like the primary key, which follows the file's order, it can give the answer away,
    # so pages name a case by `key`, which is random.
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    key = models.BigIntegerField()
    typology = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    system = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    task_id = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    cluster = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    # A label and its source for each `Criterion.truth_key`. As rows of their own they would slow a large import.
    truths = models.JSONField(default=dict)
    source = import_key()

    # None is the project's first batch. Neither annotators nor judges see the batch, the date or the tags.
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="cases", db_index=False)
    date = models.DateField(null=True)
    tags = models.JSONField(default=dict)

    # A seeded hash of the name. The queue serves cases by `position`, which is the draw unless a plan moved it.
    draw = models.BigIntegerField()
    position = models.BigIntegerField()
    wanted = models.PositiveSmallIntegerField(default=1)
    # The fewest that it has on any criterion that is asked.
    votes = models.PositiveIntegerField(default=0)
    # It is outside the random sample, and it is served ahead of the sample's order: see `labeling.routing`.
    routed = models.BooleanField(default=False)
    awaited = models.BooleanField(default=False)

    # A JSON object as text: PostgreSQL's jsonb would reorder its keys and refuse a NUL.
    body = models.TextField(default=NO_CONTENT)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_case_a_name"),
            models.UniqueConstraint(fields=["project", "key"], name="one_case_a_key"),
        ]
        indexes = [
            # The batch is here so that the first batch's cases are told from the rest without reading them.
            models.Index(
                fields=["project", "position", "batch"], condition=Q(votes__lt=F("wanted")), name="open_cases"
            ),
            models.Index(fields=["batch", "draw"], condition=Q(batch__isnull=False), name="cases_by_batch"),
            models.Index(fields=["project", "position"], condition=Q(routed=True), name="routed_cases"),
            models.Index(fields=["project", "typology"], condition=Q(typology__gt=""), name="cases_by_typology"),
            models.Index(fields=["project"], condition=Q(body=NO_CONTENT), name="cases_without_content"),
            models.Index(
                fields=["project", "position"], condition=Q(awaited=True, votes__lt=F("wanted")), name="awaited_cases"
            ),
        ]

    @property
    def content(self) -> dict[str, Any]:
        return json.loads(self.body)

    def shown(self, fields: list[str]) -> dict[str, Any]:
        """What a person or a judge may read of this case: these fields, in this order."""
        return shown_of(self.content, fields)


def shown_of(content: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    return {field: content[field] for field in fields if content.get(field) not in (None, "")}


class Tally(models.Model):
    """What a case’s standing labels add up to on one criterion. A case that is unlabelled there has no row."""

    # No constraint, since an import writes its rows before the criterion that it brings.
    criterion = models.ForeignKey(
        Criterion, models.CASCADE, related_name="tallies", db_index=False, db_constraint=False
    )
    case = models.ForeignKey(Case, models.CASCADE, related_name="tallies", db_index=False)
    votes = models.PositiveIntegerField()
    status = models.PositiveSmallIntegerField(choices=STATUS_NAMES)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "criterion"], name="one_tally_a_criterion")]
        # Partial, so that PostgreSQL cannot choose it over the index by case when the queue asks about one case.
        indexes = [models.Index(fields=["criterion", "status"], condition=Q(status__gt=0), name="tallies_by_status")]


class Ending(models.TextChoices):
    """Why a label was superseded. One that a file brought as superseded has no ending."""

    REPLACED = "replaced", _("replaced")
    WITHDRAWN = "withdrawn", _("withdrawn")
    SENT_BACK = "sent_back", _("sent back by a change of meaning")
    SET_ASIDE = "set_aside", _("set aside")
    # These two never counted: the case wanted no label from this person, or the rubric's meaning had just changed.
    SURPLUS = "surplus", _("not needed")
    OUTDATED = "outdated", _("for an earlier meaning")


class HumanLabels(models.QuerySet["HumanLabel"]):
    """After either change, call `tally.recount` in the same turn."""

    def end(self, ending: Ending, when: datetime | None = None) -> int:
        return self.filter(superseded=None).update(superseded=when or timezone.now(), ending=ending)

    def reinstate(self) -> int:
        return self.update(superseded=None, ending="")


VisibleHumanLabels = Visible.from_queryset(HumanLabels)


class HumanLabel(models.Model):
    """What was said, by whom and when never changes. Only whether the label stands does."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="human_labels")
    # No constraint, since an import writes its rows before the criterion that it brings.
    criterion = models.ForeignKey(
        Criterion, models.CASCADE, related_name="human_labels", db_index=False, db_constraint=False
    )
    case = models.ForeignKey(Case, models.CASCADE, related_name="human_labels")
    # Who gave it at the desk. None if it was imported.
    member = models.ForeignKey("Member", models.RESTRICT, null=True, related_name="labels", db_index=False)
    # `Member.rater`, or the name that a file gave. Within a project, one name is one person.
    rater = models.CharField(max_length=150)
    value = models.CharField(max_length=MAX_LABEL_LENGTH)
    note = models.TextField(blank=True)
    rubric = models.ForeignKey(Rubric, models.CASCADE, null=True, related_name="+", db_index=False)
    # For a ruling: the reviewer had not been shown a judge's label or the truth.
    blind = models.BooleanField(default=True)
    adjudicated = models.BooleanField(default=False)
    imported = models.BooleanField(default=False)
    # The import that brought it, and the one that superseded it. Undoing the first deletes it.
    source = import_key()
    replaced_by = import_key()
    simulated = models.BooleanField(default=False)
    seconds = models.FloatField(null=True)
    created = models.DateTimeField(default=timezone.now)
    superseded = models.DateTimeField(null=True)
    ending = models.CharField(max_length=10, choices=Ending, blank=True, default="")

    objects = VisibleHumanLabels()
    # Only those of hidden cases are ever hidden, so a query about a visible case can spare itself the filter.
    stored = HumanLabels.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["case", "criterion", "rater", "blind"],
                condition=Q(superseded=None, adjudicated=False),
                name="one_standing_label_a_person",
            ),
            models.UniqueConstraint(
                fields=["case", "criterion"], condition=Q(superseded=None, adjudicated=True), name="one_standing_ruling"
            ),
        ]
        # Partial, so that PostgreSQL cannot choose it over the index by case when the queue asks about one case.
        indexes = [models.Index(fields=["member", "id"], condition=Q(imported=False), name="labels_by_member")]


class SetAside(models.Model):
    """While this row exists the rater's labels do not count, and the queue gives them no case."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="set_aside", db_index=False)
    rater = models.CharField(max_length=150)
    reason = models.TextField()
    actor = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "rater"], name="set_aside_once")]


class Seen(models.TextChoices):
    COLLEAGUES = "colleagues"
    ANSWERS = "answers"


class Exposure(models.Model):
    """This person was shown colleagues' labels for this case, or all its answers: judges' labels and truth too."""

    member = models.ForeignKey("Member", models.CASCADE, related_name="exposures", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="exposures")
    seen = models.CharField(max_length=10, choices=Seen)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "case", "seen"], name="first_exposure_only")]
