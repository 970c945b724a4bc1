import re
from typing import Any

from calibration.providers.faults import Cause
from calibration.providers.provider import Fallback, Parameters, Provider, json_format
from kappadesk.domain.scale import Scale


class Gemini(Provider):
    """Google's layer that speaks chat completions. It refuses any field that it does not know."""

    profile = "gemini"
    price_list = "google"
    default_url = "https://generativelanguage.googleapis.com/v1beta/openai"
    suggested = ("gemini-3.8-flash", "gemini-3.5-flash-lite")
    # Only the 2.5 Flash models can stop thinking. The rest think as little as they can.
    fallbacks = (
        Fallback(
            "reasoning_effort", r"reasoning.effort|thinking", ("none", "minimal", "low", None), unless_thinking=True
        ),
    )
    causes = (
        # These come as 400.
        (re.compile(r"\A(api key (not valid|expired)|please pass a valid api key|user location is not)"), Cause.KEY),
        # A limit by the day comes with the same few seconds of `retryDelay` as one by the minute.
        (re.compile(r'"quotaid": "[^"]*perday|\Ayour [^\n]{0,40}exceeded its monthly spending cap'), Cause.QUOTA),
        (re.compile(r"\Ayour prepayment credits are depleted"), Cause.BALANCE),
        (re.compile(r"\Athe input token count"), Cause.TOO_LONG),
    )

    def listed_id(self, model: str) -> str:
        return model.removeprefix("models/")

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        # With no effort named, a model thinks as much as it does by default.
        effort = parameters.effort if parameters.thinking else "none"
        return ({"reasoning_effort": effort} if effort else {}) | json_format(parameters, scale)
