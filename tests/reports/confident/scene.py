"""A judge that is right where it is sure, and wrong on most other cases."""

from calibration.replies import Reading
from labeling import labels, queue
from labeling.models import Member, Project
from reports.confident import choosing, in_force
from reports.confident.final_labels import final_labels
from reports.signoff import signing
from reports.verdicts.reporting import report_on
from tests import build
from tests.reports import scene


def is_sure(name):
    return int(name[1:]) % 10 < 6


def truth(name):
    return scene.truth_of(int(name[1:]))


def reading(name):
    right = is_sure(name) or int(name[1:]) % 40 < 10
    return Reading(truth(name) if right else scene.other(truth(name)), confidence=0.9 if is_sure(name) else 0.5)


def project(cases=200, labelled=110):
    """People's labels come from a file, so the seeded order has yet to begin."""
    made = scene.uploaded_project(cases, labelled)
    build.run(build.askable(made, "judge"), reading)
    return fresh(made)


def fresh(project):
    return Project.objects.get(pk=project.pk)


def sign_and_use(project, judge=None):
    criterion = fresh(project).asked[0]
    report = choosing.freeze(criterion, "admin", judge)
    signing.sign(report, build.member(project, "reviewer"))
    in_force.put(project, "admin", report.number, criterion)
    return report


def work(project, count, say=truth, person="ann"):
    """Label as the desk serves. Gives the cases' names."""
    pk, served = build.member(project, person).pk, []
    for _ in range(count):
        member = Member.objects.get(pk=pk)
        if (case := queue.claim(member).case) is None:
            break
        served.append(case.name)
        answers = {one.number: labels.Answer(say(case.name)) for one in queue.questions(member, case)}
        # As a steady feed of imports would.
        queue.rewind(member.project)
        labels.record_all(member, case.key, answers)
    return served


def figures(project, criterion=0):
    return report_on(fresh(project).asked[criterion]).report.to_dict()


def counts(project):
    return {state: count for state, count in final_labels(fresh(project).asked[0]).counts.items() if count}


def add_batch(project, name, numbers, answer=reading):
    build.add_cases(fresh(project), [{"name": f"c{n:04}", "text": f"Case {n:04}", "batch": name} for n in numbers])
    build.run(fresh(project).judges.get(name="judge").latest, answer)
    in_force.route(project)
