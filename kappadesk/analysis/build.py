"""The one pure function from a study, a policy and a seed to a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kappadesk.analysis import panels
from kappadesk.analysis.batch_figures import BatchFigures, check_batch, of_batch
from kappadesk.analysis.certification import assessment, certify
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.confident_part import confident_part
from kappadesk.analysis.notes import notes
from kappadesk.analysis.pool_figures import PoolFigures, pool_alone, pool_figures
from kappadesk.analysis.progress import labelling_order, progress
from kappadesk.analysis.report import FORMAT, Counts, JudgeReport, Report
from kappadesk.analysis.typologies import slice_up
from kappadesk.analysis.verdict import check_seed
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.study import selections
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study


def build_report(
    study: Study,
    policy: Policy,
    seed: int = 0,
    judge: str | None = None,
    compare: Sequence[str] | None = None,
    success: str | None = None,
    batch: str | None = None,
    figures_of: Callable[[Study, int, float], PoolFigures] = pool_figures,
) -> Report:
    """The report on every judge, or on the one named. Raises Refusal when an option does not fit the study.

    `compare` names two systems. They are scored by `judge`, which may then be "human" or "truth".
    `success` is the label that they aim for; it may be left out where the scale makes it plain.
    `batch` narrows each judge's rates and verdict to that batch. `figures_of` may be a cached `pool_figures`.
    """
    check_seed(seed)
    if batch is not None:
        check_batch(study, batch, compares=bool(compare))
    shown = _shown(study, judge)
    pairing, least = Pairing(study), policy.min_recall
    order, pooled = labelling_order(study, seed), figures_of(pool_alone(replace(study, judges=shown)), seed, least)
    judges = {one.name: _judge_report(study, one, policy, seed, order, pooled) for one in shown}
    if batch is not None:
        judges = {name: replace(of_batch(one, batch), confident=None) for name, one in judges.items()}
    comparison = None
    if compare:
        from kappadesk.analysis.comparison import compare_systems

        scorer = _scorer(shown, judge)
        verdict = judges[scorer.name].verdict if isinstance(scorer, Judge) else None
        comparison = compare_systems(study, (compare[0], compare[1]), scorer, verdict, success, seed)
    human = {name: one.human for name, one in judges.items()}
    rests_on = {name: one.rests_on for name, one in judges.items()}
    side_by_side = panels.side_by_side(pairing, shown, "human", human, rests_on, seed, least), pooled.side_by_side
    report = Report(
        format=FORMAT,
        seed=seed,
        policy=policy,
        scale=study.scale,
        judges=judges,
        between_judges=pooled.between_judges,
        humans=panels.among_humans(pairing, seed, least),
        comparison=comparison,
        among_judges=pooled.among_judges,
        side_by_side=tuple(filter(None, side_by_side)),
        notes=(),
        counts=_counts(replace(study, judges=shown), pooled),
        strata=pairing.design.describe(study.humans.seen) if pairing.design else (),
        simulated=bool(study.humans.simulated.any()) or any(one.simulated for one in shown),
        batch=batch,
    )
    return replace(report, notes=notes(report, study))


def _shown(study: Study, name: str | None) -> tuple[Judge, ...]:
    return study.judges if name is None or name in RESERVED_NAMES else narrowed(study, [name]).judges


def _scorer(shown: tuple[Judge, ...], name: str | None) -> Judge | str:
    if name is not None and name in RESERVED_NAMES:
        return name
    if len(shown) != 1:
        choices = quoted([*RESERVED_NAMES, *(one.name for one in shown)])
        sentence = _("To compare systems, name the judge that scores them (--judge). The choices are {choices}.")
        raise Refusal("scorer_unclear", sentence, choices=choices)
    return shown[0]


def _judge_report(
    study: Study, judge: Judge, policy: Policy, seed: int, order: np.ndarray, pooled: PoolFigures
) -> JudgeReport:
    certified = certify(study, judge, policy, seed)
    assessed, figures = assessment(certified, policy, seed), BatchFigures(study, judge)
    human, truth = assessed.human, pooled.truth.get(judge.name)
    typology, unsliced = study.cases.typology, {}
    if human and typology.names:
        unsliced["human"] = slice_up(human, typology, certified.ruling.paired, seed, policy.min_recall)
    if judge.name in pooled.unsliced:
        unsliced["truth"] = pooled.unsliced[judge.name]
    steps = progress(certified.pairing, judge, order, human) if human else ()
    rates, batches = figures.rates(), figures.by_batch(assessed)
    part = confident_part(certified, policy, seed)
    return JudgeReport(
        **vars(assessed), truth=truth, rates=rates, progress=steps, batches=batches, unsliced=unsliced, confident=part
    )


def _counts(study: Study, pooled: PoolFigures) -> Counts:
    humans = study.humans
    cases, counted = np.bincount(humans.status[humans.seen], minlength=len(Status)).tolist(), humans.opinions
    referenced = int(np.count_nonzero(study.reference != NONE))
    wrong = {"human": len(selections.agree_but_wrong(study, "human"))} if referenced and len(study.judges) > 1 else {}
    if pooled.err_together is not None:
        wrong["truth"] = pooled.err_together
    return Counts(
        cases=len(study.cases),
        seen=int(np.count_nonzero(humans.seen)),
        referenced=referenced,
        unresolved=cases[Status.TIE] + cases[Status.CANT_TELL],
        annotators=int(np.count_nonzero(np.bincount(humans.rater.codes[counted]))),
        human_labels=len(counted),
        imported=int(humans.imported[counted].sum()),
        not_blind=humans.left_out_as_not_blind,
        superseded=int(humans.superseded.sum()),
        adjudicated=len(humans.rulings),
        truth=0 if study.truth is None else int(np.count_nonzero(study.truth != NONE)),
        timed=bool(len(counted) and (humans.given_at.codes[counted] != NONE).all()),
        judges_disagree=pooled.differ,
        agree_but_wrong=wrong,
    )
