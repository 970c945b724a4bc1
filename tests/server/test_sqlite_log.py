import sqlite3
import threading
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction

from server.sqlite import write_ahead_log

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's writers copy its log"),
]
USUAL = 2_000_000


@pytest.fixture
def file(monkeypatch):
    """A database with a log of five times the usual size, which a reading has kept from being copied."""
    monkeypatch.setattr(write_ahead_log, "USUAL_BYTES", USUAL)
    file = Path(connection.settings_dict["NAME"])
    User.objects.create(username="ann")
    connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    with closing(sqlite3.connect(file, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM auth_user").fetchall()
        with transaction.atomic():
            User.objects.bulk_create(User(username=number, password="x" * (USUAL // 100)) for number in range(500))
    assert write_ahead_log.size(file) > 5 * USUAL
    yield file
    await_the_copying()


def await_the_copying():
    for thread in threading.enumerate():
        if thread.name == "checkpoint":
            thread.join()


def in_the_database_file(file):
    """Told that the file never changes, SQLite reads it without its log."""
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as alone:
        return alone.execute("SELECT count(*) FROM auth_user").fetchone()[0]


def write_alone(name):
    User.objects.filter(username="ann").update(first_name=name)


@pytest.mark.parametrize("write", [write_alone, transaction.atomic(write_alone)])
def test_a_small_write_leaves_a_long_log_to_another_thread(file, write):
    with write_ahead_log._catching_up:
        write("one")
        assert in_the_database_file(file) == 1
    write("two")
    await_the_copying()
    assert in_the_database_file(file) == 501


def test_a_long_log_shrinks_a_little_at_each_write_until_it_has_its_usual_size(file):
    sizes = [write_ahead_log.size(file)]
    for number in range(10):
        write_alone(str(number))
        await_the_copying()
        sizes.append(write_ahead_log.size(file))
    assert max(before - after for before, after in pairwise(sizes)) == USUAL
    assert sizes[-1] == USUAL


def test_small_writes_keep_the_log_short_by_themselves():
    file = Path(connection.settings_dict["NAME"])
    User.objects.create(username="ann")
    connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    for letter in "abcdefghijklmnopqrstuvwxyz":
        write_alone(letter * 500_000)
    assert write_ahead_log.size(file) < 6_000_000
