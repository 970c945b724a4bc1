"""An undo's human labels. The import's own are deleted: marked as superseded, they would count as dropped out."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q

from labeling import rubrics
from labeling.models import Criterion, Ending, HumanLabel, Import
from server.transfer import bulk
from server.transfer.human_changes import slot
from server.transfer.mentions import Mentioned, criterion_mark


@dataclass
class HumanUndo:
    # The cases whose labels change.
    cases: set[int] = field(default_factory=set)
    # The rest are labels, by primary key.
    deleted: dict[int, int] = field(default_factory=dict)
    reinstated: list[int] = field(default_factory=list)
    # Those that would be reinstated but that their rater is set aside, by when that was done.
    set_aside: dict[datetime, list[int]] = field(default_factory=dict)
    # For each that passes to a later import: that import. For each that stays superseded: the import behind that.
    heirs: dict[int, int] = field(default_factory=dict)
    replaced_by: dict[int, int | None] = field(default_factory=dict)

    @property
    def counts(self) -> Counter[str]:
        return Counter(human=len(self.deleted), reinstated=len(self.reinstated), repeated=len(self.heirs))


def plan(criterion: Criterion, record: Import, later: dict[int, list[Mentioned]]) -> HumanUndo:
    undo, mark = HumanUndo(), criterion_mark(criterion)
    # For each slot whose label of this import does not simply go: the import that now decides it, if one does.
    taken: dict[tuple[Any, ...], int | None] = {}
    columns = ("pk", "case", "rater", "value", "blind", "adjudicated", "ending", "replaced_by")
    for pk, case, *label, ending, replaced_by in criterion.human_labels.filter(source=record).values_list(*columns):
        heir = (
            next((each.source for each in later[case] if label + mark in each.said.humans), None)
            if case in later
            else None
        )
        if heir:
            undo.heirs[pk] = heir
        else:
            undo.deleted[pk] = case
            undo.cases.add(case)
        if heir or ending not in ("", Ending.SET_ASIDE):
            taken[slot(case, label[0], *label[2:])] = heir or replaced_by

    replaced = criterion.human_labels.filter(replaced_by=record).values_list(
        "pk", "case", "rater", "blind", "adjudicated"
    )
    if not replaced:
        return undo
    for chunk in bulk.key_chunks({row[1] for row in replaced}):
        standing = HumanLabel.objects.filter(
            Q(superseded=None) | Q(ending=Ending.SET_ASIDE), case__in=chunk, criterion=criterion
        )
        for pk, source, case, rater, blind, ruling in standing.values_list(
            "pk", "source", "case", "rater", "blind", "adjudicated"
        ):
            if pk not in undo.deleted:
                taken.setdefault(slot(case, rater, blind, ruling), source)
    # A change of meaning might have sent a replaced label back, had it stood.
    meaning = rubrics.meaning_changed(criterion)
    outdated = meaning is not None and meaning > record.created
    aside = dict(criterion.project.set_aside.values_list("rater", "created"))
    for pk, case, rater, blind, ruling in replaced:
        place = slot(case, rater, blind, ruling)
        if outdated or place in taken:
            undo.replaced_by[pk] = taken.get(place)
        elif rater in aside and blind and not ruling:
            undo.set_aside.setdefault(aside[rater], []).append(pk)
            undo.replaced_by[pk] = None
        else:
            undo.reinstated.append(pk)
            undo.cases.add(case)
    return undo


def write(undo: HumanUndo, going: Container[int]) -> None:
    """The labels of the cases that are `going` go with those. Recount the rest of `undo.cases` afterwards."""
    bulk.delete(HumanLabel, [pk for pk, case in undo.deleted.items() if case not in going])
    for chunk in bulk.key_chunks(undo.reinstated):
        HumanLabel.objects.filter(pk__in=chunk).reinstate()
    for when, pks in undo.set_aside.items():
        for chunk in bulk.key_chunks(pks):
            HumanLabel.objects.filter(pk__in=chunk).update(ending=Ending.SET_ASIDE, superseded=when)
    bulk.update(HumanLabel, ("source_id",), [(source, pk) for pk, source in undo.heirs.items()])
    replaced_by = dict.fromkeys(undo.reinstated) | undo.replaced_by
    bulk.update(HumanLabel, ("replaced_by_id",), [(source, pk) for pk, source in replaced_by.items()])
