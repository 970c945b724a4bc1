"""What the document holds, in order. Both formats are written from this."""

from typing import TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.render import paper
from kappadesk.render.blocks import Block, Cell, Item, Items, Listing, Section
from reports.document import assurance, decision, evidence, source, subject
from reports.models import FrozenReport
from reports.signoff.today import today

Toned = TypeVar("Toned", Cell, Item)


def write(report: FrozenReport, format: str) -> bytes:
    """In one of `paper.FORMATS` and the active language. It shows no case's label, so it costs nobody's blindness."""
    return paper.write(outline(report), format)


def outline(report: FrozenReport) -> paper.Paper:
    parts, state = source.parts_of(report), today(report)
    sections = [
        decision.section(state, parts),
        subject.purpose(parts),
        subject.population(parts),
        subject.judges(parts),
        subject.rubrics(parts),
        evidence.gathering(parts),
        evidence.findings(state, parts),
        evidence.limits(parts),
        assurance.signers(state),
        assurance.verifying(report, parts),
        assurance.record(parts),
        assurance.terms(),
    ]
    if state.tone != "good" or any(part.disputed for part in parts):
        sections = [section._replace(blocks=list(map(_without_green, section.blocks))) for section in sections]
    names = {"number": report.number, "frozen": report.created.date(), "now": f"{timezone.now():%Y-%m-%d %H:%M}"}
    return paper.Paper(
        _("Validation of an LLM judge"),
        parts[0].entries["project"],
        _("Report {number}, frozen on {frozen}. This document gives its state at {now} UTC.").format(**names),
        paper.numbered(sections),
        _("Report {number} · {state} · {now} UTC · {digest}").format(
            state=state.title, digest=report.digest[:12], **names
        ),
    )


def _without_green(block: Block) -> Block:
    """On no page may a decision that does not hold today look like one that does."""
    match block:
        case Section():
            return block._replace(blocks=list(map(_without_green, block.blocks)))
        case Items():
            return block._replace(items=[_greyed(item) for item in block.items])
        case Listing():
            return block._replace(
                rows=[row._replace(cells=[_greyed(cell) for cell in row.cells]) for row in block.rows]
            )
    return block


def _greyed(toned: Toned) -> Toned:
    return toned._replace(tone="neutral") if toned.tone == "good" else toned
