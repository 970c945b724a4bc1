"""What a report says of its origin, which the Report itself does not know."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Fact(NamedTuple):
    name: str
    text: str
    # The one judge that it is about, if any. With many judges such facts are folded away.
    judge: str = ""
    # It neither weighs against a verdict nor limits one, so it may wait until it is asked for.
    routine: bool = False


class About(NamedTuple):
    # The project's name, or the files'.
    title: str
    # Listed under "Record". A pair of a name and a sentence will do for a Fact.
    facts: Sequence[Fact | tuple[str, str]] = ()
    # In a report of several criteria, each one's own facts by its name. They follow `facts` in its record.
    criteria: Mapping[str, Sequence[Fact | tuple[str, str]]] = {}
    # The criteria that such a report leaves out, although they have a judge.
    retired: Sequence[str] = ()

    def of(self, criterion: str) -> "About":
        return About(self.title, [*self.facts, *self.criteria.get(criterion, ())])
