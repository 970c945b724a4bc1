"""Writes to one project take turns."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from labeling.models import Project


@contextmanager
def turn(project: Project) -> Iterator[Project]:
    """A transaction that holds the project's lock, and yields its row as it is now. Keep it short."""
    with transaction.atomic():
        # `no_key` leaves other transactions free to insert rows that merely point at the project.
        yield Project.objects.select_for_update(no_key=True).get(pk=project.pk)
