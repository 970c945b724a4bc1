"""Lets a chore that reads whole studies pass over the projects in which nothing has happened since its last look."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.db import Error
from django.db.models import Max, QuerySet

from calibration.models import Run
from labeling.models import Batch, Project

# After a look that took over a second, a project rests this many times as long, so that a feed cannot hog the server.
_REST = 10

logger = logging.getLogger(__name__)


class Lookout:
    """What it has seen is kept in this process, so a new worker looks at every project once."""

    def __init__(
        self,
        look: Callable[[Project], None],
        clock: Callable[[Project], object],
        among: QuerySet[Any, Any] | None = None,
    ) -> None:
        """`clock` gives whatever else matters to `look`, and changes by the mere passing of time.

        `among` selects the keys of the projects to look at. By default they are those that have batches.
        """
        self._look, self._clock = look, clock
        self._among: Any = Batch.objects.values("project") if among is None else among
        self._seen: dict[int, tuple[object, float]] = {}

    def tend(self) -> None:
        for project in Project.objects.filter(pk__in=self._among):
            seen, rested = self._seen.get(project.pk, (None, 0.0))
            if time.monotonic() < rested or seen == (state := (_activity(project), self._clock(project))):
                continue
            began = time.thread_time()
            try:
                self._look(project)
            except Error:
                raise
            except Exception:
                logger.exception("The project %s could not be watched; the others are.", project.slug)
            took = time.thread_time() - began
            self._seen[project.pk] = state, time.monotonic() + _REST * took * (took > 1)


def _activity(project: Project) -> object:
    """Every act is logged, but for people's labels and the ends of runs."""
    return (
        project.events.order_by("pk").values_list("pk", "created").last(),
        project.human_labels.order_by("pk").values_list("pk", flat=True).last(),
        Run.objects.filter(version__judge__project=project).aggregate(last=Max("ended"))["last"],
    )
