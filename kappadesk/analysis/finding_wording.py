"""The sentences for findings: reasons against a judge that are worked out outside the gate."""

from collections.abc import Callable
from typing import Any

from kappadesk.analysis import batch_wording, probe_wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import paragraph, quoted, whole_percent

Values = dict[str, Any]


def title(code: str) -> str:
    """Its row in the gate's checklist."""
    titles = {
        "length_bias": _("Length does not sway it"),
        "position_bias": _("The order of the answers does not sway it"),
        "position_unprobed": _("It was tested with the answers swapped"),
        "stale": _("Its signed verdict still holds"),
        "rejected": _("No rejection stands against it"),
        "undone_labels": _("It passes with the undone labels put back"),
        "set_aside": _("No case was decided by setting someone’s labels aside"),
        "telling_field": _("It passes without the labels that were not blind"),
        "confidence_unlike": _("The labelled cases are a sample of the part"),
        "alarm": _("Spot checks bear out the verdict"),
        "unchecked": _("The batch is checked"),
        "spot_checks_overdue": _("No batch is overdue for its spot checks"),
    }
    return titles.get(code, code)


def in_brief(code: str) -> str:
    reasons = {
        "length_bias": _("length sways it"),
        "position_bias": _("the order of the answers sways it"),
        "position_unprobed": _("it needs a test with the answers swapped"),
        "stale": _("it needs a new sign-off"),
        "rejected": _("a reviewer’s rejection needs an answer"),
        "undone_labels": _("it needs the labels that were undone"),
        "set_aside": _("some cases need a ruling"),
        "telling_field": _("some cases need a blind label"),
        "confidence_unlike": _("it needs a random sample"),
        "alarm": _("spot checks raised an alarm"),
        "unchecked": _("the batch needs spot checks"),
        "spot_checks_overdue": _("spot checks are overdue"),
        "spot_checks_uncounted": _("some spot checks need settling"),
    }
    return reasons.get(code, code)


def text(code: str, values: Values) -> str:
    """What was found, then what to do. A report frozen by release 1 holds the very sentences, as `text`."""
    return values["text"] if "text" in values else _TEXTS[code](values)


def stale_because(values: Values) -> str:
    causes = {
        "drift": _("Its verdict is stale: a recheck on {since} found that the model behind it has changed."),
        "rubric": _("Its verdict is stale: the rubric’s meaning changed on {since}, after report {report} was frozen."),
        "undone": _("Its verdict is stale: on {since} an import that report {report} rests on was undone."),
        "alarm": _("Its verdict is stale: since report {report}, spot checks of the batch “{batch}” raised an alarm."),
        "set_aside": _("Its verdict is stale: on {since} labels that report {report} rests on were set aside."),
        "expiry": _("Its verdict is stale: its signed term ended on {since}."),
        "rejected": _("A reviewer rejected report {report} on {since}."),
    }
    return causes[values["cause"]].format(**values)


def stale_way_out(values: Values) -> str:
    steps = {
        "run_afresh": _("Run it afresh as a new version, then freeze and sign that."),
        "label_again": _("Once the cases that went back to the queue are labelled, freeze and sign."),
        "recertify": _("Once it passes on the batches from that one on, freeze and sign a new report."),
        "passes_again": _("It has since passed again: freeze and sign a new report."),
        "answer": _("Mend what the rejection names, then freeze a new report and have it approved."),
        "freeze": _("Freeze and sign a new report."),
        "recheck": _("Recheck it, then freeze and sign a new report."),
        "upload": _("Upload fresh labels from it if you can, then freeze and sign a new report."),
        "sign_again": _("A recheck has since found no drift: freeze and sign a new report."),
    }
    return steps[values["step"]]


def _stale(values: Values) -> str:
    return paragraph(stale_because(values), stale_way_out(values))


def _undone_labels(values: Values) -> str:
    return ngettext(
        "Undoing import {number} took {cases:,} case out of the sample. The judge disagreed with people on it, and "
        "does not pass with it put back. Import its label again, or label it here. If the import was a mistake, have "
        "a second person confirm that under Cases, then Imports.",
        "Undoing took {cases:,} cases out of the sample. The judge disagreed with people on {errors:,} of them, and "
        "does not pass with them put back. Import their labels again, or label them here. If import {number} was a "
        "mistake, have a second person confirm that under Cases, then Imports.",
        values["cases"],
    ).format(**values)


def _set_aside(values: Values) -> str:
    return ngettext(
        "Setting someone’s labels aside decided {cases:,} case, by breaking a tie or turning a majority. Have a "
        "reviewer rule on it.",
        "Setting someone’s labels aside decided {cases:,} cases, by breaking ties or turning majorities. Have a "
        "reviewer rule on them.",
        values["cases"],
    ).format(**values)


def _telling_field(values: Values) -> str:
    return ngettext(
        "{cases:,} case was labelled while people could see {fields}, which can predict the judge’s labels or the "
        "truth. The judge does not pass without that case. Label other cases or, if that is a fair part of the case, "
        "have an admin show it again in Settings.",
        "{cases:,} cases were labelled while people could see {fields}, which can predict the judge’s labels or the "
        "truth. The judge does not pass without those cases. Label other cases or, if that is a fair part of the "
        "case, have an admin show it again in Settings.",
        values["cases"],
    ).format(cases=values["cases"], fields=quoted(values["fields"]))


def _confidence_unlike(values: Values) -> str:
    return _(
        "The part holds {labelled} of the cases that people labelled and {others} of the rest, so their labels do not "
        "speak for it. Give every case the judge’s own confidence, on one scale, and label a random sample."
    ).format(labelled=whole_percent(values["labelled"]), others=whole_percent(values["others"]))


_TEXTS: dict[str, Callable[[Values], str]] = {
    "stale": _stale,
    "rejected": _stale,
    "undone_labels": _undone_labels,
    "alarm": batch_wording.alarm_finding,
    "unchecked": batch_wording.unchecked_finding,
    "spot_checks_overdue": batch_wording.overdue,
    "set_aside": _set_aside,
    "telling_field": _telling_field,
    "confidence_unlike": _confidence_unlike,
    "length_bias": probe_wording.bias,
    "position_bias": probe_wording.bias,
    "position_unprobed": probe_wording.unprobed,
}
