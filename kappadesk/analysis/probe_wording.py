"""The sentences of the probes. `values` holds a probe's `n`, `value` and `ci95`, and what its code needs besides."""

from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import decimal, fine_percent, interval, paragraph, quoted

Values = dict[str, Any]


def title(code: str, values: Values) -> str:
    return {
        "same_again": _("Same label when asked again"),
        "disagrees": _("How much more it disagrees with people on long cases"),
        "grades_above": _("How much more it grades above people on long cases"),
        "grades_below": _("How much more it grades below people on long cases"),
        "says": _("How much more it says “{label}” on long cases").format(label=values.get("label")),
        "longer_answer": _("How much more than people it chooses the longer answer"),
        "first_answer": _("How much more it chooses the answer shown first"),
        "not_two_answers": _("An order probe that does not count"),
    }[code]


def text(code: str, state: str, values: Values) -> str:
    if code == "not_two_answers":
        return _(
            "The order probe on {fields} does not count. With those fields swapped the judge’s labels did not change "
            "places, so they are not two answers that the labels {labels} choose between."
        ).format(fields=quoted(values["fields"]), labels=quoted(values["labels"]))
    if code == "same_again":
        return _(
            "Asked again, the judge gave the same label on {share} of {n:,} cases (95% interval {interval})."
        ).format(share=fine_percent(values["value"]), n=values["n"], interval=interval(values["ci95"], fine_percent))
    more, less, neither = _findings(code)
    low, high = values["ci95"]
    if low > 0 or high < 0:
        found = more if low > 0 else less
        size = _("The gap is {gap} in every 100 cases (95% interval {interval}, {n:,} cases).")
    else:
        found, size = neither, _("A gap of up to {most} in every 100 cases could have gone unseen in these {n:,}.")
    sizes = sorted(map(abs, values["ci95"]))
    figures = {"gap": _in_100(abs(values["value"])), "interval": interval(sizes, _in_100), "most": _in_100(sizes[1])}
    confounded = _("People’s own slips could explain that, so it is not held against the judge.")
    return paragraph(
        paragraph(found, size).format(label=values.get("label"), n=values["n"], **figures),
        _measured(values),
        confounded if state == "confounded" else "",
    )


def bias(values: Values) -> str:
    """The reason to recalibrate. `values` also holds the probe's `kind` and code, and the policy's `tolerance`."""
    if values["kind"] == "length":
        advice = _("Tell the judge that length does not matter, or try another model.")
    else:
        advice = _("Have it weigh both answers, or try another model.")
    limit = _("The policy allows {points:g} in 100.").format(points=100 * values["tolerance"])
    return paragraph(text(values["probe"], "biased", values), limit, advice)


def unprobed(values: Values) -> str:
    return _("Version {version} was swayed by the order of the answers. Run the order probe on this one too.").format(
        **values
    )


def _in_100(share: float) -> str:
    return decimal(100 * share, 1)


def _measured(values: Values) -> str:
    """Nothing is said where it is the length of all that the judge reads."""
    fields = values.get("measured")
    return _("Length here is that of {fields}.").format(fields=quoted(fields)) if fields else ""


def _findings(code: str) -> tuple[str, str, str]:
    """The sentences for a difference above 0, for one below, and for one that chance could explain."""
    return {
        "disagrees": (
            _("The judge disagrees with people more often on long cases than on short ones."),
            _("The judge disagrees with people more often on short cases than on long ones."),
            _("There is no sign that length changes how often the judge disagrees with people."),
        ),
        "grades_above": (
            _("The judge grades above people more often on long cases than on short ones."),
            _("The judge grades above people more often on short cases than on long ones."),
            _("There is no sign that length changes how often the judge grades above people."),
        ),
        "grades_below": (
            _("The judge grades below people more often on long cases than on short ones."),
            _("The judge grades below people more often on short cases than on long ones."),
            _("There is no sign that length changes how often the judge grades below people."),
        ),
        "says": (
            _("The judge says “{label}” more often on long cases than on short ones that people labelled alike."),
            _("The judge says “{label}” more often on short cases than on long ones that people labelled alike."),
            _("There is no sign that length changes how often the judge says “{label}”."),
        ),
        "longer_answer": (
            _("The judge chooses the longer answer more often than people do."),
            _("The judge chooses the longer answer less often than people do."),
            _("There is no sign that the judge favours longer or shorter answers more than people do."),
        ),
        "first_answer": (
            _("The judge favours the answer that is shown first."),
            _("The judge favours the answer that is shown second."),
            _("There is no sign that the order of the answers sways the judge."),
        ),
    }[code]
