"""The report that a frozen file states, with its own figures and sentences, for files that today's method would change.

Each method has only added to a report, so what an earlier one lacks is read as empty.
"""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from kappadesk.analysis.assessment import Reason
from kappadesk.analysis.report import Pair, Report
from kappadesk.audit.frozen import Document
from kappadesk.stats.results import Agreement, ClassFigures


class StatedVerdict(NamedTuple):
    verdict: str
    missing: str


def stated_verdict(judge: Document) -> StatedVerdict:
    """Of one of a report's `judges`."""
    return StatedVerdict(judge["verdict"], _read(Reason, judge["reasons"][0]).missing if judge["reasons"] else "")


def report(stated: Document) -> Report:
    """The inverse of `Report.to_dict`. Nothing is computed again, and it can only be laid out."""
    return _read(Report, stated)


def _read(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType) and NoneType in inner:
        return None if value is None else _read(inner[0], value)
    if origin is dict:
        return {key: _read(inner[1], item) for key, item in (value or {}).items()}
    if origin is tuple:
        return tuple(_read(inner[0], item) for item in value or ())
    if kind is Pair:
        return Pair(value["a"], value["b"], _read(Agreement, value), value["same_family"])
    return _record(kind, value or {}) if is_dataclass(kind) else value


def _record(kind: Any, value: Document) -> Any:
    keeping, hints = _keeping_its_words(kind)
    found = {
        field.name: _read(hints[field.name], value.get(field.name, None if field.default is MISSING else field.default))
        for field in fields(kind)
    }
    # A part that the file lacks altogether says nothing.
    found |= {name: value.get(name, "") for name in getattr(kind, "WORDED", ()) if name in value or not value}
    if kind is Agreement:
        found["tabulate"] = lambda weighted: np.array(value["weighted_matrix" if weighted else "matrix"])
        found["describe"] = lambda: _read(dict[str, ClassFigures], value["classes"])
    # Past the constructor, whose checks are today's.
    record: Any = object.__new__(keeping)
    vars(record).update(found)
    return record


@cache
def _keeping_its_words(kind: Any) -> tuple[type, dict[str, Any]]:
    """A subclass whose sentences give way to stored ones, as a cached property does and a plain one does not."""
    sentences = {name: cached_property(getattr(kind, name).fget) for name in getattr(kind, "WORDED", ())}
    return type(kind.__name__, (kind,), sentences), get_type_hints(kind)
