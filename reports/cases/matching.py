"""Whether a case's values hold a text.

SQLite knows the letter case of ASCII alone, so Python decides. The database only rules out ASCII cases first.
"""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import Any

from django.db import connection
from django.db.models import F, Func, IntegerField, Q
from django.db.models.functions import Collate, Length
from django.db.models.lookups import GreaterThan, IContains

from labeling.content.prose import as_text, unpacked

_MOST_WORDS = 4
# JSON within a field may spell any letter this way.
_ESCAPE = "\\u"


class Where(Enum):
    # In a field that people see, or as the whole id, which the searcher then knew already.
    SHOWN = auto()
    # In a hidden field or as part of the id, either of which can give the answer away.
    HIDDEN = auto()


class Matcher:
    def __init__(self, text: str, shown: Collection[str]) -> None:
        self._text, self._shown = text, shown
        self._wanted = " ".join(caseless(text).split())
        # JSON writes letters and digits as they are, so most cases can be ruled out without being parsed.
        self._words = sorted(set(re.findall(r"\w+", self._wanted)), key=len, reverse=True)[:_MOST_WORDS]

    @property
    def likely(self) -> Q:
        """A filter that keeps every case which `find` would find, and few others."""
        return _may_hold("body", self._words) | Q(body__contains=_ESCAPE) | _may_hold("name", self._words)

    def find(self, name: str, body: str) -> Where | None:
        if name == self._text:
            return Where.SHOWN
        hidden = self._holds(name)
        if self._has_words(caseless(body)) or _ESCAPE in body:
            for field, value in json.loads(body).items():
                if any(map(self._holds, texts_in(unpacked(value)))):
                    if field in self._shown:
                        return Where.SHOWN
                    hidden = True
        return Where.HIDDEN if hidden else None

    def _holds(self, text: str) -> bool:
        folded = caseless(text)
        return self._has_words(folded) and self._wanted in " ".join(folded.split())

    def _has_words(self, folded: str) -> bool:
        return all(map(folded.__contains__, self._words))


def searched(name: str, body: str) -> str:
    """All the text in which `Matcher.find` looks, hidden or not, without letter case."""
    texts = (text for value in json.loads(body).values() for text in texts_in(unpacked(value)))
    return " ".join(map(caseless, (name, *texts)))


def _may_hold(column: str, words: list[str]) -> Q:
    """The column has all these words, or a character outside ASCII."""
    if connection.vendor == "sqlite":
        text, size = F(column), "LENGTH(CAST(%(expressions)s AS BLOB))"
    else:
        # In a Turkish database, the capital of i would not be I.
        text, size = Collate(column, "C"), "OCTET_LENGTH(%(expressions)s)"  # type: ignore[assignment]
    beyond_ascii = GreaterThan(Func(column, template=size, output_field=IntegerField()), Length(column))
    return Q(*(IContains(text, word) for word in words or [""])) | Q(beyond_ascii)


def caseless(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Turkish has a dotted capital and a dotless small i, which `casefold` keeps apart from the others.
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("\u0131", "i")


def texts_in(value: Any) -> Iterator[str]:
    """Every text and number at any depth, and no key."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each
        elif each is not None:
            yield as_text(each)
