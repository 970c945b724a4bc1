"""The first ten seconds: each verdict, and what else a reader must know."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.budget import rounded
from kappadesk.analysis.certification import ALARM, alarm_stands
from kappadesk.analysis.report import JudgeReport, Note, Report
from kappadesk.analysis.verdict_wording import kappa_explained
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import clauses, listed, paragraph
from kappadesk.render import figures
from kappadesk.render.about import About
from kappadesk.render.blocks import (
    Block,
    Cell,
    Item,
    Items,
    Text,
    Titles,
    kappa_cell,
    number,
    numeric,
    table,
)
from kappadesk.render.links import Links
from kappadesk.render.sections import batches, confident

# With more judges than this, a table is quicker to read than a sentence for each.
FEW_JUDGES = 4

# The notes that bear on no verdict.
_ASIDES = ("same_family", "pairs_limited", "adjudicated", "truth_simulated")

Judged = TypeVar("Judged", bound=Assessment)


def title(about: About) -> str:
    return _("Kappadesk report: {title}").format(title=about.title)


def summary(report: Report) -> str:
    """It has no count of labelled cases: the one that matters stands beside each verdict."""
    cases, judges = report.counts.cases, len(report.judges)
    return " · ".join(
        (
            ngettext("{n:,} case", "{n:,} cases", cases).format(n=cases),
            ngettext("{n:,} judge", "{n:,} judges", judges).format(n=judges),
        )
    )


def notices(report: Report, links: Links) -> list[Block]:
    """That labels are simulated comes before the verdicts; other warnings come after."""
    simulated = [Text(note.text, "wait") for note in report.notes if note.code == "simulated"]
    return [*simulated, *batches.narrowed_to(report, links)]


def warnings(report: Report, links: Links) -> list[Items]:
    notes = [note for note in report.notes if note.level == "warning" and note.code != "simulated"]
    return [Items([_warning(note, links) for note in notes], "notes")] if notes else []


def _warning(note: Note, links: Links) -> Item:
    about_people = links and note.code in ("careless_annotator", "humans_disagree", "scope_disputed")
    action = (_("See the annotators"), links.to("annotators")) if about_people else None
    return Item(note.text, mark=_("warning"), tone="wait", action=action)


def caveats(report: Report) -> list[Note]:
    """The notes that are no warnings, yet limit a verdict. That there is no judge is said in place of one."""
    return [note for note in report.notes if note.level == "info" and note.code not in (*_ASIDES, "no_judge")]


def caveats_listed(report: Report) -> Items | None:
    return Items([Item(note.text) for note in notes], "remarks") if (notes := caveats(report)) else None


def asides(report: Report) -> list[Block]:
    notes = [note for note in report.notes if note.code in _ASIDES]
    return [Items([Item(note.text) for note in notes], "remarks")] if notes else []


def verdicts(report: Report, links: Links) -> list[Block]:
    judges = ranked(report.judges.values())
    if not judges:
        text = _("No judge has labelled these cases, so there is no verdict yet. Run a judge, or add its labels.")
        action = (_("Add a judge"), links.to("judges")) if links else None
        return [Items([Item(text, mark=_("no verdict"), tone="plain", action=action)], "verdicts")]
    if len(judges) <= FEW_JUDGES:
        return [Items([verdict(judge) for judge in judges], "verdicts")]
    titles: Titles = (
        _("Judge"),
        _("Verdict"),
        _("Why"),
        *numeric(_("Cases"), _("κ with people"), _("More labels"), _("Trustworthy on its surest")),
    )
    return [Text(tally(judges), "lead"), table(titles, map(_verdict_row, judges))]


def kappa_key(report: Report) -> list[Block]:
    """For a file, under the verdicts, where κ first appears."""
    return [Text(kappa_explained(), "quiet")] if any(judge.human for judge in report.judges.values()) else []


def counted_as(judge: Assessment) -> str:
    """Its verdict, but a judge that an alarm gates has been judged already."""
    return ALARM if judge.verdict == "gated" and alarm_stands(judge) else judge.verdict


def tally(judges: Sequence[JudgeReport]) -> str:
    counts = Counter(map(counted_as, judges))
    trusted, failed, alarmed, gated = (counts[each] for each in ("trustworthy", "recalibrate", ALARM, "gated"))
    parts = (
        (trusted, ngettext("{n} can be trusted", "{n} can be trusted", trusted)),
        (not trusted, _("none can be trusted")),
        (failed, ngettext("{n} must be recalibrated", "{n} must be recalibrated", failed)),
        (alarmed, ngettext("{n} has raised an alarm", "{n} have raised an alarm", alarmed)),
        (gated, ngettext("{n} cannot be judged yet", "{n} cannot be judged yet", gated)),
    )
    verdicts = listed([words.format(n=count) for count, words in parts if count])
    return _("Of {n} judges, {verdicts}.").format(n=len(judges), verdicts=verdicts)


def ranked(judges: Iterable[Judged], relied_on: Collection[str] = ()) -> list[Judged]:
    """The best first: by verdict, then by κ. But those that people rely on lead, the most troubled first."""
    order = ("trustworthy", "gated", "recalibrate")

    def trouble(judge: Judged) -> tuple[bool, ...]:
        if judge.name not in relied_on:
            return ()
        return True, alarm_stands(judge), bool(judge.reasons), bool(judge.spot_check)

    best = sorted(judges, key=lambda judge: (order.index(judge.verdict), -judge.human.kappa if judge.human else 2))
    return sorted(best, key=trouble, reverse=True)


def verdict(judge: JudgeReport) -> Item:
    """For a file."""
    text = paragraph(judge.headline, confident.under_verdict(judge), confident.condition(judge))
    return Item(text, mark=confident.mark(judge), tone=figures.TONES[judge.verdict])


def name_of(judge: JudgeReport) -> str:
    named = _("{name} (simulated)").format(name=judge.name)
    name = named if judge.simulated and "simulated" not in judge.name else judge.name
    return judge.only.title(name) if judge.only else name


def limits(judge: Assessment) -> list[str]:
    """What a verdict of trustworthy does not speak for, so that a table promises no more than the headline."""
    each = (
        (judge.unproven, _("not every label covered")),
        (judge.answered_only, _("only where it answers")),
        (judge.excluded.get("not_applicable"), _("only where the question applies")),
        (judge.refuting, _("fails on some batches")),
        (judge.unchecked, ngettext("{n:,} case unchecked", "{n:,} cases unchecked", judge.unchecked)),
    )
    return [words.format(n=judge.unchecked) for holds, words in each if holds and judge.verdict == "trustworthy"]


def _verdict_row(judge: JudgeReport) -> list[Cell]:
    more = judge.labels_advised
    return [
        Cell(name_of(judge)),
        Cell(figures.verdict_word(judge.verdict), clauses(limits(judge)), tone=figures.TONES[judge.verdict]),
        Cell(clauses(reason.in_brief for reason in judge.reasons[:2])),
        number(judge.human.n if judge.human else 0),
        kappa_cell(judge.human, figures.rounding(judge)) if judge.human else Cell(),
        Cell(_("about {n:,}").format(n=rounded(more))) if more else Cell(),
        confident.share_cell(judge),
    ]
