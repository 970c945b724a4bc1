"""The part of its cases where a judge is surest: κ against that share, and the classes that the part covers."""

from dataclasses import replace

from kappadesk.analysis.report import ConfidentPart, JudgeReport, Reach, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render import figures
from kappadesk.render.blocks import (
    Block,
    Cell,
    Chart,
    Listing,
    Section,
    Text,
    Titles,
    columns,
    drawer,
    estimate,
    number,
    numeric,
    status_cell,
    table,
)
from kappadesk.render.charts import Curve
from kappadesk.render.links import Links
from kappadesk.study.only import percents


def under_verdict(judge: JudgeReport) -> str:
    """What follows the judge's own headline. Empty unless a part passes."""
    part = judge.confident
    if part is None or part.verdict != "trustworthy":
        return ""
    # The judge's headline has just named those batches.
    said = part.unchecked and part.unchecked_batches == judge.unchecked_batches
    return (replace(part, unchecked=0) if said else part).headline


def mark(judge: JudgeReport) -> str:
    """The verdict in a word or two. A part that passes is never plainly trustworthy."""
    said = figures.verdict_word(judge.verdict)
    return _("{verdict} in part").format(verdict=said) if judge.only and not judge.reasons else said


def way_there(judge: JudgeReport, links: Links) -> tuple[str, str] | None:
    return (_("Use that part"), links.to("final")) if links and under_verdict(judge) else None


def condition(judge: JudgeReport) -> str:
    """For a file, whose reader may have no way to the site."""
    return _("To be used, that part must be frozen and signed in a report of its own.") if under_verdict(judge) else ""


def share_cell(judge: JudgeReport) -> Cell:
    if not (judge.confident and under_verdict(judge)):
        return Cell()
    return Cell(percents(judge.confident.share)[0])


def in_brief(judge: JudgeReport) -> list[str]:
    share = share_cell(judge).text
    return [_("trustworthy on {share} of its cases").format(share=share)] if share else []


def section(report: Report, judge: JudgeReport) -> Section | None:
    part = judge.confident
    if part is None:
        return None
    blocks: list[Block] = [Text(part.headline), Text(_method(report, judge, part), "quiet")]
    if part.curve:
        passed = part.share if part.verdict == "trustworthy" else None
        drawn = Chart(Curve.by_share(part.curve, report.policy.min_kappa, passed), _cuts(part))
        blocks.append(columns(Section("", [drawn]), Section("", _classes(part))))
    return drawer(_("Where it is surest"), _("Whether it can be trusted on a part of its cases"), blocks)


def _cuts(part: ConfidentPart) -> Listing:
    def row(reach: Reach) -> list[Cell]:
        tested = Cell(figures.verdict_of(reach), tone=figures.TONES[reach.verdict]) if reach.verdict else None
        return [
            Cell("100%" if reach.cut is None else percents(reach.share)[0]),
            estimate(reach.kappa, reach.ci95),
            number(reach.n),
            tested or Cell(_("not tried")),
        ]

    caption = _("κ with people and its 95% interval, against the share of cases that are kept, surest first.")
    return table((*numeric(_("Share"), "κ", _("Cases")), _("Verdict")), map(row, part.curve), caption)


def _classes(part: ConfidentPart) -> list[Block]:
    if part.human is None:
        return []
    classes = part.human.classes
    rows = (
        [
            Cell(label),
            Cell(wording.whole_percent(share)),
            estimate(classes[label].recall, classes[label].recall_ci95, wording.whole_percent),
            status_cell(classes[label].status),
        ]
        for label, share in sorted(part.covers.items(), key=lambda item: item[1])
    )
    titles: Titles = (_("Label"), *numeric(_("In the part"), _("Recall there")), _("Status"))
    caption = _("How many of the cases that people gave each label fall in the part. The least covered first.")
    return [table(titles, rows, caption, _("All {n:,} labels"))]


def _method(report: Report, judge: JudgeReport, part: ConfidentPart) -> str:
    if part.second_judge:
        cut = _("The part is the cases to which {second} gives the same label, so both judges must run.")
    else:
        cut = _(
            "The part is the cases with a confidence of at least {cut}. It starts from the surest that have enough "
            "labels, and widens until a check first fails."
        )
    return wording.paragraph(
        cut,
        _("Shares are of the cases that the judge labelled.") if judge.labelled < report.counts.cases else "",
        _("The judge may yet pass as a whole, so the part is held to a stricter bound.") if part.caution > 1 else "",
        _("The judge’s own verdict does not change."),
    ).format(second=part.second_judge, cut=part.cut)
