"""Naming and deleting many rows at once. The ORM would convert every key, and load every row before deleting it."""

from collections.abc import Collection, Iterator

from django.db import connection
from django.db.models import CASCADE, SET_NULL, ForeignObjectRel, Model
from django.db.models.expressions import RawSQL


def keys(pks: Collection[int]) -> RawSQL:
    """These keys, for the right side of an `__in` lookup."""
    return RawSQL(_listed(pks), ())


def delete(model: type[Model], pks: Collection[int], sparing: Collection[type[Model]] = ()) -> None:
    """Delete these rows and all that cascade from them, but those of the models to spare. Call it in a transaction."""
    with connection.cursor() as cursor:
        for statement in _deletions(model, sparing, _listed(pks)):
            cursor.execute(statement)


def _listed(pks: Collection[int]) -> str:
    return ",".join(map("{:d}".format, pks)) or "NULL"


def _deletions(model: type[Model], sparing: Collection[type[Model]], among: str, column: str = "") -> Iterator[str]:
    """SQL that deletes the rows whose `column`, or else whose key, is in the list or subquery `among`."""
    quote = connection.ops.quote_name
    table, key = quote(model._meta.db_table), quote(str(model._meta.pk.column))
    own = f"SELECT {key} FROM {table} WHERE {column} IN ({among})" if column else among
    for relation in model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel):
            other, link = relation.related_model, quote(str(relation.field.column))
            if relation.on_delete is CASCADE:
                yield from _deletions(other, sparing, own, link)
            elif relation.on_delete is SET_NULL and model not in sparing:
                yield f"UPDATE {quote(other._meta.db_table)} SET {link} = NULL WHERE {link} IN ({own})"
    if model not in sparing:
        yield f"DELETE FROM {table} WHERE {column or key} IN ({among})"
