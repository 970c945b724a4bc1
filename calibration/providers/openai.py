import re
from typing import Any
from urllib.parse import urlsplit

from calibration.providers.faults import Cause
from calibration.providers.provider import NO_TEMPERATURE, Fallback, Parameters, Provider, json_format
from kappadesk.domain.scale import Scale


class OpenAI(Provider):
    profile = price_list = "openai"
    default_url = "https://api.openai.com/v1"
    suggested: tuple[str, ...] = ("gpt-5.4-mini", "gpt-5.5", "gpt-4.1-mini")
    # Reasoning models refuse `max_tokens`.
    limit_field = "max_completion_tokens"
    # Which models think, and how little, changes with each release, and a deployment's name need not tell.
    fallbacks: tuple[Fallback, ...] = (
        NO_TEMPERATURE,
        Fallback("reasoning_effort", r"reasoning.effort", ("none", "minimal", "low", None), unless_thinking=True),
        # Azure's older dated addresses do not know the newer name.
        Fallback("max_completion_tokens", r"unrecognized request argument.*max_completion_tokens"),
    )
    causes = (
        (re.compile(r"\n(insufficient_quota|billing_hard_limit_reached|billing_not_active)\n"), Cause.QUOTA),
        # It comes as a 429, but the case alone is more than a minute's tokens, so waiting would not help.
        (re.compile(r"\Arequest too large for"), Cause.TOO_LONG),
        (re.compile(r"\n(invalid_prompt|content_filter)\n"), Cause.MODERATED),
        (re.compile(r"\Acould not finish the message because max_tokens"), Cause.CUT_OFF),
        (re.compile(r"\Amax_(completion_)?tokens is too large|\noperationnotsupported\n"), Cause.SETUP),
    )

    def takes_temperature(self, parameters: Parameters) -> bool:
        return not parameters.thinking

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        effort = (parameters.effort or "medium") if parameters.thinking else "none"
        return {"reasoning_effort": effort} | json_format(parameters, scale)


class Azure(OpenAI):
    """The model's id is the name of a deployment."""

    profile = price_list = "azure"
    default_url = ""
    example_url = "https://RESOURCE.openai.azure.com"
    suggested = ()
    # Its list is of the models that could be deployed.
    lists_models = False

    @property
    def vendor(self) -> str:
        return "Azure OpenAI"

    def credentials(self) -> dict[str, str]:
        return {"api-key": self.key}

    def address(self, path: str) -> str:
        return super().address(path if urlsplit(self.url).path.strip("/") else f"/openai/v1{path}")
