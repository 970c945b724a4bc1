"""What an undo puts back on the cases that stay.

It is worked out ahead of the turn. The turn does it again only for the cases that were labelled or read meanwhile.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from labeling.models import Case, Import
from server.transfer import bulk, pending, properties
from server.transfer.mentions import Mentioned, Said
from server.transfer.properties import FIELD, Edit, Properties


class Use(NamedTuple):
    """What has been done here with a project's cases."""

    # Why each case is needed that something depends on, and the cases that a person or a run has read.
    needed: Mapping[int, str]
    read: Set[int]
    # The properties that people or judges read.
    seen: set[str]


class _Effect(NamedTuple):
    # The undo's counts to which a case adds one, the truths that it loses, and the properties that it is left with.
    counted: tuple[str, ...]
    lost_truths: tuple[str, ...]
    left: tuple[str, ...]


class _Reversal(NamedTuple):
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
        # How many cases fare in each way.
        self._effects: Counter[_Effect] = Counter()

    def add(self, pks: Iterable[int], use: Use) -> Iterator[tuple[int, str]]:
        """Count these cases in, as their `pending` changes are read."""
        for effect, edit, amended in self._of(pks, use):
            self._effects[effect] += 1
            yield pending.change(edit.pk, pending.REVERSAL, [edit.values, amended])

    def remove(self, pks: Iterable[int], use: Use) -> None:
        """Count them out again, given the use that they were added with."""
        self._effects -= Counter(one.effect for one in self._of(pks, use))

    def counts(self) -> Counter[str]:
        return self._total(attrgetter("counted"))

    def lost_truths(self) -> Counter[str]:
        return self._total(attrgetter("lost_truths"))

    def leaves(self, field: str) -> bool:
        """Whether any of the cases will still have this field."""
        return any(FIELD + field in effect.left for effect in self._effects)

    def _total(self, names: Callable[[_Effect], tuple[str, ...]]) -> Counter[str]:
        return sum((Counter(dict.fromkeys(names(effect), cases)) for effect, cases in self._effects.items()), Counter())

    def _of(self, pks: Iterable[int], use: Use) -> Iterator[_Reversal]:
        for chunk in bulk.key_chunks(sorted(pks)):
            for row in Case.objects.filter(pk__in=chunk).values("pk", "source", *properties.COLUMNS):
                yield self._reverse(row, use)

    def _reverse(self, row: dict[str, Any], use: Use) -> _Reversal:
        pk, now, seen = row["pk"], properties.of_stored(row), use.seen
        needed = use.needed.get(pk, "")
        own, heir, after = row["source"] == self._record.pk, self._heirs.get(pk), self._later.get(pk, [])
        before = dict.fromkeys(_as_it_came(now, after)) if own else self._changed[pk]
        counts = {"shared": own and heir is not None}
        if own and needed:
            # People's labels stay with what they read, and with the cluster that says how much they count for.
            before = {name: None for name in before if properties.is_truth(name)}
            counts[needed] = heir is None
        elif needed or pk in use.read:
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
        return _Reversal(_Effect(tuple(name for name in counts if counts[name]), lost, left), edit, amended)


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
