"""The Celery app. Both modes run the same tasks; only the broker differs."""

import os
import ssl
from uuid import uuid4

from celery import Celery
from celery.worker.consumer import Consumer
from kombu import Connection

# How many of each one process has at once. A run keeps many calls in flight, and a job keeps a processor busy.
RUNS, JOBS = 16, 3


class PromptlyReconnecting(Consumer):
    """Tries a lost Redis every two seconds. Celery's own pauses grow to 30, and waiting runs would wait with them."""

    def ensure_connected(self, conn: Connection) -> Connection:
        conn.ensure_connection(max_retries=None, interval_start=1, interval_step=1, interval_max=2)
        self.first_connection_attempt = False
        return conn


def make_app(redis_url: str = "") -> Celery:
    # Celery lets these override whatever it is given, and they are meant for some other program on this machine.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("kappadesk", broker=redis_url or "memory://localhost/", include=["server.tasks"], fixups=[])
    app.conf.update(
        # Queues in memory are shared by the whole process, where an ended worker's consumer still listens.
        task_default_queue="kappadesk" if redis_url else uuid4().hex,
        task_ignore_result=True,
        # A task lasts as long as its run, and a lease guards it. Acknowledged late, Redis would redeliver it hourly.
        task_acks_late=False,
        task_publish_retry=False,
        worker_consumer=PromptlyReconnecting,
        worker_pool="threads",
        # One more, to turn away what there is no room for.
        worker_concurrency=RUNS + JOBS + 1,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options=(
            {"socket_connect_timeout": 3, "socket_timeout": 10, "socket_keepalive": True, "max_retries": 0}
            if redis_url
            else {"polling_interval": 0.05}
        ),
    )
    if redis_url.startswith("rediss://"):
        # Left to itself, the transport accepts any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app
