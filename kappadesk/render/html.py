"""The report as one printable HTML file that loads nothing. It takes the page's templates, but needs no settings."""

from django.template import Context, Engine

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.text import visible
from kappadesk.location import SITE
from kappadesk.render import page
from kappadesk.render.about import About

_ENGINE = Engine(dirs=[str(SITE / "templates")])


def style() -> str:
    return "\n".join((SITE / "static" / name).read_text("utf-8") for name in ("app.css", "report.css"))


def write(report: Report | CriteriaReport, about: About) -> str:
    context = Context(page.context(report, about) | {"style": style()}, use_l10n=False, use_tz=False)
    return visible(_ENGINE.get_template("kappadesk/render/file.html").render(context))
