"""A judge's corrected rates and its agreement with people, batch by batch or for each value of a tag."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.batch_figures import Agreed, BatchFigures
from kappadesk.analysis.certification import OVERDUE
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.stats.results import Agreement, CorrectedRate, Interval
from kappadesk.study import batches
from kappadesk.study.cases import NONE, Column
from kappadesk.study.rows import natural_order
from kappadesk.study.study import Judge, Study

# A tag may hold a value for each customer, and each value takes a pass over the pool.
MOST_VALUES = 60
# The tag that dates give, unless the cases have one of this name. Its value is the week's Monday.
WEEK = "week"


class Facets(NamedTuple):
    """What is known of a study's cases and bears on no verdict. Each column is aligned with the study."""

    # As YYYY-MM-DD.
    dates: Column
    tags: Mapping[str, Column]

    def column(self, tag: str) -> Column:
        if tag in self.tags:
            return self.tags[tag]
        if not self.tags:
            raise Refusal("no_such_tag", _("No case has a tag. Import cases with a column such as tag:release."))
        sentence = _("No case has the tag “{tag}”. The tags are {tags}.")
        raise Refusal("no_such_tag", sentence, tag=tag, tags=quoted(list(self.tags)))

    def having(self, tag: str, value: str) -> np.ndarray:
        """True at the cases with this value. A value that too few cases have would give their labels away."""
        column = self.column(tag)
        mask = column.codes == column.names.index(value) if value in column.names else None
        if mask is None or mask.sum() < batches.CROWD:
            sentence = _("“{value}” is not among the values that {least} or more cases have for “{tag}”: {values}.")
            values = quoted(self.values(tag)) or _("there is none")
            raise Refusal("no_such_value", sentence, value=value, least=batches.CROWD, tag=tag, values=values)
        return mask

    def values(self, tag: str) -> list[str]:
        """The commonest values that enough cases have, or the latest weeks, in the order of their names."""
        column = self.column(tag)
        sizes = np.bincount(column.codes[column.codes != NONE], minlength=len(column.names))
        size = {name: own for name, own in zip(column.names, sizes.tolist(), strict=True) if own >= batches.CROWD}
        ordered = sorted(size, key=natural_order)
        kept = set((ordered if tag == WEEK else sorted(ordered, key=size.__getitem__))[-MOST_VALUES:])
        return [name for name in ordered if name in kept]


@record
class Point:
    """The cases of one batch, or with one value of a tag."""

    name: str
    size: int
    # Its cases that count, and those that the corrected figures do not speak for.
    labelled: int
    unchecked: int
    state: Literal["checked", "unchecked", "alarm"]
    first_date: str | None
    last_date: str | None
    # How many of its cases the judge labelled, and each label's share of those. Nothing vouches for these shares.
    judged: int
    judge_rates: dict[str, float]
    # The rest is empty until a few of its cases count.
    rates: dict[str, CorrectedRate]
    agreement: float | None = None
    agreement_ci95: Interval | None = None
    kappa: float | None = None
    kappa_ci95: Interval | None = None


@record
class Trend:
    judge: str
    labels: tuple[str, ...]
    # With no `by`, a point is a batch. With `by` alone it is a value of that tag; with both, a batch's part.
    by: str | None
    value: str | None
    points: tuple[Point, ...]
    # The cases of no point: they lack the tag, or have one of its rarest values.
    left_out: int
    # The judge's share of agreement in the sample that last certified it, if one has.
    certified_agreement: float | None
    tags: tuple[str, ...]
    simulated: bool


def trend(study: Study, facets: Facets, assessed: Assessment, by: str | None = None, value: str | None = None) -> Trend:
    """The trend of the judge that was `assessed`. Raises Refusal for a tag or a value that the cases lack."""
    judge = study.judge(assessed.name)
    assert judge is not None
    if value is not None and by is None:
        raise Refusal("value_without_tag", _("Name the tag that has the value “{value}”."), value=value)
    if by is not None and value is None:
        points = [_as_assessed(study, facets, judge, assessed, by, each) for each in facets.values(by)]
    else:
        within = np.ones(len(study.cases), bool) if by is None or value is None else facets.having(by, value)
        points = _by_batch(study, facets, judge, assessed, within)
    return Trend(
        judge=judge.name,
        labels=study.scale.labels,
        by=by,
        value=value,
        points=tuple(_as_in_the_verdict(point, assessed.human) for point in points),
        left_out=len(study.cases) - sum(point.size for point in points) if by and value is None else 0,
        certified_agreement=_certified_agreement(assessed),
        tags=tuple(facets.tags),
        simulated=judge.simulated or bool(study.humans.simulated.any()),
    )


def of_value(study: Study, facets: Facets, judge: Judge, tag: str, value: str) -> Point:
    """Its figures speak for its cases in those checked batches in which one of its own cases counts."""
    within = facets.having(tag, value)
    figures = BatchFigures(study, judge, within)
    covered = within & figures.checked[study.cases.batch_of]
    labelled = int(np.count_nonzero(batches.counting(study, judge) & covered))
    checked, size = labelled >= batches.CHECKED_FROM, int(within.sum())
    given = judge.labels[within & (judge.labels != NONE)]
    shares = np.bincount(given, minlength=len(study.scale.labels)) / max(1, len(given))
    return Point(
        value,
        size,
        labelled,
        size - int(covered.sum()) if checked else size,
        "checked" if checked else "unchecked",
        *_span(facets.dates, facets.dates.codes[within]),
        len(given),
        dict(zip(study.scale.labels, shares.tolist(), strict=False)) if len(given) >= batches.RAW_SHARE_FROM else {},
        figures.rates() if checked else {},
        *_agreed(figures.agreement() if checked else None),
    )


def _as_assessed(study: Study, facets: Facets, judge: Judge, assessed: Assessment, tag: str, value: str) -> Point:
    """A value takes on the state of its cases' batches. It shares in an alarm if the judge erred on it there."""
    point, within = of_value(study, facets, judge, tag, value), facets.having(tag, value)

    def among(names: Collection[str]) -> np.ndarray:
        return within & study.cases.in_batches(np.array([name in names for name in study.cases.batches]))

    unchecked = max(point.unchecked, int(among(set(assessed.unchecked_batches)).sum()))
    wrong = batches.counting(study, judge) & (study.reference != judge.labels)
    if point.rates and (wrong & among(assessed.alarmed)).any():
        return replace(point, unchecked=unchecked, state="alarm")
    return replace(point, unchecked=unchecked, state="unchecked" if unchecked == point.size else "checked")


def _by_batch(study: Study, facets: Facets, judge: Judge, assessed: Assessment, within: np.ndarray) -> list[Point]:
    figures, points = BatchFigures(study, judge, within), []
    at = np.flatnonzero(within)
    at = at[np.argsort(study.cases.batch_of[at], kind="stable")]
    dates = np.split(facets.dates.codes[at], batches.per_batch(study, within).cumsum()[:-1])
    for place, (name, own) in enumerate(figures.by_batch(assessed).items()):
        if not own.size:
            continue
        # The figures of a handful of cases would be those cases' answers.
        shown = bool(own.rates) and own.labelled >= batches.CHECKED_FROM and own.size >= batches.CROWD
        checked = shown or (bool(own.rates) and own.labelled == own.size)
        points.append(
            Point(
                name,
                own.size,
                own.labelled,
                own.size if not checked or own.state == "unchecked" else 0,
                own.state if checked or own.state == "alarm" else "unchecked",
                *_span(facets.dates, dates[place]),
                own.judged,
                own.judge_rates,
                own.rates if shown else {},
                *_agreed(figures.agreement(place) if shown else None),
            )
        )
    return points


def _as_in_the_verdict(point: Point, human: Agreement | None) -> Point:
    """A point's interval is from a formula. Where its κ is the verdict's own, it takes the verdict's interval."""
    if human and point.kappa is not None and point.labelled == human.n and abs(point.kappa - human.kappa) < 1e-9:
        return replace(point, kappa=human.kappa, kappa_ci95=human.ci95)
    return point


def _certified_agreement(assessed: Assessment) -> float | None:
    if assessed.human and all(reason.code in (OVERDUE, "stale", "rejected") for reason in assessed.reasons):
        return assessed.human.accuracy
    return 1 - assessed.alarms[-1].certified_rate if assessed.alarms else None


def _agreed(found: Agreed | None) -> tuple[float | None, Interval | None, float | None, Interval | None]:
    return found or (None, None, None, None)


def _span(dates: Column, codes: np.ndarray) -> tuple[str | None, str | None]:
    codes = codes[codes != NONE]
    return (dates.names[codes.min()], dates.names[codes.max()]) if len(codes) else (None, None)
