"""Whether a judge passes only on labels that were given while a field on screen gave the answer away.

A field is taken to have done so if it is hidden now, and predicts the judge's labels or the truth. Showing it again is
an admin's word that it is a fair part of the case.
"""

import json
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from kappadesk.analysis.certification import ALARM, certify
from kappadesk.analysis.confident_part import Cut, part_of
from kappadesk.files import visibility
from kappadesk.study.cases import NONE
from kappadesk.study.study import Finding, Judge, Study
from labeling.many_rows import keys
from labeling.models import Criterion, Project
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.pool import Pool, load_truth

CODE = "telling_field"
_SAMPLE = 1000


class Hidden(NamedTuple):
    """The fields that were on screen once, and are hidden now."""

    # When each came and went. None is the project's start.
    spells: dict[str, list[tuple[datetime | None, datetime]]]
    # Those that an import hid. The labels that showed it why may have been undone since.
    by_an_import: set[str]


def findings(
    criterion: Criterion, pool: Pool, study: Study, judge: Judge, version_pk: int, cut: Cut | None = None
) -> tuple[Finding, ...]:
    """With a `cut`, it is that part which must pass without those labels."""
    project = criterion.project
    hidden = cache.kept(pool.revision, "hidden fields", lambda: _hidden(project))
    if not hidden.spells:
        return ()
    names = sorted(hidden.spells)
    telling = hidden.by_an_import.union(
        cache.kept(
            pool.revision,
            ("fields that tell the truth", criterion.pk),
            lambda: _predicting(criterion, pool, names, load_truth(criterion, pool)),
        ),
        cache.kept(
            pool.revision,
            ("fields that tell", version_pk),
            lambda: _predicting(criterion, pool, names, judge.labels),
            np.count_nonzero(judge.labels != NONE),
        ),
    )
    fields = [name for name in names if name in telling]
    doubted = np.zeros(len(study.cases), bool)
    doubted[pool.positions(_labelled_during(criterion, [each for name in fields for each in hidden.spells[name]]))] = (
        True
    )
    if judge.spent is not None:
        doubted &= ~judge.spent
    if not doubted.any():
        return ()
    # When a case was labelled does not depend on what was said of it, so the others are still a fair sample.
    alone = replace(
        judge,
        spent=doubted if judge.spent is None else doubted | judge.spent,
        findings=tuple(each for each in judge.findings if each.code == ALARM),
        part_findings=tuple(each for each in judge.against_parts if each.code == ALARM),
    )
    rest = replace(study, judges=tuple(alone if each is judge else each for each in study.judges))
    if cut:
        rest = part_of(rest, alone, cut)
        alone = rest.judges[0]
    policy = criterion.policy
    verdict = cache.kept(
        pool.revision,
        ("without telling fields", version_pk, bool(cut)),
        lambda: certify(rest, alone, policy, project.seed).ruling.verdict,
        (fingerprint(rest), policy),
    )
    return (
        () if verdict == "trustworthy" else (Finding(CODE, {"fields": fields, "cases": int(doubted.sum())}, "gated"),)
    )


def _hidden(project: Project) -> Hidden:
    found = Hidden(defaultdict(list), set())
    since: dict[str, datetime] = {}
    for when, values in project.events.filter(action="fields_chosen").order_by("pk").values_list("created", "values"):
        since |= dict.fromkeys(values.get("added", ()), when)
        found.by_an_import.update(values.get("telling", ()))
        for name in {*values.get("hidden", ()), *values.get("telling", ())}.difference(project.fields):
            found.spells[name].append((since.get(name), when))
    return found


def _predicting(criterion: Criterion, pool: Pool, names: list[str], codes: np.ndarray) -> list[str]:
    """Those of these fields that predict this column of labels, on an even sample of the cases that have one."""
    at = np.flatnonzero(codes != NONE)
    at = at[:: len(at) // _SAMPLE + 1]
    labels = dict(zip(pool.pks[at].tolist(), map(str, codes[at].tolist()), strict=True))
    values, answers = defaultdict(list), defaultdict(list)
    for pk, body in (
        criterion.project.cases_among(keys(list(labels))).order_by("pk").values_list("pk", "body").iterator(100)
    ):
        content = json.loads(body)
        for name in names:
            values[name].append(visibility.shortened(content.get(name)))
            answers[name].append(labels[pk])
    return [name for name in values if visibility.tells(name, values[name], [answers[name]], criterion.scale)]


def _labelled_during(criterion: Criterion, spells: list[tuple[datetime | None, datetime]]) -> list[int]:
    """The cases with a standing label from someone who had them on screen then. Labelling one again mends nothing."""
    if not spells:
        return []
    project = criterion.project
    at_the_desk = project.human_labels.filter(criterion=criterion, imported=False, case_id__lte=project.last_case)
    at_the_desk = at_the_desk.filter(case__routed=False)
    seen, standing = set(), set()
    for case, member, given, seconds, blind, ruling, ended in at_the_desk.values_list(
        "case", "member", "created", "seconds", "blind", "adjudicated", "superseded"
    ):
        served = given - timedelta(seconds=seconds or 0)
        if any((came is None or came <= given) and served <= went for came, went in spells):
            seen.add((case, member))
        if not ended and (blind or ruling):
            standing.add((case, member))
    return sorted({case for case, _ in seen & standing})
