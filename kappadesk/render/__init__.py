"""A Report in each format.

`outline` turns it into blocks, once, and each writer only lays blocks out. Django is imported for HTML alone.
"""

from importlib import import_module
from typing import NamedTuple

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.render.about import About, Fact

__all__ = ["FORMATS", "About", "Fact", "render"]


class Format(NamedTuple):
    title: str
    file_name: str
    content_type: str


FORMATS = {
    "html": Format("HTML", "report.html", "text/html"),
    "markdown": Format("Markdown", "verdict.md", "text/markdown"),
    "json": Format("JSON", "report.json", "application/json"),
    "text": Format("Text", "report.txt", "text/plain"),
}


def render(report: Report | CriteriaReport, format: str, about: About, *, brief: bool = False) -> str:
    """The whole report, or only its lead, in one of FORMATS, with no control character but the line feed."""
    if format not in FORMATS:
        raise ValueError(f"The formats are {', '.join(FORMATS)}.")
    if brief and format not in ("text", "markdown"):
        raise Refusal("no_brief", _("Only text and Markdown have a brief form."))
    writer = import_module(f"{__name__}.{format}")
    return (writer.write_brief if brief else writer.write)(report, about)
