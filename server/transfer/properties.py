"""All that an import can set on a case, as one flat mapping, so that one rule compares it and one rule undoes it.

The names are those of the slices, "date", "field:NAME", "tag:NAME" and each `Criterion.truth_key` (a label with its
source).
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic_core import to_json

from kappadesk.files import cells
from kappadesk.files.scratch import StoredColumn, lots
from kappadesk.study.rows import CaseRow
from labeling import queue
from labeling.models import Case
from reports.cases import index
from server.transfer import bulk

Properties = dict[str, Any]

FIELD, TAG, TRUTH = "field:", "tag:", "truth"
SLICES = ("typology", "system", "task_id", "cluster")
# The columns of a case that hold its properties.
COLUMNS = ("body", "truths", *SLICES, "date", "tags")


def of_row(case: CaseRow, truths: Properties) -> Properties:
    given = {name: value for name in (*SLICES, "date") if (value := getattr(case, name))}
    return _joined(given, case.content, case.tags, truths)


def of_stored(row: Mapping[str, Any]) -> Properties:
    """`row` holds COLUMNS; without `body`, the content is left out."""
    given = {name: str(row[name]) for name in (*SLICES, "date") if row[name]}
    return _joined(given, json.loads(row.get("body", "{}")), row["tags"].items(), row["truths"])


def _joined(
    given: Properties, content: Mapping[str, Any], tags: Iterable[tuple[str, str]], truths: Properties
) -> Properties:
    given |= {FIELD + name: value for name, value in content.items() if value is not None}
    given |= {TAG + name: value for name, value in tags}
    return given | truths


def is_truth(name: str) -> bool:
    return name.startswith(TRUTH)


def same(name: str, old: Any, new: Any) -> bool:
    """A value that went through a spreadsheet is still the same: 5 is "5", and CRLF is a line break."""
    if old is None or old == new:
        return old == new
    if is_truth(name):
        return old[0] == new[0]
    return cells.text(old).splitlines() == cells.text(new).splitlines()


def as_json(value: Mapping[str, Any]) -> str:
    """The standard library's encoder would take a tenth of a large import's time."""
    return to_json(value).decode() if value else "{}"


class Edit(NamedTuple):
    """New values for some columns of one stored case."""

    pk: int
    values: dict[str, Any]


def edit(pk: int, now: Properties, changed: Collection[str], seen: set[str]) -> Edit:
    """`now` is all that the case will have. `seen` are the properties that people or judges read."""
    values: dict[str, Any] = {}
    fields = {name for name in changed if name.startswith(FIELD)}
    if fields:
        values["body"] = as_json(_under(FIELD, now))
    if fields & seen:
        # Under a new key, a label for the old content that is still on someone's screen is refused.
        values["key"] = queue.new_key()
    if len(fields) < len(changed):
        values["truths"] = as_json({name: value for name, value in now.items() if is_truth(name) and value})
        values |= {name: now.get(name) or "" for name in SLICES}
        values |= {"date": now.get("date"), "tags": as_json(_under(TAG, now))}
    return Edit(pk, values)


class Edits:
    """They are made ready before the project's turn, and wait in a scratch file, since they may hold much text."""

    def __init__(self, edits: Iterable[Edit] = ()) -> None:
        self._rows: dict[tuple[str, ...], StoredColumn] = defaultdict(StoredColumn)
        self._rewritten: list[int] = []
        for lot in lots(edits, lambda one: len(one.values.get("body", ""))):
            self._rewritten += [pk for pk, values in lot if "body" in values]
            for names in {tuple(values) for _pk, values in lot}:
                self._rows[names].extend([(*values.values(), pk) for pk, values in lot if tuple(values) == names])

    def __len__(self) -> int:
        return sum(map(len, self._rows.values()))

    def __iter__(self) -> Iterator[Edit]:
        for names, rows in self._rows.items():
            yield from (Edit(pk, dict(zip(names, values, strict=True))) for *values, pk in rows)

    def write(self) -> None:
        index.outdate(self._rewritten)
        for names, rows in self._rows.items():
            bulk.update(Case, names, rows)


def _under(prefix: str, found: Properties) -> dict[str, Any]:
    return {name.removeprefix(prefix): v for name, v in found.items() if name.startswith(prefix) and v is not None}
