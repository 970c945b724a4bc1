"""Which version of which judge a dataset's judge labels belong to, and which of them are new."""

import hashlib
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic_core import to_json

from calibration import states
from calibration.models import IMPORTED, Judge, JudgeLabel, Version, VersionState
from kappadesk.domain.raters import is_reserved
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import fold
from kappadesk.files.errors import quote
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Table
from labeling.many_rows import keys
from labeling.models import Criterion, Import
from reports.loading import undone
from reports.models import UndoneTry
from server.transfer import bulk
from server.transfer.case_changes import LOOKUP, CaseChanges
from server.transfer.mentions import criterion_mark

MAX_JUDGES = 200
COLUMNS = ("case_id", "value", "reason", "spent", "confidence")
CARRIED = (*COLUMNS, "source_id")


class VersionDetails(NamedTuple):
    """What the files say of a judge as a whole."""

    model: str
    number: int
    tried: int
    simulated: bool
    prompt: str


class _StoredLabel(NamedTuple):
    case: int
    pk: int
    value: str
    spent: bool
    confidence: float | None


@dataclass
class JudgeChanges:
    name: str
    about: VersionDetails
    given: int
    new: Table[LabelRow]
    # The version that the labels join, or the number of the one that they make.
    version: Version | None = None
    number: int = 1
    # The primary key that is reserved for the one that they make.
    key: int = 0
    # That of the new labels, if the project has undone tries which they might repeat.
    digest: str = ""
    # Whether the judge had no label before.
    first: bool = False
    # Whether they make a version that replaces a signed one.
    unsigns: bool = False
    # How many labels contradict the version in force, and how many repeat it.
    differing: int = 0
    alike: int = 0
    # How many of those that differ do so only in their confidence.
    other_confidence: int = 0
    # For a correction: the version that it corrects, and the primary keys of the labels that it takes over.
    corrects: Version | None = None
    carried: list[int] = field(default_factory=list)
    # Primary keys of stored labels whose cases the files now say were spent on tuning.
    spent: list[int] = field(default_factory=list)

    @property
    def stated(self) -> dict[str, str]:
        """The model and the prompt that the files state of a stored version that had none."""
        if self.version is None or self.version.provider != IMPORTED:
            return {}
        said = {"model": self.about.model, "prompt": self.about.prompt}
        return {name: value for name, value in said.items() if value and not getattr(self.version, name)}

    @property
    def changes_nothing(self) -> bool:
        if self.version is None or self.new or self.stated:
            return False
        return not self.spent and self.about.tried <= self.version.tried


def plan(
    criterion: Criterion, labels: Table[LabelRow], prompts: Mapping[str, str], cases: CaseChanges
) -> list[JudgeChanges]:
    judges = list(criterion.judges.order_by("name"))
    stored = {judge.name for judge in judges}
    spelt = {fold(name): judge.name for judge in judges for name in judge.former_names}
    spelt |= {fold(judge.name): judge.name for judge in judges}
    by_judge = labels.by("rater")
    if len(by_judge) > MAX_JUDGES:
        sentence = _("The files name {count:,} judges; the limit is {most}. Check the rater column.")
        raise Refusal("too_many_judges", sentence, count=len(by_judge), most=MAX_JUDGES)
    return [
        _plan_one(criterion, name if name in stored else spelt.get(fold(name), name), own, prompts.get(name, ""), cases)
        for name, own in by_judge.items()
    ]


def _plan_one(
    criterion: Criterion, name: str, labels: Table[LabelRow], prompt: str, cases: CaseChanges
) -> JudgeChanges:
    """Labels are compared with the version in force alone: the right file may follow a wrong one."""
    stated = (max(labels.distinct(detail)) for detail in ("model", "version", "tried", "simulated"))
    about = VersionDetails._make([*stated, prompt])
    earlier = list(Version.objects.filter(judge__criterion=criterion.pk, judge__name=name).order_by("number"))
    changes = JudgeChanges(name, about, len(labels), labels)
    changes.number = max(about.number, earlier[-1].number + 1 if earlier else 1)
    current = next((version for version in earlier if version.state == VersionState.IN_FORCE), None)
    if current is None:
        changes.first = True
        return changes

    # For each label: the stored case that has one already, or 0, and whether that one is spent.
    met, was_spent, newly_spent = array("q"), bytearray(), []
    for (label, confidence, spent), old in _beside_stored(labels, current, cases.pks):
        met.append(old.case if old else 0)
        was_spent.append(bool(old and old.spent))
        if old and spent and not old.spent:
            newly_spent.append(old.pk)
        if old and old.value != label and fold(old.value) != fold(label):
            changes.differing += 1
        elif old and confidence not in (None, old.confidence):
            changes.other_confidence += 1
    changes.differing += changes.other_confidence
    new = labels.where(not case for case in met)
    changes.alike = len(labels) - len(new) - changes.differing
    imported = current.provider == IMPORTED
    same_judge = imported and _could_be_of(about, current, earlier)
    if changes.differing and same_judge:
        held, corrected = current.labels.filter(trial=0).values_list("case", "pk").iterator(), set(met)
        changes.corrects, changes.carried = current, [pk for case, pk in held if case not in corrected]
        both = zip(labels.column("spent"), was_spent, strict=True)
        changes.new = labels.replacing(spent=[bool(now or before) for now, before in both])
    elif not changes.differing and (same_judge or not (imported or new)):
        changes.version, changes.number, changes.new = current, current.number, new
        if imported:
            changes.spent, repeated = newly_spent, (name, current.number, *criterion_mark(criterion))
            for case in filter(None, met):
                cases.said.repeat(case, "judges", repeated)
        else:
            changes.about = about._replace(tried=current.tried)
    changes.unsigns = changes.version is None and states.is_signed(current)
    return changes


def _could_be_of(about: VersionDetails, version: Version, stored: list[Version]) -> bool:
    """Whether labels with these details may be the version's. `stored` are all its judge's, in order."""
    later = [each for each in stored if each.number > version.number]
    for detail in ("model", "prompt"):
        said, own = getattr(about, detail).split(), getattr(version, detail).split()
        # A version that states none takes the files' word, unless that names a version from which the team went back.
        if said and said != own and (own or any(getattr(each, detail).split() == said for each in later)):
            return False
    # A correction takes the next number, while the files may go on giving the old one.
    given = (_number_given(each) for each in reversed(stored) if each.number <= version.number)
    return not about.number or next(filter(None, given), 0) <= about.number <= version.number


def _number_given(version: Version) -> int:
    """The number that its own files gave the version, or 0."""
    for criterion, judge, number, given in version.source.mapping.get("numbered", ()) if version.source else ():
        if (criterion, number) == (version.judge.criterion.number, version.number) and judge in version.judge.names:
            return int(given)
    return 0


def _beside_stored(
    labels: Table[LabelRow], version: Version, pks: dict[str, int]
) -> Iterator[tuple[list[Any], _StoredLabel | None]]:
    """Each label's value, confidence and `spent`, with the version's label of that case. No other is fetched."""
    for chunk in bulk.chunks(labels.values("case_id", "label", "confidence", "spent"), LOOKUP):
        rows = version.labels.filter(trial=0, case__in=keys([pks[row[0]] for row in chunk if row[0] in pks]))
        stored = {row[0]: _StoredLabel(*row) for row in rows.values_list(*_StoredLabel._fields)}
        yield from ((given, stored.get(pks.get(name))) for name, *given in chunk)


def refusals(criterion: Criterion, planned: list[JudgeChanges], replace: bool) -> Iterator[Refusal]:
    asked_here = Version.objects.filter(judge__criterion=criterion.pk).exclude(provider=IMPORTED)
    askable = set(asked_here.values_list("judge__name", flat=True)) if planned else set()
    for changes in planned:
        judge = quote(changes.name)
        if is_reserved(changes.name):
            sentence = _("A judge cannot be called {judge}: reports keep that name for other labels. Rename it.")
            yield Refusal("name_reserved", sentence, judge=judge)
        elif replace or changes.version or (changes.first and changes.name not in askable):
            continue
        elif changes.differing and changes.differing == changes.other_confidence:
            sentence = _(
                "The files give the labels of the judge {judge} a confidence that they were not stored with. "
                "They can be its next version, or go in under another name."
            )
            yield Refusal("judge_differs", sentence, judge=judge, count=changes.differing)
        elif changes.differing:
            sentence = ngettext(
                "Conflicting duplicates: the files differ from the judge {judge} on {count:,} label. They can be "
                "its next version, or go in under another name.",
                "Conflicting duplicates: the files differ from the judge {judge} on {count:,} labels. They can be "
                "its next version, or go in under another name.",
                changes.differing,
            )
            yield Refusal("judge_differs", sentence, judge=judge, count=changes.differing)
        else:
            sentence = _(
                "Conflicting duplicates: the project has a judge called {judge}, and these labels are not of its "
                "latest version. They can be its next version, or go in under another name."
            )
            yield Refusal("judge_differs", sentence, judge=judge, count=0)


def digest(labels: Iterable[tuple[str, str]]) -> str:
    """Of pairs of a case's name and its label, in any order."""
    return hashlib.sha256(to_json(sorted(set(labels)))).hexdigest()


def rows(changes: JudgeChanges, pks: dict[str, int]) -> Iterator[tuple[Any, ...]]:
    """The new labels as values for COLUMNS, in the order of their cases, which is that of the indexes."""
    cases = np.fromiter(map(pks.__getitem__, changes.new.column("case_id")), np.int64, len(changes.new))
    new = changes.new if (cases[:-1] <= cases[1:]).all() else changes.new.take(cases.argsort().tolist())
    return ((pks[name], *rest) for name, *rest in new.values("case_id", "label", "reason", "spent", "confidence"))


def carried_rows(pks: Iterable[int]) -> Iterator[tuple[Any, ...]]:
    """Copies of these labels, as values for CARRIED. Each points to the import that brought it, and goes with it."""
    for chunk in bulk.key_chunks(pks):
        yield from JudgeLabel.objects.filter(pk__in=chunk).values_list(*CARRIED)


def pass_on(case_pks: Collection[int], version: int, heir: int) -> None:
    """These cases' labels of this version now belong to the import `heir`, which gave them too."""
    JudgeLabel.stored.filter(version=version, trial=0, case__in=keys(case_pks)).update(source=heir)


def take_back(case_pks: Collection[int], version: int, corrected: int) -> None:
    """These cases lose their labels of this version. They get those of the version `corrected`, unless that is 0."""
    own = JudgeLabel.stored.filter(version=version, trial=0, case__in=keys(case_pks))
    bulk.delete(JudgeLabel, list(own.values_list("pk", flat=True)))
    earlier = JudgeLabel.objects.filter(version=corrected, trial=0, case__in=keys(case_pks))
    bulk.insert(JudgeLabel, CARRIED, list(earlier.values_list(*CARRIED)), version_id=version)


def write(criterion: Criterion, changes: JudgeChanges, record: Import) -> None:
    """Call it within the project's turn, once the labels are visible."""
    judge = Judge.objects.get_or_create(project_id=criterion.project_id, criterion_id=criterion.pk, name=changes.name)[
        0
    ]
    if changes.about.simulated:
        Judge.objects.filter(pk=judge.pk).update(simulated=True)
    same = _same_try(criterion, changes)
    version = changes.version or Version.objects.create(
        pk=changes.key,
        judge=judge,
        number=changes.number,
        provider=IMPORTED,
        model=changes.about.model or (changes.corrects.model if changes.corrects else ""),
        prompt=changes.about.prompt or (changes.corrects.prompt if changes.corrects else ""),
        source=record,
        author=record.actor,
        created=same.created if same else record.created,
    )
    if changes.about.number and not changes.version:
        numbered = [criterion.number, judge.name, version.number, changes.about.number]
        record.mapping.setdefault("numbered", []).append(numbered)
    if stated := changes.stated:
        Version.objects.filter(pk=version.pk).update(**stated)
        record.mapping.setdefault("stated", []).append([criterion.number, judge.name, version.number, list(stated)])
    tried = max(changes.about.tried, same.tried if same else 1)
    Version.objects.filter(pk=version.pk, tried__lt=tried).update(tried=tried)
    if same:
        same.delete()
    bulk.update(JudgeLabel, ("spent",), [(True, pk) for pk in changes.spent])
    states.update_states(judge)


def _same_try(criterion: Criterion, changes: JudgeChanges) -> UndoneTry | None:
    return undone.history(UndoneTry, criterion).filter(digest=changes.digest).first() if changes.digest else None
