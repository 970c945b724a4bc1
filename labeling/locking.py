"""Writes to one project take turns."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.db.models import Expression, QuerySet
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import round_trips
from labeling.models import Project

_held: ContextVar[Project | None] = ContextVar("held", default=None)
_awaiting: ContextVar[list[Callable[[], None]]] = ContextVar("awaiting")


def locked(project: int | Expression) -> QuerySet[Project]:
    # `no_key` leaves other transactions free to insert rows that merely point at the project.
    return Project.objects.select_for_update(no_key=True).filter(pk=project)


def before_revising(project: Project) -> None:
    """Call it ahead of a turn that revises labels or the policy, so that higher layers can record what those show now.

    Within a turn it does nothing: the project may be half changed, and whoever began the turn has called it.
    """
    if _held.get() is None:
        for path in settings.BEFORE_REVISING:
            import_string(path)(project)


def afterwards(work: Callable[[], None]) -> None:
    """Do work that takes many turns: now, or once every enclosing turn has ended well."""
    if _held.get() is None:
        work()
    else:
        _awaiting.get().append(work)


@contextmanager
def turn(project: Project, lock: Callable[..., Iterable[Project]] = locked) -> Iterator[Project]:
    """A transaction that holds the project's lock, and yields its row as it is now. Keep it short.

    Given the very row that an enclosing turn yielded, it joins that turn at no cost. The labelling page passes
    `locked`, prepared, as `lock`.
    """
    if _held.get() is project:
        yield project
        return
    awaiting: list[Callable[[], None]] = []
    with round_trips.atomic():
        found = list(lock(project=project.pk))
        if not found:
            raise Refusal("project_deleted", _("This project has just been deleted."))
        held, own = _held.set(found[0]), _awaiting.set(awaiting)
        try:
            yield found[0]
        finally:
            _held.reset(held)
            _awaiting.reset(own)
    for work in awaiting:
        afterwards(work)
