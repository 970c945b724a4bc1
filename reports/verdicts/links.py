"""The report's links into a project's pages."""

from typing import Any

from django.urls import reverse

from kappadesk.render.links import Links
from labeling import batches
from labeling.models import Criterion
from reports.loading.studies import Loaded


def links_in(criterion: Criterion, **details: Any) -> Links:
    """`details` are the other fields of Links."""
    slug, named = criterion.project.slug, criterion.name if criterion.query else ""
    return Links(lambda name, *arguments: reverse(name, args=[slug, *arguments]), criterion=named, **details)


def links_for(loaded: Loaded, **details: Any) -> Links:
    """The links of a report on the project as it stands today, which can name each judge's next step."""
    return links_in(
        loaded.criterion,
        judge_pks={name: version.judge_id for name, version in loaded.versions.items()},
        filling=held.name if (held := batches.filling(loaded.project)) else "",
        signed={name: own.signed.report.number for name, own in loaded.standings.items() if own.signed},
        **details,
    )


def titled(criterion: Criterion, title: str) -> str:
    """The title of a judge or a version, with its criterion's name where the project has several."""
    return f"{title} ({criterion.name})" if criterion.query else title
