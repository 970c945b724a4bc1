"""A project's dates and tags, aligned with its study. They are kept out of the study, on which no tag may bear."""

from collections import Counter
from datetime import date, timedelta
from functools import partial

import numpy as np
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from kappadesk.analysis.trend import WEEK, Facets
from kappadesk.study.cases import NONE, Column
from labeling.models import Project
from reports.loading import cache
from reports.loading.columns import Texts, pages
from reports.loading.pool import Pool, cases_after

MOST_TAGS = 100


def load_facets(project: Project, pool: Pool) -> Facets:
    """Call it in the snapshot that read the pool."""
    stored = cache.grown(pool.revision, "dates and tags", partial(_caught_up, project, pool))
    return cache.kept(pool.revision, "facets", lambda: _facets(*stored))


def _caught_up(project: Project, pool: Pool, known: tuple[Column, Column] | None) -> tuple[Column, Column]:
    """Each case's date, and its tags as one text. Most cases share that text with many others."""
    dates, tags = known or (Column.blank(0), Column.blank(0))
    if len(dates.codes) == len(pool.pks):
        return dates, tags
    new = cases_after(project, int(pool.sorted_pks[len(dates.codes)]) - 1).exclude(Q(date=None) & Q(tags={}))
    places, new_dates, new_tags = [np.zeros(0, np.intp)], Texts(), Texts()
    for pks, days, texts in pages(new.annotate(text=Cast("tags", TextField())), "pk", "date", "text"):
        places.append(pool.positions(pks))
        new_dates.add(days)
        new_tags.add(texts)

    def with_new(old: Column, read: Texts) -> Column:
        return Column(pool.carried(old.codes, NONE), old.names).overlaid(np.concatenate(places), read.column())

    return with_new(dates, new_dates), with_new(tags, new_tags)


def _facets(dates: Column, distinct: Column) -> Facets:
    parsed = [from_json(text) for text in distinct.names]
    names = [name for name, _uses in Counter(name for own in parsed for name in own).most_common(MOST_TAGS)]
    tags = {name: distinct.renamed([own.get(name, "") for own in parsed]) for name in sorted(names)}
    if dates.names:
        mondays = [(day - timedelta(day.weekday())).isoformat() for day in map(date.fromisoformat, dates.names)]
        tags.setdefault(WEEK, dates.renamed(mondays))
    return Facets(dates, tags)
