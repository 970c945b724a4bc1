"""The names under which people label, and setting a careless rater's labels aside."""

from itertools import chain, count, groupby
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from kappadesk.domain.reference import resolve
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import fold
from labeling import blindness, locking, log, queue, tally
from labeling.models import Criterion, Ending, HumanLabel, Member, Project
from labeling.models.cases import HumanLabels

# Leaves room for a suffix within the 150 characters of a rater's name.
_STEM = 130


class Effect(NamedTuple):
    """What setting a rater aside would do."""

    labels: int
    # Of their cases, those that nobody else on the team could label blind.
    stranded: int


def free_name(project: Project, username: str) -> str:
    """A name for a new member's labels that no other rater has, however it is spelt."""
    labelled = project.human_labels.values_list("rater", flat=True).distinct()
    taken = set(map(fold, chain(labelled, project.members.values_list("rater", flat=True))))
    stem = username[:_STEM]
    names = chain([username, f"{stem} (member)"], (f"{stem} (member {number})" for number in count(2)))
    return next(name for name in names if fold(name) not in taken)


def effect(project: Project, rater: str) -> Effect:
    votes = _votes(project, rater)
    cases = project.cases_among(votes.values("case"))
    return Effect(votes.count(), cases.filter(blindness.nobody_can_label(project, losing=rater)).count())


def set_aside(admin: Member, rater: str, reason: str) -> int:
    """Stop all this rater's labels from counting, and put their cases back in the queue. Gives how many.

    It is all of them or none, so that nobody can drop only those on which a judge disagrees. Rulings stay.
    """
    if not reason.strip():
        raise Refusal("no_reason", _("Say why these labels should not count. The log keeps the reason."))
    if rater == admin.rater:
        raise Refusal("own_labels", _("Only another admin can set your own labels aside."))
    locking.before_revising(admin.project)
    with locking.turn(admin.project) as project:
        if project.set_aside.filter(rater=rater).exists():
            raise Refusal("already_set_aside", _("The labels of {rater} are already set aside."), rater=rater)
        cases = list(_votes(project, rater).values_list("case", flat=True))
        if not cases:
            raise Refusal("no_labels", _("No label of {rater} counts, so there is none to set aside."), rater=rater)
        project.set_aside.create(rater=rater, reason=reason, actor=admin.name)
        _votes(project, rater).end(Ending.SET_ASIDE)
        tally.recount(project, cases)
        project.members.filter(rater=rater).update(holds=None)
        queue.rewind(project)
        log.record(project, admin.name, "labels_set_aside", rater=rater, labels=len(cases), reason=reason)
    return len(cases)


def bring_back(admin: Member, rater: str, reason: str) -> int:
    """Let the labels that were set aside count again, beside any given since. Gives how many."""
    if not reason.strip():
        raise Refusal("no_reason", _("Say why these labels should count again. The log keeps the reason."))
    locking.before_revising(admin.project)
    with locking.turn(admin.project) as project:
        if not project.set_aside.filter(rater=rater).delete()[0]:
            raise Refusal("not_set_aside", _("The labels of {rater} are not set aside."), rater=rater)
        waiting = HumanLabel.objects.filter(project=project, rater=rater, ending=Ending.SET_ASIDE)
        # A file may have brought a newer label of theirs meanwhile.
        newer = _votes(project, rater).filter(case=OuterRef("case"), criterion=OuterRef("criterion"))
        waiting.filter(Exists(newer)).update(ending=Ending.REPLACED)
        cases = list(waiting.values_list("case", flat=True))
        waiting.reinstate()
        tally.recount(project, cases)
        log.record(project, admin.name, "labels_brought_back", rater=rater, labels=len(cases), reason=reason)
    return len(cases)


def unconfirmed(criterion: Criterion) -> list[int]:
    """The cases whose reference is what it is only because a rater was set aside, as when that broke a tie.

    Whoever set them aside may have known which side a judge takes, so each waits for a ruling or a new person's label.
    """
    if not criterion.project.set_aside.exists():
        return []
    labels = criterion.human_labels.filter(project=criterion.project, blind=True)
    touched = labels.filter(case__in=labels.filter(ending=Ending.SET_ASIDE).values("case"))
    rows = touched.order_by("case").values_list(
        "case", "rater", "value", "adjudicated", "created", "superseded", "ending", named=True
    )
    return [case for case, own in groupby(rows, lambda row: row.case) if _was_moved(list(own))]


def _was_moved(labels: list[Any]) -> bool:
    standing = [label for label in labels if not label.superseded]
    aside = [label for label in labels if label.ending == Ending.SET_ASIDE]
    when = max(label.superseded for label in aside)
    earlier = {label.rater for label in labels if label.created <= when}
    if any(label.adjudicated or label.rater not in earlier for label in standing):
        return False
    now, before = (resolve([label.value for label in votes])[1] for votes in (standing, standing + aside))
    return now not in (None, before)


def _votes(project: Project, rater: str) -> HumanLabels:
    return HumanLabel.objects.filter(project=project, rater=rater, superseded=None, blind=True, adjudicated=False)
