import re
from typing import Any

from calibration.providers.provider import Parameters, Provider, json_format
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale

# Ids that choose a model for each call. One that is not known here stops its run when a second model answers.
_ROUTER = re.compile(r"openrouter/(auto|free|pareto|fusion|bodybuilder)\b.*|[^/]+/(.*-)?router(:.*)?", re.IGNORECASE)
# What a reply may add to an id: a variant such as ":nitro", or the date of the model's canonical slug.
_SUFFIX = re.compile(r"(-(20\d\d-?)?\d\d-\d\d|-20\d{6})?(:.*)?$")


class OpenRouter(Provider):
    profile = price_list = "openrouter"
    default_url = "https://openrouter.ai/api/v1"
    routes = True
    # Without this header a reply need not say which host gave it.
    headers = {"X-OpenRouter-Metadata": "enabled"}
    suggested = ("qwen/qwen3-235b-a22b-2507", "qwen/qwen3-30b-a3b-instruct-2507", "qwen/qwen3-32b", "qwen/qwen3-8b")

    def check_model(self, model: str) -> None:
        if _ROUTER.fullmatch(model):
            sentence = _("“{model}” picks a model for each case, so no verdict could hold. Name one model.")
            raise Refusal("router", sentence, model=model)

    def same_model(self, first: str, second: str) -> bool:
        return _SUFFIX.sub("", first.lower()) == _SUFFIX.sub("", second.lower())

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        # `require_parameters` is left out: with it, a model that never thinks would have no host for `reasoning`.
        routing: dict[str, Any] = {"data_collection": "allow" if parameters.data_collection else "deny"}
        if host:
            routing |= {"order": [host], "allow_fallbacks": False}
        thinking = {"effort": parameters.effort} if parameters.effort else {"enabled": True}
        return {
            "provider": routing,
            "reasoning": thinking if parameters.thinking else {"effort": "none"},
            # A host with a small context would otherwise drop the middle of a long case without a word.
            "plugins": [{"id": "context-compression", "enabled": False}],
        } | json_format(parameters, scale)
