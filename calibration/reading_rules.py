"""Reading a reply by a user's own rule. Wherever the rule finds an answer, all must be the same. Needs no Django."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from calibration import mentions, replies, thinking
from calibration.providers import confidence
from calibration.providers.completions import Completion
from calibration.providers.faults import Cause, Fault
from calibration.replies import Members, Reading
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import MAX_LABEL_LENGTH, NOT_APPLICABLE, Scale, fold, number, sense
from kappadesk.domain.text import storable
from kappadesk.domain.wording import quoted

MAX_RULE_LENGTH = 200
MAX_SPELLINGS = 200
_MAX_ANSWERS = 100
_REASONS = ("reason", "reasoning", "explanation", "rationale")
_OBJECT_START = re.compile(r"""\{\s*+["'“]|\[\s*+\{""")
_REST_OF_LINE = re.compile(r"[\s*]*+(.*)")
_ONE_WORD = re.compile(r"[\w.-]+")


class _Answer(NamedTuple):
    written: str
    # The JSON object that holds it.
    beside: Members = Members()


@dataclass(frozen=True)
class Rule:
    # json:PATH, between:OPEN,CLOSE, after:PREFIX or whole.
    read: str
    # What the judge writes, and the label that each means.
    spellings: dict[str, str] = field(default_factory=dict)
    # Rising scores, and one label more than them, from low to high. The next label begins at each cut.
    cuts: list[float] = field(default_factory=list)
    cut_labels: list[str] = field(default_factory=list)

    @classmethod
    def checked(cls, given: Mapping[str, Any], scale: Scale) -> "Rule":
        """With its labels as the scale spells them. Raises Refusal."""
        read, spellings = given.get("read"), given.get("spellings") or {}
        if not (isinstance(read, str) and len(read) <= MAX_RULE_LENGTH and read.isprintable() and cls(read)._complete):
            sentence = _("Say how the reply is read: json:PATH, between:OPEN,CLOSE, after:PREFIX or whole.")
            raise Refusal("bad_reading", sentence)
        cuts, cut_labels = _cuts(given.get("cuts") or [], given.get("cut_labels") or [], scale)
        return cls(read, _spellings(spellings, scale), cuts, cut_labels)

    @property
    def kind(self) -> str:
        return self.read.partition(":")[0]

    @property
    def argument(self) -> str:
        return self.read.partition(":")[2]

    @property
    def _path(self) -> list[str]:
        return self.argument.strip().removeprefix("$").replace("[", ".").replace("]", "").removeprefix(".").split(".")

    @property
    def _marks(self) -> tuple[str, str]:
        opening, _comma, closing = self.argument.partition(",")
        return opening, closing

    @property
    def _complete(self) -> bool:
        parts = {"json": self._path, "between": self._marks, "after": [self.argument]}.get(self.kind, [""])
        return self.read == "whole" or all(part.strip() for part in parts)

    @cached_property
    def _by_sense(self) -> dict[str | float, str]:
        return {sense(spelling): label for spelling, label in self.spellings.items()}

    def in_words(self) -> dict[str, str]:
        steps = [f"{label} < {cut:.15g} ≤" for label, cut in zip(self.cut_labels, self.cuts, strict=False)]
        parts = {
            _("Reading rule"): self.read,
            _("Spellings"): ", ".join(f"{spelling}={label}" for spelling, label in self.spellings.items()),
            _("Score cuts"): " ".join([*steps, *self.cut_labels[-1:]]),
        }
        return {name: text for name, text in parts.items() if text}

    def apply(self, completion: Completion, scale: Scale, sent: str) -> Reading:
        """Raises Fault unless the reply gives exactly one label. `sent` is the text of the messages."""
        if completion.finish == "content_filter":
            raise Fault(Cause.MODERATED)
        # The rest might have changed the answer: "Score: 1" may be the start of "Score: 10".
        if completion.finish == "length":
            raise Fault(Cause.CUT_OFF)
        text = _without_thinking(completion.content.removeprefix("\ufeff").strip(), sent)
        if not text:
            raise Fault(Cause.EMPTY)
        answers, lead = self._answers(text, scale)
        if not answers:
            raise Fault(Cause.UNREADABLE, "not_found", rule=self.read)
        if len(answers) > _MAX_ANSWERS or len({self._label(each.written, scale) for each in answers}) > 1:
            raise Fault(Cause.UNREADABLE, "several_labels")
        written, beside = answers[-1]
        reasons = (value for name in _REASONS for value in beside.values(name) if isinstance(value, str))
        return Reading(
            self._label(written, scale),
            storable(next(reasons, text)[: replies.MAX_REASON_LENGTH]),
            confidence=confidence.stated(next(iter(beside.values("confidence")), None)),
            written=written,
            lead=lead,
        )

    def _answers(self, text: str, scale: Scale) -> tuple[list[_Answer], str]:
        """Each answer that the rule finds, and what stands just before one."""
        if self.kind == "json":
            return list(self._in_json(text, scale)), self._path[-1]
        if self.kind == "between":
            found, lead = _between(text, *self._marks), self._marks[0]
        elif self.kind == "after":
            found, lead = _after(text, self.argument), self.argument
        else:
            found, lead = [text], ""
        return [_Answer(written) for each in found if (written := each.strip(" \t\r\n*"))], lead

    def _in_json(self, text: str, scale: Scale) -> Iterator[_Answer]:
        position = 0
        for _count in range(_MAX_ANSWERS):
            if not (opening := _OBJECT_START.search(text, position)):
                return
            value, position = replies.json_at(text, opening.start())
            # Searching on would find the objects that a broken one quotes.
            if value is None:
                raise Fault(Cause.UNREADABLE, "broken_json")
            for answer in _at_path(value, self._path, Members()):
                label, before, after = self._label(answer.written, scale), text[: opening.start()], text[position:]
                if not mentions.is_answer(label, before, after, scale, reasoned=len(answer.beside) > 1):
                    raise Fault(Cause.UNREADABLE, "mentioned")
                if mentions.is_taken_back(label, after, scale):
                    raise Fault(Cause.UNREADABLE, "several_labels")
                yield answer
        raise Fault(Cause.UNREADABLE, "many_objects")

    def _label(self, written: str, scale: Scale) -> str:
        """One word that means nothing here is a label that the judge invented. More words are no label."""
        if len(written) > MAX_LABEL_LENGTH + 10:
            raise Fault(Cause.UNREADABLE, "not_a_label")
        meaning = sense(written)
        if meaning in self._by_sense:
            return self._by_sense[meaning]
        if self.cuts and isinstance(meaning, float):
            return self.cut_labels[bisect_right(self.cuts, meaning)]
        if label := replies.match(written, scale):
            return label
        if self.cuts or not _ONE_WORD.fullmatch(written):
            raise Fault(Cause.UNREADABLE, "not_a_score" if self.cuts else "not_a_label")
        return fold(written)[:MAX_LABEL_LENGTH]


def typed(read: str, spellings: Sequence[str] = (), cuts: str = "", cut_labels: Sequence[str] = ()) -> dict[str, Any]:
    """For `Rule.checked`, from what a form or a command was given: SPELLING=LABEL, and cuts with commas between."""
    pairs = [[part.strip() for part in each.rpartition("=")[::2]] for each in spellings]
    if twice := [spelling for spelling, label in pairs if spelling and dict(pairs)[spelling] != label]:
        raise _twice(twice[0])
    scores = cuts.split(",") if cuts.strip() else []
    return {"read": read, "spellings": dict(pairs), "cuts": scores, "cut_labels": list(cut_labels)}


def _twice(spelling: str) -> Refusal:
    return Refusal("spelling_twice", _("The spelling “{spelling}” is given two meanings."), spelling=spelling)


def _without_thinking(text: str, sent: str) -> str:
    """Marks that the template asks for, or that the case holds, are part of the reply."""
    marks = thinking.marks_in(text)
    if marks is None or any(mark.search(sent) for mark in marks):
        return text
    opening = marks.opening.search(text)
    # Thinking comes first. A chat template may have written its opening mark.
    return text if text[0] in "{`" or (opening and opening.start()) else thinking.outside(text, marks)


def _between(text: str, opening: str, closing: str) -> list[str]:
    found, position = [], 0
    while (start := text.find(opening, position)) >= 0:
        end = text.find(closing, start + len(opening))
        if end < 0:
            raise Fault(Cause.UNREADABLE, "unclosed", mark=opening)
        found.append(text[start + len(opening) : end])
        position = end + len(closing)
    return found


def _after(text: str, prefix: str) -> list[str]:
    """The rest of each line that holds the prefix, or the next line if that is blank."""
    return [rest[1] for part in text.split(prefix)[1:] if (rest := _REST_OF_LINE.match(part))]


def _at_path(value: Any, path: list[str], holder: Members) -> Iterator[_Answer]:
    """A key that is given twice leads both ways."""
    if not path:
        if not isinstance(value, str | bool) or not str(value).strip():
            raise Fault(Cause.UNREADABLE, "not_a_label")
        yield _Answer(str(value).lower() if isinstance(value, bool) else value.strip(), holder)
    elif isinstance(value, Members):
        for key, member in value:
            if key == path[0]:
                yield from _at_path(member, path[1:], value)
    elif isinstance(value, list) and path[0].isdecimal() and int(path[0]) < len(value):
        yield from _at_path(value[int(path[0])], path[1:], holder)


def _on_scale(label: object, scale: Scale) -> str:
    if matched := replies.match(str(label), scale):
        return matched
    sentence = _("“{label}” is not a label of the scale, which has {labels}.")
    raise Refusal("not_on_scale", sentence, label=str(label)[:MAX_LABEL_LENGTH], labels=quoted(scale.labels))


def _spellings(given: Any, scale: Scale) -> dict[str, str]:
    texts = [str(each).strip() for each in given] if isinstance(given, Mapping) else [""]
    if len(texts) > MAX_SPELLINGS or not all(
        0 < len(each) <= MAX_LABEL_LENGTH and each.isprintable() for each in texts
    ):
        sentence = _("Give at most {most} spellings, each as SPELLING=LABEL in at most {length} characters.")
        raise Refusal("bad_spelling", sentence, most=MAX_SPELLINGS, length=MAX_LABEL_LENGTH)
    spellings = {text: _on_scale(label, scale) for text, label in zip(texts, given.values(), strict=True)}
    meant: dict[str | float, str] = {}
    for text, label in spellings.items():
        if meant.setdefault(sense(text), label) != label:
            raise _twice(text)
    return spellings


def _cuts(given: Any, labels: Any, scale: Scale) -> tuple[list[float], list[str]]:
    if not (given or labels):
        return [], []
    scores = [number(str(each)) for each in given] if isinstance(given, list | tuple) else [None]
    cuts = [math.nan if score is None else score for score in scores]
    if not all(low < high for low, high in pairwise([-math.inf, *cuts])):
        raise Refusal("bad_cuts", _("Cuts are numbers, from the lowest to the highest."))
    # On a scale with no order, nothing says whether a high score is a pass or a fail.
    labels = labels or [label for label in scale.labels if scale.ordinal and label != NOT_APPLICABLE]
    if not (cuts and isinstance(labels, list | tuple) and len(labels) == len(cuts) + 1):
        sentence = _("Name the labels from low scores to high, one more than there are cuts. The scale has {labels}.")
        raise Refusal("bad_cut_labels", sentence, labels=quoted(scale.labels))
    return cuts, [_on_scale(label, scale) for label in labels]
