"""A worker's reads and writes for one search. Its lease runs on the database's clock, as a run's does."""

import logging
import math
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Sum
from django.db.models.functions import Now

from calibration.costs import Charge
from calibration.engine.dispatch import Permit
from calibration.models import Run, State
from calibration.providers.faults import Coded
from calibration.providers.provider import Provider
from reports.models import Suggestion

RENEW_SECONDS = 0.3

logger = logging.getLogger(__name__)


class Halt(BaseException):
    """The search ends here. It is no Exception, since gepa would log one and go on with the next round."""

    def __init__(self, reason: Coded) -> None:
        super().__init__(reason)
        self.reason = reason


def seconds() -> float:
    """Longer than a run's, because a search that loses its lease is over."""
    return 3 * settings.RUN_LEASE_SECONDS


def expiry() -> Any:
    return Now() + timedelta(seconds=seconds())


class Lease:
    def __init__(self, suggestion: Suggestion) -> None:
        self._row = Suggestion.objects.filter(pk=suggestion.pk)
        self._running = self._row.filter(state=State.RUNNING)
        self._cap = Charge(suggestion.cap, suggestion.token_cap)
        self._renewed_at, self._calls = -math.inf, 0
        self.used, self.permit = Charge(), Permit()

    def count(self, charge: Charge) -> None:
        self.used = Charge(self.used.cost + charge.cost, self.used.tokens + charge.tokens)
        self._calls += 1

    def renew(self, provider: Provider, waiting: Coded, *, now: bool = False) -> None:
        """Extend the lease and the permit, if that is due. While the database is away, no call begins."""
        began = time.monotonic()
        if not now and began - self._renewed_at < RENEW_SECONDS:
            return
        self._renewed_at = began
        try:
            # Runs come first: a search takes the calls that they leave.
            runs = Run.objects.filter(version__provider=provider.name, state=State.RUNNING, held_until__gte=Now())
            taken = runs.aggregate(slots=Sum("slots", default=0))["slots"]
            slots = max(0, min(provider.concurrency, provider.ceiling - taken))
            self.save(held_until=expiry(), reason=waiting if slots else {"code": "sharing"})
        except (OperationalError, InterfaceError) as fault:
            logger.warning("A search waits for the database: %s", " ".join(str(fault).split()))
            connection.close()
            self.permit = Permit()
        else:
            self.permit = Permit(slots, self._cap, began + seconds())

    def save(self, **values: Any) -> None:
        """Raises Halt if the search has been ended from outside, or its judge retired."""
        # The state is tested on the row itself, which PostgreSQL looks at again if a cancel got there first.
        if self._row.exclude(judge__retired=None).exists() or not self._running.update(**self._totals, **values):
            raise Halt({"code": "retired"})

    def end(self, reason: Coded) -> None:
        """With no reason, it is finished. One that was ended from outside only has its cost brought up to date."""
        self._row.update(**self._totals)
        self._running.update(state=State.STOPPED if reason else State.FINISHED, reason=reason)

    @property
    def _totals(self) -> dict[str, Any]:
        return {"cost": self.used.cost, "unpriced_tokens": self.used.tokens, "calls": self._calls}
