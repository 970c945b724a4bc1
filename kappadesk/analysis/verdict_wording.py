"""The sentences that give a verdict, and say what it does not cover."""

from kappadesk.analysis import finding_wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import closed_up, listed, paragraph, percent, quoted, with_interval
from kappadesk.stats.results import Agreement


def kappa_explained() -> str:
    return _("κ (kappa) is agreement beyond chance: 0 is guessing, and 1 is perfect.")


def terms_explained() -> str:
    """The terms that a verdict's grounds use."""
    policy = _(
        "The policy is what this project requires of a judge. It goes by a cautious reading: the lowest κ that the "
        "labels leave plausible."
    )
    return paragraph(kappa_explained(), policy)


def set_off(name: str) -> str:
    """A name that ends in a clause, as the subject of a sentence."""
    return _("{name},").format(name=name)


def in_brief(code: str) -> str:
    """A `Reason.missing` in a few words. For a gated judge they say what is missing."""
    reasons = {
        "margin": _("it is too near the threshold"),
        "scope_unconfirmed": _("“does not apply” needs a second person"),
        "returned": _("cases went back to be labelled again"),
        "too_few_labels": _("too few labels"),
        "one_class": _("it needs cases with another label"),
        "kappa_low": _("it disagrees with people too often"),
        "class_fails": _("it misses a label too often"),
        "recall_low": _("it misses too many of the cases that matter"),
        "recall_unproven": _("it needs more of the cases that matter"),
        "typology_fails": _("it misses a typology too often"),
        "passed_over": _("some cases need a blind label"),
        "unresolved": _("some cases need a ruling"),
        "interval_wide": _("it needs more labels"),
        "judge_coverage": _("it has left cases unlabelled"),
    }
    return reasons.get(code) or finding_wording.in_brief(code)


def trusted(name: str, *, answered_only: bool) -> str:
    sentence = (
        _("{name} is trustworthy on the cases that it answers.") if answered_only else _("{name} is trustworthy.")
    )
    return closed_up(sentence.format(name=name))


def untrusted(name: str, verdict: str, why: str) -> str:
    sentence = _("{name} must be recalibrated: {why}.") if verdict == "recalibrate" else _("{name} is gated: {why}.")
    return closed_up(sentence.format(name=name, why=why))


def agrees(human: Agreement, unproven: tuple[str, ...], unanswered: float | None) -> str:
    """The grounds for trust. `unanswered` is given where it holds only on the cases that the judge answers."""
    left = _("It left about {share} unanswered: retry the failed calls, or have people label those cases.")
    return paragraph(
        _("It agrees with people at κ {kappa}.").format(kappa=with_interval(human.kappa, human.ci95)),
        not_covered(human, unproven),
        "" if unanswered is None else left.format(share=percent(unanswered)),
    )


def not_covered(human: Agreement, unproven: tuple[str, ...]) -> str:
    if not unproven:
        return ""
    if human.kappa_linear is None:
        sentence = _("Not covered: it is not yet shown to find enough of the cases that people label {labels}.")
    else:
        sentence = _("Near misses count as partly right. Not covered: an exact match where people give {labels}.")
    return sentence.format(labels=quoted(unproven))


def based_on(cases: int) -> str:
    return ngettext("Based on {n:,} case.", "Based on {n:,} cases.", cases).format(n=cases)


def answered_only(unanswered: float) -> str:
    """What qualifies such a verdict where it is given without its headline."""
    sentence = _("It holds only for the cases that the judge answers. People must label the rest, about {share}.")
    return sentence.format(share=percent(unanswered))


def mix(human: Agreement) -> str:
    by_share = sorted(human.classes.items(), key=lambda item: -item[1].share)
    shares = [f"{percent(figures.share)} “{label}”" for label, figures in by_share if figures.support]
    return _("The verdict holds for a mix of cases like this one: {shares}.").format(shares=listed(shares))


def where_it_applies(outside: int, labelled: int) -> str:
    """`labelled` is how many of the cases `outside` the question's scope the judge put on the scale."""
    only = ngettext(
        "The verdict holds only where the question applies: to {n:,} further case it did not.",
        "The verdict holds only where the question applies: to {n:,} further cases it did not.",
        outside,
    )
    overreach = _("The judge labelled {labelled:,} of those all the same, so people must set such cases aside for it.")
    return paragraph(only, overreach if labelled else "").format(n=outside, labelled=labelled)


def out_of_scope(outside: int) -> str:
    return ngettext(
        "People answered “does not apply” on {n:,} case. Nothing vouches for what the judge says of such cases.",
        "People answered “does not apply” on {n:,} cases. Nothing vouches for what the judge says of such cases.",
        outside,
    ).format(n=outside)
