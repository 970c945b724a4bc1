"""The gate's sentences, made from the codes and values of its rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from kappadesk.analysis import batch_wording, budget_wording, count_wording, finding_wording, recall_wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, listed, paragraph, percent, quoted, stated
from kappadesk.stats.results import Agreement

Values = dict[str, Any]
# A sentence names at most this many failing classes or typologies.
_MOST_NAMED = 4


def title(code: str, values: Values) -> str:
    return _ROWS[code].title(values) if _is_row(code, values) else finding_wording.title(code)


def detail(code: str, values: Values) -> str:
    if not _is_row(code, values):
        return finding_wording.text(code, values)
    return _("Too few pairs to tell") if values.get("no_pairs") else _ROWS[code].detail(values)


def reason(code: str, values: Values, step: str) -> str:
    if not _is_row(code, values):
        return finding_wording.text(code, values)
    row = _ROWS[code]
    return paragraph(row.found(values), row.advice(values, step), budget_wording.more_labels(values, step))


def ground(code: str, values: Values) -> str:
    return _ROWS[code].found(values) if _is_row(code, values) else finding_wording.text(code, values)


def trusted(name: str, human: Agreement, unproven: tuple[str, ...], unanswered: float | None = None) -> str:
    """`unanswered` is given for a verdict that holds only on the cases that the judge answers."""
    if unanswered is not None:
        sentence = paragraph(
            _("{name} is trustworthy on the cases that it answers: it agrees with people there at κ {kappa}."),
            _("Not covered: {labels}.") if unproven else "",
            _("It left about {share} unanswered: retry the failed calls, or have people label those cases."),
        )
    elif unproven and human.kappa_linear is not None:
        sentence = _(
            "{name} is trustworthy: it agrees with people at κ {kappa}, which allows near misses; not covered for an "
            "exact match: {labels}."
        )
    elif unproven:
        sentence = _("{name} is trustworthy: it agrees with people at κ {kappa}; not covered: {labels}.")
    else:
        sentence = _("{name} is trustworthy: it agrees with people at κ {kappa}.")
    kappa = stated(human.kappa, human.ci95, human.n)
    return sentence.format(name=name, kappa=kappa, labels=quoted(unproven), share=percent(unanswered or 0))


def answered_only(unanswered: float) -> str:
    """What qualifies such a verdict where it is given without its headline."""
    sentence = _("It holds only for the cases that the judge answers. People must label the rest, about {share}.")
    return sentence.format(share=percent(unanswered))


def untrusted(name: str, verdict: str, ground: str) -> str:
    opening = _("{name} must be recalibrated.") if verdict == "recalibrate" else _("{name} is gated.")
    return paragraph(opening.format(name=name), ground)


def scope(human: Agreement, unproven: tuple[str, ...]) -> str:
    by_share = sorted(human.classes.items(), key=lambda item: -item[1].share)
    shares = [f"{percent(figures.share)} “{label}”" for label, figures in by_share if figures.support]
    mix = _("κ depends on the mix of classes: this verdict holds for cases that are about {shares}.")
    uncovered = _("Not covered, as their recall is not shown to hold: {labels}.") if unproven else ""
    return paragraph(mix.format(shares=listed(shares)), uncovered.format(labels=quoted(unproven)))


def where_it_applies(outside: int, labelled: int) -> str:
    """`labelled` is how many of the cases `outside` the question's scope the judge put on the scale."""
    only = ngettext(
        "That holds only where the question applies: to {n:,} further case it did not.",
        "That holds only where the question applies: to {n:,} further cases it did not.",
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


def ledger(drawn: int, counted: int, dropped: dict[str, int], worst: float | None, could_change: bool | None) -> str:
    if not drawn:
        return ""
    if not dropped:
        return ngettext(
            "The {n:,} case that was drawn for people counts.",
            "All {n:,} cases that were drawn for people count.",
            drawn,
        ).format(n=drawn)
    account = _("Cases drawn for people: {drawn:,}. Counted: {counted:,}. Not counted: {causes}.")
    outcome = {
        None: "",
        True: _("They could change the verdict."),
        False: _("The gate allows for them, and the verdict stands."),
    }
    return paragraph(
        account.format(drawn=drawn, counted=counted, causes=count_wording.causes(dropped)),
        ""
        if worst is None
        else _("If they all went against the judge, κ would be {kappa}.").format(kappa=figure(worst)),
        outcome[could_change],
    )


def _is_row(code: str, values: Values) -> bool:
    """Release 1 stored `passed_over` as a finding, with its sentences."""
    return code in _ROWS and "text" not in values


def _kappa(values: Values) -> str:
    return stated(values["kappa"], values["ci95"], values["n"], values["least"])


def _size_detail(values: Values) -> str:
    if values.get("uneven"):
        uneven = _("{n:,} cases in unevenly labelled batches, worth {worth:,} independent")
        return uneven.format(worth=math.floor(values["effective"]), **values)
    if not values["clusters"]:
        return ngettext("{n:,} case", "{n:,} cases", values["n"]).format(**values)
    return ngettext(
        "{n:,} cases in {clusters:,} cluster, worth {worth:,} independent",
        "{n:,} cases in {clusters:,} clusters, worth {worth:,} independent",
        values["clusters"],
    ).format(worth=math.floor(values["effective"]), **values)


def _size_found(values: Values) -> str:
    if values.get("uneven"):
        size = _(
            "The {n:,} cases with both labels are spread unevenly over the batches, and count as {worth:,} toward the "
            "{least:,} independent cases that the gate needs."
        )
    elif values["clusters"]:
        size = ngettext(
            "The {n:,} cases with both labels lie in {clusters:,} cluster, and count as {worth:,} toward the {least:,} "
            "independent cases that the gate needs.",
            "The {n:,} cases with both labels lie in {clusters:,} clusters, and count as {worth:,} toward the "
            "{least:,} independent cases that the gate needs.",
            values["clusters"],
        )
    else:
        size = ngettext(
            "{n:,} case has both a human reference and this judge’s label, and the gate needs {least:,}.",
            "{n:,} cases have both a human reference and this judge’s label, and the gate needs {least:,}.",
            values["n"],
        )
    spent = ngettext(
        "{spent:,} more cannot count, as the prompt was tuned on it.",
        "{spent:,} more cannot count, as the prompt was tuned on them.",
        values["spent"],
    )
    return paragraph(size, spent if values["spent"] else "").format(worth=math.floor(values["effective"]), **values)


def _size_advice(values: Values, step: str) -> str:
    if step == "other_clusters":
        return _("Label cases from other clusters: one cluster shows nothing about the next.")
    if step == "run_judge":
        return ngettext(
            "Run the judge on the {missing:,} labelled case that it has not answered.",
            "Run the judge on the {missing:,} labelled cases that it has not answered.",
            values["missing"],
        ).format(**values)
    return ""


def _kappa_advice(values: Values, step: str) -> str:
    if values["ci95"][1] >= values["least"]:
        advice = _(
            "The interval still reaches {least:g}, so more labels could change this; a better prompt is the surer way."
        )
    else:
        advice = _("The interval does not reach {least:g}. Mend the prompt where it errs most, or try another model.")
    return advice.format(**values)


def _classes_title(values: Values) -> str:
    if values["ordinal"]:
        return _("The judge uses every grade that people use")
    return _("No class has a recall shown to be under {least:g}").format(**values)


def _classes_detail(values: Values) -> str:
    if values["ordinal"]:
        unused = quoted([each["label"] for each in values["failing"]])
        return (
            _("It seldom or never gives {labels}").format(labels=unused)
            if unused
            else _("None is shown to be left out")
        )
    counts = (
        (values["holds"], ngettext("{n:,} holds", "{n:,} hold", values["holds"])),
        (values["unproven"], ngettext("{n:,} is unproven", "{n:,} are unproven", values["unproven"])),
        (values["fails"], ngettext("{n:,} fails", "{n:,} fail", values["fails"])),
    )
    return listed([words.format(n=n) for n, words in counts if n])


def _classes_found(values: Values) -> str:
    def unused(each: Values) -> str:
        return _("People gave the grade “{label}” to {support:,} cases, and the judge to {predicted:,}.").format(**each)

    def missed(each: Values) -> str:
        return ngettext(
            "The recall of “{label}” is {recall} on {n:,} case (at most {most}), under {least:g}.",
            "The recall of “{label}” is {recall} on {n:,} cases (at most {most}), under {least:g}.",
            each["support"],
        ).format(
            label=each["label"],
            recall=figure(each["recall"]),
            n=each["support"],
            most=figure(each["at_most"], values["least"]),
            least=values["least"],
        )

    return _first_few(values["failing"], unused if values["ordinal"] else missed)


def _typologies_detail(values: Values) -> str:
    if names := list(dict.fromkeys(each["typology"] for each in values["failing"])):
        return ngettext("{names} fails", "{names} fail", len(names)).format(names=quoted(names))
    return ngettext("{typologies:,} typology", "{typologies:,} typologies", values["typologies"]).format(**values)


def _typologies_found(values: Values) -> str:
    sentence = _(
        "In the typology “{typology}” it missed {missed:,} of the {support:,} cases that people labelled “{label}”."
    )
    return _first_few(values["failing"], lambda each: sentence.format(**each))


def _first_few(failing: list[Values], write: Callable[[Values], str]) -> str:
    more = len(failing) - _MOST_NAMED
    rest = ngettext("{n:,} more fails too.", "{n:,} more fail too.", more).format(n=more) if more > 0 else ""
    return paragraph(*map(write, failing[:_MOST_NAMED]), rest)


def _describe_the_misses(values: Values, step: str) -> str:
    return _("Read the cases that it missed, and describe them in the prompt.")


def _bound_detail(values: Values) -> str:
    bound = figure(values["bound"], values["least"])
    if not values["tightened"]:
        return bound
    return _("{bound}, allowing for {n:,} judges and versions tried").format(bound=bound, n=values["contenders"])


def _bound_found(values: Values) -> str:
    if values["degenerate"]:
        found = _("κ holds no information and its safe lower bound is {bound}, under {least:g}.")
    else:
        found = _("κ is {kappa} and its safe lower bound is {bound}, under {least:g}.")
    tried = _("The bound allows for the {n:,} judges and versions that were tried.") if values["tightened"] else ""
    return paragraph(found, tried).format(
        kappa=_kappa(values),
        bound=figure(values["bound"], values["least"]),
        least=values["least"],
        n=values["contenders"],
    )


def _bound_advice(values: Values, step: str) -> str:
    return _("More labels will lift the bound only if κ itself rises.") if values["kappa"] <= values["least"] else ""


def _dropped_detail(values: Values) -> str:
    if not values["causes"]:
        return _("None")
    return _("{causes}, of {drawn:,} drawn").format(
        causes=count_wording.causes(values["causes"]), drawn=values["drawn"]
    )


def _dropped_found(values: Values) -> str:
    """The test is of all the dropped cases together, so only the leading reason states it."""
    if not values["leads"]:
        return _("Also among them: {causes}.").format(causes=count_wording.causes(values["causes"]))
    found = ngettext(
        "Of the {drawn:,} cases drawn for people, {dropped:,} does not count and could change the verdict.",
        "Of the {drawn:,} cases drawn for people, {dropped:,} do not count and could change the verdict.",
        values["dropped"],
    )
    kappa, bound, least = values["worst_kappa"], values["worst_bound"], values["least"]
    if kappa < least:
        worst = _("At worst, κ would be {kappa}.").format(kappa=figure(kappa, least))
    elif bound < least:
        worst = _("At worst, κ’s lower bound would be {bound}.").format(bound=figure(bound, least))
    else:
        worst = _("At worst, a class or a typology would fail.")
    return paragraph(found.format(**values), worst)


def _dropped_advice(values: Values, step: str) -> str:
    unseen = _("Have someone who has not seen the answers give a blind label.")
    adjudicate = _("Adjudicate, and give a label where you can.")
    remedies = {
        "tie": adjudicate,
        "cant_tell": adjudicate,
        "scope_unconfirmed": _("People differ on where the question applies, so have a second person rule on those."),
        "ruled_out": _("An excluded case is still held against the judge: give it a label if it can have one."),
        "ruled_not_blind": _("Have a reviewer who has not seen the judge’s labels rule again."),
        "returned": _("Label what went back to the queue."),
        "opened": unseen,
        "not_blind": unseen,
        "no_judge_label": _("Run the judge on what it left out, and look at why any reply failed."),
    }
    among = (
        _("Among them: {causes}.").format(causes=count_wording.causes(values["causes"]))
        if values.get("leads", True)
        else ""
    )
    return paragraph(among, *dict.fromkeys(remedies[cause] for cause in values["causes"]))


def _spot_check_advice(values: Values, step: str) -> str:
    afresh = _("Or label more from “{batch}” on, until the judge passes the gate on those batches alone.")
    return paragraph(_dropped_advice(values, step), afresh.format(**values))


class _Row(NamedTuple):
    """What must hold and its figures in brief; then, for a row that failed, what was found and what to do."""

    title: Callable[[Values], str]
    detail: Callable[[Values], str]
    found: Callable[[Values], str]
    advice: Callable[[Values, str], str]


def _dropped(title: Callable[[Values], str]) -> _Row:
    return _Row(title, _dropped_detail, _dropped_found, _dropped_advice)


_ROWS = {
    "too_few_labels": _Row(
        lambda values: _("At least {least:,} independent cases").format(**values),
        _size_detail,
        _size_found,
        _size_advice,
    ),
    "one_class": _Row(
        lambda values: _("People used more than one label"),
        lambda values: ngettext(
            "{used:,} label in the reference", "{used:,} labels in the reference", values["used"]
        ).format(**values),
        lambda values: _("People gave all {n:,} cases the label “{label}”, so κ holds no information.").format(
            **values
        ),
        lambda values, step: _("Label more cases, or add cases of the other classes."),
    ),
    "kappa_low": _Row(
        lambda values: _("κ is at least {least:g}").format(**values),
        lambda values: _("No information") if values["degenerate"] else f"κ {_kappa(values)}",
        lambda values: _("κ is {kappa}, under {least:g}.").format(kappa=_kappa(values), least=values["least"]),
        _kappa_advice,
    ),
    "class_fails": _Row(_classes_title, _classes_detail, _classes_found, _describe_the_misses),
    "typology_fails": _Row(
        lambda values: _("No typology is shown to be missed"),
        _typologies_detail,
        _typologies_found,
        _describe_the_misses,
    ),
    "recall_low": _Row(recall_wording.title, recall_wording.detail, recall_wording.low_found, _describe_the_misses),
    "recall_unproven": _Row(
        recall_wording.title,
        recall_wording.detail,
        recall_wording.unproven_found,
        recall_wording.unproven_advice,
    ),
    "unresolved": _dropped(lambda values: _("Too few cases are unresolved or excluded to matter")),
    "passed_over": _dropped(lambda values: _("Too few cases await a blind label to matter")),
    "judge_coverage": _dropped(lambda values: _("Too few cases lack the judge’s label to matter")),
    "spot_checks_uncounted": _Row(
        lambda values: _("Spot checks that do not count could hide no alarm"),
        _dropped_detail,
        batch_wording.uncounted,
        _spot_check_advice,
    ),
    "interval_wide": _Row(
        lambda values: _("κ’s safe lower bound is at least {least:g}").format(**values),
        _bound_detail,
        _bound_found,
        _bound_advice,
    ),
}
