"""Revising the rubric, and telling people what changed."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max, Q, QuerySet
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from labeling import blindness, differences, locking, log, queue, tally
from labeling.models import Case, Criterion, Ending, HumanLabel, Member, Rubric
from labeling.models.cases import NO_CONTENT, HumanLabels

_ALWAYS_AFFECTED = (UNKNOWN, NOT_APPLICABLE)


class Changes(NamedTuple):
    """From one version to a later one."""

    # The versions after the first, oldest first.
    versions: Sequence[Rubric]
    text: list[differences.Piece]
    # Only the labels that are new or defined differently, each with whether it is new.
    definitions: list[tuple[str, bool, list[differences.Piece]]]

    @property
    def of_meaning(self) -> bool:
        return any(version.changes_meaning for version in self.versions)


class Returned(NamedTuple):
    """The cases that a change of meaning would send back."""

    cases: int
    # Those that nobody on the team could label again: all have seen their answers, or there is no content to show.
    stranded: int


def changes(first: Rubric, *later: Rubric) -> Changes:
    before = dict(first.definitions)
    definitions = [
        (label, label not in before, differences.between(before.get(label, ""), definition))
        for label, definition in later[-1].definitions
        if before.get(label) != definition
    ]
    return Changes(later, differences.between(first.text, later[-1].text), definitions)


def news(member: Member, criterion: Criterion) -> Changes | None:
    """What has changed since the version under which this person last gave a label."""
    if criterion.rubric.number == 1:
        return None
    given = member.labels.filter(criterion=criterion, imported=False, adjudicated=False).order_by("-pk")
    read = given.values_list("rubric__number", flat=True).first()
    if read is None or read >= criterion.rubric.number:
        return None
    return changes(*criterion.rubrics.filter(number__gte=read).order_by("number"))


def meaning_changed(criterion: Criterion) -> datetime | None:
    """When the meaning last changed, if it ever did."""
    return criterion.rubrics.filter(changes_meaning=True).aggregate(last=Max("created"))["last"]


def would_return(criterion: Criterion, affected: Collection[str]) -> Returned:
    cases = _given(criterion, affected)
    stranded = blindness.nobody_can_label(criterion.project, afresh=True) | Q(body=NO_CONTENT)
    return Returned(cases.count(), cases.filter(stranded).count())


def _labels(criterion: Criterion) -> HumanLabels:
    return HumanLabel.objects.filter(project=criterion.project, criterion=criterion)


def _given(criterion: Criterion, affected: Collection[str]) -> QuerySet[Case]:
    standing = _labels(criterion).filter(superseded=None, value__in=[*affected, *_ALWAYS_AFFECTED])
    return criterion.project.cases_among(standing.values("case"))


def _send_back(criterion: Criterion, affected: Collection[str]) -> int:
    cases, labels = _given(criterion, affected), _labels(criterion)
    returned = list(cases.values_list("pk", flat=True))
    # Labels that are set aside are sent back too, so that bringing their rater back does not revive them.
    outdated = Q(value__in=[*affected, *_ALWAYS_AFFECTED]) | Q(case__in=cases)
    labels.filter(outdated, ending=Ending.SET_ASIDE).update(ending=Ending.SENT_BACK)
    labels.filter(case__in=cases).end(Ending.SENT_BACK)
    tally.recount(criterion.project, returned)
    queue.finish_begun(criterion.project)
    queue.rewind(criterion.project)
    return len(returned)


def revise(
    criterion: Criterion,
    author: str,
    text: str,
    definitions: Mapping[str, str],
    *,
    note: str = "",
    affected: Collection[str] | None = None,
    base: int | None = None,
) -> int:
    """Add a version, and say how many cases it sent back to the queue.

    `definitions` holds every label of the scale and may add some. `affected` is None for a clarification. For a change
    of meaning it names labels: a case that was given one of them, "can't tell" or "does not apply", loses all its
    labels on this criterion. `base` is the number of the version that was edited.
    """
    locking.before_revising(criterion.project)
    with locking.turn(criterion.project) as project:
        current = project.criteria.get(pk=criterion.pk)
        latest = current.rubric
        if base not in (None, latest.number):
            raise Refusal(
                "edited_meanwhile",
                _(
                    "Not saved: {author} saved version {number} while you were editing. "
                    "Read it in another tab, bring its changes in here, and save again."
                ),
                author=latest.author,
                number=latest.number,
            )
        labels = list(dict.fromkeys([*current.labels, *definitions]))
        defined = [[label, definitions.get(label, "")] for label in labels]
        if (text, defined) == (current.rubric.text, current.rubric.definitions):
            raise Refusal("unchanged", _("Nothing has changed, so there is no new version."))
        if labels != current.labels:
            Scale(tuple(labels)).check(kept=current.labels)
            if affected is None and current.labelled:
                sentence = _("A new label changes what the others mean. Save it as a change of meaning.")
                raise Refusal("new_label", sentence)
            project.criteria.filter(pk=current.pk).update(labels=labels)

        number = current.rubric.number + 1
        Rubric.objects.create(
            criterion=current,
            number=number,
            text=text,
            definitions=defined,
            changes_meaning=affected is not None,
            note=note,
            author=author,
        )
        returned = None if affected is None else _send_back(current, affected)
        log.record(project, author, "rubric_revised", criterion=current.name, number=number, returned=returned)
    return returned or 0
