"""From an HTTP response to a completion or a fault, whichever provider sent it."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from calibration.providers.faults import Cause, Fault
from kappadesk.domain.text import one_line, storable

# DeepSeek gives one status and code to a refused case and to a wrong setting, so only the words tell them apart.
_MODERATED = re.compile(
    r"content exists risk|content.?policy|content.?filter|moderation|flagged|refusal|data_inspection"
)
_TOO_LONG = re.compile(r"context.?(length|size|window)|too (long|large)|maximum context|max_model_len")
_SETUP = re.compile(
    r"model.?not.?(found|exist)|supported api model|not a valid model|(unknown|invalid) model"
    r"|model.{0,220}not (found|exist)"
    r"|response_format|reasoning is mandatory|enable_thinking"
    r"|output.(config|format)|reasoning.effort|thinking.type"
)
MOST_TOKENS = 2**31 - 1

# What a vendor's own errors mean. Each pattern is sought in the message, its codes and its details, in lower case and
# a line each. A message may quote the case, so a pattern holds to its start or to a whole line.
Causes = Sequence[tuple[re.Pattern[str], Cause]]


class Token(NamedTuple):
    text: bytes
    # NaN where the server gave none.
    logprob: float


@dataclass(frozen=True)
class Completion:
    content: str
    reasoning: str = ""
    finish: str = "stop"
    model: str = ""
    host: str = ""
    fingerprint: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    # Those of the input that were written to the cache, which some vendors charge more for.
    written_tokens: int = 0
    output_tokens: int = 0
    # Where the provider states it.
    cost: float | None = None
    tokens: Sequence[Token] = ()
    # 2 if an earlier reply to the same call was too large to read, and was paid for all the same.
    times_billed: int = 1


class BilledFault(Fault):
    """A failure after the model had begun, with the usage that the provider reported for it."""

    def __init__(self, fault: Fault, completion: Completion) -> None:
        super().__init__(fault.cause, retry_after=fault.retry_after, sure=fault.sure)
        self.detail, self.completion = fault.detail, completion


def dig(value: Any, *path: Any) -> Any:
    """The value at this path, or None: no part of a provider's reply is certain to have the documented shape."""
    try:
        for step in path:
            value = value[step] if isinstance(value, dict | list) else None
    except (LookupError, TypeError):
        return None
    return value


def listed(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def decoded(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def read(status: int, retry_after: str, text: str, causes: Causes = ()) -> Completion:
    """Reads a chat completion. Raises Fault. A reply that was paid for is one even if it is empty or cut off."""
    body = decoded(text)
    if dig(body, "provider", "choices"):
        body = body["provider"]
    if fault := _failure(status, body, retry_after, causes):
        raise BilledFault(fault, _completion(body)) if dig(body, "usage") else fault
    return _completion(body)


def _failure(status: int, body: Any, retry_after: str, causes: Causes) -> Fault | None:
    choice = dig(body, "choices", 0)
    # Once the model has started, OpenRouter reports its failure inside HTTP 200.
    error = dig(body, "error") or dig(choice, "error")
    if status != 200 or error:
        return fault_of(status, error or body, retry_after, causes)
    # Gemini leaves the message out of a reply that it blocks, or that spent all its tokens on thinking.
    if _finish(choice) in ("content_filter", "length"):
        return None
    if not isinstance(dig(choice, "message"), dict):
        return Fault(Cause.SERVER, "no_completion")
    if (finish := text_of(dig(choice, "finish_reason"))) in ("error", "aborted", "insufficient_system_resource"):
        return Fault(Cause.SERVER, "broke_off", finish=finish)
    return None


def _completion(body: Any) -> Completion:
    choice, usage = dig(body, "choices", 0), dig(body, "usage")
    message, content = dig(choice, "message"), dig(choice, "message", "content")
    if isinstance(content, list):
        content = "".join(text_of(dig(part, "text")) for part in content if dig(part, "type") == "text")
    hosts = [
        dig(h, "provider") for h in listed(body, "openrouter_metadata", "endpoints", "available") if dig(h, "selected")
    ]
    input_tokens = count(dig(usage, "prompt_tokens"))
    cached = [dig(usage, "prompt_cache_hit_tokens")]
    cached += [dig(usage, "prompt_tokens_details", name) for name in ("cached_tokens", "prompt_cache_hit_tokens")]
    return Completion(
        content=text_of(content),
        reasoning=text_of(dig(message, "reasoning_content") or dig(message, "reasoning")),
        finish=_finish(choice),
        model=line(dig(body, "model")),
        host=line(hosts[0] if hosts else dig(body, "provider")),
        fingerprint=line(dig(body, "system_fingerprint")),
        input_tokens=input_tokens,
        cached_tokens=min(input_tokens, max(map(count, cached))),
        written_tokens=count(dig(usage, "prompt_tokens_details", "cache_write_tokens")),
        # Some servers count thinking in the total alone.
        output_tokens=max(count(dig(usage, "completion_tokens")), count(dig(usage, "total_tokens")) - input_tokens),
        cost=_cost(usage),
        tokens=[_token(each) for each in listed(choice, "logprobs", "content")],
    )


def _finish(choice: Any) -> str:
    finish = text_of(dig(choice, "finish_reason"))
    # Gemini adds the kind: "content_filter: PROHIBITED_CONTENT".
    return "content_filter" if dig(choice, "message", "refusal") or finish.startswith("content_filter") else finish


def _token(entry: Any) -> Token:
    try:
        text = bytes(listed(entry, "bytes")) or entry["token"].encode(errors="replace")
        return Token(text, math.nan if entry["logprob"] is None else float(entry["logprob"]))
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return Token(b"?", math.nan)


def _cost(usage: Any) -> float | None:
    """With a user's own vendor key, OpenRouter's `cost` is only its fee, and the vendor bills the rest."""
    charged, upstream = amount(dig(usage, "cost")), amount(dig(usage, "cost_details", "upstream_inference_cost"))
    own_key = dig(usage, "is_byok")
    if own_key is None:
        # Otherwise `cost` includes what the host was paid, so it cannot be less.
        own_key = (upstream or 0) > (charged or 0)
    if not own_key:
        return charged
    return (charged or 0) + upstream if upstream else None


def fault_of(status: int, body: Any, retry_after: str, causes: Causes = ()) -> Fault:
    # Gemini's error comes inside a list.
    error = dig(body, "error") or dig(body, 0, "error") or body
    if status == 200:
        code = str(dig(error, "code"))
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    given = error if isinstance(error, str) else dig(error, "message") or dig(error, "detail")
    # FastAPI lists the fields that it objects to.
    message = line(json.dumps(given) if isinstance(given, list) else given, 300)
    wait = _seconds(retry_after) or amount(dig(error, "availability", "retry_after"))
    for each in listed(error, "details"):
        wait = wait or _seconds(line(dig(each, "retryDelay")).removesuffix("s"))
    kinds = [
        dig(error, "type"),
        dig(error, "code"),
        dig(error, "metadata", "error_type"),
        dig(error, "metadata", "reason"),
        dig(error, "availability", "code"),
    ]
    said = " ".join([message, *map(line, kinds)]).lower()
    passing = status in (408, 409) or status >= 500 or dig(error, "availability", "retryable") is True
    lines = "\n".join([message, *map(line, kinds), json.dumps(dig(error, "details"))]).lower()
    if known := next((cause for pattern, cause in causes if pattern.search(lines)), None):
        cause = known
    elif status == 401 or "authentication" in kinds:
        cause = Cause.KEY
    elif status == 429 or (status == 402 and (wait or "in_flight_budget" in said)):
        # OpenRouter's 402 passes when the calls in flight have ended, if they only reserved the balance.
        cause = Cause.RATE_LIMITED
    elif status == 402 or any(kind in kinds for kind in ("payment_required", "insufficient_quota", "Arrearage")):
        cause = Cause.BALANCE
    elif passing and not {"content_policy_violation", "refusal", "context_length_exceeded"} & {*map(line, kinds)}:
        cause = Cause.SERVER
    elif status != 404 and (_MODERATED.search(said) or dig(error, "metadata", "flagged_input")):
        cause = Cause.MODERATED
    elif status == 413 or _TOO_LONG.search(said):
        cause = Cause.TOO_LONG
    elif status == 403:
        # A guardrail or a firewall may object to this one case. If it objects to all, the run stops soon enough.
        cause = Cause.KEY if re.search("key|permission|region", said) else Cause.REJECTED
    elif status < 400 or status in (404, 405, 407) or _SETUP.search(said):
        cause = Cause.SETUP
    else:
        cause = Cause.REJECTED
    # A provider that refuses a key may quote part of it.
    detail: dict[str, Any] = {"message": message} if message and status != 401 else {}
    sure = bool(known) or status not in (400, 403, 422) or "Arrearage" in kinds
    fault = Fault(cause, "message" if detail else "status", retry_after=wait, sure=sure, status=status, **detail)
    if "insufficient_quota" in kinds:
        # DashScope says so of a minute's quota, and OpenAI of an empty balance. Behind a gateway only time tells which.
        fault.detail["quota"] = True
    return fault


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date (RFC 9110, 10.2.3)."""
    try:
        return amount(float(retry_after))
    except ValueError:
        pass
    try:
        when = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return amount((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


def text_of(value: Any) -> str:
    return storable(value) if isinstance(value, str) else ""


def line(value: Any, length: int = 200) -> str:
    """One short line that is safe on a terminal."""
    return one_line(text_of(value)[:length])


def amount(value: Any) -> float | None:
    return (
        float(value) if isinstance(value, int | float) and 0 <= value <= MOST_TOKENS and math.isfinite(value) else None
    )


def count(value: Any) -> int:
    return int(amount(value) or 0)
