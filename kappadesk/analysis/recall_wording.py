"""The sentences on proven recalls, and on what a judge passes as nothing to report."""

from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, listed, paragraph, percent

Values = dict[str, Any]


def floors(wanted: dict[str, float]) -> str:
    each = [_("{floor:g} for “{label}”").format(label=label, floor=floor) for label, floor in wanted.items()]
    return listed(each, len(each))


def title(values: Values) -> str:
    wanted = {each["label"]: each["floor"] for each in values["recalls"]}
    return _("Recall is proven to be at least {floors}").format(floors=floors(wanted))


def detail(values: Values) -> str:
    words = _("“{label}”: {found:,} of {cases:,} found, which proves {proven}.")
    each = [
        words.format(found=own["cases"] - own["missed"], proven=figure(own["bound"], own["floor"]), **own)
        for own in values["recalls"]
    ]
    return paragraph(*each)


def low_found(values: Values) -> str:
    sentence = _("Its recall is at most {most}, and the policy wants {floor:g} proven.")
    return paragraph(
        *(
            paragraph(_found(own), sentence.format(most=figure(own["at_most"], own["floor"]), floor=own["floor"]))
            for own in values["failing"]
        )
    )


def unproven_found(values: Values) -> str:
    return paragraph(*map(_unproven, values["failing"]))


def unproven_advice(values: Values, step: str) -> str:
    dropped = any(own["dropped"] for own in values["failing"])
    return paragraph(
        _("Settle the cases that do not count, and run the judge on any that it left out.") if dropped else "",
        _("Read the cases that it missed, and describe them in the prompt.") if step == "improve" else "",
    )


def overlooked(label: str, cases: int, passed: int, share: float, ci95: tuple[float, float]) -> str:
    return ngettext(
        "It passed as “{label}” {passed:,} of the {n:,} case that people gave another label: {share} (95% interval "
        "{low} to {high}).",
        "It passed as “{label}” {passed:,} of the {n:,} cases that people gave another label: {share} (95% interval "
        "{low} to {high}).",
        cases,
    ).format(label=label, share=percent(share), low=percent(ci95[0]), high=percent(ci95[1]), passed=passed, n=cases)


def _found(own: Values) -> str:
    return ngettext(
        "It found {found:,} of the {cases:,} case that people labelled “{label}”.",
        "It found {found:,} of the {cases:,} cases that people labelled “{label}”.",
        own["cases"],
    ).format(found=own["cases"] - own["missed"], **own)


def _unproven(own: Values) -> str:
    if not own["cases"]:
        return _("The policy wants the recall of “{label}” proven, and no case that counts has that label yet.").format(
            **own
        )
    dropped = ngettext(
        "{n:,} case that does not count may be a further miss.",
        "{n:,} cases that do not count may be further misses.",
        own["dropped"],
    ).format(n=own["dropped"])
    proves = _("That proves a recall of {bound}, and the policy wants {floor:g}.")
    bound = figure(own["bound"], own["floor"])
    return paragraph(_found(own), dropped if own["dropped"] else "", proves.format(bound=bound, floor=own["floor"]))
