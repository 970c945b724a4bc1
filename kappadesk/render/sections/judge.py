"""One judge in detail."""

from collections.abc import Callable

from kappadesk.analysis.report import JudgeReport, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.render import figures
from kappadesk.render.blocks import (
    Block,
    Cell,
    Chart,
    Item,
    Items,
    Listing,
    Section,
    Text,
    Titles,
    drawer,
    estimate,
    number,
    numeric,
    status_cell,
    table,
)
from kappadesk.render.charts import Curve
from kappadesk.render.links import Links
from kappadesk.render.sections import batches, confident, gate, glance, matrices, typologies, verdicts
from kappadesk.stats.results import Agreement

# How many typologies' matrices a file on several judges holds.
_MOST_MATRICES = 100


def in_full(report: Report) -> list[Block]:
    """For a file: every judge's reasons, errors and drawers, each under its name if there are several."""
    judges, links = verdicts.ranked(report.judges.values()), Links()
    room = len(judges) == 1 or sum(len(typologies.names(judge)) for judge in judges) <= _MOST_MATRICES

    def detail(judge: JudgeReport) -> list[Block]:
        halves = [half for half in (gate.why(judge, report.policy.min_kappa), glance.errors(judge, links)) if half]
        return [Section("", halves, kind="glance"), *drawers(report, judge, links, with_matrices=room)]

    if len(judges) == 1:
        return detail(judges[0])
    if len(judges) <= verdicts.FEW_JUDGES:
        return [Section(_title(judge), detail(judge)) for judge in judges]
    # Their table has no room for reasons, and a reason is never folded.
    explained = Items([_with_every_reason(judge) for judge in judges], "verdicts")
    folded = (Section(_title(judge), detail(judge), kind="fold") for judge in judges)
    return [Section(_("Why, judge by judge"), [explained]), *folded]


def _with_every_reason(judge: JudgeReport) -> Item:
    verdict = verdicts.verdict(judge)
    return verdict._replace(text=wording.paragraph(verdict.text, *(each.ground for each in gate.reasons(judge)[1:])))


def _title(judge: JudgeReport) -> str:
    return _("The part in detail") if judge.only else _("{name} in detail").format(name=verdicts.name_of(judge))


def drawers(report: Report, judge: JudgeReport, links: Links, *, with_matrices: bool = True) -> list[Block]:
    found = (
        batches.section(report, judge, links),
        gate.checklist(judge),
        _by_label(report, judge),
        typologies.section(judge, links, with_matrices=with_matrices),
        _against_truth(judge, links),
        confident.section(report, judge),
        _rates(judge),
        _progress(report, judge),
    )
    return [section for section in found if section]


def _identity(judge: JudgeReport, report: Report) -> str:
    cases = report.counts.cases
    return wording.paragraph(
        _("Version {version}.") if judge.version else "",
        _("Model {model}.") if judge.model else "",
        ngettext("Labelled {labelled:,} of {cases:,} case.", "Labelled {labelled:,} of {cases:,} cases.", cases),
        _("{tried} versions were tried on the cases that count.") if judge.tried > 1 else "",
    ).format(version=judge.version, model=judge.model, labelled=judge.labelled, cases=cases, tried=judge.tried)


def _by_label(report: Report, judge: JudgeReport) -> Section:
    identity = Text(_identity(judge, report), "quiet")
    if judge.human is None:
        return drawer(_("The judge"), _("Its version, and how many cases it labelled"), [identity])
    blocks = [_classes(judge.human), *_all_figures(judge.human, figures.rounding(judge)), identity]
    return drawer(_("By label"), _("How often it finds each one, and every figure behind κ"), blocks)


def _against_truth(judge: JudgeReport, links: Links) -> Section | None:
    if (truth := judge.truth) is None:
        return None
    drawn = matrices.matrix(truth, "truth", links.to_cells(judge.name, "truth"))
    blocks = [*drawn, _classes(truth), *_all_figures(truth)]
    if left_out := gate.left_out(truth.excluded):
        blocks.append(Text(left_out, "quiet"))
    return drawer(_("Against the truth"), _("The same figures, against the outcomes that came with the data"), blocks)


def _all_figures(agreement: Agreement, write: Callable[[float], str] = wording.decimal) -> list[Block]:
    return [Items(_figures(agreement, write), "figures"), Text(_method(agreement), "quiet")]


def _figures(agreement: Agreement, write: Callable[[float], str]) -> list[Item]:
    informative, ordinal = not agreement.degenerate, agreement.kappa_linear is not None
    kappa, linear, unweighted = (
        f"{write(value)} {wording.bracketed(ends, write)}" if informative and value is not None and ends else None
        for value, ends in (
            (agreement.kappa, agreement.ci95),
            (agreement.kappa_linear, agreement.kappa_linear_ci95),
            (agreement.kappa_unweighted, agreement.kappa_unweighted_ci95),
        )
    )
    found: dict[str, str | float | None] = {
        _("κ, quadratic") if ordinal else "κ": kappa or figures.no_information(),
        _("Cases"): f"{agreement.n:,}",
        _("Worth, as independent cases"): f"{int(agreement.n_effective):,}"
        if agreement.n_effective != agreement.n
        else None,
        _("Cautious reading (safe lower bound)"): agreement.safe_lower if informative else None,
        _("Agreement seen"): agreement.po,
        _("Agreement by chance"): agreement.pe,
        _("κ, linear"): linear,
        _("κ, unweighted"): unweighted,
        _("Gwet’s AC1"): agreement.ac1 if agreement.skewed and informative else None,
        _("Landis–Koch band"): _band(agreement.band) if informative else None,
    }
    return [
        Item(value if isinstance(value, str) else write(value), name)
        for name, value in found.items()
        if value is not None
    ]


def _band(code: str) -> str:
    return {
        "poor": _("poor"),
        "slight": _("slight"),
        "fair": _("fair"),
        "moderate": _("moderate"),
        "substantial": _("substantial"),
        "almost perfect": _("almost perfect"),
    }[code]


def _classes(agreement: Agreement) -> Listing:
    used = [(label, own) for label, own in agreement.classes.items() if own.support or own.predicted]
    caption = _(
        "Recall is how many of a label’s cases the judge finds. Precision is how often it is right when it gives that "
        "label. F1 blends the two. Brackets hold 95% intervals."
    )
    if len(used) > matrices.NARROW:
        used.sort(key=lambda item: 2 if item[1].recall is None else item[1].recall)
        caption = wording.paragraph(caption, _("The lowest recall first."))
    # With two labels, each one's κ against the rest is the κ of the whole.
    own_kappa = len(used) + len(agreement.off_scale) > 2
    rows = (
        [
            Cell(label),
            status_cell(own.status),
            number(own.support),
            estimate(own.recall, own.recall_ci95, wording.whole_percent),
            estimate(own.precision, own.precision_ci95, wording.whole_percent),
            estimate(own.f1, own.f1_ci95, wording.figure),
            *([estimate(own.kappa, own.kappa_ci95, wording.figure)] if own_kappa else []),
        ]
        for label, own in used
    )
    measures = numeric(_("Cases"), _("Recall"), _("Precision"), "F1", *(["κ"] if own_kappa else []))
    titles: Titles = (_("Label"), _("Status"), *measures)
    return table(titles, rows, caption, _("All {n:,} labels"))


def _method(agreement: Agreement) -> str:
    clusters = agreement.clusters
    dependent = ngettext(
        "It allows for {clusters:,} cluster of cases that are not independent.",
        "It allows for {clusters:,} clusters of cases that are not independent.",
        clusters or 0,
    )
    return wording.paragraph(
        _("The interval of κ is from {draws:,} bootstrap draws with seed {seed}.")
        if agreement.method == "bootstrap"
        else _("The interval of κ is from a formula."),
        "" if clusters is None else dependent,
        _("The figures correct for uneven sampling; counts of cases are as labelled.") if agreement.weighted else "",
    ).format(draws=agreement.bootstrap_samples, seed=agreement.seed, clusters=clusters)


def _rates(judge: JudgeReport) -> Section | None:
    if not judge.rates:
        return None
    rows = (
        [
            Cell(label),
            Cell(wording.fine_percent(rate.judge)),
            Cell(wording.fine_percent(rate.human)),
            estimate(rate.corrected, rate.ci95, wording.fine_percent),
        ]
        for label, rate in judge.rates.items()
    )
    rate = next(iter(judge.rates.values()))
    caption = wording.paragraph(
        _(
            "Each label’s share of {cases:,} cases: the judge’s labels, corrected by the {sample:,} that people gave "
            "(prediction-powered inference)."
        ),
        _("Unchecked batches are left out.") if any(not each.rates for each in judge.batches.values()) else "",
        _("Where the question does not apply a case has no label, so the corrected shares add up to less than 100%.")
        if "not_applicable" in judge.excluded
        else "",
    ).format(cases=rate.n_labelled + rate.n_unlabelled, sample=rate.n_labelled)
    hint = _("How common each label really is, allowing for the judge’s errors")
    titles: Titles = (_("Label"), *numeric(_("Judge"), _("People"), _("Corrected")))
    return drawer(_("Corrected rates"), hint, [table(titles, rows, caption, _("All {n:,} labels"))])


def _progress(report: Report, judge: JudgeReport) -> Section | None:
    steps = judge.progress
    if len(steps) < 2:
        return None
    if report.counts.timed:
        caption = _("κ with people and its 95% interval as labels came in, in the order of labelling.")
    else:
        caption = _("κ with people and its 95% interval as labels came in, in a seeded random order.")
    few = steps[::-1][:: -(-len(steps) // 6)][::-1]
    listed = table(
        numeric(_("Cases"), "κ"), ([number(step.n), estimate(step.kappa, step.ci95)] for step in few), caption
    )
    chart = Chart(Curve.of(steps, report.policy.min_kappa), listed)
    return drawer(_("Progress"), _("How κ has moved as labels came in"), [chart])
