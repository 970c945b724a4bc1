"""A project's labels, and the one rule for when two spellings are the same label. Needs no Django."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise, permutations
from typing import Literal

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.regex import regex

UNKNOWN = "unknown"
# A person’s answer that the question does not arise for the case. Like UNKNOWN, it is on no scale.
NOT_APPLICABLE = "(does not apply)"
MAX_LABELS = 50
MAX_LABEL_LENGTH = 100
# Fewer labels than this may be off the scale by chance.
_TELLING = 3

_WHOLE_NUMBER = regex(r"(-?\d+)[.,]0+")
# Not "1,000", which may be a thousand, nor "01", which may be a code.
_NUMBER = regex(r"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d+|,\d\d?|,\d{4,})?|\.\d+|0,\d+)(?:e[+-]?\d{1,3})?")
_WRAPPED = regex(r"""(\*\*|["'`])(.+)\1|“(.+)”""")
_BETWEEN_WORDS = regex(r"(?<=[^\W\d_])[ _-](?=[^\W\d_])")
YES_NO = dict.fromkeys(("true", "1", "yes", "y", "t"), True) | dict.fromkeys(("false", "0", "no", "n", "f"), False)
_BOOLEANS = {"true": "1", "false": "0"}
_PLACEHOLDER = regex(r"n[/.]?a\.?|<na>|nan|nat|null|undefined|\\n|[-–—]+|#(n/a|div/0!|ref!|value!|name\?|nu(m|ll)!)")
# Each of these stands for a missing value in some files, and for a class in others.
_PLACEHOLDER_OR_LABEL = ("none", "nil", "missing", "?", "tbd")


def seen(text: str) -> str:
    """Without the characters that take no room, such as a zero-width space, and with single spaces."""
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return " ".join(text.split())


def fold(text: str) -> str:
    """The form in which names are compared: letter case, width, stray spaces and `3.0` for `3` fall away."""
    folded = seen(unicodedata.normalize("NFKC", text).casefold())
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else folded


def number(text: str) -> float | None:
    """The finite number that the text spells, with a decimal point or comma."""
    folded = fold(text).replace("−", "-")
    value = float(folded.replace(",", ".")) if _NUMBER.fullmatch(folded) else math.inf
    return value + 0.0 if math.isfinite(value) else None


@lru_cache(maxsize=1024)
def sense(text: str) -> str | float:
    """What the spellings of one label share. Beyond `fold`: `0.50` is `0.5`, and `"Not-sure."` is `not_sure`."""
    bare = fold(text)
    if wrapped := _WRAPPED.fullmatch(bare):
        bare = wrapped[2] or wrapped[3]
    bare = bare.removesuffix(".").removesuffix("。") or bare
    value = number(bare)
    return _BETWEEN_WORDS.sub(" ", bare) if value is None else value


def is_placeholder(text: str) -> bool:
    """Whether programs write this for a missing value. It is a label only on a scale that someone gave."""
    return bool(_PLACEHOLDER.fullmatch(fold(text))) or may_be_meant(text)


def says_not_applicable(text: str) -> bool:
    """Whether the text spells NOT_APPLICABLE. Not “n/a”, which programs write for a missing value."""
    return sense(text) in (NOT_APPLICABLE, "does not apply", "not applicable", "不适用")


def says_cant_tell(text: str) -> bool:
    """Whether the text is the Chinese desk's word for UNKNOWN. Unlike the English one, a scale may have it."""
    return sense(text) == "无法判断"


def may_be_meant(text: str) -> bool:
    return fold(text) in _PLACEHOLDER_OR_LABEL


def _is_grade(text: str, low: float, high: float) -> bool:
    value = number(text)
    return value is not None and low <= value <= high and (2 * value).is_integer()


def look_like_grades(labels: Collection[str]) -> Literal["yes", "no", "perhaps"]:
    """Numbers in steps are grades. Three small ones are as often codes, as in 0 for a tie and 1 or 2 for a winner."""
    values = sorted({value for label in labels if (value := number(label)) is not None})
    if len(values) < 3 or len(values) < len(labels):
        return "no"
    if not all(value.is_integer() for value in values):
        return "yes"
    steps = {high - low for low, high in pairwise(values)}
    if max(map(abs, values)) <= 10 or (len(steps) == 1 and steps != {1}):
        return "yes" if len(values) > 3 else "perhaps"
    return "perhaps" if values[0] >= 0 and values[-1] <= 100 else "no"


@record
class Scale:
    labels: tuple[str, ...]
    ordinal: bool = False

    @classmethod
    def found_in(cls, spellings: Iterable[str] | Mapping[str, int], ordinal: bool = False) -> "Scale":
        """One label for each sense, in its commonest spelling: numbers by value, words by the alphabet."""
        uses = Counter(spellings)
        forms: Counter[str] = Counter()
        for spelling, count in uses.items():
            value = sense(spelling)
            forms[f"{value:.15g}" if isinstance(value, float) else seen(spelling)] += count
        labels: dict[str | float, str] = {}
        # On a tie the plainest spelling stands, so that the order of the rows does not matter.
        for form in sorted(forms, key=lambda f: (not unicodedata.is_normalized("NFKC", f), -forms[f], f.swapcase())):
            if form and len(form) <= MAX_LABEL_LENGTH and cls(()).match(form) != UNKNOWN:
                labels.setdefault(sense(form), form)
        if labels.keys() <= {0.0, 1.0, *_BOOLEANS} and labels.keys() & {0.0, 1.0}:
            labels = {sense(form): form for form in (_BOOLEANS.get(fold(word), word) for word in labels.values())}
        if all(isinstance(value, float) for value in labels):
            return cls(tuple(labels[value] for value in sorted(labels)), ordinal)
        return cls(tuple(sorted(labels.values(), key=fold)), ordinal)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        cant_tell = dict.fromkeys((UNKNOWN, "can't tell", "can’t tell", "cant tell", "cannot tell"), UNKNOWN)
        return cant_tell | {fold(label): label for label in self.labels}

    @cached_property
    def _by_sense(self) -> dict[str | float, str]:
        uses = Counter(map(sense, self._by_spelling))
        found = {sense(text): label for text, label in self._by_spelling.items() if uses[sense(text)] == 1}
        if set(map(sense, self.labels)) <= {0.0, 1.0, *_BOOLEANS}:
            for word, digit in _BOOLEANS.items():
                if label := found.get(word) or found.get(float(digit)):
                    found.setdefault(word, label)
                    found.setdefault(float(digit), label)
        return found

    def match(self, text: str) -> str | None:
        """The label that the whole text spells, UNKNOWN for "can't tell", or None. On 0 and 1, `true` is 1."""
        return self._by_spelling.get(fold(text)) or self._by_sense.get(sense(text))

    @property
    def is_numeric(self) -> bool:
        return all(number(label) is not None for label in self.labels)

    @cached_property
    def positions(self) -> tuple[float, ...]:
        """Where each label stands: its value if the labels are numbers in rising or falling order, else its rank."""
        values = [value for label in self.labels if (value := number(label)) is not None]
        steps = [later - earlier for earlier, later in pairwise(values)]
        if len(values) == len(self.labels) and (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
            return tuple(values)
        return tuple(map(float, range(len(self.labels))))

    def twins(self) -> list[tuple[str, str]]:
        """Pairs that are probably one label, the shorter first: `Y` and `yes`, or `P`, `pass`, `F` and `fail`."""
        words = {label: fold(label) for label in self.labels}
        pairs = [(a, b) for a, b in permutations(words, 2) if (len(a), a) < (len(b), b)]
        if all(word in YES_NO for word in words.values()):
            return [(a, b) for a, b in pairs if YES_NO[words[a]] == YES_NO[words[b]]]
        # `A` and `AA` are two credit ratings, and one pair alone may be chance.
        cut = [(a, b) for a, b in pairs if words[b].startswith(words[a]) and b.isalpha() and len(set(words[b])) > 2]
        return cut if len(cut) > 1 and 3 * len(cut) >= len(words) else []

    def looks_ordered(self, judged: Iterable[str] = ()) -> Literal["yes", "no", "perhaps"]:
        """Whether its labels are grades. People who used only 1, 3 and 5 were grading if a judge used 2 and 4."""
        likeness = look_like_grades(self.labels)
        if likeness == "no" or self.positions != tuple(map(number, self.labels)):
            return "no"
        between = [text for text in judged if _is_grade(text, min(self.positions), max(self.positions))]
        return "yes" if look_like_grades(Scale(self.labels, True).with_grades(between).labels) == "yes" else likeness

    def with_grades(self, texts: Iterable[str]) -> "Scale":
        """An ordinal scale of numbers, with the further grades among a judge's labels. A -1 or a 99 is no grade."""
        if not (self.ordinal and self.labels and self.is_numeric):
            return self
        low, high = min(*self.positions, 0), max(*self.positions, 10)
        grades = [text for text in texts if _is_grade(text, low, high)]
        wider = Scale.found_in([*self.labels, *grades], ordinal=True)
        return wider if len(self.labels) < len(wider.labels) <= MAX_LABELS else self

    def is_mostly_missed(self, uses: Mapping[str, int]) -> bool:
        """Whether a judge that used these spellings so often was answering on another scale, or giving scores."""
        off = [text for text in uses if self.match(text) is None]
        if self.ordinal and self.labels and self.is_numeric:
            off = [text for text in off if not _is_grade(text, min(self.positions), max(self.positions))]
        missed = sum(uses[text] for text in off)
        numbers = {value for text in off if (value := number(text)) is not None}
        fractions = [value for value in numbers if not value.is_integer()]
        # Half of a judge's scores from 1 to 10 are on a scale of 1 to 5, and none of them means the same there.
        scoring = len(fractions) > 2 or (len(numbers) > 2 and 10 * missed > sum(uses.values()))
        return len(self.labels) > 1 and missed >= _TELLING and (2 * missed > sum(uses.values()) or scoring)

    def check(self, kept: Collection[str] = ()) -> None:
        """Raise Refusal unless people could label on this scale. A label in `kept` is stored already, and may stay."""
        spellings = [fold(label) for label in self.labels]
        if not 2 <= len(spellings) <= MAX_LABELS:
            sentence = _("A scale has 2 to {most} labels; this one has {count}.")
            raise Refusal("scale_size", sentence, most=MAX_LABELS, count=len(spellings))
        meanings = {
            label: Scale(()).match(label) for label in self.labels if label not in kept or fold(label) == UNKNOWN
        }
        if reserved := [label for label, meaning in meanings.items() if meaning == UNKNOWN]:
            sentence = _("“{label}” stands for “can’t tell” on every scale, so it cannot be a label.")
            raise Refusal("label_reserved", sentence, label=reserved[0])
        if NOT_APPLICABLE in spellings:
            sentence = _("“{label}” cannot be a label. Let the criterion allow “does not apply” instead.")
            raise Refusal("label_reserved", sentence, label=NOT_APPLICABLE)
        for label, spelling in zip(self.labels, spellings, strict=True):
            if not 0 < len(label) <= MAX_LABEL_LENGTH or not spelling or "\0" in label:
                sentence = _("A label is 1 to {most} characters of text; “{label}” is not.")
                raise Refusal("label_length", sentence, most=MAX_LABEL_LENGTH, label=label[:40])
            if spellings.count(spelling) > 1:
                raise Refusal("label_twice", _("The label “{label}” is on the scale twice."), label=label)
