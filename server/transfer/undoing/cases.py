"""An undo's cases: which go, which stay and why, and what the others get back."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef

from calibration import states
from calibration.models import IMPORTED, JudgeLabel, Version
from labeling import tally
from labeling.models import Case, Exposure, HumanLabel, Import, Mention, Project
from reports.cases import index
from server.transfer import bulk, case_changes, mentions, past_answers, past_exposures, properties
from server.transfer.case_changes import LOOKUP
from server.transfer.mentions import Mentioned
from server.transfer.properties import FIELD, Properties


@dataclass
class CaseUndo:
    # The names of the cases that go, by primary key; and for each that passes to a later import, that import.
    deleted: dict[int, str] = field(default_factory=dict)
    heirs: dict[int, int] = field(default_factory=dict)
    # Those of the cases that go which a run has answered.
    asked: set[int] = field(default_factory=set)
    edits: properties.Edits = field(default_factory=properties.Edits)
    # Later imports' mentions that take over an earlier value, by primary key.
    amended: dict[int, mentions.Said] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    # How many truths go, by `Criterion.truth_key`.
    truths: Counter[str] = field(default_factory=Counter)


def plan(project: Project, record: Import, later: dict[int, list[Mentioned]]) -> CaseUndo:
    undo, seen = CaseUndo(), case_changes.seen_fields(project, project.fields)
    changed = {pk: said.before for pk, said in mentions.of(record).items() if said.before}
    brought, needed = project.cases.filter(source=record), _needed(project, record)
    heirs, staying = _heirs(project, record, later), set(changed)
    # Most cases simply go, and their content need not be read.
    for pk, name, truths in brought.values_list("pk", "name", "truths"):
        if pk in heirs or pk in needed:
            staying.add(pk)
        else:
            undo.deleted[pk] = name
            undo.counts["truth"] += len(truths)
            undo.truths.update(list(truths))
    undo.counts["cases"] = len(undo.deleted)
    undo.asked = past_answers.cases_of(project) & undo.deleted.keys()
    undo.counts["asked"] = len(undo.asked)
    for chunk in bulk.key_chunks(sorted(staying - undo.deleted.keys())):
        found = Case.objects.filter(pk__in=chunk)
        read = set(found.filter(case_changes.read_here()).values_list("pk", flat=True))
        for row in found.values("pk", "source", *properties.COLUMNS):
            pk, after = row["pk"], later.get(row["pk"], [])
            own, heir = row["source"] == record.pk, heirs.get(pk)
            now = properties.of_stored(row)
            before = dict.fromkeys(_as_it_came(now, after)) if own else changed[pk]
            if own and pk in needed:
                # People's labels stay with what they read, and with the cluster that says how much they count for.
                before = {name: None for name in before if properties.is_truth(name)}
                undo.counts[needed[pk]] += heir is None
            elif pk in read or pk in needed:
                undo.counts["read"] += any(name in seen and not _restated(name, after) for name in before)
                before = {name: value for name, value in before.items() if name not in seen}
            if own and heir:
                undo.heirs[pk] = heir
                undo.counts["shared"] += 1
            _revert(undo, pk, now, before, after, seen)
    return undo


def _needed(project: Project, record: Import) -> dict[int, str]:
    """The import's cases that something done here depends on, each with the reason."""
    brought = project.cases.filter(source=record)
    at_the_desk = brought.filter(Exists(HumanLabel.objects.filter(case=OuterRef("pk"), imported=False)))
    found = dict.fromkeys(at_the_desk.values_list("pk", flat=True), "labelled")
    if found:
        # People open a judge's errors, and the queue then passes those over. The sample must still account for them.
        judged = Exists(JudgeLabel.objects.filter(case=OuterRef("pk")))
        opened = brought.filter(judged, Exists(Exposure.objects.filter(case=OuterRef("pk"))))
        found = dict.fromkeys(opened.values_list("pk", flat=True), "opened") | found
    examples = (
        Version.objects.filter(judge__project=project).exclude(provider=IMPORTED).values_list("examples", flat=True)
    )
    quoted = project.cases.filter(name__in={name for pairs in examples for name, _ in pairs})
    return dict.fromkeys(quoted.values_list("pk", flat=True), "examples") | found


def _heirs(project: Project, record: Import, later: dict[int, list[Mentioned]]) -> dict[int, int]:
    """For each case that a later import mentioned or brought a label for, the first such import."""
    found = {case: after[0].source for case, after in later.items()}
    for labels in (project.human_labels.all(), JudgeLabel.objects.filter(version__judge__project=project)):
        for case, source in labels.filter(source__gt=record.pk).values_list("case", "source"):
            found[case] = min(source, found.get(case, source))
    return found


def _as_it_came(now: Properties, after: list[Mentioned]) -> list[str]:
    """The properties that a case had before these later imports."""
    then = dict(now)
    for mentioned in reversed(after):
        then |= mentioned.said.before
    return [name for name, value in then.items() if value is not None]


def _restated(name: str, after: list[Mentioned]) -> Mentioned | None:
    return next((each for each in after if name in each.said.before or name in each.said.properties), None)


def _revert(
    undo: CaseUndo, pk: int, now: Properties, before: dict[str, Any], after: list[Mentioned], seen: set[str]
) -> None:
    """A value that a later import gave too stays, and that import becomes the one that changed it."""
    back = {}
    for name, value in before.items():
        if heir := _restated(name, after):
            heir.said.before[name] = value
            undo.amended[heir.pk] = heir.said
        else:
            back[name] = value
    if back:
        undo.edits.add(pk, now | back, back, seen)
        lost = [name for name, value in back.items() if properties.is_truth(name) and value is None]
        undo.counts["truth"] += len(lost)
        undo.truths.update(lost)
        undo.counts["content"] += any(name.startswith(FIELD) for name in back)
        undo.counts["details"] += any(not name.startswith(FIELD) and name not in lost for name in back)


def write(project: Project, record: Import, undo: CaseUndo) -> None:
    """Call it with the row that the project's turn yielded, and save that."""
    undo.edits.write()
    bulk.update(Case, ("source_id",), [(source, pk) for pk, source in undo.heirs.items()])
    bulk.update(Mention, ("said",), [(said.dumps(), pk) for pk, said in undo.amended.items()])
    asked = past_answers.keep(record, undo.asked)
    for chunk in bulk.chunks(sorted(undo.deleted), LOOKUP):
        past_exposures.keep(project, chunk)
    index.outdate(undo.deleted)
    bulk.delete(Case, sorted(undo.deleted))
    for judge in asked:
        states.update_states(judge)
    project.size -= len(undo.deleted)
    tally.count_progress(project)
    unused = {name for name in record.fields if not _in_use(project, name)}
    project.known_fields = [name for name in project.known_fields if name not in unused]
    if not project.human_labels.filter(imported=False, created__gt=record.created).exists():
        unused.update(record.mapping.get("unhidden", ()))
    project.fields = [name for name in project.fields if name not in unused]


def _in_use(project: Project, name: str) -> bool:
    likely = project.cases.filter(body__contains=properties.as_json({name: 0})[1:-2])
    return any(name in json.loads(body) for page in bulk.pages(likely, "body", size=100) for (body,) in page)
