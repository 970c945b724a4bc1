"""A project's report, as the page, the command and the API ask for it."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from django.utils.translation import gettext as _

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.build import build_report
from kappadesk.analysis.certification import assess_judges
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.pool_figures import PoolFigures, pool_figures
from kappadesk.analysis.report import Report
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.render import About, Fact
from kappadesk.render.sections.criteria import Standing
from kappadesk.study.study import Study
from labeling import criteria
from labeling.models import Criterion, Project
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import Loaded, load_chosen, load_study
from reports.verdicts import record
from reports.verdicts.links import links_for

Whole = TypeVar("Whole", covariant=True)


class Reported(NamedTuple, Generic[Whole]):
    report: Whole
    about: About


def verdicts_on(loaded: Loaded, kept_as: str = "verdicts") -> dict[str, Assessment]:
    """Each judge's verdict, without the rest of the report."""
    study, terms = loaded.study, (loaded.criterion.policy, loaded.project.seed)
    return cache.kept(
        loaded.pool.revision,
        (kept_as, loaded.criterion.pk),
        lambda: assess_judges(study, *terms),
        (fingerprint(study), terms),
    )


def standing(loaded: Loaded) -> Standing:
    """The criterion's row in the table of criteria by judges."""
    study = loaded.study
    simulated = bool(study.humans.simulated.any()) or any(judge.simulated for judge in study.judges)
    labelled = int(study.humans.seen.sum())
    return Standing(loaded.criterion.name, labelled, verdicts_on(loaded), simulated, links_for(loaded))


def retired(project: Project) -> list[str]:
    """The criteria whose verdicts a report on all of them leaves out."""
    return [one.name for one in project.criteria.filter(retired=True) if one.judges.exists()]


def reports_on(
    project: Project,
    criterion: str | None = None,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    seed: int | None = None,
    only: Collection[str] = (),
    batch: str | None = None,
) -> Reported[Report | CriteriaReport]:
    """`report_on` the criterion of this name, or the only one. Else the report on all that are asked."""
    if criterion or len(project.asked) == 1:
        return report_on(criteria.named(project, criterion), judge, compare, success, seed, only, batch)
    each = {
        loaded.criterion.name: report_of(loaded, seed=seed, batch=batch, alone=False)
        for loaded in load_chosen(project, None, judge, only, compare)
    }
    about = About(
        project.name, criteria={name: own.about.facts for name, own in each.items()}, retired=retired(project)
    )
    return Reported(CriteriaReport({name: own.report for name, own in each.items()}), about)


def report_on(
    criterion: Criterion,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    seed: int | None = None,
    only: Collection[str] = (),
    batch: str | None = None,
) -> Reported[Report]:
    """The options are those of `build_report`; `only` names several judges to keep.

    The seed is the project's unless given. Raises Refusal.
    """
    return report_of(
        load_study(criterion, None if judge in RESERVED_NAMES else judge), judge, compare, success, seed, only, batch
    )


def report_of(
    loaded: Loaded,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    seed: int | None = None,
    only: Collection[str] = (),
    batch: str | None = None,
    *,
    alone: bool = True,
) -> Reported[Report]:
    """It is `alone` unless it stands among the reports on all the criteria."""
    project, everyone = loaded.project, len(loaded.study.judges)
    seed = project.seed if seed is None else seed
    study = narrowed(loaded.study, only)
    options = (loaded.criterion.policy, seed, judge, tuple(compare or ()), success, batch)
    # Moving between the judges and typologies of one report costs no second bootstrap.
    report = cache.kept(
        loaded.pool.revision,
        ("report", loaded.criterion.pk, judge),
        lambda: build_report(study, *options, partial(_pool_figures, loaded, judge)),
        (fingerprint(study), options),
    )
    # A signature is for the verdict on all batches.
    today = verdicts_on(loaded) if batch else report.judges
    facts = record.facts(loaded.narrowed_to(study), today, alone=alone)
    if len(study.judges) < everyone:
        chosen = _("{shown}, chosen from the project’s {everyone}.").format(shown=len(study.judges), everyone=everyone)
        facts.insert(0, Fact(_("Judges shown"), chosen))
    return Reported(
        report, About(f"{project.name}: {loaded.criterion.name}" if loaded.criterion.query else project.name, facts)
    )


def _pool_figures(loaded: Loaded, judge: str | None, study: Study, *terms: Any) -> PoolFigures:
    name, state = ("pool figures", loaded.criterion.pk, judge), (fingerprint(study), terms)
    return cache.kept(loaded.pool.revision, name, lambda: pool_figures(study, *terms), state)
