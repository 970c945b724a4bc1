"""A report in a few lines, for a memo or a pull request: each ruling in a sentence, and a few figures."""

from kappadesk.analysis import recalls
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import JudgeReport, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render.blocks import Block, Cell, Items, Text, Titles, estimate, kappa_cell, number, numeric, table
from kappadesk.render.links import Links
from kappadesk.render.sections import comparison, criteria, verdicts


def blocks(report: Report | CriteriaReport) -> list[Block]:
    """It keeps every warning: a short report may not promise more than a whole one."""
    if isinstance(report, CriteriaReport):
        return _of_criteria(report)
    compared = [comparison.conclusion(report.comparison)] if report.comparison else []
    return [*verdicts.rulings(report, Links()), *key_figures(report), *compared, *verdicts.warnings(report, Links())]


def _of_criteria(report: CriteriaReport) -> list[Block]:
    """The table, then the ruling on each criterion's best judge, and its warnings."""
    items = []
    for name, own in report.criteria.items():
        best = [verdicts.verdict(judge, Links(), alone=True) for judge in verdicts.ranked(own.judges.values())[:1]]
        warned = [item for block in verdicts.warnings(own, Links()) for item in block.items]
        items += [item._replace(title=name) for item in (*best, *warned)]
    return [*criteria.opening(criteria.standings(report)), *([Items(items, "verdicts")] if items else [])]


def key_figures(report: Report) -> list[Block]:
    """A row for each judge that has figures. With many judges, the table of their verdicts gives these."""
    if len(report.judges) > verdicts.FEW_JUDGES:
        return []
    titles: Titles = (
        _("Judge"),
        *numeric(_("N"), _("κ with people"), _("Safe lower bound"), _("Same label"), _("Lowest recall")),
        _("In the class"),
    )
    rows = [row for judge in verdicts.ranked(report.judges.values()) if (row := _row(judge))]
    caption = _("The policy asks κ and its safe lower bound to reach {threshold:g}. Brackets hold 95% intervals.")
    proven = [
        Text(_("{judge}: {proven}. {figures}").format(judge=judge.name, proven=check.title, figures=check.detail))
        for judge in verdicts.ranked(report.judges.values())
        for check in judge.checks
        if (check.code, check.state) == (recalls.UNPROVEN, "passed")
    ]
    return [table(titles, rows, caption.format(threshold=report.policy.min_kappa)), *proven] if rows else []


def _row(judge: JudgeReport) -> list[Cell]:
    if (human := judge.human) is None:
        return []
    recalls = {label: own.recall for label, own in human.classes.items() if own.recall is not None}
    lowest = min(recalls, key=recalls.__getitem__)
    return [
        Cell(verdicts.name_of(judge)),
        number(human.n),
        kappa_cell(human),
        Cell("" if human.degenerate else wording.decimal(human.safe_lower)),
        Cell(wording.whole_percent(human.accuracy)),
        estimate(recalls[lowest], human.classes[lowest].recall_ci95, wording.whole_percent),
        Cell(lowest),
    ]
