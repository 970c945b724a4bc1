"""Later batches in a project: from the import through the queue to the alarm, the signature and back."""

import pytest
from django.urls import reverse

from kappadesk.audit import verification
from kappadesk.domain.refusal import Refusal
from labeling import labels, queue
from reports.sampling import guidance, spot_checks
from reports.signoff.today import today
from reports.tuning import holdout
from tests import build
from tests.reports import scene

pytestmark = pytest.mark.django_db


def arrive(project, numbers, judge=scene.truth_of):
    """Cases with the labels of the imported judge."""
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in numbers])
    build.judge(project, "judge", {f"c{n:04}": judge(n) for n in numbers}, version=1)


def label_next(project, count, truth=scene.truth_of):
    member, numbers = build.member(project, "ann"), []
    for _ in range(count):
        member.project.refresh_from_db()
        case = queue.claim(member).case
        numbers.append(int(case.name[1:]))
        labels.record(member, case.key, truth(numbers[-1]))
    return numbers


@pytest.fixture
def project():
    """A judge that is certified on 60 of 1,000 cases."""
    made = build.project()
    arrive(made, range(1000))
    label_next(made, 60)
    return made


def test_from_a_signed_judge_through_a_broken_batch_and_back(project):
    report = scene.signed(project)
    arrive(project, range(1000, 1040), judge=lambda n: scene.other(scene.truth_of(n)))
    found = scene.result(project)
    assert (found.verdict, found.unchecked, found.spot_check.count) == ("trustworthy", 40, 20)
    assert today(report).claims[0].lapse is None

    assert min(label_next(project, 20)) >= 1000
    assert scene.codes(project)[0] == "alarm"
    stale = today(report).claims[0].lapse
    assert stale.cause == "alarm"
    assert project.batches.get().name in stale.text

    arrive(project, range(2000, 3500))
    for _ in range(12):
        if scene.codes(project) == ["stale"]:
            break
        spot_checks.tend()
        assert min(label_next(project, 20)) >= 1000
    assert scene.codes(project) == ["stale"]
    again = scene.signed(project)
    assert (scene.result(project).verdict, today(again).claims[0].lapse) == ("trustworthy", None)
    assert today(report).claims[0].lapse.cause == "alarm"
    assert not any(step.mismatches for step in verification.verify(scene.document(again)))


def test_a_cell_lists_the_cases_that_it_counts_and_a_batch_its_disagreements(project):
    arrive(project, range(1000, 1020), judge=lambda n: "pass" if n == 1001 else scene.truth_of(n))
    label_next(project, 20)
    holdout.open_holdout(project, "reviewer")
    client, page = build.client(build.member(project, "reviewer")), reverse("report_cases", args=[project.slug])
    cell = client.get(page, {"judge": "judge", "against": "human", "row": "pass", "column": "pass"})
    assert cell.context["total"] == scene.result(project).human.matrix[0][0]
    batch = client.get(page, {"list": "batch", "judge": "judge", "batch": project.batches.get().name})
    assert batch.context["total"] == 1


def test_a_batch_that_people_labelled_before_the_judge_asks_for_a_run(project):
    build.add_cases(project, [{"name": f"c{n}", "text": f"Case {n}"} for n in range(1000, 1050)])
    label_next(project, 19)
    found = scene.result(project)
    assert (found.verdict, found.spot_check.step, found.spot_check.count) == ("trustworthy", "run_judge", 50)
    assert "also lacks 1 label from people" in found.spot_check.text


@pytest.mark.once
def test_the_desk_counts_a_spot_check_to_its_end(project):
    def desk(name):
        return build.client(build.member(project, name)).get(f"{project.url}count/").text

    arrive(project, range(1000, 1050))
    label_next(project, 7)
    assert '<b id="progress">7</b> of 20' in desk("reviewer") and "Next step" not in desk("reviewer")
    assert "still need their spot checks" in desk("ann") and project.batches.get().name not in desk("ann")
    label_next(project, 13)
    assert "That is enough for a verdict" in desk("reviewer") and "still need" not in desk("ann")


def test_cases_added_to_a_guided_project_leave_the_labels_needed_as_they_were():
    def truth(n):
        return "fail" if n % 10 == 0 else "pass"

    def judge(n):
        return scene.other(truth(n)) if n % 47 == 0 else truth(n)

    project = build.project()
    arrive(project, range(800), judge)
    guidance.turn_on(project, "admin")
    label_next(project, 60, truth)
    before = scene.result(project)
    arrive(project, range(1000, 3000), judge)
    guidance.tend()
    after = scene.result(project)
    assert (before.verdict, before.labels_needed) == (after.verdict, after.labels_needed)
    assert before.verdict == "gated"
    assert min(label_next(project, 20, truth)) >= 1000
    checked = scene.result(project)
    assert (checked.unchecked, checked.reasons[0].step) == (0, "label")
    assert checked.labels_needed < 400


def test_asking_for_labels_in_a_batch_serves_them_first(project):
    arrive(project, range(1000, 1100))
    spot_checks.ask_for(project, "reviewer", {project.batches.get().name: 45})
    arrive(project, range(1100, 1110))
    assert min(label_next(project, 45)) >= 1000
    with pytest.raises(Refusal) as refused:
        spot_checks.ask_for(project, "reviewer", {"never": 1})
    assert refused.value.code == "no_such_batch"
