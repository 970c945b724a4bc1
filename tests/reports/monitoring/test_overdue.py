"""A batch that stays unchecked gates the verdict, once spot checks are on."""

import json

import pytest
from django.urls import reverse

from kappadesk import files
from kappadesk.analysis.build import build_report
from kappadesk.audit import verification
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from labeling import batches, projects, queue
from reports.monitoring import overdue
from reports.sampling import spot_checks
from reports.signoff import freezing
from reports.verdicts.reporting import report_on
from server.transfer import exporting
from tests import build
from tests.reports import scene
from tests.reports.monitoring.feed import arrive, certified, later
from tests.reports.sampling.test_spot_checks import label_next

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    made = certified()
    arrive(made, range(100, 130), batch="week 2")
    return made


def test_it_gates_only_when_turned_on_and_due_and_until_it_is_checked(project):
    criterion = project.asked[0]
    with later(days=15):
        assert scene.codes(project) == []
        assert "the batch “week 2”" in scene.result(project).headline
        assert report_on(criterion, batch="week 2").report.exit_code == 4
    overdue.set_spot_checks(criterion, True, "admin")
    with later(days=13):
        assert scene.codes(project) == []
    with later(days=15):
        assert scene.codes(project) == ["spot_checks_overdue"]
        page = build.client(build.member(project, "reviewer")).get(reverse("project", args=[project.slug]))
        assert "30 new cases, none checked: label 20" in page.text and "Check the new cases" in page.text
        projects.set_policy(criterion, Policy(spot_check_days=30), "admin")
        assert scene.codes(project) == []
        assert "may stay unchecked: 14 → 30" in scene.record(project)["Policy changed after results existed"]
    with later(days=31):
        assert scene.codes(project) == ["spot_checks_overdue"]
        label_next(project, 19)
        assert scene.codes(project) == ["spot_checks_overdue"]
        label_next(project, 1)
        assert scene.codes(project) == []


def test_the_export_and_the_frozen_file_keep_the_gate_whatever_the_clock_says(project, tmp_path):
    overdue.set_spot_checks(project.asked[0], True, "admin")
    with later(days=15):
        document = scene.document(freezing.freeze(project, "admin"))
        (tmp_path / "labels.csv").write_text("".join(exporting.labels(project)))
    assert "spot_checks_overdue" in json.dumps(document) and not any(
        s.mismatches for s in verification.verify(document)
    )
    dataset = files.read([tmp_path / "labels.csv"])
    exported = build_report(dataset.study(), Policy()).judges["judge"]
    assert [reason.code for reason in exported.reasons] == ["spot_checks_overdue"]


def test_turning_them_off_lifts_a_gate_only_for_a_reason_that_reports_give(project):
    criterion = project.asked[0]
    overdue.set_spot_checks(criterion, True, "admin")
    with later(days=15):
        with pytest.raises(Refusal, match="would leave “week 2” unchecked"):
            overdue.set_spot_checks(criterion, False, "admin", " ")
        assert scene.codes(project) == ["spot_checks_overdue"]
        overdue.set_spot_checks(criterion, False, "admin", "The feed has ended")
        assert scene.codes(project) == []
        assert "no longer gate: 1. The feed has ended" in scene.record(project)["Spot checks turned off"]


def test_a_feed_is_cut_as_the_project_chooses():
    project = certified()
    batches.set_days(project, 2, "admin")
    for day in range(4):
        with later(days=day, minutes=day):
            arrive(project, [100 + day])
    assert [batch.cases.count() for batch in project.batches.order_by("pk")] == [2, 2]


def test_cases_that_trickle_in_during_a_sitting_wait_for_the_next():
    project = certified()
    batches.set_days(project, 30, "admin")
    arrive(project, range(100, 130))
    arrive(project, range(130, 160))
    label_next(project, 1)
    arrive(project, [200, 201])
    assert max(label_next(project, 19)) < 200
    spot_checks.tend()
    assert queue.advanced(project) == {} and project.batches.count() == 2
    with later(days=8):
        spot_checks.tend()
        assert sorted(label_next(project, 2)) == [200, 201]
