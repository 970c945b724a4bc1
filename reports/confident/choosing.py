"""Which part of a judge is frozen."""

from dataclasses import replace

from django.utils.translation import gettext as _

from kappadesk.analysis.confident_part import passing_cut
from kappadesk.audit.frozen import LAPSES, ReportOptions
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from labeling.many_rows import Progress, unheard
from labeling.models import Criterion
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.parts import assess, load_part
from reports.loading.studies import Loaded, latest_versions, load_study
from reports.models import FrozenReport, Part
from reports.signoff import freezing


def proposed(loaded: Loaded, name: str) -> Part | None:
    """The widest part that passes today, or else the one that was last frozen, if it still does. It may be unsaved.

    A new report is the way out of a lapse, so none is held against it here.
    """
    study, version, terms = loaded.study, loaded.versions[name], (loaded.criterion.policy, loaded.project.seed)
    judge = study.judge(name)
    assert judge is not None
    judge = replace(judge, part_findings=tuple(each for each in judge.against_parts if each.code not in LAPSES))
    state = fingerprint(study), terms
    if cut := cache.kept(loaded.pool.revision, ("cut", version.pk), lambda: passing_cut(study, judge, *terms), state):
        return Part(version=version, least=cut.least, second=loaded.versions.get(cut.second_judge), caution=cut.caution)
    last = version.parts.order_by("pk").last()
    if last is None or (last.second and last.second not in loaded.versions.values()):
        return None
    return last if all(reason.code in LAPSES for reason in assess(load_part(last)).reasons) else None


def freeze(
    criterion: Criterion,
    actor: str,
    judge: str | None = None,
    purpose: str = "",
    progress: Progress = unheard,
) -> FrozenReport:
    """A report on the `proposed` part of this judge, or of the only one that has any."""
    named = [version.judge.name for version in latest_versions(criterion, judge)]
    loaded = load_study(criterion)
    parts = {name: part for name in named if (part := proposed(loaded, name))}
    if not parts:
        sentence = _("No part is trustworthy today, so there is none to freeze. The report says why.")
        raise Refusal("no_part", sentence)
    if len(parts) > 1:
        sentence = _("Name the judge whose part is to be frozen (--judge). The choices are {choices}.")
        raise Refusal("which_part", sentence, choices=quoted(list(parts)))
    project = loaded.project
    return freezing.freeze(
        project, actor, ReportOptions(project.seed), criterion, purpose, parts.popitem()[1], progress
    )
