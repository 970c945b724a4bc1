"""The one door to case-by-case judge results, and the record of which cases it has spent.

An opening spends a whole group, never just the cases on screen: those are mostly the judge's errors, and taking only
them out would flatter the next prompt. It spends the group's labelled cases; or all of them when an unlabelled one is
shown, since that one was chosen by its result too and may be labelled later.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef

from calibration.models import JudgeLabel, Question
from kappadesk.study.cases import Cases
from kappadesk.study.split import is_tuning, unit_of
from labeling import blindness, locking, log, tally
from labeling.inserting import insert
from labeling.models import Member, Project
from reports.loading import cache
from reports.loading.columns import columns
from reports.loading.pool import Pool, load_pool
from reports.models import Opening, Spent


@dataclass(frozen=True)
class Shown:
    """Primary keys of cases, by what may be sent."""

    # Human labels, truth and typology: what `labeling.blindness.show` allows.
    answers: set[int]
    # Judges' labels and reasons too. A case that no judge has answered is not among these.
    results: set[int]
    # Holdout cases whose judge results wait for `open_holdout`, and whether any of those has no human label.
    held_back: set[int]
    held_unlabelled: bool
    # Cases whose answers wait for `confirmed`, since this person may yet label them.
    blinded: set[int]


class Cost(NamedTuple):
    """How many holdout cases an opening would spend: of the labelled ones with their cluster mates, and of all."""

    labelled: int
    everything: int


class Split(NamedTuple):
    tuning: frozenset[int]
    # For each case with cluster mates or copies, all of them and itself.
    mates: dict[int, list[int]]


class _Sorted(NamedTuple):
    """The cases asked for that a judge has answered, and three overlapping parts of them."""

    judged: set[int]
    # Neither labelled by people nor spent.
    unlabelled: set[int]
    tuning: set[int]
    held_back: set[int]


def show(member: Member, case_pks: Iterable[int], *, confirmed: bool = False, by_result: bool = False) -> Shown:
    """What this person may now see of these cases, recording it. Call it in place of `blindness.show`.

    Tuning cases open freely; holdout cases stay shut until someone has called `open_holdout`. `confirmed` is
    blindness's own, and opens no holdout. Pass `by_result` when the cases were chosen by what a judge said: being
    on such a list is a result, so list only `results`.
    """
    project, asked = member.project, set(case_pks)
    judged, unlabelled, tuning, held_back = _sort(project, asked)
    offered = asked - held_back if by_result else asked
    answers = blindness.show(member, offered, confirmed=confirmed)
    results = (judged & answers) - held_back
    if results & tuning:
        _spend(project, member.name, holdout=False, everything=bool(results & unlabelled))
    return Shown(answers, results, held_back, bool(held_back & unlabelled), offered - answers)


def price(project: Project, case_pks: Iterable[int]) -> int:
    """How many more tuning cases `show` would spend for these. It records nothing: use it to ask first."""
    _, unlabelled, tuning, _ = _sort(project, set(case_pks))
    if tuning & unlabelled:
        # All of them, counted without reading the pool.
        every, spent = split(project).tuning, Spent.objects.filter(opening__project=project)
        return len(every) - len(every.intersection(spent.values_list("case", flat=True)))
    return tuning_price(project) if tuning else 0


def tuning_price(project: Project) -> int:
    """How many cases `open_tuning` would spend."""
    return len(_unspent(project, holdout=False, everything=False))


def shut(project: Project, case_pks: Iterable[int]) -> set[int]:
    """Those of these cases that `show` would hold back. It records nothing: use it before cutting a list into pages."""
    holdout = set(case_pks) - split(project).tuning
    return holdout.difference(Spent.objects.filter(opening__project=project).values_list("case", flat=True))


def held(project: Project, case_pks: Iterable[int]) -> Shown:
    """What is held back of a whole list, for `reports/tuning/held_back.html`. It records nothing."""
    held_back = shut(project, case_pks)
    labelled = tally.sampled(project).values_list("pk", flat=True)
    return Shown(set(), set(), held_back, bool(held_back.difference(labelled)), set())


def cost(project: Project) -> Cost:
    return Cost(*(len(_unspent(project, holdout=True, everything=everything)) for everything in (False, True)))


def open_holdout(project: Project, actor: str, *, everything: bool = False) -> int:
    """Spend the holdout's labelled cases, or all its cases, so that `show` lets them through. Gives how many."""
    return _spend(project, actor, holdout=True, everything=everything)


def open_tuning(project: Project, actor: str) -> None:
    """Spend the labelled tuning cases, as showing one would."""
    _spend(project, actor, holdout=False, everything=False)


def split(project: Project) -> Split:
    with cache.reading(project.pk):
        current = Project.objects.get(pk=project.pk)
        pool = load_pool(current)
        # Opening results moves no case between tuning and the holdout, so the pool's revision is key enough.
        return cache.kept(pool.revision, "holdout", lambda: _split(current, pool))


def _split(project: Project, pool: Pool) -> Split:
    """A spent case stays where it was spent. Any other follows its group's first spent case, or else its first case."""
    cases, order = pool.cases, pool.by_pk
    spent = Spent.objects.filter(opening__project=project, case_id__lte=pool.last_pk).order_by("opening", "case")
    pks, in_holdout = columns(spent, "case", "opening__holdout")
    opened = pool.positions(pks)
    tuning = pool.by_case(("tuning lots", project.seed), partial(_lots, project.seed, cases)).copy()
    tuning[opened] = ~np.array(in_holdout, bool)
    mates: dict[int, list[int]] = {}
    if (groups := cases.groups) is not None:
        order = order[np.bincount(groups)[groups[order]] > 1]
        # Of each group, the case that comes first here leads it.
        ranked = np.append(opened, order)
        led, first = np.unique(groups[ranked], return_index=True)
        following = np.setdiff1d(order, opened, assume_unique=True)
        tuning[following] = tuning[ranked[first[led.searchsorted(groups[following])]]]
        members = defaultdict(list)
        for group, pk in zip(groups[order].tolist(), pool.pks[order].tolist(), strict=True):
            members[group].append(pk)
            mates[pk] = members[group]
    return Split(frozenset(pool.pks[tuning].tolist()), mates)


def _lots(seed: int, cases: Cases, at: np.ndarray) -> np.ndarray:
    """Whether each of these cases would be for tuning, if it led its group."""
    names = map(cases.ids.__getitem__, at.tolist())
    units = map(unit_of, names, cases.cluster.take(at).texts(), cases.task_id.take(at).texts())
    return np.fromiter((is_tuning(seed, unit) for unit in units), bool, len(at))


def _sort(project: Project, asked: set[int]) -> _Sorted:
    # A prompt can be tuned on a reply that could not be read, as on any other.
    unread = Question.objects.filter(case=OuterRef("pk")).exclude(raw="")
    judged = project.cases_among(asked).filter(Exists(JudgeLabel.objects.filter(case=OuterRef("pk"))) | Exists(unread))
    rows = list(judged.annotate(labelled=tally.SAMPLED).values_list("pk", "labelled", "spent"))
    tuning = split(project).tuning if rows else frozenset()
    return _Sorted(
        judged={pk for pk, _, _ in rows},
        unlabelled={pk for pk, labelled, spent in rows if not labelled and spent is None},
        tuning={pk for pk, _, _ in rows if pk in tuning},
        held_back={pk for pk, _, spent in rows if spent is None and pk not in tuning},
    )


def _unspent(project: Project, *, holdout: bool, everything: bool) -> set[int]:
    tuning, mates = split(project)
    if everything:
        spent = Spent.objects.filter(opening__project=project).values_list("case", flat=True)
        unspent = set(project.cases.values_list("pk", flat=True)).difference(spent)
    else:
        unspent = set(tally.sampled(project).filter(spent=None).values_list("pk", flat=True))
    pks = unspent - tuning if holdout else unspent & tuning
    clusters = {mates[pk][0] for pk in pks if pk in mates}
    if others := {mate for first in clusters for mate in mates[first]} - pks:
        pks |= others.difference(Spent.objects.filter(opening__project=project).values_list("case", flat=True))
    return pks


def _spend(project: Project, actor: str, *, holdout: bool, everything: bool) -> int:
    # It may have to read every case, which the turn then need not.
    split(project)
    with locking.turn(project) as current:
        pks = _unspent(current, holdout=holdout, everything=everything)
        if pks:
            opening = Opening.objects.create(project=project, holdout=holdout, count=len(pks), actor=actor)
            insert(Spent, ["case_id"], zip(sorted(pks)), opening_id=opening.pk)
            action = "holdout_opened" if holdout else "tuning_opened"
            log.record(project, actor, action, cases=len(pks))
    return len(pks)
