"""A stored frozen report, read back for its page."""

import json
from collections import Counter
from itertools import chain
from typing import NamedTuple

from django.utils import timezone

from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report
from kappadesk.audit import frozen, packing, verification
from labeling import blindness, locking
from labeling.models import Member, Project, Seen
from labeling.snapshots import snapshot
from reports.loading import cache
from reports.models import FrozenFile, FrozenReport, PastExposure

_PAGE_CASES = 5000
_BULKY = ("study", "case_hashes", "packed_cases", "report")


class Tallies(NamedTuple):
    """What only the file's rows can tell. None of it is a label."""

    # The whole pool, also where the report is about a part of it.
    cases: int
    # The days of the first and the last human label that says when it was given.
    labelled: tuple[str, str] | None
    # Whether any human label was generated.
    simulated: bool
    typologies: Counter[str]
    batches: list[str]


class Part(NamedTuple):
    """One criterion of the file."""

    # Its name when it was frozen. A project's only criterion has none.
    name: str
    # Its entries without their labels and figures.
    outline: frozen.Document
    # Its report as it was frozen, and what today's method makes of the same labels.
    stated: frozen.Document
    today: Report
    # Whether those two have the same codes and numbers, so that today's can be shown for it.
    faithful: bool
    tallies: Tallies


class Thawed(NamedTuple):
    # The file without its labels, hashes and figures.
    outline: frozen.Document
    parts: list[Part]
    case_ids: frozenset[str]

    @property
    def faithful(self) -> bool:
        return all(part.faithful for part in self.parts)

    @property
    def follows_rejection(self) -> bool:
        return any(each["rejections"] for each in self.outline.get("earlier_reports", ()))

    @property
    def today(self) -> Report | CriteriaReport:
        if len(self.parts) == 1:
            return self.parts[0].today
        return CriteriaReport({part.name: part.today for part in self.parts})


def thaw(report: FrozenReport) -> Thawed:
    """The one that was read last is kept while cases arrive, since a file never changes."""

    def unless_at_hand(last: Thawed | None) -> Thawed:
        return last if last and last.outline["digest"] == report.digest else _read(report)

    return cache.grown(cache.revision(report.project), "frozen report", unless_at_hand)


def last_case(report: FrozenReport) -> int:
    """The primary key of the project's newest case that the file names, or 0.

    It goes by names, since a case whose import was undone may have come back under a higher key.
    """
    named, cases = thaw(report).case_ids, report.project.cases_by_key.order_by("-pk").values_list("pk", "name")
    # Mostly it is the newest of all.
    page = list(cases[:1])
    while page:
        if found := next((pk for pk, name in page if name in named), 0):
            return found
        page = list(cases.filter(pk__lt=page[-1][0])[:_PAGE_CASES])
    return 0


def show_to(member: Member, report: FrozenReport) -> None:
    """Record that this person has the file's answers, also to cases that an undo has removed and that may come back."""
    # Going through every case is too long for a turn, so it is done there only if the project has changed meanwhile.
    with snapshot(member.project_id):
        report.project = Project.objects.get(pk=member.project_id)
        before, last, absent = cache.revision(report.project), last_case(report), _absent(report)
    with locking.turn(member.project) as project:
        now = cache.revision(project)
        # An import that only adds cases matters only if some of the file's could come back by it.
        if now.edits != before.edits or (absent and now != before):
            report.project = project
            last, absent = last_case(report), _absent(report)
        blindness.show_all(member, last)
        absent -= set(PastExposure.objects.filter(member=member, seen=Seen.ANSWERS).values_list("name", flat=True))
        PastExposure.objects.bulk_create(
            (PastExposure(member=member, name=name, seen=Seen.ANSWERS, created=timezone.now()) for name in absent),
            batch_size=_PAGE_CASES,
        )


def _absent(report: FrozenReport) -> frozenset[str]:
    """The file's cases that the project no longer has."""
    return thaw(report).case_ids.difference(report.project.cases.values_list("name", flat=True).iterator())


def _read(report: FrozenReport) -> Thawed:
    document = json.loads(FrozenFile.objects.get(report=report).text)
    parts = list(map(_part, frozen.criteria_of(document)))
    outline = parts[0].outline | {"criteria": [part.outline for part in parts]}
    return Thawed(outline, parts, frozenset(chain(document["case_hashes"], packing.packed_ids(document))))


def _part(document: frozen.Document) -> Part:
    today = frozen.recompute(document)[2]
    faithful = frozen.method_of(document) == frozen.METHOD and not any(verification.report(document, today))
    outline = {name: value for name, value in document.items() if name not in _BULKY}
    for judge in outline["judges"].values():
        del judge["evidence"]
    return Part(frozen.criterion_of(document)[1], outline, document["report"], today, faithful, _tallies(document))


def _tallies(document: frozen.Document) -> Tallies:
    cases, humans = document["study"]["cases"], document["study"]["humans"]
    days = sorted({row["given_at"][:10] for row in humans if row["given_at"] and not row["superseded"]})
    return Tallies(
        len(cases["id"]) + document.get("packed_cases", {}).get("count", 0),
        (days[0], days[-1]) if days else None,
        any(row["simulated"] for row in humans),
        Counter(filter(None, packing.texts(document, "typology"))),
        cases.get("batches", []),
    )
