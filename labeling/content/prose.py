"""Text, Markdown and JSON."""

import json
import re
from functools import lru_cache
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# Links and images stay as typed, so a case cannot make the browser load anything. Reference definitions and entities
# do too, or a judge would read text that a person cannot see.
_markdown = MarkdownIt("js-default", {"breaks": True})
_markdown.disable(["link", "image", "autolink", "reference", "entity", "lheading"])
# A table's cells come with a style attribute for their alignment, which the content security policy forbids.
_markdown.add_render_rule("th_open", lambda *_: "<th>")
_markdown.add_render_rule("td_open", lambda *_: "<td>")
_SIGN_OF_MARKDOWN = re.compile(r"^(#{1,6} |```|[-*] |\d+\. |> |\|)|\*\*\w|`\w", re.MULTILINE)


class Prose:
    """Renders the texts of one page. Markdown is slow, so past an allowance the rest is shown as typed."""

    def __init__(self, allowance: int = 50_000) -> None:
        self.allowance = allowance

    def render(self, text: str) -> SafeString:
        if len(text) > self.allowance or not _SIGN_OF_MARKDOWN.search(text):
            return format_html('<div class="text prose" dir="auto">{}</div>', text)
        self.allowance -= len(text)
        return format_html('<div class="prose" dir="auto">{}</div>', mark_safe(_markdown.render(text)))


@lru_cache(maxsize=32)
def instructions(text: str) -> SafeString:
    """A rubric's text, which stands beside every case."""
    return Prose().render(text)


def as_text(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def unpacked(value: Any) -> Any:
    """The list or object that a spreadsheet's cell holds as JSON, else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value
