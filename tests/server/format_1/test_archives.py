import io
import zipfile

import pytest
from django.conf import settings

from kappadesk.domain.refusal import Refusal
from labeling.models import Project
from server.transfer import restoring
from server.transfer.archive import Archive, latest_migrations
from server.transfer.upgrading import up_to_date
from tests import build
from tests.server.format_1.comparing import assert_as_it_was
from tests.server.transfer.exports import assert_export_agrees

pytestmark = pytest.mark.django_db
once = pytest.mark.once


@pytest.mark.parametrize(
    "slug", ["support", *(pytest.param(slug, marks=once) for slug in ("pairs", "grades", "guided"))]
)
def test_an_archive_restores_beside_other_projects_with_the_same_labels_and_kappa_and_exports_them(stored, slug):
    build.project("already here", cases=3)
    with (stored / f"archives/{slug}.zip").open("rb") as source:
        project, _ = restoring.restore(source)
    assert_as_it_was(project, stored, slug)
    assert project.frozen_reports.count() == len(list(stored.glob(f"frozen/{slug}-?.json")))
    assert_votes_status_and_truth_are_those_of_the_one_criterion(project, stored / f"archives/{slug}.zip")
    assert slug != "support" or project.cases.exclude(truths={}).exists()
    assert_export_agrees(project, "csv")


def assert_votes_status_and_truth_are_those_of_the_one_criterion(project, archive):
    with zipfile.ZipFile(archive) as package:
        old = Archive(package)
        (before,), cases = (
            [dict(zip(old.models[label]["fields"], row, strict=True)) for row in old.rows(label)]
            for label in ("labeling.project", "labeling.case")
        )
    (criterion,) = project.asked
    kept = ("name", "votes", "status", "truth", "truth_source")
    assert set(criterion.cases.values_list(*kept)) == {tuple(case[name] for name in kept) for case in cases}
    assert dict(criterion.tallies.values_list("case__name", "votes")) == {
        case["name"]: case["votes"] for case in cases if case["status"]
    }
    assert criterion.labelled == before["labelled"] > 0


@once
def test_upgrading_loses_no_row_and_never_touches_the_site(stored, django_assert_num_queries):
    """A data migration that forgets `schema_editor.connection.alias` fails here."""
    with zipfile.ZipFile(stored / "archives/support.zip") as package, django_assert_num_queries(0):
        old = Archive(package)
        with up_to_date(old) as new:
            assert new.migrations == latest_migrations()
            assert all(new.models[label]["rows"] >= about["rows"] for label, about in old.models.items())
    assert not list(settings.HOME.glob("upgrading-*"))


@once
def test_a_damaged_archive_stores_nothing(stored):
    with zipfile.ZipFile(stored / "archives/grades.zip") as old, zipfile.ZipFile(damaged := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"[", b"[9") if name == "labeling.case.jsonl" else old.read(name))
    with pytest.raises(Refusal) as refused:
        restoring.restore(damaged)
    assert (refused.value.code, Project.objects.count()) == ("archive_damaged", 0)
