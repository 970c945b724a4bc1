"""The first ten seconds: each verdict, the gate behind it, and what else a reader must know."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from kappadesk.analysis import finding_wording
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.batch_figures import UNCHECKED
from kappadesk.analysis.certification import ALARM, UNCOUNTED
from kappadesk.analysis.report import JudgeReport, Note, Report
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
    Section,
    Text,
    Titles,
    columns,
    kappa_cell,
    number,
    numeric,
    table,
)
from kappadesk.render.links import Links
from kappadesk.render.next_step import next_step
from kappadesk.render.sections import batches, confident

# With more judges than this, a table is quicker to read than a sentence for each.
FEW_JUDGES = 4

Judged = TypeVar("Judged", bound=Assessment)


def title(about: About) -> str:
    return _("Kappadesk report: {title}").format(title=about.title)


def summary(report: Report) -> str:
    counts, judges = report.counts, len(report.judges)
    labelled = ngettext(
        "{seen:,} labelled by {annotators:,} annotator",
        "{seen:,} labelled by {annotators:,} annotators",
        counts.annotators,
    )
    scale = _("ordinal scale of {n}") if report.scale.ordinal else _("nominal scale of {n}")
    return " · ".join(
        (
            ngettext("{n:,} case", "{n:,} cases", counts.cases).format(n=counts.cases),
            labelled.format(seen=counts.seen, annotators=counts.annotators)
            if counts.seen
            else _("none labelled by people"),
            ngettext("{n:,} judge", "{n:,} judges", judges).format(n=judges),
            scale.format(n=len(report.scale.labels)),
        )
    )


def opening(report: Report, links: Links) -> list[Block]:
    blocks: list[Block] = [*rulings(report, links), *warnings(report, links)]
    if len(report.judges) == 1:
        blocks.append(gate(next(iter(report.judges.values())), links))
    return blocks


def rulings(report: Report, links: Links) -> list[Block]:
    """That labels are simulated comes before the verdicts; other warnings come after."""
    simulated = [Text(note.text, "wait") for note in report.notes if note.code == "simulated"]
    return [*simulated, *batches.narrowed_to(report, links), *verdicts(report, links)]


def warnings(report: Report, links: Links) -> list[Items]:
    notes = [note for note in report.notes if note.level == "warning" and note.code != "simulated"]
    return [Items([_warning(note, links) for note in notes], "notes")] if notes else []


def _warning(note: Note, links: Links) -> Item:
    about_people = links and note.code in ("careless_annotator", "humans_disagree", "scope_disputed")
    action = (_("See the annotators"), links.to("annotators")) if about_people else None
    return Item(note.text, mark=_("warning"), tone="wait", action=action)


def remarks(report: Report) -> list[Block]:
    """The notes that are no warnings. That there is no judge has been said in place of a verdict."""
    notes = [note for note in report.notes if note.level == "info" and note.code != "no_judge"]
    return [Items([Item(note.text) for note in notes], "remarks")] if notes else []


def verdicts(report: Report, links: Links) -> list[Block]:
    judges = ranked(report.judges.values())
    if not judges:
        text = _("No judge has labelled these cases, so there is no verdict yet. Run a judge, or add its labels.")
        action = (_("Add a judge"), links.to("judges")) if links else None
        return [Items([Item(text, mark=_("no verdict"), tone="plain", action=action)], "verdicts")]
    if len(judges) <= FEW_JUDGES:
        return [Items([verdict(judge, links, alone=len(judges) == 1) for judge in judges], "verdicts")]
    titles: Titles = (
        _("Judge"),
        _("Verdict"),
        *numeric(_("N"), _("κ with people")),
        _("Why"),
        *numeric(_("More labels"), _("Unchecked cases"), _("Trustworthy on its surest")),
    )
    return [Text(_tally(judges), "lead"), table(titles, (_verdict_row(judge, links) for judge in judges))]


def _tally(judges: list[JudgeReport]) -> str:
    tally = Counter(judge.verdict for judge in judges)
    trusted, failed, gated = tally["trustworthy"], tally["recalibrate"], tally["gated"]
    parts = (
        (trusted, ngettext("{n} can be trusted", "{n} can be trusted", trusted)),
        (not trusted, _("none can be trusted")),
        (failed, ngettext("{n} must be recalibrated", "{n} must be recalibrated", failed)),
        (gated, ngettext("{n} cannot be judged yet", "{n} cannot be judged yet", gated)),
    )
    verdicts = listed([words.format(n=count) for count, words in parts if count])
    return _("Of {n} judges, {verdicts}.").format(n=len(judges), verdicts=verdicts)


def ranked(judges: Iterable[Judged]) -> list[Judged]:
    """The best first: by verdict, then by κ."""
    order = ("trustworthy", "gated", "recalibrate")
    return sorted(
        judges,
        key=lambda judge: (order.index(judge.verdict), -judge.human.kappa if judge.human else 2),
    )


def verdict(judge: JudgeReport, links: Links, *, alone: bool) -> Item:
    step = next_step(judge, links) if links else None
    return Item(
        paragraph(
            judge.headline,
            judge.overlooked.text if judge.overlooked else "",
            confident.under_verdict(judge),
            "" if links else confident.command(judge),
        ),
        mark=confident.mark(judge),
        tone=figures.TONES[judge.verdict],
        href="" if alone else links.to_judge(judge.name),
        action=(step.words, step.address) if step else None,
        otherwise=confident.way_there(judge, links),
    )


def name_of(judge: JudgeReport) -> str:
    named = _("{name} (simulated)").format(name=judge.name)
    name = named if judge.simulated and "simulated" not in judge.name else judge.name
    return judge.only.title(name) if judge.only else name


def _limits(judge: JudgeReport) -> list[str]:
    answers, applies = _("on the cases that it answers"), _("only where the question applies")
    return [answers] * judge.answered_only + [applies] * ("not_applicable" in judge.excluded)


def _verdict_row(judge: JudgeReport, links: Links) -> list[Cell]:
    return [
        Cell(name_of(judge), href=links.to_judge(judge.name)),
        Cell(
            figures.verdict(judge.verdict),
            clauses(_limits(judge)) if judge.verdict == "trustworthy" else "",
            tone=figures.TONES[judge.verdict],
        ),
        number(judge.human.n if judge.human else 0),
        kappa_cell(judge.human) if judge.human else Cell(),
        Cell(clauses(_in_brief(reason.code) for reason in judge.reasons[:2])),
        Cell(_("about {n:,}").format(n=judge.labels_needed)) if judge.labels_needed else Cell(),
        number(judge.unchecked) if judge.unchecked else Cell(),
        confident.share_cell(judge, links),
    ]


def _in_brief(code: str) -> str:
    reasons = {
        "too_few_labels": _("too few labels"),
        "one_class": _("people used one label"),
        "kappa_low": _("κ too low"),
        "class_fails": _("a class fails"),
        "recall_low": _("a required recall is too low"),
        "recall_unproven": _("a required recall is unproven"),
        "typology_fails": _("a typology fails"),
        "passed_over": _("cases await a blind label"),
        "unresolved": _("too many cases unresolved"),
        "interval_wide": _("safe bound too low"),
        "judge_coverage": _("it left cases unlabelled"),
        "length_bias": _("swayed by length"),
        "position_bias": _("swayed by order"),
        "position_unprobed": _("order of answers not probed"),
        "stale": _("stale"),
        "rejected": _("rejected at sign-off"),
        ALARM: _("spot checks raised an alarm"),
        UNCOUNTED: _("spot checks do not count"),
        UNCHECKED: _("the batch is unchecked"),
    }
    return reasons.get(code) or finding_wording.title(code)


def gate(judge: JudgeReport, links: Links) -> Section:
    """The checklist with the ledger under it, and beside them each reason with its next step."""
    states = {
        "passed": (_("passed"), "good"),
        "failed": (_("failed"), "bad"),
        "not_reached": (_("not reached"), "plain"),
    }
    # A finding's detail is its whole reason, which stands beside the checklist.
    said = {reason.text for reason in judge.reasons}
    checks = [
        Item("" if each.detail in said else each.detail, each.title, *states[each.state]) for each in judge.checks
    ]
    checklist: list[Block] = [Items(checks, "checks")]
    if judge.ledger.text:
        in_part = set(judge.batches) != set(judge.rests_on)
        which = _("This counts only the batches that the verdict rests on.") if in_part else ""
        checklist.append(Text(paragraph(judge.ledger.text, which), "quiet"))
    # Where κ itself is too low, that its lower bound is too adds nothing to the checklist.
    implied = "interval_wide" if any(reason.code == "kappa_low" for reason in judge.reasons) else ""
    reasons: list[Block] = [
        Text(
            reason.text,
            action=batches.disagreements(judge, reason.values["batch"], links) if reason.code == ALARM else None,
        )
        for reason in judge.reasons
        if reason.code != implied
    ]
    reasons += batches.coverage(judge, links)
    if judge.scope:
        reasons.append(Text(judge.scope, "quiet" if reasons else ""))
    why = _("Why, and what to do") if judge.reasons else _("What the verdict covers")
    return columns(Section(_("The gate"), checklist), Section(why, reasons))
