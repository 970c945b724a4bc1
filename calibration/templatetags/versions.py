from typing import Any

from django import template

from calibration import states
from calibration.models import Version, VersionState
from calibration.reading_rules import Rule

register = template.Library()


@register.filter
def rule_in_words(reading: dict[str, Any]) -> list[tuple[str, str]]:
    return list(Rule(**reading).in_words().items())


@register.inclusion_tag("calibration/judges/draft.html", takes_context=True)
def unless_in_force(context: template.Context, version: Version) -> dict[str, Any]:
    """Say that no report speaks of this version, and offer to put it in force."""
    shown = version.state != VersionState.IN_FORCE and not version.judge.retired
    about = {"why": states.why_draft(version), "rival": states.current(version.judge)} if shown else {}
    return {"shown": shown, "version": version, "project": context["project"], "member": context["member"]} | about
