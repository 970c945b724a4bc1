"""The head of the report's page: can this judge be trusted, why, and what to do next."""

from collections.abc import Iterator

from kappadesk.analysis import verdict_wording
from kappadesk.analysis.assessment import Assessment, Reason
from kappadesk.analysis.report import JudgeReport
from kappadesk.analysis.verdict import PASSES_AGAIN
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import clauses, paragraph
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Section, Text
from kappadesk.render.links import Links, Returned
from kappadesk.render.next_step import Action, next_step, part_to_use, to_mend
from kappadesk.render.sections import batches, confident, gate


def card(judge: JudgeReport, links: Links) -> Section:
    """All that weighs against the verdict or limits it is in plain view."""
    step, deciding = next_step(judge, links), judge.reasons[0] if judge.reasons else None
    cause = _why_returned(links.returned()) if judge.missing == "returned" else ""
    why: list[Block] = [
        Text(paragraph(cause, judge.grounds, judge.provisos), action=gate.evidence(judge, deciding, links)),
        *_also(judge, links),
        *batches.coverage(judge, links, ask=not _spot_checks_come_next(judge, links)),
    ]
    if part := confident.under_verdict(judge):
        why.append(Text(part, action=confident.way_there(judge, links)))
    if judge.human:
        why.append(Text(verdict_wording.terms_explained(), "quiet"))
    if count := _count(judge):
        why.append(count)
    return layout(judge.opening, figures.TONES[judge.verdict], why, advice(judge, links), step)


def past_card(judge: JudgeReport) -> Section:
    """For a frozen report's page and a file, which have no next step, and give every judge's reasons further down."""
    grounds = judge.headline.removeprefix(judge.opening).strip()
    why = Section("", [Text(paragraph(grounds, confident.under_verdict(judge)))])
    return Section(judge.opening, [why], kind="ruling", tone=figures.TONES[judge.verdict])


def layout(title: str, tone: str, why: list[Block], what_next: str, step: Action) -> Section:
    onward = Section(_("Next step"), [Text(paragraph(step.detour, what_next), action=step.link, kind="button")])
    return Section(title, [Section("", why), onward], "judge", "ruling", tone=tone)


def advice(judge: Assessment, links: Links) -> str:
    """What to do next, in words. Empty where the verdict's grounds end by saying so."""
    if judge.reasons and (waiting := links.awaiting(judge.name)) and waiting.part:
        frozen = _("Its confident part is frozen in report {number}, which awaits a signature.")
        return frozen.format(number=waiting.number)
    if part := part_to_use(judge, links):
        if part.today.reasons:
            return _("Its confident part passes today, but needs a new signed report.")
        in_force = _("Its confident part, signed in report {number}, is in force. People label the other cases.")
        signed = _("Its confident part is signed in report {number}. Put it in force, and people label only the rest.")
        return (in_force if part.in_force else signed).format(number=part.number)
    if judge.reasons and (deciding := to_mend(judge)).values.get("step") != PASSES_AGAIN:
        return paragraph(deciding.advice or judge.reasons[0].advice, _way_to_returned(deciding, links))
    if judge.spot_check and _spot_checks_come_next(judge, links):
        return judge.spot_check.text
    if judge.name in links.signed:
        return _("It is signed off. Spot-check new cases as they arrive.")
    if waiting := links.awaiting(judge.name):
        return _("The verdict is frozen in report {number}, which awaits a signature.").format(number=waiting.number)
    if judge.answered_only:
        return ""
    return _("To put the verdict on record, freeze the report and have it signed.")


def _why_returned(returned: Returned) -> str:
    return {
        "sent_back": _("The rubric’s meaning has changed."),
        "set_aside": _("Someone’s labels were set aside."),
        "withdrawn": _("Labels were withdrawn."),
    }.get(returned.cause, "")


def _way_to_returned(deciding: Reason, links: Links) -> str:
    if deciding.missing != "returned" or links.returned().reach <= deciding.values["causes"]["returned"]:
        return ""
    sentence = _("The desk serves them among other cases. Reaching them all takes about {n:,} labels.")
    return sentence.format(n=links.returned().reach)


def _also(judge: JudgeReport, links: Links) -> list[Block]:
    """Several further reasons are named in a line, which opens into them."""
    texts: list[Block] = list(_further_reasons(judge, links))
    if len(texts) < 2:
        return texts
    named = clauses(dict.fromkeys(reason.in_brief for reason in gate.reasons(judge)[1:]))
    return [Section(_("Also: {reasons}.").format(reasons=named), texts, kind="fold")]


def _further_reasons(judge: JudgeReport, links: Links) -> Iterator[Text]:
    """Each with its advice, unless that has been given."""
    given = advice(judge, links)
    for reason in gate.reasons(judge)[1:]:
        yield Text(reason.ground if reason.advice in given else reason.text, action=gate.evidence(judge, reason, links))
        given += reason.advice


def _spot_checks_come_next(judge: Assessment, links: Links) -> bool:
    return not judge.reasons and judge.spot_check is not None and judge.spot_check.batch != links.filling


def _count(judge: JudgeReport) -> Section | None:
    """The one count of the cases behind the verdict. It opens into those that were left out."""
    ledger = judge.ledger
    if not (ledger.drawn or judge.excluded):
        return None
    lost = ledger.drawn - ledger.counted
    uncounted = ngettext("{n:,} more does not count.", "{n:,} more do not count.", lost).format(n=lost)
    title = paragraph(verdict_wording.based_on(ledger.counted), uncounted if lost else "")
    return Section(title, gate.account(judge), kind="fold")
