"""From files that have been read to their report, with no database."""

from collections.abc import Sequence

from kappadesk.analysis.criteria import CriteriaReport, build_reports
from kappadesk.analysis.report import Report
from kappadesk.domain.policy import Policy
from kappadesk.files import Dataset
from kappadesk.study.terms import Terms


def reports(
    dataset: Dataset,
    judges: Sequence[str] = (),
    compare: Sequence[str] | None = None,
    success: str | None = None,
    batch: str | None = None,
    seed: int | None = None,
    policy: Policy | None = None,
) -> Report | CriteriaReport:
    """The report on its one criterion, or on all. An export's own policy and seed hold unless others are given."""
    terms = {one.name: one.terms or Terms() for one in dataset.criteria}
    studies = {name: (study, policy or terms[name].policy) for name, study in dataset.studies().items()}
    for study, held_to in studies.values():
        held_to.check_labels(study.scale.labels)
    seed = max(own.seed for own in terms.values()) if seed is None else seed
    judge, only = (judges[0], ()) if len(judges) == 1 else (None, judges)
    return build_reports(studies, seed, judge, compare, success, batch, only)
