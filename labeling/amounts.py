"""How many cases and labels, in words."""

from collections.abc import Callable, Mapping

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

Wording = Mapping[str, Callable[[int], str]]
_THINGS: Wording = {
    "cases": lambda n: ngettext("{n:,} case", "{n:,} cases", n),
    "human": lambda n: ngettext("{n:,} human label", "{n:,} human labels", n),
    "judge": lambda n: ngettext("{n:,} judge label", "{n:,} judge labels", n),
    "truth": lambda n: ngettext("{n:,} truth label", "{n:,} truth labels", n),
}


def worded(wording: Wording, counts: Mapping[str, int]) -> list[str]:
    """The words for each count that is not zero."""
    return [words(n).format(n=n) for name, words in wording.items() if (n := counts.get(name, 0))]


def things(counts: Mapping[str, int]) -> str:
    """Like "3 cases, 4 human labels"."""
    # Translators: what stands between the items of a list.
    return _(", ").join(worded(_THINGS, counts))
