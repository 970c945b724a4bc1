"""The signed verdict by which a judge gives final labels, and the routing to people of the cases that it leaves."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration.models import Question, Version
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.confident_part import inside
from kappadesk.domain.refusal import Refusal
from kappadesk.study.batches import SPOT_CHECKS, per_batch
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge
from labeling import batches, locking, log, queue, routing
from labeling.models import Criterion, Project
from labeling.snapshots import snapshot
from reports.confident.widening import Widened, widened
from reports.loading import labels
from reports.loading.columns import columns
from reports.loading.parts import assess, load_part
from reports.loading.studies import Loaded, load_study
from reports.models import FrozenVerdict, InForce
from reports.monitoring.changes import Lookout
from reports.sampling import spot_checks
from reports.signoff.staleness import SignOffs
from reports.signoff.today import Lapse, lapse
from reports.verdicts.reporting import verdicts_on

# Spot checks are asked for as if the part held at least this share of a batch.
_LEAST_SHARE = 0.1


class Division(NamedTuple):
    """Masks of the cases. Each is in one, and they take no account of people's labels."""

    judges: np.ndarray
    peoples: np.ndarray
    # The judge has yet to answer.
    unasked: np.ndarray
    # They would be the judge's if their batch were checked.
    unchecked: np.ndarray


@dataclass(frozen=True, eq=False)
class Standing:
    """A frozen verdict of trustworthy, as it stands today."""

    verdict: FrozenVerdict
    lapse: Lapse | None
    # Its judge alone, on all cases.
    loaded: Loaded
    today: Assessment

    @property
    def judge(self) -> Judge:
        return self.loaded.study.judges[0]

    @cached_property
    def widened(self) -> Widened:
        part, loaded = self.verdict.part, self.loaded
        if part is None or self.lapse:
            return Widened()
        return widened(loaded.study, part.cut, self.today.rests_on, loaded.criterion.policy, loaded.project.seed)

    def division(self) -> Division:
        """One rule serves a part and a whole judge: people get whatever it has no label for that may be relied on."""
        study, part, judge = self.loaded.study, self.verdict.part, self.judge
        trusted = judge.on(study.scale) & (inside(study, judge, part.cut) if part else True)
        unasked = self._unasked(self.verdict.version, judge.labels != NONE)
        if part and part.second:
            second = labels.read(self.loaded.criterion, {"": part.second}).study.judges[0]
            unasked |= self._unasked(part.second, second.labels != NONE) & (judge.labels != NONE)
        # After an alarm a verdict starts again from a later batch, and says nothing of those before.
        names, today = study.cases.batches, self.today
        start = max(names.index(name) for name in (today.rests_on[0], self.verdict.first_batch) if name in names)
        failing = (np.arange(len(names)) < start) | np.isin(names, today.refuting)
        doubted = np.isin(names, self.widened.batches)
        failing |= doubted & self.widened.fails
        waiting = (doubted | np.isin(names, today.unchecked_batches))[study.cases.batch_of]
        spoken_for = trusted & ~failing[study.cases.batch_of]
        return Division(spoken_for & ~waiting, ~spoken_for & ~unasked, unasked, spoken_for & waiting)

    def _unasked(self, version: Version, labelled: np.ndarray) -> np.ndarray:
        """True where a label is missing and no call has failed. In an uploaded batch, a gap counts as a failure."""
        study = self.loaded.study
        if version.asked_elsewhere:
            return (per_batch(study, labelled) == 0)[study.cases.batch_of]
        failed = Question.objects.filter(run__version=version, run__trial=0, case_id__lte=self.loaded.project.last_case)
        unasked = ~labelled
        unasked[self.loaded.pool.positions(columns(failed.exclude(cause=""), "case")[0])] = False
        return unasked


def standing(criterion: Criterion) -> Standing | None:
    """None if nothing is in force. A renewal that has been signed for the same cut takes its forerunner's place."""
    with snapshot(criterion.project_id):
        chosen = InForce.objects.filter(criterion=criterion).select_related("verdict__version").first()
        if chosen is None:
            return None
        sign_offs, first = SignOffs(labels.afresh(criterion)), chosen.verdict
        signed = sign_offs.signed(first.version, part=bool(first.part_id))
        return of(next((each for each in reversed(signed) if each.part_id == first.part_id), first), sign_offs)


def of(verdict: FrozenVerdict, sign_offs: SignOffs) -> Standing:
    if verdict.part:
        part = load_part(verdict.part)
        loaded, today = part.whole, assess(part)
    else:
        loaded = load_study(verdict.version.judge.criterion, versions=[verdict.version])
        today = verdicts_on(loaded, "in force")[verdict.version.judge.name]
    lapsed = lapse(verdict, sign_offs, today)
    if not (lapsed or verdict.report.decision.approves):
        lapsed = Lapse("not_approved", _("Its report does not stand approved."))
    return Standing(verdict, lapsed, loaded, today)


def put(project: Project, actor: str, number: int, criterion: Criterion, judge: str | None = None) -> None:
    """Put in force what this frozen report certifies on the criterion, in place of anything else."""
    sign_offs = SignOffs(labels.afresh(criterion))
    found = [each for each in sign_offs.verdicts if each.report.number == number and each.verdict == "trustworthy"]
    found = [each for each in found if judge in (None, each.version.judge.name)]
    if not found:
        raise Refusal("nothing_certified", _("No frozen report {number} finds that judge trustworthy."), number=number)
    if len(found) > 1:
        raise Refusal("which_judge", _("That report finds several judges trustworthy. Name one (--judge)."))
    verdict = found[0]
    if lapsed := of(verdict, sign_offs).lapse:
        raise Refusal(lapsed.cause, _("It cannot be put in force. {why}"), why=lapsed.text)
    with locking.turn(project):
        if not InForce.objects.filter(criterion=criterion, verdict=verdict).exists():
            chosen = {"verdict": verdict, "actor": actor, "created": timezone.now()}
            InForce.objects.update_or_create(criterion=criterion, defaults=chosen)
            _log(criterion, actor, "put_in_force", verdict)
    route(project)


def end(criterion: Criterion, actor: str) -> None:
    """No more cases are routed for it. Those that were stay out of the sample. Sent twice, it acts once."""
    with locking.turn(criterion.project):
        if chosen := InForce.objects.filter(criterion=criterion).first():
            chosen.delete()
            _log(criterion, actor, "force_ended", chosen.verdict)
    route(criterion.project)


def _log(criterion: Criterion, actor: str, action: str, verdict: FrozenVerdict) -> None:
    about = {"criterion": criterion.name, "version": verdict.version.in_log, "number": verdict.report.number}
    log.record(criterion.project, actor, action, **about)


def route(project: Project) -> None:
    """Send people the cases that any criterion's verdict in force leaves to them. One that has lapsed sends none."""
    routed = Project.objects.filter(pk=project.pk, routes=True).first()
    if not (_chosen(project) or (routed and routing.awaited(routed))):
        return
    with snapshot(project.pk):
        current, chosen = Project.objects.get(pk=project.pk), _chosen(project)
        standings = [found for criterion in current.asked if (found := standing(criterion))]
        wanted = {
            pk for each in standings if not each.lapse for pk in each.loaded.pool.pks[each.division().peoples].tolist()
        }
    routing.send(current, wanted, lambda: _chosen(project) == chosen)
    for each in standings:
        if each.today.only:
            _check_part(each, each.today.only.share)


def _chosen(project: Project) -> set[int]:
    return set(InForce.objects.filter(criterion__project=project).values_list("verdict", flat=True))


def _check_part(found: Standing, share: float) -> None:
    """A batch's usual spot checks may hold too few of the part's cases, and an alarm may be the part's alone."""
    short = found.today.spot_check
    spot_checks.clear_alarms(found.loaded, [found.today])
    wanted = {} if found.widened.fails else dict.fromkeys(found.widened.batches, SPOT_CHECKS)
    if short and short.step == "label":
        wanted.setdefault(short.batch, math.ceil(short.count / max(share, _LEAST_SHARE)))
    for name, count in wanted.items():
        with locking.turn(found.loaded.project) as current:
            batch = current.batches.filter(name=name).first()
            key = batch.pk if batch else None
            if key not in queue.advanced(current) and not (batch and batch == batches.filling(current)):
                queue.advance(current, key, count)


def grow_sample(project: Project, actor: str, count: int) -> None:
    """Serve this many more cases of the random sample ahead of the routed ones, from each batch by its size."""
    if not 1 <= count <= queue.MOST_ADVANCED:
        raise Refusal("bad_count", _("Ask for 1 to {most:,} cases."), most=queue.MOST_ADVANCED)
    with snapshot(project.pk):
        study = labels.read(labels.afresh(project.asked[0]), {}).study
    shares = per_batch(study) / max(1, len(study.cases))
    # Rounding the running total keeps the sum.
    counts = np.diff((count * shares.cumsum()).round(), prepend=0).astype(int).tolist()
    spot_checks.ask_for(project, actor, {name: n for name, n in zip(study.cases.batches, counts, strict=True) if n})


_lookout = Lookout(route, lambda project: timezone.localdate(), InForce.objects.values("criterion__project"))


def tend() -> None:
    """The periodic chore: route the cases that have arrived, or have been answered, since the last look."""
    _lookout.tend()
