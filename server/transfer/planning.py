"""A dataset compared with a project. The preview shows this plan, and the import carries it out. It writes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.refusal import Refusal
from kappadesk.files import Dataset
from kappadesk.files.errors import listing, of_criterion, quote
from kappadesk.files.ids import TELLING_IDS, lookalikes
from kappadesk.study.design import holds_pool
from kappadesk.study.terms import Terms
from labeling.models import Criterion, Project
from reports.sampling import strata
from server.transfer import (
    case_changes,
    criterion_changes,
    field_changes,
    human_changes,
    judge_changes,
    terms_changes,
    unnamed_raters,
)

# The refusals that `replace` lifts.
REPLACEABLE = {"human_label_differs", "judge_differs", "slices_differ", "truth_differs", "whose_labels"}


@dataclass
class LabelChanges:
    """Those of one criterion."""

    criterion: Criterion
    humans: human_changes.HumanChanges
    judges: list[judge_changes.JudgeChanges]
    terms: Terms | None


@dataclass
class ImportPlan:
    targets: list[criterion_changes.Target]
    fields: field_changes.FieldChanges
    cases: case_changes.CaseChanges
    labels: list[LabelChanges] = field(default_factory=list)
    # The `Naming.people` for files that name nobody.
    nameless: dict[str, dict[str, str]] = field(default_factory=dict)
    # How many cases the files give a stratum, and the strata that the project lacks.
    stratified: int = 0
    strata: dict[str, str] = field(default_factory=dict)
    # With any of these, nothing is stored.
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def judges(self) -> list[judge_changes.JudgeChanges]:
        return [judge for own in self.labels for judge in own.judges]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "cases": len(self.cases.new),
            "updated": len(self.cases.edits),
            "human": sum(len(own.humans.new) for own in self.labels),
            "judge": sum(len(judge.new) for judge in self.judges),
            "truth": self.cases.new_truths,
            "superseded": sum(len(own.humans.replaced) for own in self.labels),
        }

    @property
    def raters(self) -> dict[str, list[str]]:
        people = {rater for own in self.labels for rater in own.humans.given.distinct("rater")}
        found = {"human": sorted(people), "judge": sorted({judge.name for judge in self.judges})}
        about = [
            each.criterion.name for each in self.targets if each.criterion.name and (each.given.labels or each.new)
        ]
        return found | ({"criterion": about} if about else {})

    @property
    def changes_nothing(self) -> bool:
        more = self.strata or self.fields.revealed or self.fields.withdrawn or any(self.counts.values())
        more = more or any(target.new for target in self.targets)
        return not more and all(judge.changes_nothing for judge in self.judges)


def plan(project: Project, dataset: Dataset, *, replace: bool = False) -> ImportPlan:
    """`dataset` is on the scales of the project's criteria. With `replace`, it may correct earlier imports."""
    targets = criterion_changes.plan(project, dataset)
    fields = field_changes.plan(project, dataset, targets)
    labels = {target.criterion.truth_key: target.given.labels for target in targets}
    cases = case_changes.plan(project, dataset.whole_cases(), labels, fields.shown, replace)
    made = ImportPlan(targets, fields, cases)
    stratum_of = {name: stratum for name, stratum in dataset.cases.values("id", "stratum") if stratum}
    made.stratified = len(stratum_of)
    try:
        made.strata = strata.unknown(project, stratum_of)
    except Refusal as refusal:
        made.refusals.append(refusal)
    bare = [name for name in dataset.without_content() if name not in cases.pks]
    made.refusals += [
        *sample_only(dataset),
        *_ids_apart(project, cases, bare),
        *(() if cases.pks and project.fields else nothing_shown(dataset)),
        *case_changes.refusals(cases),
        *criterion_changes.refusals(targets),
    ]
    made.notes = [*fields.notes, *_case_notes(project, cases, bare), *criterion_changes.notes(project, targets)]
    for target in targets:
        _plan_labels(made, target, dataset, replace)
    made.notes = list(dict.fromkeys([*made.notes, *_member_notes(project, made)]))
    return made


def _plan_labels(made: ImportPlan, target: criterion_changes.Target, dataset: Dataset, replace: bool) -> None:
    criterion, given = target.criterion, target.given
    naming = unnamed_raters.name(criterion, given, dataset, replace)
    humans = human_changes.plan(criterion, naming.labels, made.cases, replace)
    judged = given.labels.having(kind="judge", superseded=False)
    judges = judge_changes.plan(criterion, judged, given.prompts, made.cases)
    made.labels.append(LabelChanges(criterion, humans, judges, given.terms))
    made.nameless |= naming.people
    refusals = [
        *(naming.refusals or human_changes.refusals(criterion.project, humans)),
        *judge_changes.refusals(criterion, judges, replace),
    ]
    notes = [*_judge_notes(criterion, judges), *terms_changes.notes(criterion, given.terms)]
    if len(made.targets) > 1:
        notes = [of_criterion(given.name, note) for note in notes]
        for refusal in refusals:
            refusal.args = (of_criterion(given.name, str(refusal)),)
    made.refusals += refusals
    made.notes += [*naming.notes, *notes]


def nothing_shown(dataset: Dataset) -> Iterator[Refusal]:
    try:
        dataset.check_shown()
    except Refusal as question:
        yield question.with_traceback(None)


def sample_only(dataset: Dataset) -> Iterator[Refusal]:
    """A project works the weights out from the strata, so it needs the whole pool."""
    weighted = any(one.weights for one in dataset.criteria) or any(dataset.cases.distinct("weight"))
    if weighted and not all(map(holds_pool, dataset.studies().values())):
        sentence = _(
            "The weights say that these cases are a sample of a larger pool, and a project needs all of it. "
            "Add the pool’s other cases with their strata, or use `kappadesk assess`, which honours weights."
        )
        yield Refusal("pool_missing", sentence)


def _ids_apart(project: Project, cases: case_changes.CaseChanges, bare: list[str]) -> Iterator[Refusal]:
    """Labels may come before their cases, so only ids that a spreadsheet has plainly changed are refused."""
    if project.size and bare:
        near = lookalikes(bare, set(project.cases.values_list("name", flat=True)) - cases.pks.keys())
        if len(near) * 2 > len(bare) and (len(near) >= TELLING_IDS or not cases.pks):
            sentence = _(
                "The case ids do not meet: the files have {given} where the project has {stored}. "
                "Ids are text, so write them alike."
            )
            yield Refusal("ids_apart", sentence, given=listing(near, 3), stored=listing(near.values(), 3))


def _case_notes(project: Project, cases: case_changes.CaseChanges, bare: list[str]) -> Iterator[str]:
    if bare:
        yield ngettext(
            "{count:,} new case has no content; it can follow later.",
            "{count:,} new cases have no content; it can follow later.",
            len(bare),
        ).format(count=len(bare))
        if project.size and not cases.pks:
            yield _("None of the files’ ids was in the project.")
    if moved := len(cases.other_batch):
        yield ngettext(
            "The files name another batch for {count:,} stored case. A case stays in the batch that it arrived in.",
            "The files name another batch for {count:,} stored cases. A case stays in the batch that it arrived in.",
            moved,
        ).format(count=moved)


def _member_notes(project: Project, made: ImportPlan) -> Iterator[str]:
    if given := {rater for own in made.labels for rater in own.humans.new.distinct("rater")}:
        for rater in sorted(given & set(project.members.values_list("rater", flat=True))):
            yield _("The labels of {rater} count as those of the project’s member of that name.").format(
                rater=quote(rater)
            )


def _judge_notes(criterion: Criterion, judges: list[judge_changes.JudgeChanges]) -> Iterator[str]:
    retired = set(criterion.judges.exclude(retired=None).values_list("name", flat=True)) if judges else set()
    for judge in judges:
        if judge.carried:
            yield ngettext(
                "Version {number} of {judge} keeps {count:,} label of the version before, on a case that the files "
                "leave out.",
                "Version {number} of {judge} keeps {count:,} labels of the version before, on cases that the files "
                "leave out.",
                len(judge.carried),
            ).format(number=judge.number, judge=quote(judge.name), count=len(judge.carried))
        if judge.unsigns:
            sentence = _("Version {number} of {judge} takes the place of a signed version, and is not signed itself.")
            yield sentence.format(number=judge.number, judge=quote(judge.name))
        if judge.new and judge.name in retired:
            yield _("The judge {judge} is retired, so it has no verdict.").format(judge=quote(judge.name))
