"""From files that have been read to their report, with no database."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kappadesk.analysis import probes
from kappadesk.analysis.criteria import CriteriaReport, build_reports
from kappadesk.analysis.lengths import length_of, two_answers, with_lengths
from kappadesk.analysis.report import Report
from kappadesk.domain.policy import Policy
from kappadesk.files import Dataset
from kappadesk.files.sheets import all_text
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge, Study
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
    studies = {name: (_probed(dataset, study, held_to), held_to) for name, (study, held_to) in studies.items()}
    seed = max(own.seed for own in terms.values()) if seed is None else seed
    judge, only = (judges[0], ()) if len(judges) == 1 else (None, judges)
    return build_reports(studies, seed, judge, compare, success, batch, only)


def _probed(dataset: Dataset, study: Study, policy: Policy) -> Study:
    """With any bias to length held against its judges, as in a project. The other probes need a run."""
    if not study.judges or not (fields := dataset.shown):
        return study
    places = study.cases.positions(dataset.cases.column("id"))

    def lengths_of(measured: tuple[str, ...]) -> np.ndarray:
        lengths = np.zeros(len(study.cases), np.int32)
        for values in map(dataset.values_of, measured):
            lengths[places] += np.fromiter(map(len if all_text(values) else length_of, values), np.int32, len(places))
        return np.where(study.reference == NONE, NONE, lengths)

    evidence = with_lengths(probes.Evidence(), fields, two_answers(fields, study.scale.labels), lengths_of)

    def with_biases(judge: Judge) -> Judge:
        found = probes.findings(study, judge, evidence, probes.probe(study, judge, evidence, policy), policy)
        new = tuple(each for each in found if each.code not in {own.code for own in judge.findings})
        for_parts = None if judge.part_findings is None else judge.part_findings + new
        return replace(judge, findings=judge.findings + new, part_findings=for_parts)

    return replace(study, judges=tuple(map(with_biases, study.judges)))
