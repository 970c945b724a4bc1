"""Giving, changing and undoing a human label."""

from datetime import timedelta
from enum import Enum, auto
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from labeling import criteria, locking, queue, tally
from labeling.models import Case, Criterion, Ending, Exposure, HumanLabel, Member, Project, Rubric, SetAside
from labeling.prepared import Prepared, Slot

MAX_NOTE_LENGTH = 5000


class Fate(Enum):
    """What became of a label that was sent."""

    COUNTS = auto()
    # The next four are stored, in the case's history, but do not count.
    NOT_BLIND = auto()
    SURPLUS = auto()
    OUTDATED = auto()
    SET_ASIDE = auto()
    # Nothing is stored: the person has another label on this case, and was not changing it knowingly.
    CLASH = auto()
    # Nothing is stored: this is a late copy of a label that the person has since undone.
    UNDONE = auto()


_NEVER_STANDS = {Fate.SURPLUS: Ending.SURPLUS, Fate.SET_ASIDE: Ending.SURPLUS, Fate.OUTDATED: Ending.OUTDATED}


class Decision(NamedTuple):
    fate: Fate
    is_new: bool = False
    replaces: HumanLabel | None = None


class Undone(NamedTuple):
    label: HumanLabel
    # The label that it had replaced, which stands again.
    restored: HumanLabel | None


def own(member: Member) -> QuerySet[HumanLabel]:
    """The labels that this person gave at the desk and stands by, newest first."""
    return _own(member.pk)


def latest(member: Member) -> HumanLabel | None:
    """The label that undo would take back."""
    return next(iter(_latest(member=member.pk, limit=1)), None)


def questions(project: Project) -> list[Criterion]:
    """`project.asked` with their rubrics, read by the labelling page's quicker queries."""
    if "asked" not in vars(project):
        project.asked = _criteria(project=project.pk)
        rubrics = {rubric.criterion_id: rubric for rubric in _rubrics(project=project.pk)}
        for criterion in project.asked:
            criterion.project, criterion.rubric = project, rubrics[criterion.pk]
    return project.asked


def record(
    member: Member,
    key: int,
    value: str,
    note: str = "",
    *,
    criterion: Criterion | None = None,
    rubric: int | None = None,
    replaces: int | None = None,
    after: int | None = None,
) -> Fate:
    """Store a label for the case with this key. Sent twice, it is stored once.

    The rest say what was on screen: `rubric` is the number of its version, `replaces` the label that the person means
    to change, and `after` the last label that they had given the case, standing or not, or 0.
    """
    # Only a reviewer can know of an alarm, and nobody else should wait for one to be worked out.
    if replaces and member.reviews:
        locking.before_revising(member.project)
    with locking.turn(member.project) as project:
        questions(project)
        criterion = criteria.named(project, criterion.name if criterion else None)
        if value not in criterion.answers:
            raise Refusal("not_on_scale", _("That label is not on this project’s scale. Reload the page."))
        case = _case(member, project, key)
        history = [old for old in _history(case=case.pk) if old.criterion_id == criterion.pk]
        read, outdated = _rubric_read(criterion, rubric)
        label = HumanLabel(project=project, criterion=criterion, case=case, member=member, rater=member.rater)
        label.value, label.note, label.rubric, label.blind = value, note, read, not case.seen
        decision = decide(label, history, replaces=replaces, after=after, outdated=outdated, set_aside=case.set_aside)
        if decision.is_new:
            _write(member, label, history, decision)
    return decision.fate


def decide(
    label: HumanLabel,
    history: list[HumanLabel],
    *,
    replaces: int | None = None,
    after: int | None = None,
    outdated: bool = False,
    set_aside: bool = False,
) -> Decision:
    """What to do with this unsaved label, given all its case's labels, oldest first. It makes no query."""
    given = [old for old in history if old.member_id == label.member_id and not old.adjudicated]
    standing = [old for old in given if not old.superseded]
    if standing:
        last = standing[-1]
        knowingly = last.pk == replaces
        # A page that never showed the stored note cannot mean to erase it.
        if last.value == label.value and (last.note == label.note or not (label.note or knowingly)):
            return Decision(Fate.COUNTS if last.blind else Fate.NOT_BLIND)
        if not knowingly and (last.value != label.value or last.note not in label.note):
            return Decision(Fate.CLASH)
    since = [old for old in given if after is not None and old.pk > after]
    if any(old.ending == Ending.WITHDRAWN and old.value == label.value for old in since):
        return Decision(Fate.UNDONE)

    previous = next((old for old in standing if old.blind == label.blind), None)
    from_a_file = [old for old in history if old.imported and not (old.superseded or old.adjudicated)]
    if set_aside:
        fate = Fate.SET_ASIDE
    elif outdated:
        fate = Fate.OUTDATED
    elif any((old.rater, old.blind) == (label.rater, label.blind) for old in from_a_file):
        fate = Fate.SURPLUS
    elif not label.blind:
        fate = Fate.NOT_BLIND
    else:
        fate = Fate.COUNTS if previous or _count(history)[0] < label.case.wanted else Fate.SURPLUS
    if fate not in _NEVER_STANDS:
        return Decision(fate, is_new=True, replaces=previous)
    kept = {(old.value, old.note, old.rubric_id) for old in given if old.superseded == old.created}
    return Decision(fate, is_new=(label.value, label.note, label.rubric_id) not in kept)


def _count(history: list[HumanLabel]) -> tuple[int, Status]:
    return tally.count(old for old in history if not old.superseded)


def _write(member: Member, label: HumanLabel, history: list[HumanLabel], decision: Decision) -> None:
    project, case, now = label.project, label.case, label.created
    standing = [old for old in history if not old.superseded]
    if member.holds_id == case.pk and member.holds_since and not any(old.member_id == member.pk for old in standing):
        label.seconds = (now - member.holds_since) / timedelta(seconds=1)
    if decision.fate in _NEVER_STANDS:
        label.superseded, label.ending = now, _NEVER_STANDS[decision.fate]
    elif decision.replaces:
        # At the very time that the new label begins, which is how undo finds it.
        HumanLabel.objects.filter(pk=decision.replaces.pk).end(Ending.REPLACED, now)
    label.save()

    if decision.fate is Fate.COUNTS:
        tally.recount(project, [case.pk])
    if not member.has_labelled:
        member.has_labelled = True
        member.save(update_fields=["has_labelled"])
        queue.apply_overlap(project)


def withdraw(member: Member, key: int, label_pk: int | None = None) -> Undone | None:
    """Take back this person's label for the case, or give None if it is already gone.

    If it was a change, the earlier label stands again. Otherwise the case is leased to them again.
    """
    if member.reviews:
        locking.before_revising(member.project)
    with locking.turn(member.project) as project:
        case = _case(member, project, key)
        label = own(member).filter(case=case).first()
        if label is None or label_pk not in (None, label.pk):
            return None
        if label.blind and case.seen:
            # Else one could look at the judge's labels and take back just the disagreements.
            raise Refusal("seen", _("You have been shown this case’s other answers, so your blind label stands."))
        given = HumanLabel.objects.filter(case=case, member=member)
        given.filter(pk=label.pk).end(Ending.WITHDRAWN)
        # A change of meaning since then might have sent the earlier label back, had it still stood.
        if not label.criterion.rubrics.filter(changes_meaning=True, pk__gt=label.rubric_id).exists():
            given.filter(ending=Ending.REPLACED, superseded=label.created).reinstate()
        tally.recount(project, [case.pk])
        restored = own(member).filter(case=case).first()
        if label.blind and not restored:
            queue.rewind(project, case.position)
            Member.objects.filter(pk=member.pk).update(holds=case, holds_since=timezone.now())
    return Undone(label, restored)


def _rubric_read(criterion: Criterion, number: int | None) -> tuple[Rubric, bool]:
    """The version that was on screen, and whether the meaning has changed since."""
    if number is None or number == criterion.rubric.number:
        return criterion.rubric, False
    read, *later = criterion.rubrics.filter(number__gte=number).order_by("number") or [criterion.rubric]
    return read, any(version.changes_meaning for version in later)


def _case(member: Member, project: Project, key: int) -> Any:
    """The case, with whether this person has `seen` its answers and whether their labels are `set_aside`."""
    found: list[Any] = _by_key(
        project=project.pk, last=project.last_case, key=key, member=member.pk, rater=member.rater
    )
    if not found:
        raise Refusal("no_such_case", _("This project has no such case. Reload the page."))
    found[0].seen = found[0].seen or found[0].pk <= member.shown_through
    return found[0]


def _own(member: int | Slot) -> QuerySet[HumanLabel]:
    # No member's label is imported, but the index by member is used only if the query says so.
    return HumanLabel.objects.filter(member=member, imported=False, adjudicated=False, superseded=None).order_by("-pk")


_latest = Prepared(lambda: _own(Slot("member")).only("value", "rubric"))
_history = Prepared(lambda: HumanLabel.objects.filter(case=Slot("case")).order_by("pk"))
_criteria = Prepared(lambda: Criterion.objects.filter(project=Slot("project"), retired=False))
_rubrics = Prepared(
    lambda: Rubric.objects.filter(
        ~Exists(Rubric.objects.filter(criterion=OuterRef("criterion"), number__gt=OuterRef("number"))),
        criterion__project=Slot("project"),
    )
)
_by_key = Prepared(
    lambda: (
        Case.objects.filter(project=Slot("project"), pk__lte=Slot("last"), key=Slot("key"))
        .only("project", "votes", "wanted", "position")
        .annotate(
            seen=Exists(Exposure.objects.filter(case=OuterRef("pk"), member=Slot("member"))),
            set_aside=Exists(SetAside.objects.filter(project=Slot("project"), rater=Slot("rater"))),
        )
    )
)
