"""The reports on several criteria of the same cases. Each rests on its own labels alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kappadesk.analysis.build import build_report
from kappadesk.analysis.chosen_judges import check_known, narrowed
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.study.study import Study


@record
class CriteriaReport:
    # By name, in the order in which they are asked.
    criteria: dict[str, Report]

    @property
    def exit_code(self) -> int:
        """The worst criterion's. One that has no judge or no labels gives 4."""
        codes = {report.exit_code for report in self.criteria.values()}
        return 3 if 3 in codes else 0 if codes == {0} else 4

    def to_dict(self, *, words: bool = True) -> dict[str, Any]:
        return {"criteria": {name: report.to_dict(words=words) for name, report in self.criteria.items()}}


def build_reports(
    criteria: Mapping[str, tuple[Study, Policy]],
    seed: int = 0,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    batch: str | None = None,
    only: Collection[str] = (),
) -> Report | CriteriaReport:
    """`build_report` for one criterion or for several. `only` names several judges to keep. Raises Refusal."""
    if len(criteria) == 1:
        ((study, policy),) = criteria.values()
        return build_report(narrowed(study, only), policy, seed, judge, compare, success, batch)
    kept = with_judges({name: study for name, (study, _policy) in criteria.items()}, judge, only, compare)
    return CriteriaReport({name: build_report(kept[name], criteria[name][1], seed, batch=batch) for name in criteria})


def with_judges(
    studies: Mapping[str, Study], judge: str | None, only: Collection[str], compare: Sequence[str] | None
) -> dict[str, Study]:
    """Several criteria's studies with the judges named, or all. A criterion that has none of them stays, unjudged."""
    if compare:
        sentence = _("Systems are compared on one criterion. Name it with --criterion: {criteria}.")
        raise Refusal("criterion_unclear", sentence, criteria=quoted(list(studies)))
    names = [*only, *([] if judge is None or judge in RESERVED_NAMES else [judge])]
    check_known(names, sorted({each.name for study in studies.values() for each in study.judges}))
    kept = {}
    for criterion, study in studies.items():
        own = [name for name in names if study.judge(name)]
        kept[criterion] = replace(study, judges=()) if names and not own else narrowed(study, own)
    return kept
