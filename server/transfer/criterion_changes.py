"""Which of a project's criteria a dataset's labels belong to, which ones it adds, and how an undo takes those back.

A criterion is vacant while nobody has worked on it. If it also has no name, or is retired, files may take it over.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, Scale, fold
from kappadesk.files import CriterionLabels, Dataset, FileError
from kappadesk.files.errors import quote
from labeling import criteria, log, queue
from labeling.models import Criterion, Import, Project
from reports.models import UndoneReference, UndoneTry


@dataclass
class Target:
    given: CriterionLabels
    # As it will be. One that is yet to be stored has the key 0, so that it can be asked for its labels and judges.
    criterion: Criterion
    # Whether the import makes it, or takes it over.
    new: bool = False


def name_of(criterion: Criterion) -> str:
    """What files call it. One that has no name answers to the name that it would get, unless it is vacant."""
    return criterion.name or ("" if is_vacant(criterion) else criteria.FIRST_NAME)


def is_vacant(criterion: Criterion) -> bool:
    return not (has_rubric(criterion) or _has_labels(criterion))


def _has_labels(criterion: Criterion) -> bool:
    if criterion.human_labels.exists() or criterion.judges.exists():
        return True
    # Truths have no index. Only imports bring them, so the log can spare a search of every case.
    imports = criterion.project.events.filter(action="imported")
    may_have_truths = imports.filter(Q(values__truth__gt=0) | ~Q(values__has_key="truth")).exists()
    return may_have_truths and criterion.project.cases.filter(truths__has_key=criterion.truth_key).exists()


def has_rubric(criterion: Criterion) -> bool:
    return any(one.text or any(dict(one.definitions).values()) for one in criterion.rubrics.all())


def may_not_apply(given: CriterionLabels) -> bool:
    return bool(given.labels.having(label=NOT_APPLICABLE, kind="human"))


def check_scale(given: CriterionLabels) -> None:
    if len(given.scale.labels) < 2:
        sentence = _("The files hold too few different labels to tell the scale. Give it.")
        error = FileError("scale_unknown", sentence, flags="--scale pass,fail")
        raise error.about(given.name) if given.name else error
    given.scale.check(kept=given.scale.labels if given.scale_exported else ())


def plan(project: Project, dataset: Dataset) -> list[Target]:
    """Raises Refusal if some labels can have no criterion."""
    stored = list(project.criteria.all())
    by_name = {fold(name_of(one)): one for one in stored}
    blank = _to_take_over(project.asked[0], dataset)
    number = project.criteria.aggregate(last=Max("number"))["last"]
    targets = []
    for given in dataset.criteria:
        if not given.name:
            targets.append(Target(given, criteria.named(project) if given.labels else project.asked[0]))
            continue
        found = by_name.get(fold(given.name))
        if found and not found.retired:
            targets.append(Target(given, found))
            continue
        if found and not is_vacant(found):
            sentence = _("The criterion {name} is retired. Bring it back in Settings first.")
            raise Refusal("criterion_retired", sentence, name=quote(found.name))
        if not found and blank:
            given = _on_scale(given, blank.scale)
            found, blank = blank, None
        check_scale(given)
        if not found:
            number += 1
            found = Criterion(pk=0, project=project, number=number)
        found.name, found.labels, found.ordinal = given.name, list(given.scale.labels), given.scale.ordinal
        found.may_not_apply |= may_not_apply(given)
        targets.append(Target(given, found, new=True))
    if (count := len({one.number for one in (*project.asked, *(each.criterion for each in targets))})) > criteria.MOST:
        sentence = _("The project would ask {count} criteria; the limit is {most}. Leave some out, or retire some.")
        flags = "--criterion NAME, --skip-criterion NAME"
        raise FileError("too_many_criteria", sentence, flags=flags, count=count, most=criteria.MOST)
    return targets


def _to_take_over(first: Criterion, dataset: Dataset) -> Criterion | None:
    """The project's nameless criterion, if it has no label yet. Its rubric is only for files of one, on its scale."""
    names = {fold(given.name) for given in dataset.criteria}
    if first.name or names & {"", name_of(first)} or _has_labels(first):
        return None
    fits = len(names) == 1 and _on_scale(dataset.only, first.scale).scale == first.scale
    return first if fits or not has_rubric(first) else None


def _on_scale(given: CriterionLabels, scale: Scale) -> CriterionLabels:
    """The labels on the scale that the project was made with, if they fit it: they may not use all of it."""
    matched = [scale.match(label) for label in given.scale.labels]
    in_order = not scale.ordinal or matched == [label for label in scale.labels if label in matched]
    alike = len(matched) < 2 or (given.scale.ordinal == scale.ordinal and in_order)
    if given.scale_exported or not (all(matched) and alike):
        return given
    spelt = {text: scale.match(text) or text for text in given.labels.distinct("label")}
    return replace(
        given, scale=scale, labels=given.labels.replacing(label=list(map(spelt.get, given.labels.column("label"))))
    )


def refusals(targets: list[Target]) -> Iterator[Refusal]:
    for target in targets:
        # An export may hold such answers from when they were allowed.
        allowed = target.criterion.may_not_apply or target.given.scale_exported
        if not allowed and target.given.labels.having(label=NOT_APPLICABLE, kind="human", superseded=False):
            sentence = _("Some labels say “does not apply”. Allow that answer in Settings, or map it.")
            error = FileError("not_applicable_off", sentence, flags="--map SPELLING=LABEL")
            yield error.about(target.criterion.name) if target.criterion.name else error


def notes(project: Project, targets: list[Target]) -> Iterator[str]:
    for target in targets:
        if target.new:
            sentence = _("{name} is a new criterion, on the scale {scale}.")
            yield sentence.format(name=quote(target.criterion.name), scale=spelt_out(target.criterion.scale))
    first = project.asked[0]
    if name_of(first) != first.name and {each.criterion.pk == first.pk for each in targets if each.new} == {False}:
        sentence = _("The project’s first criterion had no name, so it is called {name}. Rename it in Settings.")
        yield sentence.format(name=quote(criteria.FIRST_NAME))


def spelt_out(scale: Scale) -> str:
    return (" < " if scale.ordinal else ", ").join(scale.labels)


def write(project: Project, targets: list[Target], record: Import) -> None:
    """Call it within the project's turn, before the labels are written."""
    new = sorted((each.criterion for each in targets if each.new), key=lambda criterion: criterion._state.adding)
    nameless = project.criteria.filter(name="").first()
    if nameless and new:
        record.mapping["nameless_criterion"] = {"labels": nameless.labels, "ordinal": nameless.ordinal}
        if nameless not in new:
            criteria.name_the_first(project, record.actor)
            # Files that only bring retired criteria back leave it with nothing to ask.
            if is_vacant(nameless) and all(each.given.name for each in targets):
                project.criteria.filter(pk=nameless.pk).update(retired=True)
    for wanted in new:
        if stored := project.criteria.filter(pk=wanted.pk).first():
            if _has_labels(stored) or (stored.name and not stored.retired):
                raise _changed_meanwhile()
            criteria.rename(stored, wanted.name, record.actor)
            _set_scale(stored, labels=wanted.labels, ordinal=wanted.ordinal, may_not_apply=wanted.may_not_apply)
        else:
            if criteria.find(project, wanted.name):
                raise _changed_meanwhile()
            stored = criteria.create(
                project, wanted.name, wanted.scale, record.actor, may_not_apply=wanted.may_not_apply, key=wanted.pk
            )
            # The staged cases hold their truths under its number.
            if stored.number != wanted.number:
                raise _changed_meanwhile()
        if stored != nameless:
            log.record(project, record.actor, "criterion_added", name=wanted.name)
    if new:
        project.criteria.filter(pk__in=[one.pk for one in new]).update(retired=False)
        record.mapping["criteria"] = [one.number for one in new]
        queue.call_for_requeue(project)


def _changed_meanwhile() -> Refusal:
    return Refusal("stored_meanwhile", _("The project’s criteria changed meanwhile, so nothing was stored. Try again."))


def _set_scale(criterion: Criterion, **scale: Any) -> None:
    """Only for one that has no label."""
    # An undone reference that is off the new scale was no answer to this question.
    undone(UndoneReference, criterion).exclude(reference__in=["", *scale["labels"]]).delete()
    Criterion.objects.filter(pk=criterion.pk).update(**scale)
    if scale["labels"] != criterion.labels:
        criterion.rubrics.update(definitions=[[label, ""] for label in scale["labels"]])


def undone(model: type[UndoneTry | UndoneReference], criterion: Criterion) -> QuerySet[Any]:
    return model.objects.filter(source__project=criterion.project_id, criterion=criterion.number)


def _has_history(criterion: Criterion) -> bool:
    """What was tried on it, and then undone, must still count if it comes back."""
    return undone(UndoneTry, criterion).exists() or undone(UndoneReference, criterion).exists()


def take_back(project: Project, record: Import, going: list[Criterion], actor: str) -> None:
    """Remove the criteria that an undo has left vacant. Call it within the project's turn."""
    if not going:
        return
    before = record.mapping.get("nameless_criterion")
    # A project always asks one.
    kept = [one for one in project.asked if one not in going] or [min(going, key=lambda one: one.number)]
    for criterion in (one for one in going if one not in kept):
        log.record(project, actor, "criterion_retired", name=criterion.name)
        if _has_history(criterion) or project.frozen_reports.exists():
            project.criteria.filter(pk=criterion.pk).update(retired=True)
        else:
            project.criteria.filter(pk=criterion.pk).delete()
    if len(kept) == 1 and (kept[0] in going or (before and kept[0].name == criteria.FIRST_NAME)):
        project.criteria.filter(pk=kept[0].pk).update(name="")
        if before and kept[0] in going and not _has_history(kept[0]):
            _set_scale(kept[0], **before)
    queue.call_for_requeue(project)
