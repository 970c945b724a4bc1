"""One judge in detail: where it goes wrong."""

from functools import partial

from kappadesk.analysis.report import JudgeReport, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import clauses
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
    columns,
    estimate,
    number,
    numeric,
    status_cell,
    table,
)
from kappadesk.render.charts import Curve
from kappadesk.render.links import Links
from kappadesk.render.sections import batches, confident, matrices, typologies, verdicts
from kappadesk.stats.results import Agreement

# How many typologies' matrices a file on several judges holds.
_MOST_MATRICES = 100


def sections(report: Report, links: Links) -> list[Section]:
    """On the page, the chosen judge; in a file, each."""
    judges = verdicts.ranked(report.judges.values())
    if links:
        tabs = [
            Item("", judge.name, href=links.to_judge(judge.name), current=judge.name == links.judge) for judge in judges
        ]
        switch: list[Block] = [Items(tabs, "switch")] if len(judges) > 1 else []
        chosen = [judge for judge in judges if judge.name == links.judge]
        return [
            Section(_title(judge), switch + _detail(report, judge, links, True), "judge", short=_("Detail"))
            for judge in chosen
        ]
    room = len(judges) == 1 or sum(len(typologies.names(judge)) for judge in judges) <= _MOST_MATRICES
    kind = "fold" if len(judges) > verdicts.FEW_JUDGES else "section"
    return [Section(_title(judge), _detail(report, judge, links, room), kind=kind) for judge in judges]


def _title(judge: JudgeReport) -> str:
    return _("The part in detail") if judge.only else _("{name} in detail").format(name=verdicts.name_of(judge))


def _detail(report: Report, judge: JudgeReport, links: Links, with_matrices: bool) -> list[Block]:
    blocks: list[Block | None] = [Text(_identity(judge, report), "quiet")]
    if len(report.judges) > 1:
        blocks += [Items([verdicts.verdict(judge, links, alone=True)], "verdicts"), verdicts.gate(judge, links)]
    blocks += [confident.section(report, judge), batches.section(report, judge, links)]
    blocks += [_against(judge, against, found, links) for against, found in typologies.agreements(judge).items()]
    if judge.human is None and (left_out := _left_out(judge.excluded)):
        blocks.append(left_out)
    blocks.append(typologies.section(judge, links, with_matrices=with_matrices))
    if halves := [half for half in (_rates(judge), _progress(report, judge)) if half]:
        blocks.append(columns(*halves))
    return [block for block in blocks if block]


def _identity(judge: JudgeReport, report: Report) -> str:
    cases = report.counts.cases
    return wording.paragraph(
        _("Version {version}.") if judge.version else "",
        _("Model {model}.") if judge.model else "",
        ngettext("Labelled {labelled:,} of {cases:,} case.", "Labelled {labelled:,} of {cases:,} cases.", cases),
        _("{tried} versions were tried on the cases that count.") if judge.tried > 1 else "",
    ).format(version=judge.version, model=judge.model, labelled=judge.labelled, cases=cases, tried=judge.tried)


def _against(judge: JudgeReport, against: str, agreement: Agreement, links: Links) -> Section:
    drawn = matrices.matrix(agreement, against, partial(typologies.cell_link, judge, against, links, ""))
    classes = _classes(agreement)
    wide = not isinstance(drawn[-1], Listing)
    tables = [*drawn, classes] if wide else [Section("", [*drawn, classes], kind="beside")]
    blocks: list[Block] = [Items(_figures(agreement), "figures"), *tables]
    if left_out := _left_out(agreement.excluded):
        blocks.append(left_out)
    title = _("Against people") if against == "human" else _("Against the truth")
    return Section(title, [*blocks, Text(_method(agreement), "quiet")])


def _figures(agreement: Agreement) -> list[Item]:
    informative, ordinal = not agreement.degenerate, agreement.kappa_linear is not None
    kappa, linear, unweighted = (
        f"{wording.decimal(value)} {wording.bracketed(ends)}" if informative and value is not None and ends else None
        for value, ends in (
            (agreement.kappa, agreement.ci95),
            (agreement.kappa_linear, agreement.kappa_linear_ci95),
            (agreement.kappa_unweighted, agreement.kappa_unweighted_ci95),
        )
    )
    found: dict[str, str | float | None] = {
        _("κ, quadratic") if ordinal else "κ": kappa or figures.no_information(),
        _("N"): f"{agreement.n:,}",
        _("Effective N"): f"{int(agreement.n_effective):,}" if agreement.n_effective != agreement.n else None,
        _("Safe lower bound"): agreement.safe_lower if informative else None,
        _("Observed, po"): agreement.po,
        _("By chance, pe"): agreement.pe,
        _("κ, linear"): linear,
        _("κ, unweighted"): unweighted,
        _("Gwet’s AC1"): agreement.ac1 if agreement.skewed and informative else None,
        _("Landis–Koch band"): _band(agreement.band) if informative else None,
    }
    return [
        Item(value if isinstance(value, str) else wording.decimal(value), name)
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
    caption = _("Each class against the rest, with 95% intervals.")
    if len(used) > matrices.NARROW:
        used.sort(key=lambda item: 2 if item[1].recall is None else item[1].recall)
        caption = wording.paragraph(caption, _("The lowest recall first."))
    rows = (
        [
            Cell(label),
            status_cell(own.status),
            number(own.support),
            estimate(own.recall, own.recall_ci95, wording.whole_percent),
            estimate(own.precision, own.precision_ci95, wording.whole_percent),
            estimate(own.f1, own.f1_ci95, wording.figure),
            Cell() if agreement.degenerate else estimate(own.kappa, own.kappa_ci95, wording.figure),
        ]
        for label, own in used
    )
    titles: Titles = (_("Class"), _("Status"), *numeric(_("Support"), _("Recall"), _("Precision"), "F1", "κ"))
    return table(titles, rows, caption, _("All {n:,} classes"))


def _left_out(excluded: dict[str, int]) -> Text | None:
    words = {
        "tie": _("the human labels tie"),
        "cant_tell": _("people could not tell"),
        "ruled_out": _("excluded by a reviewer"),
        "scope_unconfirmed": _("“does not apply” awaits a reviewer"),
        "not_applicable": _("the question does not apply"),
        "not_blind": _("no human label was blind"),
        "spent": _("seen while tuning the prompt"),
        "no_judge_label": _("no label from the judge"),
        "no_human_label": _("no human label"),
        "no_truth": _("no truth"),
        "one_side_only": _("labelled by only one of the two"),
    }
    causes = [f"{words[cause]} ({cases:,})" for cause, cases in excluded.items() if cases]
    return Text(_("Left out: {causes}.").format(causes=clauses(causes))) if causes else None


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
        else _("The interval of κ is analytic."),
        "" if clusters is None else dependent,
        _("Figures are weighted back to the pool; N and support are raw.") if agreement.weighted else "",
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
        _("Unchecked batches are left out.") if judge.unchecked else "",
        _("Where the question does not apply a case has no label, so the corrected shares add up to less than 100%.")
        if "not_applicable" in judge.excluded
        else "",
    ).format(cases=rate.n_labelled + rate.n_unlabelled, sample=rate.n_labelled)
    titles: Titles = (_("Label"), *numeric(_("Judge"), _("People"), _("Corrected")))
    return Section(_("Corrected rates"), [table(titles, rows, caption, _("All {n:,} labels"))])


def _progress(report: Report, judge: JudgeReport) -> Section | None:
    steps = judge.progress
    if len(steps) < 2:
        return None
    if report.counts.timed:
        caption = _("κ with people and its 95% interval as N grew, in the order of labelling.")
    else:
        caption = _("κ with people and its 95% interval as N grew, in a seeded random order.")
    few = steps[::-1][:: -(-len(steps) // 6)][::-1]
    listed = table(numeric(_("N"), "κ"), ([number(step.n), estimate(step.kappa, step.ci95)] for step in few), caption)
    return Section(_("Progress"), [Chart(Curve.of(steps, report.policy.min_kappa), listed)])
