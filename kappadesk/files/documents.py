"""JSON and JSON Lines, parsed into values that any database can store."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from kappadesk.domain import text as safe_text
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.regex import regex
from kappadesk.files import limits
from kappadesk.files.errors import FileError, FileNote, place, quote
from kappadesk.files.sheets import check_size

# The lines on which some values start, and those values.
Lot = tuple[Sequence[int], list[Any]]

# Python gives every character of a text four bytes if one is an emoji, so a file is not held as one text.
_BLOCK_CHARACTERS = 200_000
_SPACE = regex(r"\s*")
_ARRAY_OF_OBJECTS = regex(r"\s*\[[ \t\r\n]*(?=\{)")
_AFTER_OBJECT = regex(r"[ \t\r\n]*(?:,[ \t\r\n]*(?=\{)|(\]))")
_UNSTORABLE_ESCAPE = regex(r"\\u(?:0000|[dD][89a-fA-F])")
_NUL_OR_COLON_ESCAPE = regex(r"\\u00(?:00|3[aA])")


class NoPlainArray(Exception):
    """The text is not just one array of objects. `parse_all` will read it, or name its fault."""


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        for key, item in pairs:
            if item != value[key]:
                raise _RepeatedKey(key)
    return value


def _number(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None


# NaN is how pandas and Inspect write a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda name: None, parse_float=_number, strict=False
)


def parse_all(file: str, stream: TextIO, notes: list[str]) -> Iterator[Lot]:
    """The top-level values, some at a time. No lot is empty."""
    first, count, text = 1, 0, _block(stream)
    while text:
        try:
            starts, found = _parse_block(file, text, notes, first)
        except FileError as error:
            length = len(text)
            # A value that spans lines, as a whole document does, is parsed with all that follows it.
            if _ran_out(error.__cause__) and len(text := text + stream.read()) > length:
                continue
            raise
        check_size(file, count := count + len(found), 1)
        if found:
            yield starts, found
        first, text = first + text.count("\n"), _block(stream)


def objects_of_array(file: str, stream: TextIO, notes: list[str]) -> Iterator[dict[str, Any]]:
    """One at a time, so that the array is never held whole. It may raise NoPlainArray after any of them."""
    text = stream.read(_BLOCK_CHARACTERS)
    gap = _ARRAY_OF_OBJECTS.match(text)
    while gap and not gap.lastindex:
        start = gap.end()
        while not (found := _object_at(text, start)):
            # It may only be cut short by the end of the block.
            if not (more := stream.read(max(_BLOCK_CHARACTERS, len(text) - start))):
                raise NoPlainArray
            text, start = text[start:] + more, 0
        value, gap = found
        own = text[start : gap.start()]
        if "\0" in own or _UNSTORABLE_ESCAPE.search(own) or _may_be_deep(own, 0, len(own)):
            (value,) = storable([value], file, "", notes)
        yield value
    if not gap or (text[gap.end() :] + stream.read()).strip():
        raise NoPlainArray


def _object_at(text: str, start: int) -> tuple[dict[str, Any], re.Match[str]] | None:
    """The object, and what parts it from the next one or ends the array."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, _RepeatedKey, RecursionError):
        return None
    return (value, gap) if (gap := _AFTER_OBJECT.match(text, end)) else None


def _block(stream: TextIO) -> str:
    return stream.read(_BLOCK_CHARACTERS) + stream.readline()


def _parse_block(file: str, text: str, notes: list[str], first: int) -> Lot:
    # A file of less than one block is parsed in less time than it takes to load msgspec.
    if len(text) >= _BLOCK_CHARACTERS and (rows := _plain_lines(text)) is not None:
        return range(first, first + len(rows)), rows
    found = list(parse(file, text, notes, first))
    return [line for line, _value in found], [value for _line, value in found]


def _plain_lines(text: str) -> list[Any] | None:
    """What `parse` gives for a value on each line, but far sooner; None if it has anything to mend or refuse."""
    from msgspec import DecodeError
    from msgspec import json as quick

    lines = text.removesuffix("\n").split("\n")
    long = lines if max(map(len, lines)) > 2 * limits.NESTING else ()
    if ("\\" in text and _NUL_OR_COLON_ESCAPE.search(text)) or any(_may_be_deep(line, 0, len(line)) for line in long):
        return None
    try:
        values = list(map(quick.Decoder().decode, lines))
    except (DecodeError, ValueError):
        return None
    # A repeated key is dropped in silence, and its colon with it.
    return values if quick.encode(values).count(b":") == text.count(":") else None


def parse(file: str, text: str, notes: list[str], first: int = 1) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line on which it starts. The text begins on the line `first`."""
    repair = "\0" in text or _UNSTORABLE_ESCAPE.search(text)
    line, counted, position = first, 0, 0
    decode, skip, deep = _DECODER.raw_decode, _SPACE.match, 2 * limits.NESTING
    for _row in range(limits.ROWS + 1):
        position = skip(text, position).end()  # type: ignore[union-attr]
        if position == len(text):
            return
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = decode(text, position)
        except (ValueError, _RepeatedKey, RecursionError) as error:
            raise _unparsed(file, line, error, first) from error
        # Each level of nesting takes two brackets.
        if repair or (position - counted > deep and _may_be_deep(text, counted, position)):
            value = storable(value, file, place("line", line), notes)
        yield line, value
    check_size(file, limits.ROWS + 1, 1)


def _ran_out(error: BaseException | None) -> bool:
    """Whether the text ended within a value, and had no fault before that."""
    return isinstance(error, json.JSONDecodeError) and (error.pos == len(error.doc) or "Unterminated" in error.msg)


def _unparsed(file: str, line: int, error: Exception, first: int) -> FileError:
    if isinstance(error, json.JSONDecodeError):
        # A line that is cut short is only noticed on the next one.
        where = place("line", line if line > 1 else error.lineno)
        sentence, cause = _("It is not valid JSON: {cause} at line {line}, column {column}."), error.msg
        found = {"cause": cause.removesuffix(" at"), "line": first - 1 + error.lineno, "column": error.colno}
        return FileError("bad_json", sentence, file, where, "", **found)
    if isinstance(error, _RepeatedKey):
        sentence = _("Conflicting duplicates: {key} has two different values. Keep one.")
        return FileError("conflicting_keys", sentence, file, place("line", line), key=quote(error.args[0]))
    if isinstance(error, RecursionError):
        return _too_deep(file, place("line", line))
    return FileError("long_number", _("A number in it has thousands of digits. Quote it."), file, place("line", line))


def _too_deep(file: str, where: str) -> FileError:
    return FileError("too_deep", _("It is nested over the limit of {most} levels."), file, where, most=limits.NESTING)


def _may_be_deep(text: str, start: int, end: int) -> bool:
    return text.count("[", start, end) + text.count("{", start, end) > limits.NESTING


def storable(value: Any, file: str, where: str, notes: list[str]) -> Any:
    """A copy without NULs, half surrogates and infinities, which PostgreSQL refuses. Deep nesting is an error.

    What JSON has no type for, such as a date or a decimal, becomes text.
    """

    def copy(item: Any, depth: int) -> Any:
        if isinstance(item, str):
            if safe_text.is_storable(item):
                return item
            note = FileNote.of("text_replaced", _("NUL or half of a surrogate pair was replaced by “\ufffd”."), file)
            if note not in notes:
                notes.append(note)
            return safe_text.storable(item)
        if depth > limits.NESTING:
            raise _too_deep(file, where)
        if isinstance(item, dict):
            return {copy(str(key), depth): copy(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [copy(inner, depth + 1) for inner in item]
        if isinstance(item, float):
            return item if math.isfinite(item) else None
        if item is None or isinstance(item, int):
            return item
        return copy(item.decode(errors="replace") if isinstance(item, bytes) else str(item), depth)

    return copy(value, 0)
