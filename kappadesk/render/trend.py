"""A trend and a comparison of two tag values, as tables and as the geometry of their charts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kappadesk.analysis.contrast import Contrast
from kappadesk.analysis.trend import WEEK, Point, Trend
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import figure, interval, paragraph, percent, titled, whole_percent
from kappadesk.render.blocks import Block, Cell, Listing, Text, Titles, estimate, number, numeric, table
from kappadesk.render.sections.batches import judge_alone
from kappadesk.stats.results import Interval
from kappadesk.study.batch_titles import batch_title

# Up to this many points, the two charts stand side by side.
SIDE_BY_SIDE = 30
# How many characters of names fit under a chart on a phone, and under one of half the page’s width.
_NARROW, _WIDE = 24, 48


class Mark(NamedTuple):
    """One point of a chart. Places are percentages of its width and height."""

    across: str
    up: str
    ends: tuple[str, str] | None
    # The point's state.
    style: str
    title: str


class Name(NamedTuple):
    across: str
    text: str
    # A phone has no room for it.
    minor: bool


class Plot(NamedTuple):
    title: str
    marks: list[Mark]
    names: list[Name]
    # Pairs of a place and its words.
    scale: list[tuple[str, str]]
    # The place of a level line, if there is one.
    level: str
    radius: float
    # With many points, a line through the corrected ones and a band through their intervals, in a square of side 100.
    line: str
    band: str

    @property
    def styles(self) -> set[str]:
        return {mark.style for mark in self.marks}


class _Reading(NamedTuple):
    value: float
    ci95: Interval | None
    words: str


def rate_plot(trend: Trend, label: str) -> Plot:
    def read(point: Point) -> _Reading | None:
        if rate := point.rates.get(label):
            return _with_interval(rate.corrected, rate.ci95)
        if alone := judge_alone(point.judge_rates.get(label), point.judged):
            return _Reading(alone[0], None, _("{share} by the judge alone").format(share=alone[1]))
        return None

    return _plot(_("Share of “{label}”").format(label=label), trend, read, None)


def agreement_plot(trend: Trend) -> Plot:
    def read(point: Point) -> _Reading | None:
        return (
            _with_interval(point.agreement, point.agreement_ci95)
            if point.agreement_ci95 and point.agreement is not None
            else None
        )

    return _plot(_("Agreement with people"), trend, read, trend.certified_agreement)


def _with_interval(value: float, ci95: Interval) -> _Reading:
    words = _("{share} (95% interval {interval})").format(share=percent(value), interval=interval(ci95, percent))
    return _Reading(value, ci95, words)


def _plot(title: str, trend: Trend, read: Callable[[Point], _Reading | None], level: float | None) -> Plot:
    points = trend.points
    readings = [(place, point, found) for place, point in enumerate(points) if (found := read(point))]
    reach = [end for *_point, found in readings for end in found.ci95 or (found.value,)]
    reach += [] if level is None else [level]
    low, high = min(reach, default=0), max(reach, default=1)
    step = next(size for size in (0.01, 0.02, 0.05, 0.1, 0.2) if high - low <= 5 * size)
    first = min(math.floor(low / step), round(1 / step) - 1)
    last = max(first + 1, math.ceil(round(high / step, 6)))

    def up(value: float) -> float:
        return 100 * (last - value / step) / (last - first)

    def across(place: int) -> float:
        return 100 * (place + 0.5) / len(points)

    def share(value: float) -> str:
        return f"{value:.2f}%"

    # Intervals that stand shoulder to shoulder read better as a band.
    crowded = len(points) > 80
    marks = [
        Mark(
            share(across(place)),
            share(up(found.value)),
            (share(up(found.ci95[0])), share(up(found.ci95[1]))) if found.ci95 and not crowded else None,
            ("alarm" if point.state == "alarm" else "checked") if found.ci95 else "unchecked",
            titled(name_of(trend, point), found.words),
        )
        for place, point, found in readings
    ]
    corrected = [(across(place), found.value, found.ci95) for place, _point, found in readings if found.ci95]
    edges = [(x, ends[1]) for x, _value, ends in corrected] + [(x, ends[0]) for x, _value, ends in corrected[::-1]]
    in_order = trend.by is None or trend.value is not None
    in_order |= trend.by == WEEK
    # The latest point is named, and as many before it as there is room for.
    length = len(points) * (2 + max(len(_short(name_of(trend, point))) for point in points))
    every = math.ceil(length / (_WIDE if len(points) <= SIDE_BY_SIDE else 2 * _WIDE))
    on_a_phone = every * math.ceil(length / _NARROW / every)
    back = range(0, len(points), every)
    names = [
        Name(share(across(len(points) - 1 - n)), _short(name_of(trend, points[-1 - n])), n % on_a_phone > 0)
        for n in back
    ]
    return Plot(
        title,
        marks,
        names,
        [(share(up(tick * step)), whole_percent(tick * step)) for tick in range(first, last + 1)],
        "" if level is None else share(up(level)),
        1.5 if crowded else 3 if len(points) > SIDE_BY_SIDE else 4.5,
        " ".join(f"{x:.2f},{up(value):.2f}" for x, value, _ends in corrected) if in_order else "",
        " ".join(f"{x:.2f},{up(end):.2f}" for x, end in edges) if crowded else "",
    )


def name_of(trend: Trend, point: Point) -> str:
    return point.name if tag_of(trend) else batch_title(point.name)


def _short(name: str) -> str:
    return name if len(name) <= 12 else f"{name[:11]}…"


def listing(
    tag: str | None,
    points: Sequence[Point],
    label: str,
    address: Callable[[Point], str] = lambda point: "",
    disagreements: Callable[[Point], str] = lambda point: "",
) -> Listing:
    """The points are the values of `tag`, or with none they are batches."""
    states = {"checked": (_("checked"), "plain"), "unchecked": (_("unchecked"), "wait"), "alarm": (_("alarm"), "bad")}

    def row(point: Point) -> list[Cell]:
        words, tone = states[point.state]
        if point.state == "unchecked" and point.rates:
            words = _("partly checked")
        partly = point.unchecked and point.state != "unchecked"
        dates = " – ".join(dict.fromkeys(filter(None, (point.first_date, point.last_date))))
        return [
            Cell(point.name if tag else batch_title(point.name), href=address(point)),
            Cell(words, _("all but {n:,}").format(n=point.unchecked) if partly else "", tone=tone),
            estimate(point.agreement, point.agreement_ci95, whole_percent, disagreements(point)),
            _rate(point, label),
            estimate(point.kappa, point.kappa_ci95, figure),
            number(point.size),
            number(point.labelled),
            Cell(dates),
        ]

    share = _("Share of “{label}”").format(label=label)
    figures = numeric(_("Agreement"), share, "κ", _("Cases"), _("Labels that count"))
    titles: Titles = (tag or _("Batch"), _("State"), *figures, _("Dates"))
    caption = _("Shares are corrected by people’s labels, and each figure has its 95% interval.")
    return table(titles, map(row, points), caption)


def _rate(point: Point, label: str) -> Cell:
    if rate := point.rates.get(label):
        return estimate(rate.corrected, rate.ci95, percent)
    alone = judge_alone(point.judge_rates.get(label), point.judged)
    return Cell(alone[1], _("judge alone")) if alone else Cell()


def title(trend: Trend) -> str:
    if trend.by is None:
        return _("{judge}, by batch").format(judge=trend.judge)
    sentence = _("{judge}, by “{tag}”") if trend.value is None else _("{judge}, by batch, where “{tag}” is “{value}”")
    return sentence.format(judge=trend.judge, tag=trend.by, value=trend.value)


def tag_of(trend: Trend) -> str | None:
    """The tag whose values its points are, unless they are batches."""
    return trend.by if trend.value is None else None


def remarks(trend: Trend) -> str:
    left_out = ngettext(
        "{n:,} case is left out: it lacks this tag, or has a value that is too rare or too old to list.",
        "{n:,} cases are left out: they lack this tag, or have a value that is too rare or too old to list.",
        trend.left_out,
    )
    return paragraph(left_out.format(n=trend.left_out) if trend.left_out else "", _simulated(trend.simulated))


def blocks(trend: Trend, label: str) -> list[Block]:
    found: list[Block] = [listing(tag_of(trend), trend.points, label)] if trend.points else []
    return [Text(title(trend)), *found, *([Text(said)] if (said := remarks(trend)) else [])]


def contrast_blocks(found: Contrast) -> list[Block]:
    tone = "notice wait" if found.conclusion == "unconfirmed" else "notice"
    said = Text(paragraph(found.text, _simulated(found.simulated)), tone)
    return [said, listing(found.tag, (found.a, found.b), found.label)]


def _simulated(simulated: bool) -> str:
    return _("These figures rest on simulated labels.") if simulated else ""
