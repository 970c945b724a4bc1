"""The figures that take in the whole pool and no human label: judges against the truth and against each other.

They are the costly ones in a large pool, and a new human label leaves them as they are.
"""

from functools import partial
from typing import NamedTuple

from kappadesk.analysis import panels
from kappadesk.analysis.report import Pair, Panel, SideBySide
from kappadesk.analysis.typologies import Unsliced, slice_up
from kappadesk.stats.results import Agreement
from kappadesk.study import selections
from kappadesk.study.humans import Humans
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study


class PoolFigures(NamedTuple):
    # Both are by the judge's name.
    truth: dict[str, Agreement]
    unsliced: dict[str, Unsliced]
    between_judges: tuple[Pair, ...]
    among_judges: Panel | None
    side_by_side: SideBySide | None
    # How many cases the judges differ on, and how many they agree on against the truth. None where it does not apply.
    differ: int | None
    err_together: int | None


def pool_alone(study: Study) -> Study:
    """All of the study that these figures depend on. Where cases have weights, that takes in which were labelled."""
    judges = tuple(Judge(each.name, each.labels, each.invented, each.model) for each in study.judges)
    humans = study.humans if study.cases.weighted else Humans.from_rows(study.scale, study.cases, ())
    return Study(study.scale, study.cases, humans, judges, study.truth)


def pool_figures(study: Study, seed: int, min_recall: float) -> PoolFigures:
    """`study` is from `pool_alone`."""
    pairing, judges, typology = Pairing(study), study.judges, study.cases.typology
    truth, unsliced = {}, {}
    for judge in judges:
        if study.truth is None:
            break
        paired = pairing.with_truth(judge, study.truth)
        if found := panels.measured(paired, seed, min_recall):
            truth[judge.name] = found
            if typology.names:
                unsliced[judge.name] = slice_up(found, typology, paired, seed, min_recall)
    several, wrong = len(judges) > 1, partial(selections.err_together, study, "truth")
    return PoolFigures(
        truth,
        unsliced,
        panels.between_judges(pairing, judges, seed, min_recall),
        panels.among_judges(pairing, judges, seed),
        panels.side_by_side(pairing, judges, "truth", truth, {}, seed, min_recall),
        pairing.count(partial(selections.differ, study)) if several else None,
        pairing.count(wrong) if several and study.truth is not None else None,
    )
