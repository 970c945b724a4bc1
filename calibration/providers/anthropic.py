import re
from typing import Any
from urllib.parse import urlsplit

from calibration.providers import completions
from calibration.providers.completions import Completion, count, dig, line, listed, text_of
from calibration.providers.faults import Cause, Fault
from calibration.providers.provider import NO_TEMPERATURE, Fallback, Messages, Parameters, Provider, schema_of
from kappadesk.domain.scale import Scale

_FINISH = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
_LEAST_BUDGET = 1024


class Anthropic(Provider):
    """Its own Messages API, which gives no token probabilities."""

    profile = price_list = "anthropic"
    default_url = "https://api.anthropic.com"
    suggested = ("claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5")
    path = "/messages"
    limit_optional = False
    models_path = "/models?limit=1000"
    headers = {"anthropic-version": "2023-06-01"}
    causes = (
        (re.compile(r"\Ayour credit balance is too low|\nbilling_error\n"), Cause.BALANCE),
        (re.compile(r"\Ayou have reached your specified .{0,20}usage limit|enforced_spend_limit_reached"), Cause.QUOTA),
        (re.compile(r"\npermission_error\n"), Cause.KEY),
        (re.compile(r"\A(prompt is too long|input length and `max_tokens` exceed)"), Cause.TOO_LONG),
        (re.compile(r"\Amax_tokens: |\Atemperature: range"), Cause.SETUP),
    )

    def credentials(self) -> dict[str, str]:
        return {"x-api-key": self.key}

    def address(self, path: str) -> str:
        # Anthropic's own libraries read the same variable, and want it without the version.
        return super().address(path if urlsplit(self.url).path.rstrip("/").endswith("/v1") else f"/v1{path}")

    def takes_temperature(self, parameters: Parameters) -> bool:
        return not parameters.thinking

    def fallbacks_for(self, parameters: Parameters) -> tuple[Fallback, ...]:
        """Models up to 4.5 think within a budget. Of the latest, some have another word for off, and some no off."""
        budget = {"type": "enabled", "budget_tokens": max(_LEAST_BUDGET, parameters.max_tokens - _LEAST_BUDGET)}
        off = ({"type": "disabled"}, {"type": "between_tools"}, None)
        return NO_TEMPERATURE, Fallback(
            "thinking", "thinking", ({"type": "adaptive"}, budget) if parameters.thinking else off
        )

    def usual_request(
        self, model: str, messages: Messages, parameters: Parameters, scale: Scale | None, host: str
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": model}
        if messages[0]["role"] == "system":
            request["system"], messages = messages[0]["content"], messages[1:]
        request |= {"messages": messages, "max_tokens": parameters.max_tokens}
        request["thinking"] = {"type": "adaptive" if parameters.thinking else "disabled"}
        if self.takes_temperature(parameters):
            request["temperature"] = parameters.temperature
        output: dict[str, Any] = {"effort": parameters.effort} if parameters.effort else {}
        # It has no JSON mode without a schema.
        if parameters.structured and scale:
            output["format"] = {"type": "json_schema", "schema": schema_of(scale)}
        return request | ({"output_config": output} if output else {})

    def read(self, status: int, retry_after: str, text: str) -> Completion:
        body = completions.decoded(text)
        if status != 200 or dig(body, "error"):
            raise completions.fault_of(status, body, retry_after, self.causes)
        if not isinstance(dig(body, "content"), list):
            raise Fault(Cause.SERVER, "no_completion")

        def blocks(kind: str) -> str:
            return "".join(text_of(dig(each, kind)) for each in listed(body, "content") if dig(each, "type") == kind)

        fresh, cached, written, output = (
            count(dig(body, "usage", f"{kind}_tokens"))
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return Completion(
            content=blocks("text"),
            reasoning=blocks("thinking"),
            finish=_FINISH.get(line(dig(body, "stop_reason")), "stop"),
            model=line(dig(body, "model")),
            # Its own count of the input leaves out what the cache read or wrote.
            input_tokens=min(fresh + cached + written, completions.MOST_TOKENS),
            cached_tokens=cached,
            written_tokens=written,
            output_tokens=output,
        )
