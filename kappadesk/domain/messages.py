"""The reader’s language, and gettext for the library, which needs no Django.

There is one catalogue, in kappadesk/locale. The library reads it itself until the site lends it Django’s reader.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any, Protocol

ENGLISH, CHINESE = "en-gb", "zh-hans"
# Each in its own words, so that its readers find it on a page that they cannot read.
LANGUAGES = {ENGLISH: "English", CHINESE: "简体中文"}
FOLDER = Path(__file__).resolve().parent.parent / "locale"
# The first that is set decides. All but ours are gettext's own, in its order.
_VARIABLES = ("KAPPADESK_LANGUAGE", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")


class Catalogue(Protocol):
    """The part of django.utils.translation that the library needs."""

    def gettext(self, message: str, /) -> str: ...

    def ngettext(self, singular: str, plural: str, count: int, /) -> str: ...

    def get_language(self) -> str | None: ...

    def override(self, language: str, /) -> AbstractContextManager[Any]: ...


class _WithoutDjango:
    _chosen: ContextVar[str] = ContextVar("language", default="")

    def gettext(self, message: str) -> str:
        return _translations(self.get_language()).gettext(message)

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        return _translations(self.get_language()).ngettext(singular, plural, count)

    def get_language(self) -> str:
        return self._chosen.get() or nearest(next(filter(None, map(os.environ.get, _VARIABLES)), ""))

    @contextmanager
    def override(self, language: str) -> Iterator[None]:
        before = self._chosen.set(language)
        try:
            yield
        finally:
            self._chosen.reset(before)


@cache
def _translations(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    with (FOLDER / "zh_Hans/LC_MESSAGES/django.mo").open("rb") as file:
        return GNUTranslations(file)


_catalogue: Catalogue = _WithoutDjango()


def use(catalogue: Catalogue) -> None:
    global _catalogue
    _catalogue = catalogue


def nearest(name: str) -> str:
    """The one of LANGUAGES for a name such as `zh`, `zh-CN` or `zh_SG.UTF-8`."""
    return CHINESE if name.lower().startswith("zh") else ENGLISH


def language() -> str:
    return nearest(_catalogue.get_language() or "")


def speaking(name: str | None) -> AbstractContextManager[Any]:
    """Within it, sentences are made in this language. None keeps the reader's."""
    return _catalogue.override(nearest(name or language()))


def writing(format: str) -> AbstractContextManager[Any]:
    """JSON is for programs, so it is the same whoever asks. Every other format is in the reader's language."""
    return speaking(ENGLISH if format == "json" else None)


def gettext(message: str) -> str:
    return _catalogue.gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalogue.ngettext(singular, plural, count)
