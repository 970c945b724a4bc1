"""An undo's judge labels, and the versions and judges that are left with none of their own."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q

from calibration.models import IMPORTED, Judge, JudgeLabel, Reply, Version, has_labels
from calibration.names import bearer
from labeling import many_rows
from labeling.models import Criterion, HumanLabel, Import
from reports.models import FrozenVerdict, UndoneReference, UndoneTry
from server.transfer import bulk, judge_changes, pending
from server.transfer.criterion_changes import undone
from server.transfer.mentions import Mentioned, criterion_mark


@dataclass
class JudgeUndo:
    # For each version, the labels that go: their cases by their primary keys.
    deleted: dict[Version, dict[int, int]] = field(default_factory=dict)
    # For each version, the labels that pass to a later import: that import by their cases.
    heirs: dict[Version, dict[int, int]] = field(default_factory=dict)
    # Versions left with no label but those that they took over; and those that stay, and take over more.
    emptied: list[Version] = field(default_factory=list)
    holes: dict[Version, set[int]] = field(default_factory=dict)
    # For each judge: the cases whose labels it loses, and the `judge_changes.digest` of those labels.
    lost: dict[Judge, set[int]] = field(default_factory=dict)
    digests: dict[Judge, str] = field(default_factory=dict)
    # The names of the judges that are left with no version.
    gone: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def plan(criterion: Criterion, record: Import, later: dict[int, list[Mentioned]]) -> JudgeUndo:
    """Only imports change what it reads, so it needs no turn. Call `find_gone` in the turn."""
    undo = JudgeUndo()
    stored = list(Version.objects.filter(judge__criterion=criterion).select_related("judge").order_by("number"))
    passed: set[tuple[int, int]] = set()
    for version in stored:
        own = dict(version.labels.filter(source=record).values_list("pk", "case"))
        if not own:
            continue
        keys = [[name, version.number, *criterion_mark(criterion)] for name in version.judge.names]
        heirs = {case: heir for case in own.values() if case in later and (heir := _first_to_repeat(keys, later[case]))}
        undo.heirs[version] = heirs
        undo.deleted[version] = {pk: case for pk, case in own.items() if case not in heirs}
        undo.lost.setdefault(version.judge, set()).update(undo.deleted[version].values())
        passed.update((version.judge_id, case) for case in heirs)
        # A label that is older than its version was taken over from an earlier one.
        since = version.source_id or 0
        others = version.labels.exclude(source=record)
        if not (heirs or (others.filter(source__gte=since) if since else others).exists()):
            undo.emptied.append(version)
        elif record.pk <= since:
            undo.holes[version] = set(undo.deleted[version].values())
    undo.counts = Counter(judge=sum(map(len, undo.lost.values())), repeated=len(passed))
    return undo


def find_gone(criterion: Criterion, undo: JudgeUndo) -> None:
    others = Version.objects.filter(judge__criterion=criterion).exclude(pk__in=[each.pk for each in undo.emptied])
    left = set(others.values_list("judge", flat=True))
    undo.gone = sorted({version.judge.name for version in undo.emptied if version.judge_id not in left})
    undo.counts["versions"] = sum(version.judge_id in left for version in undo.emptied)


def take_digests(undo: JudgeUndo) -> None:
    """Ahead of the turn, for `record_tries`."""
    for judge in undo.lost:
        pks = (pk for version, own in undo.deleted.items() if version.judge == judge for pk in own)
        chunks = (JudgeLabel.objects.filter(pk__in=chunk) for chunk in bulk.key_chunks(pks))
        undo.digests[judge] = judge_changes.digest(
            row for chunk in chunks for row in chunk.values_list("case__name", "value")
        )


def _first_to_repeat(keys: list[list[Any]], after: list[Mentioned]) -> int | None:
    return next((each.source for each in after if any(key in each.said.judges for key in keys)), None)


def record_tries(
    criterion: Criterion, record: Import, undo: JudgeUndo, labelled: set[int], deleted_cases: Iterable[int]
) -> None:
    """Labels that could be compared with people's were a try, whether they came from a file or from a run.

    `labelled` are the cases that people have ever labelled. Call it before anything is hidden or deleted.
    """
    # People's labels may have been undone first.
    compared_before = undone(UndoneReference, criterion).exists()
    referenced = Exists(HumanLabel.objects.filter(case=OuterRef("case"), criterion=criterion))
    for judge, cases in undo.lost.items():
        if cases and (compared_before or not cases.isdisjoint(labelled)):
            losing = (version for version, own in undo.deleted.items() if own and version.judge == judge)
            first = min(losing, key=lambda version: version.number)
            tried = first.tried if first in undo.emptied else 1
            digest = undo.digests[judge]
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


def changes(record: Import, undo: JudgeUndo) -> Iterator[tuple[int, str]]:
    """Its `pending` changes. The import's other labels are hidden with it, and left to `leftovers`."""
    for version, heirs in undo.heirs.items():
        yield from (pending.change(case, pending.PASS_ON, [version.pk, heir]) for case, heir in heirs.items())
    # Such a version stays if a report that names it has been frozen by the time of the turn.
    for version in undo.emptied:
        taken_over = version.labels.exclude(source=record).values_list("case", flat=True).iterator()
        yield from (pending.change(case, pending.TAKE_BACK, [version.pk, 0]) for case in taken_over)
    for version, cases in undo.holes.items():
        versions = [version.pk, _corrected(version, undo.emptied)]
        yield from (pending.change(case, pending.TAKE_BACK, versions) for case in cases)


def _corrected(version: Version, emptied: list[Version]) -> int:
    """The key of the version whose labels come back where a correction is undone, or 0."""
    earlier = version.judge.versions.filter(provider=IMPORTED, number__lt=version.number, model__in=("", version.model))
    earlier = earlier.filter(has_labels()).exclude(pk__in=[each.pk for each in emptied])
    # The team may have gone back to an earlier version before it was corrected.
    then_in_force = earlier.filter(in_force_since__lte=version.in_force_since).order_by("in_force_since", "number")
    corrected = then_in_force.last() or earlier.order_by("number").last()
    return corrected.pk if corrected else 0


def write(undo: JudgeUndo) -> None:
    # A frozen verdict names its version for good.
    frozen = Exists(FrozenVerdict.objects.filter(Q(version=OuterRef("pk")) | Q(part__second=OuterRef("pk"))))
    emptied = Version.objects.filter(~frozen, pk__in=[version.pk for version in undo.emptied])
    many_rows.delete(Version, list(emptied.values_list("pk", flat=True)), sparing=(JudgeLabel, Reply))
    for judge in {version.judge for version in undo.deleted}:
        if not judge.versions.exists():
            Judge.objects.filter(pk=judge.pk).delete()


def unstate(criterion: Criterion, record: Import) -> None:
    """Take back the model and the prompt that the import stated of versions that had none."""
    for number, judge, version, names in record.mapping.get("stated", ()):
        if number == criterion.number:
            own = Version.objects.filter(judge=bearer(criterion, judge), number=version)
            own.filter(provider=IMPORTED).update(**dict.fromkeys(names, ""))
