"""A report's record in words. A frozen file stores each entry as a code and values, so it reads in any language."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from calibration import changes
from kappadesk.analysis import probe_wording
from kappadesk.domain.wording import clauses, listed, paragraph
from kappadesk.render import Fact
from labeling import log_wording
from labeling.models import Event

Values = dict[str, Any]

# Acts that could fit the evidence to a result. An auditor looks for these first, so every one is listed.
IN_FULL = {
    "policy_changed": gettext_noop("Policy changed after results existed"),
    "fields_chosen": gettext_noop("Shown fields changed after labelling began"),
    "report_rejected": gettext_noop("Reports rejected"),
    "signature_withdrawn": gettext_noop("Signatures withdrawn"),
    "alarm_raised": gettext_noop("Alarms raised"),
    "part_alarm_raised": gettext_noop("Alarms raised on a confident part"),
    "certification_restarted": gettext_noop("Batches left out after an alarm"),
    "spot_checks_off": gettext_noop("Spot checks turned off"),
    "import_undone": gettext_noop("Imports undone"),
    "undo_confirmed": gettext_noop("Undos confirmed by a second person"),
    "criterion_retired": gettext_noop("Criteria retired"),
    "criterion_brought_back": gettext_noop("Criteria brought back"),
    "judge_retired": gettext_noop("Judges retired"),
    "judge_restored": gettext_noop("Judges brought back"),
    "judge_renamed": gettext_noop("Judges renamed"),
    "suggestion_accepted": gettext_noop("Prompts that a model wrote from the tuning cases"),
    "labels_set_aside": gettext_noop("Labels set aside"),
    "labels_brought_back": gettext_noop("Labels brought back"),
}
# Of these, only the latest few are.
IN_BRIEF = {
    "version_used": gettext_noop("Versions put in force on purpose"),
    "put_in_force": gettext_noop("Verdicts put in force, whose routed cases are in no figure"),
    "force_ended": gettext_noop("Verdicts in force that were ended"),
    "spot_checks_on": gettext_noop("Spot checks turned on"),
    "holdout_opened": gettext_noop("Holdout opened"),
    "exported": gettext_noop("Exports"),
    "report_frozen": gettext_noop("Frozen reports"),
    "report_downloaded": gettext_noop("Frozen reports downloaded"),
}


def facts(entries: Iterable[Values]) -> list[Fact]:
    """An entry frozen by method 1 or 2 holds the very words, as `name` and `text`."""
    return [_WORDINGS[each["code"]](each) if "code" in each else Fact(each["name"], each["text"]) for each in entries]


def cases_that_count(values: Values) -> str:
    total, spent, versions = values["total"], values["spent"], values["versions"]
    sentences = [_("Every case that people settled on a label for ({total:,}): none was used to tune the judge.")]
    if spent:
        share = ngettext(
            "{counted:,} of the {total:,} case that people settled on a label for.",
            "{counted:,} of the {total:,} cases that people settled on a label for.",
            total,
        )
        sentences = [share, _why_spent(values["spent_before"])]
    if versions and values["more_versions"]:
        sentences.append(_("Versions tried on them: {tried:,} (the latest being {versions})."))
    elif versions:
        sentences.append(_("Versions tried on them: {tried:,} ({versions})."))
    if values["later"]:
        sentences.append(_("Versions first tried after it was signed, which do not count against it: {later:,}."))
    titles = clauses(_("{judge}, version {number}").format(judge=name, number=number) for name, number in versions)
    return paragraph(*sentences).format_map(values | {"counted": total - spent, "versions": titles})


def _why_spent(before: str) -> str:
    sentences = {
        "upload": _(
            "The rest are spent: their results had been opened before its labels were uploaded, or its file marks "
            "them as spent."
        ),
        "rubric": _(
            "The rest are spent: their results had been opened before the rubric in its prompt was edited on {date}."
        ),
        "examples": _(
            "The rest are spent: their results had been opened before its prompt was written on {date}, or they are "
            "its examples."
        ),
        "prompt": _("The rest are spent: their results had been opened before its prompt was written on {date}."),
    }
    return sentences[before]


def _counting(values: Values) -> Fact:
    title = _("Cases that count for {judges}") if values["judges"] else _("Cases that count")
    return Fact(title.format(judges=listed(values["judges"])), cases_that_count(values), routine=True)


def _one_of_several(values: Values) -> Fact:
    sentence, others = _("Only “{name}”. This report says nothing of {others}."), values["others"]
    if values["retired"]:
        sentence = _("Only “{name}”, which is retired. This report says nothing of {others}.")
    return Fact(_("Criterion"), sentence.format(name=values["name"], others=listed(others, len(others))))


def _probes(values: Values) -> Fact:
    text = paragraph(*(probe_wording.text(*each) for each in values["probes"]))
    nothing_found = not any(state in ("biased", "confounded", "void") for _code, state, _figures in values["probes"])
    return Fact(_("Probes of {judge}").format(judge=values["judge"]), text, values["judge"], routine=nothing_found)


def _parameters(values: Values) -> Fact:
    text = paragraph(*changes.in_words(values["sent_instead"]))
    return Fact(_("Parameters of {judge}").format(judge=values["judge"]), text, values["judge"], routine=True)


def _logged(values: Values) -> Fact:
    action = values["action"]
    sentences = [_entry(action, **each) for each in values["entries"]]
    if values["earlier"]:
        sentences.append(_("The log lists {count:,} earlier.").format(count=values["earlier"]))
    return Fact(_((IN_FULL | IN_BRIEF)[action]), paragraph(*sentences), routine=action in IN_BRIEF)


def _entry(action: str, created: str, actor: str, values: Values, detail: str) -> str:
    if "rejected" in values:
        said = _("their rejection of report {number}, made on {rejected}").format(**values)
    else:
        # Enough of a digest to tell reports apart. The log has it whole.
        values = values | {"digest": f"{values['digest'][:12]}…"} if "digest" in values else values
        said = log_wording.detail(Event(action=action, values=values, detail=detail)).removesuffix(".")
    return _("{when:%Y-%m-%d %H:%M} UTC, {actor}: {detail}.").format(
        when=datetime.fromisoformat(created), actor=log_wording.actor(actor), detail=said
    )


_WORDINGS: dict[str, Callable[[Values], Fact]] = {
    "counting": _counting,
    "one_of_several": _one_of_several,
    "probes": _probes,
    "parameters": _parameters,
    "logged": _logged,
}
