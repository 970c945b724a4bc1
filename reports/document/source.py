"""What the document reads from a frozen file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from kappadesk.analysis.report import Report
from kappadesk.audit import frozen, packing, stated
from kappadesk.render.blocks import Block, Item, Items, Section
from reports.loading import cache
from reports.models import FrozenFile, FrozenReport
from reports.signoff import thawing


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
    """One criterion."""

    name: str
    entries: frozen.Document
    # Its figures are the file's. Where today's method gives the same, its sentences are in the reader's language.
    report: Report
    # What today's method makes of the same labels, if that differs.
    today: Report | None
    tallies: Tallies

    @property
    def title(self) -> str:
        """Empty for a project's only criterion."""
        return self.name and _("Criterion “{name}”").format(name=self.name)

    @property
    def disputed(self) -> bool:
        """Whether today's method would give another verdict or conclusion than was frozen."""
        return self.today is not None and _rulings(self.today) != _rulings(self.report)


def _rulings(report: Report) -> tuple[dict[str, str], str]:
    verdicts: dict[str, str] = {name: judge.verdict for name, judge in report.judges.items()}
    return verdicts, report.comparison.conclusion if report.comparison else ""


def parts_of(report: FrozenReport) -> list[Part]:
    tallies = cache.kept(cache.revision(report.project), "frozen tallies", lambda: _tallies(report), report.digest)
    return [
        Part(part.name, part.outline, part.today, None, own)
        if part.faithful
        else Part(part.name, part.outline, stated.report(part.stated), part.today, own)
        for part, own in zip(thawing.thaw(report).parts, tallies, strict=True)
    ]


def each(parts: Sequence[Part], blocks: Callable[[Part], Iterable[Block]]) -> list[Block]:
    """The blocks of each criterion, under its name if there are several."""
    if len(parts) == 1:
        return list(blocks(parts[0]))
    return [Section(part.title, list(blocks(part))) for part in parts]


def facts(*pairs: tuple[str, str | None]) -> Items:
    """A table of names and texts, without those that have no text."""
    return Items([Item(text, name) for name, text in pairs if text], "facts")


def _tallies(report: FrozenReport) -> list[Tallies]:
    found = []
    for part in frozen.criteria_of(json.loads(FrozenFile.objects.get(report=report).text)):
        cases, humans = part["study"]["cases"], part["study"]["humans"]
        days = sorted({row["given_at"][:10] for row in humans if row["given_at"] and not row["superseded"]})
        found.append(
            Tallies(
                len(cases["id"]) + part.get("packed_cases", {}).get("count", 0),
                (days[0], days[-1]) if days else None,
                any(row["simulated"] for row in humans),
                Counter(filter(None, packing.texts(part, "typology"))),
                cases.get("batches", []),
            )
        )
    return found
