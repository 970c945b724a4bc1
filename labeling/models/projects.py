from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django.apps import apps
from django.db import connection, models
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from kappadesk.domain.messages import ENGLISH
from kappadesk.domain.policy import Policy
from kappadesk.domain.reference import Status
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale

if TYPE_CHECKING:
    from labeling.models.cases import Case

# How the slug begins while a project is being restored or deleted: see `labeling.unlisted`.
UNLISTED = "/"


class Listed(models.Manager["Project"]):
    def get_queryset(self) -> "models.QuerySet[Project]":
        return super().get_queryset().exclude(slug__startswith=UNLISTED)


def hidden_by(source: Any) -> models.Q:
    """A filter for the cases of a hidden import. One that outlasts its undo has a change pending, and stays in view."""
    changes = apps.get_model("labeling.PendingChange").objects.filter(case=models.OuterRef("pk"), source=source)
    return models.Q(source=source) & models.Q(~models.Exists(changes))


class Project(models.Model):
    slug = models.SlugField(max_length=60, unique=True, allow_unicode=True)
    name = models.CharField(max_length=120)
    seed = models.PositiveIntegerField(default=0)
    simulated = models.BooleanField(default=False)
    # Of its presets and its default prompts. It never changes, and pages do not go by it.
    language = models.CharField(max_length=10, default=ENGLISH)
    # Every content field that a case has brought, and those that people and judges see, in order.
    known_fields = models.JSONField(default=list)
    fields = models.JSONField(default=list)
    # The percentage of cases that get `overlap_size` labels. None leaves it to the size of the team.
    overlap = models.PositiveSmallIntegerField(null=True, blank=True)
    overlap_size = models.PositiveSmallIntegerField(default=2)
    # How long a batch stays open to new cases that name none.
    batch_days = models.PositiveSmallIntegerField(default=7)
    created = models.DateTimeField(default=timezone.now)

    # An import writes its cases above this key, a few at a time, and raises it when it is complete.
    last_case = models.BigIntegerField(default=0)
    # The key of the import that is being written, or removed after an undo; else 0. Nothing sees the rows that point
    # to it, so they can come and go in short turns, and one short turn shows or hides them all.
    hidden_import = models.BigIntegerField(default=0)
    # The key of a complete or undone import whose changes to stored cases are still being made, in short turns; else 0.
    # The desk makes those of the cases that it touches. Any other turn, and any snapshot, first makes them all.
    pending_import = models.BigIntegerField(default=0)
    # 0, or a number for the latest change that the cases' votes, overlap and places in the queue have yet to follow.
    requeues = models.PositiveIntegerField(default=0)
    # Its number of cases, kept so that no page has to count.
    size = models.PositiveIntegerField(default=0)
    # Whether any case was ever routed. Until then the desk has nothing to look up about that.
    routes = models.BooleanField(default=False)

    objects = Listed()

    @property
    def url(self) -> str:
        return reverse("project", args=[self.slug])

    @property
    def cases(self) -> "models.QuerySet[Case]":
        """The way to a project's cases: it leaves out those of an import that is unfinished or undone."""
        return self._visible(self.stored_cases.all())

    def cases_among(self, pks: Any) -> "models.QuerySet[Case]":
        """Those of its `cases` with these primary keys, a list or a query, at a cost that follows their number."""
        return (self.cases_by_key if connection.vendor == "sqlite" else self.cases).filter(pk__in=pks)

    @property
    def cases_by_key(self) -> "models.QuerySet[Case]":
        """Its `cases`, for a filter on their primary keys.

        The sum hides the indexes by project from SQLite, which would go through the whole of one.
        """
        return self._visible(self.stored_cases.model.objects.alias(owner=models.F("project") + 0).filter(owner=self.pk))

    def _visible(self, cases: "models.QuerySet[Case]") -> "models.QuerySet[Case]":
        cases = cases.filter(pk__lte=self.last_case)
        if self.hidden_import and self.pending_import:
            return cases.exclude(hidden_by(self.hidden_import))
        return cases.exclude(source=self.hidden_import) if self.hidden_import else cases

    @cached_property
    def asked(self) -> list["Criterion"]:
        """Its criteria that are not retired, in order. There is always one."""
        return [criterion for criterion in self.criteria.all() if not criterion.retired]

    @property
    def neediest(self) -> "Criterion":
        """The criterion that is furthest from the fewest labels that its policy asks for."""
        return min(self.asked, key=lambda criterion: criterion.labelled - criterion.policy.min_labels)

    @property
    def labelled(self) -> int:
        return self.neediest.labelled

    def refresh_from_db(self, *args: Any, **how: Any) -> None:
        vars(self).pop("asked", None)
        super().refresh_from_db(*args, **how)


class Criterion(models.Model):
    """One question about a project’s cases, with its own scale, rubric, policy, labels, judges and verdicts."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="criteria", db_index=False)
    # A project’s only criterion needs no name.
    name = models.CharField(max_length=120, blank=True)
    # From 1 in each project, in the order of adding. Unlike its name, place and primary key, it never changes.
    number = models.PositiveSmallIntegerField(default=1)
    position = models.PositiveSmallIntegerField(default=0)
    # It keeps its labels and judges, but nobody is asked it.
    retired = models.BooleanField(default=False)
    labels = models.JSONField()
    ordinal = models.BooleanField(default=False)
    may_not_apply = models.BooleanField(default=False)
    thresholds = models.JSONField(default=dict)
    # How many cases have a vote for a label of its scale, kept so that no page has to count.
    labelled = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["position", "number"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_criterion_a_name"),
            models.UniqueConstraint(fields=["project", "number"], name="one_criterion_a_number"),
        ]

    @property
    def query(self) -> str:
        """What names it at the end of a page’s address: nothing, if it is the only one that is asked."""
        return "" if self.project.asked == [self] else f"?{urlencode({'criterion': self.name})}"

    @property
    def answers(self) -> list[str]:
        """All that a person may say."""
        return [*self.labels, UNKNOWN, *[NOT_APPLICABLE] * self.may_not_apply]

    @property
    def truth_key(self) -> str:
        """Its key in `Case.truths`, and in an import’s record of what it changed."""
        return "truth" if self.number == 1 else f"truth{self.number}"

    @property
    def cases(self) -> "models.QuerySet[Any]":
        """The project’s cases, each with its `status`, `truth` and `truth_source` on this criterion."""
        return self._with_answers(self.project.cases)

    def cases_among(self, pks: Any) -> "models.QuerySet[Any]":
        return self._with_answers(self.project.cases_among(pks))

    def _with_answers(self, cases: "models.QuerySet[Case]") -> "models.QuerySet[Any]":
        status = self.tallies.filter(case=models.OuterRef("pk")).values("status")
        truth, source = (
            Coalesce(KT(f"truths__{self.truth_key}__{place}"), models.Value(""), output_field=models.TextField())
            for place in (0, 1)
        )
        return cases.annotate(
            status=Coalesce(models.Subquery(status), Status.UNLABELLED.value), truth=truth, truth_source=source
        )

    def cases_with(self, *statuses: int) -> "models.QuerySet[Any]":
        """Those of its `cases` that people have labelled, with one of these statuses if any is given. By an index."""
        tallies = self.tallies.filter(status__gt=Status.UNLABELLED.value)
        return self.cases_among((tallies.filter(status__in=statuses) if statuses else tallies).values("case"))

    @property
    def sample(self) -> "models.QuerySet[Any]":
        """Its labelled cases that were drawn by chance."""
        return self.cases_with().filter(routed=False)

    @property
    def scale(self) -> Scale:
        return Scale(tuple(self.labels), self.ordinal)

    @property
    def policy(self) -> Policy:
        return Policy(**self.thresholds)

    @cached_property
    def rubric(self) -> "Rubric":
        return self.rubrics.latest("number")


class Rubric(models.Model):
    """One version of the instructions. It never changes."""

    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="rubrics", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    # Pairs of label and definition, in the scale's order.
    definitions = models.JSONField()
    changes_meaning = models.BooleanField(default=False)
    note = models.TextField(blank=True)
    # Notes of format 1 were written for reviewers alone, and may say what a judge answered.
    note_is_private = models.BooleanField(default=False)
    author = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["criterion", "number"], name="one_rubric_a_number")]
