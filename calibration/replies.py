"""Reading a judge's label from its reply: one named field, matched as a whole label, or no label at all.

Every step takes time linear in the reply, whatever it holds. Needs no Django.
"""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from calibration import mentions, thinking
from calibration.providers import confidence
from calibration.providers.completions import Completion
from calibration.providers.faults import Cause, Fault
from kappadesk.domain.scale import MAX_LABEL_LENGTH, NOT_APPLICABLE, UNKNOWN, Scale, fold, says_not_applicable, sense
from kappadesk.domain.text import storable

MAX_REASON_LENGTH = 4000
# Each failed attempt at JSON may scan the whole reply, so their number is bounded.
_MAX_OBJECTS = 20
# Folding can make a text 18 times longer, so only what could be a label is folded.
_LONGEST_SPELLING = 4 * MAX_LABEL_LENGTH

# A judge that is asked in Chinese may put the two answers that are on no scale into Chinese too.
_AS_PAGES_SAY: dict[str | float, str] = {"无法判断": UNKNOWN, "不适用": NOT_APPLICABLE}

_CODE_FENCE = re.compile(r"```[a-zA-Z]*+(.*)```", re.DOTALL)
_OBJECT_START = re.compile(r"""\{\s*+["']|\{\s*+(?:label|reason)\s*+:""", re.IGNORECASE)
_LOOKALIKES = str.maketrans("“”„‘’｛｝：，＂", '"""\'\'{}:,"')
_LABEL_KEY = re.compile(r"""(?:["']label\\?["']|[{,]\s*+label)\s*+:""", re.IGNORECASE)
_LABEL_MEMBER = re.compile(
    r"""[{,]\s*+(["']?)label\1\s*+:\s*+(?:"([^"\\]{1,200}+)"|'([^'\\]{1,200}+)'|(-?[0-9.]{1,20}+))\s*+[,}]""",
    re.IGNORECASE,
)
_REASON_MEMBER = re.compile(r"""reason["']?\s*+:\s*+["'](.*)["']""", re.IGNORECASE | re.DOTALL)
_NOT_A_LETTER = re.compile(r"\\[nrt]|[\W_]")


class Members(list[tuple[str, Any]]):
    """A JSON object with its repeated keys kept."""

    def values(self, name: str) -> list[Any]:
        return [value for key, value in self if key.strip().lower() == name]


_DECODER = json.JSONDecoder(object_pairs_hook=Members, parse_int=str, parse_float=str, strict=False)


@dataclass(frozen=True)
class Reading:
    # In the scale's spelling, or UNKNOWN, or what the judge invented.
    label: str
    reason: str = ""
    # What the reply states beside the label. Higher is surer.
    confidence: float | None = field(default=None, compare=False)
    # The label as the reply spells it, and the key or mark before it: these find its tokens.
    written: str = field(default="", compare=False)
    lead: str = field(default="", compare=False)


class _Found(NamedTuple):
    """An object amid prose that names a label."""

    reading: Reading
    # Whether the case holds the same words.
    quoted: bool
    # How many stretches of prose come before it.
    place: int


def read(completion: Completion, scale: Scale, case_text: str) -> Reading:
    """Raises Fault unless the reply gives exactly one label as the judge's own."""
    if completion.finish == "content_filter":
        raise Fault(Cause.MODERATED)
    text = completion.content.removeprefix("\ufeff").strip()
    if reading := _whole(text, scale):
        return reading
    text = _after_thinking(text, case_text)
    if reading := _whole(text, scale):
        return reading
    if completion.finish == "length":
        raise Fault(Cause.CUT_OFF)
    if not text:
        # Some servers file the whole answer under reasoning. A draft amid real reasoning is no answer.
        if not completion.content.strip() and (reading := _whole(completion.reasoning.strip(), scale)):
            return reading
        raise Fault(Cause.EMPTY)
    if len(text) <= _LONGEST_SPELLING and (label := match(text, scale)):
        return Reading(label, written=text)
    return _amid_prose(text, scale, case_text)


def _after_thinking(text: str, case_text: str) -> str:
    # Marks within the strings of one whole object are the judge's words about the case.
    while _one_object(text) is None and (marks := thinking.marks_in(text)):
        answer = thinking.after_first(text, marks)
        text = thinking.outside(text, marks) if _one_object(answer) is None else answer
        if marks.closing.search(case_text) and _letters(text) and _letters(text) in _letters(case_text):
            raise Fault(Cause.UNREADABLE, "quoted")
    return text


def _whole(text: str, scale: Scale) -> Reading | None:
    members = _one_object(text)
    return None if members is None else _reading(members, scale)


def _one_object(text: str) -> Members | None:
    """The members of a text that is one JSON object and nothing else, but for a code fence."""
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1].strip()
    members, end = _object_at(text, 0)
    return members if end == len(text) else None


def json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that begins here, or None, and where it ends. Its objects are Members and its numbers are text."""
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _object_at(text: str, start: int) -> tuple[Members | None, int]:
    value, end = json_at(text, start)
    return (value, end) if isinstance(value, Members) else (None, start)


def _reading(members: Members, scale: Scale) -> Reading:
    values = [str(value) if isinstance(value, bool) else value for value in members.values("label")]
    if not values or not all(isinstance(value, str) for value in values):
        raise Fault(Cause.UNREADABLE, "no_label")
    labels = {_label(value, scale) for value in values}
    if len(labels) > 1:
        raise Fault(Cause.UNREADABLE, "several_labels")
    reason = next((value for value in members.values("reason") if isinstance(value, str)), "")
    stated = confidence.stated(next(iter(members.values("confidence")), None))
    return Reading(labels.pop(), storable(reason[:MAX_REASON_LENGTH]), stated, values[-1], "label")


def _label(value: str, scale: Scale) -> str:
    value = storable(value.strip())
    if len(value) > _LONGEST_SPELLING:
        value = f"{value[:_LONGEST_SPELLING]}…"
    label = match(value, scale) or fold(value)
    if not label:
        raise Fault(Cause.UNREADABLE, "no_label")
    return label if len(label) <= MAX_LABEL_LENGTH else f"{label[: MAX_LABEL_LENGTH - 1]}…"


def match(text: str, scale: Scale) -> str | None:
    """Zero-width spaces and their kind are no part of a spelling, unless a label of the scale has them."""
    if NOT_APPLICABLE in scale.labels and says_not_applicable(text):
        return NOT_APPLICABLE
    label = scale.match(text) or scale.match("".join(each for each in text if unicodedata.category(each) != "Cf"))
    return label or scale.match(_AS_PAGES_SAY.get(sense(text), ""))


def _amid_prose(text: str, scale: Scale, case_text: str) -> Reading:
    """Every object that names a label is found. Quotations from the case aside, they must all agree."""
    plain, case_letters = text.translate(_LOOKALIKES), _letters(case_text)
    found: list[_Found] = []
    prose: list[str] = []
    position = 0
    while opening := _OBJECT_START.search(plain, position):
        if len(prose) == _MAX_OBJECTS:
            raise Fault(Cause.UNREADABLE, "many_objects")
        prose.append(plain[position : opening.start()])
        members, position = _object_at(text, opening.start())
        if members is None:
            position = plain.rfind("}") + 1
            reading, spelling = _damaged(text[opening.start() :], scale)
            found.append(_Found(reading, _letters(f"label{spelling}") in case_letters, len(prose)))
        elif members.values("label"):
            quoted = _letters(text[opening.start() : position]) in case_letters
            found.append(_Found(_reading(members, scale), quoted, len(prose)))
    prose.append(plain[position:])
    own = [each for each in found if not each.quoted]
    if not own:
        raise Fault(Cause.UNREADABLE, "quoted" if found else "no_label")
    # A last object that the case also holds may be a quotation or the judge's final word, so it has to agree too.
    if len({each.reading.label for each in [*own, found[-1]]}) > 1:
        raise Fault(Cause.UNREADABLE, "several_labels")
    if any(_LABEL_KEY.search(part) for part in prose):
        raise Fault(Cause.UNREADABLE, "label_outside")
    reading, _, place = own[-1]
    before, after = prose[place - 1], "\n".join(prose[place:])
    if not mentions.is_answer(reading.label, before, after, scale, reasoned=bool(reading.reason)):
        raise Fault(Cause.UNREADABLE, "mentioned")
    if mentions.is_taken_back(reading.label, after, scale):
        raise Fault(Cause.UNREADABLE, "several_labels")
    return reading


def _damaged(written: str, scale: Scale) -> tuple[Reading, str]:
    """An object with stray quotes or escapes counts if it is closed, flat, and names a label exactly once."""
    # Look-alikes help to find the members. Their values are cut from what was written, where a label may hold a ’.
    text = written.translate(_LOOKALIKES)
    member, end = _LABEL_MEMBER.search(text), text.rfind("}")
    if not member or len(_LABEL_KEY.findall(text)) > 1 or end < member.end() - 1:
        raise Fault(Cause.UNREADABLE, "broken_json")
    if re.search("[{}]", text[1 : member.start() + 1]):
        raise Fault(Cause.UNREADABLE, "broken_json")
    spelling = written[slice(*max(member.span(group) for group in (2, 3, 4)))]
    start, stop = (0, member.start()) if member.start() else (member.end(), end)
    reason = _REASON_MEMBER.search(text, start, min(stop, start + MAX_REASON_LENGTH))
    because = written[slice(*reason.span(1))] if reason else ""
    return Reading(_label(spelling, scale), because, written=spelling, lead="label"), spelling


def _letters(text: str) -> str:
    """The form in which a quotation is sought: a judge that quotes also respaces and requotes."""
    return _NOT_A_LETTER.sub("", text).casefold()
