from typing import Any

from django import template

from labeling.models import Criterion
from reports.loading.studies import load_study
from reports.verdicts import progress
from reports.verdicts.views import count

register = template.Library()


@register.inclusion_tag("reports/verdicts/count.html")
def count_of(criterion: Criterion) -> dict[str, Any]:
    """For those who may read verdicts."""
    return count.context(progress.of(load_study(criterion)))
