"""The migration that finds the later batches of a format 1 project in its log."""

from importlib import import_module
from unittest import mock

import pytest

from calibration.models import JudgeLabel
from kappadesk.study.rows import FIRST_BATCH, CaseRow, LabelRow
from labeling import queue
from labeling.models import Project
from tests import build
from tests.reports import scene

late_cases = import_module("reports.migrations.0005_late_cases")
pytestmark = pytest.mark.django_db


def upload(project, numbers, labelled, said):
    """As release 1 stored it: in one batch, with this summary in the log."""
    names = {f"c{n:04}": scene.truth_of(n) for n in numbers}
    rows = [LabelRow(name, "judge", "judge", label) for name, label in names.items()]
    rows += [LabelRow(name, "ann", "human", names[name]) for name in list(names)[:labelled]]
    build.imported(project, [CaseRow(name, {"text": name}) for name in names], rows, batch=FIRST_BATCH)
    project.events.create(actor="admin", action="imported", detail=said)


def migrated(project):
    # When it runs, a case still bears its own status.
    with mock.patch.object(Project, "stored_cases", project.asked[0].cases):
        late_cases.separate(project, JudgeLabel.objects.all())
    project.events.create(actor="admin", action="project_restored")
    return scene.result(project)


@pytest.fixture
def project():
    made = build.project()
    upload(made, range(100), 60, "Added 7 cases.csv: Added 100 cases, 60 human labels, 100 judge labels.")
    return made


def test_cases_that_came_after_labelling_began_are_unchecked_and_served_first(project):
    upload(project, range(100, 1100), 0, "Added 1,000 cases, 1,000 judge labels.")
    upload(project, range(1100, 1101), 0, "Added 1 case, 1 judge label.")
    found = migrated(project)
    assert (found.verdict, found.human.n, found.unchecked, len(found.batches)) == ("trustworthy", 60, 1001, 2)
    assert queue.advanced(project) == {project.batches.get().pk: 20}


def test_late_cases_that_were_labelled_as_often_stay_in_the_sample(project):
    upload(project, range(100, 200), 55, "Added 100 cases, 55 human labels, 100 judge labels.")
    found = migrated(project)
    assert (found.human.n, list(found.batches)) == (115, [FIRST_BATCH])


def test_the_cases_that_complete_earlier_labels_are_no_later_batch(project):
    upload(project, range(100, 400), 0, "Added 300 cases, 300 judge labels. Updated 100 cases.")
    assert list(migrated(project).batches) == [FIRST_BATCH]
