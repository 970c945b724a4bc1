"""The alarms that a version's spot checks have raised.

They follow from the labels, but are stored before anything can revise those, so that nothing lifts one afterwards.
Nor does a change of version: one that comes into force later inherits them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from calibration.models import IMPORTED, JudgeLabel, Version
from calibration.states import in_force
from kappadesk.analysis.assessment import Alarm
from kappadesk.analysis.certification import ALARM, certify
from kappadesk.study.study import Finding, Study
from labeling import locking, log
from labeling.models import Criterion, Import, Project
from labeling.snapshots import snapshot
from reports.loading import cache, imported_terms, labels
from reports.loading.fingerprint import fingerprint
from reports.models import FrozenVerdict, RaisedAlarm


class Raised(NamedTuple):
    batch: str
    when: datetime


def applied(study: Study, versions: Mapping[str, Version]) -> Study:
    """The study, with the stored alarms that hold against each version among its judge's findings."""
    held, judges = against(versions.values()), []
    for judge in study.judges:
        version = versions[judge.name]
        own = (each.figures | {"inherited": each.version != version} for each in held[version])
        judges.append(replace(judge, findings=(*judge.findings, *(Finding(ALARM, each, "gated") for each in own))))
    return replace(study, judges=tuple(judges))


def against(versions: Iterable[Version]) -> dict[Version, list[RaisedAlarm]]:
    """Each version's own stored alarms, and those that it inherits."""
    versions = list(versions)
    stored = RaisedAlarm.objects.filter(version__judge__criterion__in={each.judge.criterion_id for each in versions})
    alarms = list(stored.select_related("version__judge").order_by("pk"))
    return {version: [alarm for alarm in alarms if _holds(alarm, version)] for version in versions}


def _holds(alarm: RaisedAlarm, version: Version) -> bool:
    """A judge under another name is the same one if the same model is asked the same thing."""
    raiser = alarm.version
    if raiser == version:
        return True
    if raiser.judge.criterion_id != version.judge.criterion_id:
        return False
    alike = all(getattr(raiser, part) == getattr(version, part) for part in ("provider", "model", "system", "prompt"))
    same_judge = raiser.judge_id == version.judge_id or (alike and version.provider != IMPORTED)
    return same_judge and (version.in_force_since is None or alarm.created <= version.in_force_since)


def after(criterion: Criterion, version: Version, batch: str) -> Raised | None:
    """The version's first alarm in a batch later than this one."""
    with snapshot():
        current = labels.afresh(criterion)
        names, alarms = _today(current, version)
        later = names[names.index(batch) + 1 :] if batch in names else names
        raised = next((alarm.batch for alarm in alarms if alarm.batch in later), None)
        if raised is None:
            return None
        stored = next((each for each in against([version])[version] if each.figures["batch"] == raised), None)
        given = current.human_labels.filter(case__batch__name=raised)
        return Raised(raised, stored.created if stored else given.aggregate(last=Max("created"))["last"])


def keep(project: Project) -> None:
    """Store and log the alarms that stand against the versions that are in force or were frozen as trustworthy."""
    if not project.batches.exists():
        return
    with snapshot():
        current = Project.objects.get(pk=project.pk)
        frozen = FrozenVerdict.objects.filter(report__project=project, verdict="trustworthy").values("version")
        criteria = current.criteria.in_bulk()
        watched = {version for criterion in criteria.values() for version in in_force(criterion)}
        watched |= {*Version.objects.filter(pk__in=frozen).select_related("judge")}
        stored = set(RaisedAlarm.objects.filter(version__in=watched).values_list("version", "batch__name"))
        read = cache.revision(current)
        new = [
            (version, alarm)
            for version in sorted(watched, key=lambda version: version.pk)
            for alarm in _today(criteria[version.judge.criterion_id], version)[1]
            if not alarm.inherited and (version.pk, alarm.batch) not in stored
        ]
    if not new:
        return
    with locking.turn(project) as current:
        # An undo may have taken away the labels that were read.
        if cache.revision(current) != read:
            return
        for version, alarm in new:
            batch = current.batches.get(name=alarm.batch)
            if RaisedAlarm.objects.get_or_create(version=version, batch=batch, defaults={"figures": vars(alarm)})[1]:
                about = {"criterion": criteria[version.judge.criterion_id].name, "version": version.title}
                log.record(current, log.SPOT_CHECKS, "alarm_raised", **about, batch=alarm.batch)


def raised_by(project: Project, undone: Import) -> list[RaisedAlarm]:
    """A wrong file raises an alarm like any other, so undoing it drops those that its labels had a part in.

    An alarm that the remaining labels bear out is raised again, and the log keeps both.
    """
    keys, found = dict(project.batches.values_list("name", "pk")), []
    for alarm in RaisedAlarm.objects.filter(batch__project=project, created__gte=undone.created):
        stretch = keys.get(alarm.figures["since"], alarm.batch_id), alarm.batch_id
        brought = {"source": undone, "case__batch__pk__range": stretch}
        judged = JudgeLabel.objects.filter(version=alarm.version_id, **brought)
        if project.human_labels.filter(**brought).exists() or judged.exists():
            found.append(alarm)
    return found


def _today(criterion: Criterion, version: Version) -> tuple[tuple[str, ...], tuple[Alarm, ...]]:
    """The project's batches and the version's alarms, stored or not. Call it in a snapshot."""
    named, policy = {version.judge.name: version}, criterion.policy
    study, pool, _ = labels.read(criterion, named)
    study = applied(imported_terms.applied(criterion, study, named), named)
    return study.cases.batches, cache.kept(
        pool.revision,
        ("alarms", version.pk),
        lambda: certify(study, study.judges[0], policy, criterion.project.seed).alarms,
        (fingerprint(study), policy),
    )
