"""A project's stored strata: into a study, and in from an imported file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.study.cases import MAX_STRATA, NONE, Cases, Column, encode
from labeling import log, queue
from labeling.models import Project
from reports.loading import cache
from reports.loading.pool import Pool
from reports.models import SamplingPlan


def made(project: Project) -> datetime | None:
    """When the strata were last stored. None if the project was never sampled by a plan."""
    return SamplingPlan.objects.filter(project=project).values_list("made", flat=True).first()


class _Stratified(NamedTuple):
    made: datetime
    cases: Cases
    # By stratum, the cases that the plan names and the project lacks. An undone case may be imported again.
    absent: dict[str, list[str]]


def with_strata(project: Project, pool: Pool) -> Cases:
    when = made(project)
    return cache.grown(pool.revision, "strata", partial(_caught_up, project, pool, when)).cases if when else pool.cases


def _caught_up(project: Project, pool: Pool, when: datetime, known: _Stratified | None) -> _Stratified:
    if known is None or known.made != when:
        wanted = SamplingPlan.objects.values_list("strata", flat=True).get(project=project)
        column = Column(Column.blank(len(pool.cases)).codes, tuple(sorted(wanted)))
    elif known.cases.ids is pool.cases.ids:
        return known
    else:
        column, wanted = known.cases.stratum, known.absent
        column = Column(pool.carried(column.codes, NONE).copy(), column.names)
    index, absent = pool.cases.index.for_finding(sum(map(len, wanted.values()))), {}
    for code, name in enumerate(column.names):
        positions = encode(wanted[name], index)
        column.codes[positions[positions != NONE]] = code
        absent[name] = [wanted[name][place] for place in np.flatnonzero(positions == NONE)]
    return _Stratified(when, replace(pool.cases, stratum=column), absent)


def grouped(stratum_of: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """From pairs of a case's name and its stratum to each stratum's cases."""
    strata = defaultdict(list)
    for case, stratum in stratum_of:
        strata[stratum].append(case)
    return strata


def store(project: Project, strata: dict[str, list[str]], actor: str, **fields: object) -> None:
    """Call it within the project's turn."""
    fields |= {"strata": strata, "actor": actor, "made": timezone.now()}
    SamplingPlan.objects.defer("strata").update_or_create(project=project, defaults=fields)


def _stored(project: Project) -> dict[str, str]:
    strata = SamplingPlan.objects.filter(project=project).values_list("strata", flat=True).first() or {}
    return {case: stratum for stratum, cases in strata.items() for case in cases}


def unknown(project: Project, stratum_of: dict[str, str]) -> dict[str, str]:
    """Those of these strata, by case name, that the project lacks. Raises Refusal if they contradict its own."""
    known = _stored(project) if stratum_of else {}
    if clash := next((case for case, stratum in stratum_of.items() if known.get(case, stratum) != stratum), None):
        sentence = _(
            "The file puts the case “{case}” in another stratum than the project’s sampling plan does. "
            "Import it into a new project."
        )
        raise Refusal("stratum_differs", sentence, case=clash)
    if len({*known.values(), *stratum_of.values()}) > MAX_STRATA:
        raise Refusal("too_many_strata", _("A project can have at most {most} strata. Merge some."), most=MAX_STRATA)
    return {case: stratum for case, stratum in stratum_of.items() if case not in known}


def adopt(project: Project, stratum_of: dict[str, str], actor: str) -> None:
    """Keep the strata of imported labels that were guided elsewhere. Call it within the project's turn."""
    if new := unknown(project, stratum_of):
        guided, merged = SamplingPlan.objects.filter(project=project, active=True).exists(), _stored(project) | new
        store(project, grouped(merged.items()), actor, active=False, shares={}, judges=[])
        if guided:
            queue.prefer(project, [])
        log.record(project, actor, "strata_imported", strata=len(set(merged.values())))


def forget(project: Project, cases: Iterable[str] | None, actor: str) -> None:
    """Drop the imported strata of these cases, or of all. Labels that were guided here keep theirs, for their weights.

    Call it within the project's turn.
    """
    if cases is None and not project.events.filter(action="sampling_on").exists():
        SamplingPlan.objects.filter(project=project).delete()
    elif (gone := set(cases or ())) & (known := _stored(project)).keys():
        store(project, grouped(pair for pair in known.items() if pair[0] not in gone), actor)
