"""A run's answers outlive an undone case: importing it again costs nothing, and gives the judge no second chance."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from pydantic_core import to_json

from calibration import states
from calibration.models import IMPORTED, Judge, JudgeLabel, Reply, Version
from labeling import many_rows
from labeling.many_rows import keys
from labeling.models import Case, Import, Project
from labeling.models.cases import shown_of
from reports.models import PastAnswer, UndoneTry
from server.transfer import bulk

_PAGE = 500
# The key under which a label's confidence is kept with its reply.
_CONFIDENCE = "label_confidence"
_REPLY_FIELDS = [field for field in Reply._meta.concrete_fields if not field.is_relation]
_REPLY = [field.attname for field in _REPLY_FIELDS]
_LABEL = ("version_id", "trial", "value", "reason")


def cases_of(project: Project) -> set[int]:
    """The cases that a run has answered, by primary key."""
    return set(JudgeLabel.objects.filter(version__in=list(_asked(project))).values_list("case", flat=True))


def hide(record: Import, case_pks: Iterable[int]) -> set[Judge]:
    """Hide these cases' answers with the import that is being undone. Gives the judges that answered."""
    versions: set[int] = set()
    for chunk in bulk.key_chunks(sorted(case_pks)):
        answers = JudgeLabel.stored.filter(case__in=chunk, source=None)
        versions.update(answers.values_list("version", flat=True))
        answers.update(source=record)
    return set(Judge.objects.filter(versions__in=versions))


def keep(record: Import, case_pks: Sequence[int]) -> None:
    """Call it within the project's turn, before these cases of an undone import are deleted."""
    if not (asked := _asked(record.project)):
        return
    columns = (*_LABEL, "case__name", "case__body", "confidence", "reply__run", *(f"reply__{name}" for name in _REPLY))
    for chunk in bulk.chunks(case_pks, _PAGE):
        labels = JudgeLabel.stored.filter(case__in=keys(chunk)).exclude(version__provider=IMPORTED).order_by("pk")
        rows = []
        for version, trial, value, reason, name, body, confidence, run, *reply in labels.values_list(*columns):
            said = to_json(dict(zip(_REPLY, reply, strict=True)) | {_CONFIDENCE: confidence}).decode() if run else ""
            rows.append((version, trial, value, reason, name, _digest(body, asked[version]), run, said))
        bulk.insert(PastAnswer, (*_LABEL, "name", "digest", "run_id", "reply"), rows, source_id=record.pk)


class _Answer(NamedTuple):
    past: int
    # Its version, trial and case; its value, reason and confidence; and its run before the rest of its reply, if any.
    place: tuple[int, int, int]
    label: tuple[str, str, float | None]
    reply: tuple[Any, ...]


class Return:
    """The answers that come back with an import's cases, to those that read as they did."""

    def __init__(self, record: Import, pks: Mapping[str, int]) -> None:
        """`pks` holds the primary keys of the import's cases, by name."""
        self._record, self._last_stored = record, record.project.last_case
        self._waiting = PastAnswer.objects.filter(source__project=record.project)
        self._wanted = {pk: pks[name] for pk, name in self._waiting.values_list("pk", "name") if name in pks}
        self._asked = _asked(record.project) if self._wanted else {}
        # The version of each past answer that is back, and the primary keys of the labels that they have become.
        self._back: dict[int, int] = {}
        self._labels: list[int] = []

    def stage(self, turn: many_rows.Turn) -> None:
        """Store those of the new cases, hidden as they are."""
        for step in many_rows.steps(self._ready(new=True)):
            with turn():
                self._store(step)

    @property
    def stored_cases(self) -> set[int]:
        """Those that were stored before the import, and to which an answer may return."""
        return {case for case in self._wanted.values() if case <= self._last_stored}

    def finish(self) -> int:
        """Call it in the import's last turn, once `stored_cases` have their content. Gives how many are back."""
        for answers in bulk.chunks(self._ready(new=False), _PAGE):
            self._store(answers)
        if not self._back:
            return 0
        for chunk in bulk.key_chunks(self._labels):
            JudgeLabel.stored.filter(pk__in=chunk).update(source=None)
        bulk.delete(PastAnswer, self._back)
        for judge in Judge.objects.filter(versions__in=set(self._back.values())).distinct():
            states.update_states(judge)
        # While its answers were undone, a run counted as an extra version tried. Now it counts as itself again.
        asked = _asked(self._record.project)
        away = {
            (source, asked[version].judge.criterion.number, name)
            for source, version in self._waiting.values_list("source", "version").distinct()
            for name in asked[version].judge.names
        }
        for tried in UndoneTry.objects.filter(source__project=self._record.project, digest=""):
            if (tried.source_id, tried.criterion, tried.judge) not in away:
                tried.delete()
        return len(self._back)

    def _ready(self, new: bool) -> Iterator[_Answer]:
        """A run may be answering the stored cases, so theirs wait for the last turn."""
        wanted = sorted(pk for pk, case in self._wanted.items() if (case > self._last_stored) == new)
        taken: set[tuple[int, int, int]] = set()
        for chunk in bulk.chunks(wanted, _PAGE):
            cases = keys({self._wanted[pk] for pk in chunk})
            bodies = dict(Case.objects.filter(pk__in=cases).values_list("pk", "body"))
            taken.update(JudgeLabel.stored.filter(case__in=cases).values_list("version", "trial", "case"))
            found = PastAnswer.objects.filter(pk__in=keys(chunk)).order_by("pk")
            rows = found.values_list("pk", *_LABEL, "digest", "run", "reply")
            for pk, version, trial, value, reason, digest, run, said in rows:
                place, reply = (version, trial, self._wanted[pk]), json.loads(said or "{}")
                if place not in taken and digest == _digest(bodies[place[2]], self._asked[version]):
                    taken.add(place)
                    yield _Answer(pk, place, (value, reason, reply.get(_CONFIDENCE)), _reply_row(run, reply))

    def _store(self, answers: list[_Answer]) -> None:
        columns = ("version_id", "trial", "case_id", "value", "reason", "confidence")
        bulk.insert(JudgeLabel, columns, (one.place + one.label for one in answers), source_id=self._record.pk)
        stored = JudgeLabel.stored.filter(case__in=keys({one.place[2] for one in answers}))
        pks = {row[:3]: row[3] for row in stored.values_list("version", "trial", "case", "pk")}
        bulk.insert(
            Reply, ("label_id", "run_id", *_REPLY), ((pks[one.place], *one.reply) for one in answers if one.reply)
        )
        self._labels += [pks[one.place] for one in answers]
        self._back |= {one.past: one.place[0] for one in answers}


def _reply_row(run: int | None, reply: dict[str, Any]) -> tuple[Any, ...]:
    if run is None:
        return ()
    reply["created"] = connection.ops.adapt_datetimefield_value(datetime.fromisoformat(reply["created"]))
    return run, *(reply[field.attname] if field.attname in reply else field.get_default() for field in _REPLY_FIELDS)


def _asked(project: Project) -> dict[int, Version]:
    return Version.objects.filter(judge__project=project).exclude(provider=IMPORTED).select_related("judge").in_bulk()


def _digest(body: str, version: Version) -> str:
    return hashlib.sha256(to_json(shown_of(json.loads(body), version.fields))).hexdigest()
