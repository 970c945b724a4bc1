"""Chat and tool-call transcripts, in the shapes that the OpenAI and Anthropic APIs use."""

from collections.abc import Iterator
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from labeling.content.prose import Prose, as_text, unpacked

FOLD_AFTER = 600
_TOOL_ROLES = ("tool", "function")
_EMPTY: tuple[Any, ...] = (None, "", [], {})


def matches(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and "role" in turn for turn in value)


def render(turns: list[dict[str, Any]], prose: Prose) -> SafeString:
    items = (
        (as_text(turn["role"]), as_text(turn["role"]), format_html_join("", "{}", zip(_parts(turn, prose))))
        for turn in turns
    )
    body = format_html_join("", '<li data-role="{}"><b>{}</b><div>{}</div></li>', items)
    return format_html('<ol class="transcript">{}</ol>', body)


def _parts(turn: dict[str, Any], prose: Prose) -> Iterator[SafeString]:
    """Every key of the turn is shown, known or not: the judge is sent them all."""
    for key, value in turn.items():
        if key == "role" or value in _EMPTY:
            continue
        if key == "content" and turn["role"] in _TOOL_ROLES:
            yield _machine_text("Result", value)
        elif key in ("content", "tool_calls"):
            for part in value if isinstance(value, list) else [value]:
                main, rest = _part(part, prose)
                yield main
                yield from (_aside(name, more) for name, more in rest.items() if name != "type" and more not in _EMPTY)
        else:
            yield _aside(key, value)


def _part(part: Any, prose: Prose) -> tuple[SafeString, dict[Any, Any]]:
    """What the part mainly says, and its other keys."""
    match part:
        case str():
            return prose.render(part), {}
        case {"type": "text", "text": str(text), **rest}:
            return prose.render(text), rest
        case {"function": {"name": name, "arguments": given, **inner}, **rest}:
            return _machine_text(f"Calls {name}", given), rest | {"function": inner}
        case {"type": "tool_use", "name": name, "input": given, **rest}:
            return _machine_text(f"Calls {name}", given), rest
        case {"function": str(name), "arguments": given, **rest}:
            return _machine_text(f"Calls {name}", given), rest
        case {"type": "tool_result", "content": result, **rest}:
            return _machine_text("Error" if rest.pop("is_error", False) else "Result", result), rest
    return _machine_text("Data", part), {}


def _aside(key: str, value: Any) -> SafeString:
    if isinstance(value, str) and len(value) < 100:
        return format_html('<div class="small muted">{}: {}</div>', key, value)
    return _machine_text(key, value)


def _machine_text(title: str, value: Any) -> SafeString:
    text = as_text(unpacked(value), indent=2)
    if len(text) <= FOLD_AFTER:
        return format_html('<div class="small muted">{}</div><pre>{}</pre>', title, text)
    summary = f"{title}, {len(text):,} characters"
    return format_html('<details><summary class="small">{}</summary><pre>{}</pre></details>', summary, text)
