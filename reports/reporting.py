"""A project's report, as the page, the command and the API ask for it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from labeling.models import Project
from labeling.policy import Policy
from labeling.refusal import Refusal
from reports import record
from reports.core.build import build_report
from reports.core.comparison import RESERVED
from reports.core.report import OptionError, Report
from reports.core.rows import StudyError
from reports.fingerprint import Fingerprinted
from reports.loading import Loaded, load_study
from reports.render import About


class Reported(NamedTuple):
    report: Report
    about: About


def report_on(
    project: Project,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str = "pass",
    seed: int | None = None,
) -> Reported:
    """The options are those of `build_report`, and the seed is the project's unless given. Raises Refusal."""
    return report_of(load_study(project, None if judge in RESERVED else judge), judge, compare, success, seed)


def report_of(
    loaded: Loaded,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str = "pass",
    seed: int | None = None,
) -> Reported:
    project, study = loaded.project, Fingerprinted.of(loaded.study)
    seed = project.seed if seed is None else seed
    try:
        report = _built(study, project.policy, seed, judge, tuple(compare or ()), success)
    except (OptionError, StudyError) as error:
        raise Refusal(str(error)) from None
    return Reported(report, About(project.name, record.facts(loaded)))


@lru_cache(maxsize=2)
def _built(
    key: Fingerprinted, policy: Policy, seed: int, judge: str | None, compare: tuple[str, ...], success: str
) -> Report:
    """Moving between the judges and typologies of one report costs no second bootstrap."""
    return build_report(key.study, policy, seed, judge, compare, success)
