"""How far labelling has come: the count that a verdict goes by, against what one is likely to take."""

from collections import Counter
from dataclasses import dataclass
from statistics import mean, median

from django.db.models import Sum

from calibration.models import JudgeLabel, Version
from calibration.states import in_force
from kappadesk.analysis.assessment import Assessment, SpotCheck
from kappadesk.analysis.budget import ENOUGH_FOR_A_MIX, Budget, budget, rounded
from kappadesk.analysis.count import Count, count
from kappadesk.render.sections.verdicts import ranked
from labeling import queue
from labeling.many_rows import keys
from labeling.models import Criterion, Project
from reports.loading.studies import Loaded
from reports.verdicts.reporting import verdicts_on

# The team's pace is that of its latest labels, once there are enough. Until then it is guessed from the cases' length.
_LATEST, _ENOUGH_TO_TIME, _CASES_TO_MEASURE = 200, 10, 20
# About 200 English words or 360 Chinese characters a minute.
_BYTES_A_SECOND, _SECONDS_A_QUESTION = 18, 3
_CASES_FOR_A_MIX = 1000
# A count after every label would tell how a colleague had answered that case.
_RECOUNT_AFTER = 10


@dataclass(frozen=True)
class Progress:
    criterion: Criterion
    count: Count
    budget: Budget
    # That of the judge that was signed off or is nearest to passing, for those who may know it.
    verdict: Assessment | None
    # For the others: how many spot checks of some batch the queue has yet to serve. That follows from no answer.
    checks_owed: int = 0

    @property
    def wants_labels(self) -> bool:
        if self.verdict is None or self.verdict.labels_advised:
            return True
        return self.verdict.verdict == "gated" and self.verdict.reasons[0].step in ("label", "add_cases")

    @property
    def past_budget(self) -> bool:
        """Whether the labels that the report asks for would take the count past the budget's upper end."""
        more = (self.verdict and self.verdict.labels_advised) or 1
        return self.count.counted + rounded(more) > self.budget.high

    @property
    def spot_check(self) -> SpotCheck | None:
        """The one that people are to label, where the verdict itself wants no more."""
        check = self.verdict.spot_check if self.verdict and not self.wants_labels else None
        return check if check and check.to_label else None

    @property
    def recount_after(self) -> int:
        """Further cases. It is fewer than usual where those are all that the report asks for."""
        asked = self.spot_check.to_label if self.spot_check else self.verdict and self.verdict.labels_advised
        short = asked or self.checks_owed or self.criterion.policy.min_labels - self.count.counted
        return short if 0 < short < _RECOUNT_AFTER else _RECOUNT_AFTER


def of(loaded: Loaded) -> Progress:
    best = next(iter(ranked(verdicts_on(loaded).values(), loaded.relied_on)), None)
    criterion, found = loaded.criterion, count(loaded.study, best)
    if loaded.project.routes and (routed := criterion.cases_with().filter(routed=True).count()):
        found.left_out["routed"] = routed
    return Progress(criterion, found, _budget(criterion), best)


def for_annotators(criterion: Criterion) -> Progress:
    """All the cases that are labelled: were it those that count, a fall would tell of a disagreement."""
    project = criterion.project
    each = (min(count, queue.owed(project, batch)) for batch, count in queue.advanced(project).items() if batch)
    owed = next(filter(None, each), 0)
    return Progress(criterion, Count(criterion.labelled, {}), _budget(criterion), None, owed)


def _budget(criterion: Criterion) -> Budget:
    """It reads a sample of the judges' labels, and so is as quick in a large project as in a small one."""
    versions = list(in_force(criterion).values_list("pk", flat=True))
    labels = JudgeLabel.objects.filter(version__in=versions, trial=0).values_list("value", flat=True)
    drawn = criterion.project.cases.order_by("key").values_list("pk", flat=True)[:_CASES_FOR_A_MIX]
    given = Counter(labels.filter(case__in=keys(list(drawn))))
    if given.total() < ENOUGH_FOR_A_MIX:
        # The judges have labelled a small share of the cases, so any of their labels will do.
        given = Counter(labels[:_CASES_FOR_A_MIX])
    judged = Version.objects.filter(judge__criterion=criterion, in_force_since__isnull=False)
    return budget(criterion.scale, criterion.policy, given, judged.aggregate(all=Sum("tried", default=1))["all"])


def furthest_behind(each: list[Progress]) -> Progress:
    """A spot check comes first, as it does in the queue."""
    return min(
        each,
        key=lambda one: (
            not one.spot_check,
            not one.wants_labels,
            one.count.counted / one.budget.high,
            -one.budget.low,
        ),
    )


def minutes(project: Project, overlap: queue.Overlap, *cases: int) -> list[int]:
    """Of work in all for so many cases, second opinions included."""
    each = (1 + overlap.percent / 100 * (overlap.size - 1)) * _seconds_a_case(project) / 60
    return [rounded(number * each) for number in cases]


def _seconds_a_case(project: Project) -> float:
    latest = project.human_labels.order_by("-pk").values_list("seconds", flat=True)[:_LATEST]
    if len(timed := [seconds for seconds in latest if seconds]) >= _ENOUGH_TO_TIME:
        return median(timed)
    lengths = [
        sum(len(str(value).encode()) for value in case.shown(project.fields).values())
        for case in project.cases[:_CASES_TO_MEASURE]
    ]
    return mean(lengths or [0]) / _BYTES_A_SECOND + _SECONDS_A_QUESTION * len(project.asked)
