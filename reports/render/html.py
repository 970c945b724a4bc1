"""The report as one printable HTML file that loads nothing. It takes the page's templates, but needs no settings."""

from pathlib import Path

from django.template import Context, Engine

from reports.core.report import Report
from reports.render import page
from reports.render.about import About
from reports.render.controls import spelt_out

_ROOT = Path(__file__).resolve().parents[2]
# A wheel carries templates/ and static/ inside the main package; a checkout has them at its top.
_ASSETS = _ROOT / "kappadesk" if (_ROOT / "kappadesk" / "templates").is_dir() else _ROOT
_ENGINE = Engine(dirs=[str(_ASSETS / "templates")])


def write(report: Report, about: About) -> str:
    style = "\n".join((_ASSETS / "static" / name).read_text("utf-8") for name in ("app.css", "report.css"))
    context = Context(page.context(report, about) | {"style": style}, use_l10n=False, use_tz=False)
    return spelt_out(_ENGINE.get_template("reports/report/file.html").render(context))
