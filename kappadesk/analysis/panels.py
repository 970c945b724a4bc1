"""Agreement among the humans and among the judges, and the judges side by side."""

import math
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from kappadesk.analysis.families import family
from kappadesk.analysis.report import ClassGap, Pair, Panel, SideBySide
from kappadesk.stats.agreement import Use, agreement
from kappadesk.stats.concordance import concordance
from kappadesk.stats.results import Agreement
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Against, Chosen, Paired, Pairing, common_codes
from kappadesk.study.study import Judge

# Pairs grow with the square of the raters, so only the busiest annotators are paired. α and Fleiss' κ use everyone.
MAX_PAIRED_ANNOTATORS = 30
_MAX_DRAWN_ANNOTATORS = 12


def measured(paired: Paired, seed: int, min_recall: float, use: Use = "whole") -> Agreement | None:
    found = agreement(paired.pairs, seed, use, min_recall)
    if found:
        found.excluded.update(paired.excluded)
    return found


def among_humans(pairing: Pairing, seed: int, min_recall: float) -> Panel | None:
    """On the first labels: a ruling is no vote."""
    study = pairing.study
    votes, names, width = study.humans.votes, study.humans.rater.names, len(study.scale.labels)
    given = np.bincount(votes.rater, minlength=len(names))
    raters = np.flatnonzero(given)
    if len(raters) < 2:
        return None
    cases, place = np.unique(votes.case, return_inverse=True)
    busiest = np.sort(raters[np.argsort(-given[raters], kind="stable")][:MAX_PAIRED_ANNOTATORS])
    labels = {}
    for rater in busiest:
        own = votes.rater == rater
        labels[names[rater]] = np.full(len(cases), NONE, np.int16)
        labels[names[rater]][place[own]] = votes.label[own]
    use: Use = "whole" if len(raters) <= _MAX_DRAWN_ANNOTATORS else "rough"
    pairs = tuple(
        Pair(a, b, found)
        for a, b in combinations(labels, 2)
        if (found := measured(pairing.between_people(labels[a], labels[b], cases), seed, min_recall, use))
    )
    tallies = np.bincount(place * width + votes.label, minlength=len(cases) * width).reshape(-1, width)
    shared = tallies.sum(axis=1) > 1
    chosen = Chosen(cases[shared], None, pairing.overlap(cases[shared]))
    return _panel(pairing, chosen, tallies[shared], tuple(names[rater] for rater in raters), pairs, seed)


def between_judges(pairing: Pairing, judges: tuple[Judge, ...], seed: int, min_recall: float) -> tuple[Pair, ...]:
    pairs = []
    for a, b in combinations(judges, 2):
        if found := measured(pairing.between_judges(a, b), seed, min_recall):
            pairs.append(Pair(a.name, b.name, found, family(a) is not None and family(a) == family(b)))
    return tuple(pairs)


def among_judges(pairing: Pairing, judges: tuple[Judge, ...], seed: int) -> Panel | None:
    """Here all invented labels are one label."""
    if len(judges) < 2:
        return None
    width = len(pairing.study.scale.labels) + 2

    def shared(at: Any) -> np.ndarray:
        given: np.ndarray = np.stack([judge.labels[at] != NONE for judge in judges]).sum(axis=0, dtype=np.int16)
        return given > 1

    chosen, shape = pairing.where(shared), (width + 1,) * len(judges)
    by_pattern = math.prod(shape) <= chosen.n and pairing.study.cases.groups is None and chosen.strata is None
    if chosen.repeats is not None and not by_pattern:
        chosen = Chosen(np.flatnonzero(shared(slice(None))), None)
    labels = np.minimum(np.stack([judge.labels[chosen.at] for judge in judges]), width - 1)
    if by_pattern:
        # The draws depend on the order of the patterns, which must be the same however the cases were found.
        tally = np.bincount(np.ravel_multi_index(tuple(labels + 1), shape), chosen.repeats).astype(np.intp)
        labels = np.stack(np.unravel_index(tally.nonzero()[0], shape)) - 1
        chosen = chosen._replace(repeats=tally[tally > 0])
    count = labels.shape[1]
    tallies = np.zeros((count, width + 1), np.int16)
    for own in labels:
        # NONE lands in the last column, which is dropped.
        tallies[np.arange(count), own] += 1
    return _panel(pairing, chosen, tallies[:, :width], tuple(judge.name for judge in judges), (), seed)


def _panel(
    pairing: Pairing, chosen: Chosen, tallies: np.ndarray, raters: tuple[str, ...], pairs: tuple[Pair, ...], seed: int
) -> Panel | None:
    scale, groups, (at, repeats, strata) = pairing.study.scale, pairing.study.cases.groups, chosen
    found = concordance(
        tallies,
        len(scale.labels),
        scale.ordinal,
        seed,
        None if groups is None else groups[at],
        strata.weight if strata else None,
        repeats,
        scale.positions,
    )
    return Panel(**vars(found), raters=raters, pairs=pairs) if found else None


def side_by_side(
    pairing: Pairing,
    judges: tuple[Judge, ...],
    against: Against,
    whole: Mapping[str, Agreement | None],
    rests_on: Mapping[str, Collection[str]],
    seed: int,
    min_recall: float,
) -> SideBySide | None:
    """A judge's `whole` agreement is reused where its cases, of the batches it `rests_on`, are the common ones."""
    study = pairing.study
    reference = study.reference if against == "human" else study.truth
    judges = tuple(judge for judge in judges if whole.get(judge.name))
    if reference is None or len(judges) < 2:
        return None
    chosen = _common_cases(pairing, judges, reference, against)
    at, repeats, strata = chosen
    if chosen.n < 2:
        return None
    agreements = {}
    batches = {study.cases.batches[place] for place in np.flatnonzero(np.bincount(study.cases.batch_of[at]))}
    for judge in judges:
        found = whole[judge.name]
        if found and found.n == chosen.n and (against == "truth" or batches.issubset(rests_on[judge.name])):
            agreements[judge.name] = found.without_slices()
        else:
            pairs = pairing.paired(chosen, reference, judge.labels, judge.label_names(study.scale))
            found = agreement(pairs, seed, "whole", min_recall)
            assert found is not None
            agreements[judge.name] = found
    first, *others = (labels[at] for labels in common_codes(study, judges)[0])
    weights = strata.weight if strata else np.ones(len(at)) if repeats is None else repeats
    mass = np.bincount(reference[at], weights)
    disputed = np.bincount(reference[at], weights * np.any([first != other for other in others], axis=0))
    classes = []
    for code in np.flatnonzero(mass):
        label = study.scale.labels[code]
        recall = {name: found.classes[label].recall or 0.0 for name, found in agreements.items()}
        support = agreements[judges[0].name].classes[label].support
        gap = max(recall.values()) - min(recall.values())
        classes.append(ClassGap(label, support, recall, gap, float(disputed[code] / mass[code])))
    widest, most = max(classes, key=lambda row: row.gap), max(classes, key=lambda row: row.disagreement)
    return SideBySide(
        against,
        chosen.n,
        agreements,
        tuple(classes),
        widest.label if widest.gap else None,
        most.label if most.disagreement else None,
    )


def _common_cases(pairing: Pairing, judges: tuple[Judge, ...], reference: np.ndarray, against: Against) -> Chosen:
    """Those that have a reference and every judge's label. Against people, they are spent for no judge."""

    def labelled(at: Any) -> np.ndarray:
        return np.all([reference[at] != NONE, *(judge.labels[at] != NONE for judge in judges)], axis=0)

    if against == "truth":
        return pairing.where(labelled)
    sample = np.flatnonzero(pairing.study.humans.seen)
    for judge in judges:
        sample = sample if judge.spent is None else sample[~judge.spent[sample]]
    at = sample[labelled(sample)]
    return Chosen(at, None, pairing.design.sample(sample, at) if pairing.design and len(at) > 1 else None)
