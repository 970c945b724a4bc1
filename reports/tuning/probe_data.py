"""From the database to what the probes read: the cases' lengths, and the labels of repeat and swap runs."""

import functools
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from calibration.models import JudgeLabel, Purpose, Run, Version
from kappadesk.analysis.lengths import LengthsOf, length_of, two_answers, with_lengths
from kappadesk.analysis.probes import Evidence, TwoAnswers, codes_of, is_void, position
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge, Study
from labeling.many_rows import keys
from labeling.models import Case, Criterion, Project
from reports.loading import cache
from reports.loading.columns import pages
from reports.loading.pool import Pool

# Labels by case, for each version and trial.
Answers = dict[tuple[int, int], dict[int, str]]


class _Swaps(NamedTuple):
    """A version's swap runs: the set-up that counts with its answers, and those that proved void."""

    two: TwoAnswers | None
    swapped: np.ndarray | None
    void: tuple[TwoAnswers, ...]


def gather(criterion: Criterion, pool: Pool, study: Study, versions: Mapping[str, Version]) -> dict[str, Evidence]:
    """Each judge's evidence, with no query for each judge."""
    if not versions:
        return {}
    project = criterion.project
    repeat = Q(purpose=Purpose.REPEAT, noise_of=None, version__in=versions.values())
    swap = Q(choices__isnull=False, version__judge__in=[version.judge_id for version in versions.values()])
    runs = list(Run.objects.filter(repeat | swap).select_related("choices", "version").order_by("pk"))
    answers = _answers(runs, project)
    lengths_of = _lengths(pool, study)
    found = {}
    for judge in study.judges:
        version = versions[judge.name]
        fields = version.fields or project.fields
        repeats = [run for run in runs if run.version_id == version.pk and run.purpose == Purpose.REPEAT]
        own = [run for run in runs if run.swap and run.version.judge_id == version.judge_id]
        swaps = _swaps(pool, study, judge, [run for run in own if run.version_id == version.pk], answers)
        earlier = [run for run in own if run.version.number < version.number]
        evidence = Evidence(
            repeated=_first_answers(pool, study, judge, [answers[version.pk, run.trial] for run in repeats], {}),
            swapped=swaps.swapped,
            suspect=_suspect(criterion, pool, study, earlier, answers, swaps.void),
            void=swaps.void,
        )
        two = swaps.two or two_answers(fields, study.scale.labels)
        found[judge.name] = with_lengths(evidence, fields, two, lengths_of)
    return found


def _suspect(
    criterion: Criterion, pool: Pool, study: Study, runs: Sequence[Run], answers: Answers, void: tuple[TwoAnswers, ...]
) -> int:
    """The number of the latest version that these swap runs probed, if it showed a position bias; else 0.

    A poor version cannot show that a set-up is void. When a later one does, the bias that it seemed to show falls.
    """
    for version in sorted({run.version for run in runs}, key=lambda version: -version.number):
        labels = answers[version.pk, 0]
        judge = Judge.of("", study.scale, study.cases, pool.ids(list(labels)), list(labels.values()))
        swaps = _swaps(pool, study, judge, [run for run in runs if run.version == version], answers)
        if swaps.two and swaps.two not in void:
            evidence = Evidence(choices=swaps.two.labels, swapped=swaps.swapped)
            for probe in position(study, judge, evidence, criterion.policy):
                return version.number if probe.state == "biased" else 0
        void += swaps.void
    return 0


def _swaps(pool: Pool, study: Study, judge: Judge, runs: Sequence[Run], answers: Answers) -> _Swaps:
    """The first set-up that is not void counts, so a bias that was shown cannot be dodged by choosing other fields."""
    void: tuple[TwoAnswers, ...] = ()
    for two in dict.fromkeys(map(setup_of, runs)):
        own = [answers[run.version_id, run.trial] for run in runs if setup_of(run) == two]
        swapped = _first_answers(pool, study, judge, own, dict(zip(two.labels, reversed(two.labels), strict=True)))
        named = two_answers(*two) is not None
        if not is_void(study, judge, Evidence(choices=two.labels, swapped=swapped), named=named):
            return _Swaps(two, swapped, void)
        void += (two,)
    return _Swaps(None, None, void)


def setup_of(swap: Run) -> TwoAnswers:
    return TwoAnswers((swap.swap[0], swap.swap[1]), (swap.choices.first, swap.choices.second))


def _answers(runs: Sequence[Run], project: Project) -> Answers:
    """The runs' labels, and the first labels of the cases that a swap run asked about."""
    found: Answers = {(run.version_id, run.trial): {} for run in runs}
    if runs:
        trials = Q(*(Q(version=version, trial=trial) for version, trial in found), _connector=Q.OR)
        swapped = {run.version_id for run in runs if run.swap}
        found |= {(version, 0): {} for version in swapped}
        first = Q(version__in=swapped, trial=0, case__in=JudgeLabel.objects.filter(trials).values("case"))
        rows = JudgeLabel.objects.filter(trials | first, case_id__lte=project.last_case)
        for version, trial, case, value in rows.values_list("version", "trial", "case", "value"):
            found[version, trial][case] = value
    return found


def _first_answers(
    pool: Pool, study: Study, judge: Judge, runs: Sequence[Mapping[int, str]], renamed: Mapping[str, str]
) -> np.ndarray | None:
    """Only a case's first answer counts, so that a probe cannot be rolled again until it passes."""
    answers = {case: renamed.get(value, value) for run in reversed(runs) for case, value in run.items()}
    if not answers:
        return None
    codes = np.full(len(study.cases), NONE, np.int16)
    codes[pool.positions(list(answers))] = codes_of(study, judge, list(answers.values()))
    return codes


class _Lengths(NamedTuple):
    """Each field's length in the cases that have been measured, by their primary keys in order."""

    pks: np.ndarray
    fields: dict[str, np.ndarray]


def _measured(wanted: np.ndarray, known: _Lengths | None) -> _Lengths:
    """With the cases of these primary keys measured too."""
    pks, fields = known or _Lengths(np.zeros(0, np.int64), {})
    if not len(missing := np.setdiff1d(wanted, pks, assume_unique=True)):
        return _Lengths(pks, fields)
    sizes: defaultdict[str, dict[int, int]] = defaultdict(dict)
    # By key alone: given the project, the planner would go through all its cases.
    for page in pages(Case.objects.filter(pk__in=keys(missing.tolist())), "pk", "body"):
        for pk, body in zip(*page, strict=True):
            for field, value in json.loads(body).items():
                sizes[field][pk] = length_of(value)
    every = np.sort(np.append(pks, missing))
    columns = {field: np.zeros(len(every), np.int32) for field in (*fields, *sizes)}
    for field, own in fields.items():
        columns[field][every.searchsorted(pks)] = own
    for field, by_case in sizes.items():
        columns[field][every.searchsorted(list(by_case))] = list(by_case.values())
    return _Lengths(every, columns)


def _lengths(pool: Pool, study: Study) -> LengthsOf:
    at = np.flatnonzero(study.reference != NONE)
    known = cache.grown(pool.revision, "lengths", functools.partial(_measured, pool.pks[at]))
    places = known.pks.searchsorted(pool.pks[at])

    @functools.cache
    def of(fields: tuple[str, ...]) -> np.ndarray:
        total = np.full(len(pool.cases), NONE, np.int32)
        total[at] = sum(known.fields[field][places] for field in fields if field in known.fields)
        return total

    return of
