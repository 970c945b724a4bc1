"""The sentences on proven recalls, and on what a judge passes as nothing to report."""

from typing import Any

from kappadesk.analysis.blind_spot_wording import describe_the_misses
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import interval, listed, paragraph, percent, percent_against, set_percent

Values = dict[str, Any]


def floors(wanted: dict[str, float]) -> str:
    each = [_("{floor} of “{label}”").format(label=label, floor=set_percent(floor)) for label, floor in wanted.items()]
    return listed(each, len(each))


def title(values: Values) -> str:
    wanted = {each["label"]: each["floor"] for each in values["recalls"]}
    return _("It is proven to find at least {floors}").format(floors=floors(wanted))


def detail(values: Values) -> str:
    words = _("“{label}”: {found:,} of {cases:,} found, which proves at least {proven}.")
    each = [
        words.format(found=own["cases"] - own["missed"], proven=percent_against(own["bound"], own["floor"]), **own)
        for own in values["recalls"]
    ]
    return paragraph(*each)


def low_found(values: Values) -> str:
    sentence = _("At best it finds {most} of them, and the policy asks for {floor}.")
    return paragraph(
        *(
            paragraph(
                _found(own),
                sentence.format(most=percent_against(own["at_most"], own["floor"]), floor=set_percent(own["floor"])),
            )
            for own in values["failing"]
        )
    )


def unproven_found(values: Values) -> str:
    return paragraph(*map(_unproven, values["failing"]))


def unproven_advice(values: Values, step: str) -> str:
    dropped = any(own["dropped"] for own in values["failing"])
    return paragraph(
        _("Settle the cases that do not count, and run the judge on any that it left out.") if dropped else "",
        describe_the_misses(values, step) if step == "improve" else "",
    )


def overlooked(
    label: str, cases: int, passed: int, share: float, ci95: tuple[float, float], reference: str | None
) -> str:
    if reference is None:
        sentence = ngettext(
            "Of the {n:,} case that people gave a label other than “{label}”, it called {passed:,} “{label}”: {share}.",
            "Of the {n:,} cases that people gave a label other than “{label}”, it called {passed:,} “{label}”: "
            "{share}.",
            cases,
        )
    else:
        sentence = ngettext(
            "Of the {n:,} case that people labelled “{reference}”, it called {passed:,} “{label}”: {share}.",
            "Of the {n:,} cases that people labelled “{reference}”, it called {passed:,} “{label}”: {share}.",
            cases,
        )
    figure = _("{share} (95% interval {interval})")
    if percent(share) != percent(passed / cases):
        figure = _("{share} once weighted to stand for all cases (95% interval {interval})")
    figure = figure.format(share=percent(share), interval=interval(ci95, percent))
    return sentence.format(label=label, reference=reference, passed=passed, n=cases, share=figure)


def _found(own: Values) -> str:
    return ngettext(
        "It found {found:,} of the {cases:,} case that people labelled “{label}”.",
        "It found {found:,} of the {cases:,} cases that people labelled “{label}”.",
        own["cases"],
    ).format(found=own["cases"] - own["missed"], **own)


def _unproven(own: Values) -> str:
    if not own["cases"]:
        return _("The policy asks for proof that it finds “{label}”, and no case that counts has that label.").format(
            **own
        )
    dropped = ngettext(
        "{n:,} case that does not count may be a further miss.",
        "{n:,} cases that do not count may be further misses.",
        own["dropped"],
    ).format(n=own["dropped"])
    proves = _("That proves only that it finds {bound} of them, and the policy asks for {floor}.")
    bound = percent_against(own["bound"], own["floor"])
    return paragraph(
        _found(own), dropped if own["dropped"] else "", proves.format(bound=bound, floor=set_percent(own["floor"]))
    )
