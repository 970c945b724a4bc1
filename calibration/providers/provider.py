"""What all providers share."""

import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from calibration.providers import completions, network, prices
from calibration.providers.completions import Causes, Completion
from calibration.providers.faults import Cause, Fault
from calibration.providers.prices import Price
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.domain.text import storable

MAX_CONCURRENCY = 512
TIMEOUT_SECONDS = 300
EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
# Those that shape an answer. Others could name an address or another model, as a gateway's `api_base` does.
EXTRA_FIELDS = (
    *("response_format", "output_config", "verbosity", "seed", "stop", "stop_sequences", "logit_bias"),
    *("top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty"),
)
MAX_EXTRA_LENGTH = 20_000

Messages = list[dict[str, str]]

_ABOUT_THE_REPLY = re.compile(r"max_(completion_)?tokens|in the (completion|output)|output tokens")
_CONTEXT_SIZE = re.compile(r"(?:context length is (?:only )?|max_model_len\D{1,20})(\d{1,9})")
# Ids of models that cannot stop thinking. This only picks the default, so that their thinking has room.
_ALWAYS_THINKS = re.compile(
    r".*thinking|o\d|gpt-5(-mini|-nano)?(-\d|$)|gpt-[\d.]+-astra|gemini-(2\.5-pro|[3-9])|claude-(fable|mythos|opus-5-\d\b)"
)


@dataclass(frozen=True)
class Parameters:
    """What a version asks of its model beside the prompt."""

    thinking: bool = False
    temperature: float = 0.0
    max_tokens: int = 1024
    # Whether the server is told to hold the reply to JSON.
    structured: bool = True
    # For OpenRouter: the host to use, and whether hosts that store or train on prompts may answer.
    host: str = ""
    data_collection: bool = False
    # How hard to think: one of EFFORTS, or empty for the usual amount.
    effort: str = ""
    # Whether token probabilities are asked for. False in a version that was stored without this.
    probabilities: bool = False
    # Further fields of the request, as a JSON object. It is text because PostgreSQL would reorder a schema's keys.
    extra: str = ""

    @classmethod
    def chosen(cls, model: str, given: dict[str, Any]) -> "Parameters":
        """The given values, with defaults that suit them for the rest."""
        thinking = given.get("thinking", bool(given.get("effort") or _ALWAYS_THINKS.match(model.lower())))
        # Thinking spends the token limit, and Qwen repeats itself without end when it thinks at temperature 0.
        suited: dict[str, Any] = {"thinking": True, "temperature": 0.6, "max_tokens": 8192} if thinking else {}
        suited["probabilities"] = True
        made = cls(**suited | given)
        if not (0 <= made.temperature <= 2 and 1 <= made.max_tokens <= 393_216):
            sentence = _("The temperature lies between 0 and 2, and the token limit between 1 and 393,216.")
            raise Refusal("bad_parameters", sentence)
        if made.effort and not (made.thinking and made.effort in EFFORTS):
            raise Refusal("bad_effort", _("An effort needs thinking, and is one of {known}."), known=", ".join(EFFORTS))
        return replace(made, extra=_checked_extra(made.extra, made.structured) if made.extra else "")

    @property
    def effort_field(self) -> dict[str, Any]:
        return {"reasoning_effort": self.effort} if self.effort else {}


def _checked_extra(text: str, structured: bool) -> str:
    fields = completions.decoded(text) if len(text) <= MAX_EXTRA_LENGTH else None
    try:
        written = json.dumps(fields, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        fields = None
    if not (isinstance(fields, dict) and fields.keys() <= set(EXTRA_FIELDS) and storable(written) == written):
        sentence = _("Further fields are a JSON object of at most {most:,} characters. It may hold {known}.")
        raise Refusal("bad_extra", sentence, most=MAX_EXTRA_LENGTH, known=", ".join(EXTRA_FIELDS))
    if structured and fields.keys() & {"response_format", "output_config"}:
        raise Refusal("bad_extra", _("To send a reply format of your own, turn off holding replies to JSON."))
    return written if fields else ""


class Fallback(NamedTuple):
    """What to send when a server refuses a field in words that match `refusal`: the next value, or None for nothing."""

    field: str
    refusal: str
    # Empty if any value gives way to nothing.
    values: tuple[Any, ...] = ()
    # A version that asks for thinking must get it.
    unless_thinking: bool = False


NO_TEMPERATURE = Fallback("temperature", r"temperature.{0,40}(not support|deprecated|may only be set)")


class Change(NamedTuple):
    """Another value for a field, or None for nothing, and whether the server would want it whatever the case."""

    field: str
    value: Any
    always: bool


class Provider:
    """A connection. Its class is its vendor's profile, and its name says which variables it reads."""

    profile: str
    default_url = ""
    example_url = "http://127.0.0.1:11434/v1"
    default_concurrency = 16
    needs_key = True
    # Whether several hosts serve one model id, so that a run has to pin one.
    routes = False
    headers: dict[str, str] = {}
    # False where there is no prompt to send and no parameter to choose.
    prompted = True
    path, limit_field = "/chat/completions", "max_tokens"
    limit_optional = True
    lists_models, models_path = True, "/models"
    # The vendor's id in genai-prices.
    price_list = ""
    # Ids for the form to offer.
    suggested: tuple[str, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()
    causes: Causes = ()

    def __init__(self, name: str = "") -> None:
        self.name = name or self.profile
        if name:
            # A gateway whose address was forgotten must not send its cases to the vendor. It may need no key.
            self.default_url, self.needs_key = "", False

    @property
    def vendor(self) -> str:
        return type(self).__name__

    @property
    def title(self) -> str:
        return self.vendor if self.name == self.profile else self.name

    def variable(self, suffix: str) -> str:
        return f"{self.name.upper()}_{suffix}"

    @property
    def key(self) -> str:
        return self._setting("API_KEY")

    @property
    def url(self) -> str:
        return self._setting("BASE_URL") or self.default_url

    def address(self, path: str) -> str:
        """The path goes before any query, such as Azure's `api-version`."""
        base, mark, query = self.url.partition("?")
        return f"{base.rstrip('/')}{path}{'&' if mark and '?' in path else mark}{query}"

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    @property
    def destination(self) -> str:
        """The host and port that case text is sent to, without any credentials that the address holds."""
        return network.address_of(self.url)

    @property
    def timeout(self) -> int:
        return self._number("TIMEOUT") or TIMEOUT_SECONDS

    @property
    def ceiling(self) -> int:
        return min(self._number("CONCURRENCY") or MAX_CONCURRENCY, MAX_CONCURRENCY)

    @property
    def concurrency(self) -> int:
        """Calls in flight for a run that names no number."""
        return self.ceiling if self._number("CONCURRENCY") else self.default_concurrency

    @property
    def lacks(self) -> str:
        """A sentence naming what this process's environment is missing; empty when the provider can be called."""
        try:
            self.check_environment()
        except Refusal as refusal:
            return str(refusal)
        return ""

    def check_environment(self) -> None:
        """Raise Refusal unless this process can call the provider."""
        key, url = self.variable("API_KEY"), self.variable("BASE_URL")
        if self.needs_key and not self.key:
            raise Refusal("no_key", _("Set {key} in the environment of Kappadesk and start it again."), key=key)
        if not (self.key.isascii() and self.key.isprintable()):
            raise Refusal("bad_key", _("{key} holds characters that no key has. Copy the key again."), key=key)
        if not _is_address(self.url):
            sentence = _("Set {url} to an address such as {example} and start again.")
            raise Refusal("bad_address", sentence, url=url, example=type(self).default_url or self.example_url)
        if self.key and "@" in urlsplit(self.url).netloc:
            raise Refusal("two_secrets", _("Give either {key} or a password in {url}, not both."), key=key, url=url)
        for suffix in ("TIMEOUT", "CONCURRENCY"):
            if self._setting(suffix) and not self._number(suffix):
                sentence = _("{variable} must be a whole number above 0.")
                raise Refusal("bad_number", sentence, variable=self.variable(suffix))

    def check_model(self, model: str) -> None:
        """Raise Refusal for an id that is known not to work."""

    def alias_of(self, model: str) -> str:
        """The id that really answers for this one, if another does."""
        return ""

    def same_model(self, first: str, second: str) -> bool:
        """Whether two replies that name these models came from one."""
        return first == second

    def listed_id(self, model: str) -> str:
        """The id as lists of models and of prices have it."""
        return self.alias_of(model) or model

    def price(self, model: str) -> Price | None:
        """The list price in today's dearest hour."""
        return prices.at_peak(self.price_list, self.listed_id(model), prices.now().date())

    def takes_temperature(self, parameters: Parameters) -> bool:
        return True

    def request(
        self, model: str, messages: Messages, parameters: Parameters, scale: Scale | None, host: str = ""
    ) -> dict[str, Any]:
        """The body of a call. The messages go as they are. With no scale, `structured` is JSON of any shape."""
        request = self.usual_request(model, messages, parameters, scale, host)
        for field, value in json.loads(parameters.extra or "{}").items():
            # Anthropic has the effort and the reply's format in one field.
            request[field] = request[field] | value if field in request and isinstance(value, dict) else value
        return request

    def usual_request(
        self, model: str, messages: Messages, parameters: Parameters, scale: Scale | None, host: str
    ) -> dict[str, Any]:
        request = {"model": model, "messages": messages, self.limit_field: parameters.max_tokens}
        if self.takes_temperature(parameters):
            request["temperature"] = parameters.temperature
        if parameters.probabilities:
            # Left to itself, llama.cpp lists 20 rivals for each token. Told 0, it lists nothing at all.
            request |= {"logprobs": True, "top_logprobs": 1}
        return request | self.options(model, parameters, scale, host)

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        """The request's fields that are this vendor's own."""
        return {}

    def read(self, status: int, retry_after: str, text: str) -> Completion:
        """Raises Fault."""
        return completions.read(status, retry_after, text, self.causes)

    def fallbacks_for(self, parameters: Parameters) -> tuple[Fallback, ...]:
        return tuple(each for each in self.fallbacks if not (each.unless_thinking and parameters.thinking))

    def change_for(self, request: dict[str, Any], parameters: Parameters, fault: Fault) -> Change | None:
        """The change that would mend this fault, if the model offers nothing nearer to what the version asks for."""
        said, limit = fault.detail.get("message", ""), self.limit_field
        # vLLM refuses a token limit that the context has no room for. Given none, it allows what room there is.
        if fault.cause == Cause.TOO_LONG and self.limit_optional and limit in request and _ABOUT_THE_REPLY.search(said):
            context = _CONTEXT_SIZE.search(said)
            return Change(limit, None, always=context is not None and int(context[1]) <= request[limit])
        if fault.detail.get("status") not in (400, 422):
            return None
        for field, refusal, values, _unless in self.fallbacks_for(parameters):
            gives_way = field in request and (not values or request[field] in values[:-1])
            if gives_way and re.search(refusal, said, re.IGNORECASE):
                return Change(field, values[values.index(request[field]) + 1] if values else None, always=True)
        return None

    def _setting(self, suffix: str) -> str:
        return os.environ.get(self.variable(suffix), "").strip()

    def _number(self, suffix: str) -> int:
        text = self._setting(suffix)
        return int(text) if text.isdecimal() else 0


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def schema_of(scale: Scale) -> dict[str, Any]:
    properties = {"reason": {"type": "string"}, "label": {"type": "string", "enum": [*scale.labels, UNKNOWN]}}
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def json_format(parameters: Parameters, scale: Scale | None) -> dict[str, Any]:
    """The field that holds a reply to JSON, if the version asks for that: to our schema if there is a scale."""
    if not parameters.structured:
        return {}
    if scale is None:
        return {"response_format": {"type": "json_object"}}
    # The nested form: llama.cpp silently ignores the flatter ones.
    schema = {"name": "answer", "strict": True, "schema": schema_of(scale)}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}
