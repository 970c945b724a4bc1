"""A user's own messages, with a case's fields in place of each {{field}}. Needs no Django."""

import json
import re
from collections.abc import Sequence
from typing import Any

from calibration import prompts
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted

# No name holds a double quote, so that JSON in doubled braces stays text.
_PLACEHOLDER = re.compile(r'\{\{([^{}"\n]{1,200}+)\}\}')


def fill(template: str, content: prompts.Content) -> str:
    """In one pass, so that braces in a case's text stay text. A field that the case lacks is empty."""
    return _PLACEHOLDER.sub(lambda found: prompts.as_text(content.get(found[1].strip(), "")), template)


def fields_in(templates: Sequence[str], shown: Sequence[str]) -> list[str]:
    """Those of the shown fields that the templates name. Raises Refusal if they name any other, or none."""
    named = [name.strip() for template in templates for name in _PLACEHOLDER.findall(template)]
    if not shown:
        raise Refusal("no_text", _("A template names fields of the cases, and there are none yet. Upload cases first."))
    if unknown := [name for name in named if name not in shown]:
        sentence = _("The template names “{field}”, which is not a field that annotators see. Those are {fields}.")
        raise Refusal("unknown_field", sentence, field=unknown[0], fields=quoted(shown))
    if not named:
        sentence = _("The template names no field, so the judge would never see a case. Add one, such as {example}.")
        raise Refusal("no_field", sentence, example=f"{{{{{shown[0]}}}}}")
    return [field for field in shown if field in named]


def names_a_field(text: str, shown: Sequence[str]) -> bool:
    return any(name.strip() in shown for name in _PLACEHOLDER.findall(text))


def from_file(text: str) -> dict[str, Any]:
    """The settings in a template's file: the user message as it stands, or else chat messages as JSON.

    The JSON is a list of messages, or an object with `messages` and perhaps a `reading`, as a download has.
    """
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, list):
        document = {"messages": document}
    if not (isinstance(document, dict) and "messages" in document):
        return {"prompt": text, "system": ""}
    match document["messages"]:
        case [{"role": "user", "content": str(user)}]:
            system = ""
        case [{"role": "system", "content": str(system)}, {"role": "user", "content": str(user)}]:
            pass
        case _:
            sentence = _("A template is one user message of text, with at most a system message before it.")
            raise Refusal("bad_messages", sentence)
    reading = document.get("reading")
    return {"prompt": user, "system": system} | ({"reading": reading} if isinstance(reading, dict) else {})
