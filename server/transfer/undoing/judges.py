"""An undo's judge labels, and the versions and judges that are left with none of their own."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q

from calibration import states
from calibration.models import IMPORTED, Judge, JudgeLabel, Version
from calibration.names import bearer
from labeling.models import Criterion, HumanLabel, Import
from reports.models import FrozenVerdict, UndoneReference, UndoneTry
from server.transfer import bulk, judge_changes
from server.transfer.criterion_changes import undone
from server.transfer.mentions import Mentioned, criterion_mark


@dataclass
class JudgeUndo:
    # For each version, the labels that go: their cases by their primary keys.
    deleted: dict[Version, dict[int, int]] = field(default_factory=dict)
    # For each label that passes to a later import: that import.
    heirs: dict[int, int] = field(default_factory=dict)
    # Versions left with no label but those that they took over; and those that stay, and take over more.
    emptied: list[Version] = field(default_factory=list)
    holes: dict[Version, set[int]] = field(default_factory=dict)
    # The names of the judges that are left with no version.
    gone: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def plan(criterion: Criterion, record: Import, later: dict[int, list[Mentioned]]) -> JudgeUndo:
    undo = JudgeUndo()
    stored = list(Version.objects.filter(judge__criterion=criterion).select_related("judge").order_by("number"))
    lost: dict[int, set[int]] = defaultdict(set)
    passed: set[tuple[int, int]] = set()
    for version in stored:
        own = dict(version.labels.filter(source=record).values_list("pk", "case"))
        if not own:
            continue
        keys = [[name, version.number, *criterion_mark(criterion)] for name in version.judge.names]
        heirs = {
            pk: heir for pk, case in own.items() if case in later and (heir := _first_to_repeat(keys, later[case]))
        }
        undo.heirs |= heirs
        undo.deleted[version] = {pk: case for pk, case in own.items() if pk not in heirs}
        lost[version.judge_id].update(undo.deleted[version].values())
        passed.update((version.judge_id, own[pk]) for pk in heirs)
        # A label that is older than its version was taken over from an earlier one.
        since = version.source_id or 0
        others = version.labels.exclude(source=record)
        if not (heirs or (others.filter(source__gte=since) if since else others).exists()):
            undo.emptied.append(version)
        elif record.pk <= since:
            undo.holes[version] = set(undo.deleted[version].values())
    left = {version.judge_id for version in stored if version not in undo.emptied}
    undo.gone = sorted({version.judge.name for version in undo.emptied if version.judge_id not in left})
    earlier = sum(version.judge_id in left for version in undo.emptied)
    undo.counts = Counter(judge=sum(map(len, lost.values())), repeated=len(passed), versions=earlier)
    return undo


def _first_to_repeat(keys: list[list[Any]], after: list[Mentioned]) -> int | None:
    return next((each.source for each in after if any(key in each.said.judges for key in keys)), None)


def record_tries(criterion: Criterion, record: Import, undo: JudgeUndo, deleted_cases: Iterable[int]) -> None:
    """Labels that could be compared with people's were a try, whether they came from a file or from a run.

    Call it before anything is deleted.
    """
    labels: dict[Judge, dict[int, Version]] = defaultdict(dict)
    for version, own in undo.deleted.items():
        labels[version.judge] |= dict.fromkeys(own, version)
    # People's labels may have been undone first.
    compared_before = undone(UndoneReference, criterion).exists()
    referenced = Exists(HumanLabel.objects.filter(case=OuterRef("case"), criterion=criterion))
    for judge, version_of in labels.items():
        rows = [
            row
            for chunk in bulk.key_chunks(version_of)
            for row in JudgeLabel.objects.filter(pk__in=chunk).values_list("case__name", "value", referenced)
        ]
        if rows and (compared_before or any(row[2] for row in rows)):
            first = min(version_of.values(), key=lambda version: version.number)
            tried = first.tried if first in undo.emptied else 1
            digest = judge_changes.digest(row[:2] for row in rows)
            created = min(record.created, first.created) if first.source_id == record.pk else record.created
            UndoneTry.objects.create(
                source=record, criterion=criterion.number, judge=judge.name, tried=tried, digest=digest, created=created
            )

    rerun: set[str] = set()
    for chunk in bulk.key_chunks(deleted_cases):
        asked = JudgeLabel.objects.filter(case__in=chunk, trial=0, version__judge__criterion=criterion).exclude(
            version__provider=IMPORTED
        )
        rerun.update(
            (asked if compared_before else asked.filter(referenced)).values_list("version__judge__name", flat=True)
        )
    for name in sorted(rerun):
        UndoneTry.objects.create(source=record, criterion=criterion.number, judge=name, tried=1, created=record.created)


def write(undo: JudgeUndo) -> None:
    bulk.update(JudgeLabel, ("source_id",), [(source, pk) for pk, source in undo.heirs.items()])
    for version, own in undo.deleted.items():
        pks = list(version.labels.values_list("pk", flat=True)) if version in undo.emptied else own
        bulk.delete(JudgeLabel, pks)
    for version, cases in undo.holes.items():
        _fill(version, cases)
    # A frozen verdict names its version for good.
    unfrozen = ~Exists(FrozenVerdict.objects.filter(Q(version=OuterRef("pk")) | Q(part__second=OuterRef("pk"))))
    Version.objects.filter(unfrozen, pk__in=[version.pk for version in undo.emptied]).delete()
    for judge in {version.judge for version in undo.deleted}:
        if judge.versions.exists():
            states.update_states(judge)
        else:
            Judge.objects.filter(pk=judge.pk).delete()


def unstate(criterion: Criterion, record: Import) -> None:
    """Take back the model and the prompt that the import stated of versions that had none."""
    for number, judge, version, names in record.mapping.get("stated", ()):
        if number == criterion.number:
            own = Version.objects.filter(judge=bearer(criterion, judge), number=version)
            own.filter(provider=IMPORTED).update(**dict.fromkeys(names, ""))


def _fill(version: Version, cases: set[int]) -> None:
    """Where a correction is undone, the label that it corrected comes back."""
    earlier = version.judge.versions.filter(provider=IMPORTED, number__lt=version.number, model__in=("", version.model))
    if corrected := earlier.filter(Exists(JudgeLabel.objects.filter(version=OuterRef("pk")))).order_by("number").last():
        for chunk in bulk.key_chunks(cases):
            judge_changes.carry(corrected.labels.filter(case__in=chunk), version)
