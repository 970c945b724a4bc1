"""A project’s criteria: finding one by name, and adding, renaming, ordering and retiring them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale, fold, says_not_applicable, seen
from labeling import blindness, locking, log, many_rows, queue, tally
from labeling.models import Case, Criterion, Project, Rubric
from labeling.models.cases import NO_CONTENT

MOST = 20
MAX_NAME_LENGTH = 120
# What a project’s first criterion is called, if it still has no name when it gets company.
FIRST_NAME = "overall"


class Drawn(NamedTuple):
    """The cases on which a new criterion would be asked first."""

    cases: int
    # Those whose answers everyone on the team has been shown, or that have no content.
    stranded: int


def named(project: Project, name: str | None = None) -> Criterion:
    """The criterion of this name, retired or not. With no name, the only one that is asked. Else raise Refusal."""
    if not name and len(project.asked) == 1:
        return project.asked[0]
    if name and (found := find(project, name)):
        return found
    names = ", ".join(f"“{criterion.name}”" for criterion in project.asked)
    if not name:
        raise Refusal("criterion_needed", _("This project has several criteria. Name one of {names}."), names=names)
    if not project.asked[0].name:
        sentence = _("There is no criterion “{name}”. This project has only one, which needs no name.")
        raise Refusal("no_such_criterion", sentence, name=name[:MAX_NAME_LENGTH])
    sentence = _("There is no criterion “{name}”. This project has {names}.")
    raise Refusal("no_such_criterion", sentence, name=name[:MAX_NAME_LENGTH], names=names)


def find(project: Project, name: str) -> Criterion | None:
    """The criterion of this name in any letter case, retired or not."""
    asked = next((one for one in project.asked if fold(one.name) == fold(name)), None)
    return asked or next((one for one in project.criteria.all() if fold(one.name) == fold(name)), None)


def drawn(project: Project) -> Drawn:
    cases = tally.sampled(project)
    stranded = blindness.nobody_can_label(project, afresh=True) | Q(body=NO_CONTENT)
    return Drawn(cases.count(), cases.filter(stranded).count())


def add(
    project: Project,
    name: str,
    scale: Scale,
    actor: str,
    *,
    text: str = "",
    definitions: Mapping[str, str] | None = None,
    may_not_apply: bool = False,
    first_name: str = FIRST_NAME,
) -> Criterion:
    """Ask one more question of every case, first of those already drawn. A nameless criterion gets `first_name`."""
    scale.check()
    with locking.turn(project) as current:
        _check_room(current)
        if nameless := current.criteria.filter(name="").first():
            rename(nameless, first_name, actor)
        name = _free_name(current, name)
        criterion = create(current, name, scale, actor, text=text, definitions=definitions, may_not_apply=may_not_apply)
        log.record(current, actor, "criterion_added", name=name)
        queue.call_for_requeue(current)
    locking.afterwards(partial(requeue, project))
    vars(project).pop("asked", None)
    criterion.project = project
    return criterion


def create(
    project: Project,
    name: str,
    scale: Scale,
    author: str,
    *,
    text: str = "",
    definitions: Mapping[str, str] | None = None,
    may_not_apply: bool = False,
    key: int | None = None,
) -> Criterion:
    """The rows of a criterion and its first rubric, after the project’s others. `key` is one that was reserved."""
    if may_not_apply:
        _check_no_twin(scale)
    number = 1 + max(project.criteria.values_list("number", flat=True), default=0)
    criterion = project.criteria.create(
        pk=key,
        name=name,
        number=number,
        position=number,
        labels=list(scale.labels),
        ordinal=scale.ordinal,
        may_not_apply=may_not_apply,
    )
    defined = [[label, (definitions or {}).get(label, "")] for label in scale.labels]
    Rubric.objects.create(criterion=criterion, number=1, text=text, definitions=defined, author=author)
    return criterion


def rename(criterion: Criterion, name: str, actor: str) -> None:
    with locking.turn(criterion.project) as current:
        old, name = current.criteria.get(pk=criterion.pk).name, _free_name(current, name, but=criterion)
        if name != old:
            current.criteria.filter(pk=criterion.pk).update(name=name)
            log.record(current, actor, "criterion_renamed", old=old, name=name)
    criterion.name = name
    vars(criterion.project).pop("asked", None)


def name_the_first(project: Project, actor: str) -> None:
    """Only a criterion that is asked alone may have no name. Call it within the turn that gives it company."""
    if nameless := project.criteria.filter(name="").first():
        rename(nameless, FIRST_NAME + f" {nameless.number}" * bool(find(project, FIRST_NAME)), actor)


def allow_not_applicable(criterion: Criterion, allowed: bool, actor: str) -> None:
    """Offer “does not apply”, or stop. Answers that were given while it was offered stand."""
    if allowed:
        _check_no_twin(criterion.scale)
    with locking.turn(criterion.project) as current:
        if current.criteria.filter(pk=criterion.pk).exclude(may_not_apply=allowed).update(may_not_apply=allowed):
            action = "not_applicable_on" if allowed else "not_applicable_off"
            log.record(current, actor, action, name=criterion.name)
    criterion.may_not_apply = allowed
    vars(criterion.project).pop("asked", None)


def move(criterion: Criterion, place: int, actor: str) -> None:
    """Ask it at this place among those that are asked, counted from 0."""
    with locking.turn(criterion.project) as current:
        order = [one for one in current.asked if one != criterion]
        order.insert(max(place, 0), criterion)
        if criterion in current.asked and order != current.asked:
            for one, position in zip(order, [one.position for one in current.asked], strict=True):
                current.criteria.filter(pk=one.pk).update(position=position)
            log.record(current, actor, "criteria_ordered", names=[one.name for one in order])
    vars(criterion.project).pop("asked", None)


def retire(criterion: Criterion, actor: str) -> None:
    """Stop asking it. Its labels, judges and frozen reports stay."""
    _set_retired(criterion, True, actor)


def bring_back(criterion: Criterion, actor: str) -> None:
    """Ask it again, first of the cases that were drawn meanwhile."""
    _set_retired(criterion, False, actor)


def _set_retired(criterion: Criterion, retired: bool, actor: str) -> None:
    locking.before_revising(criterion.project)
    with locking.turn(criterion.project) as current:
        if retired == (criterion not in current.asked):
            return
        if not retired:
            _check_room(current)
            name_the_first(current, actor)
        elif len(current.asked) == 1:
            raise Refusal("last_criterion", _("A project asks at least one question. Add another criterion first."))
        current.criteria.filter(pk=criterion.pk).update(retired=retired)
        log.record(current, actor, "criterion_retired" if retired else "criterion_brought_back", name=criterion.name)
        queue.call_for_requeue(current)
    locking.afterwards(partial(requeue, criterion.project))
    criterion.retired = retired
    vars(criterion.project).pop("asked", None)


def requeue(project: Project) -> None:
    """Bring the cases in line with the criteria and the overlap, in short turns, if that is called for."""
    found = Project.objects.filter(pk=project.pk, requeues__gt=0).first()
    if found is None:
        return

    def change(current: Project, pks: Sequence[int]) -> None:
        cases = Case.objects.filter(pk__in=many_rows.keys(pks))
        tally.set_fewest(current, cases)
        queue.finish_begun(current, cases)
        queue.rewind(current)

    behind = tally.labelled(found).filter(~Q(votes=tally.fewest(found)) | queue.MAY_BE_BEGUN)
    many_rows.in_turns(behind, lambda: locking.turn(found), change)
    many_rows.in_turns(
        found.cases.exclude(wanted=queue.Overlap.of(found).of_each_case()),
        lambda: locking.turn(found),
        lambda current, pks: queue.set_wanted(current, Case.objects.filter(pk__in=many_rows.keys(pks))),
    )
    with locking.turn(found) as current:
        Project.objects.filter(pk=found.pk, requeues=found.requeues).update(requeues=0)
        queue.rewind(current)


def _check_room(project: Project) -> None:
    if project.criteria.filter(retired=False).count() >= MOST:
        raise Refusal("too_many_criteria", _("A project asks at most {most} criteria. Retire one first."), most=MOST)


def _check_no_twin(scale: Scale) -> None:
    for label in filter(says_not_applicable, scale.labels):
        sentence = _("The scale has the label “{label}”, so it cannot also allow “does not apply”.")
        raise Refusal("label_reserved", sentence, label=label)


def _free_name(project: Project, name: str, but: Criterion | None = None) -> str:
    name = seen(name)
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        sentence = _("A criterion’s name is one line of 1 to {most} characters.")
        raise Refusal("criterion_name", sentence, most=MAX_NAME_LENGTH)
    for other in project.criteria.all():
        if other != but and fold(other.name) == fold(name):
            taken = _("There is already a criterion called “{name}”. Choose another name.")
            retired = _("A retired criterion is called “{name}”. Bring it back, or choose another name.")
            raise Refusal("criterion_name_taken", retired if other.retired else taken, name=other.name)
    return name
