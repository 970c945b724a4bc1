"""An undo's cases: which go, and which stay and why."""

import json
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, QuerySet

from calibration import states
from calibration.models import IMPORTED, JudgeLabel, Question, Version
from labeling.models import Case, Exposure, Import, Project
from reports.models import Spent
from server.transfer import bulk, leftovers, mentions, past_answers, properties
from server.transfer.case_changes import LOOKUP
from server.transfer.mentions import Mentioned
from server.transfer.undoing.reversals import Reversals


class Survey:
    """What only imports decide, and so can be read before the turn: the part whose cost follows the project's size."""

    def __init__(self, project: Project, record: Import, later: dict[int, list[Mentioned]]) -> None:
        self.changed = {pk: said.before for pk, said in mentions.of(record).items() if said.before}
        self.heirs = _heirs(project, record, later)
        self.reversals = Reversals(record, self.changed, self.heirs, later)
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
        self.reversals.catch_up(project, self.staying(needed := _needed(project, record)), needed)

    def staying(self, needed: Iterable[int]) -> set[int]:
        """The cases that the undo changes, or that stay of its own."""
        return (self.changed.keys() - self.names.keys()) | self.shared | (self.names.keys() & needed)


@dataclass
class CaseUndo:
    # The names of the cases that go, by primary key.
    deleted: dict[int, str]
    # How many truths go, by `Criterion.truth_key`.
    truths: Counter[str]
    # Those of the cases that go which a run has answered.
    asked: set[int] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)


def plan(project: Project, record: Import, survey: Survey) -> CaseUndo:
    """It uses the survey up."""
    needed = _needed(project, record)
    undo = CaseUndo(survey.names, survey.truths)
    survey.reversals.catch_up(project, survey.staying(needed), needed)
    kept = [pk for pk in needed if undo.deleted.pop(pk, None) is not None]
    for chunk in bulk.key_chunks(kept):
        for truths in Case.objects.filter(pk__in=chunk).values_list("truths", flat=True):
            undo.truths.subtract(list(truths))
    undo.truths.update(survey.reversals.lost_truths())
    undo.asked = past_answers.cases_of(project) & undo.deleted.keys()
    undo.counts = survey.reversals.counts()
    undo.counts.update(truth=undo.truths.total(), cases=len(undo.deleted), asked=len(undo.asked))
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


def write(project: Project, record: Import, undo: CaseUndo, survey: Survey) -> None:
    """Call it with the row that the project's turn yielded, once the import is hidden, and save that row.

    Cases that go are left to `leftovers`, but for those that rows which stay visible would point to.
    """
    survey.reversals.write()
    asked = past_answers.hide(record, undo.asked)
    questions = Question.objects.filter(run__version__judge__project=project).values_list("pk", "case")
    bulk.delete(Question, [pk for pk, case in questions if case in undo.deleted])
    pointing = (_exposures(project), Spent.objects.filter(opening__project=project))
    pointed_to = {pk for rows in pointing for pk in rows.values_list("case", flat=True) if pk in undo.deleted}
    for chunk in bulk.chunks(sorted(pointed_to), LOOKUP):
        leftovers.delete_cases(record, project, chunk)
    project.members.filter(holds__source=record).update(holds=None)
    for judge in asked:
        states.update_states(judge)
    project.size -= len(undo.deleted)
    unused = {name for name in record.fields if name not in survey.fields_in_use and not survey.reversals.leaves(name)}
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
