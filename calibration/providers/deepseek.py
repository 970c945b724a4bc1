from typing import Any

from calibration.providers.provider import Parameters, Provider, json_format
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale

# Ids that people type and DeepSeek refuses, each with the id to use.
_REFUSED = {
    "deepseek-chat": "deepseek-flash",
    "deepseek-reasoner": "deepseek-v4-pro",
    "deepseek-v4.1-flash": "deepseek-flash",
}
_ALIASES = {"deepseek-v4-flash": "deepseek-flash", "deepseek-v4-flash-vision-exp": "deepseek-flash"}


class DeepSeek(Provider):
    profile = price_list = "deepseek"
    default_url = "https://api.deepseek.com"
    default_concurrency = 32
    suggested = ("deepseek-flash", "deepseek-v4-pro")

    def check_model(self, model: str) -> None:
        if instead := _REFUSED.get(model.lower()):
            sentence = _("DeepSeek does not serve “{model}”. Use {instead}, with thinking on or off.")
            raise Refusal("model_not_served", sentence, model=model, instead=instead)

    def alias_of(self, model: str) -> str:
        return _ALIASES.get(model, "")

    def takes_temperature(self, parameters: Parameters) -> bool:
        return not parameters.thinking

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        # Thinking is on unless it is switched off. A JSON schema is refused.
        thinking: dict[str, Any] = {"thinking": {"type": "enabled" if parameters.thinking else "disabled"}}
        return thinking | parameters.effort_field | json_format(parameters, None)
