"""Queries of the labelling page, compiled once. Building a queryset takes three times as long as running it."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Expression, Model, QuerySet
from django.db.models.base import ModelState

from labeling import round_trips
from labeling.round_trips import Statement

Row = TypeVar("Row", bound=Model)


class Slot(Expression):
    """Stands in a queryset for a number or a text that is given at each call."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, *_: Any, **__: Any) -> tuple[str, list[Any]]:  # type: ignore[override]
        return "%s", [self]


class Prepared(Generic[Row]):
    """`build` runs at the first call, when the models are loaded and the database is known."""

    def __init__(self, build: Callable[[], QuerySet[Row]]) -> None:
        self._build = build

    def __call__(self, *, limit: int | None = None, **values: int | str) -> list[Row]:
        query = self._compiled
        return [query.load(row) for row in round_trips.read(query.statement(values, limit))]

    def expect(self, *, limit: int | None = None, **values: int | str) -> None:
        """Say that this call is coming, so that it needs no round trip of its own."""
        round_trips.expect(self._compiled.statement(values, limit))

    @cached_property
    def _compiled(self) -> "_Compiled[Row]":
        return _Compiled(self._build())


class _Compiled(Generic[Row]):
    def __init__(self, rows: QuerySet[Row]) -> None:
        compiler: Any = rows.query.get_compiler("default")
        self._model, self._database = rows.model, compiler.connection
        self._sql, self._params = compiler.as_sql()
        if self._database.vendor == "postgresql":
            # It uses a partial index only if the statement that it plans spells out the index's condition.
            marks = ("%s" if isinstance(param, Slot) else self._literal(param) for param in self._params)
            self._sql = self._sql.replace("%%", "%%%%") % tuple(marks)
            self._params = [param for param in self._params if isinstance(param, Slot)]
        columns = [column for column, *_ in compiler.select]
        self._converters = compiler.get_converters(columns)
        fields = {columns[place].target.attname: place for place in compiler.klass_info["select_fields"]}
        self._places = fields | compiler.annotation_col_map

    def _literal(self, value: Any) -> str:
        return self._database.ops.compose_sql("%s", [value]).replace("%", "%%")

    def statement(self, values: dict[str, int | str], limit: int | None) -> Statement:
        given = tuple(values[param.name] if isinstance(param, Slot) else param for param in self._params)
        return Statement(self._sql if limit is None else f"{self._sql} LIMIT {limit:d}", given)

    def load(self, row: Sequence[Any]) -> Row:
        values = list(row)
        for place, (converters, column) in self._converters.items():
            for convert in converters:
                values[place] = convert(values[place], column, self._database)
        # As unpickling does. A model's constructor takes several times as long.
        found = self._model.__new__(self._model)
        vars(found).update({name: values[place] for name, place in self._places.items()}, _state=ModelState())
        found._state.db, found._state.adding = "default", False
        return found


def update(model: type[Model], pk: int, **values: Any) -> None:
    """As `model.objects.filter(pk=pk).update(**values)`, for plain values."""
    database = connections["default"]
    fields: list[Any] = [model._meta.get_field(name) for name in values]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    given = [field.get_db_prep_save(value, database) for field, value in zip(fields, values.values(), strict=True)]
    round_trips.write(Statement(f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s", (*given, pk)))


def insert(rows: Sequence[Model], replacing: tuple[str, ...] = ()) -> None:
    """As `bulk_create`, for plain values. A row takes the place of any that has the same `replacing` fields."""
    database, (sql, fields) = connections["default"], _insertion(type(rows[0]), len(rows), replacing)
    given = tuple(field.get_db_prep_save(getattr(row, field.attname), database) for row in rows for field in fields)
    round_trips.write(Statement(sql, given))


@cache
def _insertion(model: type[Model], count: int, replacing: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = {field.name: f'"{field.column}"' for field in fields}
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    sql = f"INSERT INTO {model._meta.db_table} ({', '.join(columns.values())}) VALUES {marks}"
    if replacing:
        same = ", ".join(columns.pop(name) for name in replacing)
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns.values())
        sql += f" ON CONFLICT ({same}) DO UPDATE SET {changes}"
    return sql, fields
