"""An undo's cases: which go, and which stay and why."""

import json
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, QuerySet

from calibration.models import IMPORTED, Judge, JudgeLabel, Question, Version
from labeling.models import Case, Exposure, Import, PendingChange, Project
from reports.models import Spent
from server.transfer import bulk, leftovers, mentions, past_answers, pending, properties
from server.transfer.case_changes import LOOKUP, being_asked, seen_fields
from server.transfer.mentions import Mentioned
from server.transfer.undoing.reversals import Reversals, Use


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
        self.use = _use(project, record, past_answers.cases_of(project))

    def changes(self) -> Iterator[tuple[int, str]]:
        """The `pending` changes, as the cases are used now. Read them all before making a `plan`."""
        return self.reversals.add(self._staying(self._concerned(), self.use), self.use)

    def catch_up(self, now: Use) -> list[tuple[int, str]]:
        """The further changes, for the cases whose use has changed since."""
        then, self.use = self.use, now
        differing = {pk for pk, _why in then.needed.items() ^ now.needed.items()} | (then.read ^ now.read)
        pks = differing if then.seen == now.seen else self._concerned()
        self.reversals.remove(self._staying(pks, then), then)
        return list(self.reversals.add(self._staying(pks, now), now))

    def _concerned(self) -> set[int]:
        return {*self.changed, *self.shared, *self.names}

    def _staying(self, pks: Iterable[int], use: Use) -> list[int]:
        """Those of them that the undo changes, or that stay of its own."""
        return [pk for pk in pks if (pk in use.needed if pk in self.names else pk in self.changed or pk in self.shared)]


@dataclass
class CaseUndo:
    # The names of the cases that go, by primary key.
    deleted: dict[int, str]
    # How many truths go, by `Criterion.truth_key`.
    truths: Counter[str]
    # Those of the cases that go which a run has answered.
    asked: set[int] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    # The `pending` changes that correct the survey's, and the cases that it expected to stay but that go.
    corrections: list[tuple[int, str]] = field(default_factory=list)
    no_longer_needed: list[int] = field(default_factory=list)


def plan(project: Project, record: Import, survey: Survey) -> CaseUndo:
    """It uses the survey up."""
    needed_then, answered = survey.use.needed, past_answers.cases_of(project)
    undo = CaseUndo(survey.names, survey.truths, corrections=survey.catch_up(_use(project, record, answered)))
    kept = [pk for pk in survey.use.needed if undo.deleted.pop(pk, None) is not None]
    undo.no_longer_needed = [pk for pk in needed_then if pk in undo.deleted]
    for chunk in bulk.key_chunks(kept):
        for truths in Case.objects.filter(pk__in=chunk).values_list("truths", flat=True):
            undo.truths.subtract(list(truths))
    undo.truths.update(survey.reversals.lost_truths())
    undo.asked = answered & undo.deleted.keys()
    undo.counts = survey.reversals.counts()
    undo.counts.update(truth=undo.truths.total(), cases=len(undo.deleted), asked=len(undo.asked))
    return undo


def _use(project: Project, record: Import, answered: set[int]) -> Use:
    """`answered` are the cases that a run has answered."""
    read = answered.union(
        project.human_labels.filter(imported=False).values_list("case", flat=True),
        being_asked().filter(run__version__judge__project=project).values_list("case", flat=True),
    )
    return Use(_needed(project, record), read, seen_fields(project, project.fields))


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


def write(project: Project, record: Import, undo: CaseUndo, survey: Survey) -> set[Judge]:
    """Call it with the row that the project's turn yielded, once the import is hidden, and save that row.

    Cases that go are left to `leftovers`, but for those that rows which stay visible would point to. Gives the
    judges that lose answers with them.
    """
    PendingChange.objects.filter(case__in=undo.no_longer_needed).delete()
    bulk.insert(PendingChange, pending.COLUMNS, undo.corrections, source_id=record.pk)
    asked = past_answers.hide(record, undo.asked)
    questions = Question.objects.filter(run__version__judge__project=project).values_list("pk", "case")
    bulk.delete(Question, [pk for pk, case in questions if case in undo.deleted])
    pointing = (_exposures(project), Spent.objects.filter(opening__project=project))
    pointed_to = {pk for rows in pointing for pk in rows.values_list("case", flat=True) if pk in undo.deleted}
    for chunk in bulk.chunks(sorted(pointed_to), LOOKUP):
        leftovers.delete_cases(record, project, chunk)
    held = project.members.values_list("holds", flat=True)
    project.members.filter(holds__in=[pk for pk in held if pk in undo.deleted]).update(holds=None)
    project.size -= len(undo.deleted)
    unused = {name for name in record.fields if name not in survey.fields_in_use and not survey.reversals.leaves(name)}
    project.known_fields = [name for name in project.known_fields if name not in unused]
    if not project.human_labels.filter(imported=False, created__gt=record.created).exists():
        unused.update(record.mapping.get("unhidden", ()))
    project.fields = [name for name in project.fields if name not in unused]
    return asked


def _in_use(cases: QuerySet[Case], name: str, but: Container[int] = ()) -> bool:
    likely = cases.filter(body__contains=properties.as_json({name: 0})[1:-2])
    # One of the first few nearly always has it, which spares a search through all the content.
    first = Case.objects.filter(pk__in=list(likely.values_list("pk", flat=True)[:10]))
    pages = (page for rows in (first, likely) for page in bulk.pages(rows, "pk", "body", size=100))
    return any(pk not in but and name in json.loads(body) for page in pages for pk, body in page)
