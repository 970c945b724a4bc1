"""An undo's cases: which go, which stay and why, and what the others get back."""

import json
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from calibration import states
from calibration.models import IMPORTED, JudgeLabel, Question, Version
from labeling.models import Case, Exposure, Import, Mention, Project
from reports.models import Spent
from server.transfer import bulk, case_changes, leftovers, mentions, past_answers, properties
from server.transfer.case_changes import LOOKUP
from server.transfer.mentions import Mentioned
from server.transfer.properties import FIELD, Properties


class Survey:
    """What only imports decide, and so can be read before the turn: the part whose cost follows the project's size."""

    def __init__(self, project: Project, record: Import, later: dict[int, list[Mentioned]]) -> None:
        self.changed = {pk: said.before for pk, said in mentions.of(record).items() if said.before}
        self.heirs = _heirs(project, record, later)
        # The names of the import's cases that no later one mentions, by primary key, and the truths of those.
        self.names: dict[int, str] = {}
        self.truths: Counter[str] = Counter()
        self.shared: set[int] = set()
        # Most cases simply go, and their content need not be read.
        for pk, name, truths in project.cases.filter(source=record).values_list("pk", "name", "truths").iterator():
            if pk in self.heirs:
                self.shared.add(pk)
            else:
                self.names[pk] = name
                self.truths.update(list(truths))
        untouched = project.cases.exclude(source=record).filter(~Exists(record.mentions.filter(case=OuterRef("pk"))))
        mentioned = project.cases.filter(Exists(record.mentions.filter(case=OuterRef("pk"))))
        # The import's fields that the undo cannot take out of use.
        self.fields_in_use = {
            name for name in record.fields if _in_use(untouched, name) or _in_use(mentioned, name, but=self.changed)
        }


@dataclass
class CaseUndo:
    # The names of the cases that go, by primary key; and for each that stays, the import it passes to, if any.
    deleted: dict[int, str] = field(default_factory=dict)
    heirs: dict[int, int | None] = field(default_factory=dict)
    # Those that the undo changes, or that stay of its own.
    staying: set[int] = field(default_factory=set)
    # Those of the cases that go which a run has answered.
    asked: set[int] = field(default_factory=set)
    edits: properties.Edits = field(default_factory=properties.Edits)
    # Later imports' mentions that take over an earlier value, by primary key.
    amended: dict[int, mentions.Said] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    # How many truths go, by `Criterion.truth_key`.
    truths: Counter[str] = field(default_factory=Counter)


def plan(project: Project, record: Import, later: dict[int, list[Mentioned]], survey: Survey) -> CaseUndo:
    """It uses the survey up."""
    undo, seen = CaseUndo(survey.names, truths=survey.truths), case_changes.seen_fields(project, project.fields)
    changed, heirs, needed = survey.changed, survey.heirs, _needed(project, record)
    kept = [pk for pk in needed if undo.deleted.pop(pk, None) is not None]
    for chunk in bulk.key_chunks(kept):
        for truths in Case.objects.filter(pk__in=chunk).values_list("truths", flat=True):
            undo.truths.subtract(list(truths))
    undo.counts["truth"], undo.counts["cases"] = undo.truths.total(), len(undo.deleted)
    undo.asked = {pk for pk in past_answers.cases_of(project) if pk in undo.deleted}
    undo.counts["asked"] = len(undo.asked)
    undo.staying = {pk for pk in (*changed, *survey.shared, *kept) if pk not in undo.deleted}
    for chunk in bulk.key_chunks(sorted(undo.staying)):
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
            if own:
                undo.heirs[pk] = heir
                undo.counts["shared"] += heir is not None
            _revert(undo, pk, now, before, after, seen)
    return undo


def _needed(project: Project, record: Import) -> dict[int, str]:
    """The import's cases that something done here depends on, each with the reason."""
    at_the_desk = project.cases_among(project.human_labels.filter(imported=False).values("case")).filter(source=record)
    found = dict.fromkeys(at_the_desk.values_list("pk", flat=True), "labelled")
    if found:
        # People open a judge's errors, and the queue then passes those over. The sample must still account for them.
        judged = Exists(JudgeLabel.objects.filter(case=OuterRef("pk")))
        opened = project.cases_among(_exposures(project).values("case")).filter(judged, source=record)
        found = dict.fromkeys(opened.values_list("pk", flat=True), "opened") | found
    examples = (
        Version.objects.filter(judge__project=project).exclude(provider=IMPORTED).values_list("examples", flat=True)
    )
    quoted = project.cases.filter(name__in={name for pairs in examples for name, _ in pairs})
    return dict.fromkeys(quoted.values_list("pk", flat=True), "examples") | found


def _exposures(project: Project) -> QuerySet[Exposure]:
    return Exposure.objects.filter(member__project=project)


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


def write(project: Project, record: Import, undo: CaseUndo, survey: Survey) -> None:
    """Call it with the row that the project's turn yielded, once the import is hidden, and save that row.

    Cases that go are left to `leftovers`, but for those that rows which stay visible would point to.
    """
    undo.edits.write()
    bulk.update(Case, ("source_id",), [(source, pk) for pk, source in undo.heirs.items()])
    bulk.update(Mention, ("said",), [(said.dumps(), pk) for pk, said in undo.amended.items()])
    asked = past_answers.keep(record, undo.asked)
    pointing = (
        _exposures(project),
        Spent.objects.filter(opening__project=project),
        Question.objects.filter(run__version__judge__project=project),
    )
    pointed_to = {pk for rows in pointing for pk in rows.values_list("case", flat=True) if pk in undo.deleted}
    for chunk in bulk.chunks(sorted(undo.asked | pointed_to), LOOKUP):
        leftovers.delete_cases(project, chunk)
    project.members.filter(holds__source=record).update(holds=None)
    for judge in asked:
        states.update_states(judge)
    project.size -= len(undo.deleted)
    unused = {
        name
        for name in record.fields
        if name not in survey.fields_in_use
        and not any(_in_use(project.cases_among(chunk), name) for chunk in bulk.key_chunks(undo.staying))
    }
    project.known_fields = [name for name in project.known_fields if name not in unused]
    if not project.human_labels.filter(imported=False, created__gt=record.created).exists():
        unused.update(record.mapping.get("unhidden", ()))
    project.fields = [name for name in project.fields if name not in unused]


def _in_use(cases: QuerySet[Case], name: str, but: Container[int] = ()) -> bool:
    likely = cases.filter(body__contains=properties.as_json({name: 0})[1:-2])
    # One of the first few nearly always has it, which spares a search through all the content.
    first = Case.objects.filter(pk__in=list(likely.values_list("pk", flat=True)[:10]))
    pages = (page for rows in (first, likely) for page in bulk.pages(rows, "pk", "body", size=100))
    return any(pk not in but and name in json.loads(body) for page in pages for pk, body in page)
