"""The table of criteria by judges, on which a report of several criteria opens."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import bracketed, clauses, decimal, listed, quoted
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Cell, Item, Items, Listing, Text, Titles, number, numeric, table
from kappadesk.render.links import Links
from kappadesk.render.next_step import next_step
from kappadesk.render.sections.verdicts import FEW_JUDGES, ranked


class Standing(NamedTuple):
    """One criterion's row."""

    name: str
    # How many cases people have labelled on it.
    labelled: int
    judges: Mapping[str, Assessment]
    simulated: bool
    # Where its detail is: behind these links on a page, at this anchor in a file.
    links: Links = Links()
    anchor: str = ""

    @property
    def best(self) -> Assessment | None:
        return next(iter(ranked(self.judges.values())), None)


def standings(report: CriteriaReport) -> list[Standing]:
    return [
        Standing(name, own.counts.seen, own.judges, own.simulated, anchor=f"criterion-{place}")
        for place, (name, own) in enumerate(report.criteria.items(), 1)
    ]


def summary(rows: Sequence[Standing], cases: int) -> str:
    judges = len(_judges(rows))
    return " · ".join(
        (
            ngettext("{n:,} case", "{n:,} cases", cases).format(n=cases),
            ngettext("{n:,} criterion", "{n:,} criteria", len(rows)).format(n=len(rows)),
            ngettext("{n:,} judge", "{n:,} judges", judges).format(n=judges),
        )
    )


def opening(rows: Sequence[Standing], retired: Sequence[str] = ()) -> list[Block]:
    caption = _("κ is with people, with its 95% interval. Each verdict speaks for its own criterion alone.")
    blocks: list[Block] = [Text(tally(rows), "lead"), grid(rows)._replace(caption=caption)]
    if retired:
        blocks.append(
            Text(_("Retired, and so left out: {names}.").format(names=quoted(retired, len(retired))), "quiet")
        )
    if any(row.simulated for row in rows):
        blocks.insert(0, Text(_("Some of these labels are simulated. They say nothing of any real model."), "wait"))
    return blocks


def tally(rows: Sequence[Standing]) -> str:
    counts = Counter(row.best and row.best.verdict for row in rows)
    trusted, failed, gated, none = (counts[each] for each in ("trustworthy", "recalibrate", "gated", None))
    if trusted == len(rows):
        return _("Every criterion has a judge that can be trusted.")
    parts = (
        (trusted, ngettext("{n} has a judge that can be trusted", "{n} have a judge that can be trusted", trusted)),
        (failed, ngettext("{n} needs a better judge", "{n} need a better judge", failed)),
        (gated, ngettext("{n} cannot be judged yet", "{n} cannot be judged yet", gated)),
        (none, ngettext("{n} has no judge", "{n} have no judge", none)),
    )
    verdicts = listed([words.format(n=count) for count, words in parts if count])
    return _("Of {n} criteria, {verdicts}.").format(n=len(rows), verdicts=verdicts)


def grid(rows: Sequence[Standing]) -> Listing:
    """A column for each judge, or with many a row for each verdict."""
    names = _judges(rows)
    titles: Titles = [_("Criterion"), *numeric(_("Labelled"))]
    if len(names) <= FEW_JUDGES:
        wide: Titles = [*titles, *names, _("Lacks")]
        return table(wide, ([*_head(row), *(_cell(row, name) for name in names), _lacks(row)] for row in rows))
    long: Titles = [*titles, _("Judge"), _("Verdict"), _("Lacks")]
    lines = ((row, name) for row in rows for name in [each.name for each in ranked(row.judges.values())] or [""])
    return table(long, ([*_head(row), Cell(name), _cell(row, name), _lacks(row)] for row, name in lines))


def steps(rows: Sequence[Standing]) -> Items:
    """For the page: where each criterion's best judge stands, and what to do about it."""
    items = []
    for row in rows:
        if best := row.best:
            text, mark, tone = best.headline, figures.verdict(best.verdict), figures.TONES[best.verdict]
            action = next_step(best, row.links)[1:]
        else:
            text, mark, tone = _("No judge has labelled it yet."), _("no verdict"), "plain"
            action = _("Add a judge"), row.links.to("judges")
            if not row.labelled:
                text = _("Neither people nor a judge have labelled it yet.")
        items.append(Item(text, row.name, mark, tone, row.links.to("report"), action=action))
    return Items(items, "verdicts")


def _judges(rows: Sequence[Standing]) -> list[str]:
    return sorted({name for row in rows for name in row.judges})


def _head(row: Standing) -> list[Cell]:
    return [Cell(row.name, href=row.links.to("report") or f"#{row.anchor}"), number(row.labelled)]


def _cell(row: Standing, name: str) -> Cell:
    if (judge := row.judges.get(name)) is None:
        return Cell()
    kappa = ""
    if human := judge.human:
        kappa = figures.no_information() if human.degenerate else f"κ {decimal(human.kappa)} {bracketed(human.ci95)}"
    address = row.links.to_judge(name) or f"#{row.anchor}"
    return Cell(
        figures.verdict(judge.verdict), clauses([kappa, *_limits(judge)]), address, figures.TONES[judge.verdict]
    )


def _limits(judge: Assessment) -> list[str]:
    """What a verdict of trustworthy does not speak for, so that the table promises no more than the headline."""
    outside = judge.excluded.get("not_applicable", 0)
    limits = (
        (judge.unproven, _("not every class covered")),
        (judge.answered_only, _("only where it answers")),
        (outside, _("only where the question applies")),
        (judge.refuting, _("fails on some batches")),
        (judge.unchecked, ngettext("{n:,} case unchecked", "{n:,} cases unchecked", judge.unchecked)),
    )
    return [words.format(n=judge.unchecked) for holds, words in limits if holds and judge.verdict == "trustworthy"]


def _lacks(row: Standing) -> Cell:
    if row.judges:
        return Cell() if row.labelled else Cell(_("human labels"), tone="wait")
    return Cell(_("a judge") if row.labelled else _("a judge and human labels"), tone="wait")
