"""How far labelling has come: the count that a verdict goes by, against what one is likely to take."""

from dataclasses import dataclass
from statistics import mean, median

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.budget import Budget, budget, rounded
from kappadesk.analysis.count import Count, count
from kappadesk.render.sections.verdicts import ranked
from labeling import queue
from labeling.models import Criterion, Project
from reports.loading.studies import Loaded
from reports.verdicts.reporting import verdicts_on

# The team's pace is that of its latest labels, once there are enough. Until then it is guessed from the cases' length.
_LATEST, _ENOUGH_TO_TIME, _CASES_TO_MEASURE = 200, 10, 20
# About 200 English words or 360 Chinese characters a minute.
_BYTES_A_SECOND, _SECONDS_A_QUESTION = 18, 3
# A judge that has labelled this share of the cases so far has most likely labelled the next one.
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Progress:
    criterion: Criterion
    count: Count
    budget: Budget
    # That of the judge nearest to passing, for those who may know it.
    verdict: Assessment | None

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
    def recount_at(self) -> int:
        """The criterion's `labelled` at which there is news: a spot check is done, or the policy's fewest are in."""
        if self.verdict and (check := self.verdict.spot_check) and check.step == "label":
            return self.criterion.labelled + check.count
        return self.criterion.policy.min_labels

    @property
    def spot_check_countdown(self) -> list[str]:
        """What the desk says of a spot check now, and after each further label."""
        check = self.verdict.spot_check if self.verdict else None
        return list(map(check.text_after, range(check.count))) if check and check.step == "label" else []

    @property
    def grows_with_each_label(self) -> bool:
        """It does not where labels go to other batches, or to cases that the judge has not labelled."""
        judge, (counted, left_out) = self.verdict, self.count
        if judge is None:
            return True
        reached = counted + left_out.get("no_judge_label", 0)
        judged = counted / reached if reached else judge.labelled / max(1, self.criterion.project.size)
        return judged >= _NEARLY_ALL and not (judge.spot_check or "other_batches" in left_out)


def of(loaded: Loaded) -> Progress:
    best = next(iter(ranked(verdicts_on(loaded).values())), None)
    criterion, found = loaded.criterion, count(loaded.study, best)
    if loaded.project.routes and (routed := criterion.cases_with().filter(routed=True).count()):
        found.left_out["routed"] = routed
    return Progress(criterion, found, budget(loaded.study, criterion.policy), best)


def for_annotators(loaded: Loaded) -> Progress:
    """It goes by no judge's answers, counts ties and lists nothing as left out.

    A count that fell would tell of a disagreement, and a cause's figure that moved, of what a colleague had said.
    """
    counted, left_out = count(loaded.study)
    found = Count(counted + left_out.get("tie", 0), {})
    return Progress(loaded.criterion, found, budget(loaded.study, loaded.criterion.policy), None)


def furthest_behind(each: list[Progress]) -> Progress:
    return min(each, key=lambda one: (not one.wants_labels, one.count.counted / one.budget.high, -one.budget.low))


def minutes(project: Project, *cases: int) -> list[int]:
    """Of work in all for so many cases, second opinions included."""
    overlap = queue.Overlap.of(project)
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
