"""Which of a dataset's cases are new to a project, and what the dataset changes in the others."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils.translation import ngettext

from calibration.models import IMPORTED, JudgeLabel, Question, State, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.files.errors import listing
from kappadesk.study.rows import FIRST_BATCH, CaseRow, LabelRow
from kappadesk.study.table import Table
from labeling import many_rows
from labeling.models import Case, HumanLabel, Project
from server.transfer import bulk, properties
from server.transfer.mentions import Sayings
from server.transfer.properties import FIELD, SLICES, Properties

LOOKUP = 1000


@dataclass
class CaseChanges:
    # The dataset's truths by the case's name, as `Case.truths` holds them.
    truths: dict[str, Properties]
    new: Table[CaseRow]
    # The primary key of each of the dataset's cases that is stored, and what the dataset says of it.
    pks: dict[str, int] = field(default_factory=dict)
    said: Sayings = field(default_factory=Sayings)
    edits: properties.Edits = field(default_factory=properties.Edits)
    new_truths: int = 0
    # How many stored cases have another value overwritten: "content", "slices" or "truth".
    corrected: Counter[str] = field(default_factory=Counter)
    # Cases that had nothing to read and get something; cases that may change only while they have no label.
    filled: list[int] = field(default_factory=list)
    rewritten: list[int] = field(default_factory=list)
    resliced: list[int] = field(default_factory=list)
    # The names of cases whose truth the dataset contradicts, and of those that it puts in another batch.
    other_truth: list[str] = field(default_factory=list)
    other_batch: list[str] = field(default_factory=list)


def seen_fields(project: Project, shown: Iterable[str]) -> set[str]:
    """The properties that people or judges read."""
    asked = Version.objects.filter(judge__project=project).values_list("fields", flat=True)
    return {FIELD + name for names in (shown, *asked) for name in names}


def plan(
    project: Project, cases: Table[CaseRow], labels: Mapping[str, Table[LabelRow]], shown: list[str], replace: bool
) -> CaseChanges:
    """`labels` are by `Criterion.truth_key`."""
    changes = CaseChanges(_truths(labels), cases)
    if project.size:
        changes.edits = properties.Edits(_meet_stored(project, changes, seen_fields(project, shown), replace))
    if changes.pks:
        changes.new = cases.where(name not in changes.pks for name in cases.column("id"))
    changes.new_truths += sum(len(own) for name, own in changes.truths.items() if name not in changes.pks)
    return changes


def _meet_stored(project: Project, changes: CaseChanges, seen: set[str], replace: bool) -> Iterator[properties.Edit]:
    """Note in `changes` which of its cases are stored, and how they differ. Gives the edits that they need."""
    batches = dict(project.batches.values_list("pk", "name"))
    for chunk in _lookups(changes.new):
        # A file of labels alone needs only the cases' keys.
        described = any(any(case[1:]) or case.id in changes.truths for case in chunk)
        columns = properties.COLUMNS[0 if any(case.content for case in chunk) else 1 :] if described else ()
        found = project.cases.filter(name__in=[case.id for case in chunk])
        stored = {row[0]: row for row in found.values_list("name", "pk", "batch", *columns)}
        for case in chunk:
            if (row := stored.get(case.id)) is None:
                continue
            changes.pks[case.id] = row[1]
            if described and (given := properties.of_row(case, changes.truths.get(case.id, {}))):
                named = dict(zip(("name", "pk", "batch", *columns), row, strict=True))
                if edit := _compare(given, named, changes, seen, replace):
                    yield edit
            if case.batch and case.batch != batches.get(row[2], FIRST_BATCH):
                changes.other_batch.append(case.id)


def _lookups(cases: Iterable[CaseRow]) -> Iterator[list[CaseRow]]:
    """LOOKUP cases at a time, or fewer if they are long."""
    rows = iter(cases)
    while chunk := list(many_rows.Step(rows, LOOKUP, lambda case: len(properties.as_json(case.content)))):
        yield chunk


def _truths(labels: Mapping[str, Table[LabelRow]]) -> dict[str, Properties]:
    """Cases that have the same truths share one mapping of them."""
    found: dict[str, Properties] = {}
    shared = cache(lambda *truths: {key: [label, rater] for key, label, rater in truths})
    for key, own in labels.items():
        for name, label, rater in own.having(kind="truth", superseded=False).values("case_id", "label", "rater"):
            earlier = [(other, *truth) for other, truth in found[name].items()] if name in found else ()
            found[name] = shared(*earlier, (key, label, rater))
    return found


def _compare(
    given: Properties, row: dict[str, Any], changes: CaseChanges, seen: set[str], replace: bool
) -> properties.Edit | None:
    pk, old = row["pk"], properties.of_stored(row)
    changed = {name: value for name, value in given.items() if not properties.same(name, old.get(name), value)}
    repeated = [name for name in given if name not in changed]
    if not seen.intersection(changed):
        # Files often share a header, such as "score", and mean other things by it. The first one's value stays.
        changed = {name: value for name, value in changed.items() if not (name.startswith(FIELD) and name in old)}
    elif seen.intersection(old):
        changes.rewritten.append(pk)
        changes.corrected["content"] += 1
    else:
        changes.filled.append(pk)
    if any(name in changed and name in old for name in SLICES):
        changes.corrected["slices"] += 1
        if not replace:
            changes.resliced.append(pk)
    truths = list(filter(properties.is_truth, changed))
    changes.new_truths += sum(name not in old for name in truths)
    if any(name in old for name in truths):
        changes.corrected["truth"] += 1
        if not replace:
            changes.other_truth.append(row["name"])
    if repeated or not changed:
        changes.said.repeat(pk, "properties", *repeated)
    if not changed:
        return None
    changes.said.change(pk, {name: old.get(name) for name in changed})
    return properties.edit(pk, old | changed, changed, seen)


def _read_here() -> Q:
    """A filter for the cases whose content someone has read here to label it: a person, or a judge in a run."""
    at_the_desk = HumanLabel.objects.filter(case=OuterRef("pk"), imported=False)
    in_a_run = JudgeLabel.objects.filter(case=OuterRef("pk")).exclude(version__provider=IMPORTED)
    return Q(Exists(at_the_desk)) | Q(Exists(in_a_run)) | Q(pk__in=being_asked().values("case"))


def being_asked() -> QuerySet[Question]:
    """A run that is under way may have sent the content already."""
    return Question.objects.filter(run__state=State.RUNNING, cause="")


class SecondLook:
    """People and runs may label while an import is under way, so its `refusals` are asked for again.

    Make it just before the last turn, and it raises any. That leaves the turn only the cases that were read since.
    """

    def __init__(self, project: Project, changes: CaseChanges) -> None:
        self._changes = changes
        stores = project.human_labels.all(), JudgeLabel.stored.all()
        self._newer = [rows.filter(pk__gt=rows.aggregate(last=Max("pk", default=0))["last"]) for rows in stores]
        for refusal in refusals(changes):
            raise refusal

    def in_the_turn(self) -> None:
        changes = self._changes
        if changes.filled or changes.rewritten or changes.resliced:
            read = {pk for rows in (*self._newer, being_asked()) for pk in rows.values_list("case", flat=True)}
            names = ("filled", "rewritten", "resliced")
            among: Any = {name: [pk for pk in getattr(changes, name) if pk in read] for name in names}
            for refusal in refusals(dataclasses.replace(changes, **among)):
                raise refusal


def refusals(changes: CaseChanges) -> Iterator[Refusal]:
    """Content never changes under a label. Only labels that came from a file can be older than their case's text."""
    labelled = _read_here()
    for model in (HumanLabel, JudgeLabel):
        labelled |= Q(Exists(model.objects.filter(case=OuterRef("pk"))))
    if names := _names(changes.rewritten, labelled) + _names(changes.filled, _read_here()):
        sentence = ngettext(
            "The files change the content of {count:,} labelled case: {cases}. A case never changes under a label, "
            "so give it a new id, leave its content out, or undo the import that brought it.",
            "The files change the content of {count:,} labelled cases: {cases}. A case never changes under a label, "
            "so give them new ids, leave their content out, or undo the import that brought them.",
            len(names),
        )
        yield Refusal("content_differs", sentence, count=len(names), cases=listing(names, 5))
    if names := _names(changes.resliced, labelled):
        sentence = ngettext(
            "The files give {count:,} labelled case another typology, system, task or cluster: {cases}.",
            "The files give {count:,} labelled cases another typology, system, task or cluster: {cases}.",
            len(names),
        )
        yield Refusal("slices_differ", sentence, count=len(names), cases=listing(names, 5))
    if names := changes.other_truth:
        sentence = ngettext(
            "Conflicting duplicates: {count:,} case already has another truth: {cases}.",
            "Conflicting duplicates: {count:,} cases already have another truth: {cases}.",
            len(names),
        )
        yield Refusal("truth_differs", sentence, count=len(names), cases=listing(names, 5))


def _names(pks: list[int], which: Q) -> list[str]:
    chunks = (Case.objects.filter(which, pk__in=chunk) for chunk in bulk.key_chunks(pks))
    return sorted(name for chunk in chunks for name in chunk.values_list("name", flat=True))
