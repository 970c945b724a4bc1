"""What each import said of cases that were already stored: what an undo puts back, or leaves to a later import."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import to_json

from kappadesk.files.scratch import LOT_ROWS, StoredColumn
from labeling.models import Criterion, Import, Mention
from server.transfer import bulk

_USUAL_SAYINGS = 1000


@dataclass
class Said:
    # Each of the case's properties that it changed, with the value before; None where there was none.
    before: dict[str, Any] = field(default_factory=dict)
    # What it said again. Properties go by name, human labels by rater, label, blind and adjudicated, and a judge's
    # label by the judge's name and the version's number. Both kinds of label end in their `criterion_mark`.
    properties: list[str] = field(default_factory=list)
    humans: list[list[Any]] = field(default_factory=list)
    judges: list[list[Any]] = field(default_factory=list)

    def dumps(self) -> str:
        return to_json({name: value for name, value in vars(self).items() if value}).decode()


class Sayings:
    """What an import is going to say of each stored case, by its primary key."""

    def __init__(self) -> None:
        # Each changed case with its values before. Those may hold much text, so most wait in a scratch file.
        self._before, self._latest = StoredColumn(), list[tuple[int, dict[str, Any]]]()
        self._repeats: dict[int, tuple[tuple[str, Any], ...]] = {}
        # A file that comes again says much the same of a million cases, so equal values are held once.
        self._shared: dict[Any, Any] = {}

    def repeat(self, case: int, kind: str, *things: Any) -> None:
        """Note that it said these again. `kind` is "properties", "humans" or "judges", as in `Said`."""
        repeats = (*self._repeats.get(case, ()), *((kind, thing) for thing in things))
        self._repeats[case] = self._shared.setdefault(repeats, repeats)

    def change(self, case: int, before: dict[str, Any]) -> None:
        """Note that it changes these properties, which had these values."""
        self._latest.append((case, before))
        if len(self._latest) == LOT_ROWS:
            self._before.extend(self._latest)
            self._latest = []

    def items(self) -> Iterator[tuple[int, Said]]:
        """It uses them up."""
        for case, before in chain(self._before, self._latest):
            yield case, self._said(before, self._repeats.pop(case, ()))
        for case, repeats in self._repeats.items():
            yield case, self._said({}, repeats)

    def _said(self, before: dict[str, Any], repeats: Iterable[tuple[str, Any]]) -> Said:
        said = Said(before)
        for kind, thing in repeats:
            getattr(said, kind).append(thing)
        return said


def criterion_mark(criterion: Criterion) -> list[int]:
    """Nothing for the first, as in what was stored when a project had no other."""
    return [criterion.number] * (criterion.number > 1)


class Mentioned(NamedTuple):
    pk: int
    source: int
    said: Said


def of(record: Import) -> dict[int, Said]:
    return {case: mentioned.said for case, mentioned in _read(source=record)}


def after(record: Import) -> dict[int, list[Mentioned]]:
    """Those of the later imports, oldest first, by the case's primary key."""
    found = defaultdict(list)
    later = record.project.imports.filter(pk__gt=record.pk, number__isnull=False, undone=None)
    for case, mentioned in _read(source__in=later):
        found[case].append(mentioned)
    return found


def _read(**which: Any) -> Iterator[tuple[int, Mentioned]]:
    # One file says much the same of a million cases, so equal sayings are held once.
    parsed = lru_cache(_USUAL_SAYINGS)(lambda said: Said(**json.loads(said)))
    for page in bulk.pages(Mention.objects.filter(**which), "pk", "case", "source", "said"):
        for pk, case, source, said in page:
            yield case, Mentioned(pk, source, parsed(said))
