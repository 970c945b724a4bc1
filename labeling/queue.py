"""Which case each person labels next: a seeded random order, leases, and overlap."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import connection, models
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce, Now
from django.db.models.lookups import LessThan
from django.utils import timezone

from kappadesk.study.batches import SPOT_CHECKS
from labeling import blindness, locking, prepared, tally
from labeling.models import Case, Criterion, HumanLabel, Member, Project, Role, SetAside
from labeling.models.cases import NO_CONTENT
from labeling.models.projects import hidden_by
from labeling.prepared import Prepared, Slot

LEASE = timedelta(minutes=15)
TEAM_OVERLAP = 20
# Up to this many cases, a change of overlap is quick enough for the turn that makes it.
MOST_IN_ONE_TURN = 20_000
_LOTS = 100
_PAGE = 500
# How many further cases have their pending changes made at each try to find one that stays open. None gives up.
_CHANGED_AHEAD = (0, 10, 50, 250, None)
# Before and after every position.
_START, _END = -(2**62), 2**62
# Advanced cases have the positions up to the first of these, begun ones up to the second, and preferred ones up to 0.
_ADVANCED, _BEGUN = -(2**61), -(2**32)
MOST_ADVANCED = 5000
# Advanced cases beyond a batch's spot checks stand this much further back, behind every batch's spot checks.
_BEYOND = 2**60
# A filter for the labelled cases that `finish_begun` has yet to move.
MAY_BE_BEGUN = Q(votes=0, position__gt=_BEGUN)
# The two kinds of case that have yet to join the sample. Each has an index by position.
_WAITING = (Q(votes=0, votes__lt=F("wanted")), Q(routed=True))

_keys = random.SystemRandom()


class Next(NamedTuple):
    case: Case | None
    # With no case: how many are open to this person but on other people's screens.
    held: int = 0


class Choice(NamedTuple):
    """A person's next case before it is leased, with what their row is then to hold."""

    following: Next
    row: dict[str, Any]


class Leftover(NamedTuple):
    """The work that remains when the queue has no case for a person."""

    # Their labels are set aside, so the queue gives them none.
    set_aside: bool
    # Cases that want another label, and those of them to which nobody on the team could add a blind one.
    wanting: int
    stranded: int
    # Cases that would want one, if they had content to show.
    bare: int


class Overlap(NamedTuple):
    """`percent` of the cases want `size` labels, and the rest one. A case's draw decides which."""

    percent: int
    size: int

    @classmethod
    def of(cls, project: Project) -> "Overlap":
        if project.overlap is not None:
            return cls(project.overlap, project.overlap_size)
        annotators = project.members.filter(
            Q(role=Role.ANNOTATOR) | Q(has_labelled=True, role__gt=Role.AUDITOR), removed=False
        )
        return cls(TEAM_OVERLAP if annotators.count() >= 2 else 0, project.overlap_size)

    def wanted(self, draw: int) -> int:
        return self.size if draw % _LOTS < self.percent else 1

    def of_each_case(self) -> models.Case:
        """`wanted`, for the database."""
        return models.Case(When(LessThan(F("draw") % _LOTS, self.percent), then=Value(self.size)), default=Value(1))


def draw(seed: int, name: str) -> int:
    """A case's place in the order. It depends on nothing but these two, so later cases mix in fairly."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest()) >> 2


def new_key() -> int:
    return _keys.getrandbits(53)


def new_keys() -> Iterator[int]:
    """As many as are wanted, without a call to the system for each."""
    while True:
        yield from (bits >> 11 for bits in memoryview(_keys.randbytes(8000)).cast("Q"))


def apply_overlap(project: Project) -> None:
    """Set how many labels each case wants. Call it with the row of a turn that changes the team or the overlap.

    A large project is left to a worker. A case that is labelled meanwhile is served again if it then wants more.
    """
    if project.size > MOST_IN_ONE_TURN:
        call_for_requeue(project)
    else:
        set_wanted(project, project.cases)


def set_wanted(project: Project, cases: QuerySet[Case]) -> None:
    """Call it within the project's turn."""
    wanted = Overlap.of(project).of_each_case()
    if cases.exclude(wanted=wanted).update(wanted=wanted):
        rewind(project)


def call_for_requeue(project: Project) -> None:
    """Call it within a turn that changes what cases want. Then call `criteria.requeue`, or a worker will."""
    # A count would start again from 0, and a slow requeue could then take a later call for the one that it answered.
    project.requeues = _keys.randrange(1, 2**31)
    project.save(update_fields=["requeues"])


def rewind(project: Project, to: int | None = None) -> None:
    """Make everyone's queue look again, from this position or the start. Call it when a case may have opened."""
    members = Member.objects.filter(project=project)
    if to is None:
        members.update(cursor=None, routed_cursor=None)
        return
    members.filter(cursor__gt=to).update(cursor=to)
    if project.routes:
        members.filter(routed_cursor__gt=to).update(routed_cursor=to)


def prefer(project: Project, case_pks: Sequence[int]) -> None:
    """Serve these cases in this order, ahead of the seeded one but behind `advance`. An empty list restores it."""
    with locking.turn(project) as project:
        for cases in open_and_labelled(project):
            cases.filter(position__gt=_BEGUN, position__lt=0).update(position=F("draw"))
        _move(zip(range(-len(case_pks), 0), case_pks, strict=True), unless_before=0)
        rewind(project)


def open_and_labelled(project: Project) -> tuple[QuerySet[Case], QuerySet[Case]]:
    """Every case is in one of these, or both. The queue's indexes hold only the open ones, and the others are few."""
    return project.cases.filter(votes__lt=F("wanted")), project.cases_among(project.human_labels.values("case"))


def _move(places: Iterable[tuple[int, int]], unless_before: int = _START) -> None:
    """Each of these is a position and the key of the case that is to take it."""
    statement = f"UPDATE {Case._meta.db_table} SET position = %s WHERE id = %s AND position >= {unless_before:d}"
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(places))


def is_small(project: Project, batch: int | None) -> bool:
    """Whether its labelled cases are found sooner among its cases than among the labels. The first has no index."""
    labelled = sum(criterion.labelled for criterion in project.asked)
    return bool(batch) and not Case.objects.filter(batch=batch).order_by("draw").values("draw")[labelled : labelled + 1]


def owed(project: Project, batch: int | None) -> int:
    """How many of its spot checks the batch still lacks."""
    if is_small(project, batch):
        cases = project.cases.filter(batch=batch)
    else:
        labelled = project.cases_among(project.human_labels.values("case"))
        cases = labelled.alias(number=Coalesce("batch", 0)).filter(number=batch or 0)
    return SPOT_CHECKS - cases.filter(votes__gt=0, routed=False)[:SPOT_CHECKS].count()


def advance(project: Project, batch: int | None, count: int) -> None:
    """Serve the batch's next `count` cases for the sample before all others, in place of any advanced earlier.

    They are the first in the seeded order, so they are a random sample of it. Earlier batches go first, but no
    request for more labels holds up a later batch's spot checks.
    """
    with locking.turn(project) as current:
        chosen = _first_waiting(current, batch, min(count, MOST_ADVANCED))
        # Found by position. By batch, all of its cases would be read.
        for kind in _WAITING:
            ahead = current.cases.filter(kind, position__lte=_ADVANCED).values_list("pk", "batch")
            current.cases_among({pk for pk, own in ahead if own == batch}.difference(chosen)).update(position=F("draw"))
        start, checks = _START + (batch or 0) * MOST_ADVANCED, owed(current, batch)
        _move((start + n + _BEYOND * (n >= checks), pk) for n, pk in enumerate(chosen))
        # If all were routed and are labelled, no label is to come that would bring them into the sample.
        drawn = current.cases_among(chosen)
        if current.routes and not drawn.filter(votes=0).exists():
            drawn.update(routed=False)
        rewind(project)


def _first_waiting(project: Project, batch: int | None, count: int) -> list[int]:
    """In the seeded order."""
    cases = project.cases.filter(batch=batch)
    if batch:
        return list(cases.filter(Q(votes=0) | Q(routed=True)).order_by("draw").values_list("pk", flat=True)[:count])
    # The first batch has no index by draw, which would slow its import by a third. But a position is either the draw
    # or below zero, and few are below.
    found: set[tuple[int, int]] = set()
    for kind in _WAITING:
        own = cases.filter(kind).values_list("draw", "pk")
        found.update(own.filter(position__lt=0), own.filter(position__gte=0).order_by("position")[:count])
    return [pk for _draw, pk in sorted(found)[:count]]


def finish_begun(project: Project, among: QuerySet[Case] | None = None) -> None:
    """Serve the cases that have labels on only some criteria before any new case, so that one sample serves them all.

    They keep their seeded order. Call it within the project's turn, and `rewind`.
    """
    if project.criteria.count() > 1:
        begun = (tally.labelled(project) if among is None else among).filter(tally.SAMPLED, MAY_BE_BEGUN)
        begun.update(position=F("draw") / 4 + (_BEGUN - _END // 4))


def advanced(project: Project) -> dict[int | None, int]:
    """How many unlabelled cases of each batch are served before all others."""
    waiting = project.cases.filter(position__lte=_ADVANCED, votes__lt=F("wanted"), votes=0)
    return dict(waiting.values_list("batch").annotate(models.Count("pk")))


def claim(member: Member) -> Next:
    """Lease the next case to this person. Asked again, it gives the same case, unless spot checks have since come.

    The case has `last_own` and `last_note`: the key and the note of the last label that they gave it, if any.
    """
    with locking.turn(member.project) as project:
        return lease(member, project, choose(member, project))


def lease(member: Member, project: Project, choice: Choice) -> Next:
    """Call it within the turn in which the choice was made. It gives no case that an import has yet to change."""
    for more in _CHANGED_AHEAD if project.pending_import else ():
        if not ((case := choice.following.case) and locking.make_pending(project, [case.pk])):
            break
        if more is None:
            choice = Choice(Next(None), {})
            break
        # The change may have closed the case, and one file often closes those that follow too.
        following = project.cases.filter(votes__lt=F("wanted"), position__gt=case.position).order_by("position")
        locking.make_pending(project, list(following.values_list("pk", flat=True)[:more]))
        choice = choose(member, project)
    if choice.row:
        prepared.update(Member, member.pk, **choice.row)
    return choice.following


def colleagues_at_work() -> Coalesce:
    """For a query of members: how many others in the project have a case leased."""
    busy = Member.objects.filter(project=OuterRef("project"), holds__isnull=False, holds_since__gt=Now() - LEASE)
    others = busy.exclude(pk=OuterRef("pk")).values("project").annotate(count=models.Count("pk")).values("count")
    return Coalesce(Subquery(others), 0)


def expect(member: Member, colleagues: int, without: int | None = None) -> None:
    """Ask, along with the project's lock, for what `choose` will read if this many colleagues have a case leased.

    If that number, the member or the project has changed by then, `choose` asks again with the new values.
    """
    _leases.expect(project=member.project_id)
    person = _person(member.project, member, member.shown_through, without)
    _open_from.expect(position=_place(member.cursor), limit=colleagues + 1, **person)
    if member.project.routes:
        _awaited_from.expect(position=_place(member.routed_cursor), limit=colleagues + 1, **person)


def choose(member: Member, project: Project, without: int | None = None) -> Choice:
    """This person's next case, as if that with the key `without` were closed to them. It writes nothing."""
    now = timezone.now()
    team = {other.pk: other for other in _leases(project=project.pk)}
    live = {pk: other.holds_id for pk, other in team.items() if other.holds_since and other.holds_since > now - LEASE}
    me: Any = team[member.pk]
    if me.set_aside:
        return Choice(Next(None), {})
    mine = live.pop(member.pk, None)
    held = Counter(filter(None, live.values()))

    def has_room(case: Case) -> bool:
        return case.votes + held[case.pk] < case.wanted

    person, enough = _person(project, member, me.shown_through, without), held.total() + 1
    # Each lease can block one case, so of one more case than there are leases, at least one is free.
    ahead = _ahead(_open_from, project.fields, me.cursor, enough, person)
    routed = _ahead(_awaited_from, project.fields, me.routed_cursor, enough, person) if project.routes else []
    # The case on their screen comes first. If it is still open to them, it is among those ahead or further on.
    on_screen = [case for case in ahead if case.pk == mine]
    if mine and ahead and not on_screen and me.held_position >= ahead[-1].position:
        on_screen = [case for case in _open_one(case=mine, **person) if case.shown(project.fields)]
    case, since, drawn = next(filter(has_room, on_screen), None), me.holds_since, me.holds_drawn
    first = next(filter(has_room, ahead), None)
    # Spot checks displace a case that the order gave earlier, but not one that an undo brought back. The lease moves
    # only when its holder asks for a case, and a label from the page that still shows the old one is stored as ever.
    if case is None or (drawn and first and _urgency(first) > _urgency(case)):
        # Advanced and begun cases go before the routed ones, and those before the rest of the sample's order.
        case, since, drawn = first, now, True
        if case is None or case.position > _BEGUN:
            case, drawn = next(((one, False) for one in routed if has_room(one)), (case, drawn))
    cursor, routed_cursor = (cases[0].position if cases else _END for cases in (ahead, routed))
    row = {"holds": case and case.pk, "holds_since": since, "holds_drawn": drawn}
    return Choice(Next(case, 0 if case else len(ahead)), row | {"cursor": cursor, "routed_cursor": routed_cursor})


def _urgency(case: Case) -> int:
    """2 for a spot check, 1 for another advanced case, and 0 for the rest."""
    return (case.position < _START + _BEYOND) + (case.position <= _ADVANCED)


def _person(project: Project, member: Member, shown: int, without: int | None = None) -> dict[str, Any]:
    return {
        "project": project.pk,
        "last": project.last_case,
        "hidden": project.hidden_import,
        "member": member.pk,
        "rater": member.rater,
        "shown": shown,
        "without": -1 if without is None else without,
    }


def _place(cursor: int | None) -> int:
    return _START if cursor is None else cursor


def reached(project: Project, member: Member, case: Case) -> int | None:
    """How far the sample's order has come, if it gave this person the case that they have just labelled.

    That is the case's position, unless the order was changed meanwhile and others now wait before it.
    """
    team = {other.pk: other for other in _leases(project=project.pk)}
    me = team[member.pk]
    if me.holds_id != case.pk or not me.holds_drawn:
        return None
    held = {other.holds_id for other in team.values()}
    ahead = _ahead(_open_from, project.fields, me.cursor, len(held) + 1, _person(project, member, me.shown_through))
    return min([case.position, *(each.position - 1 for each in ahead if each.pk not in held)])


def questions(member: Member, case: Case) -> list[Criterion]:
    """What this person is asked about a case that `claim` gave them."""
    asked = member.project.asked
    if len(asked) == 1:
        return asked
    wanting = _questions(project=member.project.pk, case=case.pk, wanted=case.wanted, rater=member.rater)
    return [criterion for criterion in asked if criterion in wanting]


def _ahead(
    among: Prepared[Case], fields: list[str], cursor: int | None, count: int, person: dict[str, Any]
) -> list[Case]:
    """The next cases that are open to this person. One with nothing in the shown fields is passed over."""
    found: list[Case] = []
    position, limit = _place(cursor), count
    while True:
        page = among(position=position, limit=limit, **person)
        found += [case for case in page if case.shown(fields)]
        if len(found) >= count or len(page) < limit:
            return found[:count]
        position, limit = page[-1].position + 1, _PAGE


def leftover(member: Member) -> Leftover:
    """Call it when `claim` has found no case. Any that is then still open to this person has nothing to show."""
    project, blank = member.project, blindness.may_yet_label(member)
    wanting = project.cases.filter(blindness.WANTS_A_LABEL).exclude(blank)
    return Leftover(
        project.set_aside.filter(rater=member.rater).exists(),
        wanting.count(),
        wanting.filter(blindness.nobody_can_label(project)).count(),
        project.cases.filter(blank | Q(votes=0, body=NO_CONTENT)).count(),
    )


def _open() -> QuerySet[Case]:
    open_to_them = blindness.open_to(Slot("member"), Slot("rater"), Slot("shown"))
    # As one term that it cannot look into. Else PostgreSQL expects so few to pass that it tries them all and sorts.
    closed = models.Case(
        When(Q(key=Slot("without")), then=1),
        When(hidden_by(Slot("hidden")), then=1),
        When(open_to_them & Q(pk__lte=Slot("last")), then=0),
        default=1,
    )
    cases = Case.objects.alias(closed=closed).exclude(closed=1).filter(project=Slot("project"), votes__lt=F("wanted"))
    own = HumanLabel.stored.filter(case=OuterRef("pk"), member=Slot("member"), adjudicated=False).order_by("-pk")
    return cases.only("key", "position", "votes", "wanted", "body").annotate(
        last_own=Subquery(own.values("pk")[:1]), last_note=Subquery(own.values("note")[:1])
    )


def _team() -> QuerySet[Member]:
    kept = ("holds", "holds_since", "holds_drawn", "cursor", "routed_cursor", "shown_through")
    members = Member.objects.filter(project=Slot("project")).only(*kept)
    set_aside = SetAside.objects.filter(project=Slot("project"), rater=OuterRef("rater"))
    held = Case.objects.filter(pk=OuterRef("holds")).values("position")
    return members.annotate(held_position=Subquery(held), set_aside=Exists(set_aside))


_open_from = Prepared(lambda: _open().filter(position__gte=Slot("position")).order_by("position"))
_awaited_from = Prepared(lambda: _open().filter(awaited=True, position__gte=Slot("position")).order_by("position"))
_open_one = Prepared(lambda: _open().filter(pk=Slot("case")))
_questions = Prepared(lambda: blindness.questions(*map(Slot, ("project", "case", "wanted", "rater"))).only("pk"))
_leases = Prepared(_team)
