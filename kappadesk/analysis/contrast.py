"""Two values of a tag, such as two releases, compared on cases that are not paired.

Each side's rate is corrected by people's labels on that side's own cases. So the result does not lean on the judge's
verdict: a judge that over-passes one release widens the interval, and does not move it. A trend is read
again each week, so the interval holds however often that is.
"""

import math
from typing import ClassVar, Literal

import numpy as np

from kappadesk.analysis.success import plain_success
from kappadesk.analysis.trend import Facets, Point, of_value
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.domain.wording import interval, paragraph, points, quoted
from kappadesk.stats.distributions import wilson
from kappadesk.stats.ppi import unpaired_difference
from kappadesk.stats.results import CorrectedRate, Interval
from kappadesk.stats.sequential import sequential_tail, widened
from kappadesk.study import batches
from kappadesk.study.study import Judge, Study


@record
class Change:
    delta: float
    ci95: Interval

    @property
    def significant(self) -> bool:
        return self.ci95[0] > 0 or self.ci95[1] < 0


@record
class Contrast:
    """Each difference is b's share of `label` less a's."""

    WORDED: ClassVar = ("text",)

    judge: str
    tag: str
    label: str
    a: Point
    b: Point
    # By the judge's labels alone. None if it has labelled too few of either side.
    judge_delta: float | None
    # None while either side is unchecked.
    corrected: Change | None
    conclusion: Literal["significant", "not_significant", "unconfirmed"]
    # While it is unconfirmed: by batch, how many more cases to label before looking again.
    wanted: dict[str, int]
    simulated: bool
    # The values on whose cases the judge has yet to be run. No labels are wanted for those until it has.
    to_run: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return _in_words(self)


def chosen_label(scale: Scale, named: str | None) -> str:
    """The label that was named, else the one that plainly means success, else the first."""
    label = scale.match(named) if named else plain_success(scale) or scale.labels[0]
    if label is None or label not in scale.labels:
        sentence = _("“{label}” is not on the scale. The labels are {labels}.")
        raise Refusal("label_off_scale", sentence, label=named, labels=quoted(scale.labels))
    return label


def contrast(
    study: Study, facets: Facets, judge: Judge, tag: str, a: str, b: str, label: str | None = None
) -> Contrast:
    """Raises Refusal for a tag, a value or a label that the study lacks."""
    label = chosen_label(study.scale, label)
    if a == b:
        raise Refusal("same_value", _("Name two different values to compare."))
    first, second = sides = [of_value(study, facets, judge, tag, value) for value in (a, b)]
    scored = corrected = None
    if first.judge_rates and second.judge_rates:
        scored = _change(_as_judged(first, label), _as_judged(second, label), min(first.judged, second.judged))
    if first.rates and second.rates:
        corrected = _change(first.rates[label], second.rates[label], min(first.labelled, second.labelled))
    conclusion: Literal["significant", "not_significant", "unconfirmed"] = "not_significant"
    if corrected and corrected.significant:
        conclusion = "significant"
    elif corrected is None:
        conclusion = "unconfirmed"
    elif scored and scored.significant:
        # The judge's difference may lie in the cases that the correction says nothing of.
        possible = first.unchecked or second.unchecked or corrected.ci95[0] <= scored.delta <= corrected.ci95[1]
        conclusion = "unconfirmed" if possible else "not_significant"
    lacking = [side for side in sides if corrected or not side.rates] if conclusion == "unconfirmed" else []
    within = {side.name: facets.having(tag, side.name) for side in lacking}
    to_run = tuple(
        side.name for side in lacking if not side.rates and batches.lacks_a_run(study, judge, within[side.name])
    )
    wanted = _wanted(study, [(within[side.name], side.labelled) for side in lacking if side.name not in to_run])
    simulated = judge.simulated or bool(study.humans.simulated.any())
    judged = scored.delta if scored else None
    return Contrast(judge.name, tag, label, first, second, judged, corrected, conclusion, wanted, simulated, to_run)


def _change(a: CorrectedRate, b: CorrectedRate, cases: int) -> Change:
    """`cases` is the size of the smaller sample."""
    delta, ci95 = unpaired_difference(a, b)
    return Change(delta, widened(delta, ci95, sequential_tail(cases)))


def _as_judged(side: Point, label: str) -> CorrectedRate:
    share = side.judge_rates[label]
    return CorrectedRate(share, share, share, wilson(share, side.judged), 0, side.judged)


def _wanted(study: Study, sides: list[tuple[np.ndarray, int]]) -> dict[str, int]:
    """Enough to double each side's labels. They are drawn from whole batches, so every sample stays a fair one."""
    unseen = ~study.humans.seen
    left, more = batches.per_batch(study, unseen), np.zeros(len(study.cases.batches))
    for within, labelled in sides:
        own = batches.per_batch(study, within & unseen)
        share = min(1.0, max(batches.SPOT_CHECKS, labelled) / max(1, own.sum()))
        more = np.maximum(more, (own > 0) * share * left)
    counts = (math.ceil(round(each, 6)) for each in more)
    return {name: count for name, count in zip(study.cases.batches, counts, strict=True) if count}


def _in_words(found: Contrast) -> str:
    corrected, needed = found.corrected, sum(found.wanted.values())
    lacking = [side.name for side in (found.a, found.b) if not side.rates and side.name not in found.to_run]
    if corrected is None:
        run = _("{judge} has yet to label the cases of {to_run}. Run it on them, and compare again.")
        sentences = [
            _("No difference can be stated, as people have checked too few cases of {lacking}.") if lacking else "",
            run if found.to_run else "",
        ]
        if found.judge_delta is not None:
            sentences.append(_("{judge} alone gives {scored} points, which may be its own error."))
    elif found.conclusion == "significant":
        sentences = [
            _("“{b}” gets “{label}” significantly more often than “{a}”: {figures}.")
            if corrected.delta > 0
            else _("“{b}” gets “{label}” significantly less often than “{a}”: {figures}.")
        ]
    elif found.conclusion == "unconfirmed":
        sentences = [
            _(
                "By {judge}, “{b}” differs from “{a}” by {scored} points in “{label}”, but people’s labels cannot yet "
                "tell that from no difference: {figures}."
            )
        ]
    else:
        sentences = [
            _("People’s labels show no significant difference between “{b}” and “{a}” in “{label}”: {figures}.")
        ]
    if corrected and found.judge_delta is not None and not corrected.ci95[0] <= found.judge_delta <= corrected.ci95[1]:
        sentences.append(_("{judge} alone gives {scored} points, which that does not bear out."))
    unchecked = found.a.unchecked + found.b.unchecked
    if corrected and unchecked:
        sentences.append(
            ngettext(
                "That does not speak for {unchecked:,} unchecked case.",
                "That does not speak for {unchecked:,} unchecked cases.",
                unchecked,
            )
        )
    if needed:
        sentences.append(
            ngettext(
                "Label {needed:,} more case, and compare again.",
                "Label {needed:,} more cases, and compare again.",
                needed,
            )
        )
    figures = _("a gap of {delta} points, corrected by people’s labels (95% interval {interval})")
    return paragraph(*sentences).format(
        a=found.a.name,
        b=found.b.name,
        label=found.label,
        judge=found.judge,
        lacking=quoted(lacking) if lacking else "",
        to_run=quoted(found.to_run) if found.to_run else "",
        scored=points(found.judge_delta or 0),
        figures=corrected and figures.format(delta=points(corrected.delta), interval=interval(corrected.ci95, points)),
        unchecked=unchecked,
        needed=needed,
    )
