"""Giving, changing and undoing a person’s labels for a case."""

from collections.abc import Mapping
from datetime import timedelta
from enum import Enum, auto
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from labeling import criteria, locking, prepared, queue, routing, tally
from labeling.models import Case, Criterion, Ending, Exposure, HumanLabel, Member, Project, Rubric, SetAside, Tally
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


# One of these keeps every answer that came with it from being stored.
ASKED_AGAIN = (Fate.CLASH, Fate.UNDONE)
_NEVER_STANDS = {Fate.SURPLUS: Ending.SURPLUS, Fate.SET_ASIDE: Ending.SURPLUS, Fate.OUTDATED: Ending.OUTDATED}


class Decision(NamedTuple):
    fate: Fate
    is_new: bool = False
    replaces: HumanLabel | None = None


class Answer(NamedTuple):
    """A label with what was on screen: the number of the rubric's version, and the label that it is meant to change."""

    value: str
    rubric: int | None = None
    replaces: int | None = None


class Undone(NamedTuple):
    labels: list[HumanLabel]
    # The criteria, by key, on which the person now has no label: the others' earlier labels stand again.
    emptied: set[int]


def own(member: Member) -> QuerySet[HumanLabel]:
    """The labels that this person gave at the desk and stands by, newest first."""
    return _own(member.pk)


def latest(member: Member) -> list[HumanLabel]:
    """The labels that undo would take back: those that were last stored together."""
    found = _latest(member=member.pk, limit=len(member.project.asked))
    return [
        label for label in reversed(found) if (label.case_id, label.created) == (found[0].case_id, found[0].created)
    ]


def questions(project: Project) -> list[Criterion]:
    """`project.asked` with their rubrics, read by the labelling page's quicker queries."""
    if "asked" not in vars(project):
        project.asked = _criteria(project=project.pk)
        rubrics = {rubric.criterion_id: rubric for rubric in _rubrics(project=project.pk)}
        for criterion in project.asked:
            criterion.project, criterion.rubric = project, rubrics[criterion.pk]
    return project.asked


def expect(member: Member, key: int | None = None) -> None:
    """Ask, along with the project's lock, for what `questions` will read, and `record_all` about this case."""
    _criteria.expect(project=member.project_id)
    _rubrics.expect(project=member.project_id)
    if key is not None:
        _by_key.expect(project=member.project_id, key=key, member=member.pk, rater=member.rater)
        _history.expect(project=member.project_id, key=key)


def record(
    member: Member,
    key: int,
    value: str,
    note: str = "",
    *,
    criterion: Criterion | None = None,
    after: int | None = None,
    **on_screen: int | None,
) -> Fate:
    """As `record_all` for one `Answer`. A project that asks only one criterion need not name it."""
    number = (criterion or criteria.named(member.project)).number
    return record_all(member, key, {number: Answer(value, **on_screen)}, note, after=after)[number]


def before_changing(member: Member) -> None:
    """Call it ahead of a turn in which this person may change or take back a label."""
    # Only a reviewer can know of an alarm, and nobody else should wait for one to be worked out.
    if member.reviews:
        locking.before_revising(member.project)


def record_all(
    member: Member, key: int, answers: Mapping[int, Answer], note: str = "", *, after: int | None = None
) -> dict[int, Fate]:
    """Store these answers, by `Criterion.number`, for the case with this key: all or none. Sent twice, it acts once.

    `after` is the last label that the person had given the case when it came on screen, standing or not, or 0.
    """
    if any(answer.replaces for answer in answers.values()):
        before_changing(member)
    with locking.turn(member.project) as project:
        known = {criterion.number: criterion for criterion in questions(project)}
        if answers.keys() - known.keys():
            # An answer to a criterion that was retired meanwhile is kept with its other labels.
            known = {criterion.number: criterion for criterion in project.criteria.all()} | known
        if any(number not in known or answer.value not in known[number].answers for number, answer in answers.items()):
            raise Refusal("not_on_scale", _("That label is not on this project’s scale. Reload the page."))
        case, now = _case(member, project, key), timezone.now()
        history = _history(project=project.pk, key=key)
        mine = [old for old in history if old.member_id == member.pk and not (old.superseded or old.adjudicated)]
        decided = []
        for number, answer in answers.items():
            criterion = known[number]
            read, outdated = _rubric_read(criterion, answer.rubric)
            label = HumanLabel(project=project, criterion=criterion, case=case, member=member, created=now)
            label.rater, label.value, label.rubric, label.blind = member.rater, answer.value, read, not case.seen
            label.note = _note(answer, note, mine)
            on_screen: dict[str, Any] = {"replaces": answer.replaces, "after": after, "outdated": outdated}
            decided.append((label, decide(label, _on(criterion, history), set_aside=case.set_aside, **on_screen)))
        if stops := [decision.fate for label, decision in decided if decision.fate in ASKED_AGAIN]:
            return dict.fromkeys(answers, stops[0])
        if new := [(label, decision) for label, decision in decided if decision.is_new]:
            _write(member, new, history)
    return {label.criterion.number: decision.fate for label, decision in decided}


def record_and_claim(
    member: Member, key: int, answers: Mapping[int, Answer], note: str = "", *, after: int | None = None
) -> tuple[dict[int, Fate], queue.Next]:
    """As `record_all` and then `queue.claim`, in one turn and so with one write to disk.

    Labels that count on every criterion change nothing in a person's queue but to close their case. So the next case
    is chosen first: all that the turn reads can then come with the lock, and all that it writes go with the commit.
    """
    with locking.turn(member.project) as project:
        # A person's first label can change the overlap, and so open other cases.
        usual = member.has_labelled and all(criterion.number in answers for criterion in questions(project))
        choice = queue.choose(member, project, without=key) if usual else None
        fates = record_all(member, key, answers, note, after=after)
        if choice is None or set(fates.values()) != {Fate.COUNTS}:
            choice = queue.choose(member, project)
        return fates, queue.lease(member, project, choice)


def _note(answer: Answer, typed: str, mine: list[HumanLabel]) -> str:
    """The page shows the latest of a person's notes. If they left that alone, an unchanged label keeps its own."""
    same = [old for old in mine if (old.pk, old.value) == (answer.replaces, answer.value)]
    return same[0].note if same and typed == mine[-1].note else typed


def _on(criterion: Criterion, labels: list[HumanLabel]) -> list[HumanLabel]:
    return [label for label in labels if label.criterion_id == criterion.pk]


def decide(
    label: HumanLabel,
    history: list[HumanLabel],
    *,
    replaces: int | None = None,
    after: int | None = None,
    outdated: bool = False,
    set_aside: bool = False,
) -> Decision:
    """What to do with this unsaved label, given its case's labels on its criterion, oldest first. No query."""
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


def _write(member: Member, decided: list[tuple[HumanLabel, Decision]], history: list[HumanLabel]) -> None:
    labels = [label for label, decision in decided]
    project, case, now = labels[0].project, labels[0].case, labels[0].created
    answered = {old.criterion_id for old in history if old.member_id == member.pk and not old.superseded}
    for label, decision in decided:
        if member.holds_id == case.pk and member.holds_since and label.criterion_id not in answered:
            label.seconds = (now - member.holds_since) / timedelta(seconds=1)
        if decision.fate in _NEVER_STANDS:
            label.superseded, label.ending = now, _NEVER_STANDS[decision.fate]
    if replaced := [decision.replaces.pk for label, decision in decided if decision.replaces]:
        # At the very time that the new labels begin, which is how undo finds them.
        HumanLabel.stored.filter(pk__in=replaced).end(Ending.REPLACED, now)
    prepared.insert(labels)

    if counted := [label.criterion for label, decision in decided if decision.fate is Fate.COUNTS]:
        _tally(project, case, counted, history, [old for old in history if old.pk not in replaced] + labels)
        routing.reach(project, case, member)
    if not member.has_labelled:
        member.has_labelled = True
        member.save(update_fields=["has_labelled"])
        queue.apply_overlap(project)


def _tally(
    project: Project, case: Case, changed: list[Criterion], before: list[HumanLabel], after: list[HumanLabel]
) -> None:
    """As `tally.recount`, from the labels at hand."""
    counts = {criterion: _count(_on(criterion, after)) for criterion in {*changed, *project.asked}}
    rows = [Tally(case=case, criterion=one, votes=counts[one][0], status=counts[one][1].value) for one in changed]
    prepared.insert(rows, replacing=("case", "criterion"))
    prepared.update(Case, case.pk, votes=min(counts[criterion][0] for criterion in project.asked))
    for criterion in changed:
        if gain := tally.gain(_count(_on(criterion, before))[1], counts[criterion][1]):
            criterion.labelled += gain
            prepared.update(Criterion, criterion.pk, labelled=criterion.labelled)


def withdraw(member: Member, key: int, label_pk: int | None = None) -> Undone | None:
    """Take back the labels that this person last stored for the case, or give None if `label_pk` is not among them.

    Where one was a change, the earlier label stands again. Otherwise the case is leased to them again.
    """
    before_changing(member)
    with locking.turn(member.project) as project:
        case = _case(member, project, key)
        standing = list(own(member).filter(case=case))
        last = [label for label in reversed(standing) if label.created == standing[0].created]
        if not last or label_pk not in (None, *(label.pk for label in last)):
            return None
        if case.seen and any(label.blind for label in last):
            # Else one could look at the judge's labels and take back just the disagreements.
            raise Refusal("seen", _("You have been shown this case’s other answers, so your blind label stands."))
        for label in last:
            given = HumanLabel.stored.filter(case=case, member=member, criterion=label.criterion_id)
            given.filter(pk=label.pk).end(Ending.WITHDRAWN)
            # A change of meaning since then might have sent the earlier label back, had it still stood.
            later = Rubric.objects.filter(criterion=label.criterion_id, pk__gt=label.rubric_id)
            if not later.filter(changes_meaning=True).exists():
                given.filter(ending=Ending.REPLACED, superseded=label.created).reinstate()
        tally.recount(project, [case.pk])
        emptied = {label.criterion_id for label in last if label.blind}
        emptied.difference_update(own(member).filter(case=case).values_list("criterion", flat=True))
        if emptied:
            queue.rewind(project, case.position)
            Member.objects.filter(pk=member.pk).update(holds=case, holds_since=timezone.now(), holds_drawn=False)
    return Undone(last, emptied)


def _rubric_read(criterion: Criterion, number: int | None) -> tuple[Rubric, bool]:
    """The version that was on screen, and whether the meaning has changed since."""
    if number is None or number == criterion.rubric.number:
        return criterion.rubric, False
    read, *later = criterion.rubrics.filter(number__gte=number).order_by("number") or [criterion.rubric]
    return read, any(version.changes_meaning for version in later)


def _case(member: Member, project: Project, key: int) -> Any:
    """The case, with whether this person has `seen` its answers and whether their labels are `set_aside`."""
    found: list[Any] = _by_key(project=project.pk, key=key, member=member.pk, rater=member.rater)
    if not found or found[0].pk > project.last_case or found[0].source_id == project.hidden_import:
        raise Refusal("no_such_case", _("This project has no such case. Reload the page."))
    return found[0]


def _own(member: int | Slot) -> QuerySet[HumanLabel]:
    # No member's label is imported, but the index by member is used only if the query says so.
    return HumanLabel.stored.filter(member=member, imported=False, adjudicated=False, superseded=None).order_by("-pk")


def _keyed() -> QuerySet[Case]:
    return Case.objects.filter(project=Slot("project"), key=Slot("key"))


_latest = Prepared(lambda: _own(Slot("member")).only("value", "rubric", "case", "created"))
_history = Prepared(lambda: HumanLabel.stored.filter(case=Subquery(_keyed().values("pk"))).order_by("pk"))
_criteria = Prepared(lambda: Criterion.objects.filter(project=Slot("project"), retired=False))
_rubrics = Prepared(
    lambda: Rubric.objects.filter(
        ~Exists(Rubric.objects.filter(criterion=OuterRef("criterion"), number__gt=OuterRef("number"))),
        criterion__project=Slot("project"),
    ).defer("created")
)
_by_key = Prepared(
    lambda: (
        _keyed()
        .only("project", "votes", "wanted", "position", "batch", "source")
        .annotate(
            seen=Exists(Exposure.objects.filter(case=OuterRef("pk"), member=Slot("member")))
            | Exists(Member.objects.filter(pk=Slot("member"), shown_through__gte=OuterRef("pk"))),
            set_aside=Exists(SetAside.objects.filter(project=Slot("project"), rater=Slot("rater"))),
        )
    )
)
