"""The sentences on a label, a grade or a typology that a judge misses, whatever its κ."""

from collections.abc import Callable
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import clauses, listed, paragraph, percent, quoted, set_percent

Values = dict[str, Any]
# A sentence names at most this many failing labels or typologies.
_MOST_NAMED = 4


def labels_title(values: Values) -> str:
    if values["ordinal"]:
        return _("The judge uses every grade that people use")
    title = _("It finds {least} of each label’s cases, as far as can be told")
    return title.format(least=set_percent(values["least"]))


def labels_detail(values: Values) -> str:
    if values["ordinal"]:
        unused = quoted([each["label"] for each in values["failing"]])
        return _("It seldom or never gives {labels}").format(labels=unused) if unused else _("None is left out")
    counts = (
        (values["holds"], ngettext("yes for {n:,} label", "yes for {n:,} labels", values["holds"])),
        (
            values["unproven"],
            ngettext("too early to say for {n:,} label", "too early to say for {n:,} labels", values["unproven"]),
        ),
        (values["fails"], ngettext("no for {n:,} label", "no for {n:,} labels", values["fails"])),
    )
    return clauses(words.format(n=n) for n, words in counts if n)


def labels_found(values: Values) -> str:
    def unused(each: Values) -> str:
        return _("People gave the grade “{label}” to {support:,} cases, and the judge to {predicted:,}.").format(**each)

    def missed(each: Values) -> str:
        found = ngettext("{recall} of “{label}” ({n:,} case)", "{recall} of “{label}” ({n:,} cases)", each["support"])
        return found.format(label=each["label"], recall=percent(each["recall"]), n=each["support"])

    if values["ordinal"]:
        return _first_few(values["failing"], unused)
    worst_first = sorted(values["failing"], key=lambda each: each["recall"])
    sentence = _("It finds only {labels}. That is clearly under the {least} that the policy asks for.")
    return sentence.format(
        labels=listed(list(map(missed, worst_first)), _MOST_NAMED), least=set_percent(values["least"])
    )


def typologies_title(values: Values) -> str:
    return _("It misses no typology, as far as can be told")


def typologies_detail(values: Values) -> str:
    if names := list(dict.fromkeys(each["typology"] for each in values["failing"])):
        return ngettext("{names} fails", "{names} fail", len(names)).format(names=quoted(names))
    return ngettext("{typologies:,} typology", "{typologies:,} typologies", values["typologies"]).format(**values)


def typologies_found(values: Values) -> str:
    sentence = _(
        "In the typology “{typology}” it missed {missed:,} of the {support:,} cases that people labelled “{label}”."
    )
    return _first_few(values["failing"], lambda each: sentence.format(**each))


def describe_the_misses(values: Values, step: str) -> str:
    return _("Read the cases that it missed, and describe them in the prompt.")


def _first_few(failing: list[Values], write: Callable[[Values], str]) -> str:
    more = len(failing) - _MOST_NAMED
    rest = ngettext("{n:,} more fails too.", "{n:,} more fail too.", more).format(n=more) if more > 0 else ""
    return paragraph(*map(write, failing[:_MOST_NAMED]), rest)
