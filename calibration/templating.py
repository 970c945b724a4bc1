"""A user's own messages, with a case's fields in place of each {{field}}. Needs no Django."""

import re
from collections.abc import Sequence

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


def fields_named(text: str, shown: Sequence[str]) -> set[str]:
    return {name.strip() for name in _PLACEHOLDER.findall(text)}.intersection(shown)
