"""The record of who was shown which case's answers. Every page that shows one asks here first."""

from collections.abc import Iterable
from typing import Any

from django.db.models import BigIntegerField, Exists, Expression, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import LessThan

from labeling import locking, log
from labeling.models import Case, Criterion, Exposure, HumanLabel, Member, Project, Role, Seen, SetAside, Tally
from labeling.models.cases import NO_CONTENT

WANTS_A_LABEL = Q(votes__lt=F("wanted")) & ~Q(body=NO_CONTENT)


def may_yet_label(member: Member) -> Q:
    """A filter for the cases that the queue could still give this person, and that they would label blind."""
    return open_to(member.pk, member.rater, member.shown_through)


def at_stake(member: Member, through: int | None = None) -> int:
    """How many cases this person could still label blind, and would give up by downloading their answers.

    `through` is the primary key of the download's last case, where that is not the project's.
    """
    project, first = member.project, member.shown_through
    last = project.last_case if through is None else through
    if member.audits or last <= first:
        return 0

    def after(pk: int) -> int:
        return project.cases_by_key.filter(pk__gt=pk).count() if pk else project.size

    closed = project.cases_among(perhaps_closed_to(member)).filter(pk__gt=first, pk__lte=last)
    return after(first) - after(last) - closed.exclude(may_yet_label(member)).count()


def perhaps_closed_to(member: Member) -> QuerySet[Any, Any]:
    """The keys of a few cases, found without reading the rest. They may yet label any other after `shown_through`."""
    empty = member.project.stored_cases.filter(body=NO_CONTENT).values("pk")
    return member.project.human_labels.values("case").union(member.exposures.values("case"), empty)


def open_to(member: int | Expression, rater: str | Expression, shown_through: int | Expression) -> Q:
    shown = Exposure.objects.filter(case=OuterRef("pk"), member=member)
    return WANTS_A_LABEL & Q(~Q(_none(_questions(rater))), _none(shown), pk__gt=shown_through)


def questions(project: Any, case: Any, wanted: Any, rater: Any) -> QuerySet[Criterion]:
    """The criteria on which a case wants a label that this rater has not given. Each argument is an expression."""
    # By name, because a file may have brought this person's label.
    own = HumanLabel.stored.filter(case=case, criterion=OuterRef("pk"), rater=rater, superseded=None)
    enough = Tally.objects.filter(case=case, criterion=OuterRef("pk"), votes__gte=wanted)
    return Criterion.objects.filter(_none(own), _none(enough), project=project, retired=False).order_by()


def _questions(rater: Any, depth: int = 1) -> QuerySet[Criterion]:
    """The `questions` of the case that is `depth` queries further out."""

    def of_case(field: str, out: int) -> Any:
        return OuterRef(of_case(field, out - 1)) if out else field

    return questions(of_case("project", depth), of_case("pk", depth + 1), of_case("wanted", depth + 1), rater)


def nobody_can_label(project: Project, *, afresh: bool = False, losing: str | None = None) -> Q:
    """A filter for the cases to which no present member could add a blind label.

    With `afresh`, as it would be once the cases had lost their labels; with `losing`, once they had lost that rater's.
    """
    case = OuterRef(OuterRef("pk"))
    able = project.members.filter(
        ~Exists(Exposure.objects.filter(case=case, member=OuterRef("pk"))),
        ~Exists(SetAside.objects.filter(project=project, rater=OuterRef("rater"))),
        removed=False,
        role__gt=Role.AUDITOR,
        shown_through__lt=OuterRef("pk"),
    )
    if losing is not None:
        theirs = HumanLabel.stored.filter(case=case, rater=losing, superseded=None, adjudicated=False)
        own = HumanLabel.stored.filter(
            case=OuterRef("case"),
            criterion=OuterRef("criterion"),
            rater=OuterRef(OuterRef("rater")),
            superseded=None,
        )
        able = able.filter(Exists(theirs.filter(~Exists(own))))
    elif not afresh:
        able = able.filter(Exists(_questions(OuterRef(OuterRef("rater")), depth=2)))
    return ~Q(Exists(able))


def _none(rows: QuerySet[Any]) -> LessThan:
    """NOT EXISTS, in the one form that PostgreSQL answers case by case from the index whatever its statistics say.

    Given NOT EXISTS it reads every label first for a person whom it has not met; given IS NULL it sorts every case.
    """
    return LessThan(Coalesce(Subquery(rows.values("pk")[:1]), 0, output_field=BigIntegerField()), 1)


def show(member: Member, case_pks: Iterable[int], *, confirmed: bool = False, seen: Seen = Seen.ANSWERS) -> set[int]:
    """The cases among these whose answers may now be sent to this person, who is recorded as having seen them.

    A case that they may yet label is held back unless they have confirmed that they give it up.
    """
    asked = set(case_pks)
    with locking.turn(member.project) as project:
        # An undo may have had its turn since the page chose them.
        if project.hidden_import:
            asked = set(project.cases_among(asked).values_list("pk", flat=True))
        at_stake = set(Case.objects.filter(may_yet_label(member), pk__in=asked).values_list("pk", flat=True))
        shown = asked if confirmed else asked - at_stake
        exposures = [Exposure(member=member, case_id=pk, seen=seen) for pk in shown]
        Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
        if confirmed and at_stake:
            log.record(member.project, member.name, "answers_seen", cases=len(at_stake))
    return shown


def show_all(member: Member, through: int | None = None) -> None:
    """Record that this person has the answers to every present case, or those up to `through`, as after a download."""
    last = member.project.last_case if through is None else through
    member.shown_through = max(member.shown_through, last)
    Member.objects.filter(pk=member.pk, shown_through__lt=last).update(shown_through=last)
    log.record(member.project, member.name, "answers_seen", cases=None)


def shown_before(member: Member, case_pks: Iterable[int]) -> set[int]:
    """Those of these cases whose answers this person is recorded as having seen."""
    asked = set(case_pks)
    seen = member.exposures.filter(case__in=asked, seen=Seen.ANSWERS).values_list("case", flat=True)
    return {*seen, *(pk for pk in asked if pk <= member.shown_through)}


def has_seen(member: Member, case: Case, seen: Seen | None = None) -> bool:
    """Whether this person was shown this kind of answer to the case, or any kind."""
    shown = member.exposures.filter(case=case)
    return case.pk <= member.shown_through or (shown.filter(seen=seen) if seen else shown).exists()
