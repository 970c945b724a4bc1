"""The shapes in which JSON holds a table."""

from collections.abc import Sequence
from typing import Any

from kappadesk.files import cells, columns, grids
from kappadesk.files.options import Options
from kappadesk.files.table import Table, check_size, from_records, stem

_IDS = {"case_id", "task_id"}
# Where a rater's answer is an object, the first of these that it has is the label.
_LABEL_KEYS = ("label", "verdict", "grade", "decision", "rating", "score", "value")


def _roles(record: dict[str, Any], options: Options) -> set[str]:
    return {role.name for role in columns.assign(list(record), options.columns)}


def from_document(file: str, value: Any, options: Options, notes: list[str]) -> list[Table]:
    """An array of objects or of rows; an object of ids, of columns or of such arrays; or one row."""
    if isinstance(value, list):
        if value and all(isinstance(row, list) for row in value):
            return [grids.from_rows(file, ([cells.text(cell) for cell in row] for row in value), options, notes)]
        return [spread(from_records(file, value), options)]
    items = list(value.values())
    arrays = [item for item in items if isinstance(item, list) and item and isinstance(item[0], dict)]
    # A run may have an id of its own, and its results are still no content.
    labelled = [a for a in arrays if (roles := _roles(a[0], options)) & {*columns.KINDS, "rater"} and roles & _IDS]
    if _roles(value, options) & _IDS and not labelled:
        if all(isinstance(item, list) for item in items) and len(set(map(len, items))) == 1:
            return [Table(file, list(value), items, range(1, len(items[0]) + 1), "item")]
        if all(isinstance(item, dict) for item in items):
            indexes = dict.fromkeys(index for item in items for index in item)
            rows = [{name: value[name].get(index) for name in value} for index in indexes]
            return [from_records(file, rows)]
        return [spread(from_records(file, [value]), options)]
    if arrays:
        return [spread(from_records(file, array), options) for array in arrays]
    if items and all(isinstance(item, dict) for item in items):
        return [spread(from_records(file, [{"case_id": key} | item for key, item in value.items()]), options)]
    if any(isinstance(item, dict | list) for item in items):
        return [spread(from_records(file, [value]), options)]
    check_size(file, len(items), 2)
    labels = f"{options.kind}:{stem(file)}" if options.kind == "judge" else options.kind or "human"
    return [Table(file, ["case_id", labels], [list(value), items], range(1, len(items) + 1), "item")]


def spread(table: Table, options: Options) -> Table:
    """Objects under `content`, `metadata`, `human` and `judge` become columns of their own."""
    header: list[str] = []
    found: list[Sequence[Any]] = []
    for name, values in zip(table.header, table.columns, strict=True):
        role = columns.chosen_role(name, options.columns) or columns.guess(name)
        opens = columns.key(name) in ("content", "meta", "metadata") or role.name in ("human", "judge")
        if not (opens and any(values) and all(value is None or isinstance(value, dict) for value in values)):
            header.append(name)
            found.append(values)
            continue
        inner = from_records(table.file, [value or {} for value in values])
        header += _inner_headers(name, role, inner.header)
        found += inner.columns
        check_size(table.file, len(table), len(header))
    table.header, table.columns = header, found
    return table


def _inner_headers(name: str, role: columns.Role, keys: list[str]) -> list[str]:
    """Under `human` or `judge`, an object with a label is one rater's answer; any other has a key for each rater."""
    if role.name not in ("human", "judge"):
        return [f"content:{key}" if columns.key(name) == "content" else f"{name}.{key}" for key in keys]
    label = next((key for word in _LABEL_KEYS for key in keys if columns.key(key) == word), None)

    def header(key: str) -> str:
        detail = columns.guess(key).name
        if key == label:
            return name
        if detail == "reason":
            return f"reason:{role.owner or role.name}"
        if detail in ("blind", "superseded", "spent", "tried"):
            return key
        return f"{role.name}:{key}" if label is None else f"meta.{name}.{key}"

    return list(map(header, keys))
