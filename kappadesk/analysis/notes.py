"""What a report's figures mean when read together."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kappadesk.analysis.careless import MIN_SHARED, Careless, careless_annotators
from kappadesk.analysis.families import family
from kappadesk.analysis.panels import MAX_PAIRED_ANNOTATORS
from kappadesk.analysis.report import Note, Panel, Report, plain
from kappadesk.stats.results import Agreement
from kappadesk.study import stratum_names
from kappadesk.study.study import Study


def notes(report: Report, study: Study) -> tuple[Note, ...]:
    return (*_warnings(report, study), *_remarks(report, study))


def _warning(code: str, **values: Any) -> Note:
    return Note(code, plain(values), "warning")


def _remark(code: str, **values: Any) -> Note:
    return Note(code, plain(values))


def _warnings(report: Report, study: Study) -> Iterator[Note]:
    if report.simulated:
        judges = [name for name, judge in report.judges.items() if judge.simulated]
        yield _warning("simulated", humans=bool(study.humans.simulated.any()), judges=judges)
    if report.humans and not report.humans.degenerate:
        yield from _people(report, report.humans, careless_annotators(study))
    if (checks := study.humans.scope_checks).cast_doubt:
        yield _warning("scope_disputed", disputed=checks.disputed, shared=checks.checked)
    if note := _consistent_not_right(report, "human") or _consistent_not_right(report, "truth"):
        yield note
    if report.comparison and report.comparison.self_evaluation:
        yield _warning("self_evaluation", judge=report.comparison.scored_by)
    unsampled = [stratum.name for stratum in report.strata if not stratum.labelled and report.counts.seen]
    # Cases that were added as a later batch are already named as unchecked.
    if unsampled and not (unsampled == [stratum_names.ADDED] and study.cases.batch.names):
        yield _warning("unsampled_strata", strata=unsampled)


def _people(report: Report, humans: Panel, careless: tuple[Careless, ...]) -> Iterator[Note]:
    """The rubric is blamed only where no one person could be the cause."""
    least = report.policy.min_kappa
    for each in careless:
        yield _warning("careless_annotator", **vars(each))
    if humans.alpha >= least or (careless and careless[0].others >= least):
        return
    if humans.alpha_ci95[1] >= least and humans.n < report.policy.min_labels:
        cause = "few_shared"
    elif len(humans.raters) == 2:
        cause = "two_people"
    elif any(pair.agreement.n >= MIN_SHARED and pair.agreement.kappa >= least for pair in humans.pairs):
        cause = "some_agree"
    else:
        cause = "rubric"
    yield _warning("humans_disagree", alpha=humans.alpha, ci95=humans.alpha_ci95, n=humans.n, least=least, cause=cause)


def _consistent_not_right(report: Report, against: str) -> Note | None:
    least = report.policy.min_kappa
    low = {
        name: found
        for name, judge in report.judges.items()
        if (found := getattr(judge, against)) and not found.only_class and found.kappa < least
    }
    alike = [
        pair
        for pair in report.between_judges
        if pair.a in low and pair.b in low and pair.agreement.kappa >= least and not pair.agreement.degenerate
    ]
    if not alike:
        return None
    pair = max(alike, key=lambda pair: pair.agreement.ci95[0])
    return _warning(
        "consistent_not_right",
        a=pair.a,
        b=pair.b,
        against=against,
        between=_figures(pair.agreement),
        own=[_figures(low[name]) for name in (pair.a, pair.b)],
        least=least,
        pairs=len(alike),
        judges=sorted({name for pair in alike for name in (pair.a, pair.b)}),
    )


def _figures(agreement: Agreement) -> dict[str, Any]:
    return {"kappa": agreement.kappa, "ci95": agreement.ci95, "n": agreement.n}


def _remarks(report: Report, study: Study) -> Iterator[Note]:
    counts = report.counts
    kin = defaultdict(list)
    for judge in study.judges:
        if judge.name in report.judges and (name := family(judge)):
            kin[name].append(judge.name)
    for name, members in kin.items():
        if len(members) > 1:
            yield _remark("same_family", family=name, judges=members)
    if not report.judges and not study.judges:
        yield _remark("no_judge")
    if report.judges and counts.seen and report.humans is None:
        yield _remark("no_ceiling")
    if report.humans and len(report.humans.raters) > MAX_PAIRED_ANNOTATORS:
        yield _remark("pairs_limited", most=MAX_PAIRED_ANNOTATORS)
    if report.strata:
        yield _remark("guided")
    if study.truth is not None and study.truth_simulated:
        yield _remark("truth_simulated")
    if counts.imported:
        yield _remark("imported", n=counts.imported, labels=counts.human_labels)
    if counts.not_blind:
        yield _remark("not_blind", n=counts.not_blind)
    if counts.adjudicated:
        yield _remark("adjudicated", n=counts.adjudicated)
    for name, result in report.judges.items():
        if (spent := result.excluded.get("spent", 0)) or result.tried > 1:
            yield _remark("tuned", judge=name, spent=spent, tried=result.tried)
