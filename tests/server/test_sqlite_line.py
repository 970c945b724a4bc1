import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError, OperationalError, connection, transaction

from server.sqlite.line import first_in_line
from tests.sites import wait_for


def someone_is_next(file):
    with file.with_suffix(".next.lock").open("ab") as place:
        try:
            fcntl.flock(place, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def is_free(file):
    with suppress(OperationalError), first_in_line(file, 0.05):
        return True
    return False


def test_a_writer_who_comes_straight_back_goes_behind_one_who_waits(tmp_path):
    file, order = tmp_path / "site.sqlite3", []

    def label():
        with first_in_line(file, 60):
            order.append("label")

    waiting = threading.Thread(target=label)
    with first_in_line(file, 60):
        waiting.start()
        wait_for(lambda: someone_is_next(file))
    with first_in_line(file, 60):
        order.append("import")
    waiting.join()
    assert order == ["label", "import"]


def test_writers_give_up_on_one_who_has_stopped_and_leave_no_claim_behind(tmp_path):
    file = tmp_path / "site.sqlite3"
    with first_in_line(file, 60), ThreadPoolExecutor() as pool:
        assert list(pool.map(is_free, [file] * 3)) == [False] * 3
    with first_in_line(file, 60):
        assert not is_free(file)


@pytest.mark.once
@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one writer at a time")
def test_every_write_is_in_line_until_it_ends_however_it_ends(monkeypatch):
    file = Path(connection.settings_dict["NAME"])
    with transaction.atomic():
        User.objects.create(username="ann")
        assert not is_free(file)
    wait_for(lambda: is_free(file))
    with pytest.raises(IntegrityError), transaction.atomic():
        User.objects.create(username="ann")
    assert is_free(file)
    with pytest.raises(IntegrityError):
        User.objects.create(username="ann")
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    with first_in_line(file, 60):
        assert User.objects.count() == 1
        with pytest.raises(OperationalError, match="locked"):
            User.objects.update(username="bob")


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one writer at a time")
@pytest.mark.parametrize(("rows", "checkpoints"), [(1, []), (500, [True])])
def test_bulk_work_leaves_the_line_before_it_copies_the_log_into_the_database(rows, checkpoints):
    file, free_at_each = Path(connection.settings_dict["NAME"]), []
    with transaction.atomic():
        User.objects.bulk_create(User(username=number) for number in range(rows))
        connection.connection.set_trace_callback(
            lambda sql: "wal_checkpoint" in sql and free_at_each.append(is_free(file))
        )
    connection.connection.set_trace_callback(None)
    assert free_at_each == checkpoints
