"""Guided sampling for a project: when it would pay, turning it on and off, and the order that the queue gets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.plan import MIN_COVERAGE, Plan, guided_order, guides, plan_for
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import listed, percent, whole_percent
from kappadesk.stats.allocation import FLOOR
from kappadesk.stats.resampling import Stream, generator
from kappadesk.study.design import Design, Stratum
from labeling import locking, log, queue
from labeling.models import Project
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import Loaded, load_studies
from reports.models import SamplingPlan
from reports.sampling import strata

# Guidance is offered from this saving up.
WORTHWHILE = 0.2
# A smaller change in the labels needed is called none.
_SLIGHT = 0.05
# This many cases are put in order; any labelled beyond them come in the seeded order, which is as valid.
ORDERED = 5000


class Offer(NamedTuple):
    plan: Plan
    # The share of labels that is expected to be spared, on the criterion that gains least.
    saving: float
    proves_recall: bool = False

    @property
    def worthwhile(self) -> bool:
        return self.saving >= WORTHWHILE and not self.proves_recall

    @property
    def text(self) -> str:
        if self.proves_recall:
            return _("Guided sampling saves no labels where a recall must be proven: a miss can be in any group.")
        if len(self.plan.ratios) > 1 and any(abs(1 / ratio - 1) >= _SLIGHT for ratio in self.plan.ratios.values()):
            effects = [_effect(name, ratio) for name, ratio in self.plan.ratios.items()]
            sentence = _("One sample serves all the criteria. Guided, it should take about {effects}.")
            return sentence.format(effects=listed(effects, len(effects)))
        if self.saving < _SLIGHT:
            return _("Guided sampling would save next to nothing: the judges’ labels leave no rare group to seek out.")
        sentence = _("Guided sampling should reach as narrow an interval with about {saving} fewer labels.")
        return sentence.format(saving=whole_percent(self.saving))


def _effect(criterion: str, ratio: float) -> str:
    change = 1 / ratio - 1
    words = _("{share} more labels for “{name}”") if change > 0 else _("{share} fewer labels for “{name}”")
    if abs(change) < _SLIGHT:
        words = _("as many labels for “{name}”")
    return words.format(share=whole_percent(abs(change)), name=criterion)


class Line(NamedTuple):
    stratum: Stratum
    # Its shares of the pool and of the next labels, in words.
    of_pool: str
    of_next: str


class Guidance(NamedTuple):
    plan: SamplingPlan | None
    # What turning guidance on, or renewing it, would do; else why it cannot be done.
    offer: Offer | None
    obstacle: str
    # The stored strata, or else those on offer.
    lines: list[Line]


def state(studies: Sequence[Loaded]) -> Guidance:
    """`studies` are those of all the project's criteria, here and below."""
    project, study = studies[0].project, studies[0].study
    plan, found, obstacle = SamplingPlan.objects.defer("strata").filter(project=project).first(), None, ""
    try:
        found = proposal(studies)
    except Refusal as refusal:
        obstacle = str(refusal)
    if plan:
        design = Design(study)
        shares = shares_now(plan, design) if plan.active else design.sizes / design.sizes.sum()
    elif found:
        design, shares = Design(replace(study, cases=found.plan.apply(study.cases))), found.plan.shares
    else:
        return Guidance(None, None, obstacle, [])
    lines = [
        Line(stratum, percent(stratum.size / len(study.cases)), percent(share))
        for stratum, share in zip(design.describe(_begun(studies)), shares.tolist(), strict=True)
    ]
    return Guidance(plan, found, obstacle, sorted(lines, key=lambda line: -line.stratum.size))


def proposal(studies: Sequence[Loaded]) -> Offer:
    """What turning guidance on now would do. Raises Refusal when no plan can be made."""
    if np.count_nonzero(~_begun(studies)) < 2:
        raise Refusal("no_cases_left", _("No cases are left to choose from. Add cases first."))
    if not any(guides(each.study) for each in studies):
        sentence = _("A plan needs a judge that has labelled at least {share} of the cases. Run one first.")
        raise Refusal("no_guide", sentence, share=percent(MIN_COVERAGE))
    to_prove = {each.criterion.name: each.criterion.policy.proven_recall for each in studies}
    named = {each.criterion.name: each.study for each in studies}
    state = list(map(fingerprint, named.values())), list(to_prove.items())
    plan = cache.kept(studies[0].pool.revision, "sampling plan", lambda: plan_for(named, to_prove), state)
    if plan is None:
        sentence = _("The judges’ labels do not divide the cases into groups, so there is nothing to guide by.")
        raise Refusal("one_stratum", sentence)
    return Offer(plan, 1 - 1 / plan.ratio, any(to_prove.values()))


def could_help(best_first: Sequence[Assessment]) -> bool:
    """Guidance shortens the way to a verdict, and does nothing for spot checks."""
    short_of_labels = ("too_few_labels", "one_class", "interval_wide", "recall_unproven")
    return any(reason.code in short_of_labels for judge in best_first[:1] for reason in judge.reasons)


def offer(studies: Sequence[Loaded]) -> Offer | None:
    """The proposal, if guidance is off and would pay."""
    if np.count_nonzero(~_begun(studies)) < max(each.criterion.policy.min_labels for each in studies):
        return None
    if SamplingPlan.objects.filter(project=studies[0].project, active=True).exists():
        return None
    try:
        found = proposal(studies)
    except Refusal:
        return None
    return found if found.worthwhile else None


def turn_on(project: Project, actor: str) -> None:
    """Make the plan, or renew it from the judges' labels as they now are, and order the queue by it."""
    before = strata.made(project)
    studies = load_studies(project)
    loaded, plan = studies[0], proposal(studies).plan
    order = _order(studies, plan.stratum.codes, plan.shares)
    by_stratum = strata.grouped(zip(loaded.study.cases.ids, plan.stratum.texts(), strict=True))
    with locking.turn(project) as current:
        if strata.made(current) != before:
            raise Refusal("plan_changed", _("The plan was changed by someone else just now. Look at it again."))
        strata.store(
            current,
            by_stratum,
            actor,
            active=True,
            shares=dict(zip(plan.stratum.names, plan.shares.tolist(), strict=True)),
            judges=list(plan.judges),
            ordered_size=loaded.project.size,
        )
        queue.prefer(current, order)
        action = "sampling_renewed" if before else "sampling_on"
        log.record(current, actor, action, strata=len(plan.shares), judges=plan.judges)


def turn_off(project: Project, actor: str) -> None:
    """The queue returns to its seeded order. The strata stay, since the labels so far must still be weighted."""
    with locking.turn(project) as current:
        if SamplingPlan.objects.filter(project=current, active=True).update(active=False):
            queue.prefer(current, [])
            log.record(current, actor, "sampling_off")


def shares_now(plan: SamplingPlan, design: Design) -> np.ndarray:
    """Each stratum's share of the next labels. Cases added since the plan get theirs by their number."""
    planned = np.array([plan.shares.get(name, 0.0) for name in design.names])
    by_size = np.where(planned > 0, 0, np.maximum(design.sizes / design.sizes.sum(), FLOOR))
    shares = planned * design.sizes[planned > 0].sum() / design.sizes.sum() + by_size
    return shares / shares.sum()


def tend() -> None:
    """Mix cases that were added since into the guided queues; left at the back, they would never be sampled."""
    for plan in SamplingPlan.objects.filter(active=True).select_related("project").defer("strata"):
        if plan.ordered_size == plan.project.size:
            continue
        studies = load_studies(plan.project)
        loaded, design = studies[0], Design(studies[0].study)
        order = _order(studies, design.stratum, shares_now(plan, design))
        with locking.turn(plan.project) as current:
            unchanged = SamplingPlan.objects.filter(pk=plan.pk, made=plan.made, active=True)
            if unchanged.update(ordered_size=loaded.project.size):
                queue.prefer(current, order)


def _begun(studies: Sequence[Loaded]) -> np.ndarray:
    """True at the cases that are in the sample: one that is labelled on any criterion is asked all the others."""
    return np.any([each.study.humans.seen for each in studies], axis=0)


def _order(studies: Sequence[Loaded], stratum: np.ndarray, shares: np.ndarray) -> list[int]:
    """Within a stratum the cases keep the project's seeded order, so what is labelled stays a fair sample of it."""
    loaded, project, seen = studies[0], studies[0].project, _begun(studies)
    ids = loaded.study.cases.ids
    draws = loaded.pool.by_case(
        ("draws", project.seed), lambda at: np.array([queue.draw(project.seed, ids[i]) for i in at.tolist()], np.int64)
    )
    by_draw = np.argsort(draws)
    # Labelled cases lead, or those that want a second label would wait behind the whole plan.
    begun = generator(project.seed, Stream.SAMPLING).permutation(np.flatnonzero(seen))
    waiting = guided_order(stratum, shares, by_draw[~seen[by_draw]], project.seed)[:ORDERED]
    return loaded.pool.pks[np.concatenate([begun, waiting])].tolist()
