"""The cases behind a figure of the report, with what each side said of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from calibration.models import Judge, JudgeLabel, Version
from labeling import content
from labeling.models import Case, Criterion, HumanLabel
from reports.loading.studies import Loaded
from reports.tuning import holdout


class CaseAnswers(NamedTuple):
    case: Case
    snippet: str
    humans: list[HumanLabel]
    judges: list[tuple[Judge, JudgeLabel]]


def listed(loaded: Loaded, positions: np.ndarray) -> tuple[list[int], holdout.Shown]:
    """The primary keys of those of these cases that are not shut in the holdout, and what is. It records nothing.

    Labelled cases come first, then a seeded random order: in the order of ids, a gap would name a hidden case.
    """
    draws = np.random.default_rng(loaded.project.seed).permutation(len(loaded.study.cases))
    order = np.lexsort((draws[positions], ~loaded.study.humans.seen[positions]))
    pks = loaded.pool.pks[positions[order]].tolist()
    held = holdout.held(loaded.project, pks)
    return [pk for pk in pks if pk not in held.held_back], held


def answers(criterion: Criterion, pks: Sequence[int], versions: Collection[Version]) -> list[CaseAnswers]:
    """For cases that `holdout.show` has let through: the labels that count, and those of these versions."""
    project, cases = criterion.project, criterion.cases_among(pks).in_bulk()
    humans, judges = defaultdict(list), defaultdict(list)
    counted = HumanLabel.objects.filter(Q(blind=True) | Q(adjudicated=True), case__in=pks, superseded=None)
    for label in counted.filter(criterion=criterion).order_by("-adjudicated", "rater"):
        humans[label.case_id].append(label)
    whose = {version.pk: version.judge for version in versions}
    for said in JudgeLabel.objects.filter(version__in=whose, trial=0, case__in=pks).order_by("version__judge__name"):
        judges[said.case_id].append((whose[said.version_id], said))
    return [CaseAnswers(cases[pk], content.snippet(cases[pk], project.fields), humans[pk], judges[pk]) for pk in pks]
