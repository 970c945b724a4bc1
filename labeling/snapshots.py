"""Reading the database as it stood at one moment, while others go on writing."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from django.db import connection, transaction

from labeling import locking
from labeling.models import Project
from labeling.prepared import Prepared, Slot

_open: ContextVar[bool] = ContextVar("snapshot", default=False)
_half_changed = Prepared(lambda: Project.objects.filter(pk=Slot("project"), pending_import__gt=0).only("pk"))


@contextmanager
def snapshot(project_pk: int) -> Iterator[None]:
    """Every query inside sees the same rows. It keeps no writer waiting, and the database refuses a write.

    Inside another snapshot, or a transaction such as a project's turn, it reads what that one reads. Otherwise it
    begins once an import's pending changes to this project are made.
    """
    if _open.get() or locking.is_held(project_pk):
        yield
        return
    while True:
        with nullcontext() if connection.in_atomic_block else _at_one_moment():
            if not _half_changed(project=project_pk):
                yield
                return
        locking.finish_pending(project_pk)


@contextmanager
def _at_one_moment() -> Iterator[None]:
    token = _open.set(True)
    try:
        with _on_postgresql() if connection.vendor == "postgresql" else _on_sqlite():
            yield
    finally:
        _open.reset(token)


@contextmanager
def _on_postgresql() -> Iterator[None]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


@contextmanager
def _on_sqlite() -> Iterator[None]:
    """Django's own transactions would take the write lock."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA query_only = ON")
        try:
            cursor.execute("BEGIN DEFERRED")
            yield
        finally:
            connection.rollback()
            cursor.execute("PRAGMA query_only = OFF")
