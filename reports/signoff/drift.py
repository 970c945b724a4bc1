"""Reading a finished recheck."""

import json
from datetime import timedelta

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from calibration.models import JudgeLabel, Run
from calibration.providers.faults import Cause
from kappadesk.analysis.probes import codes_of
from kappadesk.audit import frozen, packing
from kappadesk.domain.wording import fine_percent, paragraph
from kappadesk.stats import drift
from kappadesk.study.batches import counting
from kappadesk.study.study import Judge, Study
from labeling import log
from labeling.models import Criterion, Project
from reports.models import FrozenVerdict, Recheck, RecheckResult

# Replies that came but named no label: the model’s doing, unlike an outage.
_UNUSABLE = (Cause.UNREADABLE, Cause.EMPTY, Cause.CUT_OFF)
_SHARES = ("changed", "noise", "agreed_now", "agreed_then")


def frozen_cases(verdict: FrozenVerdict) -> tuple[Study, Judge, np.ndarray]:
    """The study as it was frozen, the judge, and the positions of the cases that its verdict rests on."""
    parts, number = frozen.criteria_of(json.loads(verdict.report.file.text)), verdict.version.judge.criterion.number
    document = next(part for part in parts if frozen.criterion_of(part)[0] == number)
    study = packing.whole_study(document)
    judge = study.judge(verdict.version.judge.name_in(document["report"]["judges"]))
    assert judge is not None
    # Method 1 had no batches.
    rests_on = document["report"]["judges"][judge.name].get("rests_on") or study.cases.batches
    within = np.isin(study.cases.batches, rests_on)[study.cases.batch_of]
    return study, judge, np.flatnonzero(counting(study, judge) & within)


def rechecks_of(criterion: Criterion) -> list[Recheck]:
    """Oldest first, each with the outcome that its runs give now, whether or not `settle` has stored that yet."""
    found = list(_with_runs().filter(verdict__version__judge__criterion=criterion).order_by("pk"))
    for recheck in found:
        _catch_up(recheck)
    return found


def settle(project: Project | None = None) -> None:
    """Store and log the outcome of each recheck whose runs have ended, or were resumed and have ended again."""
    rechecks = _with_runs().exclude(outcome=RecheckResult.DRIFTED)
    for recheck in rechecks if project is None else rechecks.filter(verdict__report__project=project):
        stored, before = Recheck.objects.filter(pk=recheck.pk, outcome=recheck.outcome), recheck.outcome
        if not _catch_up(recheck):
            continue
        read = {name: getattr(recheck, name) for name in ("outcome", "figures", "answers")}
        if stored.update(**read) and recheck.outcome != before:
            version = recheck.verdict.version
            about = {"judge": version.judge.name, "version": version.number, "outcome": recheck.outcome}
            named = version.judge.criterion.name
            log.record(version.judge.project, recheck.actor, "recheck_ended", criterion=named, **about)


def in_words(recheck: Recheck) -> str:
    figures = recheck.figures
    if "unreadable" in figures:
        return _("Its replies on {unreadable:,} of {asked:,} cases can no longer be read.").format(**figures)
    if "answered" in figures:
        sentence = _("Only {answered:,} of {asked:,} cases were answered in both runs.").format(**figures)
        return f"{sentence} {recheck.first.note or recheck.second.note}".strip()
    if not figures:
        return recheck.text
    shares = {name: fine_percent(figures[name]) for name in _SHARES}
    labels = _(
        "On {n:,} cases, {changed} of its labels differ from the frozen ones, against {noise} between two fresh runs. "
        "It matches people on {agreed_now}, and did on {agreed_then} ({p})."
    ).format(n=figures["n"], p="p < 0.001" if figures["p"] < 0.001 else f"p = {figures['p']:.3f}", **shares)
    if "crossed" not in figures:
        return labels
    sentence = _("Its confidence crossed the cut on {crossed}: the part holds {inside_now}, and held {inside_then}.")
    sides = {name: fine_percent(figures[name]) for name in ("crossed", "inside_now", "inside_then")}
    return paragraph(labels, sentence.format(**sides))


def _with_runs() -> QuerySet[Recheck]:
    return Recheck.objects.select_related("verdict", "first", "second")


def _catch_up(recheck: Recheck) -> bool:
    """Read its runs into the object, if they have ended with answers that it has not counted. Says whether it did."""
    runs = recheck.runs
    answers = [[run.labelled, run.failed] for run in runs]
    if recheck.outcome == RecheckResult.DRIFTED or recheck.answers == answers or any(run.running for run in runs):
        return False
    recheck.answers, (recheck.outcome, recheck.figures) = answers, _read(recheck)
    return True


def _read(recheck: Recheck) -> tuple[RecheckResult, dict[str, float]]:
    study, judge, asked = frozen_cases(recheck.verdict)
    runs = (recheck.first, recheck.second)
    unreadable = min(run.questions.filter(cause__in=_UNUSABLE).count() for run in runs)
    if unreadable > len(asked) / 2:
        return RecheckResult.DRIFTED, {"unreadable": unreadable, "asked": len(asked)}

    fresh, ids = [_labels(run) for run in recheck.runs], study.cases.ids
    at = [place for place in asked.tolist() if all(ids[place] in labels for labels in fresh)]
    if len(at) >= drift.MIN_CASES:
        first, second = (np.array(codes_of(study, judge, [labels[ids[place]] for place in at])) for labels in fresh[:2])
        sides = _sides(recheck, study, judge, at, fresh)
        found = drift.drift(judge.labels[at], first, second, study.reference[at], sides, _earlier(recheck))
        figures = {"n": found.n} | {name: float(getattr(found, name)) for name in (*_SHARES, "p")}
        if sides is not None:
            figures |= {"inside_then": float(sides[0].mean()), "inside_now": float(sides[1:].mean())}
            figures["crossed"] = float((sides[0] != sides[1:]).mean())
        if found.drifted:
            return RecheckResult.DRIFTED, figures
        if len(at) >= drift.MIN_ANSWERED * len(asked):
            return RecheckResult.STEADY, figures
    return RecheckResult.INCONCLUSIVE, {"answered": len(at), "asked": len(asked)}


def _earlier(recheck: Recheck) -> int:
    """How many of its version's rechecks found no drift in the year before it."""
    own = Recheck.objects.filter(verdict__version=recheck.verdict.version_id, outcome=RecheckResult.STEADY)
    return own.filter(pk__lt=recheck.pk, created__gt=recheck.created - timedelta(days=365)).count()


def _sides(
    recheck: Recheck, study: Study, judge: Judge, at: list[int], fresh: list[dict[str, str]]
) -> np.ndarray | None:
    """For a part: whether each of these cases was in it when it was frozen, and is by each of the two fresh runs."""
    if (part := recheck.verdict.part) is None:
        return None
    assert judge.confidence is not None
    names, rows = [study.cases.ids[place] for place in at], [judge.confidence[at]]
    if part.second:
        for own, second in zip(fresh[:2], fresh[2:], strict=True):
            rows.append(np.array([own[name] == second[name] in study.scale.labels for name in names], float))
    else:
        for run in recheck.runs:
            sure = dict(_stored(run).values_list("case__name", "confidence"))
            rows.append(np.array([sure[name] for name in names], float))
    return np.array(rows) >= part.least


def _stored(run: Run) -> QuerySet[JudgeLabel]:
    return JudgeLabel.objects.filter(version=run.version_id, trial=run.trial)


def _labels(run: Run) -> dict[str, str]:
    return dict(_stored(run).values_list("case__name", "value"))
