"""Turning spot checks on and off, and the batches that are overdue for them."""

from django.utils.translation import gettext as _

from kappadesk.analysis.certification import OVERDUE
from kappadesk.domain.refusal import Refusal
from kappadesk.study.batch_titles import quoted_batches
from labeling import locking, log
from labeling.models import Criterion
from reports.loading.studies import load_study
from reports.models import RequiredChecks
from reports.monitoring import deadlines, reasons
from reports.verdicts.reporting import verdicts_on


def batches(criterion: Criterion) -> dict[str, list[str]]:
    """The criterion's overdue batches, earliest first, each with the names of the judges that it gates."""
    if not deadlines.passed(criterion):
        return {}
    loaded = load_study(criterion)
    gated: dict[str, list[str]] = {name: [] for name in loaded.study.cases.batches}
    for judge in verdicts_on(loaded).values():
        for name in (name for each in judge.reasons if each.code == OVERDUE for name in each.values["batches"]):
            gated.get(name, []).append(judge.name)
    return {name: judges for name, judges in gated.items() if judges}


def set_spot_checks(criterion: Criterion, on: bool, actor: str, reason: str = "") -> None:
    """Turning them off lifts any gate of theirs. That takes a `reason`, which every later report's record gives."""
    reason, late = reasons.cleaned(reason), [] if on else list(batches(criterion))
    if late and not reason:
        sentence = _(
            "Turning spot checks off would leave {batches} unchecked. Check those cases, or give a reason, which "
            "every report will state."
        )
        raise Refusal("reason_needed", sentence, batches=quoted_batches(late, 3))
    with locking.turn(criterion.project) as project:
        if on == deadlines.required(criterion):
            return
        about = {"criterion": criterion.name}
        if on:
            RequiredChecks.objects.create(criterion=criterion)
            log.record(project, actor, "spot_checks_on", days=criterion.policy.spot_check_days, **about)
        else:
            RequiredChecks.objects.filter(criterion=criterion).delete()
            log.record(project, actor, "spot_checks_off", overdue=len(late), reason=reason, **about)
