"""A Report in each format.

`outline` turns it into blocks, once, and each writer only lays blocks out. Django is imported for HTML alone.
"""

from importlib import import_module
from typing import NamedTuple

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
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


def render(report: Report | CriteriaReport, format: str, about: About) -> str:
    """The whole report in one of FORMATS, with no control character but the line feed."""
    if format not in FORMATS:
        raise ValueError(f"The formats are {', '.join(FORMATS)}.")
    return import_module(f"{__name__}.{format}").write(report, about)
