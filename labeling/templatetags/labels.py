from collections.abc import Iterable

from django import template
from django.utils.translation import gettext as _

from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import log_wording
from labeling.models import HumanLabel
from labeling.models.cases import STATUS_NAMES

register = template.Library()
register.filter("log_actor", log_wording.actor)
register.filter("log_action", log_wording.action)
register.filter("log_case", log_wording.case_key)
register.filter("log_report", log_wording.report_number)
register.filter("log_detail", log_wording.detail)


@register.filter
def spoken(value: str) -> str:
    """A person's label as the pages say it."""
    return _("can’t tell") if value == UNKNOWN else _("does not apply") if value == NOT_APPLICABLE else value


@register.filter
def all_spoken(labels: Iterable[HumanLabel]) -> str:
    return _(", ").join(spoken(label.value) for label in labels)


@register.filter
def status_name(status: int) -> str:
    return str(STATUS_NAMES[status])
