"""A project's report, as the page, the command and the API ask for it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.build import build_report
from kappadesk.analysis.certification import assess_judges
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.report import Report
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.render import About, Fact
from labeling.models import Criterion
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import Loaded, load_study
from reports.verdicts import record


class Reported(NamedTuple):
    report: Report
    about: About


def verdicts_on(loaded: Loaded) -> dict[str, Assessment]:
    """Each judge's verdict, without the rest of the report."""
    study, terms = loaded.study, (loaded.criterion.policy, loaded.project.seed)
    return cache.kept(
        loaded.pool.revision,
        ("verdicts", loaded.criterion.pk),
        lambda: assess_judges(study, *terms),
        (fingerprint(study), terms),
    )


def report_on(
    criterion: Criterion,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    seed: int | None = None,
    only: Collection[str] = (),
    batch: str | None = None,
) -> Reported:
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
) -> Reported:
    project, everyone = loaded.project, len(loaded.study.judges)
    seed = project.seed if seed is None else seed
    study = narrowed(loaded.study, only)
    options = (loaded.criterion.policy, seed, judge, tuple(compare or ()), success, batch)
    # Moving between the judges and typologies of one report costs no second bootstrap.
    report = cache.kept(
        loaded.pool.revision,
        ("report", loaded.criterion.pk, judge),
        lambda: build_report(study, *options),
        (fingerprint(study), options),
    )
    versions = {each.name: loaded.versions[each.name] for each in study.judges}
    standings = {name: loaded.standings[name] for name in versions}
    facts = record.facts(replace(loaded, study=study, versions=versions, standings=standings))
    if len(study.judges) < everyone:
        chosen = _("{shown}, chosen from the project’s {everyone}.").format(shown=len(study.judges), everyone=everyone)
        facts.insert(0, Fact(_("Judges shown"), chosen))
    return Reported(report, About(project.name, facts))
