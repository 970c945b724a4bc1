"""The project page: the path from cases to a verdict, with the next step marked."""

from operator import attrgetter
from typing import Any, NamedTuple, get_args

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from calibration import runs
from calibration.models import Run, State, Version
from kappadesk.analysis.assessment import Assessment
from kappadesk.render.next_step import Action, Stage, next_step
from kappadesk.render.sections.verdicts import ranked
from labeling import access, adjudication, queue
from labeling.models import Criterion, Member, Project, Role
from reports.confident.final_labels import of_those_in_force
from reports.loading.studies import Loaded, load_studies
from reports.monitoring import warnings
from reports.sampling import guidance
from reports.verdicts.links import links_for, titled
from reports.verdicts.reporting import verdicts_on

_SHORT_OF_LABELS = ("too_few_labels", "one_class", "interval_wide", "recall_unproven")


class _Path(NamedTuple):
    """How far one criterion has come."""

    loaded: Loaded
    # The best first. One judge that can be trusted is enough, so the path follows the one that is nearest to it.
    verdicts: list[Assessment]
    action: Action | None
    stage: Stage

    @property
    def to_go(self) -> tuple[int, int]:
        """Least for the criterion that is furthest behind."""
        criterion = self.loaded.criterion
        needed = self.verdicts[0].labels_needed if self.verdicts else criterion.policy.min_labels - criterion.labelled
        return get_args(Stage).index(self.stage), -(needed or 0)


@access.requires(Role.AUDITOR, Role.ANNOTATOR)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if not member.reviews:
        return redirect("report" if member.audits else "label", project.slug)
    studies = load_studies(project)
    paths = list(map(_path, studies))
    loaded, best_first, action, stage = min(paths, key=attrgetter("to_go"))
    criterion = loaded.criterion
    # Guided sampling shortens the way to a verdict, and does nothing for spot checks.
    uncertified = not best_first or any(reason.code in _SHORT_OF_LABELS for reason in best_first[0].reasons)
    context = {
        "criterion": criterion,
        "several": len(paths) > 1,
        "next": stage,
        "action": action,
        "spot_check": best_first[0].spot_check if best_first and stage in ("labels", "judges") else None,
        "labels_needed": best_first[0].labels_needed if best_first and stage == "labels" else None,
        "offer": guidance.offer(studies) if stage == "labels" and uncertified else None,
        "warnings": [each for path in paths for each in warnings.on(path.loaded, path.verdicts, member)],
        "asked_for": sum(queue.advanced(project).values()) if stage != "labels" else 0,
        "alarm": warnings.standing_alarm(best_first[0]) if best_first else None,
        "goal": criterion.policy.min_labels,
        "unresolved": [
            (each.criterion, count)
            for each in studies
            if (count := int(np.isin(each.study.humans.status, adjudication.UNRESOLVED).sum()))
        ],
        "judges": _judges(project, paths),
        "verdicts": best_first,
        "paths": paths,
        "finals": of_those_in_force(project),
        "signed": [
            (titled(path.loaded.criterion, judge.name), signed)
            for path in paths
            for judge in path.verdicts
            if (signed := path.loaded.standings[judge.name].signed) and not judge.reasons
        ],
    }
    return render(request, "reports/verdicts/overview.html", context)


def _path(loaded: Loaded) -> _Path:
    best_first = ranked(verdicts_on(loaded).values())
    action = next_step(best_first[0], links_for(loaded)) if best_first else None
    return _Path(loaded, best_first, action, action.stage if action else _stage_before_verdicts(loaded.criterion))


def _stage_before_verdicts(criterion: Criterion) -> Stage:
    if not (size := criterion.project.size):
        return "cases"
    return "labels" if criterion.labelled < min(criterion.policy.min_labels, size) else "judges"


def _judges(project: Project, paths: list[_Path]) -> list[dict[str, Any]]:
    """Each criterion's judges, those with a verdict first."""
    versions = Version.objects.filter(judge__project=project, judge__retired=None).select_related("judge__project")
    latest = {version.judge_id: version for version in versions.order_by("number")}
    running = Run.objects.filter(version__judge__project=project, state=State.RUNNING).select_related("version")
    progress = {run.version.judge_id: run for run in running}
    rows = []
    for path in paths:
        criterion, labelled = path.loaded.criterion, {judge.name: judge.labelled for judge in path.verdicts}
        own = {each.judge.name: each for each in latest.values() if each.judge.criterion_id == criterion.pk}
        rows += [
            {
                "title": titled(criterion, name),
                "version": own[name],
                "run": progress.get(own[name].judge_id),
                "labelled": labelled.get(name, 0),
                "obstacle": "" if name in labelled else runs.obstacle(own[name]),
            }
            for name in sorted(own, key=lambda name: (name not in labelled, name))
        ]
    return rows
