"""A run's answers outlive an undone case: importing it again costs nothing, and gives the judge no second chance."""

import hashlib
import json
from collections.abc import Iterable, Mapping

from pydantic_core import to_json

from calibration import states
from calibration.models import IMPORTED, Judge, JudgeLabel, Reply, Version
from labeling.models import Case, Import, Project
from reports.models import PastAnswer, UndoneTry
from server.transfer import bulk

_PAGE = 500
# The key under which a label's confidence is kept with its reply.
_CONFIDENCE = "label_confidence"
_REPLY_FIELDS = [field.attname for field in Reply._meta.concrete_fields if not field.is_relation]


def cases_of(project: Project) -> set[int]:
    """The cases that a run has answered, by primary key."""
    return set(JudgeLabel.objects.filter(version__in=list(_asked(project))).values_list("case", flat=True))


def keep(record: Import, case_pks: Iterable[int]) -> set[Judge]:
    """Call it within the project's turn, before these cases are deleted. Gives the judges that answered."""
    asked, judges = _asked(record.project), set()
    for chunk in bulk.chunks(case_pks, _PAGE):
        kept = []
        for label in JudgeLabel.objects.filter(case__in=chunk, version__in=asked).select_related("case", "reply"):
            version, reply = asked[label.version_id], getattr(label, "reply", None)
            past = PastAnswer(source=record, version=version, trial=label.trial, value=label.value, reason=label.reason)
            past.name, past.digest = label.case.name, _digest(label.case, version)
            if reply:
                past.run_id = reply.run_id
                past.reply = to_json(
                    {name: getattr(reply, name) for name in _REPLY_FIELDS} | {_CONFIDENCE: label.confidence}
                ).decode()
            kept.append(past)
            judges.add(version.judge)
        PastAnswer.objects.bulk_create(kept)
    return judges


def put_back(project: Project, pks: Mapping[str, int]) -> int:
    """Return the answers to those of these cases, by name, that read as they did. Call it within the project's turn."""
    waiting = PastAnswer.objects.filter(source__project=project)
    wanted = [pk for pk, name in waiting.order_by("pk").values_list("pk", "name") if name in pks]
    asked = _asked(project) if wanted else {}
    returned = [
        past for chunk in bulk.chunks(wanted, _PAGE) for past in _return(waiting.in_bulk(chunk).values(), pks, asked)
    ]
    for judge in {asked[version].judge for version in returned}:
        states.update_states(judge)
    if returned:
        # While its answers were undone, a run counted as an extra version tried. Now it counts as itself again.
        away = {
            (source, asked[version].judge.criterion.number, name)
            for source, version in waiting.values_list("source", "version").distinct()
            for name in asked[version].judge.names
        }
        for tried in UndoneTry.objects.filter(source__project=project, digest=""):
            if (tried.source_id, tried.criterion, tried.judge) not in away:
                tried.delete()
    return len(returned)


def _return(answers: Iterable[PastAnswer], pks: Mapping[str, int], asked: Mapping[int, Version]) -> list[int]:
    """Gives the version of each answer that it returned."""
    places = {(past.version_id, past.trial, pks[past.name]): past for past in answers}
    cases = Case.objects.in_bulk({case for *_, case in places})
    labels = JudgeLabel.objects.filter(case__in=cases).values_list("version", "trial", "case", "pk")
    taken = {row[:3] for row in labels.all()}
    back = {
        place: past
        for place, past in places.items()
        if place not in taken and past.digest == _digest(cases[place[2]], asked[past.version_id])
    }
    replies = {place: json.loads(past.reply or "{}") for place, past in back.items()}
    rows = [(*place, past.value, past.reason, replies[place].pop(_CONFIDENCE, None)) for place, past in back.items()]
    bulk.insert(JudgeLabel, ("version_id", "trial", "case_id", "value", "reason", "confidence"), rows)
    keys = {row[:3]: row[3] for row in labels.all()}
    Reply.objects.bulk_create(
        Reply(label_id=keys[place], run_id=past.run_id, **replies[place]) for place, past in back.items() if past.run_id
    )
    bulk.delete(PastAnswer, [past.pk for past in back.values()])
    return [past.version_id for past in back.values()]


def _asked(project: Project) -> dict[int, Version]:
    return Version.objects.filter(judge__project=project).exclude(provider=IMPORTED).select_related("judge").in_bulk()


def _digest(case: Case, version: Version) -> str:
    return hashlib.sha256(to_json(case.shown(version.fields))).hexdigest()
