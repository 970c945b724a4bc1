"""A project that is being restored or deleted: out of everyone's reach, so that it can be written in short turns.

Its slug is one that no address can hold, and `Project.objects` leaves it out. It has only its cases, the rows about
them and the rows that those point to. All else, such as tokens and schedules, comes in the last turn of a restoration
and goes in the first of a deletion. What a killed process leaves, the sweep clears.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

from django.db.models import CASCADE, ForeignObjectRel, Model, QuerySet
from django.db.models.functions import Now

from kappadesk.domain.refusal import Refusal
from labeling import locking, many_rows
from labeling.models import Case, Project
from labeling.models.projects import UNLISTED

# Each turn sets an unlisted project's `created`. After this long without one, whoever was writing it is gone.
ABANDONED_AFTER = timedelta(minutes=2)


class Unlisted:
    """The slug is also a claim: once another process has given the project its own, this one gets no more turns."""

    def __init__(self, pk: int) -> None:
        self.pk, self.slug = pk, f"{UNLISTED}{uuid.uuid4().hex}"

    @property
    def row(self) -> QuerySet[Project]:
        return Project._base_manager.filter(pk=self.pk, slug=self.slug)

    def claim(self, row: QuerySet[Project]) -> bool:
        return bool(row.filter(pk=self.pk).update(slug=self.slug, created=Now()))

    @contextmanager
    def turn(self) -> Iterator[None]:
        with locking.turn(Project(pk=self.pk), lambda project: self.row.select_for_update(no_key=True)):
            self.row.update(created=Now())
            yield

    def erase(self, progress: many_rows.Progress = many_rows.unheard) -> None:
        """Delete all that is left of it, unless another process has taken that over."""
        with suppress(Refusal):
            many_rows.delete_in_turns(Case.objects.filter(project=self.pk), self.turn, progress)
            with self.turn():
                many_rows.delete(Project, [self.pk])


def rows() -> QuerySet[Project]:
    return Project._base_manager.filter(slug__startswith=UNLISTED)


def clear_abandoned() -> None:
    """A chore of the sweep."""
    abandoned = rows().filter(created__lt=Now() - ABANDONED_AFTER)
    for remains in map(Unlisted, abandoned.values_list("pk", flat=True)):
        if remains.claim(abandoned):
            remains.erase()


@cache
def case_models() -> tuple[type[Model], ...]:
    """Case, the models whose rows go with a case, and all that these point to. Each follows those it points to."""
    waiting: list[Any] = [Case]
    for model in waiting:
        links = model._meta.get_fields(include_hidden=True)
        waiting += [
            each.related_model for each in links if isinstance(each, ForeignObjectRel) and each.on_delete is CASCADE
        ]
    points_to: dict[type[Model], list[Any]] = {}
    for model in waiting:
        if model not in points_to:
            points_to[model] = [field.related_model for field in model._meta.concrete_fields if field.is_relation]
            waiting += points_to[model]
    return tuple(TopologicalSorter(points_to).static_order())
