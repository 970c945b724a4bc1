"""A criterion’s labels, and its project’s cases, as a study. What is large and seldom changes is cached."""

from dataclasses import replace
from typing import NamedTuple

from calibration.models import Version
from kappadesk.study.study import Judge, Study
from labeling.models import Criterion
from reports.loading import passed_over
from reports.loading.human_labels import sampled_humans
from reports.loading.judge_labels import load_judges
from reports.loading.pool import Pool, load_pool, load_truth
from reports.sampling.strata import with_strata
from reports.tuning import eligibility


class Read(NamedTuple):
    study: Study
    pool: Pool
    # What each judge's `spent`, `tried` and `rivals` came from, by its version's primary key.
    tunings: dict[int, eligibility.Tuning]


def afresh(criterion: Criterion) -> Criterion:
    """Its row and its project's, as they are now."""
    return Criterion.objects.select_related("project").get(pk=criterion.pk)


def read(criterion: Criterion, versions: dict[str, Version]) -> Read:
    """The study with these versions under these names, and no findings yet.

    Call it in a snapshot or a turn, with the criterion as `afresh` gives it there.
    """
    project = criterion.project
    pool = load_pool(project)
    tunings = eligibility.tunings(criterion, pool, list(versions.values())) if versions else {}
    judges = tuple(_tuned(judge, tunings[versions[judge.name].pk]) for judge in load_judges(criterion, pool, versions))
    cases, humans = with_strata(project, pool), sampled_humans(criterion, pool)
    study = Study(criterion.scale, cases, humans, judges, load_truth(criterion, pool), project.simulated)
    return Read(replace(study, opened=passed_over.mask(criterion, pool, study)), pool, tunings)


def _tuned(judge: Judge, tuning: eligibility.Tuning) -> Judge:
    spent = tuning.spent if judge.spent is None else tuning.spent | judge.spent
    tried = sum(version.tried for version in tuning.tried)
    return replace(judge, spent=spent if spent.any() else None, tried=tried, rivals=tuning.rivals)
