"""What the tools' readers share: forgiving access to records, hiding, and the choice of a question."""

import contextlib
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold
from kappadesk.files import columns, documents
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.options import Options
from kappadesk.files.sheets import Sheet, from_records

# Tools grade in their own words. Each is read as the first of these that is on the scale.
PASSED = ("pass", "correct", "true", "yes", "C")
FAILED = ("fail", "incorrect", "false", "no", "I")


def dig(value: Any, *path: str) -> Any:
    """The value at the end of a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any, *path: str) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def objects(value: Any, *path: str) -> list[dict[str, Any]]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def as_list(value: Any) -> list[Any]:
    """Tools write one value bare, and several as a list."""
    return value if isinstance(value, list) else [value]


def metadata(value: Any, *path: str) -> dict[str, Any]:
    """A tool's free-form metadata as columns, which stay out of the content unless they are given a role."""
    return {f"metadata.{key}": item for key, item in mapping(value, *path).items() if not key.startswith("_")}


def records(sheet: Sheet) -> list[dict[str, Any]]:
    """A sheet's rows as the objects that the tool wrote. A flat table holds their inner values as JSON."""
    is_flat = not any(isinstance(cell, list | dict) for column in sheet.columns for cell in column)
    own = [list(map(decoded, column)) for column in sheet.columns] if is_flat else sheet.columns
    return [dict(zip(sheet.header, row, strict=True)) for row in zip(*own, strict=True)]


def decoded(cell: Any) -> Any:
    """The list, object or quoted text that a CSV cell spells in JSON, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{", '"')):
        with contextlib.suppress(ValueError):
            ((_line, cell),) = documents.parse("", cell, [])
    return cell


def chosen(sheet: Sheet, options: Options) -> dict[int, columns.ColumnRole]:
    """The roles that a person gave to its columns, now or for an earlier upload."""
    own = options.for_file(sheet.file, sheet.title).columns
    return columns.chosen_roles(sheet.header, {**dict(options.earlier.columns), **own})


def hide_all_but(sheet: Sheet, kept: Container[int], options: Options) -> Sheet:
    """The sheet with its other columns as metadata: a tool's table names its scores as its user did, so any may be one.

    A column that a person chose keeps its header, and so does one of labels that they added to the table.
    """
    own = chosen(sheet, options)

    def stays(index: int) -> bool:
        if index in kept or index in own:
            return True
        role = columns.guess(sheet.header[index])
        is_theirs = role.declared or role.name in columns.KINDS
        return is_theirs and not any(isinstance(decoded(cell), list) for cell in sheet.columns[index])

    return replace(sheet, header=[name if stays(i) else f"metadata.{name}" for i, name in enumerate(sheet.header)])


def without_empty_content(sheet: Sheet) -> Sheet:
    """A field that a tool may have, but no case of this file does, is not announced to annotators."""
    kept = [i for i, name in enumerate(sheet.header) if not name.startswith("content:") or any(sheet.text(i))]
    return replace(sheet, header=[sheet.header[i] for i in kept], columns=[sheet.columns[i] for i in kept])


def no_labels(file: str) -> FileNote:
    return FileNote.of(
        "no_tool_labels", _("It gives no label: nothing in it was annotated or graded to the end."), file
    )


def choose(file: str, found: Iterable[str], options: Options, default: Iterable[str] = ()) -> dict[str, str]:
    """The names to read, each with its criterion. Those asked for, else the default ones, are one question."""
    names = list(dict.fromkeys(found))
    if options.question and names:
        wanted = {fold(options.question), *map(fold, options.question.split(","))}
        if asked := [name for name in names if fold(name) in wanted]:
            return dict.fromkeys(asked, asked[0])
        sentence = _("It has no question, scorer or metric called {name}, only {names}.")
        raise FileError("no_such_question", sentence, file, name=quote(options.question), names=listing(names))
    if (usual := list(default)) and not any(
        fold(options.criterion) == fold(name) for name in names if name not in usual
    ):
        return dict.fromkeys(usual, usual[0])
    return {name: name for name in names}


def label_sheet(
    file: str, labels: list[dict[str, Any]], numbers: list[int], unit: str, questions: dict[str, str], **about: Any
) -> Sheet:
    """Labels in the long form, each with its `criterion`. A sole question names none: other tools call it otherwise."""
    if len(set(map(fold, questions.values()))) < 2:
        about["question"] = next(iter(questions.values()), "")
        labels = [{key: value for key, value in label.items() if key != "criterion"} for label in labels]
    return from_records(file, labels, numbers, unit, converted=True, **about)
