"""How verdicts and agreements are shown."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.verdict_wording import in_brief
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import bracketed, decimal, figure
from kappadesk.stats.results import Agreement

TONES = {"trustworthy": "good", "recalibrate": "bad", "gated": "wait"}


def no_information() -> str:
    """What stands in place of a κ that is 1 only by convention."""
    return _("no information")


def verdict_word(code: str) -> str:
    """Only for where the reason stands beside it."""
    return {"trustworthy": _("trustworthy"), "recalibrate": _("recalibrate"), "gated": _("gated")}[code]


class Judged(Protocol):
    """A verdict, today's or a stored one, with its deciding reason's `missing`."""

    @property
    def verdict(self) -> str | None: ...
    @property
    def missing(self) -> str: ...


def verdict_of(judged: Judged) -> str:
    """Alone, "gated" would read as blocked, so it comes with what is missing."""
    if judged.verdict == "gated" and judged.missing:
        return _("gated ({why})").format(why=in_brief(judged.missing))
    return verdict_word(judged.verdict) if judged.verdict else ""


def rounding(judge: Assessment) -> Callable[[float], str]:
    """As its verdict rounds κ: one that misses the policy never looks equal to it."""
    least = next((check.threshold for check in judge.checks if check.code == "kappa_low"), None)
    return partial(figure, threshold=least)


def kappa_of(judge: Assessment) -> str:
    """A judge's κ with people."""
    assert judge.human is not None
    return kappa(judge.human, rounding(judge))


def kappa(agreement: Agreement, write: Callable[[float], str] = decimal) -> str:
    """κ as a table or a caption always gives it: with its interval, and its two or more cases."""
    if agreement.degenerate:
        return _("κ: no information, {n:,} cases").format(n=agreement.n)
    written = f"{write(agreement.kappa)} {bracketed(agreement.ci95, write)}"
    return _("κ {figure}, {n:,} cases").format(figure=written, n=agreement.n)
