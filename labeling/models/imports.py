from typing import Any, TypeVar

from django.db import models
from django.utils import timezone

from labeling.models.projects import Project

Row = TypeVar("Row", bound=models.Model)


class Import(models.Model):
    """One upload, command or API call that changed a project. What it added or changed points to it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports", db_index=False)
    # From 1 in each project. None until the import is complete.
    number = models.PositiveIntegerField(null=True)
    actor = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
    # The name, SHA-256 and size of each file, and how the files were read.
    files = models.JSONField(default=list)
    mapping = models.JSONField(default=dict)
    # How many cases and labels it added and changed, and whose labels it held, by kind.
    counts = models.JSONField(default=dict)
    raters = models.JSONField(default=dict)
    # The content fields that its cases had.
    fields = models.JSONField(default=list)
    # Whether it held simulated labels, and whether the project was marked as simulated without it.
    simulated = models.BooleanField(default=False)
    simulated_before = models.BooleanField(default=False)
    undone = models.DateTimeField(null=True)
    undone_by = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_import_a_number")]

    @property
    def origin(self) -> str:
        return ", ".join(file["name"] for file in self.files)


def import_key() -> "models.ForeignKey[Any, Any]":
    """A row's link to an import; None where no recorded import is behind it.

    It has no index and no constraint, which each of a million rows would pay for. Only an undo searches by it, and
    a complete import is deleted only with its project.
    """
    return models.ForeignKey(
        "labeling.Import", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )


class Visible(models.Manager[Row]):
    """Leaves out the rows of a `Project.hidden_import`."""

    def get_queryset(self) -> "models.QuerySet[Row]":
        hidden = Project._base_manager.filter(hidden_import__gt=0).values("hidden_import")
        return super().get_queryset().exclude(source__in=hidden)


class Mention(models.Model):
    """What an import said of a case that was already stored, beyond the labels that it added."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="mentions")
    case = models.ForeignKey("Case", models.CASCADE, related_name="mentions")
    # A `server.transfer.mentions.Said` as JSON text: PostgreSQL's jsonb would reorder keys and refuse a NUL.
    said = models.TextField()


class PendingChange(models.Model):
    """Something that an import or its undo has yet to do to a stored case: see `server.transfer.pending`."""

    source = import_key()
    # No constraint, for which PostgreSQL would lock each case.
    case = models.ForeignKey("Case", models.CASCADE, related_name="+", db_constraint=False)
    change = models.TextField()


class ImportLease(models.Model):
    """Who is importing into a project now. It is no part of the project, so it has no foreign key."""

    project = models.BigIntegerField(primary_key=True)
    machine = models.CharField(max_length=64)
    holder = models.CharField(max_length=32)
    until = models.DateTimeField()
