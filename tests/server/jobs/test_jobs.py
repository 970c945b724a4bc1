import shutil
import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks.client import Client
from labeling import job_files, jobs
from labeling.models import Job, Piece, Project, Role
from server.jobs import expiry, kinds, working
from server.jobs.lease import Lease
from server.transfer import importing, travelling, undoing, uploads
from server.transfer.views import export
from tests import build
from tests.server.transfer.test_importing import WIDE, put
from tests.server.transfer.test_upload import IMPORT, send, words
from tests.sites import listens, wait_for


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


@pytest.fixture
def admin(db, monkeypatch):
    """Their jobs wait until the test does them."""
    monkeypatch.setattr(jobs, "wait", lambda job: None)
    return build.member(build.project(), "admin")


def ask_import(client, url):
    page = client.post(send(client, url, WIDE), IMPORT | {"name": "new"}).url
    job = Job.objects.latest("pk")
    assert page == job.page
    return job


def take_over(job):
    Job.objects.update(held_until=timezone.now() - timedelta(seconds=60))
    return Lease.claim(job.pk)


def test_a_job_is_found_again_and_speaks_the_language_that_it_was_asked_in(admin):
    client, project = build.client(admin), admin.project
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-hans"
    job = ask_import(client, f"{project.url}upload/")
    del client.defaults["HTTP_ACCEPT_LANGUAGE"]
    assert "It is under way" in client.get(f"{project.url}imports/").text
    assert "No worker" not in client.get(job.page).text
    Job.objects.update(created=timezone.now() - timedelta(seconds=60))
    assert "No worker has taken this up" in client.get(job.page).text
    assert build.client(build.member(project, "other", Role.ADMIN)).get(job.page).status_code == 404
    working.work(Lease.claim(job.pk))
    assert "It is done" in client.get(f"{project.url}imports/").text
    assert "3 个案例" in words(client.get(job.page, follow=True))
    assert "It is done" not in client.get(f"{project.url}imports/").text


def test_a_job_whose_worker_dies_after_it_has_acted_is_not_done_again(admin, monkeypatch):
    client, project = build.client(admin), admin.project
    put(project, WIDE)
    client.post(f"{project.url}frozen/new/")
    job = Job.objects.get()
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(Lease, "end", kill)
        working.work(Lease.claim(job.pk))
    assert Lease.claim(job.pk) is None
    assert "too late to cancel" in client.post(f"{job.page}cancel/", follow=True).text
    working.work(take_over(job))
    assert client.get(job.page).url == project.frozen_reports.get().url


def test_a_worker_that_lost_its_job_stores_nothing_and_leaves_the_new_project_to_the_next(admin):
    job = ask_import(build.client(admin), "/new/file/")
    first, later = Lease.claim(job.pk), []
    first.progress = lambda *_: later or later.append(take_over(job))
    working.work(first)
    assert (Project.objects.get(slug="new").stored_cases.count(), Job.objects.get().running) == (0, True)
    working.work(later[0])
    assert Project.objects.get(slug="new").imports.get().counts["cases"] == 3


def test_a_cancelled_import_leaves_no_project_and_goes_back_to_its_preview(admin):
    client = build.client(admin)
    job = ask_import(client, "/new/file/")
    lease = Lease.claim(job.pk)
    lease.progress = lambda *_: jobs.cancel(job)
    working.work(lease)
    assert list(Project._base_manager.all()) == [admin.project]
    page = client.get(job.page, follow=True)
    assert "has changed nothing" in page.text and page.context["upload"].token == job.arguments["token"]


@pytest.mark.parametrize("creates", [True, False])
def test_the_sweep_deletes_the_empty_project_of_a_cancelled_job_whose_worker_died(admin, monkeypatch, creates):
    job = ask_import(build.client(admin), "/new/file/" if creates else f"{admin.project.url}upload/")
    monkeypatch.setattr(importing, "import_dataset", kill)
    with pytest.raises(Killed):
        working.work(Lease.claim(job.pk))
    jobs.cancel(job)
    expiry.clear()
    assert Project.objects.count() == 1 + creates
    Job.objects.update(held_until=timezone.now() - timedelta(seconds=60))
    expiry.clear()
    assert list(Project._base_manager.all()) == [admin.project]


def test_an_import_that_fails_keeps_its_new_project_if_others_have_filled_that(admin, monkeypatch):
    job = ask_import(build.client(admin), "/new/file/")
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(importing, "import_dataset", kill)
        working.work(Lease.claim(job.pk))
    project = Project.objects.get(slug="new")
    build.add_cases(project, [{"name": "mine", "text": "From elsewhere."}])
    build.label(build.member(project), {"mine": project.asked[0].labels[0]})
    lease = take_over(job)
    lease.progress = lambda *_: jobs.cancel(job)
    working.work(lease)
    assert Project.objects.get(slug="new").human_labels.get().case.name == "mine"


def test_the_sweep_keeps_a_cancelled_jobs_project_that_others_filled_and_emptied_again(admin, monkeypatch):
    job = ask_import(build.client(admin), "/new/file/")
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(importing, "import_dataset", kill)
        working.work(Lease.claim(job.pk))
    jobs.cancel(job)
    Job.objects.update(held_until=timezone.now() - timedelta(seconds=60))
    project = Project.objects.get(slug="new")
    undoing.undo(project, put(project, WIDE).number, "admin")
    expiry.clear()
    assert Project.objects.filter(slug="new", size=0).exists()


def test_a_job_that_keeps_killing_its_workers_is_given_up(admin, monkeypatch):
    client = build.client(admin)
    job = ask_import(client, f"{admin.project.url}upload/")
    monkeypatch.setattr(importing, "import_dataset", kill)
    Lease.claim(job.pk).hand_back()
    for _ in range(working.MOST_ATTEMPTS):
        with pytest.raises(Killed):
            working.work(take_over(job))
    working.work(take_over(job))
    assert "Its worker stopped 3 times" in client.get(job.page, follow=True).text


def test_an_upload_reaches_a_worker_with_another_disk(admin, monkeypatch):
    client = build.client(admin)
    monkeypatch.setattr(job_files, "PIECE_BYTES", 16)
    monkeypatch.setattr(travelling, "_shares_disk", lambda: False)
    job = ask_import(client, f"{admin.project.url}upload/")
    folder = uploads.find(admin.user, admin.project, job.arguments["token"]).folder
    shutil.rmtree(folder)
    working.work(Lease.claim(job.pk))
    assert "Added 3 cases" in client.get(job.page, follow=True).text
    assert not (folder.exists() or Piece.objects.exists())


def test_a_large_export_is_logged_once_kept_for_its_asker_and_expires(admin, monkeypatch):
    client, project = build.client(admin), admin.project
    put(project, WIDE)
    asked = {"what": "labels", "format": "csv", "everything": ""}
    monkeypatch.setattr(export, "MOST_CASES_AT_ONCE", 2)
    client.post(f"{project.url}export/", asked)
    job = Job.objects.get()
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(kinds.job_files, "store", kill)
        working.work(Lease.claim(job.pk))
    working.work(take_over(job))
    admin.refresh_from_db()
    assert (project.events.filter(action="exported").count(), admin.shown_through) == (1, project.last_case)
    file = client.get(job.page)["Refresh"].partition("url=")[2]
    monkeypatch.setattr(export, "MOST_CASES_AT_ONCE", 3)
    assert client.get(file).getvalue() == client.post(f"{project.url}export/", asked).getvalue()
    assert build.client(build.member(project, "other", Role.ADMIN)).get(file).status_code == 404

    Piece.objects.update(created=timezone.now() - timedelta(hours=1))
    expiry.clear()
    assert Piece.objects.exists()
    Job.objects.update(ended=timezone.now() - timedelta(hours=25))
    assert client.get(file).status_code == 404
    expiry.clear()
    assert not (Job.objects.exists() or Piece.objects.exists())


DYING_SERVER = """
import os, signal, sys
from server.cli.site import open_site
open_site()
from django.conf import settings
from server.cli import main
from server.jobs.lease import Lease
settings.RUN_LEASE_SECONDS = 1
Lease.progress = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(["serve", "--port", sys.argv[1]])
"""


def test_the_import_of_a_killed_server_is_finished_by_the_next(site, tmp_path):
    (tmp_path / "first.csv").write_text("id,text,human\na,x,pass\nb,y,fail\n")
    (tmp_path / "second.csv").write_text(WIDE)
    site.run("import", "demo", tmp_path / "first.csv")
    link = site.sign_in_link("admin", "demo", "admin")
    dying = subprocess.Popen([sys.executable, "-c", DYING_SERVER, str(site.port)], env=site.env)
    site.processes.append(dying)
    wait_for(lambda: listens(site.port))
    admin = Client(site.url)
    admin.get(link)
    preview = admin.upload("/p/demo/upload/", "chosen", tmp_path / "second.csv")
    with pytest.raises(OSError):
        admin.post(preview.url, IMPORT)
    assert dying.wait() == -signal.SIGKILL
    site.serve()
    wait_for(lambda: admin.get("/jobs/1/").found("Added 3 cases, 4 human labels"))
    assert len(admin.get("/p/demo/imports/").found(r"imports/\d+/undo/")) == 2
