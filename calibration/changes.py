"""Where a model would not take what its version asks for, and was sent the nearest thing."""

from typing import Any

from django.utils.translation import gettext as _

from calibration.models import IMPORTED, Purpose, Version
from calibration.providers import PROVIDERS
from calibration.providers.provider import Parameters


def of(version: Version) -> dict[str, Any]:
    """The value that each field had instead, or None if it was left out."""
    never_sent = not PROVIDERS[version.provider].takes_temperature(Parameters(**version.parameters))
    refused = {field: value for each in _of_each_run(version) for field, value in each.items()}
    return refused | ({"temperature": None} if never_sent else {})


def sentences(version: Version) -> list[str]:
    """For those that make its stated parameters untrue."""
    return in_words(by_run(version))


def by_run(version: Version) -> list[dict[str, Any]]:
    """What its runs were sent instead, each set of changes once."""
    each_run = _of_each_run(version)
    return [each for place, each in enumerate(each_run) if each not in each_run[:place]]


def in_words(changes: list[dict[str, Any]]) -> list[str]:
    each_run = list(map(_in_words, changes))
    found = list(dict.fromkeys(sentence for each in each_run for sentence in each))
    if any(each != each_run[0] for each in each_run):
        found.append(_("That is true of only some of its runs, so its labels were not all asked for alike."))
    return found


def _of_each_run(version: Version) -> list[dict[str, Any]]:
    """The runs behind its labels or, until there is one, its smoke tests."""
    if version.provider == IMPORTED:
        return []
    answered = version.runs.filter(purpose__in=(Purpose.LABEL, Purpose.SMOKE), labelled__gt=0).order_by("pk")
    each_run = list(answered.values_list("purpose", "changes"))
    return [each for purpose, each in each_run if purpose == Purpose.LABEL] or [each for _purpose, each in each_run]


def _in_words(changes: dict[str, Any]) -> list[str]:
    found = []
    if "temperature" in changes:
        found.append(_("The model takes no temperature, so it answered at its own."))
    if changes.get("reasoning_effort") or changes.get("thinking", True) is None:
        found.append(_("The model cannot stop thinking, so it thought although thinking is off."))
    if "response_format" in changes:
        found.append(_("The model takes no JSON mode while it thinks, so its replies were not held to JSON."))
    if changes.keys() & {"max_tokens", "max_completion_tokens"}:
        found.append(_("The server refused the token limit, so none was sent."))
    return found
