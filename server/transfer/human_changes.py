"""Which of a dataset's human labels are new to a project, and which stored ones they replace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import F, Max, Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.reference import resolve
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import fold
from kappadesk.files.errors import listing, quote
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Table
from labeling import rubrics, tally
from labeling.many_rows import keys
from labeling.models import Criterion, Ending, HumanLabel, Import, Project
from server.transfer import bulk
from server.transfer.case_changes import CaseChanges
from server.transfer.mentions import criterion_mark

COLUMNS = ("case_id", "rater", "value", "note", "blind", "adjudicated", "simulated", "created", "superseded")
_SLOT = ("case", "rater", "blind", "adjudicated")


@dataclass
class HumanChanges:
    # The dataset's labels under the project's spelling of each name, and those of them that it lacks.
    given: Table[LabelRow]
    new: Table[LabelRow]
    # Those that contradict a label which may not be replaced: an imported one, or one that was given here.
    clashes: list[LabelRow] = field(default_factory=list)
    desk_clashes: list[LabelRow] = field(default_factory=list)
    # Each stored label that the files replace or withdraw, by primary key.
    replaced: dict[int, "StandingLabel"] = field(default_factory=dict)
    # The criterion's last label when this was planned.
    last_label: int = 0


class StandingLabel(NamedTuple):
    pk: int
    case: int
    rater: str
    value: str
    imported: bool


class ImportDecision(Enum):
    ADD = auto()
    REPEAT = auto()
    REPLACE = auto()
    CLASH = auto()


def slot(case: Any, rater: str, blind: bool, adjudicated: bool) -> tuple[Any, ...]:
    """At most one label stands in each slot: a case has one ruling, and a person one blind and one later label."""
    return (case,) if adjudicated else (case, rater, blind)


def decide(
    label: LabelRow, standing: StandingLabel | None, stored_before: bool, disowned: bool, replace: bool
) -> ImportDecision:
    """`standing` is the label now in its slot, and `stored_before` whether the case has ever had this very label.

    It is `disowned` if it was a file that ended it, and so another file may give it back.
    """
    if standing is None and disowned and not label.superseded:
        return ImportDecision.ADD if replace else ImportDecision.CLASH
    if standing is None or label.superseded:
        # A label that was imported once, and has since been sent back or set aside, does not return.
        return ImportDecision.REPEAT if stored_before else ImportDecision.ADD
    if standing.value == label.label:
        return ImportDecision.REPEAT
    if standing.imported:
        return ImportDecision.REPLACE if replace else ImportDecision.CLASH
    # An old export holds what a person said here before they changed it.
    return ImportDecision.REPEAT if stored_before else ImportDecision.CLASH


def plan(criterion: Criterion, labels: Table[LabelRow], cases: CaseChanges, replace: bool) -> HumanChanges:
    if not labels:
        return HumanChanges(labels, labels)
    labels = _respelt(criterion.project, labels)
    changes = HumanChanges(labels, labels)
    changes.last_label = criterion.human_labels.aggregate(last=Max("pk", default=0))["last"]
    history: Counter[tuple[Any, ...]] = Counter()
    standing: dict[tuple[Any, ...], StandingLabel] = {}
    columns = ("pk", "case", "rater", "value", "imported", "blind", "adjudicated", "superseded", "replaced_by")
    labelled, disowned, meaning = set(), set(), rubrics.meaning_changed(criterion)
    for chunk in bulk.key_chunks(cases.pks.values() if changes.last_label else ()):
        found = HumanLabel.objects.filter(case__in=chunk, criterion=criterion.pk).values_list(*columns)
        for *row, blind, adjudicated, superseded, replaced_by in found:
            stored = StandingLabel(*row)
            labelled.add(stored.case)
            key = (stored.case, stored.rater, stored.value, blind, adjudicated)
            history[key] += 1
            if superseded is None:
                standing[slot(stored.case, stored.rater, blind, adjudicated)] = stored
            elif replaced_by and (meaning is None or meaning < superseded):
                disowned.add(key)

    is_new = bytearray([True]) * len(labels)
    for place, label in enumerate(labels if labelled else ()):
        if (case := cases.pks.get(label.case_id)) not in labelled:
            continue
        key = (case, label.rater, label.label, label.blind, label.adjudicated)
        held = standing.get(slot(case, label.rater, label.blind, label.adjudicated))
        decision = decide(label, held, history[key] > 0, key in disowned, replace)
        is_new[place] = decision in (ImportDecision.ADD, ImportDecision.REPLACE)
        if decision is ImportDecision.REPEAT:
            history[key] -= 1
            cases.said.repeat(case, "humans", (*key[1:], *criterion_mark(criterion)))
        elif decision is ImportDecision.CLASH:
            (changes.desk_clashes if held and not held.imported else changes.clashes).append(label)
        elif held and decision is ImportDecision.REPLACE:
            changes.replaced[held.pk] = held
    changes.new = labels.where(is_new)
    for label, held in _disowned(changes.given, cases.pks, standing):
        if replace:
            changes.replaced[held.pk] = held
        else:
            changes.clashes.append(label)
    return changes


def _respelt(project: Project, labels: Table[LabelRow]) -> Table[LabelRow]:
    """ "Ana" in a file is the project's "ana"."""
    stored = project.human_labels.values_list("rater", flat=True).distinct()
    raters = {*project.members.values_list("rater", flat=True), *stored}
    known = {fold(rater): rater for rater in sorted(raters)}
    renamed = {name: known[fold(name)] for name in labels.distinct("rater") - raters if fold(name) in known}
    if not renamed:
        return labels
    return labels.replacing(rater=[renamed.get(rater, rater) for rater in labels.column("rater")])


def _disowned(
    labels: Table[LabelRow], pks: dict[str, int], standing: dict[tuple[Any, ...], StandingLabel]
) -> Iterator[tuple[LabelRow, StandingLabel]]:
    """Imported labels that count here, of which the files say that they were withdrawn, or not blind after all."""
    if not standing:
        return
    upheld = {slot(x.case_id, x.rater, x.blind, x.adjudicated) for x in labels if not x.superseded}
    for label in labels:
        if label.superseded or not label.blind:
            place = (label.rater, label.blind or not label.superseded, label.adjudicated)
            held = standing.get(slot(pks.get(label.case_id), *place))
            if held and held.imported and held.value == label.label and slot(label.case_id, *place) not in upheld:
                yield label, held


def refusals(project: Project, changes: HumanChanges) -> Iterator[Refusal]:
    rulings = Counter(changes.given.having(adjudicated=True, superseded=False).column("case_id"))
    if twice := [case_id for case_id, number in rulings.items() if number > 1]:
        sentence = _("Conflicting duplicates: a case has one ruling, but these have more: {cases}. Keep one.")
        yield Refusal("two_rulings", sentence, cases=listing(twice, 5))
    if clashes := changes.desk_clashes:
        sentence = ngettext(
            "Conflicting duplicates: the files contradict {count:,} label that was given here, that of {rater} for "
            "case {case}. Such a label always stands, so leave it out.",
            "Conflicting duplicates: the files contradict {count:,} labels that were given here, first that of "
            "{rater} for case {case}. Such a label always stands, so leave them out.",
            len(clashes),
        )
        yield _clash("desk_label_differs", sentence, clashes)
    if clashes := changes.clashes:
        sentence = ngettext(
            "Conflicting duplicates: the files differ from an earlier import on {count:,} human label, that of "
            "{rater} for case {case}.",
            "Conflicting duplicates: the files differ from an earlier import on {count:,} human labels, first that "
            "of {rater} for case {case}.",
            len(clashes),
        )
        yield _clash("human_label_differs", sentence, clashes)
    yield from set_aside(project, changes)


def set_aside(project: Project, changes: HumanChanges) -> Iterator[Refusal]:
    """Ask again within the project's turn: setting a rater aside ends none of their hidden labels."""
    if changes.new and (aside := set(project.set_aside.values_list("rater", flat=True))):
        for rater in aside & changes.new.having(superseded=False).distinct("rater"):
            sentence = _("The labels of {rater} are set aside. Leave the new ones out, or bring that rater back first.")
            yield Refusal("rater_set_aside", sentence, rater=quote(rater))


def _clash(code: str, sentence: str, labels: list[LabelRow]) -> Refusal:
    return Refusal(code, sentence, count=len(labels), rater=quote(labels[0].rater), case=quote(labels[0].case_id))


def tallies(labels: Table[LabelRow]) -> dict[str, tuple[int, int]]:
    """The votes and the status that these labels give each case, if it has no others."""
    values: dict[str, list[str]] = defaultdict(list)
    rulings = {x.case_id: (x.label, x.blind) for x in labels if x.adjudicated and not x.superseded}
    for label in labels:
        if label.blind and not (label.superseded or label.adjudicated):
            values[label.case_id].append(label.label)
    known: dict[tuple[Any, ...], tuple[int, int]] = {}
    found = {}
    for case_id in (*values, *rulings):
        own, (ruling, blind) = values.get(case_id, []), rulings.get(case_id, (None, True))
        if (key := (ruling, blind, *own)) not in known:
            known[key] = len(own), resolve(own, ruling, blind=blind)[0].value
        found[case_id] = known[key]
    return found


def rows(labels: Table[LabelRow], pks: dict[str, int], now: datetime) -> Iterator[tuple[Any, ...]]:
    """New labels as values for COLUMNS. Those with no time share one, so that the file's order means nothing."""
    adapt = connection.ops.adapt_datetimefield_value
    times = {at: adapt(datetime.fromisoformat(at) if at else now) for at in {"", *labels.distinct("given_at")}}
    return (
        (
            pks[new.case_id],
            new.rater,
            new.label,
            new.reason,
            new.blind,
            new.adjudicated,
            new.simulated,
            times[new.given_at],
            times[""] if new.superseded else None,
        )
        for new in labels
    )


def given_meanwhile(criterion: Criterion, changes: HumanChanges, pks: Mapping[str, int]) -> bool:
    """Whether a label that was given here since the plan stands in the slot of a new one. `pks` are the cases'."""
    since = criterion.human_labels.filter(pk__gt=changes.last_label, imported=False, superseded=None)
    since = since.filter(Q(rater__in=changes.new.distinct("rater")) | Q(adjudicated=True))
    taken = {slot(*each) for each in since.values_list(*_SLOT)} if changes.new else set()
    return bool(taken) and any(
        slot(pks[new.case_id], new.rater, new.blind, new.adjudicated) in taken and not new.superseded
        for new in changes.new
    )


def write(project: Project, record: Import, case_pks: list[int], ending: list[int], new: list[list[Any]]) -> None:
    """End these labels of these cases and store the new: each a criterion's key, and then values for COLUMNS.

    Call it within the project's turn.
    """
    replaced = HumanLabel.stored.filter(pk__in=keys(ending))
    replaced.filter(superseded=None).update(replaced_by=record)
    replaced.end(Ending.REPLACED, record.created)
    standing = HumanLabel.stored.filter(case__in=keys(case_pks), superseded=None).values_list("criterion", *_SLOT)
    taken = {(criterion, *slot(*rest)) for criterion, *rest in standing}

    def placed(row: list[Any]) -> tuple[Any, ...]:
        # The import is complete and cannot be refused, so a label that has come back into its slot keeps that.
        criterion, case, rater, _value, _note, blind, adjudicated, _simulated, created, superseded = row
        if not superseded and (criterion, *slot(case, rater, blind, adjudicated)) in taken:
            return *row[:-1], created, Ending.SURPLUS.value
        return *row, ""

    owners = {"project_id": project.pk, "source_id": record.pk}
    bulk.insert(HumanLabel, ("criterion_id", *COLUMNS, "ending"), map(placed, new), imported=True, **owners)
    tally.recount(project, case_pks)


def gain(criterion: Criterion, statuses: Iterable[int]) -> None:
    """Add these newly labelled cases to its progress."""
    if gained := sum(map(tally.WITH_A_VOTE.__contains__, statuses)):
        Criterion.objects.filter(pk=criterion.pk).update(labelled=F("labelled") + gained)
