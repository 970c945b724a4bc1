"""Which case each person labels next: a seeded random order, leases, and overlap."""

import hashlib
import random
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, models
from django.db.models import F, Q, Value, When
from django.utils import timezone

from labeling import blindness, locking
from labeling.models import Case, Member, Project, Role

LEASE = timedelta(minutes=15)
TEAM_OVERLAP = 20

_keys = random.SystemRandom()


class Next(NamedTuple):
    case: Case | None
    # With no case: how many are open to this person but on other people's screens.
    held: int = 0


def draw(seed: int, name: str) -> int:
    """A case's place in the order. It depends on nothing but these two, so later cases mix in fairly."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest()) >> 2


def new_key() -> int:
    return _keys.getrandbits(53)


def overlap_percent(project: Project) -> int:
    if project.overlap is not None:
        return project.overlap
    annotators = project.members.filter(Q(role=Role.ANNOTATOR) | Q(has_labelled=True), removed=False)
    return TEAM_OVERLAP if annotators.count() >= 2 else 0


def apply_overlap(project: Project) -> None:
    """Set how many labels each case wants. Call it when the cases, the team or the overlap have changed."""
    wanted = models.Case(When(lot__lt=overlap_percent(project), then=Value(project.overlap_size)), default=Value(1))
    if project.stored_cases.alias(lot=F("draw") % 100).exclude(wanted=wanted).update(wanted=wanted):
        rewind(project)


def rewind(project: Project, to: int | None = None) -> None:
    """Make everyone's queue look again, from this position or the start. Call it when a case may have opened."""
    members = Member.objects.filter(project=project)
    (members if to is None else members.filter(cursor__gt=to)).update(cursor=to)


def prefer(project: Project, case_pks: Sequence[int]) -> None:
    """Serve these cases first, in this order, and the rest in the seeded order. An empty list restores that order."""
    with locking.turn(project), connection.cursor() as cursor:
        project.stored_cases.filter(position__lt=0).update(position=F("draw"))
        cursor.executemany(
            f"UPDATE {Case._meta.db_table} SET position = %s WHERE id = %s",
            list(zip(range(-len(case_pks), 0), case_pks, strict=True)),
        )
        rewind(project)


def claim(member: Member) -> Next:
    """Lease the next case to this person. Asked again, as by a second tab, it gives the same case."""
    with locking.turn(member.project) as project:
        return _claim(member, project)


def _claim(member: Member, project: Project) -> Next:
    now = timezone.now()
    held: Counter[int | None] = Counter()
    mine = cursor = since = None
    for pk, holds, holds_since, position in project.members.values_list("pk", "holds", "holds_since", "cursor"):
        live = holds is not None and holds_since is not None and holds_since > now - LEASE
        if pk == member.pk:
            mine, since, cursor = (holds, holds_since, position) if live else (None, None, position)
        elif live:
            held[holds] += 1

    open_cases = project.cases.filter(blindness.may_yet_label(member))
    ahead = open_cases if cursor is None else open_cases.filter(position__gte=cursor)
    # Others can fill no more cases than they hold, so one more than that is always enough.
    first = list(ahead.order_by("position").defer("body")[: len(held) + 1] if held else ahead.order_by("position")[:1])
    case = open_cases.filter(pk=mine).first() if mine else None
    if case is None or case.votes + held[case.pk] >= case.wanted:
        case, since = next((case for case in first if case.votes + held[case.pk] < case.wanted), None), now

    cursor = first[0].position if first else 2**62
    Member.objects.filter(pk=member.pk).update(holds=case, holds_since=since, cursor=cursor)
    return Next(case, 0 if case else len(first))
