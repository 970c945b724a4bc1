"""The judged cases that an undo takes out of the sample. `reports.loading.undone` asks whether that mattered."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic_core import to_json

from calibration.models import JudgeLabel, Version, VersionState
from kappadesk.domain.reference import Status, resolve
from labeling.many_rows import keys
from labeling.models import Criterion, HumanLabel, Import
from reports.models import UndoneReference, UndoneTry
from server.transfer import bulk
from server.transfer.case_changes import LOOKUP
from server.transfer.criterion_changes import undone


def before(criterion: Criterion, case_pks: Iterable[int]) -> dict[int, tuple[str, list[Any]]]:
    """The reference and the judges' labels of each of these cases on which a judge may have been seen to err."""
    # A judge's labels may have been undone first.
    tried = undone(UndoneTry, criterion).exists()
    in_force = Version.objects.filter(judge__criterion=criterion, state=VersionState.IN_FORCE)
    names = dict(in_force.values_list("pk", "judge__name"))
    found, resolved = {}, cache(resolve)
    for chunk in bulk.chunks(case_pks, LOOKUP):
        votes, rulings, judged = defaultdict(list), {}, defaultdict(list)
        standing = HumanLabel.objects.filter(case__in=keys(chunk), criterion=criterion, superseded=None)
        standing = standing.filter(case__routed=False)
        for case, value, blind, adjudicated in standing.values_list("case", "value", "blind", "adjudicated"):
            if adjudicated:
                rulings[case] = value, blind
            elif blind:
                votes[case].append(value)
        labels = JudgeLabel.objects.filter(case__in=keys(chunk), trial=0, version__in=names)
        for case, version, value in labels.values_list("case", "version", "value"):
            judged[case].append((names[version], value))
        for case in chunk if tried else list(judged):
            ruling, blind = rulings.get(case, (None, True))
            if reference := resolved(tuple(votes[case]), ruling, blind=blind)[1]:
                found[case] = reference, judged[case]
    return found


def keep(
    criterion: Criterion,
    record: Import,
    judged: dict[int, tuple[str, list[Any]]],
    unjudged: set[int],
    going: dict[int, str],
) -> None:
    """`judged` is from `before`, and `unjudged` the cases that lose a judge's label. Call it after the recount."""
    unlabelled = Status.UNLABELLED.value
    found = [(pk, going[pk], unlabelled) for pk in judged if pk in going]
    for chunk in bulk.key_chunks(pk for pk in judged if pk not in going):
        found += criterion.cases_among(chunk).values_list("pk", "name", "status")
    rows = (
        (name, judged[pk][0] if status == unlabelled else "", to_json(judged[pk][1]).decode())
        for pk, name, status in sorted(found)
        if status == unlabelled or pk in unjudged
    )
    bulk.insert(UndoneReference, ("name", "reference", "judged"), rows, source_id=record.pk, criterion=criterion.number)
