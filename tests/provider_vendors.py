"""The hosted vendors on the wire: each one's address, key, models, refusals, errors and usage fields.

They follow the vendors' documentation and the errors that their users have published. Every reply bills the same: 300
tokens in, 256 of them cached, and 50 out, and THINKING_TOKENS more if the model thought.
"""

import json

THINKING_TOKENS = 1500
_CHAT_FIELDS = {"model", "messages", "temperature", "response_format", "reasoning_effort", "max_tokens"}
_CHAT_FIELDS |= {"max_completion_tokens", "top_p"}
_GRADED = ["low", "medium", "high"]


class OpenAI:
    base, route = "/v1", "/v1/chat/completions"
    # The efforts that each takes, its default first.
    models = {
        "gpt-5.4-mini": ["none", *_GRADED],
        "gpt-4.1-mini": [],
        "gpt-5-mini": ["medium", "minimal", *_GRADED],
        "o3": ["medium", *_GRADED],
    }
    # Each is a status, a message, a code and any headers.
    troubles = {
        "key": (401, "Incorrect API key provided: {key}.", "invalid_api_key"),
        "throttle": (429, "Rate limit reached on tokens per min (TPM).", "rate_limit_exceeded", {"Retry-After": "0"}),
        "overload": (503, "The engine is currently overloaded, please try again later.", None),
        "spent": (429, "You exceeded your current quota, please check your plan.", "insufficient_quota"),
        "moderated": (400, "Invalid prompt: it may violate our usage policy.", "invalid_prompt"),
        "too_long": (429, "Request too large for the model on tokens per min (TPM).", "rate_limit_exceeded"),
        "no_model": (404, "The model does not exist or you do not have access to it.", "model_not_found"),
    }

    def key_in(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    def error(self, status, message, code=None, headers=None):
        body = {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
        return status, body, headers or {}

    def thinks(self, body):
        return body.get("reasoning_effort", [*self.models[body["model"]], "none"][0]) != "none"

    def refusals(self, body, headers):
        efforts = self.models[body["model"]]
        for name in body.keys() - _CHAT_FIELDS - {"logprobs", "top_logprobs"}:
            yield 400, f"Unknown parameter: '{name}'.", "unknown_parameter"
        if "top_logprobs" in body and not body.get("logprobs"):
            yield 400, "The 'top_logprobs' parameter is only allowed when 'logprobs' is enabled."
        if efforts and "max_tokens" in body:
            yield 400, "Unsupported parameter: 'max_tokens' is not supported with this model.", "unsupported_parameter"
        if "reasoning_effort" in body and not efforts:
            yield 400, "Unrecognized request argument supplied: reasoning_effort"
        if (effort := body.get("reasoning_effort")) and effort not in efforts:
            yield 400, f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model."
        if self.thinks(body) and (temperature := body.get("temperature", 1)) != 1:
            yield 400, f"Unsupported value: 'temperature' does not support {temperature} with this model."
        if self.thinks(body) and body.get("logprobs"):
            yield 403, "You are not allowed to request logprobs from this model"
        yield from _json_refusals(body)

    def reply(self, body, says, thought):
        message = {"role": "assistant", "content": says.content, "refusal": None}
        if says.finish == "content_filter":
            message |= {"content": None, "refusal": "I can't help with that."}
        usage = {"prompt_tokens": 300, "completion_tokens": 50 + thought, "total_tokens": 350 + thought}
        usage["prompt_tokens_details"] = {"cached_tokens": 256}
        usage["completion_tokens_details"] = {"reasoning_tokens": thought}
        choice = {"index": 0, "finish_reason": says.finish.replace("content_filter", "stop"), "message": message}
        return {"object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}


class Azure(OpenAI):
    base, route = "", "/openai/v1/chat/completions"
    deployments = {"judge-prod": "gpt-4.1-mini", "judge-next": "o3", "judge-old": "gpt-4.1-mini"}
    models = {name: OpenAI.models[model] for name, model in deployments.items()}
    troubles = OpenAI.troubles | {
        "key": (401, "Access denied due to invalid subscription key or wrong API endpoint.", "401"),
        "throttle": (429, "Token rate limit exceeded.", "429", {"Retry-After": "4000", "retry-after-ms": "5"}),
        "moderated": (400, "The response was filtered due to the prompt triggering a policy.", "content_filter"),
        "too_long": (400, "This model's maximum context length is 128000 tokens.", "context_length_exceeded"),
        "no_model": (404, "The API deployment for this resource does not exist.", "DeploymentNotFound"),
    }

    def key_in(self, headers):
        return headers.get("api-key")

    def refusals(self, body, headers):
        if body["model"] == "judge-old" and "max_completion_tokens" in body:
            yield 400, "Unrecognized request argument supplied: max_completion_tokens"
        yield from super().refusals(body, headers)

    def reply(self, body, says, thought):
        reply = super().reply(body, says, thought) | {"model": self.deployments[body["model"]]}
        if says.finish == "content_filter":
            reply["choices"][0] |= {"finish_reason": "content_filter", "message": {"role": "assistant"}}
        return reply


class Gemini(OpenAI):
    base, route = "/v1beta/openai/", "/v1beta/openai/chat/completions"
    models = {
        "gemini-2.5-flash": ["medium", "none", "minimal", *_GRADED],
        "gemini-3-flash-preview": ["high", "minimal", *_GRADED],
    }

    @staticmethod
    def quota(name):
        return [{"violations": [{"quotaId": f"GenerateRequestsPer{name}PerProjectPerModel"}]}, {"retryDelay": "0.005s"}]

    troubles = {
        "key": (400, "API key not valid. Please pass a valid API key."),
        "throttle": (429, "You exceeded your current quota, please check your plan.", quota("Minute")),
        "overload": (503, "The model is overloaded. Please try again later."),
        "spent": (429, "You exceeded your current quota, please check your plan.", quota("Day")),
        "too_long": (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
        "no_model": (404, "models/x is not found for API version v1beta."),
    }

    def error(self, status, message, details=()):
        return status, [{"error": {"code": status, "message": message, "details": details}}], {}

    def refusals(self, body, headers):
        for name in body.keys() - _CHAT_FIELDS:
            yield 400, f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
        if body.get("reasoning_effort", "low") not in self.models[body["model"]]:
            yield 400, "Budget 0 is invalid. This model only works in thinking mode."

    def reply(self, body, says, thought):
        choice = {"index": 0, "finish_reason": says.finish}
        if says.finish == "content_filter":
            choice["finish_reason"] += ": PROHIBITED_CONTENT"
        elif says.content:
            choice["message"] = {"role": "assistant", "content": says.content}
        # Thinking shows in the total alone.
        usage = {"prompt_tokens": 300, "completion_tokens": 50, "total_tokens": 350 + thought}
        usage["prompt_tokens_details"] = {"cached_tokens": 256}
        return {"object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}


class DashScope(OpenAI):
    base, route = "/compatible-mode/v1", "/compatible-mode/v1/chat/completions"
    models = dict.fromkeys(["qwen3.8-flash", "qwen3-32b"])
    troubles = {
        "key": (401, "Incorrect API key provided.", "invalid_api_key"),
        "throttle": (429, "You exceeded your current quota, please check your plan.", "insufficient_quota"),
        "overload": (503, "The model is unavailable, please try again later.", "ModelUnavailable"),
        "spent": (400, "Access denied, please make sure your account is in good standing.", "Arrearage"),
        "moderated": (400, "Input data may contain inappropriate content.", "data_inspection_failed"),
        "too_long": (400, "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]"),
        "no_model": (404, "The model does not exist or you do not have access to it.", "model_not_found"),
    }

    def thinks(self, body):
        return body.get("enable_thinking", True)

    def refusals(self, body, headers):
        if self.thinks(body) and body["model"] == "qwen3-32b":
            yield 400, "parameter.enable_thinking must be set to false for non-streaming calls"
        if self.thinks(body) and "response_format" in body:
            yield 400, "Json mode response is not supported when enable_thinking is true"
        if body.get("temperature", 1) >= 2:
            yield 400, "Temperature should be in [0.0, 2.0)"
        yield from _json_refusals(body)


class Anthropic:
    base, route = "", "/v1/messages"
    # The kinds of thinking that each takes, its default first. Only a model with a budget takes a temperature.
    models = {
        "claude-haiku-4-5": ["disabled", "enabled"],
        "claude-sonnet-5-5": ["adaptive", "between_tools"],
        "claude-opus-5-5": ["adaptive"],
    }
    troubles = {
        "key": (401, "invalid x-api-key", "authentication_error"),
        "throttle": (429, "This request would exceed your rate limit.", "rate_limit_error", {"retry-after": "0"}),
        "overload": (529, "Overloaded", "overloaded_error"),
        "spent": (400, "Your credit balance is too low to access the Anthropic API."),
        "too_long": (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        "no_model": (404, "model: x", "not_found_error"),
    }

    def key_in(self, headers):
        return headers.get("x-api-key")

    def error(self, status, message, kind="invalid_request_error", headers=None):
        return status, {"type": "error", "error": {"type": kind, "message": message}}, headers or {}

    def thinks(self, body):
        return body.get("thinking", {"type": self.models[body["model"]][0]})["type"] in ("adaptive", "enabled")

    def refusals(self, body, headers):
        kinds, thinking = self.models[body["model"]], body.get("thinking", {})
        if "anthropic-version" not in headers:
            yield 400, "anthropic-version: header is required"
        if "max_tokens" not in body:
            yield 400, "max_tokens: Field required"
        for name in body.keys() - {"model", "system", "messages", "max_tokens", "temperature", "thinking"}:
            if name != "output_config":
                yield 400, f"{name}: Extra inputs are not permitted"
        if body["messages"][0]["role"] != "user":
            yield 400, 'messages: Unexpected role "system". The Messages API accepts a top-level `system` parameter.'
        if thinking and thinking["type"] not in kinds:
            yield 400, f'"thinking.type.{thinking["type"]}" is not supported for this model.'
        if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
            yield 400, "`max_tokens` must be greater than `thinking.budget_tokens`."
        if not 0 <= body.get("temperature", 1) <= 1:
            yield 400, "temperature: range: 0..1"
        if body.get("temperature", 1) != 1 and "enabled" not in kinds:
            yield 400, "`temperature` is deprecated for this model."
        if body.get("temperature", 1) != 1 and self.thinks(body):
            yield 400, "`temperature` may only be set to 1 when thinking is enabled."
        if (held := body.get("output_config", {}).get("format")) and not _strict(held.get("schema", {})):
            yield 400, "output_config.format.schema: 'additionalProperties' must be explicitly set to false"

    def reply(self, body, says, thought):
        blocks = [{"type": "thinking", "thinking": says.reasoning, "signature": "c2ln"}] if says.reasoning else []
        blocks += [{"type": "text", "text": says.content}] if says.content else []
        stop = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[says.finish]
        usage = {"input_tokens": 44, "cache_read_input_tokens": 256, "cache_creation_input_tokens": 0}
        usage["output_tokens"] = 50 + thought
        return {"type": "message", "model": body["model"], "content": blocks, "stop_reason": stop, "usage": usage}


def _strict(schema):
    return schema.get("additionalProperties") is False and set(schema["required"]) == set(schema["properties"])


def _json_refusals(body):
    held = body.get("response_format", {})
    if held.get("type") == "json_object" and "json" not in json.dumps(body["messages"]).lower():
        yield 400, "'messages' must contain the word 'json' in some form, to use 'response_format' of that type."
    if held.get("type") == "json_schema" and not _strict(held["json_schema"]["schema"]):
        yield 400, "Invalid schema for response_format: 'additionalProperties' is required to be false."


VENDORS = {kind.__name__.lower(): kind() for kind in (OpenAI, Azure, Anthropic, Gemini, DashScope)}
