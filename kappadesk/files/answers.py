"""A column of labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from typing import Any

from kappadesk.domain.record import record


@record(frozen=False)
class Answers:
    """A column of labels as spelt, and for each row whose label it is."""

    index: int
    spellings: Sequence[str]
    kinds: Sequence[str]
    raters: Sequence[str]
    reasons: Sequence[str] | None = None
    # LabelRow's later fields, where the sheet has them.
    flags: dict[str, Sequence[Any]] = field(default_factory=dict)
    # Whether nothing named the rater, so that a name was made up.
    unnamed: bool = False
    # The values that `kinds` and `raters` take.
    all_kinds: set[str] = field(default_factory=set)
    all_raters: set[str] = field(default_factory=set)
    # Judge: the prompt that it was given.
    prompts: Sequence[str] | None = None

    @property
    def uses(self) -> Counter[tuple[str, str, str]]:
        """How often each kind, rater and spelling come together."""
        if len(self.all_kinds) == len(self.all_raters) == 1:
            return Counter({(self.kinds[0], self.raters[0], text): n for text, n in Counter(self.spellings).items()})
        return Counter(zip(self.kinds, self.raters, self.spellings, strict=True))

    def some(self, pick: Callable[[Sequence[Any]], Sequence[Any]]) -> "Answers":
        """With only the rows that `pick` takes from a column."""
        kinds, raters = pick(self.kinds), pick(self.raters)
        return replace(
            self,
            spellings=pick(self.spellings),
            kinds=kinds,
            raters=raters,
            reasons=self.reasons and pick(self.reasons),
            flags={name: pick(values) for name, values in self.flags.items()},
            all_kinds=set(kinds),
            all_raters=set(raters),
            prompts=self.prompts and pick(self.prompts),
        )
