"""What a report holds and in which order, for the page and every file but JSON."""

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.render.about import About
from kappadesk.render.blocks import Block, Section, Text
from kappadesk.render.links import Links
from kappadesk.render.sections import (
    agreements,
    comparison,
    criteria,
    glance,
    judge,
    record,
    ruling,
    side_by_side,
    verdicts,
)

NO_LINKS = Links()


def summary(report: Report | CriteriaReport) -> str:
    if isinstance(report, Report):
        return verdicts.summary(report)
    return criteria.summary(criteria.standings(report), max(own.counts.cases for own in report.criteria.values()))


def outline(
    report: Report | CriteriaReport, about: About, links: Links = NO_LINKS, *, cards: bool = False
) -> list[Block]:
    """The verdict and all that limits it, then drawers. A page is about the chosen judge, and a file about each.

    Verdicts are `cards` on a screen, and otherwise sentences in a list.
    """
    if isinstance(report, CriteriaReport):
        return _of_criteria(report, about, cards)
    chosen = report.judges.get(links.judge)
    blocks = [
        *verdicts.notices(report, links),
        *([ruling.card(chosen, links)] if chosen else _every_verdict(report, links, cards)),
        *verdicts.warnings(report, links),
        comparison.section(report, links) if report.comparison else None,
        glance.section(report, chosen, links) if chosen else verdicts.caveats_listed(report),
        *([] if chosen else judge.in_full(report)),
        record.notable(about, links),
        *(judge.drawers(report, chosen, links) if chosen else []),
        side_by_side.section(report, links),
        agreements.section(report, links),
        None if report.comparison else comparison.section(report, links),
        record.sampling(report),
        record.section(report, about, links),
    ]
    return [block for block in blocks if block]


def _every_verdict(report: Report, links: Links, cards: bool) -> list[Block]:
    if cards and 0 < len(report.judges) <= verdicts.FEW_JUDGES:
        return [*map(ruling.past_card, verdicts.ranked(report.judges.values())), *verdicts.kappa_key(report)]
    return [*verdicts.verdicts(report, links), *verdicts.kappa_key(report)]


def _of_criteria(report: CriteriaReport, about: About, cards: bool) -> list[Block]:
    rows = criteria.standings(report)
    blocks = (criteria.card if cards else criteria.opening)(rows, about.retired)
    for row, own in zip(rows, report.criteria.values(), strict=True):
        detail = [Text(summary(own), "quiet"), *map(_unanchored, outline(own, about.of(row.name), cards=cards))]
        blocks.append(Section(row.name, detail, row.anchor, "criterion"))
    return blocks


def _unanchored(block: Block) -> Block:
    """Every criterion's sections have the same anchors, and a document may hold each but once."""
    if isinstance(block, Section):
        return block._replace(anchor="", blocks=list(map(_unanchored, block.blocks)))
    return block
