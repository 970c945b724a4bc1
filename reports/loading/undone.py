"""Whether a judge passes only because human labels were undone.

Taking the latest labels back at once is like never having imported them. But labels that had become part of the
evidence may have been undone for what they said. So their cases are put back, and the gate is asked again.
"""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from kappadesk.analysis import verdict
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Pairing
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Finding, Judge, Study
from labeling.models import Criterion, Import, Project
from reports.loading import cache
from reports.loading.pool import Pool
from reports.models import UndoneReference, UndoneTry

CODE = "undone_labels"
GRACE = timedelta(days=1)
# Undone labels were plainly wrong once people have contradicted this many of them, and this share of those that they
# gave again. A careful second reading differs on far fewer.
_CONTRADICTED, _CONTRADICTED_SHARE = 5, 0.25


class Lost(NamedTuple):
    number: int
    name: str
    reference: str
    # Each judge's label when the reference, or that label, was undone.
    judged: dict[str, str]


class UndoneLabels(NamedTuple):
    record: Import
    lost: list[Lost]
    # What `was_evidence` says of the import, and whether any label that the project held with it is still there.
    evidence: bool
    accompanied: bool


def was_evidence(record: Import) -> bool:
    """Whether the import stood for over a day, a report was frozen on it, or people's labels were added to it."""
    project, ended = record.project, record.undone or timezone.now()
    return (
        ended - record.created > GRACE
        or project.frozen_reports.filter(created__range=(record.created, ended)).exists()
        or project.human_labels.filter(imported=False, created__range=(record.created, ended)).exists()
        or project.human_labels.filter(source__gt=record.pk).exists()
    )


def confirmed(project: Project) -> set[int]:
    """The numbers of the undone imports that a second person has confirmed to be mistakes."""
    return set(project.events.filter(action="undo_confirmed").values_list("values__number", flat=True))


def history(model: type[UndoneTry | UndoneReference], criterion: Criterion) -> QuerySet[Any]:
    """What was undone on this criterion, or on one that it may be under another name.

    That is one with the same labels, which an undo had taken away before people's first label on this one.
    """
    project, own = criterion.project, Q(criterion=criterion.number)
    retired = project.criteria.filter(retired=True).exclude(number=criterion.number)
    alike = [one for one in retired if set(one.labels) == set(criterion.labels)]
    if gone := [one.number for one in alike if not project.human_labels.filter(criterion=one).exists()]:
        own |= Q(criterion__in=gone, source__undone__lt=_first_label(criterion) or timezone.now())
    return model.objects.filter(own, source__project=project)


def tries(criterion: Criterion) -> int:
    """How many undone tries count against its judges. It can be only one of the criteria that went."""
    counts: Counter[int] = Counter()
    for number, tried in history(UndoneTry, criterion).values_list("criterion", "tried"):
        counts[number] += tried
    return counts.pop(criterion.number, 0) + max(counts.values(), default=0)


def left_out(criterion: Criterion, pool: Pool, study: Study) -> list[Lost]:
    """The undone references that the sample has passed over, and that people have not given again."""
    index, seen = study.cases.index, study.humans.seen
    undone = cache.kept(pool.revision, ("undone", criterion.pk), lambda: _undone(criterion))
    here = [each.record for each in undone if any(lost.name in index for lost in each.lost)]
    found: dict[str, Lost] = {}
    for record, references, evidence, accompanied in undone:
        if not evidence or _contradicted(references, study):
            continue
        if record not in here:
            # If none of its cases is left, nor anything that the project held with it, it was an unrelated file.
            if not (accompanied or any(_together(record, other) for other in here)):
                continue
            references = [lost._replace(judged=_of_present_judges(lost, study)) for lost in references]
        found |= {lost.name: lost for lost in references if not (lost.name in index and seen[index[lost.name]])}
    return list(found.values())


def _undone(criterion: Criterion) -> list[UndoneLabels]:
    project = criterion.project
    stored = history(UndoneReference, criterion)
    if not stored.exclude(reference="").exists():
        return []
    records = project.imports.exclude(undone=None).exclude(number__in=confirmed(project)).in_bulk()
    by_import = defaultdict(list)
    judged: dict[str, dict[str, str]] = defaultdict(dict)
    for source, name, reference, pairs in stored.order_by("pk").values_list("source", "name", "reference", "judged"):
        if record := records.get(source):
            judged[name].update(pairs)
            # The import may have taken its criterion with it, and left the number to another.
            if reference in criterion.labels:
                by_import[record].append(Lost(record.number or 0, name, reference, judged[name]))
    first = _first_label(criterion)
    return [
        UndoneLabels(record, lost, was_evidence(record), bool(first and record.undone and first < record.undone))
        for record, lost in by_import.items()
    ]


def _first_label(criterion: Criterion) -> datetime | None:
    """When the oldest of the criterion's human labels arrived, by the server's clock."""
    project = criterion.project
    labels = project.human_labels.filter(criterion=criterion)
    if labels.filter(imported=True, source=None).exists():
        return project.created
    source = project.imports.filter(pk=labels.aggregate(first=Min("source"))["first"])
    at_the_desk = labels.filter(imported=False).aggregate(first=Min("created"))["first"]
    return min(filter(None, [at_the_desk, *source.values_list("created", flat=True)]), default=None)


def _together(one: Import, other: Import) -> bool:
    return bool(one.undone and other.undone and one.created < other.undone and other.created < one.undone)


def _of_present_judges(lost: Lost, study: Study) -> dict[str, str]:
    return {name: label for name, label in lost.judged.items() if study.judge(name)}


def _contradicted(references: list[Lost], study: Study) -> bool:
    places = ((study.cases.index.get(lost.name), lost.reference) for lost in references)
    again = [(study.reference[at], was) for at, was in places if at is not None and study.reference[at] != NONE]
    differing = sum(study.scale.labels[now] != was for now, was in again)
    return differing >= max(_CONTRADICTED, _CONTRADICTED_SHARE * len(again))


def findings(criterion: Criterion, study: Study, judge: Judge, lost: list[Lost]) -> tuple[Finding, ...]:
    """`lost` is from `left_out`. The gate is asked without sampling weights, which undone labels no longer have."""
    judged = [(each, label) for each in lost if (label := _judged(study, judge, each))]
    back = [(each.name, each.reference, label) for each, label in judged]
    errors = Counter(each.number for each, label in judged if each.reference != label)
    if not errors:
        return ()
    counts = (study.reference != NONE) & (judge.labels != NONE)
    names, ids, groups = judge.label_names(study.scale), study.cases.ids, study.cases.groups
    counted = np.flatnonzero(counts if judge.spent is None else counts & ~judge.spent).tolist()
    pairs = [*back, *((ids[at], names[study.reference[at]], names[judge.labels[at]]) for at in counted)]
    rows = [LabelRow(case, "people", "human", reference) for case, reference, _ in pairs]
    rows += [LabelRow(case, judge.name, "judge", label, tried=judge.tried + judge.rivals) for case, _, label in pairs]
    clusters = [] if groups is None else [CaseRow(ids[at], {}, cluster=str(groups[at])) for at in counted]
    whole = Study.from_rows(study.scale, clusters, rows)
    if verdict.rule(Pairing(whole), whole.judges[0], criterion.policy, criterion.project.seed).verdict == "trustworthy":
        return ()
    return (
        Finding(
            CODE, {"cases": len(back), "errors": errors.total(), "number": max(errors, key=errors.__getitem__)}, "gated"
        ),
    )


def _judged(study: Study, judge: Judge, lost: Lost) -> str | None:
    """The judge's label now, or else the one that it had when the reference was undone."""
    at = study.cases.index.get(lost.name)
    if at is not None and judge.labels[at] != NONE:
        return judge.label_names(study.scale)[judge.labels[at]]
    # A judge whose labels were undone may have been imported again under another name.
    left = (label for name, label in lost.judged.items() if study.judge(name) is None)
    return lost.judged.get(judge.name) or next(left, None)
