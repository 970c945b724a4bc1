"""The way back from an alarm whose cause is gone, as when a broken release was rolled back."""

import numpy as np
from django.utils.translation import gettext as _

from calibration.models import Judge
from kappadesk.analysis.assessment import Alarm, Assessment
from kappadesk.domain.refusal import Refusal
from kappadesk.study.batches import per_batch
from labeling import locking, log, queue
from labeling.models import Criterion
from reports.confident import in_force
from reports.loading.studies import Loaded, load_study
from reports.models import RaisedAlarm
from reports.monitoring import reasons
from reports.monitoring.warnings import standing_alarm
from reports.sampling import alarms
from reports.verdicts.reporting import verdicts_on


def standing(criterion: Criterion) -> dict[str, Alarm]:
    """The alarms that stand, by their judges' names."""
    if not criterion.project.batches.exists():
        return {}
    found = {name: standing_alarm(judge) for name, judge in _verdicts(load_study(criterion)).items()}
    return {name: alarm for name, alarm in found.items() if alarm}


def _verdicts(loaded: Loaded) -> dict[str, Assessment]:
    """Each judge's, or that on its part in force if an alarm stands against that."""
    used = in_force.standing(loaded.criterion)
    alarmed = used and used.verdict.version in loaded.versions.values() and standing_alarm(used.today)
    return verdicts_on(loaded) | ({used.today.name: used.today} if used and alarmed else {})


def restart(judge: Judge, actor: str, reason: str) -> None:
    """Certify the judge afresh on batches that nobody has labelled yet, and leave out those since its alarm.

    Nobody chooses the first batch, since a choice made with its labels in view would flatter the judge.
    Call `locking.before_revising` first. Raises Refusal.
    """
    if not (reason := reasons.cleaned(reason)):
        raise Refusal("reason_needed", _("Say why the alarm’s cause is gone. Every report will state your reason."))
    loaded = load_study(judge.criterion)
    assessed = _verdicts(loaded).get(judge.name)
    if not (alarm := assessed and standing_alarm(assessed)):
        raise Refusal("no_alarm", _("No alarm stands against {judge}."), judge=judge.name)
    study, version = loaded.study, loaded.versions[judge.name]
    names, labelled = study.cases.batches, np.flatnonzero(per_batch(study, study.humans.seen))
    first = names.index(alarm.batch)
    left_out = names[first : max(first, labelled.max(initial=0)) + 1]
    if left_out == alarm.left_out:
        return
    with locking.turn(judge.project) as project:
        held = [each for each in alarms.against([version])[version] if each.figures["batch"] == alarm.batch]
        if not held:
            # It came with an export of another project.
            batch = project.batches.get(name=alarm.batch)
            held = [RaisedAlarm(version=version, batch=batch, figures=vars(alarm))]
        for each in held:
            each.figures = each.figures | {"left_out": left_out, "restarts": alarm.restarts + 1}
            each.save()
        for pk in project.batches.filter(name__in=left_out).values_list("pk", flat=True):
            queue.advance(project, pk, queue.owed(project, pk))
        about = {"criterion": judge.criterion.name, "version": version.in_log, "reason": reason}
        log.record(project, actor, "certification_restarted", first=left_out[0], last=left_out[-1], **about)
