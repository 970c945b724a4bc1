"""Where a model would not take what its version asks for, and was sent the nearest thing."""

from typing import Any

from django.utils.translation import gettext as _

from calibration.models import Purpose, Version


def of(version: Version) -> dict[str, Any]:
    """The value that each refused field had instead, or None if it was left out."""
    each_run = version.runs.filter(purpose__in=(Purpose.LABEL, Purpose.SMOKE)).order_by("pk")
    return {field: value for run in each_run for field, value in run.changes.items()}


def sentences(version: Version) -> list[str]:
    """For those that make its stated parameters untrue."""
    changes, found = of(version), []
    if "temperature" in changes:
        found.append(_("The model takes no temperature, so it answered at its own."))
    if changes.get("reasoning_effort") or changes.get("thinking", True) is None:
        found.append(_("The model cannot stop thinking, so it thought although thinking is off."))
    if "response_format" in changes:
        found.append(_("The model takes no JSON mode while it thinks, so its replies were not held to JSON."))
    return found
