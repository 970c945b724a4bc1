import pytest

from labeling.models import Role
from tests import build

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def test_an_ended_job_stops_the_polling_before_it_redirects():
    admin = build.member(project := build.project(), "admin", Role.ADMIN)
    job = admin.user.jobs.create(kind="undo", state="finished", project=project.pk, url=project.url)
    client, htmx = build.client(admin), {"HX-Request": "true"}
    last_poll = client.get(job.page, headers=htmx)
    assert "HX-Redirect" not in last_poll and "every" not in last_poll.text and f"{job.page}?ended" in last_poll.text
    assert client.get(f"{job.page}?ended", headers=htmx)["HX-Redirect"] == job.page


def test_a_job_that_is_gone_says_so():
    admin = build.member(build.project(), "admin", Role.ADMIN)
    assert "This job is no longer kept" in build.client(admin).get("/jobs/999/").text
