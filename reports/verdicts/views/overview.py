"""The project page: the path from cases to a verdict, with the next step marked."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from calibration import runs
from calibration.models import Run, State, Version
from kappadesk.render.next_step import Stage, next_step
from kappadesk.render.sections.verdicts import ranked
from labeling import access, adjudication
from labeling.models import Member, Project, Role
from reports.loading.studies import load_study
from reports.sampling import guidance
from reports.verdicts.links import links_for
from reports.verdicts.reporting import verdicts_on

_SHORT_OF_LABELS = ("too_few_labels", "one_class", "interval_wide")


@access.requires(Role.ANNOTATOR)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if not member.reviews:
        return redirect("label", project.slug)
    loaded = load_study(project.criterion)
    verdicts = verdicts_on(loaded)
    versions = Version.objects.filter(judge__project=project).select_related("judge__project").order_by("number")
    latest = {version.judge.name: version for version in versions}
    running = Run.objects.filter(version__judge__project=project, state=State.RUNNING).select_related("version")
    progress = {run.version.judge_id: run for run in running}
    judges = [
        {
            "version": version,
            "run": progress.get(version.judge_id),
            "labelled": verdicts[name].labelled if name in verdicts else 0,
            "obstacle": "" if name in verdicts else runs.obstacle(version),
        }
        for name, version in sorted(latest.items(), key=lambda item: (item[0] not in verdicts, item[0]))
    ]
    links = links_for(loaded)
    best_first = ranked(verdicts.values())
    # One judge that can be trusted is enough, so the path follows the one that is nearest to it.
    action = next_step(best_first[0], links) if verdicts else None
    stage = action.stage if action else _stage_before_verdicts(project)
    # Guided sampling shortens the way to a verdict, and does nothing for spot checks.
    uncertified = not verdicts or any(reason.code in _SHORT_OF_LABELS for reason in best_first[0].reasons)
    context = {
        "next": stage,
        "action": action,
        "spot_check": best_first[0].spot_check if verdicts and stage in ("labels", "judges") else None,
        "labels_needed": best_first[0].labels_needed if verdicts and stage == "labels" else None,
        "offer": guidance.offer(project, loaded.study) if stage == "labels" and uncertified else None,
        "goal": project.criterion.policy.min_labels,
        "unresolved": project.criterion.cases_with(*adjudication.UNRESOLVED).count(),
        "judges": judges,
        "verdicts": best_first,
        "signed": [own.signed for name, own in loaded.standings.items() if own.signed and not verdicts[name].reasons],
    }
    return render(request, "reports/verdicts/overview.html", context)


def _stage_before_verdicts(project: Project) -> Stage:
    if not project.size:
        return "cases"
    return "labels" if project.labelled < min(project.criterion.policy.min_labels, project.size) else "judges"
