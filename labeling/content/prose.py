"""Text, Markdown and JSON."""

import json
import re
import string
from functools import lru_cache
from itertools import pairwise
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

# Links and images stay as typed, so a case cannot make the browser load anything. Reference definitions, entities
# and backslashes do too, or a judge would read text that a person cannot see.
_markdown = MarkdownIt("js-default", {"breaks": True})
_markdown.disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading"])
# A table's cells come with a style attribute for their alignment, which the content security policy forbids.
_markdown.add_render_rule("th_open", lambda *_: "<th>")
_markdown.add_render_rule("td_open", lambda *_: "<td>")
# Left alone, a browser would number a list afresh.
_markdown.add_render_rule(
    "list_item_open", lambda _, tokens, at, *__: f'<li value="{tokens[at].info}">' if tokens[at].info else "<li>"
)
_SIGN_OF_MARKDOWN = re.compile(r"^(#{1,6} |```|[-*] |\d+\. |> |\|)|\*\*\w|`\w", re.MULTILINE)
_MARKS = str.maketrans("", "", string.punctuation)
_LANGUAGE = re.compile(r"[\w+#-]{0,12}")
_GLUED_BEFORE = re.compile(r"[!#-'*-Z)\\-~]")
_GLUED_AFTER = re.compile(r"[0-9A-Za-z]")


class Prose:
    """Renders the texts of one page. Markdown is slow, so past an allowance the rest is shown as typed."""

    def __init__(self, allowance: int = 50_000) -> None:
        self.allowance = allowance

    def render(self, text: str) -> SafeString:
        if len(text) <= self.allowance and _SIGN_OF_MARKDOWN.search(text):
            self.allowance -= len(text)
            tokens = _markdown.parse(text)
            if _keeps_every_word(text, tokens) and not any(map(_is_code, tokens)):
                html = mark_safe(_markdown.renderer.render(tokens, _markdown.options, {}))
                return format_html('<div class="prose" dir="auto">{}</div>', html)
        return format_html('<div class="text prose" dir="auto">{}</div>', text)


def _keeps_every_word(text: str, tokens: list[Token]) -> bool:
    """Markdown drops a table's spare cells, what follows an opening fence, and whatever is nested too deeply."""
    kept = "".join(token.info * bool(_LANGUAGE.fullmatch(token.info.strip())) + token.content for token in tokens)
    return "".join(kept.translate(_MARKS).split()) == "".join(text.translate(_MARKS).split())


def _is_code(token: Token) -> bool:
    """Whether Markdown has taken a diff's `+`, a program's indentation, `2*3*4` or `__name__` for its own marks."""
    if token.type != "inline":
        return token.markup == "+"
    if token.level == 1 and ("\n " in token.content or "\n\t" in token.content):
        return True
    return any(
        after.markup.startswith("_")
        or (after.nesting == 1 and before.type == "text" and _GLUED_BEFORE.match(before.content[-1:]))
        or (before.nesting == -1 and after.type == "text" and _GLUED_AFTER.match(after.content))
        for before, after in pairwise(token.children or ())
    )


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
            return json.loads(value, object_pairs_hook=_whole_object)
        except (ValueError, RecursionError):
            pass
    return value


def _whole_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("A key that comes twice would lose its first value.")
    return found
