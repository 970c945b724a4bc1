"""From the database to a Study."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from calibration import names
from calibration.models import Version, has_labels
from calibration.states import in_force
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.criteria import with_judges
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import listed
from kappadesk.study.study import Study
from labeling.models import Criterion, Project
from reports.loading import cache, imported_terms, labels
from reports.loading.judge_history import JudgeHistory, qualify
from reports.loading.pool import Pool
from reports.models import Part
from reports.sampling import alarms


@dataclass(frozen=True, eq=False)
class Loaded:
    study: Study
    # Its row and its project's, as they were when the study was read.
    criterion: Criterion
    # The version behind each of the study's judges, by the judge's name.
    versions: dict[str, Version]
    pool: Pool
    # What each judge’s `spent`, `tried` and `findings` came from.
    standings: dict[str, JudgeHistory]

    @property
    def project(self) -> Project:
        return self.criterion.project

    @property
    def relied_on(self) -> set[str]:
        return {name for name, own in self.standings.items() if own.relied_on}

    def narrowed_to(self, study: Study) -> "Loaded":
        """`study` is this one, with some of its judges."""
        versions = {judge.name: self.versions[judge.name] for judge in study.judges}
        standings = {name: self.standings[name] for name in versions}
        return replace(self, study=study, versions=versions, standings=standings)


def load_study(
    criterion: Criterion, judge: str | None = None, versions: Iterable[Version] | None = None, part: Part | None = None
) -> Loaded:
    """The criterion as it stood at one moment, with each judge's version in force, or that of the one `judge`.

    Or give exactly the `versions` wanted; several of one judge are named "NAME v1", "NAME v2".
    With a `part`, what holds against its judge's parts is worked out for that one. Raises Refusal if `judge` has no
    labels.
    """
    with cache.reading(criterion.project_id):
        current = labels.afresh(criterion)
        named = _named(latest_versions(current, judge) if versions is None else list(versions))
        # One judge's confidence can be another's agreement with it.
        read = named if judge is None else _named(latest_versions(current)) | named
        study, pool, tunings = labels.read(current, read)
        study = narrowed(imported_terms.applied(current, study, read), () if judge is None else named)
        study = alarms.applied(study, named)
        study, standings = qualify(current, pool, study, named, tunings, part)
    return Loaded(study, current, named, pool, standings)


def load_studies(project: Project) -> list[Loaded]:
    """Each criterion that is asked, in order, as they all stood at one moment."""
    with cache.reading(project.pk):
        return [load_study(criterion) for criterion in Project.objects.get(pk=project.pk).asked]


def load_chosen(
    project: Project,
    criterion: Criterion | None,
    judge: str | None = None,
    only: Collection[str] = (),
    compare: Sequence[str] | None = None,
) -> list[Loaded]:
    """What a report with these options is on: that criterion, or else all that are asked. Raises Refusal."""
    if criterion or len(project.asked) == 1:
        return [load_study(criterion or project.asked[0], None if judge in RESERVED_NAMES else judge)]
    studies = load_studies(project)
    kept = with_judges({each.criterion.name: each.study for each in studies}, judge, only, compare)
    return [each.narrowed_to(kept[each.criterion.name]) for each in studies]


def latest_versions(criterion: Criterion, judge: str | None = None) -> list[Version]:
    """The versions in force, in the order of their judges' names."""
    found = {version.judge.name: version for version in in_force(criterion)}
    if judge is None:
        return [found[name] for name in sorted(found)]
    if judge in found:
        return [found[judge]]
    if (named := names.bearer(criterion, judge)) and named.name != judge:
        raise Refusal("no_such_judge", _("“{old}” is now called “{name}”."), old=judge, name=named.name)
    if named and (named.retired or named.versions.filter(has_labels()).exists()):
        sentence = _("“{judge}” is a draft or is retired, so no report speaks of it. Put it in force on its page.")
        raise Refusal("no_such_judge", sentence, judge=judge)
    if found:
        sentence = _("No judge called “{judge}” has labelled this project’s cases. Those that have: {others}.")
    else:
        sentence = _("No judge called “{judge}” has labelled this project’s cases. Run a judge, or import its labels.")
    raise Refusal("no_such_judge", sentence, judge=judge, others=listed(sorted(found), len(found)) if found else "")


def _named(versions: list[Version]) -> dict[str, Version]:
    judges = [version.judge.name for version in versions]
    return {
        name if judges.count(name) == 1 else f"{name} v{version.number}": version
        for name, version in zip(judges, versions, strict=True)
    }
