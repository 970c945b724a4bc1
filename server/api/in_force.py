"""Whether the verdict that gives final labels still holds."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext_noop as _
from ninja import Field, Schema

from labeling import criteria
from labeling.models import Role
from reports.confident.final_labels import final_labels
from server.api.base import PROJECT, CriterionName, allowed, operation


class VerdictInForce(Schema):
    holds: bool = Field(description=_("False also when nothing is in force."))
    judge: str | None = None
    report: int | None = Field(None, description=_("The frozen report’s number."))
    cut: float | None = Field(None, description=_("The least confidence in its part. Null for a whole judge."))
    cause: str | None = Field(None, description=_("Why it no longer holds, as a code."))
    why: str | None = None
    cases: dict[str, int] = Field(description=_("How many cases have each `final_state`."))


@operation(
    "GET",
    f"{PROJECT}/in-force",
    VerdictInForce,
    _("Ask whether the verdict in force holds"),
    _("It is the signed verdict by which a judge gives final labels. It shows no case. Role: reviewer."),
)
def read_in_force(request: HttpRequest, slug: str, criterion: CriterionName = "") -> dict[str, Any]:
    final = final_labels(criteria.named(allowed(request, slug, Role.REVIEWER).project, criterion))
    found: dict[str, Any] = {"holds": final.holds, "cases": final.counts}
    if standing := final.standing:
        verdict = standing.verdict
        found |= {"judge": verdict.version.judge.name, "report": verdict.report.number}
        found["cut"] = verdict.part and verdict.part.least
        if standing.lapse:
            found["cause"], found["why"] = standing.lapse
    return found
