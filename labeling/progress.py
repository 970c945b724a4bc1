"""Long work says how far it has come. Only a job listens, so the same code serves commands and the API."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[int, int], None]] = ContextVar("progress", default=lambda done, total: None)


def report(done: int, total: int) -> None:
    """Raises Refusal if the job has been cancelled, so call it only where the work can stop."""
    listener.get()(done, total)
