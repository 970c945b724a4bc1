"""What the document reads from a frozen file."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from kappadesk.analysis.report import Report
from kappadesk.audit import frozen, stated
from kappadesk.render.blocks import Block, Item, Items, Section
from reports.models import FrozenReport
from reports.signoff import thawing


class Part(NamedTuple):
    """One criterion."""

    name: str
    entries: frozen.Document
    # Its figures are the file's. Where today's method gives the same, its sentences are in the reader's language.
    report: Report
    # What today's method makes of the same labels, if that differs.
    today: Report | None
    tallies: thawing.Tallies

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
    return [
        Part(part.name, part.outline, part.today, None, part.tallies)
        if part.faithful
        else Part(part.name, part.outline, stated.report(part.stated), part.today, part.tallies)
        for part in thawing.thaw(report).parts
    ]


def each(parts: Sequence[Part], blocks: Callable[[Part], Iterable[Block]]) -> list[Block]:
    """The blocks of each criterion, under its name if there are several."""
    if len(parts) == 1:
        return list(blocks(parts[0]))
    return [Section(part.title, list(blocks(part))) for part in parts]


def facts(*pairs: tuple[str, str | None]) -> Items:
    """A table of names and texts, without those that have no text."""
    return Items([Item(text, name) for name, text in pairs if text], "facts")
