"""What changed from one version to another."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from calibration.models import Version

# SequenceMatcher takes quadratic time or worse, so longer passages are shown as replaced whole.
_MOST_PIECES = 1500


class Piece(NamedTuple):
    # "same", "removed" or "added".
    kind: str
    text: str


class Diff(NamedTuple):
    # Each is a setting's name, its old value and its new one.
    settings: list[tuple[str, str, str]]
    # Empty if the prompts are the same.
    prompt: list[Piece]


def settings_of(version: Version) -> dict[str, str]:
    """A version's settings in words. Its examples are only counted, because they hold labels."""
    given = version.parameters
    settings = {"Provider": version.provider, "Model": version.model}
    if given:
        ignored = given["thinking"] and version.provider == "deepseek"
        settings |= {
            "Thinking": "on" if given["thinking"] else "off",
            "Temperature": "ignored while thinking" if ignored else f"{given['temperature']:g}",
            "Token limit": f"{given['max_tokens']:,}",
            "JSON enforced": "yes" if given["structured"] else "no",
            "Worked examples": str(len(version.examples)),
        }
    if given and version.provider == "openrouter":
        settings["Host"] = given["host"] or "the first that answers"
        settings["Data collection"] = "allowed" if given["data_collection"] else "denied"
    settings |= {
        "Fields": ", ".join(version.fields),
        "Rubric": f"version {version.rubric.number}" if version.rubric else "",
    }
    return {name: value for name, value in settings.items() if value}


def between(old: Version, new: Version) -> Diff:
    before, after = settings_of(old), settings_of(new)
    if old.examples != new.examples and len(old.examples) == len(new.examples):
        after["Worked examples"] += ", not the same ones"
    changes = [(name, before.get(name, "none"), after.get(name, "none")) for name in after | before]
    pieces = list(_pieces(old.prompt, new.prompt, by_line=True)) if old.prompt != new.prompt else []
    return Diff([change for change in changes if change[1] != change[2]], pieces)


def _pieces(old: str, new: str, *, by_line: bool) -> Iterator[Piece]:
    a, b = (re.findall(r"[^\n]+|\n" if by_line else r"\w+[ ]?|\W", text) for text in (old, new))
    small = max(len(a), len(b)) <= _MOST_PIECES
    steps = SequenceMatcher(None, a, b).get_opcodes() if small else [("replace", 0, len(a), 0, len(b))]
    for step, a_from, a_to, b_from, b_to in steps:
        removed, added = "".join(a[a_from:a_to]), "".join(b[b_from:b_to])
        if step == "equal":
            yield Piece("same", added)
        elif step == "replace" and by_line:
            yield from _pieces(removed, added, by_line=False)
        else:
            yield from (piece for piece in (Piece("removed", removed), Piece("added", added)) if piece.text)
