"""What templates/reports/report/body.html needs, on a page or in a file."""

from typing import Any

from reports.core.report import Report
from reports.render.about import About
from reports.render.blocks import Section
from reports.render.links import Links
from reports.render.outline import NO_LINKS, outline
from reports.render.sections.verdicts import summary


def context(report: Report, about: About, links: Links = NO_LINKS) -> dict[str, Any]:
    blocks = outline(report, about, links)
    contents = [block for block in blocks if isinstance(block, Section) and block.anchor]
    return {"about": about, "summary": summary(report), "blocks": blocks, "contents": contents}
