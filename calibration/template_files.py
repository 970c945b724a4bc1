"""What a template's file holds: a user message, chat messages, a whole request, or a download. Needs no Django."""

import json
from dataclasses import asdict
from typing import Any

from calibration.providers.provider import EXTRA_FIELDS, Parameters
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted

_PARAMETERS = {"temperature": "temperature", "max_tokens": "max_tokens", "max_completion_tokens": "max_tokens"}
_READ_APART = {"messages", "system", "reading", "reasoning_effort"}
# The model is an option of its own, and the rest change no answer.
_PASSED_OVER = {"model", "stream", "store", "user", "metadata", "logprobs", "top_logprobs"}


def settings_in(text: str, *, is_json: bool = False) -> dict[str, Any]:
    """For `versions.drafted`. Unless it `is_json`, text that is not chat messages is the user message as it stands."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as fault:
        if is_json:
            raise Refusal("bad_json", _("The template’s file is not valid JSON: {why}."), why=str(fault)) from None
        document = None
    if isinstance(document, list):
        document = {"messages": document}
    if not (is_json or (isinstance(document, dict) and "messages" in document)):
        return {"prompt": text, "system": ""}
    match document:
        case {"messages": [{"role": "user", "content": str(user)}]} if isinstance(document.get("system", ""), str):
            # Anthropic's requests have it beside the messages.
            system = document.get("system", "")
        case {"messages": [{"role": "system", "content": str(system)}, {"role": "user", "content": str(user)}]}:
            pass
        case _:
            sentence = _("A template is one user message of text, with at most a system message before it.")
            raise Refusal("bad_messages", sentence)
    parameters = document.get("parameters") if "kappadesk_judge" in document else _of_request(document)
    reading = document.get("reading")
    settings = {"prompt": user, "system": system, "parameters": _checked(parameters)}
    return settings | ({"reading": reading} if isinstance(reading, dict) else {})


def _of_request(request: dict[str, Any]) -> dict[str, Any]:
    request = {field: value for field, value in request.items() if value is not None}
    if unsent := sorted(request.keys() - {*_READ_APART, *_PARAMETERS, *EXTRA_FIELDS, *_PASSED_OVER}):
        sentence = _("The template’s file holds {fields}, which would not be sent. Take that out, or use an option.")
        raise Refusal("unsent_field", sentence, fields=quoted(unsent))
    parameters = {name: request[field] for field, name in _PARAMETERS.items() if field in request}
    if effort := request.get("reasoning_effort"):
        parameters |= {"thinking": False} if effort == "none" else {"effort": effort}
    extra = {field: value for field, value in request.items() if field in EXTRA_FIELDS}
    return parameters | ({"extra": json.dumps(extra)} if extra else {})


def _checked(parameters: Any) -> dict[str, Any]:
    kinds = {name: {type(default)} for name, default in asdict(Parameters()).items()} | {"temperature": {int, float}}
    for name, value in (parameters if isinstance(parameters, dict) else {"parameters": None}).items():
        if type(value) not in kinds.get(name, ()):
            raise Refusal("bad_parameters", _("The template’s file has a wrong value for “{name}”."), name=name[:100])
    return dict(parameters)
