"""The table of criteria by judges, on which a report of several criteria opens."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kappadesk.analysis import verdict_wording
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.certification import ALARM
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import bracketed, clauses, listed, paragraph, quoted, titled
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Cell, Item, Items, Listing, Section, Text, Titles, number, numeric, table
from kappadesk.render.links import Links
from kappadesk.render.next_step import Action
from kappadesk.render.sections import glance, ruling
from kappadesk.render.sections.verdicts import FEW_JUDGES, counted_as, limits, ranked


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
        return next(iter(ranked(self.judges.values(), self.links.relied_on)), None)

    @property
    def counted(self) -> int:
        """The cases behind its best judge's verdict."""
        return best.ledger.counted if (best := self.best) else self.labelled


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
    """For a file."""
    return [*_simulated(rows), Text(tally(rows), "lead"), _grid(rows), *_retired(retired)]


def card(rows: Sequence[Standing], retired: Sequence[str]) -> list[Block]:
    """The same for a screen, in the tone of the criterion that is furthest behind."""
    verdicts = {best.verdict if (best := row.best) else "gated" for row in rows}
    worst = next(each for each in ("recalibrate", "gated", "trustworthy") if each in verdicts)
    why = Section("", [_grid(rows), *_retired(retired)])
    return [*_simulated(rows), Section(tally(rows), [why], kind="ruling", tone=figures.TONES[worst])]


def _simulated(rows: Sequence[Standing]) -> list[Block]:
    notice = Text(_("Some of these labels are simulated. They say nothing of any real model."), "wait")
    return [notice] if any(row.simulated for row in rows) else []


def _retired(names: Sequence[str]) -> list[Block]:
    text = _("Retired, and so left out: {names}.").format(names=quoted(names, len(names)))
    return [Text(text, "quiet")] if names else []


def tally(rows: Sequence[Standing]) -> str:
    counts = Counter(row.best and counted_as(row.best) for row in rows)
    trusted, failed, gated, none = (counts[each] for each in ("trustworthy", "recalibrate", "gated", None))
    if trusted == len(rows):
        return _("Every criterion has a judge that can be trusted.")
    if gated == len(rows):
        return _("No criterion can be judged yet.")
    parts = (
        (trusted, ngettext("{n} has a judge that can be trusted", "{n} have a judge that can be trusted", trusted)),
        (failed, ngettext("{n} needs a better judge", "{n} need a better judge", failed)),
        (counts[ALARM], ngettext("{n} has raised an alarm", "{n} have raised an alarm", counts[ALARM])),
        (gated, ngettext("{n} cannot be judged yet", "{n} cannot be judged yet", gated)),
        (none, ngettext("{n} has no judge", "{n} have no judge", none)),
    )
    verdicts = listed([words.format(n=count) for count, words in parts if count])
    return _("Of {n} criteria, {verdicts}.").format(n=len(rows), verdicts=verdicts)


def _grid(rows: Sequence[Standing]) -> Listing:
    """A column for each judge, or with many a row for each verdict."""
    names = _judges(rows)
    titles: Titles = [_("Criterion"), *numeric(_("Cases"))]
    caption = paragraph(verdict_wording.terms_explained(), _("Each verdict speaks for its own criterion alone."))
    if 0 < len(names) <= FEW_JUDGES:
        wide = ([*_head(row), *(_cell(row, name) for name in names)] for row in rows)
        return table([*titles, *names], wide, caption)._replace(stacked=True)
    long: Titles = [*titles, _("Judge"), _("Verdict")]
    lines = ((row, name) for row in rows for name in [each.name for each in ranked(row.judges.values())] or [""])
    return table(long, ([*_head(row), Cell(name), _cell(row, name)] for row, name in lines), caption)._replace(
        stacked=True
    )


def page(rows: Sequence[Standing], retired: Sequence[str], steps: Mapping[str, Action], first: str) -> list[Block]:
    """The verdicts in their table, the next step of the criterion that comes `first`, and each one's grounds."""
    behind, offered = next(row for row in rows if row.name == first), steps[first]
    tone = figures.TONES[best.verdict] if (best := behind.best) else "wait"
    why = [_grid(rows), *_retired(retired)]
    for_all = all(step == offered for step in steps.values()) and len({_advice(row) for row in rows}) == 1
    advice = titled("" if for_all else behind.name, _advice(behind))
    card = ruling.layout(tally(rows), tone, why, advice, offered)
    grounds = [_why(row, steps[row.name], offered) for row in rows]
    return [
        *_simulated(rows),
        card,
        Section(_("Why, and where each goes wrong"), [Items(grounds, "grounds")]),
    ]


def _advice(row: Standing) -> str:
    return (
        (ruling.advice(best, row.links) or best.grounds) if (best := row.best) else _("No judge has labelled it yet.")
    )


def _why(row: Standing, step: Action, offered: Action) -> Item:
    """It leads to its own next step, unless that is the one that the page has `offered`."""
    if best := row.best:
        text = titled(best.name, paragraph(best.grounds, best.provisos, glance.errors_in_words(best)))
    else:
        text = (
            _("No judge has labelled it yet.")
            if row.labelled
            else _("Neither people nor a judge have labelled it yet.")
        )
    return Item(text, row.name, href=row.links.to("report"), action=None if step == offered else step.link)


def _judges(rows: Sequence[Standing]) -> list[str]:
    return sorted({name for row in rows for name in row.judges})


def _head(row: Standing) -> list[Cell]:
    return [Cell(row.name, href=row.links.to("report") or f"#{row.anchor}"), number(row.counted)]


def _cell(row: Standing, name: str) -> Cell:
    if (judge := row.judges.get(name)) is None:
        return Cell(_("no verdict"), tone="plain")
    kappa = figures.no_information() if judge.human else ""
    if (human := judge.human) and not human.degenerate:
        write = figures.rounding(judge)
        kappa = f"κ {write(human.kappa)} {bracketed(human.ci95, write)}"
    faults = [judge.reasons[0].in_brief] if judge.verdict == "recalibrate" else []
    address = row.links.to_judge(name) or f"#{row.anchor}"
    return Cell(
        figures.verdict_of(judge),
        clauses(filter(None, [kappa, *faults, *limits(judge)])),
        address,
        figures.TONES[judge.verdict],
    )
