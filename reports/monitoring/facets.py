"""A project's dates and tags, aligned with its study. They are kept out of the study, on which no tag may bear."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from kappadesk.analysis.trend import WEEK, Facets
from kappadesk.study.cases import NONE, Column
from labeling.models import Project
from reports.loading import cache
from reports.loading.columns import columns
from reports.loading.pool import Pool

MOST_TAGS = 100


def load_facets(project: Project, pool: Pool) -> Facets:
    """Call it in the snapshot that read the pool."""
    return cache.kept(pool.revision, "facets", lambda: _read(project, pool))


def _read(project: Project, pool: Pool) -> Facets:
    known = project.cases.exclude(Q(date=None) & Q(tags={})).annotate(text=Cast("tags", TextField()))
    pks, days, texts = columns(known, "pk", "date", "text")
    at = pool.positions(pks)

    def aligned(column: Column) -> Column:
        codes = np.full(len(pool.cases), NONE, np.int32)
        codes[at] = column.codes
        return Column(codes, column.names)

    # Most cases share their tags with many others, so each text is read once.
    distinct = aligned(Column.of(texts))
    parsed = [from_json(text) for text in distinct.names]
    names = [name for name, _uses in Counter(name for own in parsed for name in own).most_common(MOST_TAGS)]
    tags = {name: _recoded(distinct, [own.get(name, "") for own in parsed]) for name in sorted(names)}
    dates = aligned(Column.of([str(day or "") for day in days]))
    if dates.names:
        mondays = [(day - timedelta(day.weekday())).isoformat() for day in map(date.fromisoformat, dates.names)]
        tags.setdefault(WEEK, _recoded(dates, mondays))
    return Facets(dates, tags)


def _recoded(column: Column, texts: list[str]) -> Column:
    """With each of its names replaced by the text in the same place."""
    return Column.of([*texts, ""]).take(column.codes)
