"""What an undo puts back on the cases that stay.

It is worked out ahead of the turn. The turn does it again only for the cases that were labelled or read meanwhile.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from labeling.models import Case, Import, Mention, Project
from server.transfer import bulk, case_changes, properties
from server.transfer.mentions import Mentioned, Said
from server.transfer.properties import FIELD, Edit, Properties


class _Use(NamedTuple):
    """What was done here with a case: why it is needed, if it is, and whether a person or a run has read it."""

    needed: str
    read: bool


class _Effect(NamedTuple):
    # The undo's counts to which a case adds one, the truths that it loses, and the properties that it is left with.
    counted: tuple[str, ...]
    lost_truths: tuple[str, ...]
    left: tuple[str, ...]


class _Reversal(NamedTuple):
    use: _Use
    effect: _Effect
    edit: Edit
    # The later imports' mentions that take over an earlier value, each before its primary key.
    amended: list[tuple[str, int]]


class Reversals:
    def __init__(
        self,
        record: Import,
        changed: Mapping[int, Properties],
        heirs: Mapping[int, int],
        later: Mapping[int, list[Mentioned]],
    ) -> None:
        """By a case's primary key: the values that the import overwrote, the import that it passes to, and mentions."""
        self._record, self._changed, self._heirs, self._later = record, changed, heirs, later
        self._seen: set[str] = set()
        self._of: dict[int, _Reversal] = {}
        # Most cases fare alike, and share one.
        self._effect = cache(_Effect)

    def catch_up(self, project: Project, staying: set[int], needed: Mapping[int, str]) -> None:
        """`needed` has the reason for each case that something done here depends on."""
        seen = case_changes.seen_fields(project, project.fields)
        known = self._of if seen == self._seen else {}
        chunks = (Case.objects.filter(case_changes.read_here(), pk__in=chunk) for chunk in bulk.key_chunks(staying))
        read = {pk for chunk in chunks for pk in chunk.values_list("pk", flat=True)}
        self._seen = seen
        self._of = {
            pk: one for pk, one in known.items() if pk in staying and one.use == (needed.get(pk, ""), pk in read)
        }
        for chunk in bulk.key_chunks(sorted(staying - self._of.keys())):
            for row in Case.objects.filter(pk__in=chunk).values("pk", "source", *properties.COLUMNS):
                self._of[row["pk"]] = self._reverse(row, _Use(needed.get(row["pk"], ""), row["pk"] in read))

    def counts(self) -> Counter[str]:
        return Counter(chain.from_iterable(one.effect.counted for one in self._of.values()))

    def lost_truths(self) -> Iterator[str]:
        return chain.from_iterable(one.effect.lost_truths for one in self._of.values())

    def leaves(self, field: str) -> bool:
        """Whether any of the cases will still have this field."""
        return any(FIELD + field in one.effect.left for one in self._of.values())

    def write(self) -> None:
        properties.Edits(one.edit for one in self._of.values() if one.edit.values).write()
        bulk.update(Mention, ("said",), [row for one in self._of.values() for row in one.amended])

    def _reverse(self, row: dict[str, Any], use: _Use) -> _Reversal:
        pk, now, seen = row["pk"], properties.of_stored(row), self._seen
        own, heir, after = row["source"] == self._record.pk, self._heirs.get(pk), self._later.get(pk, [])
        before = dict.fromkeys(_as_it_came(now, after)) if own else self._changed[pk]
        counts = {"shared": own and heir is not None}
        if own and use.needed:
            # People's labels stay with what they read, and with the cluster that says how much they count for.
            before = {name: None for name in before if properties.is_truth(name)}
            counts[use.needed] = heir is None
        elif use.read or use.needed:
            counts["read"] = any(name in seen and not _restated(name, after) for name in before)
            before = {name: value for name, value in before.items() if name not in seen}
        back, amended = _share_out(before, after)
        lost = tuple(name for name, value in back.items() if properties.is_truth(name) and value is None)
        counts["content"] = any(name.startswith(FIELD) for name in back)
        counts["details"] = any(not name.startswith(FIELD) and name not in lost for name in back)
        edit = properties.edit(pk, now | back, back, seen)
        if own:
            edit.values["source_id"] = heir
        left = tuple(name for name, value in (now | back).items() if value is not None)
        return _Reversal(use, self._effect(tuple(name for name in counts if counts[name]), lost, left), edit, amended)


def _as_it_came(now: Properties, after: list[Mentioned]) -> list[str]:
    """The properties that a case had before these later imports."""
    then = dict(now)
    for mentioned in reversed(after):
        then |= mentioned.said.before
    return [name for name, value in then.items() if value is not None]


def _restated(name: str, after: list[Mentioned]) -> Mentioned | None:
    return next((each for each in after if name in each.said.before or name in each.said.properties), None)


def _share_out(before: Properties, after: list[Mentioned]) -> tuple[Properties, list[tuple[str, int]]]:
    """The values that come back, and the amended mentions.

    A value that a later import gave too stays, and that import becomes the one that changed it.
    """
    back: Properties = {}
    amended: dict[int, Said] = {}
    for name, value in before.items():
        if heir := _restated(name, after):
            said = amended.get(heir.pk, heir.said)
            amended[heir.pk] = replace(said, before=said.before | {name: value})
        else:
            back[name] = value
    return back, [(said.dumps(), pk) for pk, said in amended.items()]
