"""Starting the probes that need a run: asking again, and asking with the two answers swapped."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from calibration import runs
from calibration.models import JudgeLabel, Purpose, Run, State, Version
from kappadesk.analysis.probes import TwoAnswers
from kappadesk.domain.refusal import Refusal
from kappadesk.stats.contrasts import MIN_CASES
from labeling import locking
from reports.loading.studies import load_study
from reports.models import Swap
from reports.tuning.probe_data import setup_of


def answered(version: Version) -> QuerySet[JudgeLabel]:
    """Its labels on the cases that people have labelled."""
    return version.labels.filter(trial=0, case__routed=False, case__in=version.judge.criterion.tallies.values("case"))


def unprobed(version: Version, purpose: Purpose, void: Collection[TwoAnswers] = ()) -> QuerySet[JudgeLabel]:
    """The labels from `answered` that this probe has yet to ask about. A `void` swap does not count."""
    own = version.runs.filter(purpose=purpose, noise_of=None).select_related("choices")
    trials = [run.trial for run in own if not (run.swap and setup_of(run) in void)]
    return answered(version).exclude(case__in=version.labels.filter(trial__in=trials).values("case"))


def start(version: Version, actor: str, two: TwoAnswers | None = None) -> Run:
    """Ask again about the cases that it and people have labelled; with `two`, their answers change places."""
    criterion = version.judge.criterion
    purpose = Purpose.SWAP if two else Purpose.REPEAT
    if answered(version).count() < MIN_CASES:
        sentence = _("A probe needs {least} cases that both people and this version have labelled.")
        raise Refusal("too_few_to_probe", sentence, least=MIN_CASES)
    if two and len(set(two.labels) & set(criterion.labels)) != 2:
        raise Refusal("same_label", _("Choose two different labels: one for each answer."))
    void = load_study(criterion, versions=[version]).standings[version.judge.name].evidence.void if two else ()
    if two in void:
        raise Refusal("swap_void", _("Those fields were swapped before, and proved not to be two answers."))
    with locking.turn(criterion.project):
        if version.runs.filter(purpose=purpose, state=State.RUNNING).exists():
            raise Refusal("probe_running", _("That probe is under way. Wait for it to end."))
        if two and swap_setup([version], void) not in (None, two):
            sentence = _("This version was probed with other fields or labels. Make a new version to change them.")
            raise Refusal("swap_set_up", sentence)
        if not (pks := list(unprobed(version, purpose, void).values_list("case", flat=True))):
            sentence = _("That probe has asked about every labelled case, and only a case’s first answer counts.")
            raise Refusal("all_probed", sentence)
        started = runs.start(version, actor, purpose=purpose, cases=pks, swap=two.fields if two else ())
        if two:
            Swap.objects.create(run=started, first=two.labels[0], second=two.labels[1])
    return started


def swap_setup(among: Iterable[Version], void: Collection[TwoAnswers] = ()) -> TwoAnswers | None:
    """How the latest swap of these versions that is not `void` was set up."""
    swaps = Run.objects.filter(version__in=among, choices__isnull=False).select_related("choices").order_by("-pk")
    return next((two for two in map(setup_of, swaps) if two not in void), None)
