"""The report as JSON, laid out so that a matrix or an interval stays on one line."""

import json
from typing import Any

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.domain.text import visible
from kappadesk.render.about import About

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def write(report: Report | CriteriaReport, about: About) -> str:
    """It has no title, so the same labels give the same bytes whatever their files are called."""
    return visible(_laid_out(value_of(report, about), "\n")) + "\n"


def value_of(report: Report | CriteriaReport, about: About) -> dict[str, Any]:
    if isinstance(report, CriteriaReport):
        return {"criteria": {name: value_of(own, about.of(name)) for name, own in report.criteria.items()}}
    record = [{"name": name, "text": text} for name, text, *_ in about.facts]
    return report.to_dict() | ({"record": record} if record else {})


def _laid_out(value: Any, margin: str) -> str:
    """One member a line where a value holds objects; else all on one line."""
    inner = margin + "  "
    if isinstance(value, dict) and dict in map(type, value.values()):
        members = (f"{inner}{_encode(name)}: {_laid_out(member, inner)}" for name, member in value.items())
        return "{" + ",".join(members) + margin + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[" + ",".join(inner + _laid_out(member, inner) for member in value) + margin + "]"
    return _encode(value)
