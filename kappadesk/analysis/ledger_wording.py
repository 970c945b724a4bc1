"""The sentences on cases that were picked for people to label, and do not count."""

from typing import Any

from kappadesk.analysis.count_wording import causes
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, paragraph

Values = dict[str, Any]


def account(drawn: int, counted: int, dropped: dict[str, int], worst: float | None, could_change: bool | None) -> str:
    if not drawn:
        return ""
    if not dropped:
        return _("Every case that was picked for people to label counts.")
    counts = _("Cases picked for people to label: {drawn:,}. Counted: {counted:,}. Not counted: {causes}.")
    at_worst = _("If the judge were wrong on all of those, κ would be {kappa}.")
    outcome = {
        None: "",
        True: _("They could change the verdict."),
        False: _("The verdict allows for them."),
    }
    return paragraph(
        counts.format(drawn=drawn, counted=counted, causes=causes(dropped)),
        "" if worst is None else at_worst.format(kappa=figure(worst)),
        outcome[could_change],
    )


def detail(values: Values) -> str:
    if not values["causes"]:
        return _("All of them")
    return _("All {drawn:,} but {causes}").format(causes=causes(values["causes"]), drawn=values["drawn"])


def found(values: Values) -> str:
    """The test is of all the dropped cases together, so only the leading reason states it."""
    if values.get("waits"):
        return _(
            "Of the {drawn:,} cases picked for people to label, {n:,} went back to the queue. Without them the sample "
            "is not fair, so no figures are given until most are labelled again."
        ).format(drawn=values["drawn"], n=values["causes"]["returned"])
    if not values["leads"]:
        return _("Also not counted: {causes}.").format(causes=causes(values["causes"]))
    uncounted = ngettext(
        "Of the {drawn:,} cases picked for people to label, {dropped:,} does not count, and it may hide an error.",
        "Of the {drawn:,} cases picked for people to label, {dropped:,} do not count, and they may hide errors.",
        values["dropped"],
    )
    kappa, bound, least = values["worst_kappa"], values["worst_bound"], values["least"]
    if kappa < least:
        worst = _("At worst, κ would be {kappa}.").format(kappa=figure(kappa, least))
    elif bound < least:
        worst = _("At worst, κ could be as low as {bound}.").format(bound=figure(bound, least))
    else:
        worst = _("At worst, the judge would be missing some kind of case too often.")
    return paragraph(uncounted.format(**values), worst)


def advice(values: Values, step: str) -> str:
    if values.get("waits"):
        return _("Label what went back to the queue.")
    unseen = _("Have someone who has not seen the answers give a blind label.")
    adjudicate = _("Have a reviewer rule on those, with a label where they can.")
    second_person = _(
        "A hard case can pass for one to which the question does not apply, so have a second person check those."
    )
    alone = _(
        "If you work alone, give them a label under My labels, or use a judge that also answers “does not apply” there."
    )
    remedies = {
        "tie": adjudicate,
        "cant_tell": adjudicate,
        "scope_unconfirmed": paragraph(second_person, checks_to_go(values.get("scope_checks", 0)), alone),
        "ruled_out": _("An excluded case is still held against the judge: give it a label if it can have one."),
        "ruled_not_blind": _("Have a reviewer who has not seen the judge’s labels rule again."),
        "returned": _("Label what went back to the queue."),
        "opened": unseen,
        "not_blind": unseen,
        "no_judge_label": _("Get the judge’s label for what it left out, and look at why any reply failed."),
    }
    among = _("Not counted: {causes}.").format(causes=causes(values["causes"])) if values.get("leads", True) else ""
    return paragraph(among, *dict.fromkeys(remedies[cause] for cause in values["causes"]))


def checks_to_go(count: int) -> str:
    sentence = ngettext(
        "If they confirm {n:,} more, that is enough.", "If they confirm {n:,} more, that is enough.", count
    )
    return sentence.format(n=count) if count else ""


def spot_check_advice(values: Values, step: str) -> str:
    afresh = _("Or label more from “{batch}” on, until the judge passes on those batches alone.")
    return paragraph(advice(values, step), afresh.format(**values))
