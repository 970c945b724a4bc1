"""The services that answer for a judge: one client, and a small file of quirks for each. Needs no Django."""

from calibration.providers.deepseek import DeepSeek
from calibration.providers.local import Local
from calibration.providers.openrouter import OpenRouter
from calibration.providers.provider import Provider
from calibration.providers.rules import Rules

PROVIDERS: dict[str, Provider] = {provider.name: provider for provider in (DeepSeek(), OpenRouter(), Local(), Rules())}
