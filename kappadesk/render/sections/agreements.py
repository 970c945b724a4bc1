"""The four agreements on one interval plot."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from kappadesk.analysis.report import Pair, Panel, Report
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import figure, listed, paragraph
from kappadesk.render import figures
from kappadesk.render.blocks import Block, Cell, Heading, Listing, Row, Section, drawer, estimate, number, numeric
from kappadesk.render.charts import Axis, Strip
from kappadesk.render.links import Links
from kappadesk.render.sections.verdicts import asides, name_of, ranked
from kappadesk.stats.results import Agreement, Interval

_FEW_PAIRS = 6
# Twenty judges make 190 pairs; a hundred annotators make thousands, which only a program would read.
_MOST_PAIRS = 200


class _Line(NamedTuple):
    name: Cell
    n: int
    value: float
    bounds: Interval
    degenerate: bool
    safe: float | None = None


def section(report: Report, links: Links) -> Section | None:
    judges = [
        (Cell(name_of(judge), href=links.to_judge(judge.name)), judge) for judge in ranked(report.judges.values())
    ]
    between_judges = _pairs(report.between_judges)
    between_people = _pairs(report.humans.pairs if report.humans else ())
    groups = {
        (_("Judge with people"), _("only this decides a verdict")): [
            _line(name, judge.human, gated=True) for name, judge in judges if judge.human
        ],
        (_("Judge with the truth"), ""): [_line(name, judge.truth) for name, judge in judges if judge.truth],
        (_("Judge with judge"), _("both can be wrong")): _panel(
            report.among_judges, _("both judges"), _("all {n} judges"), between_judges
        ),
        (_("Person with person"), _("about the best that a judge can reach")): _panel(
            report.humans, _("both annotators"), _("all {n} annotators"), between_people
        ),
    }
    lines = [line for group in groups.values() for line in group]
    if not lines:
        return Section(_("Notes"), notes) if (notes := asides(report)) else None
    ceiling = report.humans.alpha if report.humans and not report.humans.degenerate else None
    axis = _axis(lines, report.policy.min_kappa, ceiling)
    rows = [
        row
        for heading, group in groups.items()
        if group
        for row in (Row([Cell(*heading)]), *(_row(line, axis) for line in group))
    ]
    if report.scale.ordinal:
        caption = _("Each figure is quadratic-weighted κ, unless named, with its 95% interval.")
    else:
        caption = _("Each figure is Cohen’s κ, unless named, with its 95% interval.")
    if report.humans or report.among_judges:
        caption = paragraph(caption, _("α and Fleiss’ κ read like κ, for a whole group."))
    blocks: list[Block] = [_plot(rows, axis, caption)]
    for pairs, whole, part in (
        (between_judges, _("All {n:,} pairs of judges"), _("The lowest {shown} of {n:,} pairs of judges")),
        (between_people, _("All {n:,} pairs of annotators"), _("The lowest {shown} of {n:,} pairs of annotators")),
    ):
        if len(pairs) > _FEW_PAIRS:
            title = (part if len(pairs) > _MOST_PAIRS else whole).format(n=len(pairs), shown=_MOST_PAIRS)
            blocks.append(_all_pairs(title, pairs, axis))
    hint = _("Judges with each other, and people with each other")
    return drawer(_("Every agreement"), hint, [*blocks, *asides(report)], "agreement")


def _line(name: Cell, agreement: Agreement, *, gated: bool = False) -> _Line:
    safe = agreement.safe_lower if gated else None
    return _Line(name, agreement.n, agreement.kappa, agreement.ci95, agreement.degenerate, safe)


def _pairs(pairs: Sequence[Pair]) -> list[_Line]:
    kin = _("one family, not independent")
    return [_line(Cell(listed([pair.a, pair.b]), kin if pair.same_family else ""), pair.agreement) for pair in pairs]


def _panel(panel: Panel | None, both: str, several: str, pairs: list[_Line]) -> list[_Line]:
    """`both` names two raters, and `several` {n} of them."""
    lines = pairs.copy() if len(pairs) <= _FEW_PAIRS else []
    if panel is None:
        return lines
    everyone = several.format(n=len(panel.raters)) if len(panel.raters) > 2 else both
    levels = {
        "nominal": _("Krippendorff’s α, nominal"),
        "ordinal": _("Krippendorff’s α, ordinal"),
        "interval": _("Krippendorff’s α, interval"),
    }
    for level, alpha in panel.alphas.items():
        name = Cell(levels[level] if len(panel.alphas) > 1 else _("Krippendorff’s α"), everyone)
        lines.append(_Line(name, panel.n, alpha, panel.alphas_ci95[level], panel.degenerate))
    name = Cell(_("Fleiss’ κ"), _("cases with {n} labels").format(n=panel.fleiss_raters))
    return [*lines, _Line(name, panel.fleiss_n, panel.fleiss, panel.fleiss_ci95, panel.degenerate)]


def _axis(lines: list[_Line], threshold: float, ceiling: float | None) -> Axis:
    lows = [line.bounds[0] if line.safe is None else line.safe for line in lines if not line.degenerate]
    return Axis.over(lows, threshold, ceiling)


def _row(line: _Line, axis: Axis) -> Row:
    if line.degenerate:
        return Row([line.name, number(line.n), Cell(figures.no_information())])
    write = partial(figure, threshold=None if line.safe is None else axis.threshold)
    cells = [line.name, number(line.n), estimate(line.value, line.bounds, write)]
    return Row(cells, Strip(axis, line.value, line.bounds, line.safe))


def _plot(rows: list[Row], axis: Axis, caption: str) -> Listing:
    return Listing([Heading(_("Between")), *numeric(_("Cases"), _("Agreement"))], rows, caption, "plot", axis=axis)


def _all_pairs(title: str, pairs: list[_Line], main: Axis) -> Section:
    lines = sorted(pairs, key=lambda line: line.value)[:_MOST_PAIRS]
    axis = _axis(lines, main.threshold, main.ceiling)
    caption = paragraph(
        _("The lowest κ first."), _("The JSON report lists every pair.") if len(pairs) > len(lines) else ""
    )
    return Section(title, [_plot([_row(line, axis) for line in lines], axis, caption)], kind="fold")
