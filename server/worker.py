"""A Celery worker and its sweep, as threads of this process. `serve`, `worker` and `judge run` each have one."""

import logging
import sys
import threading
from typing import Any, Self

from calibration import sweep
from labeling import doorbell

logger = logging.getLogger(__name__)


class Worker:
    """With no `redis_url` the broker is in memory. With `only`, the worker drives that run and does nothing else."""

    def __init__(self, redis_url: str = "", only: int | None = None) -> None:
        self._redis_url = redis_url
        self._stopping = threading.Event()
        self._sweep = threading.Thread(
            target=sweep.keep_sweeping, args=(self._send, self._stopping, only), name="sweep", daemon=True
        )
        self._chores = (
            None
            if only
            else threading.Thread(target=sweep.keep_doing_chores, args=(self._stopping,), name="chores", daemon=True)
        )
        self._consumer: threading.Thread | None = None
        self._controller: Any = None

    def __enter__(self) -> Self:
        # In memory nobody else can send, so Celery is loaded with the first task and an idle server stays small.
        if self._redis_url:
            self._consume()
        self._sweep.start()
        if self._chores:
            self._chores.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Runs store the answers on their way. They and the jobs go back to the database for the next worker."""
        self._stopping.set()
        doorbell.ring()
        self._sweep.join(5)
        if self._chores:
            self._chores.join(5)
        if self._consumer:
            from server import tasks

            tasks.stopping.set()
            self._controller.pool.executor.shutdown(cancel_futures=True)

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in (self._sweep, self._chores, self._consumer) if thread)

    def _consume(self) -> None:
        from server import tasks
        from server.celery import make_app

        tasks.stopping.clear()
        # A page gives up the interpreter at every query, and by default waits 5 ms each time to get it back.
        sys.setswitchinterval(0.0005)
        self._app = make_app(self._redis_url)
        self._controller = self._app.WorkController(without_mingle=True, without_gossip=True, without_heartbeat=True)
        self._consumer = threading.Thread(target=self._controller.start, name="celery", daemon=True)
        self._consumer.start()

    def _send(self, task: str, pk: int) -> None:
        from kombu.exceptions import OperationalError

        if self._consumer is None:
            self._consume()
        try:
            self._app.tasks[task].delay(pk)
        except OperationalError as fault:
            logger.warning("The task %s(%s) waits for Redis: %s", task, pk, fault)
