"""What an auditor should know beside the figures: which cases count, who saw what, and what was changed late."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

import numpy as np
from django.db.models import Min
from django.utils.translation import gettext as _

from calibration import changes
from calibration.models import IMPORTED, Version, has_labels
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.report import plain
from kappadesk.audit import decision_wording
from kappadesk.domain.wording import paragraph
from kappadesk.render import Fact
from kappadesk.study.cases import NONE
from kappadesk.study.study import Judge
from labeling.models import Criterion, Event
from reports.loading.studies import Loaded
from reports.models import RecheckResult
from reports.signoff import drift
from reports.signoff.staleness import SignOffs
from reports.verdicts import record_wording
from reports.verdicts.record_wording import IN_BRIEF, IN_FULL, Values

_FEW = 5
_RENAMED = "criterion_renamed"


def facts(loaded: Loaded, today: Mapping[str, Assessment], *, alone: bool = True) -> list[Fact]:
    """Today's record. A report on all criteria is not `alone`."""
    found = record_wording.facts(_about_judges(loaded, alone))
    if any(standing.signed or standing.stale for standing in loaded.standings.values()):
        found += _signed(loaded, today)
    return found + record_wording.facts(_logged(loaded.criterion))


def to_freeze(loaded: Loaded, *, alone: bool) -> list[Values]:
    """As codes and values, and without the sign-off, which is yet to come."""
    return [*_about_judges(loaded, alone), *_logged(loaded.criterion)]


def frozen_facts(outline: Values) -> list[Fact]:
    """The record of one of a frozen file's criteria."""
    return record_wording.facts(outline["record"])


def cases_that_count(loaded: Loaded, judge: Judge) -> str:
    return record_wording.cases_that_count(_counting(loaded, judge))


def _about_judges(loaded: Loaded, alone: bool) -> Iterator[Values]:
    criterion = loaded.criterion
    if alone and criterion.query:
        others = [other.name for other in criterion.project.asked if other != criterion]
        yield {"code": "one_of_several", "name": criterion.name, "retired": bool(criterion.retired), "others": others}
    alike: dict[str, Values] = {}
    for judge in loaded.study.judges:
        values = _counting(loaded, judge)
        alike.setdefault(json.dumps(values), values | {"judges": []})["judges"].append(judge.name)
    for values in alike.values():
        yield {"code": "counting", **values} | ({} if len(alike) > 1 else {"judges": []})
    for name, standing in loaded.standings.items():
        if standing.probes:
            probes = [[each.code, each.state, each.figures] for each in standing.probes]
            yield {"code": "probes", "judge": name, "probes": plain(probes)}
    for name, version in loaded.versions.items():
        if changes.in_words(sent_instead := changes.by_run(version)):
            yield {"code": "parameters", "judge": name, "sent_instead": sent_instead}


def _counting(loaded: Loaded, judge: Judge) -> Values:
    """Only what will be said, so that judges of which the same is said share an entry."""
    referenced = loaded.study.reference != NONE
    spent = 0 if judge.spent is None else int(np.count_nonzero(referenced & judge.spent))
    version, tuning = loaded.versions[judge.name], loaded.standings[judge.name].tuning
    before = _spent_before(version) if spent else None
    return {
        "total": int(np.count_nonzero(referenced)),
        "spent": spent,
        "spent_before": before,
        "date": None if before in (None, "upload") else tuning.written.date().isoformat(),
        "tried": judge.tried,
        "versions": [[each.judge.name, each.number] for each in tuning.tried[-_FEW:] if judge.tried > 1],
        "more_versions": len(tuning.tried) > _FEW,
        "later": tuning.later,
    }


def _spent_before(version: Version) -> str:
    if version.provider == IMPORTED:
        return "upload"
    if not version.edited:
        return "rubric"
    return "examples" if version.examples else "prompt"


def _signed(loaded: Loaded, today: Mapping[str, Assessment]) -> Iterator[Fact]:
    sign_offs = SignOffs(loaded.criterion)
    latest = {name: signed[-1] for name, version in loaded.versions.items() if (signed := sign_offs.signed(version))}
    for name, verdict in latest.items():
        sentences = [_("Trustworthy in frozen report {number}.").format(number=verdict.report.number)]
        sentences += map(decision_wording.in_full, verdict.report.decision.signatures)
        stale = loaded.standings[name].stale
        if stale:
            sentences.append(stale.why)
        elif today[name].reasons:
            sentences.append(_("On today’s labels and policy it is no longer trustworthy."))
        else:
            sentences.append(_("Valid until {date}.").format(date=verdict.valid_until.date()))
        own = [each for each in sign_offs.rechecks if each.verdict.version_id == verdict.version_id]
        for last in [each for each in own if each.outcome != RecheckResult.PENDING][-1:]:
            sentence = _("Last recheck, {date}: {outcome}.")
            sentences += [sentence.format(date=last.created.date(), outcome=last.get_outcome_display())]
            sentences += [drift.in_words(last)]
        yield Fact(_("Sign-off of {judge}").format(judge=name), paragraph(*sentences), name)


def _events(criterion: Criterion) -> list[Event]:
    """Oldest first, without those about another criterion. An entry has the name that its criterion bore then."""
    name, own = criterion.name, []
    for event in criterion.project.events.filter(action__in=[*IN_FULL, *IN_BRIEF, _RENAMED]).order_by("-pk"):
        if event.action == _RENAMED:
            name = event.values["old"] if event.values["name"] == name else name
        elif event.values.get("criterion", name) == name:
            own.append(event)
    return own[::-1]


def _logged(criterion: Criterion) -> Iterator[Values]:
    events = [event for event in _events(criterion) if not _only_asks_more_of_signers(event)]
    if any(event.action in ("policy_changed", "fields_chosen") for event in events):
        people, judges = _first_labels(criterion)
        # Results exist from when both a judge's and a person's labels were there to be looked at.
        matters_from = {"policy_changed": people and judges and max(people, judges), "fields_chosen": people}
        events = [each for each in events if _since(each, matters_from.get(each.action, each.created))]
    events = _without_withdrawn_rejections(events)
    for action in IN_FULL | IN_BRIEF:
        own = [event for event in events if event.action == action]
        shown = own if action in IN_FULL else own[-_FEW:]
        if own:
            yield {
                "code": "logged",
                "action": action,
                "entries": list(map(_entry, shown)),
                "earlier": len(own) - len(shown),
            }


def _without_withdrawn_rejections(events: list[Event]) -> list[Event]:
    """Such a report is no longer rejected. The withdrawal stays, and says that it was of a rejection."""
    standing: dict[tuple[str, object], Event] = {}
    withdrawn = set()
    for event in events:
        signature = event.actor, event.values.get("number")
        if event.action == "report_rejected":
            standing[signature] = event
        elif event.action == "signature_withdrawn" and (rejection := standing.pop(signature, None)):
            withdrawn.add(rejection.pk)
            event.values = event.values | {"rejected": rejection.created.date().isoformat()}
    return [event for event in events if event.pk not in withdrawn]


def _only_asks_more_of_signers(event: Event) -> bool:
    """Such a change of policy can favour no result."""
    changes = event.values.get("changes") if event.action == "policy_changed" else None
    return bool(changes and all(name in ("signers", "independent_signer") and new > old for name, old, new in changes))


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
    ran = Version.objects.filter(has_labels(), judge__criterion=criterion)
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


def _entry(event: Event) -> Values:
    return {"created": event.created.isoformat(), "actor": event.actor, "values": event.values, "detail": event.detail}
