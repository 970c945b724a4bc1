"""What an auditor should know beside the figures: which cases count, who saw what, and what was changed late."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np
from django.db.models import Exists, Min, OuterRef
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from calibration import changes
from calibration.models import IMPORTED, JudgeLabel, Version
from kappadesk.audit import decision_wording
from kappadesk.domain.wording import listed
from kappadesk.render import Fact
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge
from labeling import log_wording
from labeling.models import Criterion, Event
from reports.loading.studies import Loaded
from reports.models import RecheckResult
from reports.signoff import drift
from reports.signoff.staleness import SignOffs

# Acts that could fit the evidence to a result. An auditor looks for these first, so every one is listed.
_IN_FULL = {
    "policy_changed": gettext_noop("Policy changed after results existed"),
    "fields_chosen": gettext_noop("Shown fields changed after labelling began"),
    "report_rejected": gettext_noop("Reports rejected"),
    "signature_withdrawn": gettext_noop("Signatures withdrawn"),
    "alarm_raised": gettext_noop("Alarms raised"),
    "certification_restarted": gettext_noop("Batches left out after an alarm"),
    "spot_checks_off": gettext_noop("Spot checks turned off"),
    "import_undone": gettext_noop("Imports undone"),
    "undo_confirmed": gettext_noop("Undos confirmed by a second person"),
    "criterion_retired": gettext_noop("Criteria retired"),
    "criterion_brought_back": gettext_noop("Criteria brought back"),
    "judge_retired": gettext_noop("Judges retired"),
    "judge_restored": gettext_noop("Judges brought back"),
    "judge_renamed": gettext_noop("Judges renamed"),
    "labels_set_aside": gettext_noop("Labels set aside"),
    "labels_brought_back": gettext_noop("Labels brought back"),
}
# Of these, only the latest few are.
_IN_BRIEF = {
    "version_used": gettext_noop("Versions put in force on purpose"),
    "spot_checks_on": gettext_noop("Spot checks turned on"),
    "holdout_opened": gettext_noop("Holdout opened"),
    "exported": gettext_noop("Exports"),
    "report_frozen": gettext_noop("Frozen reports"),
    "report_downloaded": gettext_noop("Frozen reports downloaded"),
}
_FEW = 5
_RENAMED = "criterion_renamed"


def facts(loaded: Loaded, *, sign_off: bool = True, alone: bool = True) -> list[Fact]:
    """The report's record. A report being frozen has no `sign_off` yet, and one on all criteria is not `alone`."""
    alike: dict[str, list[str]] = {}
    for judge in loaded.study.judges:
        alike.setdefault(cases_that_count(loaded, judge), []).append(judge.name)
    title = _("Cases that count for {judges}") if len(alike) > 1 else _("Cases that count")
    found = [Fact(title.format(judges=listed(names)), text) for text, names in alike.items()]
    if alone and loaded.criterion.query:
        found.insert(0, _one_of_several(loaded.criterion))
    for name, standing in loaded.standings.items():
        if standing.probes:
            text = " ".join(each.text for each in standing.probes)
            found.append(Fact(_("Probes of {judge}").format(judge=name), text, name))
    for name, version in loaded.versions.items():
        if sent_instead := changes.sentences(version):
            found.append(Fact(_("Parameters of {judge}").format(judge=name), " ".join(sent_instead), name))
    if sign_off and any(standing.signed or standing.stale for standing in loaded.standings.values()):
        found += _signed(loaded)
    return [*found, *(Fact(*each) for each in _logged(loaded.criterion))]


def _one_of_several(criterion: Criterion) -> Fact:
    others = [other.name for other in criterion.project.asked if other != criterion]
    sentence = _("Only “{name}”. This report says nothing of {others}.")
    if criterion.retired:
        sentence = _("Only “{name}”, which is retired. This report says nothing of {others}.")
    return Fact(_("Criterion"), sentence.format(name=criterion.name, others=listed(others, len(others))))


def cases_that_count(loaded: Loaded, judge: Judge) -> str:
    referenced = loaded.study.reference != NONE
    total = int(np.count_nonzero(referenced))
    spent = 0 if judge.spent is None else int(np.count_nonzero(referenced & judge.spent))
    version, tuning = loaded.versions[judge.name], loaded.standings[judge.name].tuning
    sentences = [_("Every case with a human reference ({total:,}): none was spent on tuning.")]
    if spent:
        share = ngettext(
            "{counted:,} of the {total:,} case with a human reference.",
            "{counted:,} of the {total:,} cases with a human reference.",
            total,
        )
        sentences = [share, _why_spent(version)]
    if judge.tried > 1 and len(tuning.tried) > _FEW:
        sentences.append(_("Versions tried on them: {tried:,} (the latest being {versions})."))
    elif judge.tried > 1:
        sentences.append(_("Versions tried on them: {tried:,} ({versions})."))
    if tuning.later:
        later = _("Versions first tried after it was signed, which do not count against it: {later:,}.")
        sentences.append(later.format(later=tuning.later))
    versions = "; ".join(each.title for each in tuning.tried[-_FEW:])
    return " ".join(sentences).format(
        total=total, counted=total - spent, tried=judge.tried, versions=versions, date=tuning.written.date()
    )


def _why_spent(version: Version) -> str:
    if version.provider == IMPORTED:
        return _(
            "The rest are spent: their results had been opened before its labels were uploaded, or its file marks "
            "them as spent."
        )
    if not version.edited:
        return _(
            "The rest are spent: their results had been opened before the rubric in its prompt was edited on {date}."
        )
    if version.examples:
        return _(
            "The rest are spent: their results had been opened before its prompt was written on {date}, or they are "
            "its examples."
        )
    return _("The rest are spent: their results had been opened before its prompt was written on {date}.")


def _signed(loaded: Loaded) -> Iterator[Fact]:
    sign_offs = SignOffs(loaded.criterion)
    latest = {name: signed[-1] for name, version in loaded.versions.items() if (signed := sign_offs.signed(version))}
    for name, verdict in latest.items():
        sentences = [_("Trustworthy in frozen report {number}.").format(number=verdict.report.number)]
        sentences += map(decision_wording.in_full, verdict.report.decision.signatures)
        stale = loaded.standings[name].stale
        sentences.append(stale.why if stale else _("Valid until {date}.").format(date=verdict.valid_until.date()))
        own = [each for each in sign_offs.rechecks if each.verdict.version_id == verdict.version_id]
        for last in [each for each in own if each.outcome != RecheckResult.PENDING][-1:]:
            sentence = _("Last recheck, {date}: {outcome}.")
            sentences += [sentence.format(date=last.created.date(), outcome=last.get_outcome_display())]
            sentences += [drift.in_words(last)]
        yield Fact(_("Sign-off of {judge}").format(judge=name), " ".join(sentences), name)


def _events(criterion: Criterion) -> list[Event]:
    """Oldest first, without those about another criterion. An entry has the name that its criterion bore then."""
    name, own = criterion.name, []
    for event in criterion.project.events.filter(action__in=[*_IN_FULL, *_IN_BRIEF, _RENAMED]).order_by("-pk"):
        if event.action == _RENAMED:
            name = event.values["old"] if event.values["name"] == name else name
        elif event.values.get("criterion", name) == name:
            own.append(event)
    return own[::-1]


def _logged(criterion: Criterion) -> Iterator[tuple[str, str]]:
    events = _events(criterion)
    if any(event.action in ("policy_changed", "fields_chosen") for event in events):
        people, judges = _first_labels(criterion)
        # Results exist from when both a judge's and a person's labels were there to be looked at.
        matters_from = {"policy_changed": people and judges and max(people, judges), "fields_chosen": people}
        events = [each for each in events if _since(each, matters_from.get(each.action, each.created))]
    for action, name in (_IN_FULL | _IN_BRIEF).items():
        own = [event for event in events if event.action == action]
        shown = own if action in _IN_FULL else own[-_FEW:]
        sentences = list(map(_entry, shown))
        if earlier := len(own) - len(shown):
            sentences.append(_("The log lists {count:,} earlier.").format(count=earlier))
        if own:
            yield _(name), " ".join(sentences)


def _since(event: Event, start: datetime | None) -> bool:
    return start is not None and start <= event.created


def _first_labels(criterion: Criterion) -> tuple[datetime | None, datetime | None]:
    """When the criterion first held a person's label, and a judge's, by the server's clock.

    A file can give its labels any time, and an undo deletes them, so imported ones are dated by the log.
    Its entries name no criterion, so any import since it was added may have been the first.
    """
    project = criterion.project
    added = criterion.rubrics.earliest("number").created
    imports = [
        each for each in project.events.filter(action="imported") if criterion.number == 1 or each.created > added
    ]
    ran = Version.objects.filter(Exists(JudgeLabel.objects.filter(version=OuterRef("pk"))), judge__criterion=criterion)
    people = [project.human_labels.filter(criterion=criterion, imported=False).aggregate(first=Min("created"))["first"]]
    people += [event.created for event in imports if event.values.get("human")]
    # An entry of format 1 does not say what it brought, so any might be the one.
    if project.human_labels.filter(imported=True, source=None).exists():
        people += [event.created for event in imports if not event.values]
    judges = [ran.aggregate(first=Min("created"))["first"]]
    judges += [event.created for event in imports if event.values.get("judge")]
    return _earliest(people), _earliest(judges)


def _earliest(times: Iterable[datetime | None]) -> datetime | None:
    return min(filter(None, times), default=None)


def _entry(event: Event) -> str:
    detail = log_wording.detail(event).removesuffix(".")
    return _("{when:%Y-%m-%d %H:%M} UTC, {actor}: {detail}.").format(
        when=event.created, actor=log_wording.actor(event.actor), detail=detail
    )
