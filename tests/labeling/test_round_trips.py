from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from labeling import blindness, locking, prepared, queue
from labeling.models import Case, HumanLabel, Project
from labeling.prepared import Prepared, Slot
from tests import build
from tests.sites import wait_for

projects = Prepared(lambda: Project.objects.filter(pk=Slot("project")).exclude(name__startswith="100%"))


def test_statements_that_wait_keep_their_order_among_other_queries(db):
    project = build.project()
    with locking.turn(project):
        projects.expect(project=project.pk)
        prepared.update(Project, project.pk, name="it's 5%s; $1")
        assert projects(project=project.pk)[0].name == "it's 5%s; $1"
        prepared.update(Project, project.pk, name="second")
        assert Project.objects.get().name == "second"
        projects.expect(project=project.pk)
        Project.objects.update(name="third")
        assert projects(project=project.pk)[0].name == "third"
        with pytest.raises(KeyError), transaction.atomic():
            prepared.update(Project, project.pk, name="rolled back")
            raise KeyError
        prepared.update(Project, project.pk, seed=7)
    assert Project.objects.values_list("name", "seed").get() == ("third", 7)


def send(client, project, case):
    return client.post(f"{project.url}label/", {"case": case.key, "label": "pass"}, headers={"HX-Request": "true"})


@pytest.mark.service
def test_a_label_and_the_next_case_take_seven_queries(transactional_db):
    project = build.project(cases=5)
    member = build.member(project)
    client = build.client(member)
    for _ in range(3):
        case = queue.claim(member).case
        with CaptureQueriesContext(connection) as queries:
            send(client, project, case)
    assert HumanLabel.objects.count() == 3
    assert len([query for query in queries if query["sql"] not in ("BEGIN", "COMMIT")]) == 7


@pytest.mark.service
@pytest.mark.parametrize("meanwhile", ["shown", "downloaded", "labelled"])
def test_a_label_that_waits_for_the_lock_sees_what_happened_meanwhile(transactional_db, meanwhile):
    project = build.project(cases=1)
    member, colleague, case = build.member(project), build.member(project, "colleague"), Case.objects.get()
    Case.objects.update(wanted=1)
    client = build.client(member)

    def label():
        try:
            return send(client, project, case)
        finally:
            connection.close()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    with ThreadPoolExecutor(1) as pool, locking.turn(project):
        page = pool.submit(label)
        wait_for(is_waiting)
        if meanwhile == "shown":
            blindness.show(member, [case.pk], confirmed=True)
        elif meanwhile == "downloaded":
            member.project.refresh_from_db()
            blindness.show_all(member)
        else:
            build.label(colleague, {case.name: "fail"})
    assert "does not count" in page.result().text
    assert member.labels.exists() and not member.labels.filter(blind=True, superseded=None).exists()
