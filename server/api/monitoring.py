"""Trends, comparisons of a tag's values, and how new cases are monitored."""

from typing import Annotated, Any

from django.http import HttpRequest
from django.utils.translation import gettext_noop as _
from ninja import Field, Query, Schema
from pydantic import FiniteFloat

from kappadesk.analysis.report import as_json
from labeling import criteria
from labeling.models import Role
from reports.monitoring import options, trends
from server.api.base import PROJECT, CriterionName, Sent, Text, allowed, operation


class Followed(Schema):
    criterion: CriterionName = ""
    judge: Annotated[str | None, Field(description=_("By default, the one that is nearest to trustworthy."))] = None


class TrendOf(Followed):
    by: Text | None = Field(None, description=_("A tag’s name. Each point is then one of its values, not a batch."))
    value: Text | None = Field(None, description=_("With `by`: this value’s cases, batch by batch."))


class ComparisonOf(Followed):
    tag: Text
    a: Text
    b: Text
    label: Text | None = Field(None, description=_("The label whose rate is compared, unless it is plain."))


class MonitoringChange(Sent):
    criterion: CriterionName = ""
    batch_days: int | None = Field(None, description=_("How long a batch stays open, for the whole project."))
    spot_checks: bool | None = Field(None, description=_("Whether a batch that stays unchecked gates the verdict."))
    restart: Text | None = Field(None, description=_("A judge whose alarm’s cause is gone. New cases then certify it."))
    reason: Text = Field("", description=_("Needed to restart, or to turn spot checks off while a batch is overdue."))
    monthly_caps: dict[Text, FiniteFloat | None] = Field(
        {}, description=_("In US dollars, for each judge that is to run on new cases by itself. Null stops one.")
    )


class Allowance(Schema):
    monthly_cap: float | None
    spent: float
    waits: str = Field(description=_("Why new cases are not being run, if they are not."))


class Monitoring(Schema):
    batch_days: int
    spot_checks: bool
    spot_check_days: int
    webhook: bool
    judges: dict[str, Allowance]


@operation(
    "GET",
    f"{PROJECT}/trend",
    dict[str, Any],
    _("Fetch a trend"),
    _("Each label’s corrected rate and the judge’s agreement, with intervals, in `points`. Role: reviewer."),
)
def read_trend(request: HttpRequest, slug: str, asked: Query[TrendOf]) -> Any:
    criterion = criteria.named(allowed(request, slug, Role.REVIEWER).project, asked.criterion)
    return as_json(trends.trend_on(criterion, asked.judge, asked.by, asked.value))


@operation(
    "GET",
    f"{PROJECT}/comparison",
    dict[str, Any],
    _("Compare two values of a tag"),
    _("The corrected rate of `b` less that of `a`. Their cases need not be paired. Role: reviewer."),
)
def read_comparison(request: HttpRequest, slug: str, asked: Query[ComparisonOf]) -> Any:
    criterion = criteria.named(allowed(request, slug, Role.REVIEWER).project, asked.criterion)
    return as_json(trends.contrast_on(criterion, asked.tag, asked.a, asked.b, asked.judge, asked.label))


@operation(
    "GET",
    f"{PROJECT}/monitoring",
    Monitoring,
    _("Read how new cases are monitored"),
    _("Batches, spot checks, and the judges that run by themselves. Role: reviewer."),
)
def read_monitoring(request: HttpRequest, slug: str, criterion: CriterionName = "") -> dict[str, Any]:
    return options.current(criteria.named(allowed(request, slug, Role.REVIEWER).project, criterion))


@operation(
    "PATCH",
    f"{PROJECT}/monitoring",
    Monitoring,
    _("Change how new cases are monitored"),
    _("What is not given stays as it is. Role: admin."),
)
def change_monitoring(request: HttpRequest, slug: str, body: MonitoringChange) -> dict[str, Any]:
    token = allowed(request, slug, Role.ADMIN)
    criterion = criteria.named(token.project, body.criterion)
    changes = body.model_dump(include={"batch_days", "spot_checks", "restart", "reason"})
    options.change(criterion, token.actor, caps=body.monthly_caps, **changes)
    criterion.project.refresh_from_db()
    return options.current(criterion)
