"""The lists of cases on the Improve page: a judge's confusions, and what a version mended and broke."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from django.http import QueryDict

from calibration.models import JudgeLabel, Version
from kappadesk.analysis.improvement import Confusion
from kappadesk.study.cases import NONE
from labeling import content
from labeling.models import Member
from reports.cases import consent
from reports.loading.studies import Loaded
from reports.tuning import holdout

FIRST_CASES = 6
MORE_CASES = 30
# A longer case is read on its own page.
_INLINE_LENGTH = 6000


class CaseList(NamedTuple):
    # It stands in the page's address and as an element's id.
    name: str
    # The cases' positions in the study.
    at: np.ndarray
    # How many of them are shown until someone asks for more.
    length: int = FIRST_CASES

    @classmethod
    def of(cls, confusion: Confusion, length: int) -> "CaseList":
        digest = hashlib.sha256(f"{confusion.human}\0{confusion.judge}".encode()).hexdigest()
        return cls(f"confusion-{digest[:8]}", confusion.at, length)


def filled(
    member: Member, loaded: Loaded, lists: Sequence[CaseList], versions: Sequence[Version], query: QueryDict
) -> tuple[list[dict[str, Any]], holdout.Shown, int]:
    """The start of each list as this person may see it, what the holdout keeps back, and the price of the rest.

    `versions` is the current one, and the one that it is compared with if there is one. The query may ask to `show`
    more of one `list`.
    """
    by_list = [loaded.pool.pks[each.at].tolist() for each in lists]
    held = holdout.held(loaded.project, [pk for pks in by_list for pk in pks])
    readable = [[pk for pk in pks if pk not in held.held_back] for pks in by_list]
    chosen = [pks[: _length(each, query)] for each, pks in zip(lists, readable, strict=True)]
    shown, price = consent.show(member, [pk for pks in chosen for pk in pks], by_result=True)
    rows = _rows(loaded, shown.results, versions)
    found = [
        {
            "name": each.name,
            "asked_for": each.name == query.get("list"),
            "total": len(each.at),
            "held": len(each.at) - len(pks),
            "rows": [rows[pk] for pk in first if pk in rows],
            "blinded": len(shown.blinded.intersection(first)),
            "more": 0 if price else min(MORE_CASES, len(pks) - len(first)),
            "next_length": len(first) + MORE_CASES,
        }
        for each, pks, first in zip(lists, readable, chosen, strict=True)
    ]
    return found, held, price


def _length(cases: CaseList, query: QueryDict) -> int:
    wanted = str(query.get("show", ""))
    return int(wanted) if cases.name == query.get("list") and wanted.isdecimal() and len(wanted) < 8 else cases.length


def _rows(loaded: Loaded, pks: set[int], versions: Sequence[Version]) -> dict[int, dict[str, Any]]:
    project, study, current = loaded.project, loaded.study, versions[0]
    labels = JudgeLabel.objects.filter(version__in=versions, trial=0, case__in=pks)
    said = {(label.version_id, label.case_id): label for label in labels}
    examples = dict(current.judge.latest.examples)
    rows = {}
    for case in project.cases_among(pks):
        reference = study.reference[study.cases.index[case.name]]
        assert reference != NONE
        rows[case.pk] = {
            "key": case.key,
            "snippet": content.snippet(case, project.fields),
            "body": content.render(case, project.fields) if len(case.body) <= _INLINE_LENGTH else "",
            "human": study.scale.labels[reference],
            "now": said.get((current.pk, case.pk)),
            "before": said.get((versions[-1].pk, case.pk)),
            "is_example": case.name in examples,
        }
    return rows
