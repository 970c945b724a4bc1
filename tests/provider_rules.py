"""What each provider refuses, and when its models think, as its documentation and its users tell."""

import json

from tests.provider_vendors import VENDORS

HOSTS = {"deepinfra/fp8": "DeepInfra", "novita": "Novita", "together": "Together"}
MODELS = {
    "deepseek": ["deepseek-flash", "deepseek-v4-pro"],
    "openrouter": ["qwen/qwen3-235b-a22b-2507", "qwen/qwen3-32b", "qwen/qwen3-235b-a22b-thinking-2507", "new/unpriced"],
    "local": ["small"],
    "endpoint": ["v1"],
} | {kind: list(vendor.models) for kind, vendor in VENDORS.items()}
ROUTERS = ["openrouter/auto", "openrouter/auto-beta", "openrouter/free", "openrouter/fusion", "new/picks-for-you"]
ROUTERS += ["openrouter/pareto-code"]


def thinks(server, body):
    if server == "deepseek":
        return body.get("thinking", {}).get("type") != "disabled" and body.get("reasoning_effort") != "none"
    if server == "openrouter":
        return body.get("reasoning", {}).get("enabled", False)
    if server == "ollama":
        return body["model"].startswith("qwen3") and body.get("reasoning_effort") != "none"
    if server == "vllm":
        return body.get("chat_template_kwargs", {}).get("enable_thinking", True)
    return False


def refusals(server, body, context):
    """Pairs of a status and a message."""
    if not 0 <= body.get("temperature", 1) <= 2:
        yield 400, "Invalid temperature value, the valid range of temperature is [0, 2]"
    if "stream_options" in body and not body.get("stream"):
        yield 400, "stream_options should be set along with stream = true"
    if _format(body) == "json_schema" and "schema" not in body["response_format"].get("json_schema", {}):
        yield 400, "response_format.json_schema.schema is required"
    if server in ("deepseek", "dashscope") and _format(body) == "json_object" and "json" not in _text(body).lower():
        yield 400, "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
    own = {"deepseek": _deepseek, "openrouter": _openrouter, "vllm": _vllm, "dashscope": _dashscope}
    yield from own[server](body) if server in own else ()
    if context:
        asked, room = len(_text(body)) // 4, body.get("max_tokens", 0)
        limit = f"This model's maximum context length is {context} tokens. However, you requested {asked + room} tokens"
        if asked + room > context:
            parts = f"({asked} in the messages, {room} in the completion)" if room else "in the messages"
            yield 400, f"{limit} {parts}. Please reduce the length of the messages."


def _deepseek(body):
    if body["model"] not in [*MODELS["deepseek"], "deepseek-v4-flash", "deepseek-v4-flash-vision-exp"]:
        yield 400, f"The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed {body['model']}"
    if _format(body) == "json_schema":
        yield 400, "This response_format type is unavailable now"
    if not 1 <= body.get("max_tokens", 1) <= 393_216:
        yield 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 393216]"
    if body.get("thinking", {"type": "enabled"}).get("type") not in ("enabled", "disabled"):
        yield 422, "thinking.type: unknown variant"


def _openrouter(body):
    routing, reasoning = body.get("provider", {}), body.get("reasoning", {})
    if body["model"].partition(":")[0] not in MODELS["openrouter"] + ROUTERS:
        yield 400, f"{body['model']} is not a valid model ID"
    if {"effort", "max_tokens"} <= reasoning.keys():
        yield 400, "Only one of reasoning.effort and reasoning.max_tokens can be specified"
    if "thinking" in body["model"] and reasoning.get("effort") == "none":
        yield 400, "Reasoning is mandatory for this endpoint and cannot be disabled."
    if routing.get("data_collection", "allow") not in ("allow", "deny"):
        yield 400, "provider.data_collection: invalid option"
    if not set(routing.get("order", HOSTS)) & set(HOSTS):
        yield 404, "No endpoints found"
    # This model never thinks, so none of its hosts takes `reasoning`.
    if routing.get("require_parameters") and reasoning and body["model"] == MODELS["openrouter"][0]:
        yield 404, "No endpoints found that can handle the requested parameters."


def _vllm(body):
    """A release from before `none` was an effort."""
    if body.get("reasoning_effort", "low") not in ("low", "medium", "high"):
        fault = {"loc": ["body", "reasoning_effort"], "msg": "Input should be 'low', 'medium' or 'high'"}
        yield 400, json.dumps([fault])


def _dashscope(body):
    if body.get("enable_thinking") is not False and not body.get("stream"):
        yield 400, "parameter.enable_thinking must be set to false for non-streaming calls"


def _format(body):
    return body.get("response_format", {}).get("type")


def _text(body):
    return "".join(message["content"] for message in body["messages"])
