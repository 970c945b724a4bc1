"""Under the verdict, side by side: how well the judges agree with people, and where one of them goes wrong."""

from collections.abc import Iterator, Sequence

from kappadesk.analysis import verdict_wording
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.report import JudgeReport, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import clauses, paragraph
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Cell, Heading, Item, Items, Listing, Row, Section, Text, estimate
from kappadesk.render.charts import Axis, Strip
from kappadesk.render.links import Links
from kappadesk.render.sections import confident, gate, matrices, verdicts

# So many judges fit beside a matrix. The others wait behind a link.
_JUDGES_SHOWN = 5


def section(report: Report, judge: JudgeReport, links: Links) -> Section:
    """For the page."""
    judges = verdicts.ranked(report.judges.values())
    left: list[Block] = []
    if judge.human or len(judges) > 1:
        left.append(_ranking(judges, judge, report.policy.min_kappa, links))
    if limits := [Item(text) for text in _limits(report, judge) if text]:
        left.append(Items(limits, "remarks"))
    title = _("The judges against people") if len(judges) > 1 else _("The judge against people")
    halves = (Section(title, left) if left else None, errors(judge, links))
    return Section("", [half for half in halves if half], kind="glance")


def errors(judge: JudgeReport, links: Links) -> Section | None:
    if judge.human is None:
        return None
    drawn = matrices.matrix(judge.human, "human", links.to_cells(judge.name, "human"))
    return Section(_("Where it goes wrong"), [Text(errors_in_words(judge)), *drawn])


def errors_in_words(judge: Assessment) -> str:
    if judge.human is None:
        return ""
    if (worst := next(iter(matrices.confusions(judge.human)), None)) is None:
        return _("It gave the same label as people on every case.")
    errors, overlooked = wording.percent(1 - judge.human.accuracy), judge.overlooked
    counts = judge.human.matrix
    if errors != wording.percent(1 - sum(row[place] for place, row in enumerate(counts)) / judge.human.n):
        errors = _("a weighted {share}").format(share=errors)
    if overlooked and (worst.column, worst.cases, worst.of) == (overlooked.label, overlooked.passed, overlooked.cases):
        # With two labels, the commonest error is often the very one that is stated next.
        return paragraph(_("It differs from people on {errors} of cases.").format(errors=errors), overlooked.text)
    differs = _(
        "It differs from people on {errors} of cases, most often by saying “{column}” where they say “{row}” "
        "({cases:,} of {of:,})."
    )
    return paragraph(differs.format(errors=errors, **worst._asdict()), overlooked.text if overlooked else "")


def _limits(report: Report, judge: JudgeReport) -> Iterator[str]:
    if judge.human and not judge.reasons:
        yield verdict_wording.mix(judge.human)
    yield gate.poor_on_truth(judge, report.policy.min_kappa)
    yield from (note.text for note in verdicts.caveats(report) if note.values.get("judge", judge.name) == judge.name)


def _ranking(judges: Sequence[JudgeReport], chosen: JudgeReport, threshold: float, links: Links) -> Listing:
    informative = [judge.human for judge in judges if judge.human and not judge.human.degenerate]
    axis = Axis.over((human.safe_lower for human in informative), threshold)
    rows = [_row(judge, judge is chosen, axis, links) for judge in judges]
    titles = [Heading(_("Judge")), Heading(_("Verdict")), Heading("κ", True)]
    if len(rows) <= _JUDGES_SHOWN + 1:
        return Listing(titles, rows, kind="ranking", axis=axis)
    more = _("All {n:,} judges").format(n=len(rows))
    return Listing(titles, rows, verdicts.tally(judges), "ranking", _JUDGES_SHOWN, more, axis)


def _row(judge: JudgeReport, chosen: bool, axis: Axis, links: Links) -> Row:
    """The chosen judge's verdict has just been given, and it leads nowhere."""
    name, verdict = Cell(verdicts.name_of(judge)), Cell()
    if not chosen:
        name = name._replace(href=links.to_judge(judge.name))
        limits = clauses([*verdicts.limits(judge), *confident.in_brief(judge)])
        verdict = Cell(figures.verdict_of(judge), limits, tone=figures.TONES[judge.verdict])
    if (human := judge.human) is None or human.degenerate:
        return Row([name, verdict, Cell(figures.no_information() if human else "")])
    kappa = estimate(human.kappa, human.ci95, figures.rounding(judge))
    return Row([name, verdict, kappa], Strip(axis, human.kappa, human.ci95, human.safe_lower))
