"""A criterion's trends and comparisons, as the page, the command and the API ask for them. None of it is logged or
spends a case: no figure is of fewer than a handful of cases."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.contrast import Contrast, chosen_label, contrast
from kappadesk.analysis.success import leading_label
from kappadesk.analysis.trend import Facets, Trend, trend
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.render.sections.verdicts import ranked
from labeling.models import Criterion
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import Loaded, load_study
from reports.monitoring.facets import load_facets
from reports.verdicts.reporting import verdicts_on


@dataclass(frozen=True)
class Followed:
    """One judge over a project's cases, read at one moment."""

    loaded: Loaded
    facets: Facets
    assessed: Assessment

    def trend(self, by: str | None = None, value: str | None = None) -> Trend:
        loaded = self.loaded
        return cache.kept(
            loaded.pool.revision,
            ("trend", loaded.criterion.pk),
            lambda: trend(loaded.study, self.facets, self.assessed, by, value),
            (fingerprint(loaded.study), loaded.criterion.policy, self.assessed.name, by, value),
        )

    def label(self, named: str | None) -> str:
        """The label whose share is followed. Raises Refusal for one that is off the scale."""
        criterion = self.loaded.criterion
        return chosen_label(criterion.scale, named or leading_label(criterion.scale, criterion.policy))

    def contrast(self, tag: str, a: str, b: str, label: str | None = None) -> Contrast:
        judge = self.loaded.study.judge(self.assessed.name)
        assert judge is not None
        return contrast(self.loaded.study, self.facets, judge, tag, a, b, label)


def follow(criterion: Criterion, judge: str | None = None) -> Followed:
    """The judge of this name, or else the one that was signed off or is nearest to trustworthy. Raises Refusal."""
    with cache.reading(criterion.project_id):
        loaded = load_study(criterion)
        facets = load_facets(loaded.project, loaded.pool)
    verdicts = verdicts_on(loaded)
    if not verdicts:
        raise Refusal("no_judge", _("No judge has labelled these cases yet. Run a judge, or import its labels."))
    if judge is not None and judge not in verdicts:
        sentence = _("No judge called “{judge}” has a verdict. The judges are {judges}.")
        raise Refusal("no_such_judge", sentence, judge=judge, judges=quoted(list(verdicts)))
    return Followed(
        loaded, facets, ranked(verdicts.values(), loaded.relied_on)[0] if judge is None else verdicts[judge]
    )


def trend_on(criterion: Criterion, judge: str | None = None, by: str | None = None, value: str | None = None) -> Trend:
    return follow(criterion, judge).trend(by, value)


def contrast_on(
    criterion: Criterion, tag: str, a: str, b: str, judge: str | None = None, label: str | None = None
) -> Contrast:
    return follow(criterion, judge).contrast(tag, a, b, label)
