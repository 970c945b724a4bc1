"""The report's links into a project's pages."""

from typing import Any

from django.urls import reverse

from kappadesk.render.links import Links
from labeling.models import Criterion
from reports.loading.studies import Loaded


def links_in(criterion: Criterion, **details: Any) -> Links:
    """`details` are the other fields of Links."""
    return Links(lambda name, *arguments: reverse(name, args=[criterion.project.slug, *arguments]), **details)


def links_for(loaded: Loaded, **details: Any) -> Links:
    """The links of a report on the project as it stands today, which can name each judge's next step."""
    return links_in(
        loaded.criterion,
        judge_pks={name: version.judge_id for name, version in loaded.versions.items()},
        signed={name: own.signed.report.number for name, own in loaded.standings.items() if own.signed},
        **details,
    )
