"""A report or a paper as one HTML file that loads nothing. It takes the page's templates, but needs no settings."""

from typing import Any

from django.template import Context, Engine

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.text import one_line, visible
from kappadesk.location import SITE
from kappadesk.render import page
from kappadesk.render.about import About
from kappadesk.render.paper import Paper

_ENGINE = Engine(dirs=[str(SITE / "templates")])


def write(report: Report | CriteriaReport, about: About) -> str:
    return _file("file", page.context(report, about))


def write_paper(paper: Paper) -> bytes:
    # As CSS escapes, so that no name can end the string or the style sheet.
    footer = "".join(f"\\{ord(character):06x}" for character in one_line(paper.footer))
    return _file("paper", {"paper": paper, "footer": footer, "words": page.words()}, "paper.css").encode()


def _file(template: str, values: dict[str, Any], *more_styles: str) -> str:
    style = "\n".join((SITE / "static" / name).read_text("utf-8") for name in ("app.css", "report.css", *more_styles))
    context = Context(values | {"style": style}, use_l10n=False, use_tz=False)
    return visible(_ENGINE.get_template(f"kappadesk/render/{template}.html").render(context))
