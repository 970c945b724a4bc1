"""How far a project has come, and its one next step. The header, the first steps and the list of projects ask here."""

import hashlib
from operator import attrgetter
from typing import NamedTuple, get_args

from django.core.cache import cache
from django.db.models import Count, Max, Q, Sum
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from calibration.models import Run, State
from calibration.states import in_force
from kappadesk.analysis.certification import ALARM, OVERDUE
from kappadesk.render import figures
from kappadesk.render.next_step import Action, Stage, at_the_desk, follow_run, next_step, upload_labels
from kappadesk.render.sections.verdicts import ranked
from labeling import batches
from labeling.models import Criterion, Member, Project
from reports.loading.studies import load_study
from reports.models import FrozenVerdict
from reports.monitoring import deadlines
from reports.verdicts.links import links_for, links_in, open_to
from reports.verdicts.reporting import verdicts_on

_KEPT_SECONDS = 24 * 3600


class Path(NamedTuple):
    """One criterion's way to a signed verdict. It follows the judge that was signed off, or else the best."""

    criterion: str
    step: Action
    labels_needed: int
    judge: str = ""
    verdict: str = ""
    # The verdict as it is shown: one of "gated" says what is missing.
    verdict_words: str = ""
    # Whether the step keeps an earlier verdict true: new cases are to be checked, or an alarm stands.
    upkeep: bool = False

    @property
    def to_go(self) -> tuple[bool, bool, float, bool, int]:
        """Least for the criterion that comes first: one with no verdict, then upkeep, then the furthest behind."""
        stages = get_args(Stage)
        stage = stages.index("done") - 0.5 if self.step.held_up else stages.index(self.step.stage)
        return bool(self.verdict), not self.upkeep, stage, self.verdict != "recalibrate", -self.labels_needed


class NextSteps(NamedTuple):
    paths: list[Path]

    @property
    def next(self) -> Path:
        return min(self.paths, key=attrgetter("to_go"))

    @property
    def about(self) -> str:
        """The criterion that the next step is for. Empty where it serves them all."""
        return self.next.criterion if any(path.step != self.next.step for path in self.paths) else ""


def has_labels(criterion: Criterion) -> bool:
    """Whether people have labelled the fewest cases that a verdict takes, or all that there are."""
    size = criterion.project.size
    return size > 0 and criterion.labelled >= min(criterion.policy.min_labels, size)


def has_verdict(criterion: Criterion) -> bool:
    """Whether there is a verdict worth reading. It reads no labels, so it is quick at any size."""
    return has_labels(criterion) and in_force(criterion).exists()


def of(member: Member) -> NextSteps:
    """The step has no address where this member's role cannot take it.

    It is small and outlives the studies behind it, so that a list of many large projects reads each of them once.
    """
    project, reader = member.project, (member.role, member.rater, get_language())
    key = hashlib.sha256(repr((project.pk, reader, _state(project))).encode()).hexdigest()
    found: NextSteps | None = cache.get(key)
    if found is None:
        found = NextSteps([_path(criterion, member) for criterion in project.asked])
        cache.set(key, found, _KEPT_SECONDS)
    return found


def _state(project: Project) -> tuple[object, ...]:
    """It changes whenever a verdict or a step can: by a logged act, by a label, by a run, or by the clock."""
    return (
        project.events.aggregate(Count("pk"), Max("created")),
        project.human_labels.aggregate(Count("superseded"), Max("pk")),
        Run.objects.filter(version__judge__project=project).aggregate(
            Sum("labelled"), Max("ended"), running=Count("pk", filter=Q(state=State.RUNNING))
        ),
        FrozenVerdict.objects.filter(report__project=project, valid_until__lte=timezone.now()).count(),
        [deadlines.passed(criterion) for criterion in project.asked],
        batches.filling(project),
        (project.size, project.last_case),
    )


def _path(criterion: Criterion, member: Member) -> Path:
    if not in_force(criterion).exists():
        return Path(criterion.name, _first_step(criterion, member), criterion.policy.min_labels - criterion.labelled)
    loaded = load_study(criterion)
    best = ranked(verdicts_on(loaded).values(), loaded.relied_on)[0]
    step = next_step(best, open_to(member, links_for(loaded)))
    path = Path(criterion.name, step, best.labels_needed or 0)
    if not has_labels(criterion):
        return path
    checking = best.verdict == "trustworthy" and step.stage not in ("signing", "done")
    upkeep = checking or any(reason.code in (ALARM, OVERDUE) for reason in best.reasons)
    return path._replace(judge=best.name, verdict=best.verdict, verdict_words=figures.verdict_of(best), upkeep=upkeep)


def _first_step(criterion: Criterion, member: Member) -> Action:
    """The next step of a criterion that no judge has labelled yet."""
    links = open_to(member, links_in(criterion))
    if not criterion.project.size:
        return Action("cases", _("Upload cases"), links.to("upload"))
    if not has_labels(criterion):
        return at_the_desk(_("Label cases"), links)
    judges = criterion.judges.filter(retired=None)
    if run := Run.objects.filter(version__judge__in=judges, state=State.RUNNING).first():
        return follow_run(run.pk, links)
    if not (judge := judges.order_by("pk").last()):
        return Action("judges", _("Add a judge"), links.to("add_judge"))
    if (version := judge.latest).asked_elsewhere:
        return upload_labels(links)
    return Action("judges", _("Run the judge"), links.to("prepare_run", judge.pk, version.number))
