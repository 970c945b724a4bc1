"""A criterion's judges, each with its verdict and what it costs, and the cheapest that passes."""

import math
from dataclasses import dataclass
from functools import partial

from calibration import costs, versions
from calibration.models import Version
from calibration.models.judges import LATEST_FIRST
from kappadesk.analysis.assessment import Assessment
from labeling.models import Criterion
from reports.loading import cache
from reports.loading.studies import load_study
from reports.verdicts.reporting import verdicts_on


@dataclass
class Entry:
    # The judge's version in force or, if it has none, its latest.
    version: Version
    latest: Version
    verdict: Assessment | None
    measured: costs.Measured
    cheapest: bool = False

    @property
    def passes(self) -> bool:
        return self.verdict is not None and self.verdict.verdict == "trustworthy"

    @property
    def fails(self) -> bool:
        return self.verdict is not None and self.verdict.verdict == "recalibrate"

    @property
    def cost(self) -> float:
        """For 1,000 cases; infinite where it is not known."""
        return math.inf if self.measured.per_thousand is None else self.measured.per_thousand


def entries(criterion: Criterion) -> list[Entry]:
    """The judges that are not retired: the trustworthy first, and then from the cheapest up."""
    stored = Version.objects.filter(judge__criterion=criterion, judge__retired=None).select_related("judge")
    by_judge: dict[str, list[Version]] = {}
    for version in stored.order_by("judge__name", *LATEST_FIRST):
        version.judge.project, version.judge.criterion = criterion.project, criterion
        by_judge.setdefault(version.judge.name, []).append(version)
    if not by_judge:
        return []
    loaded = load_study(criterion)
    verdicts = verdicts_on(loaded) if loaded.versions else {}
    # The study knows how many cases those in force have labelled, which spares counting a large pool's labels.
    counts = {version.pk: verdicts[name].labelled for name, version in loaded.versions.items()}
    uncounted = stored.filter(pk__in=[own[0].pk for own in by_judge.values() if own[0].pk not in counts])
    counts |= dict(versions.counted(uncounted).values_list("pk", "labelled"))
    for version in (each for own in by_judge.values() for each in own if each.pk in counts):
        vars(version)["labelled"] = counts[version.pk]
    # Drafts have a study of their own, since judges in one study count against each other.
    if drafts := [own[0] for name, own in by_judge.items() if name not in verdicts and vars(own[0])["labelled"]]:
        verdicts = verdicts | verdicts_on(load_study(criterion, versions=drafts), "drafts")
    found = []
    for name, own in by_judge.items():
        version = next((each for each in own if each == loaded.versions.get(name)), own[0])
        labelled = vars(version)["labelled"]
        measured = cache.kept(
            loaded.pool.revision, ("measured", version.pk), partial(costs.measured, version), labelled
        )
        found.append(Entry(version, own[0], verdicts.get(name), measured))
    found.sort(key=lambda entry: (not entry.passes, entry.cost, entry.fails, entry.measured.seconds or 0))
    found[0].cheapest = found[0].passes and found[0].cost < math.inf
    return found
