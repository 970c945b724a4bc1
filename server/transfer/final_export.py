"""Every case's final label, as streamed text."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from kappadesk.files import writing
from kappadesk.files.columns import FINAL_COLUMNS
from kappadesk.study.cases import NONE
from kappadesk.study.humans import answers
from labeling import criteria, log
from labeling.many_rows import keys
from labeling.models import Project
from labeling.snapshots import snapshot
from reports.confident import in_force
from reports.confident.final_labels import STATES, FinalLabels, final_labels
from server.transfer import bulk, exporting


def final(
    project: Project,
    format: str = "csv",
    actor: str = log.COMMAND_LINE,
    only: Collection[int] | None = None,
    criterion: str = "",
) -> Iterator[str]:
    """A row for each case and criterion. The rest is as for `exporting.labels`."""
    # Whoever labels the waiting cases from this file must not make them a sample.
    in_force.route(project)
    with snapshot(project.pk):
        project = Project.objects.get(pk=project.pk)
        found = list(map(final_labels, [criteria.named(project, criterion)] if criterion else project.asked))
        said = [_said(each, only) for each in found]
    exporting.record(project, actor, "final", format, only)
    named = any(each.criterion.name for each in found)
    header = ["case_id", *["criterion"] * named, *FINAL_COLUMNS, "given_by", "report", "simulated", "people_said"]
    rows = (row for each, own in zip(found, said, strict=True) for row in _rows(each, own, named, only))
    return writing.write(format, header, bulk.chunks(rows, exporting.PAGE_ROWS))


def _said(found: FinalLabels, only: Collection[int] | None) -> dict[int, list[str]]:
    """Each case's standing labels with their notes. For a routed case, no other export has them."""
    said = defaultdict(list)
    standing = found.criterion.human_labels.filter(superseded=None).order_by("pk")
    if only is not None:
        standing = standing.filter(case__in=keys(sorted(only)))
    for pk, rater, label, note in standing.values_list("case", "rater", "value", "note"):
        said[pk].append(f"{rater}: {label} ({note})" if note else f"{rater}: {label}")
    return said


def _rows(
    found: FinalLabels, said: dict[int, list[str]], named: bool, only: Collection[int] | None
) -> Iterator[tuple[Any, ...]]:
    humans, standing, pool = found.humans, found.standing, found.pool
    spelt, states, name = answers(humans.scale), list(STATES), (found.criterion.name,) * named
    people, simulated = defaultdict(list), set(humans.case[humans.simulated].tolist())
    counted = np.append(humans.opinions, humans.rulings)
    for case, rater in zip(humans.case[counted].tolist(), humans.rater.take(counted).texts(), strict=True):
        people[case].append(rater)
    by_judge = standing and (standing.verdict.version.title, standing.verdict.report.number, standing.judge.simulated)
    # Not as lists, which would hold a number for each of a million cases.
    cases = zip(pool.cases.ids, map(int, pool.pks), found.label.tolist(), found.state.tolist(), strict=True)
    for place, (case_id, pk, label, code) in enumerate(cases):
        if only is not None and pk not in only:
            continue
        source: Any = None, None, None
        if states[code] == "judge":
            source = by_judge
        elif states[code] == "people":
            source = "; ".join(dict.fromkeys(people[place])), None, place in simulated
        yield (
            case_id,
            *name,
            None if label == NONE else spelt[label],
            states[code],
            *source,
            "\n".join(said.get(pk, ())) or None,
        )
