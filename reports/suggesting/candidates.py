"""Which of a version's texts a search rewrites, and the rules that a new text must keep before it is run."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from calibration import prompts, templating, versions
from calibration.models import Version
from calibration.reading_rules import Rule
from kappadesk.domain.refusal import Refusal
from reports.suggesting.material import TuningCase
from reports.suggesting.quotations import COMMON, passages, squeezed

_SHORTEST_FIELD = 8
_IDENTIFIER = re.compile(r"(?<![a-z\d])(?=[a-z]*\d)[a-z\d]{6,}")


def setting(base: Version) -> str:
    """The name of the text to rewrite. A template has its instructions in the longer of its two messages."""
    return "system" if len(base.system) > len(base.prompt) else "prompt"


def text_of(base: Version) -> str:
    return str(getattr(base, setting(base)))


def settings_with(base: Version, text: str) -> dict[str, Any]:
    return {setting(base): text}


def drafted(base: Version, text: str) -> Version:
    """The base with this text, not stored. Raises Refusal."""
    return versions.drafted(base.judge.criterion, base, **settings_with(base, text))


def needed_words(base: Version) -> list[str]:
    """What a template's text says of the reply's form, without which its rule would read nothing."""
    if not base.reading:
        return []
    rule = Rule(**base.reading)
    marks = re.findall(r"[^$.\[\]]+", rule.argument) if rule.kind == "json" else rule.argument.split(",", 1)
    answers = [*rule.spellings, *([] if rule.cuts else base.offered)]
    return [word for word in dict.fromkeys([*marks, *answers]) if word.strip() and _holds(text_of(base), word)]


class Checker:
    def __init__(self, base: Version, cases: Sequence[TuningCase]) -> None:
        self._base, self._needed = base, needed_words(base)
        criterion = base.judge.criterion
        default = versions.default_prompt(criterion)
        # A version is as old as its text. An old text that the search chose would be judged on the tuning cases too.
        stored = Version.objects.filter(judge__criterion=criterion).values_list("prompt", "system")
        self._old = {default, *(prompts.tidy(text) for texts in stored for text in texts)}
        self._public = squeezed("\n".join([base.system, base.prompt, default, *base.fields]))
        self._texts = {case.name: [prompts.as_text(value) for value in case.content.values()] for case in cases}
        self._squeezed = [b" ".join(map(squeezed, texts)) for texts in self._texts.values()]

    def objection(self, text: str, studied: Iterable[str]) -> str:
        """The code of the first rule that the text breaks; empty if it may be run."""
        if not text:
            return "no_prompt"
        if text in self._old:
            return "not_new"
        try:
            drafted(self._base, text)
        except Refusal as refusal:
            return "unusable" if refusal.code == "bad_prompt" else "fields"
        shown = self._base.judge.project.fields
        if templating.fields_named(text, shown) != templating.fields_named(text_of(self._base), shown):
            return "fields"
        if not all(_holds(text, word) for word in self._needed):
            return "reading"
        return "quotes" if self._quotes(text, studied) else ""

    def _quotes(self, text: str, studied: Iterable[str]) -> bool:
        """Whoever reads the prompt must not find a case in it, with its answer."""
        plain = squeezed(text)
        own = set(passages(plain))
        found: set[bytes] = set()
        for value in (value for name in studied for value in self._texts[name]):
            whole = squeezed(value)
            found |= own.intersection(passages(whole))
            found |= {word.encode() for word in _IDENTIFIER.findall(value.casefold()) if word.encode() in plain}
            if len(whole) >= _SHORTEST_FIELD and whole in plain:
                found.add(whole)
        return any(
            piece not in self._public and sum(piece in case for case in self._squeezed) < COMMON for piece in found
        )


def _holds(text: str, word: str) -> bool:
    """Whether the word is there, and not just as a part of a longer one."""
    before, after = (r"[A-Za-z0-9]" if end.isalnum() else r"(?!)" for end in (word[0], word[-1]))
    return re.search(rf"(?<!{before}){re.escape(word)}(?!{after})", text) is not None
