"""The first page: where the report stands today, on what conditions, and what it found."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.audit import decision_wording, decisions, frozen
from kappadesk.domain.wording import paragraph
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Item, Items, Section, Text
from kappadesk.render.outline import NO_LINKS
from kappadesk.render.sections import brief, comparison, criteria, verdicts
from reports.document.source import Part, facts
from reports.signoff.today import Today
from reports.verdicts import record_wording


def section(state: Today, parts: Sequence[Part]) -> Section:
    blocks: list[Block] = [Items([Item(_meaning(state), mark=state.title, tone=state.tone)], "verdicts")]
    if any(part.report.simulated for part in parts):
        blocks.append(Text(_("Some of these labels are simulated. They say nothing of any real model."), "wait"))
    signatures = [
        Text(decision_wording.in_full(each))
        for each in state.decision.signatures
        if decisions.choice(each) != decisions.CONDITIONAL
    ]
    conditions = [
        Item(each["note"], decision_wording.signed_by(each), _("Conditions"), "wait")
        for each in state.decision.conditions
    ]
    if conditions:
        blocks.append(Items(conditions, "verdicts"))
    blocks += signatures
    for report in parts[0].entries.get("earlier_reports", ()):
        blocks += [Text(text, "wait") for text in decision_wording.earlier(report)]
    key = _(
        "A judge is trustworthy when it passes every check against people’s labels. Recalibrate means that it fails "
        "one and must be improved. Gated means that the evidence does not allow a verdict yet."
    )
    found = Section(_("The verdict when the report was frozen"), [*_verdicts(parts), Text(key, "quiet")])
    return Section(_("Decision"), [*blocks, found], "decision")


def _meaning(state: Today) -> str:
    """Lapses first, then what may be relied on."""
    lines = [
        paragraph(_("Do not rely on {judge}.").format(judge=claim.title), claim.lapse.text)
        for claim in state.claims
        if claim.lapse
    ]
    if state.decision.conditions:
        term = _("On the conditions below, it certifies {judge}, until {date}, unless it goes stale sooner.")
    else:
        term = _("It certifies {judge}, until {date}, unless it goes stale sooner.")
    lines += [term.format(judge=claim.title, date=claim.verdict.valid_until.date()) for claim in state.certified]
    if state.decision.rejections:
        lines.insert(0, _("A signer rejected this report, so it certifies nothing."))
    elif not state.claims:
        lines.append(_("It finds no judge trustworthy, so a signature records the review and certifies nothing."))
    elif not state.decision.approves and state.lapsed != state.claims:
        waiting = _("It certifies nothing until it is approved.")
        lines.append(paragraph(waiting, decision_wording.requirement(state.decision.required)))
    return "\n".join(lines)


def _verdicts(parts: Sequence[Part]) -> Iterator[Block]:
    if any(part.today for part in parts):
        yield Text(_changed(frozen.method_of(parts[0].entries)))
    if len(parts) > 1:
        rows = criteria.standings(CriteriaReport({part.name: part.report for part in parts}))
        yield from (
            block for block in criteria.opening(rows) if not (isinstance(block, Text) and block.style == "wait")
        )
    for part in parts:
        yield Section(part.title, list(_of_criterion(part)))


def _of_criterion(part: Part) -> Iterator[Block]:
    report = part.report
    yield from (
        verdicts.verdicts(report, NO_LINKS) if report.judges else [Text(_("It had no judge, so there is no verdict."))]
    )
    yield from brief.key_figures(report)
    yield from brief.overlooked(report)
    if late := [each for each in part.entries["record"] if each.get("action") == "policy_changed"]:
        yield facts(*((fact.name, fact.text) for fact in record_wording.facts(late)))
    if report.comparison:
        yield comparison.conclusion(report.comparison)
    if today := part.today:
        lines = [(figures.verdict_of(judge), judge.headline) for judge in verdicts.ranked(today.judges.values())]
        if report.comparison:
            lines.append(
                (_("Two systems"), today.comparison.text if today.comparison else _("It cannot make this comparison."))
            )
        yield from (Text(_("By today’s method, on the same labels:"), "caption"), facts(*lines))


def _changed(method: int) -> str:
    if method < frozen.METHOD:
        return _(
            "This report was made by method {method}, and today’s is method {today}. Its figures, verdicts and "
            "sentences are given as they were frozen."
        ).format(method=method, today=frozen.METHOD)
    return _(
        "This software no longer gives the very digits that were frozen. The report’s figures, verdicts and sentences "
        "are given as they were then."
    )
