"""Celery's tasks. Each kind has threads of its own, so neither runs nor jobs can keep the other waiting."""

import threading
from collections.abc import Callable

from celery import shared_task
from django.db import connection

from calibration.engine import driver
from server.celery import JOBS, RUNS

# Set when this process's worker is to hand its work back.
stopping = threading.Event()
_run_room, _job_room = threading.Semaphore(RUNS), threading.Semaphore(JOBS)


@shared_task(name="drive_run")
def drive_run(run_pk: int) -> None:
    _if_there_is(_run_room, driver.drive, run_pk)


@shared_task(name="do_job")
def do_job(job_pk: int) -> None:
    # Imported here, so that a worker which only runs judges stays small.
    from server.jobs import working

    _if_there_is(_job_room, working.attend, job_pk)


def _if_there_is(room: threading.Semaphore, work: Callable[[int, threading.Event], object], pk: int) -> None:
    """Work that finds no room stays unheld, so a sweep sends it again."""
    if room.acquire(blocking=False):
        try:
            work(pk, stopping)
        finally:
            room.release()
            connection.close()
