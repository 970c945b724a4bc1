"""A reviewer's ruling on a case whose labels give no clear reference."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Min, Q, QuerySet
from django.utils.translation import gettext as _

from kappadesk.domain.reference import ScopeChecks, Status, rarer_votes
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import blindness, locking, log, raters, tally
from labeling.models import Case, Criterion, Ending, HumanLabel, Member, Role, Seen
from labeling.models.cases import HumanLabels

# These have no reference until they are settled. A conflict has one, its majority, which a ruling may overturn.
UNRESOLVED = (Status.TIE, Status.CANT_TELL)
DISPUTED = (*UNRESOLVED, Status.CONFLICT)
RULED = (Status.SETTLED, Status.EXCLUDED)
OPEN = (*DISPUTED, *RULED, Status.NOT_APPLICABLE)
# Checks of “does not apply” are offered for this many times the answers so far, lest next week’s undo a verdict.
_AHEAD = 1.25


class Waiting(NamedTuple):
    """The cases that wait for a reviewer, in the order in which they are offered."""

    unresolved: QuerySet[Case]
    # Their reference was set by someone who may have known the judges' labels, or one person put them out of scope.
    second_look: QuerySet[Case]
    conflicts: QuerySet[Case]


def waiting(member: Member, criterion: Criterion) -> Waiting:
    def cases(*statuses: Status) -> QuerySet[Case]:
        return criterion.cases_with(*statuses).order_by("key")

    rulings = member.project.human_labels.filter(criterion=criterion, adjudicated=True, superseded=None)
    not_blind = criterion.cases_with(*RULED).filter(pk__in=rulings.filter(blind=False).values("case"))
    doubted = [*not_blind.values_list("pk", flat=True), *raters.unconfirmed(criterion)]
    doubted += [case for case, sayer in on_one_word(criterion).items() if sayer != member.rater]
    in_doubt = Q(pk__in=doubted)
    seen = member.exposures.filter(seen=Seen.ANSWERS).values("case")
    # As in `may_rule`: a reference can be overturned only by someone who has not seen the judges' labels.
    unseen = Q(pk__gt=member.shown_through) & ~Q(pk__in=seen)
    return Waiting(
        cases(*UNRESOLVED),
        criterion.cases.order_by("key").filter(unseen, in_doubt),
        cases(Status.CONFLICT).filter(unseen, ~in_doubt),
    )


def on_one_word(criterion: Criterion) -> dict[int, str]:
    """The cases of which one person alone said “does not apply”, with who did, until colleagues vouch for the rest."""
    blind = criterion.human_labels.filter(project=criterion.project, blind=True, superseded=None)
    outside = Q(value=NOT_APPLICABLE)
    cases = (
        blind.filter(case__in=blind.filter(outside, adjudicated=False, case__routed=False).values("case"))
        .values("case")
        .annotate(
            people=Count("rater", distinct=True),
            sayers=Count("rater", filter=outside, distinct=True),
            sayer=Min("rater", filter=outside),
            others=Count("pk", filter=~outside),
            settling=Count("pk", filter=~outside & (Q(adjudicated=True) | ~Q(value=UNKNOWN))),
        )
        .values_list("case", "people", "sayers", "sayer", "others", "settling", named=True)
    )
    disputed = [case.others > 0 for case in cases if case.people > 1]
    votes = blind.filter(adjudicated=False, value__in=criterion.labels, case__routed=False).values("value")
    rarer = rarer_votes([each["n"] for each in votes.annotate(n=Count("case", distinct=True))]) if cases else 0
    if ScopeChecks(disputed.count(False), disputed.count(True), round(_AHEAD * len(cases)), rarer).vouch:
        return {}
    return {case.case: case.sayer for case in cases if case.sayers == 1 and not case.settling}


def next_case(groups: Sequence[QuerySet[Case]], after: Case | None = None) -> Case | None:
    """The first case of those `waiting`, or the one that follows `after`."""
    for place, group in enumerate(groups):
        if after and group.filter(pk=after.pk).exists():
            groups = [group.filter(key__gt=after.key), *groups[place + 1 :]]
            break
    return next(filter(None, (group.first() for group in groups)), None)


def able_to_settle(criterion: Criterion) -> set[str]:
    """The reviewers for whom a case without a sure reference waits, by their names as raters."""
    reviewers = criterion.project.members.filter(removed=False, role__gte=Role.REVIEWER)
    return {each.rater for each in reviewers if next_case(waiting(each, criterion)[:2])}


def _status(criterion: Criterion, case: Case) -> int:
    return criterion.tallies.filter(case=case).values_list("status", flat=True).first() or Status.UNLABELLED


def is_open(criterion: Criterion, case: Case) -> bool:
    """Whether a ruling on this case has anything to settle."""
    return _status(criterion, case) in OPEN or case.pk in raters.unconfirmed(criterion)


def may_rule(member: Member, criterion: Criterion, case: Case) -> bool:
    """Whoever has seen the judges' labels could move just the references that they disagree with."""
    return _status(criterion, case) in UNRESOLVED or not blindness.has_seen(member, case, Seen.ANSWERS)


def own(member: Member) -> QuerySet[HumanLabel]:
    """Every ruling that this person has made, standing or not, newest first."""
    return member.labels.filter(imported=False, adjudicated=True).order_by("-pk")


def rule(
    member: Member,
    criterion: Criterion,
    case: Case,
    value: str,
    reason: str,
    *,
    replaces: int | None = None,
    rubric: int | None = None,
) -> None:
    """Settle the case as this label, or exclude it with UNKNOWN.

    `replaces` is the ruling that the reviewer saw, and `rubric` the number of the version that was on screen.
    """
    locking.before_revising(member.project)
    with locking.turn(member.project) as project:
        criterion = project.criteria.get(pk=criterion.pk)
        if not project.cases_among([case.pk]).exists():
            raise Refusal("no_such_case", _("This project has no such case. Reload the page."))
        if value not in criterion.answers:
            raise Refusal("not_on_scale", _("That label is not on this project’s scale. Reload the page."))
        standing = _rulings(criterion, case).first()
        if standing and (standing.member_id, standing.value, standing.note) == (member.pk, value, reason):
            return
        if standing and standing.pk != replaces:
            raise Refusal(
                "ruled_meanwhile",
                _("{rater} has just ruled on this case. Read their ruling before you replace it."),
                rater=standing.rater,
            )
        if not is_open(criterion, case):
            raise Refusal("nothing_to_settle", _("This case’s labels agree, so there is nothing to settle."))
        if rubric not in (None, criterion.rubric.number):
            raise Refusal(
                "rubric_changed",
                _("Not saved: the rubric changed while you were reading. Read the new one, then save again."),
            )
        _check_may_rule(member, criterion, case)
        _rulings(criterion, case).end(Ending.REPLACED)
        HumanLabel.objects.create(
            project=project,
            criterion=criterion,
            case=case,
            member=member,
            rater=member.rater,
            value=value,
            note=reason,
            rubric=criterion.rubric,
            adjudicated=True,
            blind=not blindness.has_seen(member, case, Seen.ANSWERS),
        )
        tally.recount(project, [case.pk])
        log.record(project, member.name, "adjudicated", criterion=criterion.name, key=case.key)


def withdraw(member: Member, criterion: Criterion, case: Case, ruling_pk: int) -> None:
    """Take back one's own ruling, so that the case waits for another. Sent twice, it acts once."""
    locking.before_revising(member.project)
    with locking.turn(member.project) as project:
        mine = _rulings(criterion, case).filter(pk=ruling_pk, member=member)
        if mine.exists():
            _check_may_rule(member, criterion, case)
            mine.end(Ending.WITHDRAWN)
            tally.recount(project, [case.pk])
            log.record(project, member.name, "ruling_withdrawn", criterion=criterion.name, key=case.key)


def _rulings(criterion: Criterion, case: Case) -> HumanLabels:
    return HumanLabel.objects.filter(case=case, criterion=criterion, adjudicated=True, superseded=None)


def _check_may_rule(member: Member, criterion: Criterion, case: Case) -> None:
    if not may_rule(member, criterion, case):
        sentence = _("You have been shown this case’s judge labels, so only another reviewer may overturn it.")
        raise Refusal("seen", sentence)
