"""The judged cases that an undo takes out of the sample. `reports.loading.undone` asks whether that mattered."""

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cache
from typing import NamedTuple

from pydantic_core import to_json

from calibration.models import JudgeLabel, Version, VersionState
from kappadesk.domain.reference import Status, resolve
from labeling.many_rows import keys
from labeling.models import Case, Criterion, HumanLabel, Import
from reports.models import UndoneReference, UndoneTry
from server.transfer import bulk
from server.transfer.case_changes import LOOKUP
from server.transfer.criterion_changes import undone


class Compared(NamedTuple):
    # For each case on which a judge may have been seen to err: its name, its reference and the judges' labels as JSON.
    judged: dict[int, tuple[str, str, str]]
    # The labelled cases that lose a judge's label.
    unjudged: set[int]


def before(criterion: Criterion, relabelled: set[int], lost: Iterable[set[int]]) -> Compared:
    """Of the cases whose human labels the undo changes, and those whose label each judge loses."""
    labelled = set(criterion.human_labels.values_list("case", flat=True))
    unjudged = {case for cases in lost for case in labelled & cases}
    # A judge's labels may have been undone first.
    tried = undone(UndoneTry, criterion).exists()
    in_force = Version.objects.filter(judge__criterion=criterion, state=VersionState.IN_FORCE)
    names = dict(in_force.values_list("pk", "judge__name"))
    found, resolved = {}, cache(resolve)
    for chunk in bulk.chunks(sorted(relabelled | unjudged), LOOKUP):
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
        for case, name in Case.objects.filter(pk__in=keys(chunk if tried else judged)).values_list("pk", "name"):
            ruling, blind = rulings.get(case, (None, True))
            if reference := resolved(tuple(votes[case]), ruling, blind=blind)[1]:
                found[case] = name, reference, to_json(judged[case]).decode()
    return Compared(found, unjudged)


def keep(criterion: Criterion, record: Import, compared: Compared, going: Container[int]) -> None:
    """Call it after the recount."""
    tallied = criterion.tallies.filter(status__gt=Status.UNLABELLED.value).values_list("case", flat=True)
    labelled = {pk for pk in tallied if pk not in going} if compared.judged else set()
    rows = (
        (name, "" if pk in labelled else reference, judged)
        for pk, (name, reference, judged) in sorted(compared.judged.items())
        if pk not in labelled or pk in compared.unjudged
    )
    bulk.insert(UndoneReference, ("name", "reference", "judged"), rows, source_id=record.pk, criterion=criterion.number)
