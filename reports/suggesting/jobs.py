"""Which worker makes a search, and what becomes of one whose worker has gone."""

import logging
import threading

from django.db import connection
from django.db.models.functions import Now

from calibration.models import State
from calibration.providers import PROVIDERS
from calibration.providers.faults import Coded
from reports.models import Suggestion
from reports.suggesting import lease

logger = logging.getLogger(__name__)
# A lease can run out while its holder waits for the database. This process then knows better than to end the search.
_in_hand: set[int] = set()


def tend() -> None:
    """A chore of the sweep: begin the searches that wait, and end those whose lease has run out."""
    waiting = Suggestion.objects.filter(state=State.RUNNING, held_until=None)
    for pk, *providers in list(waiting.values_list("pk", "provider", "base__provider")):
        if not any(PROVIDERS[name].lacks for name in providers) and claim(pk):
            begin(pk)
    end_lost()


def end_lost() -> None:
    lost = Suggestion.objects.filter(state=State.RUNNING, held_until__lt=Now()).exclude(pk__in=list(_in_hand))
    # Looked at first, since an update takes SQLite's write lock even if it changes nothing.
    if lost.exists():
        lost.update(state=State.STOPPED, reason={"code": "worker_gone"})


def claim(pk: int) -> bool:
    return bool(
        Suggestion.objects.filter(pk=pk, state=State.RUNNING, held_until=None).update(held_until=lease.expiry())
    )


def begin(pk: int) -> threading.Thread:
    """`work`, in a thread that does not keep its process from stopping."""

    def work_and_close() -> None:
        try:
            work(pk)
        finally:
            _in_hand.discard(pk)
            connection.close()

    _in_hand.add(pk)
    thread = threading.Thread(target=work_and_close, name="search", daemon=True)
    thread.start()
    return thread


def work(pk: int) -> None:
    """Make a search that this process has claimed."""
    suggestion = Suggestion.objects.select_related("base__judge__project", "base__judge__criterion").get(pk=pk)
    held = lease.Lease(suggestion)
    reason: Coded = {}
    try:
        # Imported here, so that only a search loads gepa.
        from reports.suggesting.search import Search

        Search(suggestion, held).run()
    except lease.Halt as halt:
        reason = halt.reason
    except Exception:
        logger.exception("A search met a fault.")
        reason = {"code": "own_fault"}
    held.end(reason)
