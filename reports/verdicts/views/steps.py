"""What a project shows until it has a verdict: the three steps to one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from calibration import runs
from calibration.models import Run, State
from calibration.states import in_force
from labeling.models import Member
from reports.verdicts import next_steps
from reports.verdicts.links import titled


def page(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    running = Run.objects.filter(version__judge__project=project, state=State.RUNNING).select_related("version")
    run_of = {run.version.judge_id: run for run in running}
    labelled = {version.judge_id for criterion in project.asked for version in in_force(criterion)}
    judges = project.judges.filter(criterion__in=project.asked, retired=None).select_related("criterion__project")
    has_judge = all(in_force(criterion).exists() for criterion in project.asked)
    context = {
        "criterion": project.neediest,
        "step": next_steps.of(member).next.step,
        "has_labels": all(map(next_steps.has_labels, project.asked)),
        "has_judge": has_judge,
        "judges": [
            {
                "title": titled(judge.criterion, judge.name),
                "url": judge.url,
                "run": run_of.get(judge.pk),
                "has_labels": judge.pk in labelled,
                "obstacle": "" if judge.pk in labelled else runs.obstacle(judge.latest),
            }
            for judge in judges.order_by("name", "criterion")
            # Once the step is done, a judge that is idle is nothing to act on.
            if member.reviews and (not has_judge or judge.pk in labelled or judge.pk in run_of)
        ],
    }
    return render(request, "reports/verdicts/steps.html", context)
