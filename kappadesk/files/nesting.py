"""Values inside cells: objects that open into columns, and dotted paths to what lies deeper."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kappadesk.domain.scale import fold
from kappadesk.files import columns, documents
from kappadesk.files.columns import ColumnRole
from kappadesk.files.scratch import Scratch, StoredColumn
from kappadesk.files.sheets import Sheet, check_size, from_records

# Where a rater's answer is an object, the first of these that it has is the label.
_LABEL_KEYS = ("label", "verdict", "grade", "decision", "rating", "score", "value")
_SAMPLE = 50
_MOST_PATHS = 100
ANY = "*"


def spread(sheet: Sheet, chosen: Mapping[str, str], question: str) -> tuple[Sheet, dict[int, ColumnRole]]:
    """Objects under `content`, `hidden`, `metadata`, `tags`, `human` and `judge` as columns, with their roles."""
    given = columns.chosen_roles(sheet.header, chosen)
    roles = [given.get(index) or columns.guess(name) for index, name in enumerate(sheet.header)]
    opened = {
        index: from_records(sheet.file, (value or {} for value in values))
        for index, (name, role, values) in enumerate(zip(sheet.header, roles, sheet.columns, strict=True))
        if not sheet.textual
        and (
            role.name in ("human", "judge")
            or (columns.key(name) in (*columns.FIELDS, "meta", "metadata", "tags") and index not in given)
        )
        and isinstance(next(filter(None, values), None), dict)
        and all(value is None or isinstance(value, dict) for value in values)
    }
    if not opened:
        return sheet, {}
    asked = _questions([(roles[index], inner.header) for index, inner in opened.items()], question)
    header: list[str] = []
    found: list[Sequence[Any]] = []
    implied: dict[int, ColumnRole] = {}
    for index, name in enumerate(sheet.header):
        if inner := opened.get(index):
            implied |= dict(enumerate(_inner_roles(name, roles[index], inner.header, asked), len(header)))
        header += [f"{name}.{key}" for key in inner.header] if inner else [name]
        found += inner.columns if inner else [sheet.columns[index]]
    check_size(sheet.name, len(sheet), len(header))
    return replace(sheet, header=header, columns=found), implied


def _questions(objects: list[tuple[ColumnRole, list[str]]], question: str) -> list[str]:
    """Keys that people's and judges' objects share are not raters but questions."""
    sides = [[key for role, keys in objects if role.name == kind for key in keys] for kind in ("human", "judge")]
    shared = [key for key in dict.fromkeys(sides[0]) if key in sides[1]]
    if _label_key(shared):
        return []
    chosen = [key for key in (*sides[0], *sides[1]) if fold(key) == fold(question)]
    return chosen[:1] or [key for key in shared if columns.guess(key).name in columns.FIELDS]


def _label_key(keys: list[str]) -> str | None:
    return next((key for word in _LABEL_KEYS for key in keys if columns.key(key) == word), None)


def _inner_roles(name: str, role: ColumnRole, keys: list[str], questions: list[str]) -> Iterator[ColumnRole]:
    """Under `human` or `judge`, an object with a label is one rater's answer; any other has a key for each rater."""
    label = questions[0] if questions else _label_key(keys)
    for key in keys:
        detail = columns.guess(key)
        if columns.key(name) == "tags":
            yield ColumnRole("tag", key)
        elif role.name not in ("human", "judge"):
            declared = columns.key(name) in columns.FIELDS
            yield (
                ColumnRole(columns.key(name), key, declared=True) if declared else ColumnRole("hidden", f"{name}.{key}")
            )
        elif key in questions and len(questions) > 1:
            yield role._replace(criterion=key)
        elif key == label:
            yield role
        elif detail.name == "reason" or (label and detail.name in columns.BESIDE):
            yield ColumnRole(detail.name, role.owner or role.name)
        elif detail.name in ("blind", "superseded", "spent", "tried"):
            yield detail
        else:
            yield (
                ColumnRole(role.name, key) if label is None else ColumnRole("hidden", f"{name}.{key}", bool(questions))
            )


def follow(sheet: Sheet, chosen: Mapping[str, str]) -> tuple[Sheet, dict[str, str], set[int]]:
    """The sheet with a column for each chosen path, the choices with `*` written out, and the columns dug into."""
    header, found = list(sheet.header), list(sheet.columns)
    choices: dict[str, str] = {}
    parents = set()
    for path, role in chosen.items():
        reached = {} if columns.find(sheet.header, path) else _reach(sheet, path)
        for name, (parent, values) in reached.items():
            if name not in header:
                header.append(name)
                found.append(values)
                parents.add(parent)
        choices |= dict.fromkeys(reached or [path], role)
    check_size(sheet.name, len(sheet), len(header))
    return replace(sheet, header=header, columns=found, textual=sheet.textual and not parents), choices, parents


def _reach(sheet: Sheet, path: str) -> dict[str, tuple[int, Sequence[Any]]]:
    steps = re.sub(r"\[(\d+|\*)\]", r".\1", path).split(".")
    scratch = Scratch()
    for length in range(len(steps) - 1, 0, -1):
        for index in columns.find(sheet.header, ".".join(steps[:length])):
            level = {".".join(steps[:length]): StoredColumn(map(parsed, sheet.columns[index]), scratch)}
            for step in steps[length:]:
                level = {
                    f"{name}.{key}": StoredColumn((_item(value, key) for value in values), scratch)
                    for name, values in level.items()
                    for key in (list(_keys(values))[:_MOST_PATHS] if step == ANY else [step])
                }
                check_size(sheet.name, len(sheet), len(level))
            return {
                name if ANY in steps else path: (index, values)
                for name, values in level.items()
                if any(value is not None for value in values)
            }
    return {}


def parsed(cell: Any) -> Any:
    """A cell's value, or the JSON that it spells."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError, RecursionError):
            return documents.storable(json.loads(cell), "", "", [])
    return cell


def _keys(values: Sequence[Any]) -> dict[str, None]:
    nested = (value for value in values if isinstance(value, list | dict))
    return {str(key): None for value in nested for key in (value if isinstance(value, dict) else range(len(value)))}


def _item(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return value[int(key)] if key.isdecimal() and len(key) < 9 and int(key) < len(value) else None
    return value.get(key) if isinstance(value, dict) else None


def paths(sheet: Sheet) -> dict[str, Sequence[Any]]:
    """The paths into its cells that lead to something like labels, each with its values. Of an array, the first few."""
    found: list[str] = []

    def explore(path: str, values: list[Any], depth: int) -> None:
        inner = list(_keys(values))
        if depth and not inner and columns.look_like_labels(values):
            found.append(path)
        for key in inner[: 3 if inner[:1] == ["0"] else 30] if depth < 5 and len(found) < _MOST_PATHS else ():
            explore(f"{path}.{key}", [_item(value, key) for value in values], depth + 1)

    for name, values in zip(sheet.header, sheet.columns, strict=True):
        explore(name, list(map(parsed, values[:_SAMPLE])), 0)
    return {name: values for path in found[:_MOST_PATHS] for name, (_index, values) in _reach(sheet, path).items()}
