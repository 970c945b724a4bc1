"""One line by which to recognise a case in a list."""

from collections.abc import Mapping
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.wording import titled
from labeling.content import ledger, transcript
from labeling.content.prose import as_text, unpacked
from labeling.models import Case

_LENGTH = 140
_BETWEEN = " · "
# Of more fields than this, too little would be left to read.
_MOST_FIELDS = 4


def snippet(case: Case, fields: list[str]) -> str:
    return line(case.shown(fields), _LENGTH) or _("(no content)")


def line(content: Mapping[str, Any], length: int) -> str:
    """The fields share the length, so that a long source leaves room for the answer after it."""
    own = [_gist(heading(name) * (len(content) > 1), value, length) for name, value in content.items()]
    texts = list(filter(None, own))[:_MOST_FIELDS]
    room = length - len(_BETWEEN) * (len(texts) - 1)
    # The shortest first, since what they leave goes to the others.
    for done, place in enumerate(sorted(range(len(texts)), key=lambda place: len(texts[place]))):
        share = room // (len(texts) - done)
        if len(texts[place]) > share:
            texts[place] = texts[place][: share - 1] + "…"
        room -= len(texts[place])
    return _BETWEEN.join(texts)


def heading(field: str) -> str:
    return str(capfirst(field.replace("_", " ")))


def _gist(title: str, given: Any, length: int) -> str:
    """A table's size says nothing without its `title`."""
    value = unpacked(given)
    if transcript.matches(value):
        said = [turn["content"] for turn in value if turn["role"] != "system" and turn.get("content")]
        text = _BETWEEN.join(each[:length] for each in map(as_text, said[:4])) or as_text(value)
    elif ledger.matches(value):
        text = titled(title, ngettext("{rows:,} row", "{rows:,} rows", len(value)).format(rows=len(value)))
    else:
        text = as_text(value)
    return " ".join(text[: 2 * length].split())
