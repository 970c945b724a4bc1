"""How each annotator's labels compare with the others' and the truth, and whether a judge could replace one."""

import numpy as np

from kappadesk.analysis.careless import Careless, careless_annotators
from kappadesk.domain.messages import ngettext
from kappadesk.domain.record import record
from kappadesk.domain.wording import percent
from kappadesk.stats.agreement import agreement
from kappadesk.stats.alternative import MIN_CASES, contest, discoveries
from kappadesk.stats.distributions import wilson
from kappadesk.stats.pairs import costs
from kappadesk.stats.results import Agreement, Interval
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study

MIN_ANNOTATORS = 3
# The lead that an annotator is allowed because a judge is cheaper; the strictest that the test's authors suggest.
MARGIN = 0.1


@record
class Annotator:
    name: str
    # Labels that count, and how many of them are "can't tell" and "does not apply".
    count: int
    cant_tell: int
    not_applicable: int
    # With the single most frequent label of the other annotators, which is the matrix's rows.
    with_others: Agreement | None
    truth_n: int
    truth_accuracy: float | None
    truth_ci95: Interval | None
    careless: Careless | None


@record
class Replacement:
    """The judge against one annotator."""

    name: str
    n: int
    # The shares of cases on which each agreed with the other annotators at least as well as its rival.
    judge_share: float
    annotator_share: float
    p: float
    judge_wins: bool


@record
class AltTest:
    judge: str
    passed: bool
    # The share of annotators whom the judge could replace; the test passes from one half.
    winning_rate: float
    # The mean of the judge's shares.
    advantage: float
    margin: float
    annotators: tuple[Replacement, ...]

    @property
    def text(self) -> str:
        count = len(self.annotators)
        if self.passed:
            sentence = ngettext(
                "{judge} passes the alternative-annotator test: it could replace {wins} of {count} annotator, and "
                "matches the others at least as well as an annotator does on {share} of cases.",
                "{judge} passes the alternative-annotator test: it could replace {wins} of {count} annotators, and "
                "matches the others at least as well as an annotator does on {share} of cases.",
                count,
            )
        else:
            sentence = ngettext(
                "{judge} does not pass the alternative-annotator test: it could replace {wins} of {count} annotator, "
                "and matches the others at least as well as an annotator does on {share} of cases.",
                "{judge} does not pass the alternative-annotator test: it could replace {wins} of {count} annotators, "
                "and matches the others at least as well as an annotator does on {share} of cases.",
                count,
            )
        wins = sum(annotator.judge_wins for annotator in self.annotators)
        return sentence.format(judge=self.judge, wins=wins, count=count, share=percent(self.advantage))


def _others(study: Study) -> dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each rater: their cases, their labels, and the tallies of everyone else's labels on those cases."""
    votes, width = study.humans.votes, len(study.scale.labels)
    cases, place = np.unique(votes.case, return_inverse=True)
    tallies = np.bincount(place * width + votes.label, minlength=len(cases) * width).reshape(len(cases), width)
    order = np.argsort(votes.rater, kind="stable")
    by_rater = {}
    for rater, own in enumerate(
        np.split(order, np.bincount(votes.rater, minlength=len(study.humans.rater.names)).cumsum()[:-1])
    ):
        others = tallies[place[own]]
        others[np.arange(len(own)), votes.label[own]] -= 1
        by_rater[rater] = (votes.case[own], votes.label[own], others)
    return by_rater


def annotator_quality(study: Study, seed: int = 0) -> tuple[Annotator, ...]:
    """Each annotator with a label that counts, by name. These describe the labels given, so nothing is weighted."""
    humans, pairing = study.humans, Pairing(study)
    counts = np.bincount(humans.rater.codes[humans.opinions], minlength=len(humans.rater.names))
    outside = np.bincount(humans.rater.codes[humans.not_applicable], minlength=len(counts))
    by_rater = _others(study)
    careless = {each.name: each for each in careless_annotators(study)}
    annotators = []
    for rater in np.flatnonzero(counts).tolist():
        at, labels, others = by_rater[rater]
        decided = (others == others.max(axis=1, keepdims=True)).sum(axis=1) == 1
        decided &= others.any(axis=1)
        pairs = pairing.pairs(at[decided], others[decided].argmax(axis=1), labels[decided], study.scale.labels, None)
        truth = np.full(len(at), NONE) if study.truth is None else study.truth[at]
        known = int((truth != NONE).sum())
        accuracy = int((truth == labels).sum()) / known if known else None
        annotators.append(
            Annotator(
                name=humans.rater.names[rater],
                count=int(counts[rater]),
                cant_tell=int(counts[rater] - outside[rater]) - len(at),
                not_applicable=int(outside[rater]),
                with_others=agreement(pairs, seed, "whole" if len(counts) <= 30 else "rough"),
                truth_n=known,
                truth_accuracy=accuracy,
                truth_ci95=None if accuracy is None else wilson(accuracy, known),
                careless=careless.get(humans.rater.names[rater]),
            )
        )
    return tuple(annotators)


def alternative_annotator_tests(study: Study, margin: float = MARGIN) -> dict[str, AltTest]:
    """The test for each judge that shares 30 multiply labelled cases with each of three or more annotators."""
    by_rater = _others(study)
    return {judge.name: test for judge in study.judges if (test := _test(study, judge, by_rater, margin))}


def _test(
    study: Study, judge: Judge, by_rater: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]], margin: float
) -> AltTest | None:
    cost = costs(
        len(judge.label_names(study.scale)),
        len(study.scale.labels),
        2 if study.scale.ordinal else 0,
        study.scale.positions,
    )
    groups = np.arange(len(study.cases)) if study.cases.groups is None else study.cases.groups
    contests = {}
    for rater, (at, labels, others) in by_rater.items():
        usable = others.any(axis=1) & (judge.labels[at] != NONE)
        if judge.spent is not None:
            usable &= ~judge.spent[at]
        if usable.sum() >= MIN_CASES:
            found = contest(others[usable], labels[usable], judge.labels[at[usable]], groups[at[usable]], cost, margin)
            contests[study.humans.rater.names[rater]] = found
    if len(contests) < MIN_ANNOTATORS:
        return None
    wins = discoveries([found.p for found in contests.values()])
    rate, advantage = sum(wins) / len(wins), float(np.mean([found.judge_share for found in contests.values()]))
    rows = tuple(Replacement(name, *found, won) for (name, found), won in zip(contests.items(), wins, strict=True))
    return AltTest(judge.name, rate >= 0.5, rate, advantage, margin, rows)
