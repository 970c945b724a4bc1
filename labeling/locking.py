"""Writes to one project take turns."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module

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
        finish_pending(project.pk)
        for path in settings.BEFORE_REVISING:
            import_string(path)(project)


def afterwards(work: Callable[[], None]) -> None:
    """Do work that takes many turns: now, or once every enclosing turn has ended well."""
    if _held.get() is None:
        work()
    else:
        _awaiting.get().append(work)


def finish_pending(project_pk: int) -> None:
    """Make all the changes of its `Project.pending_import`, or wait for whoever is making them.

    A turn and a snapshot do so themselves. Call it ahead of any other reading that decides something.
    """
    if not is_held(project_pk):
        import_module(settings.PENDING_CHANGES).finish(project_pk)


def make_pending(project: Project, case_pks: Collection[int]) -> bool:
    """Make those to these cases, in a turn that went ahead of the rest. Gives whether there were any."""
    return bool(project.pending_import) and import_module(settings.PENDING_CHANGES).make(project, case_pks)


def is_held(project_pk: int) -> bool:
    """Whether the caller is within a turn of this project."""
    return (held := _held.get()) is not None and held.pk == project_pk


@contextmanager
def turn(
    project: Project, lock: Callable[..., Iterable[Project]] = locked, *, ahead_of_pending: bool = False
) -> Iterator[Project]:
    """A transaction that holds the project's lock, and yields its row as it is now. Keep it short.

    Given the very row that an enclosing turn yielded, it joins that turn at no cost. The labelling page passes
    `locked`, prepared, as `lock`. Unless it goes `ahead_of_pending`, an import's pending changes are made first.
    """
    if _held.get() is project:
        yield project
        return
    awaiting: list[Callable[[], None]] = []
    while True:
        with round_trips.atomic():
            found = list(lock(project=project.pk))
            if not found:
                raise Refusal("project_deleted", _("This project has just been deleted."))
            if ahead_of_pending or not found[0].pending_import or is_held(project.pk):
                held, own = _held.set(found[0]), _awaiting.set(awaiting)
                try:
                    yield found[0]
                finally:
                    _held.reset(held)
                    _awaiting.reset(own)
                break
        finish_pending(project.pk)
    for work in awaiting:
        afterwards(work)
