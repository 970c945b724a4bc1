from typing import Any

from calibration.providers.provider import Fallback, Parameters, Provider, json_format
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import Scale


class Local(Provider):
    """Any server that speaks OpenAI's chat completions: vLLM, Ollama, llama.cpp. Its price is not known."""

    profile = "local"
    default_concurrency = 4
    needs_key = False
    fallbacks = (Fallback("reasoning_effort", r"reasoning.(effort|value)|think value", unless_thinking=True),)

    @property
    def vendor(self) -> str:
        return _("Local server")

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        options: dict[str, Any] = {
            # The switch of vLLM and llama.cpp, then DashScope's. A server ignores the one that it does not know.
            "chat_template_kwargs": {"enable_thinking": parameters.thinking},
            "enable_thinking": parameters.thinking,
        }
        # Ollama's switch and LM Studio's. A server that refuses the value is asked again without it.
        if not parameters.thinking:
            options["reasoning_effort"] = "none"
        return options | parameters.effort_field | json_format(parameters, scale)
