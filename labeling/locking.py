"""Writes to one project take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction

from labeling.models import Project

_held: ContextVar[Project | None] = ContextVar("held", default=None)


@contextmanager
def turn(project: Project) -> Iterator[Project]:
    """A transaction that holds the project's lock, and yields its row as it is now. Keep it short.

    Given the very row that an enclosing turn yielded, it joins that turn at no cost.
    """
    if _held.get() is project:
        yield project
        return
    with transaction.atomic():
        # `no_key` leaves other transactions free to insert rows that merely point at the project.
        current = Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        token = _held.set(current)
        try:
            yield current
        finally:
            _held.reset(token)
