"""The sentences of a report's notes."""

from collections.abc import Callable
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, listed, paragraph, quoted, stated
from kappadesk.study import stratum_names

Values = dict[str, Any]


def text(code: str, values: Values) -> str:
    return _TEXTS[code](values)


def careless(values: Values) -> str:
    return _(
        "{name} agrees with the other annotators at only κ {kappa}, while they agree with each other at {others}."
    ).format(name=values["name"], kappa=_kappa(values), others=figure(values["others"]))


def _kappa(values: Values, least: float | None = None) -> str:
    return stated(values["kappa"], values["ci95"], values["n"], least)


def _simulated(values: Values) -> str:
    if not values["judges"]:
        made = _("Simulated: human labels were generated.")
    elif values["humans"]:
        made = _("Simulated: human labels and the labels of {judges} were generated.")
    else:
        made = _("Simulated: the labels of {judges} were generated.")
    return paragraph(made.format(judges=listed(values["judges"])), _("They say nothing of real people or models."))


def _humans_disagree(values: Values) -> str:
    causes = {
        "few_shared": _("The rubric may be at fault: have two people label more of the same cases, to be sure."),
        "two_people": _(
            "Either the rubric is unclear or one of the two is careless. A third person’s labels on the same cases "
            "would show which."
        ),
        "some_agree": _(
            "Some of them do agree well, so see how each annotator does before you make the rubric’s definitions "
            "sharper."
        ),
        "rubric": _("The rubric is at fault: make its definitions sharper before you judge any judge by these labels."),
    }
    alpha = stated(values["alpha"], values["ci95"], values["n"], values["least"])
    found = _("People agree with each other at only α {alpha}, under {least:g}. α is like κ, for a whole team.")
    return paragraph(found.format(alpha=alpha, least=values["least"]), causes[values["cause"]])


def _consistent_not_right(values: Values) -> str:
    if values["against"] == "human":
        found = _(
            "The judges are consistent, not right: {a} and {b} agree with each other at κ {between}, "
            "but with people at only {own}."
        )
    else:
        found = _(
            "The judges are consistent, not right: {a} and {b} agree with each other at κ {between}, "
            "but with the truth at only {own}."
        )
    others = _("The same holds for {pairs:,} pairs among {judges}.") if values["pairs"] > 1 else ""
    return paragraph(found, others, _("Two judges can agree and both be wrong.")).format(
        a=values["a"],
        b=values["b"],
        between=_kappa(values["between"]),
        own=listed([_kappa(each, values["least"]) for each in values["own"]]),
        pairs=values["pairs"],
        judges=listed(values["judges"], 10),
    )


def _tuned(values: Values) -> str:
    spent = ngettext(
        "The verdict on {judge} leaves out {spent:,} case that was seen while tuning its prompt.",
        "The verdict on {judge} leaves out {spent:,} cases that were seen while tuning its prompt.",
        values["spent"],
    )
    tried = _("{tried:,} versions of {judge} were tried on the cases that count, and its verdict allows for luck.")
    return paragraph(spent if values["spent"] else "", tried if values["tried"] > 1 else "").format(**values)


_TEXTS: dict[str, Callable[[Values], str]] = {
    "simulated": _simulated,
    "careless_annotator": lambda values: paragraph(
        careless(values), _("Read those labels before you doubt the rubric or a judge: they can be set aside.")
    ),
    "humans_disagree": _humans_disagree,
    "scope_disputed": lambda values: _(
        "People differ on where the question applies: of {shared:,} shared cases that someone answered with “does not "
        "apply”, a colleague disagreed on {disputed:,}. If it is being said of hard cases, every judge looks better "
        "than it is. Say in the rubric when the question applies."
    ).format(**values),
    "consistent_not_right": _consistent_not_right,
    "self_evaluation": lambda values: _(
        "{judge} would be scoring its own work: self-evaluation supports no conclusion."
    ).format(**values),
    "unsampled_strata": lambda values: _(
        "No case is labelled yet in these sampling groups: {strata}. κ leaves them out; the verdict allows for them."
    ).format(strata=quoted([stratum_names.title(name) for name in values["strata"]], 5)),
    "same_family": lambda values: _("{judges} are of one model family ({family}), so they are not independent.").format(
        judges=listed(values["judges"]), family=values["family"]
    ),
    "no_judge": lambda values: _(
        "No judge has labelled these cases. Run a judge, or add its labels, to get a verdict."
    ),
    "no_ceiling": lambda values: _(
        "Nothing shows how well people agree with each other. Have two people label some of the same cases."
    ),
    "pairs_limited": lambda values: _(
        "Pairs are shown for the {most} annotators with most labels; α and Fleiss’ κ use all."
    ).format(**values),
    "guided": lambda values: _(
        "Some kinds of case were sampled more often. The figures correct for that; counts of cases are as labelled."
    ),
    "truth_simulated": lambda values: _(
        "The truth is a simulator’s own answer. It can show a fault, but cannot make a judge trustworthy."
    ),
    "imported": lambda values: ngettext(
        "Imported: {n:,} of {labels:,} human label. It is taken on trust as blind, and as a random sample.",
        "Imported: {n:,} of {labels:,} human labels. They are taken on trust as blind, and as a random sample.",
        values["labels"],
    ).format(**values),
    "not_blind": lambda values: ngettext(
        "Not counted: {n:,} human label given after another answer was shown.",
        "Not counted: {n:,} human labels given after another answer was shown.",
        values["n"],
    ).format(**values),
    "adjudicated": lambda values: ngettext(
        "A reviewer ruled on {n:,} case. Agreement among people still uses the first labels.",
        "A reviewer ruled on {n:,} cases. Agreement among people still uses the first labels.",
        values["n"],
    ).format(**values),
    "tuned": _tuned,
}
