"""What templates/kappadesk/render/body.html needs, on a page or in a file."""

from typing import Any

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.render.about import About
from kappadesk.render.links import Links
from kappadesk.render.outline import NO_LINKS, outline, summary
from kappadesk.render.sections.verdicts import title


def context(report: Report | CriteriaReport, about: About, links: Links = NO_LINKS) -> dict[str, Any]:
    return {
        "about": about,
        "title": title(about),
        "summary": summary(report),
        "blocks": outline(report, about, links, cards=True),
        "words": words(),
    }


def words() -> dict[str, str]:
    """The templates' own words. Django's tags for translation need settings, and a file is written without any."""
    return {
        # Translators: the code of your language, for HTML's `lang`.
        "language": _("en"),
        "contents": _("Contents"),
        "verdicts": _("Verdicts"),
        "matrix": _("Confusion matrix"),
        "interval": _("95% interval"),
        "policy": _("policy"),
        "ceiling": _("people with each other, α"),
        "safe_bound": _("cautious reading"),
        "level_line": _("The level line is the policy’s."),
    }
