from django import template
from django.utils.translation import gettext as _

from kappadesk.analysis.probes import Probe
from kappadesk.analysis.verdict_wording import answered_only
from kappadesk.audit import decision_wording
from kappadesk.domain import wording
from kappadesk.render import figures
from kappadesk.render.sections import gate
from kappadesk.study.batch_titles import batch_title

register = template.Library()
register.filter("kappa", figures.kappa_of)
register.filter("reasons", gate.reasons)
register.filter("batch_title", batch_title)
register.filter("figure", wording.figure)
register.filter("decimal", wording.decimal)
register.filter("bracketed", wording.bracketed)
register.filter("percent", wording.fine_percent)
register.filter("answered_only", answered_only)
register.filter("verdict_of", figures.verdict_of)
register.filter("decision", decision_wording.title)
register.filter("requirement", decision_wording.requirement)
register.filter("signed_by", decision_wording.signed_by)
register.filter("signers_note", decision_wording.note)
register.filter("earlier_report", decision_wording.earlier)


@register.filter
def tone(result: str) -> str:
    """The class that colours a verdict, or a recheck's outcome."""
    return {**figures.TONES, "steady": "good", "drifted": "bad"}.get(result, "wait")


@register.filter
def probe_figure(probe: Probe) -> str:
    if probe.kind == "stability":
        return f"{wording.fine_percent(probe.value)} {wording.bracketed(probe.ci95, wording.fine_percent)}"
    interval = wording.bracketed(probe.ci95, wording.points)
    return _("{difference} points {interval}").format(difference=wording.points(probe.value), interval=interval)
