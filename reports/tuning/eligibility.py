"""Which cases cannot certify a version, and how many versions were tried on those that can."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db.models import Case, Exists, F, Max, Min, OuterRef, Q, Subquery, Value, When

from calibration.models import IMPORTED, JudgeLabel, Purpose, Run, Version, VersionState
from calibration.providers.rules import Rules
from labeling.models import Criterion, Project
from reports.loading import cache, undone
from reports.loading.columns import columns
from reports.loading.pool import Pool
from reports.models import FrozenVerdict, ImportedTerms, Spent


@dataclass(frozen=True, eq=False)
class Tuning:
    # When the last of what the judge is told was written. Results opened before then may have shaped it.
    written: datetime
    # True at those cases, at its examples, and at their cluster mates and copies.
    spent: np.ndarray
    # Its judge's versions with labels on the cases that count, this one included.
    tried: tuple[Version, ...]
    # How many versions of other judges have such labels, retired or not, and how many uploads of labels were undone.
    rivals: int
    # How many more were tried only after it was signed. They had no part in choosing it, so they are in neither.
    later: int
    # Those who wrote or chose its prompt, or an earlier one that it grew from.
    authors: frozenset[str]


def tunings(criterion: Criterion, pool: Pool, versions: Sequence[Version]) -> dict[int, Tuning]:
    """For each version, by its primary key, in a number of queries that does not grow."""
    project = criterion.project
    stored = Version.objects.filter(judge__criterion=criterion)
    everyone = list(stored.select_related("judge__project", "rubric").order_by("pk"))
    asked = [version for version in everyone if version in versions]
    openings = dict(project.openings.values_list("pk", "created"))
    (spent_places, spent_at), informed = cache.kept(
        pool.revision, "spent", lambda: (_spent(project, pool, openings), _informed_uploads(project)), openings
    )
    written = {version.pk: informed.get(version.pk) or _written(version, everyone) for version in asked}
    drafts = {each.pk: _written(each, everyone) for each in everyone if each.in_force_since is None}
    contested = _contested(criterion, written, drafts, sorted(openings.values()))
    undone_tries = undone.tries(criterion)
    too_late = _after_signing(criterion, everyone)
    found, cases = {}, pool.cases
    for version in asked:
        spent = cases.mask(name for name in _examples(version, everyone) if name in cases.index)
        spent[spent_places[spent_at < written[version.pk].timestamp()]] = True
        if cases.groups is not None and spent.any():
            spent = np.isin(cases.groups, cases.groups[spent])
        tried = [other for other in everyone if other == version or (version.pk, other.pk) in contested]
        later = sum(other.tried for other in tried if (version.pk, other.pk) in too_late)
        tried = [other for other in tried if (version.pk, other.pk) not in too_late]
        own = tuple(other for other in tried if other.judge_id == version.judge_id)
        rivals = undone_tries + sum(other.tried for other in tried if other.judge_id != version.judge_id)
        found[version.pk] = Tuning(written[version.pk], spent, own, rivals, later, _authors(version, everyone))
    return found


def _wording(version: Version) -> tuple[object, ...]:
    # A schema's descriptions are read as a prompt is.
    return version.prompt, version.system, version.reading, version.examples, version.parameters.get("extra", "")


def _written(version: Version, everyone: Sequence[Version]) -> datetime:
    """The text decides, not the name: a prompt is as old as its first use by any judge.

    The default prompt is as old as the rubric that it quotes. Nobody here can see the prompt behind imported labels
    or an endpoint, so it is taken to be as new as the version.
    """
    if version.provider == Rules.profile:
        return version.judge.project.created
    if version.provider == IMPORTED or not version.prompt:
        return version.created
    alike = (other for other in everyone if _wording(other) == _wording(version))
    return min(other.created if other.edited or not other.rubric else other.rubric.created for other in alike)


def _examples(version: Version, everyone: Sequence[Version]) -> set[str]:
    """Its own examples, and those of its judge's earlier versions, which an edit may have put into words."""
    if not version.edited:
        return {name for name, _ in version.examples}
    # A prompt that another judge has taken over brings its past along.
    alike = [other for other in everyone if other.pk <= version.pk and _wording(other) == _wording(version)]
    earlier = [
        other for other in everyone if any(other.judge_id == one.judge_id and other.pk <= one.pk for one in alike)
    ]
    return {name for other in earlier for name, _ in other.examples}


def _authors(version: Version, everyone: Sequence[Version]) -> frozenset[str]:
    if version.provider == IMPORTED:
        return frozenset()
    if not version.edited:
        return frozenset([version.author, *([version.rubric.author] if version.rubric else [])])
    earlier = (other for other in everyone if other.edited and other.pk <= version.pk)
    return frozenset(one.author for one in earlier if one.judge_id == version.judge_id or one.prompt == version.prompt)


def _contested(
    criterion: Criterion, written: dict[int, datetime], drafts: dict[int, datetime], openings: list[datetime]
) -> set[tuple[int, int]]:
    """Pairs of a version and any that labelled a case which counts for it. A try on spent cases is free.

    So is a draft's try on cases that were spent before it was written: they cannot certify it, so it is no contender.
    """
    # A subquery with a limit is looked up case by case, so the first hit ends the search. Given a join, PostgreSQL may
    # read all of a version's labels first.
    project = criterion.project
    its_label = JudgeLabel.objects.filter(version=OuterRef(OuterRef("pk")), trial=0, case=OuterRef("pk"))
    labelled = criterion.sample.alias(label=Subquery(its_label.values("pk")[:1])).filter(label__gt=0)
    exports = ImportedTerms.objects.filter(source__project=project).values("source")
    exported = set(Version.objects.filter(source__in=exports).values_list("pk", flat=True))
    # The same cases count for all versions that were written between the same two openings, so those are asked once.
    kinds = {pk: (bisect_left(openings, when), pk if pk in exported else None) for pk, when in written.items()}
    touches = {}
    for kind, pk in {kind: pk for pk, kind in kinds.items()}.items():
        unspent = Q(spent__opening__created__gte=written[pk]) & Q(spent__opening__created__gte=OuterRef("since"))
        counting = labelled.filter(Q(spent=None) | unspent) if openings else labelled
        if pk in exported:
            # Its cases were spent in another project. Its labels say which, and the export how many rivals it had.
            own = JudgeLabel.objects.filter(version=pk, trial=0, case=OuterRef("pk"), spent=False)
            counting = counting.filter(Exists(own))
        touches[kind] = Exists(counting)
    since = Case(*(When(pk=pk, then=Value(when)) for pk, when in drafts.items()), default=Value(project.created))
    rows = Version.objects.filter(judge__criterion=criterion).annotate(since=since).values_list("pk", *touches.values())
    touched = {other: dict(zip(touches, flags, strict=True)) for other, *flags in rows}
    return {(pk, other) for pk, kind in kinds.items() for other, flags in touched.items() if flags[kind]}


def _after_signing(criterion: Criterion, everyone: Sequence[Version]) -> set[tuple[int, int]]:
    """Pairs of a signed version and any that was first run, or uploaded, after its first signed report was frozen.

    What counts for another judge's version in force is left out, since judges in one report allow for each other.
    """
    verdicts = FrozenVerdict.objects.filter(version__judge__criterion=criterion, verdict="trustworthy")
    signed = verdicts.filter(report__signatures__isnull=False).values_list("version").annotate(Min("report__created"))
    if not signed:
        return set()
    runs = Run.objects.filter(version__judge__criterion=criterion, purpose=Purpose.LABEL)
    began = dict(runs.values_list("version").annotate(Min("created")))
    late = {
        (pk, other)
        for pk, frozen in signed
        for other in everyone
        if other.pk != pk and began.get(other.pk, other.created) > frozen
    }
    in_force = {each.judge_id: each.pk for each in everyone if each.state == VersionState.IN_FORCE}
    judge_of = {each.pk: each.judge_id for each in everyone}
    return {
        (pk, other.pk)
        for pk, other in late
        if other.judge_id == judge_of[pk] or (in_force.get(other.judge_id, pk), other) in late
    }


def _spent(project: Project, pool: Pool, openings: dict[int, datetime]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the cases that were spent, and when each was, as a timestamp."""
    when = {pk: at.timestamp() for pk, at in openings.items()}
    pks, own = columns(Spent.objects.filter(opening__project=project, case_id__lte=pool.last_pk), "case", "opening")
    return pool.positions(pks), np.array([when[opening] for opening in own])


def _informed_uploads(project: Project) -> dict[int, datetime]:
    """For imported versions, the time of the last further upload that labelled a case whose results had been opened.

    Such an upload may come from a newer prompt, so the version is as new as it is. One of fresh cases dates nothing.
    """
    if not project.openings.exists():
        return {}
    spent = Spent.objects.filter(opening__project=project).values("case")
    later = JudgeLabel.objects.filter(case__in=spent, source__isnull=False)
    informed = later.filter(source__created__gt=F("case__spent__opening__created"))
    further = informed.filter(Q(version__source=None) | Q(source__gt=F("version__source")))
    return dict(further.values_list("version").annotate(Max("source__created")))
