"""A report in a few lines, for a memo or a pull request: can I trust it, where does it go wrong, what next."""

from collections.abc import Callable

from kappadesk.analysis import recalls
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import JudgeReport, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render import figures
from kappadesk.render.blocks import (
    Block,
    Cell,
    Items,
    Section,
    Text,
    Titles,
    estimate,
    kappa_cell,
    number,
    numeric,
    table,
)
from kappadesk.render.links import Links
from kappadesk.render.sections import comparison, criteria, glance, ruling, verdicts


def blocks(report: Report | CriteriaReport) -> list[Block]:
    """It keeps every warning: a short report may not promise more than a whole one."""
    if isinstance(report, CriteriaReport):
        return _of_criteria(report)
    compared = [comparison.conclusion(report.comparison)] if report.comparison else []
    links, judges = Links(), verdicts.ranked(report.judges.values())
    trust = [*verdicts.verdicts(report, links), *verdicts.kappa_key(report), *key_figures(report), *compared]
    trust += verdicts.warnings(report, links)
    # With many judges, the other two answers are about the best one.
    few = judges if len(judges) <= verdicts.FEW_JUDGES else judges[:1]
    named = {judge.name if len(judges) > 1 else "": judge for judge in few}
    return [*verdicts.notices(report, links), *_three_answers(trust, named)]


def _of_criteria(report: CriteriaReport) -> list[Block]:
    """The table, then the ruling on each criterion's best judge, and its warnings."""
    items, named = [], {}
    for name, own in report.criteria.items():
        for judge in verdicts.ranked(own.judges.values())[:1]:
            named[name] = judge
            items.append(verdicts.verdict(judge)._replace(title=name))
        items += [item._replace(title=name) for block in verdicts.warnings(own, Links()) for item in block.items]
    trust = [*criteria.opening(criteria.standings(report)), *([Items(items, "verdicts")] if items else [])]
    return _three_answers(trust, named)


def _three_answers(trust: list[Block], judges: dict[str, JudgeReport]) -> list[Block]:
    """`judges` are by the title that each goes under."""

    def answers(answer: Callable[[JudgeReport], str]) -> list[Block]:
        said = {title: answer(judge) for title, judge in judges.items()}
        if len(said) > 1 and len(same := set(said.values())) == 1:
            said = {"": same.pop()}
        return [Text(wording.titled(title, text)) for title, text in said.items() if text]

    sections = (
        Section(_("Can I trust it?"), trust),
        Section(_("Where does it go wrong?"), answers(glance.errors_in_words)),
        Section(_("What do I do next?"), answers(lambda judge: ruling.advice(judge, Links()) or judge.grounds)),
    )
    return [section for section in sections if section.blocks]


def key_figures(report: Report) -> list[Block]:
    """A row for each judge that has figures. With many judges, the table of their verdicts gives these."""
    if len(report.judges) > verdicts.FEW_JUDGES:
        return []
    titles: Titles = (
        _("Judge"),
        *numeric(_("Cases"), _("κ with people"), _("Cautious reading"), _("Same label"), _("Lowest recall")),
        _("For the label"),
    )
    rows = [row for judge in verdicts.ranked(report.judges.values()) if (row := _row(judge))]
    caption = _("The policy asks for {threshold:g}, even on a cautious reading. Brackets hold 95% intervals.")
    proven = [
        Text(_("{judge}: {proven}. {figures}").format(judge=judge.name, proven=check.title, figures=check.detail))
        for judge in verdicts.ranked(report.judges.values())
        for check in judge.checks
        if (check.code, check.state) == (recalls.UNPROVEN, "passed")
    ]
    return [table(titles, rows, caption.format(threshold=report.policy.min_kappa)), *proven] if rows else []


def overlooked(report: Report) -> list[Block]:
    """How often each of a few judges lets a case through as having nothing to report."""
    judges = verdicts.ranked(report.judges.values())[: verdicts.FEW_JUDGES]
    return [Text(wording.titled(judge.name, judge.overlooked.text)) for judge in judges if judge.overlooked]


def _row(judge: JudgeReport) -> list[Cell]:
    if (human := judge.human) is None:
        return []
    recalls = {label: own.recall for label, own in human.classes.items() if own.recall is not None}
    lowest = min(recalls, key=recalls.__getitem__)
    return [
        Cell(verdicts.name_of(judge)),
        number(human.n),
        kappa_cell(human, figures.rounding(judge)),
        Cell("" if human.degenerate else figures.rounding(judge)(human.safe_lower)),
        Cell(wording.whole_percent(human.accuracy)),
        estimate(recalls[lowest], human.classes[lowest].recall_ci95, wording.whole_percent),
        Cell(lowest),
    ]
