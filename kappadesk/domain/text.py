"""Text from users and judges, made safe to store and to show. No other module lists dangerous characters."""

from kappadesk.domain.regex import regex

# PostgreSQL stores no NUL, and UTF-8 cannot carry half of a surrogate pair.
_UNSTORABLE = regex("[\0\ud800-\udfff]")
# Those, and what acts on a terminal, reorders the text around it, is barred from XML, or is a tag that hides a message.
_UNSEEN = regex(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
    "|\r(?!\n)"
)
_BREAKS = regex("[\t\n\r]")


def is_storable(text: str) -> bool:
    return "\0" not in text if text.isascii() else not _UNSTORABLE.search(text)


def storable(text: str) -> str:
    """With U+FFFD for each character that a database would refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def visible(text: str) -> str:
    """With each unseen character written out. Tabs and line breaks stay; the escapes are JSON’s own."""
    return _UNSEEN.sub(lambda found: _escaped(found[0]), text)


def visible_on_a_page(text: str) -> str:
    """As `visible`, for a browser, which shows any kind of white space safely."""
    return _UNSEEN.sub(lambda found: found[0] if found[0].isspace() else f"⟨U+{ord(found[0]):04X}⟩", text)


def one_line(text: str) -> str:
    """As `visible`, with one space in place of each line break or tab and the white space around it."""
    first, *rest = _BREAKS.split(text)
    parts = [first.rstrip(), *map(str.strip, rest)] if rest else [first]
    return visible(" ".join(filter(None, parts)))


def _escaped(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))
