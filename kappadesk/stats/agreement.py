"""Everything about how two raters agree, from their pairs."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from kappadesk.stats.bounds import Bounds, analytic_bounds, drawn_bounds
from kappadesk.stats.classes import class_figures, heaviest_elsewhere
from kappadesk.stats.distributions import TAIL
from kappadesk.stats.kappa import NO_INFORMATION, band, gwet_ac1, kappa_from, observed_and_expected
from kappadesk.stats.pairs import Cells, Crosstab, Pairs
from kappadesk.stats.resampling import DRAWS
from kappadesk.stats.results import Agreement, Interval

# What an agreement is for decides how much work its interval is worth: see `_worth_drawing`.
Use = Literal["gate", "whole", "slice", "rough"]
SKEWED_SHARE = 0.8
# More occupied cells than any table of 50 labels has: only a weight for each case leads there.
_MAX_GATE_CELLS = 4000
_MAX_CELLS = 64
_NO_WIDTH = 1e-9
# From this many pairs, with this many disagreements and this many outside the largest class, draws add nothing.
_AMPLE = {"whole": (5000, 100), "slice": (500, 30)}


class Measurement(NamedTuple):
    agreement: Agreement
    table: Crosstab
    bounds: Bounds


def agreement(pairs: Pairs, seed: int = 0, use: Use = "whole", min_recall: float = 0.6) -> Agreement | None:
    """None with fewer than 2 pairs."""
    return measure(pairs, seed, use, min_recall).agreement if pairs.n > 1 else None


def measure(
    pairs: Pairs, seed: int, use: Use, min_recall: float, tail: float = TAIL, threshold: float | None = None
) -> Measurement:
    """Needs 2 pairs. `tail` is the safe bound's. The caller fills the agreement's `excluded` and `typologies`."""
    table = Crosstab(pairs)
    observed, expected = observed_and_expected(table)
    kappa = kappa_from(observed, expected)
    unit = table.unit
    agreed = table.row == table.column
    drawn = _worth_drawing(table, use, agreed)
    if drawn:
        bounds = drawn_bounds(table, kappa, seed, tail, threshold)
    else:
        bounds = analytic_bounds(table, observed / unit, expected / unit, tail)
    if drawn and expected > 0 and (agreed.all() or bounds.ci95[1] - bounds.ci95[0] < _NO_WIDTH):
        # Where all pairs agree, or one side gave one label only, every draw has the same κ. The safe bound stays.
        drawn, bounds = False, bounds._replace(ci95=analytic_bounds(table, observed / unit, expected / unit).ci95)
    effect = bounds.dependence.effect(table.n)
    accuracy = float(table.mass[agreed].sum()) / table.total

    codes = table.used
    if use in ("gate", "whole"):
        codes = np.concatenate([np.arange(pairs.on_scale), codes[codes >= pairs.on_scale]])
    labels = tuple(map(pairs.names.__getitem__, codes.tolist()))
    on_scale = int(codes.searchsorted(pairs.on_scale))
    place = codes.searchsorted(table.used).astype(np.int16)
    cells = Cells(len(codes), place[table.row], place[table.column], table.count, table.weight)
    heaviest = heaviest_elsewhere(table)
    in_reference = table.rows.nonzero()[0]
    linear, unweighted = (_reweighted(pairs, power) if pairs.ordinal else (None, None) for power in (1, 0))
    found = Agreement(
        n=table.n,
        n_effective=table.n / effect,
        clusters=bounds.dependence.clusters,
        kappa=kappa,
        po=(unit - observed) / unit,
        pe=(unit - expected) / unit,
        ci95=bounds.ci95,
        safe_lower=bounds.safe_lower,
        method="bootstrap" if drawn else "analytic",
        bootstrap_samples=DRAWS if drawn else 0,
        seed=seed,
        degenerate=expected <= 0,
        band=band(kappa) if expected > 0 else NO_INFORMATION,
        accuracy=accuracy,
        ac1=gwet_ac1(table, accuracy),
        skewed=bool(table.rows.max() >= SKEWED_SHARE * table.total),
        kappa_linear=linear[0],
        kappa_linear_ci95=linear[1],
        kappa_unweighted=unweighted[0],
        kappa_unweighted_ci95=unweighted[1],
        only_class=pairs.names[table.used[in_reference[0]]] if len(in_reference) == 1 else None,
        weighted=pairs.strata is not None,
        labels=labels,
        off_scale=labels[on_scale:],
        excluded={},
        typologies={},
        tabulate=cells.dense,
        describe=partial(
            class_figures, cells, labels[:on_scale], effect, min_recall, None if heaviest is None else heaviest[codes]
        ),
    )
    return Measurement(found, table, bounds)


def _reweighted(pairs: Pairs, power: int) -> tuple[float, Interval]:
    """κ under another weighting, with its analytic interval."""
    table = Crosstab(pairs, power)
    observed, expected = observed_and_expected(table)
    return kappa_from(observed, expected), analytic_bounds(table, observed / table.unit, expected / table.unit).ci95


def _worth_drawing(table: Crosstab, use: Use, agreed: np.ndarray) -> bool:
    if use == "gate":
        return len(table.count) <= _MAX_GATE_CELLS
    # Where every pair agrees so does every draw, and the interval would have no width.
    if use == "rough" or agreed.all() or len(table.count) > _MAX_CELLS:
        return False
    minority = table.n - np.bincount(table.row, table.count).max()
    if use == "slice" and minority == 0:
        return False
    pairs, rare = _AMPLE[use]
    return table.n < pairs or min(minority, table.count[~agreed].sum()) < rare
