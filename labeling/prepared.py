"""Queries of the labelling page, compiled once. Building a queryset takes three times as long as running it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connection, connections
from django.db.models import Expression, Model, QuerySet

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

    @cached_property
    def _compiled(self) -> tuple[type[Row], str, tuple[Any, ...]]:
        rows = self._build()
        return rows.model, *rows.query.sql_with_params()

    def __call__(self, *, limit: int | None = None, **values: int | str) -> list[Row]:
        model, sql, params = self._compiled
        given = [values[param.name] if isinstance(param, Slot) else param for param in params]
        return list(model._default_manager.raw(sql if limit is None else f"{sql} LIMIT {limit:d}", given))


def update(model: type[Model], pk: int, **values: Any) -> None:
    """As `model.objects.filter(pk=pk).update(**values)`, for plain values."""
    fields: list[Any] = [model._meta.get_field(name) for name in values]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    given = [field.get_db_prep_save(value, connection) for field, value in zip(fields, values.values(), strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s", [*given, pk])


def insert(rows: Sequence[Model], replacing: Sequence[str] = ()) -> None:
    """As `bulk_create`, for plain values. A row takes the place of any that has the same `replacing` fields."""
    meta, database = rows[0]._meta, connections["default"]
    fields: list[Any] = [field for field in meta.concrete_fields if not field.primary_key]
    columns = {field.name: f'"{field.column}"' for field in fields}
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    statement = f"INSERT INTO {meta.db_table} ({', '.join(columns.values())}) VALUES {marks}"
    if replacing:
        same = ", ".join(columns.pop(name) for name in replacing)
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns.values())
        statement += f" ON CONFLICT ({same}) DO UPDATE SET {changes}"
    given = [field.get_db_prep_save(getattr(row, field.attname), database) for row in rows for field in fields]
    with database.cursor() as cursor:
        cursor.execute(statement, given)
