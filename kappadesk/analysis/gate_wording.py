"""The gate's sentences, made from the codes and values of its rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from kappadesk.analysis import (
    batch_wording,
    blind_spot_wording,
    budget_wording,
    finding_wording,
    ledger_wording,
    recall_wording,
)
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, paragraph, with_interval

Values = dict[str, Any]


def title(code: str, values: Values) -> str:
    return _ROWS[code].title(values) if _is_row(code, values) else finding_wording.title(code)


def detail(code: str, values: Values) -> str:
    if not _is_row(code, values):
        return finding_wording.text(code, values)
    return _("Too few cases to tell") if values.get("no_pairs") else _ROWS[code].detail(values)


def ground(code: str, values: Values) -> str:
    return _ROWS[code].found(values) if _is_row(code, values) else finding_wording.text(code, values)


def advice(code: str, values: Values, step: str) -> str:
    """Empty for a finding, whose ground ends with its advice."""
    if not _is_row(code, values):
        return ""
    return paragraph(_ROWS[code].advice(values, step), budget_wording.more_labels(values, step))


def _is_row(code: str, values: Values) -> bool:
    """Release 1 stored `passed_over` as a finding, with its sentences."""
    return code in _ROWS and "text" not in values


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
            "The {n:,} labelled cases are spread unevenly over the batches, so they are worth only {worth:,}. A "
            "verdict needs {least:,}."
        )
    elif values["clusters"]:
        size = ngettext(
            "The {n:,} labelled cases come from {clusters:,} cluster of related cases, so they are worth only "
            "{worth:,}. A verdict needs {least:,}.",
            "The {n:,} labelled cases come from {clusters:,} clusters of related cases, so they are worth only "
            "{worth:,}. A verdict needs {least:,}.",
            values["clusters"],
        )
    else:
        size = ngettext(
            "{n:,} case has a label from both people and this judge. A verdict needs {least:,}.",
            "{n:,} cases have a label from both people and this judge. A verdict needs {least:,}.",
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
    if step == "adjudicate":
        return ngettext(
            "Have a reviewer settle the {disputed:,} disputed case first: with it, enough may count.",
            "Have a reviewer settle the {disputed:,} disputed cases first: with them, enough may count.",
            values["disputed"],
        ).format(**values)
    if step == "run_judge":
        return ngettext(
            "Run the judge on the {missing:,} labelled case that it has not answered.",
            "Run the judge on the {missing:,} labelled cases that it has not answered.",
            values["missing"],
        ).format(**values)
    return ""


def _one_label_found(values: Values) -> str:
    found = _("People gave all {n:,} cases the label “{label}”, so nothing shows that the judge can tell labels apart.")
    return found.format(**values)


def _kappa(values: Values) -> str:
    return with_interval(values["kappa"], values["ci95"], values["least"])


def _kappa_found(values: Values) -> str:
    sentence = _("It agrees with people at only κ {kappa}, and the policy asks for {least:g}.")
    return sentence.format(kappa=_kappa(values), least=values["least"])


def _kappa_advice(values: Values, step: str) -> str:
    if values["ci95"][1] >= values["least"]:
        return _("Mend the prompt where it errs most. More labels could change the verdict too, but less surely.")
    return _("Mend the prompt where it errs most, or try another model. More labels are unlikely to help.")


def _bound_detail(values: Values) -> str:
    if values["tightened"]:
        words = _("It could be as low as {bound}, allowing for {n:,} judges and versions tried")
    else:
        words = _("It could be as low as {bound}")
    return words.format(bound=figure(values["bound"], values["least"]), n=values["contenders"])


def _bound_found(values: Values) -> str:
    if values["degenerate"]:
        found = _("With one label in use, κ could be as low as {bound}, and the policy asks for {least:g}.")
    else:
        found = _(
            "It agrees with people at κ {kappa}. On a cautious reading that could be as low as {bound}, and the policy "
            "asks for {least:g}."
        )
    tried = _("That allows for luck in picking among {n:,} judges and versions.") if values["tightened"] else ""
    return paragraph(found, tried).format(
        kappa=_kappa(values),
        bound=figure(values["bound"], values["least"]),
        least=values["least"],
        n=values["contenders"],
    )


def _bound_advice(values: Values, step: str) -> str:
    return _("More labels will help only if κ itself rises.") if values["kappa"] <= values["least"] else ""


class _Row(NamedTuple):
    """What must hold and its figures in brief; then, for a row that failed, what was found and what to do."""

    title: Callable[[Values], str]
    detail: Callable[[Values], str]
    found: Callable[[Values], str]
    advice: Callable[[Values, str], str]


def _dropped(title: Callable[[Values], str]) -> _Row:
    return _Row(title, ledger_wording.detail, ledger_wording.found, ledger_wording.advice)


_ROWS = {
    "too_few_labels": _Row(
        lambda values: _("At least {least:,} labelled cases count").format(**values),
        _size_detail,
        _size_found,
        _size_advice,
    ),
    "one_class": _Row(
        lambda values: _("People used more than one label"),
        lambda values: ngettext("{used:,} label in use", "{used:,} labels in use", values["used"]).format(**values),
        _one_label_found,
        lambda values, step: _("Label more cases, or add cases that deserve another label."),
    ),
    "kappa_low": _Row(
        lambda values: _("κ is at least {least:g}").format(**values),
        lambda values: _("No information") if values["degenerate"] else f"κ {_kappa(values)}",
        _kappa_found,
        _kappa_advice,
    ),
    "class_fails": _Row(
        blind_spot_wording.labels_title,
        blind_spot_wording.labels_detail,
        blind_spot_wording.labels_found,
        blind_spot_wording.describe_the_misses,
    ),
    "typology_fails": _Row(
        blind_spot_wording.typologies_title,
        blind_spot_wording.typologies_detail,
        blind_spot_wording.typologies_found,
        blind_spot_wording.describe_the_misses,
    ),
    "recall_low": _Row(
        recall_wording.title, recall_wording.detail, recall_wording.low_found, blind_spot_wording.describe_the_misses
    ),
    "recall_unproven": _Row(
        recall_wording.title,
        recall_wording.detail,
        recall_wording.unproven_found,
        recall_wording.unproven_advice,
    ),
    "unresolved": _dropped(lambda values: _("People settled on a label for enough of the cases")),
    "passed_over": _dropped(lambda values: _("Enough of the cases were labelled without seeing an answer")),
    "judge_coverage": _dropped(lambda values: _("The judge answered enough of the cases")),
    "spot_checks_uncounted": _Row(
        lambda values: _("Enough of the spot checks count"),
        ledger_wording.detail,
        batch_wording.uncounted,
        ledger_wording.spot_check_advice,
    ),
    "interval_wide": _Row(
        lambda values: _("κ is at least {least:g} even on a cautious reading").format(**values),
        _bound_detail,
        _bound_found,
        _bound_advice,
    ),
}
