"""A/B: two systems on the same tasks. First κ, then Δ, then Δ corrected by people's labels."""

from typing import Any, NamedTuple

from kappadesk.analysis.assessment import Verdict
from kappadesk.analysis.conclusion import Comparison, Conclusion
from kappadesk.analysis.correction import Correction
from kappadesk.analysis.families import is_system
from kappadesk.analysis.success import success_label
from kappadesk.analysis.tasks import Tasks
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.stats.paired import MIN_LABELS, Corrected, Difference
from kappadesk.study.design import case_weights
from kappadesk.study.study import Judge, Study


class _Decision(NamedTuple):
    conclusion: Conclusion
    ground: str
    values: dict[str, Any] = {}
    corrected: Corrected | None = None
    wanted: dict[str, int] = {}


def compare_systems(
    study: Study, systems: tuple[str, str], scorer: Judge | str, verdict: Verdict | None, success: str | None, seed: int
) -> Comparison:
    """`scorer` is a judge with its `verdict`, or "human" or "truth". `success` may be left out where it is plain."""
    name = scorer if isinstance(scorer, str) else scorer.name
    _check_systems(study, systems)
    success = success_label(study.scale, success)
    labels = scorer.labels if isinstance(scorer, Judge) else study.reference if scorer == "human" else study.truth
    if labels is None:
        raise Refusal("no_truth", _("There is no truth to score by. Score by a judge, or by “human”."))
    tasks = Tasks(study, systems, labels, success, by_judge=isinstance(scorer, Judge))
    if not tasks.paired.any():
        sentence = _(
            "No task_id has a case of both {systems} with a label from “{scorer}”. "
            "Give both systems’ cases the same task_id, and label them."
        )
        raise Refusal("no_paired_task", sentence, systems=quoted(systems), scorer=name)

    scored = tasks.difference(seed, case_weights(study) if scorer == "human" else None)
    if isinstance(scorer, Judge):
        decision = _by_judge(tasks, systems, scorer, verdict, scored, seed)
    else:
        decision = _Decision("significant" if scored.significant else "not_significant", "scored")
    figures = scored._asdict()
    del figures["significant"]
    return Comparison(
        a=systems[0],
        b=systems[1],
        scored_by=name,
        success=success,
        **figures,
        corrected=decision.corrected,
        conclusion=decision.conclusion,
        ground=decision.ground,
        values=dict(decision.values),
        labels_needed=sum(decision.wanted.values()) or None,
        wanted=dict(decision.wanted),
        self_evaluation=decision.ground == "self_evaluation",
        unpaired=tasks.unpaired,
    )


def _by_judge(
    tasks: Tasks, systems: tuple[str, str], judge: Judge, verdict: Verdict | None, scored: Difference, seed: int
) -> _Decision:
    if any(is_system(judge, system) for system in systems):
        return _Decision("withheld", "self_evaluation")
    if verdict != "trustworthy":
        return _Decision("withheld", "judge_untrusted", {"verdict": verdict})
    correction = Correction(tasks, judge)
    corrected = correction.corrected()
    confirmed = corrected is not None and corrected.significant
    if (scored.significant or confirmed) and (gaps := tasks.telling_gaps(seed)):
        (more, neglected), (fewer, favoured) = sorted(zip(gaps, systems, strict=True), reverse=True)
        values = {"neglected": neglected, "favoured": favoured, "more": more, "fewer": fewer}
        return _Decision("withheld", "uneven_gaps", values)

    if corrected is None:
        if not scored.significant:
            return _Decision("not_significant", "scored")
        labels_a, labels_b = correction.labels
        values = {"labels_a": labels_a, "labels_b": labels_b, "least": MIN_LABELS}
        return _Decision("unconfirmed", "too_few_labels", values, None, correction.wanted(scored, None))
    covered = int(correction.covered.sum())
    values = {"tasks": covered, "unchecked": scored.n - covered}
    if confirmed and scored.significant and corrected.delta * scored.delta > 0:
        if unsettled := correction.telling_gaps(corrected):
            return _Decision(
                "unconfirmed", "unresolved", values | {"open_a": unsettled[0], "open_b": unsettled[1]}, corrected
            )
        return _Decision("significant", "corrected", values, corrected)
    # The judge's difference may lie in the tasks that the correction says nothing of.
    open_question = values["unchecked"] or corrected.ci95[0] <= scored.delta <= corrected.ci95[1]
    if scored.significant and open_question and (wanted := correction.wanted(scored, corrected)):
        return _Decision("unconfirmed", "inconclusive", values, corrected, wanted)
    if confirmed:
        # Programs read a significant difference from `delta` and `ci95`, which would mislead them here.
        return _Decision("unconfirmed", "contradicted", values, corrected)
    return _Decision("not_significant", "not_borne_out" if scored.significant else "corrected", values, corrected)


def _check_systems(study: Study, systems: tuple[str, str]) -> None:
    known = study.cases.system.names
    if not known or not study.cases.task_id.names:
        raise Refusal("no_systems", _("To compare systems the cases need the columns system and task_id."))
    for system in systems:
        if system not in known:
            sentence = _("No case is from the system “{system}”. The systems are {known}.")
            raise Refusal("unknown_system", sentence, system=system, known=quoted(known))
    if systems[0] == systems[1]:
        raise Refusal("same_system", _("Name two different systems to compare."))
