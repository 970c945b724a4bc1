"""The question that stands above the answers. It is the rubric's first paragraph, so judges are asked it too."""

import re
from typing import NamedTuple

from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from labeling import rubrics
from labeling.models import Criterion

MAX_LENGTH = 200
# One line with no Markdown in it, which ends the text or a paragraph.
_OPENING = re.compile(rf"(?![#>|*+-]|\d+\. )((?:(?!\*\*)[^\n`]){{1,{MAX_LENGTH}}})(?:\n\s*\n|\Z)")


class Parts(NamedTuple):
    # Empty if the rubric does not open with one.
    question: str
    instructions: str


def split(rubric: str) -> Parts:
    text = rubric.strip()
    found = _OPENING.match(text)
    return Parts(found[1], text[found.end() :]) if found else Parts("", text)


def default(ordinal: bool) -> str:
    return _("How do you rate this case?") if ordinal else _("Which label fits this case?")


def ask(criterion: Criterion, question: str, author: str) -> None:
    """Make this the question, in a new version of the rubric."""
    question, rubric = " ".join(question.split()), criterion.rubric
    if not (question and is_storable(question) and split(question).question == question):
        raise Refusal("bad_question", _("A question is plain text of 1 to {most} characters."), most=MAX_LENGTH)
    old = split(rubric.text)
    if question == old.question:
        return
    if rubric.text and criterion.human_labels.exists():
        sentence = _("People have labelled under this rubric. Edit it on the site, which asks if its meaning changes.")
        raise Refusal("rubric_in_use", sentence)
    text = f"{question}\n\n{old.instructions}".strip()
    rubrics.revise(criterion, author, text, dict(rubric.definitions), base=rubric.number)
