"""The alarms that a version's spot checks have raised.

They follow from the labels, but are stored before anything can revise those, so that nothing lifts one afterwards.
Nor does a change of version or of name: one that comes into force later inherits them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, Exists, F, Max, OuterRef, Q, Subquery

from calibration.models import IMPORTED, JudgeLabel, Version
from calibration.states import in_force
from kappadesk.analysis.assessment import Alarm
from kappadesk.analysis.certification import ALARM, certify
from kappadesk.analysis.confident_part import fixed_part, with_cut
from kappadesk.study.study import Finding, Study
from labeling import batches, locking, log
from labeling.models import Criterion, Import, Project
from reports.loading import cache, imported_terms, labels
from reports.loading.fingerprint import fingerprint
from reports.models import FrozenVerdict, Part, RaisedAlarm

# The share of an alarm's errors that shows a judge to be the one that raised it. A model that is asked again does not
# give every label again.
_REPEATED = 0.8


class Raised(NamedTuple):
    batch: str
    when: datetime


def applied(study: Study, versions: Mapping[str, Version]) -> Study:
    """The study, with the stored alarms that hold against each version among its judge's findings."""
    held, judges = against(versions.values()), []
    for judge in study.judges:
        version = versions[judge.name]
        own = [Finding(ALARM, each.figures | {"inherited": each.version != version}, "gated") for each in held[version]]
        whole = [found for found, each in zip(own, held[version], strict=True) if not each.part_id]
        if whole != own or judge.part_findings is not None:
            judge = replace(judge, part_findings=(*judge.against_parts, *own))
        judges.append(replace(judge, findings=(*judge.findings, *whole)))
    return replace(study, judges=tuple(judges))


def against(versions: Iterable[Version]) -> dict[Version, list[RaisedAlarm]]:
    """Each version's own stored alarms, and those that it inherits."""
    versions = list(versions)
    stored = RaisedAlarm.objects.filter(version__judge__criterion__in={each.judge.criterion_id for each in versions})
    alarms = list(stored.select_related("version__judge").order_by("pk"))
    return {version: [alarm for alarm in alarms if _holds(alarm, version)] for version in versions}


def _holds(alarm: RaisedAlarm, version: Version) -> bool:
    """A judge under another name is the same one if the same model is asked the same thing, or if it errs alike."""
    raiser = alarm.version
    if raiser == version:
        return True
    if raiser.judge.criterion_id != version.judge.criterion_id:
        return False
    alike = all(getattr(raiser, part) == getattr(version, part) for part in ("provider", "model", "system", "prompt"))
    known = version.provider != IMPORTED or bool(version.model and version.prompt)
    came_later = version.in_force_since is None or alarm.created <= version.in_force_since
    if raiser.judge_id == version.judge_id or (alike and known):
        return came_later
    return _repeats(alarm, version, came_later)


def _repeats(alarm: RaisedAlarm, version: Version, came_later: bool) -> bool:
    """Whether, since the alarm, the version has given most of the labels that its spot checks contradicted.

    Those are read as they were when it was raised, since they may have been revised. A version that has labelled none
    of those cases is the same judge only if it differs on no case that people had labelled.
    """
    criterion = version.judge.criterion
    then = criterion.human_labels.filter(
        project=criterion.project_id, blind=True, value__in=criterion.labels, created__lte=alarm.created
    )
    against_it = then.filter(case=OuterRef("case")).exclude(value=OuterRef("value"))
    if label := alarm.figures.get("label"):
        against_it = against_it.filter(value=label)
    first = criterion.project.batches.filter(name=alarm.figures["since"]).values_list("pk", flat=True).first()
    raising = alarm.version.labels.filter(trial=0, case__in=then.values("case"))
    errors = raising.filter(Exists(against_it), case__batch__pk__range=(first or alarm.batch_id, alarm.batch_id))
    since = version.labels.filter(trial=0) if came_later else version.labels.filter(source__created__gte=alarm.created)
    own = Subquery(since.filter(case=OuterRef("case")).values("value")[:1])
    for given, least in ((errors, _REPEATED), (raising if came_later else raising.none(), 1)):
        counts = given.annotate(own=own).aggregate(
            shared=Count("pk", filter=Q(own__isnull=False)), same=Count("pk", filter=Q(own=F("value")))
        )
        if counts["shared"]:
            return bool(counts["same"] >= least * counts["shared"])
    return False


def after(criterion: Criterion, version: Version, batch: str, part: Part | None = None) -> Raised | None:
    """The version's or its part's first alarm in a batch later than this one."""
    with cache.reading(criterion.project_id):
        current = labels.afresh(criterion)
        names, alarms = _today(current, version, part)
        later = names[names.index(batch) + 1 :] if batch in names else names
        raised = next((alarm.batch for alarm in alarms if alarm.batch in later), None)
        if raised is None:
            return None
        stored = next((each for each in against([version])[version] if each.figures["batch"] == raised), None)
        given = current.human_labels.filter(case__batch__name=raised)
        return Raised(raised, stored.created if stored else given.aggregate(last=Max("created"))["last"])


def keep(project: Project) -> None:
    """Store and log the alarms that stand against the versions that are in force or were frozen as trustworthy."""
    # Only the spot checks of a later batch raise one.
    if not (project.batches.exists() and batches.labels(project).filter(batch__gt=0).exists()):
        return
    with cache.reading(project.pk):
        current = Project.objects.get(pk=project.pk)
        frozen = FrozenVerdict.objects.filter(report__project=project, verdict="trustworthy").values("version")
        criteria = current.criteria.in_bulk()
        watched = {version for criterion in criteria.values() for version in in_force(criterion)}
        watched |= {*Version.objects.filter(pk__in=frozen).select_related("judge")}
        subjects: list[tuple[Version, Part | None]] = [(each, None) for each in sorted(watched, key=attrgetter("pk"))]
        subjects += [(each.version, each) for each in Part.objects.filter(version__in=watched).order_by("pk")]
        stored = set(RaisedAlarm.objects.filter(version__in=watched).values_list("version", "batch__name", "part"))
        read = cache.revision(current)
        # An alarm against the whole holds against its parts, and one against a part against the others.
        known, new = {(pk, batch, bool(part)) for pk, batch, part in stored}, []
        for version, part in subjects:
            for alarm in _today(criteria[version.judge.criterion_id], version, part)[1]:
                own = (version.pk, alarm.batch, bool(part))
                if not alarm.inherited and known.isdisjoint([own, (version.pk, alarm.batch, False)]):
                    known.add(own)
                    new.append((version, part, alarm))
    if not new:
        return
    with locking.turn(project) as current:
        # An undo may have taken away the labels that were read.
        if not read.leads_to(cache.revision(current)):
            return
        for version, part, alarm in new:
            batch = current.batches.get(name=alarm.batch)
            figures, action = {"figures": vars(alarm)}, "part_alarm_raised" if part else "alarm_raised"
            if RaisedAlarm.objects.get_or_create(version=version, batch=batch, part=part, defaults=figures)[1]:
                about = {"criterion": criteria[version.judge.criterion_id].name, "version": version.in_log}
                log.record(current, log.SPOT_CHECKS, action, **about, batch=alarm.batch)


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


def _today(criterion: Criterion, version: Version, part: Part | None) -> tuple[tuple[str, ...], tuple[Alarm, ...]]:
    """The project's batches and the version's alarms, stored or not. Call it in a snapshot."""
    named, policy = part.versions if part else {version.judge.name: version}, criterion.policy
    study, pool, _ = labels.read(criterion, named)
    study = applied(imported_terms.applied(criterion, study, named), named)

    def raised() -> tuple[Alarm, ...]:
        own, seed = study, criterion.project.seed
        if part and (judge := study.judge(version.judge.name)):
            own = fixed_part(replace(study, judges=(with_cut(study, judge, part.cut),)), part.cut, policy, seed)
        return certify(own, own.judges[0], policy, seed).alarms

    name = ("alarms", version.pk, part and part.pk)
    return study.cases.batches, cache.kept(pool.revision, name, raised, (fingerprint(study), policy))
