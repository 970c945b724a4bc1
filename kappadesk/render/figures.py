"""How verdicts and agreements are shown."""

from collections.abc import Callable
from functools import partial

from kappadesk.analysis.assessment import Assessment
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import bracketed, decimal, figure
from kappadesk.stats.results import Agreement

TONES = {"trustworthy": "good", "recalibrate": "bad", "gated": "wait"}


def no_information() -> str:
    """What stands in place of a κ that is 1 only by convention."""
    return _("no information")


def verdict(code: str) -> str:
    """Alone, "gated" would read as blocked. Where the judge's reasons are at hand, `verdict_of` says more."""
    return _("gated (more evidence needed)") if code == "gated" else verdict_word(code)


def verdict_word(code: str) -> str:
    """Only for where the reason stands beside it."""
    return {"trustworthy": _("trustworthy"), "recalibrate": _("recalibrate"), "gated": _("gated")}[code]


def verdict_of(judge: Assessment) -> str:
    if judge.verdict == "gated":
        return _("gated ({why})").format(why=judge.reasons[0].in_brief)
    return verdict(judge.verdict)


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
