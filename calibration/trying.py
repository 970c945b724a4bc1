"""Trying a version before it is stored. The model is asked only about a sample that the admin wrote.

Its reply to a case of the project would spend that case, and tell the admin what a judge thinks of it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from calibration import runs
from calibration.asking import Asking, Message
from calibration.models import Version
from calibration.providers import PROVIDERS, faults
from calibration.providers.completions import Completion
from calibration.providers.provider import Parameters
from calibration.questions import in_order
from kappadesk.domain.refusal import Refusal


@dataclass
class Tried:
    messages: list[Message]
    # Whether they are filled with a case of the project, for want of a sample.
    real_case: bool = False
    reply: str = ""
    label: str = ""
    on_scale: bool = False
    failure: str = ""


def tried(version: Version, sample: Mapping[str, str], *, reply: str = "", ask: bool = False) -> Tried:
    """The filled messages, and how this reply is read or, with `ask`, the model's own. Raises Refusal."""
    provider = PROVIDERS[version.provider]
    if not provider.prompted:
        raise Refusal("no_prompt", _("{provider} takes no prompt."), provider=provider.title)
    asking = Asking.of(version, with_examples=False)
    content = {field: sample[field] for field in version.fields if sample.get(field)}
    if ask:
        runs.check(version)
        content = content or {field: f"A sample of “{field}”." for field in version.fields}
    case = None if content else version.judge.project.cases_among(in_order(version.judge.criterion, 1)).first()
    found = Tried(asking.messages(case.shown(version.fields) if case else content), case is not None)
    if not (ask or reply):
        return found
    try:
        completion = _ask(version, asking, found.messages) if ask else Completion(reply)
        found.reply = completion.content
        found.label = asking.read(completion, content).label
        found.on_scale = version.scale.match(found.label) is not None
    except faults.Fault as fault:
        found.failure = faults.words(fault.cause, fault.detail)
    return found


def _ask(version: Version, asking: Asking, messages: list[Message]) -> Completion:
    from calibration.providers.client import ask_once

    parameters = Parameters(**version.parameters)
    return ask_once(PROVIDERS[version.provider], version.model, messages, parameters, asking.schema)
