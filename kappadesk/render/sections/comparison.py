"""A/B: first the judge's κ, then the difference between two systems, then what people's labels make of it."""

from kappadesk.analysis.conclusion import Comparison, p_value
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import fine_percent, paragraph, points
from kappadesk.render import figures
from kappadesk.render.blocks import (
    Block,
    Cell,
    Form,
    Item,
    Items,
    Listing,
    Section,
    Text,
    drawer,
    estimate,
    numeric,
    table,
)
from kappadesk.render.links import Links


def section(report: Report, links: Links) -> Section | None:
    blocks: list[Block] = _result(report, report.comparison, links) if report.comparison else []
    if links.compares:
        blocks.append(Form("compare_form"))
    if report.comparison:
        return Section(_("Two systems compared"), blocks, "compare")
    hint = _("Which does better on the same tasks")
    return drawer(_("Compare two systems"), hint, blocks, "compare", opened=links.comparing) if blocks else None


def conclusion(result: Comparison, action: tuple[str, str] | None = None) -> Items:
    mark, tone = {
        "significant": (_("significant"), "good" if result.delta > 0 else "bad"),
        "not_significant": (_("not significant"), "plain"),
        "unconfirmed": (_("unconfirmed"), "wait"),
        "withheld": (_("withheld"), "wait"),
    }[result.conclusion]
    return Items([Item(result.text, mark=mark, tone=tone, action=action)], "verdicts")


def _result(report: Report, result: Comparison, links: Links) -> list[Block]:
    judge = report.judges.get(result.scored_by)
    unlabelled = report.counts.cases - judge.labelled if judge and result.unpaired else 0
    action = (_("Run it on the rest"), links.to("judges")) if links and unlabelled else None
    items = [
        Item(f"{result.n:,}", _("Tasks")),
        Item(f"{result.wins:,} / {result.losses:,} / {result.ties:,}", _("Wins / losses / ties")),
        Item(p_value(result.p_exact), _("Chance of so large a gap by luck (exact McNemar p)")),
    ]
    return [
        Text(_scorer(report, result)),
        conclusion(result, action),
        *([Form("labels_form")] if links and result.labels_needed else []),
        _rates(result),
        Items(items, "figures"),
        Text(_method(result, unlabelled), "quiet"),
    ]


def _scorer(report: Report, result: Comparison) -> str:
    judge = report.judges.get(result.scored_by)
    if judge is None:
        return _("Scored by people’s labels.") if result.scored_by == "human" else _("Scored by the truth.")
    if judge.human:
        sentence = _("Scored by {judge}, whose verdict is {verdict}: {kappa}.")
    else:
        sentence = _("Scored by {judge}, whose verdict is {verdict}.")
    kappa = judge.human and figures.kappa_of(judge)
    return sentence.format(judge=judge.name, verdict=figures.verdict_of(judge), kappa=kappa)


def _rates(result: Comparison) -> Listing:
    scorer = {"human": _("People"), "truth": _("The truth")}.get(result.scored_by, result.scored_by)
    rows = [
        [
            Cell(name),
            Cell(fine_percent(found.rate_a)),
            Cell(fine_percent(found.rate_b)),
            estimate(found.delta, (found is result and result.safe_ci95) or found.ci95, points),
        ]
        for name, found in ((scorer, result), (_("Corrected by people"), result.corrected))
        if found
    ]
    caption = _("Each system’s share of “{success}”, and the second’s less the first’s.").format(success=result.success)
    return table((_("Scored by"), *numeric(result.a, result.b, _("Difference, points"))), rows, caption)


def _method(result: Comparison, unlabelled: int) -> str:
    corrected = result.corrected
    sentences = (
        (True, _("A win is a task on which {b} did better.")),
        (
            corrected,
            _(
                "The correction adds to each rate the judge’s mean error on that system, from people’s labels on "
                "{corrected.labels_a:,} of {a}’s cases and {corrected.labels_b:,} of {b}’s (prediction-powered "
                "inference). It decides the conclusion; the other figures are the judge’s own."
            ),
        ),
        (
            result.clusters != result.n,
            ngettext(
                "The tasks lie in {clusters:,} cluster, which the intervals allow for.",
                "The tasks lie in {clusters:,} clusters, which the intervals allow for.",
                result.clusters,
            ),
        ),
        (
            result.unpaired,
            ngettext(
                "Left out: {unpaired:,} task without a score for both systems.",
                "Left out: {unpaired:,} tasks without a score for both systems.",
                result.unpaired,
            ),
        ),
        (
            unlabelled,
            ngettext(
                "{scored_by} has yet to label {unlabelled:,} case.",
                "{scored_by} has yet to label {unlabelled:,} cases.",
                unlabelled,
            ),
        ),
    )
    return paragraph(*(sentence for applies, sentence in sentences if applies)).format(
        unlabelled=unlabelled, **vars(result)
    )
