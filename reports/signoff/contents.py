"""What a frozen report takes from the cases themselves, in one pass over them."""

from collections import Counter
from datetime import date
from typing import NamedTuple

import numpy as np

from kappadesk.audit import seal
from kappadesk.audit.frozen import Document
from labeling.many_rows import Progress
from labeling.models import Case, Project
from labeling.snapshots import snapshot
from reports.loading.columns import pages
from reports.loading.pool import Pool

# Progress is told between snapshots, since telling it may write.
_CASES_A_SNAPSHOT = 20_000
_HASH_BYTES = 32


class Contents(NamedTuple):
    # A row of bytes for each case, in the study's order.
    hashes: np.ndarray
    # The first and the last date of a case, and how many cases have one.
    period: Document | None


def read(project: Project, pool: Pool, progress: Progress) -> Contents:
    """It holds only if no case of the pool has changed since that was read, which the caller must check afterwards."""
    hashes, dates = np.zeros((len(pool.cases), _HASH_BYTES), np.uint8), Counter[date | None]()
    for start in range(0, len(hashes), _CASES_A_SNAPSHOT):
        progress(start, len(hashes))
        own = pool.sorted_pks[start : start + _CASES_A_SNAPSHOT]
        stored = project.cases_among(Case.objects.filter(pk__range=(int(own[0]), int(own[-1]))).values("pk"))
        with snapshot(project.pk):
            for pks, bodies, days in pages(stored, "pk", "body", "date"):
                joined = b"".join(map(seal.text_digest, bodies))
                hashes[pool.positions(pks)] = np.frombuffer(joined, np.uint8).reshape(-1, _HASH_BYTES)
                dates.update(days)
    known = sorted(day.isoformat() for day in dates if day)
    period = {"first": known[0], "last": known[-1], "cases": dates.total() - dates[None]} if known else None
    return Contents(hashes, period)
