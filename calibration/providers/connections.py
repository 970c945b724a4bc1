"""The connections that this process knows: one for each profile, and those that the operator names."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from calibration.providers.anthropic import Anthropic
from calibration.providers.dashscope import DashScope
from calibration.providers.deepseek import DeepSeek
from calibration.providers.endpoint import Endpoint
from calibration.providers.function import FUNCTION, Function
from calibration.providers.gemini import Gemini
from calibration.providers.local import Local
from calibration.providers.openai import Azure, OpenAI
from calibration.providers.openrouter import OpenRouter
from calibration.providers.provider import Provider
from calibration.providers.rules import Rules
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

VARIABLE = "KAPPADESK_CONNECTIONS"
PROFILES = {
    each.profile: each for each in (DeepSeek, OpenRouter, OpenAI, Azure, Anthropic, Gemini, DashScope, Local, Endpoint)
}
_BUILT_IN = {each.profile: each() for each in (*PROFILES.values(), Rules)}
# Versions that no connection runs have these in a connection's place.
_RESERVED = ("imported", FUNCTION)
_ENTRY = re.compile(r"([a-z][a-z0-9_]{0,49})=(.*)")


class Gone(Provider):
    """Stands for a connection that a version names and this process does not have."""

    profile = ""

    @property
    def url(self) -> str:
        return ""

    def check_environment(self) -> None:
        sentence = _(
            "There is no connection called “{name}” here. Add it to {variable} and start Kappadesk again, "
            "or make a new version on another connection."
        )
        raise Refusal("no_connection", sentence, name=self.name, variable=VARIABLE)


class Connections(Mapping[str, Provider]):
    """By name. A version outlives its connection, so looking up any other name gives a `Gone`, not an error."""

    def __getitem__(self, name: str) -> Provider:
        return configured().get(name) or (Function() if name == FUNCTION else Gone(name))

    def __contains__(self, name: object) -> bool:
        return name in configured()

    def __iter__(self) -> Iterator[str]:
        return iter(configured())

    def __len__(self) -> int:
        return len(configured())


def configured() -> dict[str, Provider]:
    """Raises Refusal if the variable is malformed."""
    return _parsed(os.environ.get(VARIABLE, ""))


@lru_cache(maxsize=1)
def _parsed(text: str) -> dict[str, Provider]:
    named: dict[str, Provider] = {}
    for place, entry in enumerate(re.sub(r"\s*=\s*", "=", text.lower()).replace(",", " ").split(), 1):
        parts = _ENTRY.fullmatch(entry)
        if not parts or parts[2] not in PROFILES:
            # The entry is not quoted, since an address or a key may have been put there by mistake.
            sentence = _(
                "Entry {place} of {variable} is not NAME=PROFILE. A name has letters, digits and underscores, and "
                "begins with a letter. The profiles are {profiles}."
            )
            raise Refusal("bad_connection", sentence, place=place, variable=VARIABLE, profiles=", ".join(PROFILES))
        name, profile = parts.groups()
        if name in (*named, *_BUILT_IN, *_RESERVED):
            sentence = _("The name “{name}” in {variable} is taken. Choose another.")
            raise Refusal("connection_name_taken", sentence, name=name, variable=VARIABLE)
        named[name] = PROFILES[profile](name)
    return named | _BUILT_IN
