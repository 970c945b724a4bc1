"""Kappadesk tells you whether an LLM judge may stand in for people."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from kappadesk.analysis.sequences import Result
    from kappadesk.domain.policy import Policy
    from kappadesk.python.client import Client
    from kappadesk.python.reporting import MadeReport, MadeReports

__all__ = ["Client", "assess", "report"]


def __getattr__(name: str) -> Any:
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from kappadesk.python.client import Client

    return Client


def __dir__() -> list[str]:
    return __all__


def report(
    source: Any,
    *,
    judge: str | Sequence[str] | None = None,
    compare: Sequence[Any] | None = None,
    success: Any = None,
    batch: Any = None,
    seed: int | None = None,
    policy: Policy | Mapping[str, Any] | None = None,
    language: str | None = None,
    **reading: Any,
) -> MadeReport | MadeReports:
    """The report that `kappadesk assess` makes, on a path, a pandas or Polars frame, or a list or dict of those.

    It shows itself in a notebook, and has `exit_code`, `judges`, `table(name)`, `to_dict()` and `render(format)`. With
    several criteria and no `criterion`, it has a report for each in `criteria`. `language` is "en" or "zh"; by default
    it is the environment's.

    `reading` says what the columns do not: `criterion`, `criteria`, `scale`, `ordinal`, `id_column`, `human_column`,
    `judge_column`, `columns`, `roles`, `kind`, `judge_raters`, `spellings`, `cut`, `cut_labels`, `by_line`, `make_ids`
    and the command's other options. Bad input raises ValueError, with a `code` and the arguments that settle it.
    """
    from kappadesk.domain.messages import speaking
    from kappadesk.python import reporting

    with speaking(language):
        return reporting.report(source, judge, compare, success, batch, seed, policy, reading)


def assess(
    human: Iterable[Any],
    judge: Iterable[Any],
    seed: int = 0,
    *,
    scale: Sequence[Any] | None = None,
    ordinal: bool | None = None,
    policy: Policy | None = None,
) -> Result:
    """The gate's verdict on a judge, from two sequences with one label for each case.

    The result has `verdict`, `reasons`, `labels_needed` and the agreement's fields (`kappa`, `ci95`, `matrix`, …).
    Two pandas Series are paired by index; anything else by position. None, NaN and placeholders such as "NA" are no
    label, and "unknown" is "can't tell". Without `scale` the scale is the human labels. Without `ordinal`, four or more
    numbers in steps are grades, weighted by their values. Raises ValueError, with a `code`, for labels that cannot be
    paired or read, and for labels whose meaning is unclear: its message names the argument that settles it.
    """
    # Imported here so that `import kappadesk` does not load numpy.
    from kappadesk.analysis.sequences import assess_sequences

    return assess_sequences(human, judge, seed, scale, ordinal, policy)
