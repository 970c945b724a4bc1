"""The questions on the labelling page, and the answers that come back from it.

A question’s fields end in its criterion’s number, so an answer finds its criterion whatever was renamed, moved or
added while the case was on screen. The first criterion’s have no ending.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from django import forms
from django.template.loader import render_to_string
from django.utils.translation import get_language, gettext

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import content, keys, labels, question
from labeling.models import Criterion, HumanLabel
from labeling.views.forms import KeyField, TextField

_FIELD = re.compile(r"(?:label|rubric)([2-9]|[1-9]\d{1,4}|)", re.ASCII)
_LABEL = forms.CharField(strip=False)
_KEY = KeyField(required=False)
_CASE = KeyField()
_NOTE = TextField(required=False, max_length=labels.MAX_NOTE_LENGTH)


class Sent(NamedTuple):
    case: int
    # By `Criterion.number`: one for each question that was on screen.
    answers: dict[int, labels.Answer]
    note: str
    after: int | None


def read_labels(form: Mapping[str, Any]) -> Sent:
    try:
        answers = {int(end or 1): _answer(form, end) for end in _endings(form) or [""]}
        return Sent(
            _CASE.clean(form.get("case")), answers, _NOTE.clean(form.get("note")), _KEY.clean(form.get("after"))
        )
    except forms.ValidationError:
        sentence = gettext("Answer each question, and keep the note to {most:,} characters of plain text.")
        raise Refusal("bad_label", sentence, most=labels.MAX_NOTE_LENGTH) from None


def _answer(form: Mapping[str, Any], ending: str) -> labels.Answer:
    value, rubric, replaces = (form.get(name + ending) for name in ("label", "rubric", "replaces"))
    return labels.Answer(_LABEL.clean(value), _KEY.clean(rubric), _KEY.clean(replaces))


def chosen(sent: Mapping[str, Any]) -> dict[int, str]:
    """Whichever answers had been chosen when the form was sent, unchecked."""
    return {int(end or 1): str(sent[f"label{end}"])[:200] for end in _endings(sent) if f"label{end}" in sent}


def _endings(sent: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(found[1] for name in sent if (found := _FIELD.fullmatch(name))))


@dataclass
class Question:
    criterion: Criterion
    # The person’s standing label, and the answer that is marked when the page opens.
    mine: HumanLabel | None = None
    chosen: str = ""

    @property
    def ending(self) -> str:
        return "" if self.criterion.number == 1 else str(self.criterion.number)

    def buttons(self) -> str:
        """Its answers, where it is the only question and each of them saves."""
        return self._drawn("buttons")

    def radios(self) -> str:
        return self._drawn("radios")

    def rubric(self) -> str:
        return self._drawn("rubric")

    def _drawn(self, part: str) -> str:
        criterion, rubric = self.criterion, self.criterion.rubric
        name = "" if criterion.project.asked == [criterion] else criterion.name
        defined = tuple(map(tuple, rubric.definitions))
        scale = defined, criterion.ordinal, criterion.may_not_apply
        look = _Look(name, self.ending, rubric.number, rubric.text, *scale, self.chosen)
        return _draw(part, look, get_language())


class _Look(NamedTuple):
    """All that a question’s markup depends on. It is the same for case after case, so it is drawn once."""

    name: str
    ending: str
    version: int
    text: str
    definitions: tuple[tuple[str, ...], ...]
    ordinal: bool
    may_not_apply: bool
    chosen: str


@lru_cache(maxsize=512)
def _draw(part: str, look: _Look, language: str) -> str:
    own = keys.for_labels([pair[0] for pair in look.definitions])
    choices = [(key, *pair) for key, pair in zip(own, look.definitions, strict=True)]
    others = [(keys.CANT_TELL, UNKNOWN), *[(keys.DOES_NOT_APPLY, NOT_APPLICABLE)] * look.may_not_apply]
    asked = question.split(look.text)
    context = {
        "choices": choices,
        "others": others,
        "question": asked.question or question.default(look.ordinal),
        "instructions": asked.instructions and content.instructions(asked.instructions),
        "defined": any(definition for label, definition in look.definitions),
    }
    return render_to_string(f"labeling/desk/{part}.html", look._asdict() | context)
