"""The sweep finds the runs and jobs that no worker holds and sends each to one. It only reads, so it takes no lock.

The database is the source of truth and a message is only a hint: one that is lost is sent again, and of two for one
run the second finds the lease taken.

Higher layers add periodic work through `settings.SWEEP_CHORES`, which maps the dotted path of a function without
arguments to the seconds between its calls. Every worker process calls it, so it must be safe to call twice at once.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error, connection
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from calibration.models import Run, State
from calibration.providers import PROVIDERS
from labeling import doorbell, jobs
from labeling.models import Project

INTERVAL = 0.5
RESEND_SECONDS = 3

logger = logging.getLogger(__name__)
# A filter for the runs or the jobs that no worker holds.
FREE = Q(held_until=None) | Q(held_until__lt=Now())


def unheld(only: int | None = None) -> list[int]:
    """The runs that need a worker and whose provider this process can call. `only` is a run reserved for it."""
    wanted = Q(FREE | Q(holder=""), pk=only) if only else FREE
    running = Run.objects.filter(wanted, state=State.RUNNING, version__judge__project__in=Project.objects.all())
    runs = running.order_by("pk").values_list("pk", "version__provider")
    return [pk for pk, provider in runs if not PROVIDERS[provider].lacks]


def _waiting(only: int | None) -> list[tuple[str, int]]:
    """Each with the name of the task that takes it."""
    job_pks = () if only else jobs.running().filter(FREE).order_by("pk").values_list("pk", flat=True)
    return [*(("drive_run", pk) for pk in unheld(only)), *(("do_job", pk) for pk in job_pks)]


def keep_sweeping(send: Callable[[str, int], None], stopping: threading.Event, only: int | None = None) -> None:
    """Sweep until told to stop."""
    sent: dict[tuple[str, int], float] = {}
    while not stopping.is_set():
        doorbell.rung.clear()
        now = time.monotonic()
        with _outlasting_faults(stopping):
            sent = {work: sent.get(work, -RESEND_SECONDS) for work in _waiting(only)}
            for work in [work for work, when in sent.items() if now - when >= RESEND_SECONDS]:
                sent[work] = now
                send(*work)
        doorbell.rung.wait(INTERVAL)
    connection.close()


def keep_doing_chores(stopping: threading.Event) -> None:
    """Give it a thread of its own: a chore may read a large project for seconds, and no run should wait for that."""
    due = {path: time.monotonic() + min(every, 5) for path, every in settings.SWEEP_CHORES.items()}
    while not stopping.wait(INTERVAL):
        for path, every in settings.SWEEP_CHORES.items():
            if time.monotonic() >= due[path]:
                with _outlasting_faults(stopping):
                    import_string(path)()
                due[path] = time.monotonic() + every
    connection.close()


@contextmanager
def _outlasting_faults(stopping: threading.Event) -> Iterator[None]:
    try:
        yield
    except Error as fault:
        logger.warning("The sweep waits for the database: %s", " ".join(str(fault).split()))
        connection.close()
        _await_database(stopping)
    except Exception:
        logger.exception("The sweep met a fault and goes on.")


def _await_database(stopping: threading.Event) -> None:
    while not stopping.wait(1):
        try:
            connection.ensure_connection()
        except Error:
            continue
        # Leases ran out meanwhile. Their holders have answers in hand, so they get the first chance to renew them.
        stopping.wait(RESEND_SECONDS)
        return
