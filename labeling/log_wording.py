"""The log in words. An entry stores a code and values; its sentence is made here, in the reader’s language."""

from collections.abc import Callable, Mapping
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

from kappadesk.domain.wording import clauses, titled
from kappadesk.study.batch_titles import batch_title
from labeling import log
from labeling.amounts import things
from labeling.models import Event, Role, Token

Values = dict[str, Any]

_TOKEN = Token(name="").actor
_RUN = _("{judge}, version {version}: {purpose}, cases: {cases:,}, cap ${cap:,.2f}")
_ROLE = _("{name}: {role}")
_STRATA = _("strata: {strata}, from the labels of {judges}")
# The words for values that are themselves codes.
_WORDS = {
    "purpose": {
        "label": _("labels"),
        "smoke": _("smoke test"),
        "repeat": _("stability probe"),
        "swap": _("order probe"),
        "recheck": _("recheck"),
    },
    "outcome": {
        "pending": _("running"),
        "steady": _("no drift"),
        "drifted": _("drifted"),
        "inconclusive": _("inconclusive"),
    },
}
# The values that name a batch.
_BATCHES = ("batch", "first", "last")
# The name of each part of a policy, here and in Settings.
POLICY = {
    "min_labels": _("Fewest labels"),
    "min_kappa": _("Lowest κ"),
    "min_recall": _("Lowest recall of any label"),
    "max_unresolved": _("Share of drawn cases that may drop out"),
    "max_bias": _("Largest bias that a probe may show"),
    "valid_days": _("Days that a signed verdict lasts"),
    "spot_check_days": _("Days that a batch may stay unchecked"),
    "signers": _("People who must approve a frozen report"),
    "independent_signer": _("One of them did not write the prompt"),
    "nothing_to_report": _("Label that means “nothing to report”"),
    "proven_recall": _("Recall to prove"),
}


def _policy(values: Values) -> str:
    def shown(value: object) -> object:
        if isinstance(value, bool):
            return gettext("yes") if value else gettext("no")
        listed = (
            gettext(", ").join(f"{label} {floor}" for label, floor in value.items())
            if isinstance(value, dict)
            else value
        )
        return "–" if listed == "" else listed

    changes = values["changes"]
    return clauses(
        titled(gettext(POLICY.get(name, name)), f"{shown(old)} → {shown(new)}") for name, old, new in changes
    )


def _overlap(values: Values) -> str:
    if values["percent"] is None:
        return gettext("automatic, {size} labels a case").format(**values)
    return gettext("{percent}%, {size} labels a case").format(**values)


def _fields(values: Values) -> str:
    sentences = {
        "fields": gettext("shown: {}"),
        "hidden": gettext("newly hidden: {}"),
        "added": gettext("newly shown: {}"),
        "telling": gettext("hidden by an import, for predicting a judge’s labels or the truth: {}"),
    }
    return clauses(
        said.format(gettext(", ").join(values[name])) for name, said in sentences.items() if values.get(name)
    )


def _rubric(values: Values) -> str:
    if values["returned"] is None:
        return gettext("version {number}, a clarification").format(**values)
    return gettext("version {number}, a change of meaning; cases sent back: {returned:,}").format(**values)


def _renamed(values: Values) -> str:
    return " → ".join(filter(None, [values["old"], values["name"]]))


def _answers(values: Values) -> str:
    return gettext("all cases") if values["cases"] is None else gettext("cases given up: {cases:,}").format(**values)


def _case(values: Values) -> str:
    return gettext("case {id}").format(id=values["id"]) if values.get("id") else gettext("a case")


def _imported(values: Values) -> str:
    added = things(values) or gettext("no new case or label")
    attested = gettext("attested that the annotators saw no predictions in Label Studio")
    return titled(values["files"], clauses([added, attested]) if values.get("attested_blind") else added)


def _undone(values: Values) -> str:
    removed = things(values)
    sentence = gettext("import {number}, with {things}") if removed else gettext("import {number}")
    return titled(values["files"], sentence.format(number=values["number"], things=removed))


def _exported(values: Values) -> str:
    if values["what"] == "archive":
        return gettext("an archive of the whole project")
    what = gettext("labels as {format}") if values["what"] == "labels" else gettext("cases as {format}")
    what = gettext("final labels as {format}") if values["what"] == "final" else what
    extent = gettext("all cases") if values["cases"] is None else gettext("cases: {cases:,}").format(**values)
    return clauses([what.format(format=values["format"].upper()), extent])


def _schedule(values: Values) -> str:
    return gettext("off") if values["days"] is None else gettext("days apart: {days}").format(**values)


def _auto_run(values: Values) -> str:
    sentence = gettext("{judge}: off") if values["cap"] is None else gettext("{judge}: up to ${cap:,g} a month")
    return sentence.format(**values)


# For each code: what was done, and its detail as a sentence to fill or a function of the values.
ACTIONS: dict[str, tuple[str, str | Callable[[Values], str]]] = {
    "project_created": (_("created the project"), "{name}"),
    "project_deleted": (_("deleted the project"), "{name}"),
    "project_restored": (_("restored the project"), _("from an archive of {name}")),
    "policy_changed": (_("changed the policy"), _policy),
    "overlap_changed": (_("changed the overlap"), _overlap),
    "fields_chosen": (_("chose the fields"), _fields),
    "rubric_revised": (_("revised the rubric"), _rubric),
    "criterion_added": (_("added a criterion"), "{name}"),
    "criterion_renamed": (_("named a criterion"), _renamed),
    "criteria_ordered": (_("ordered the criteria"), "{names}"),
    "criterion_retired": (_("retired a criterion"), "{name}"),
    "criterion_brought_back": (_("brought a criterion back"), "{name}"),
    "not_applicable_on": (_("allowed “does not apply”"), "{name}"),
    "not_applicable_off": (_("stopped offering “does not apply”"), "{name}"),
    "role_given": (_("gave a role"), _ROLE),
    "member_removed": (_("removed a member"), "{name}"),
    "invitation_made": (_("made an invitation"), "{role}"),
    "invitation_withdrawn": (_("withdrew an invitation"), "{role}"),
    "password_link_made": (_("made a password link"), "{name}"),
    "token_made": (_("made an API token"), _ROLE),
    "project_token_made": (_("made an API token that can make projects"), _ROLE),
    "token_revoked": (_("revoked an API token"), "{name}"),
    "adjudicated": (_("adjudicated"), _case),
    "ruling_withdrawn": (_("withdrew a ruling"), _case),
    "labels_set_aside": (_("set a rater’s labels aside"), _("{rater}, labels: {labels:,}. {reason}")),
    "labels_brought_back": (_("brought a rater’s labels back"), _("{rater}, labels: {labels:,}. {reason}")),
    "answers_seen": (_("chose to see answers"), _answers),
    "imported": (_("imported"), _imported),
    "import_undone": (_("undid an import"), _undone),
    "undo_confirmed": (_("confirmed an undo"), _("import {number} was a mistake: {reason}")),
    "exported": (_("exported"), _exported),
    "judge_added": (_("added a judge"), _("{judge}, version {version}: {provider}, {model}")),
    "version_made": (_("made a judge version"), _("{judge}, version {version}: {provider}, {model}")),
    "version_used": (_("put a judge version in force"), _("{judge}, version {version}")),
    "version_promoted": (_("ran a judge version, which came into force"), _("{judge}, version {version}")),
    "version_downloaded": (_("downloaded a judge version"), _("{judge}, version {version}")),
    "judge_renamed": (_("renamed a judge"), _("{old} to {judge}")),
    "judge_retired": (_("retired a judge"), "{judge}"),
    "judge_restored": (_("brought a judge back"), "{judge}"),
    "price_changed": (_("changed a price"), _("{judge}, {model}: {input} in, {output} out")),
    "run_started": (_("started a run"), _RUN),
    "run_cancelled": (_("cancelled a run"), _RUN),
    "run_resumed": (_("resumed a run"), _RUN),
    "run_retried": (_("retried a run’s failures"), _RUN),
    "search_started": (
        _("started a search for a better prompt"),
        _("{judge}, suggestion {number}, from version {version}: {provider}, {model}"),
    ),
    "search_cancelled": (_("cancelled a search for a better prompt"), _("{judge}, suggestion {number}")),
    "suggestion_accepted": (
        _("accepted a suggested prompt"),
        _("{judge}, suggestion {number}, written by {model}, as version {made}"),
    ),
    "suggestion_discarded": (_("discarded a suggested prompt"), _("{judge}, suggestion {number}")),
    "sampling_on": (_("turned guided sampling on"), _STRATA),
    "sampling_renewed": (_("renewed the sampling plan"), _STRATA),
    "sampling_off": (_("turned guided sampling off"), ""),
    "labels_asked": (_("asked for more labels"), _("cases: {cases:,}, batches: {batches}")),
    "alarm_raised": (_("raised an alarm"), _("{version}, in the batch “{batch}”")),
    "part_alarm_raised": (_("raised an alarm on a confident part"), _("{version}, in the batch “{batch}”")),
    "put_in_force": (_("put a signed verdict in force"), _("{version}, report {number}")),
    "force_ended": (_("ended the verdict in force"), _("{version}, report {number}")),
    "certification_restarted": (
        _("restarted a certification with new cases"),
        _("{version}, without the batches from “{first}” to “{last}”. {reason}"),
    ),
    "batch_days_set": (_("changed how batches are cut"), _("days that a batch stays open: {days}")),
    "spot_checks_on": (_("turned spot checks on"), _("days that a batch may stay unchecked: {days}")),
    "spot_checks_off": (_("turned spot checks off"), _("overdue batches that no longer gate: {overdue:,}. {reason}")),
    "auto_run_set": (_("changed a judge’s automatic runs"), _auto_run),
    "strata_imported": (_("imported sampling strata"), _("strata: {strata}")),
    "holdout_opened": (_("opened the holdout"), _("cases spent: {cases:,}")),
    "tuning_opened": (_("opened the tuning cases"), _("cases spent: {cases:,}")),
    "report_frozen": (_("froze a report"), _("report {number}, digest {digest}")),
    "report_signed": (_("approved a report"), _("report {number}, digest {digest}")),
    "report_signed_with_conditions": (_("approved a report with conditions"), _("report {number}, digest {digest}")),
    "report_rejected": (_("rejected a report"), _("report {number}, digest {digest}")),
    "signature_withdrawn": (_("withdrew a signature"), _("report {number}, digest {digest}")),
    "report_downloaded": (_("downloaded a frozen report"), _("report {number}")),
    "recheck_started": (_("started a recheck"), _("{judge}, version {version}, report {number}")),
    "recheck_ended": (_("rechecked a judge"), _("{judge}, version {version}: {outcome}")),
    "rechecks_scheduled": (_("scheduled rechecks"), _schedule),
}


def actor(name: str) -> str:
    """Who acted. A person’s name is never translated."""
    if name.startswith(_TOKEN):
        return gettext("token {name}").format(name=name.removeprefix(_TOKEN))
    return gettext(name) if name in log.NOT_PEOPLE else name


def action(event: Event) -> str:
    return gettext(ACTIONS[event.action][0])


def case_key(event: Event) -> int | None:
    """The key of the case that an entry is about, if it is about one."""
    return event.values.get("key") if event.action in ("adjudicated", "ruling_withdrawn") else None


def report_number(event: Event) -> int | None:
    """The same for a frozen report."""
    about_one = event.action.startswith("report_") or event.action == "signature_withdrawn"
    return event.values.get("number") if about_one else None


def detail(event: Event, case_ids: Mapping[int | None, str] | None = None) -> str:
    """An entry whose values name a `criterion` begins with that name.

    An id can give a case's answer away, so a case is named only if its key is among the reader's `case_ids`.
    """
    return titled(event.values.get("criterion"), _detail(event, (case_ids or {}).get(case_key(event))))


def _detail(event: Event, case_id: str | None) -> str:
    if not event.values:
        return event.detail
    sentence = ACTIONS[event.action][1]
    if callable(sentence):
        return sentence(event.values | {"id": case_id})
    return gettext(sentence).format(**{name: _spoken(name, value) for name, value in event.values.items()})


def _spoken(name: str, value: Any) -> Any:
    if name == "role":
        return Role(value).label
    if name in _WORDS:
        # An entry is never removed, so one code with no words must not cost the whole page.
        return gettext(_WORDS[name].get(value, value))
    if name == "version" and isinstance(value, list):
        return gettext("{judge}, version {number}").format(judge=value[0], number=value[1])
    if name in _BATCHES:
        return batch_title(value)
    return gettext(", ").join(value) if isinstance(value, list) else value
