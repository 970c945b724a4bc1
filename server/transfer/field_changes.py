"""Which fields people and judges see after an import. It may show new ones, and hide one that gives answers away."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration.models import JudgeLabel, Version, VersionState
from kappadesk.files import Dataset, visibility
from kappadesk.files.dataset import Field
from kappadesk.files.errors import listing
from labeling import log
from labeling.many_rows import keys
from labeling.models import Project
from reports.models import Signature
from server.transfer import bulk, reading
from server.transfer.criterion_changes import Target

_SAMPLE = 1000


@dataclass
class FieldChanges:
    # The dataset's fields as the project will treat them, and for some a reason that the files alone do not give.
    given: list[Field] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    # Those that it shows for the first time, those that it stops showing, and all that the project will show.
    revealed: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    # Those of the new ones that a program sent as content, under a name that sounds like an answer.
    doubtful: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def guessed(self) -> list[str]:
        """Those that it shows although nobody chose them."""
        return [one.name for one in self.given if one.name in self.revealed and one.why != "chosen"] + self.doubtful


def fields_of(dataset: Dataset) -> list[Field]:
    return dataset.fields or [Field(name, True, "chosen") for name in dataset.shown]


def plan(project: Project, dataset: Dataset, targets: list[Target]) -> FieldChanges:
    """A project shows a new field if the readers would, and nothing stored speaks against it.

    It keeps its fields, but for one that nobody chose and that turns out to predict a judge's labels or the truth.
    """
    given = fields_of(dataset)
    offered = [one.name for one in given if one.shown and one.name not in project.fields]
    declared = {one.name for one in given if one.shown and one.why == "chosen"}
    chosen = _chosen_now(project, dataset) if offered else set()
    answered = bool(dataset.kinds.keys() - {"human"})
    in_question = [name for name in project.fields if answered or name in dataset.shown]
    telling = _telling(project, dataset, targets, [name for name in (*in_question, *offered) if name not in declared])
    begun = offered and project.fields and project.human_labels.filter(imported=False).exists()
    held_back = [
        (
            [name for name in offered if name in project.known_fields and name not in chosen],
            _("The project hides it."),
            _("These stay hidden until they are chosen in Settings: {fields}."),
        ),
        (
            [name for name in offered if name in telling],
            _("It predicts a judge’s labels or the truth that the project holds."),
            _("These predict a judge’s labels or the truth that the project holds, so they stay hidden: {fields}."),
        ),
        (
            offered if begun else [],
            _("Labelling has begun, and everyone should see the same."),
            _("Labelling has begun, so new fields stay hidden until they are chosen in Settings: {fields}."),
        ),
    ]
    changes = FieldChanges()
    for fields, reason, note in held_back:
        if own := [name for name in fields if name not in changes.reasons]:
            changes.reasons |= dict.fromkeys(own, reason)
            changes.notes.append(note.format(fields=listing(own)))
    changes.revealed = [name for name in offered if name not in changes.reasons]
    marked = declared - {name for name, _role in dataset.mapping.get("columns", ())}
    changes.doubtful = [name for name in changes.revealed if name in marked and visibility.names_an_answer(name)]
    if changes.doubtful:
        sentence = _(
            "Annotators will see {fields}, which was sent as content. If it holds an answer, hide it in Settings."
        )
        changes.notes.append(sentence.format(fields=listing(changes.doubtful)))
    if exposed := [name for name in project.fields if name in telling]:
        unchosen = _unchosen(project)
        withdrawn = [name for name in exposed if name in unchosen]
        # With nothing left to read, nobody could label at all.
        changes.withdrawn = withdrawn if changes.revealed or withdrawn != project.fields else []
        changes.reasons |= dict.fromkeys(changes.withdrawn, _("It predicts a judge’s labels or the truth."))
        changes.notes += _exposure_notes(project, exposed, changes.withdrawn, answered)
    changes.shown = [name for name in (*project.fields, *changes.revealed) if name not in changes.withdrawn]
    # A field that the project shows cannot be hidden for some cases only.
    changes.given = [one._replace(shown=one.shown and one.name in changes.shown) for one in given]
    return changes


def _chosen_now(project: Project, dataset: Dataset) -> set[str]:
    """The columns that this very reading was told to show. A remembered choice does not overrule Settings."""
    earlier = dict(reading.remembered(project).get("columns", ()))
    return {name for name, role in dataset.mapping.get("columns", ()) if role == "content" != earlier.get(name)}


def _unchosen(project: Project) -> set[str]:
    """The fields that an import showed by its own guess, and that nobody has chosen, or signed for, since."""
    if Signature.objects.filter(report__project=project).exists():
        return set()
    guessed = project.imports.filter(mapping__has_key="guessed").values_list("mapping__guessed", flat=True)
    settings = project.events.filter(action="fields_chosen").values_list("values", flat=True)
    columns = reading.remembered(project).get("columns", ())
    return (
        {name for names in guessed for name in names}
        - {name for values in settings for name in values.get("added", ())}
        - {name for name, role in columns if role == "content"}
    )


def _exposure_notes(project: Project, exposed: list[str], withdrawn: list[str], answered: bool) -> Iterator[str]:
    if withdrawn:
        yield _(
            "Annotators could see {fields}, which can predict a judge’s labels or the truth. That is hidden from now "
            "on. If it is a fair part of the case, show it again in Settings."
        ).format(fields=listing(withdrawn))
        asked = Version.objects.filter(judge__project=project).values_list("fields", flat=True)
        if any(name in fields for fields in asked for name in withdrawn):
            yield _("A judge that reads it needs a new version before it can be run again.")
        if given := project.human_labels.filter(imported=False, superseded=None).count():
            yield ngettext(
                "{count:,} label was given at the desk before this. No judge will be trusted on it.",
                "{count:,} labels were given at the desk before this. No judge will be trusted on them.",
                given,
            ).format(count=given)
    if answered and (kept := [name for name in exposed if name not in withdrawn]):
        yield _(
            "Annotators still see {fields}, which can predict a judge’s labels or the truth. If that gives the answer "
            "away, hide it in Settings."
        ).format(fields=listing(kept))


def _telling(project: Project, dataset: Dataset, targets: list[Target], names: list[str]) -> list[str]:
    """Those of these fields that give away the truth or a judge's labels, in the project as the import will leave it.

    The sample is of the dataset's cases. The project's latest fill it up, so labels sent one by one are tested too.
    """
    if not (names and project.size):
        return []

    def tested(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: visibility.shortened(value) for name, value in fields.items()}

    sample = {case.id: tested(case.content) for case in dataset.cases[:: len(dataset.cases) // _SAMPLE + 1]}
    pks = [
        *project.cases.filter(name__in=sample).values_list("pk", flat=True),
        *_latest(project, max(0, _SAMPLE // 4 - len(sample))),
    ]
    content: dict[str, dict[str, Any]] = {}
    # The labels of each case, by the criterion's truth key and then by the judge, or by "" for the truth.
    answers: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    pages = bulk.pages(project.cases_among(keys(pks)), "name", "body", "truths", long=["body"])
    for case, body, truths in chain.from_iterable(pages):
        content[case] = tested({name: value for name, value in json.loads(body).items() if name in names})
        for key, (truth, _source) in truths.items():
            answers[key][""][case] = truth
    criteria = {one.number: one for one in (*project.criteria.all(), *(target.criterion for target in targets))}
    judged = JudgeLabel.objects.filter(case__in=keys(pks), trial=0, version__state=VersionState.IN_FORCE)
    columns = ("version__judge__criterion__number", "version__judge__name", "case__name", "value")
    for number, judge, case, value in judged.values_list(*columns):
        answers[criteria[number].truth_key][judge][case] = value
    for target in targets:
        own = answers[target.criterion.truth_key]
        for case, kind, rater, label in target.given.labels.values("case_id", "kind", "rater", "label"):
            if case in sample and kind != "human":
                own[rater if kind == "judge" else ""][case] = label
    content |= {case: content.get(case, {}) | fields for case, fields in sample.items()}
    content = {case: fields for case, fields in content.items() if fields}
    tests = [
        ([[own.get(case, "") for case in content] for own in answers[one.truth_key].values()], one.scale)
        for one in criteria.values()
    ]
    return [
        name
        for name in names
        if any(visibility.tells(name, [fields.get(name) for fields in content.values()], *test) for test in tests)
    ]


def _latest(project: Project, count: int) -> list[int]:
    """The keys of its newest cases. No index lists them in order, but most often they lie close together."""
    near = project.cases_among(keys(range(project.last_case - 10 * count, project.last_case + 1)))
    found = list(near.order_by("-pk").values_list("pk", flat=True)[:count])
    return found if len(found) == count else list(project.cases.order_by("-pk").values_list("pk", flat=True)[:count])


def write(project: Project, changes: FieldChanges, actor: str) -> None:
    """Call it with the row that the project's turn yielded, and save that."""
    project.known_fields = list(dict.fromkeys([*project.known_fields, *(one.name for one in changes.given)]))
    shown = dict.fromkeys([*project.fields, *changes.revealed])
    project.fields = [name for name in shown if name not in changes.withdrawn]
    if changes.withdrawn:
        log.record(project, actor, "fields_chosen", fields=project.fields, telling=changes.withdrawn)
