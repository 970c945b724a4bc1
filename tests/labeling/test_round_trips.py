import os
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import IntegrityError, close_old_connections, connection, transaction
from django.test.utils import CaptureQueriesContext

from labeling import blindness, locking, prepared, queue
from labeling.models import Case, HumanLabel, Member, Project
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


def test_a_turn_whose_commit_fails_stores_nothing(transactional_db):
    member = build.member(build.project(name="before"))
    with pytest.raises(IntegrityError), locking.turn(member.project):
        prepared.update(Project, member.project_id, name="after")
        # Foreign keys are checked at the commit.
        prepared.update(Member, member.pk, user=10**9)
    assert Project.objects.get().name == "before"


@pytest.mark.service
@pytest.mark.parametrize("colleagues", [0, 2])
def test_a_label_reads_with_the_lock_and_writes_with_the_commit(transactional_db, colleagues):
    project = build.project(cases=7)
    member = build.member(project)
    client = build.client(member)
    for number in range(colleagues):
        queue.claim(build.member(project, f"colleague{number}"))
    for _ in range(3):
        case = queue.claim(member).case
        with CaptureQueriesContext(connection) as queries:
            send(client, project, case)
    assert HumanLabel.objects.count() == 3
    trips = [query["sql"] for query in queries]
    _reads, writes = trips[trips.index("BEGIN") + 1 : trips.index("COMMIT")]
    assert writes.endswith("; COMMIT")
    assert len(trips) == 8


def label_after(client, project, case, meanwhile):
    """The answer to a label that had to wait for a turn in which this was done."""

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
        meanwhile()
    return page.result().text


@pytest.mark.service
@pytest.mark.parametrize("meanwhile", ["shown", "downloaded", "labelled"])
def test_a_label_that_waits_for_the_lock_sees_what_happened_meanwhile(transactional_db, meanwhile):
    project = build.project(cases=1)
    member, colleague, case = build.member(project), build.member(project, "colleague"), Case.objects.get()
    Case.objects.update(wanted=1)
    Member.objects.update(has_labelled=True)

    def act():
        if meanwhile == "shown":
            blindness.show(member, [case.pk], confirmed=True)
        elif meanwhile == "downloaded":
            member.project.refresh_from_db()
            blindness.show_all(member)
        else:
            build.label(colleague, {case.name: "fail"})

    assert "does not count" in label_after(build.client(member), project, case, act)
    assert member.labels.exists() and not member.labels.filter(blind=True, superseded=None).exists()


@pytest.mark.service
@pytest.mark.parametrize("meanwhile", ["leased", "shown", "moved ahead"])
def test_the_next_case_follows_what_happened_while_the_label_waited(transactional_db, meanwhile):
    project = build.project(cases=3)
    member, colleague = build.member(project), build.member(project, "colleague")
    Case.objects.update(wanted=1)
    Member.objects.update(has_labelled=True)
    first, second, third = Case.objects.order_by("position")
    assert queue.claim(member).case == first
    acts = {
        "leased": lambda: queue.claim(colleague),
        "shown": lambda: blindness.show(member, [second.pk], confirmed=True),
        "moved ahead": lambda: queue.prefer(project, [third.pk]),
    }
    page = label_after(build.client(member), project, first, acts[meanwhile])
    assert str(third.key) in page
    assert Member.objects.get(pk=member.pk).holds == third


@pytest.mark.service
def test_a_label_is_stored_though_the_database_has_dropped_the_connection(transactional_db):
    project = build.project(cases=2)
    member = build.member(project)
    client, case = build.client(member), queue.claim(member).case
    with psycopg.connect(os.environ["DATABASE_URL"]) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [connection.connection.info.backend_pid])
    # As at the start of a real request.
    close_old_connections()
    assert 'id="saved"' in send(client, project, case).text
    assert HumanLabel.objects.count() == 1
