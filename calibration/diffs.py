"""What changed from one version to another."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from calibration.models import Version
from calibration.providers import PROVIDERS
from calibration.providers.provider import Parameters
from calibration.reading_rules import Rule
from labeling import differences


class Diff(NamedTuple):
    # Each is a setting's name, its old value and its new one.
    settings: list[tuple[str, str, str]]
    # Empty if the prompts are the same.
    prompt: list[differences.Piece]


def settings_of(version: Version) -> dict[str, str]:
    """A version's settings in words. Its examples are only counted, because they hold labels."""
    given = version.parameters
    settings = {_("Provider"): version.provider, _("Model"): version.model}
    if given:
        ignored = not PROVIDERS[version.provider].takes_temperature(Parameters(**given))
        settings |= {
            _("Thinking"): _("on") if given["thinking"] else _("off"),
            _("Temperature"): _("ignored while thinking") if ignored else f"{given['temperature']:g}",
            _("Token limit"): f"{given['max_tokens']:,}",
            _("JSON enforced"): _("yes") if given["structured"] else _("no"),
            _("Effort of thinking"): given.get("effort", ""),
            _("Token probabilities"): _("asked for") if given.get("probabilities") else "",
            _("Further fields"): given.get("extra", ""),
            _("Worked examples"): str(len(version.examples)),
        }
    if given and PROVIDERS[version.provider].routes:
        settings[_("Host")] = given["host"] or _("the first that answers")
        settings[_("Data collection")] = _("allowed") if given["data_collection"] else _("denied")
    if version.reading:
        del settings[_("Worked examples")]
        settings |= Rule(**version.reading).in_words()
    settings |= {
        _("Fields"): ", ".join(version.fields),
        _("Labels"): ", ".join(version.offered),
        _("Rubric"): _("version {number}").format(number=version.rubric.number) if version.rubric else "",
    }
    return {name: value for name, value in settings.items() if value}


def between(old: Version, new: Version) -> Diff:
    before, after = settings_of(old), settings_of(new)
    if old.examples != new.examples and len(old.examples) == len(new.examples):
        after[_("Worked examples")] = _("{count}, not the same ones").format(count=len(new.examples))
    changes = [(name, before.get(name, _("none")), after.get(name, _("none"))) for name in after | before]
    pieces = differences.between(_wording(old), _wording(new))
    return Diff([change for change in changes if change[1] != change[2]], pieces)


def _wording(version: Version) -> str:
    return f"{version.system}\n\n{version.prompt}" if version.system else version.prompt
