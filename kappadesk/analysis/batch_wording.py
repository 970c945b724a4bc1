"""The sentences about batches, spot checks and alarms."""

from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import paragraph, percent
from kappadesk.study.batch_titles import batch_title, quoted_batches
from kappadesk.study.batches import SPOT_CHECKS

Values = dict[str, Any]


def unchecked_cases(count: int, batches: tuple[str, ...] = ()) -> str:
    found = ngettext(
        "{n:,} case is unchecked, and the verdict does not speak for it.",
        "{n:,} cases are unchecked, and the verdict does not speak for them.",
        count,
    )
    where = ngettext("That is the batch {batches}.", "Those are the batches {batches}.", len(batches))
    return paragraph(found, where if batches else "").format(n=count, batches=quoted_batches(batches, 3))


def refuting(batches: tuple[str, ...]) -> str:
    return ngettext(
        "The verdict does not hold for the batch {batches}, where the judge failed or an alarm stood.",
        "The verdict does not hold for the batches {batches}, where the judge failed or an alarm stood.",
        len(batches),
    ).format(batches=quoted_batches(batches))


def spot_check(batch: str, size: int, step: str, count: int, seen: int) -> str:
    if step == "run_judge":
        sentence = ngettext(
            "The batch “{batch}” is unchecked. Run the judge on the {n:,} case that it has not labelled.",
            "The batch “{batch}” is unchecked. Run the judge on the {n:,} cases that it has not labelled.",
            count,
        )
    elif seen:
        sentence = ngettext(
            "{size:,} new case, {seen:,} labelled: label {n:,} more in the batch “{batch}”.",
            "{size:,} new cases, {seen:,} labelled: label {n:,} more in the batch “{batch}”.",
            size,
        )
    else:
        sentence = ngettext(
            "{size:,} new case, not checked: label it in the batch “{batch}”.",
            "{size:,} new cases, none checked: label {n:,} in the batch “{batch}”.",
            size,
        )
    return sentence.format(batch=batch_title(batch), size=size, seen=seen, n=count)


def still_to_label(count: int) -> str:
    sentence = ngettext(
        "Its spot check also lacks {n:,} label from people.",
        "Its spot check also lacks {n:,} labels from people.",
        count,
    )
    return sentence.format(n=count) if count else ""


def outside_the_check(count: int) -> str:
    sentence = ngettext(
        "That leaves out {n:,} case to which the question does not apply.",
        "That leaves out {n:,} cases to which the question does not apply.",
        count,
    )
    return sentence.format(n=count) if count else ""


def overdue(values: Values) -> str:
    found = ngettext(
        "The batch {batches} is overdue for its spot checks.",
        "The batches {batches} are overdue for their spot checks.",
        len(values["batches"]),
    )
    rule = ngettext(
        "The policy allows {days:,} day. A spot check takes {least} labels, or every case of a smaller batch.",
        "The policy allows {days:,} days. A spot check takes {least} labels, or every case of a smaller batch.",
        values["days"],
    )
    return paragraph(found, rule).format(
        batches=quoted_batches(values["batches"], 3), days=values["days"], least=SPOT_CHECKS
    )


def alarm(values: Values) -> str:
    """What the spot checks showed."""
    if values["since"] == values["batch"]:
        where = _("Spot checks of the batch “{batch}” raised an alarm.")
    else:
        where = _("Spot checks of the batches from “{since}” to “{batch}” raised an alarm.")
    if values["cause"] == "kappa":
        found = _("The judge disagreed with people on {disagreements:,} of {labelled:,}, so κ there is too low.")
    elif values["cause"] == "recall":
        found = _(
            "The judge missed {disagreements:,} of the {labelled:,} cases that people labelled “{label}”, "
            "which is more than the policy allows."
        )
    else:
        found = _(
            "The judge disagreed with people on {disagreements:,} of {labelled:,}, against {rate} when it passed."
        )
    whose = _(
        "That was another version, or a judge that errs alike, and this one too must pass on the batches since then."
    )
    return paragraph(where, found, whose if values.get("inherited") else "").format(
        rate=percent(values["certified_rate"]), **values
    )


def alarm_finding(values: Values) -> str:
    if values.get("over"):
        action = _("Have people review this batch.")
    elif values.get("left_out"):
        action = paragraph(afresh_after(values["left_out"][-1]), _("Each such restart makes the checks stricter."))
    else:
        action = _("Only labels from “{batch}” on count now: read its disagreements.")
        action = action.format(**values)
    return paragraph(alarm(values), action)


def afresh_after(batch: str) -> str:
    sentence = _("Its cause is said to be gone, so only the batches after “{batch}” count now.")
    return sentence.format(batch=batch)


def uncounted(values: Values) -> str:
    dropped = sum(values["causes"].values())
    if values["since"] == values["batch"]:
        found = ngettext(
            "Of {drawn:,} spot checks in the batch “{batch}”, {n:,} does not count.",
            "Of {drawn:,} spot checks in the batch “{batch}”, {n:,} do not count.",
            dropped,
        )
    else:
        found = ngettext(
            "Of {drawn:,} spot checks in the batches from “{since}” to “{batch}”, {n:,} does not count.",
            "Of {drawn:,} spot checks in the batches from “{since}” to “{batch}”, {n:,} do not count.",
            dropped,
        )
    worst = ngettext(
        "If the judge were wrong on it, that would raise an alarm.",
        "If the judge were wrong on those, that would raise an alarm.",
        dropped,
    )
    return paragraph(found, worst).format(n=dropped, **values)


def unchecked_finding(values: Values) -> str:
    return _(
        "The batch “{batch}” is unchecked: {labelled:,} of its cases count, and a spot check takes {least}. "
        "Label some of them, and run the judge on those."
    ).format(least=min(SPOT_CHECKS, values["size"]), **values | {"batch": batch_title(values["batch"])})
