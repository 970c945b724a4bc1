"""Release 1's site, upgraded by starting today's command on it, after a first attempt that was killed."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.sites import Site


def load_into_postgresql(site, source):
    """The SQLite file's rows, into tables as the first migrations make them. COPY reads SQLite's spellings."""
    site.python(
        "import django; django.setup()\n"
        "from django.core.management import call_command\n"
        "for target in (['auth'], ['reports', '0001']): call_command('migrate', *target, verbosity=0)"
    )
    with closing(sqlite3.connect(source)) as old, psycopg.connect(site.env["DATABASE_URL"]) as new:
        for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table.startswith(("labeling_", "calibration_", "reports_")) or table == "auth_user":
                rows = old.execute(f"SELECT * FROM {table}")
                columns = [f'"{column[0]}"' for column in rows.description]
                with new.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
                if '"id"' in columns:
                    new.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


# The process dies at the worst moment: the last migration has run, and is not yet recorded.
KILLED_UPGRADE = """
import os, signal, django
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from server.cli.site import open_site

executor, record = MigrationExecutor(connection), MigrationExecutor.record_migration
last = executor.migration_plan(executor.loader.graph.leaf_nodes())[-1][0]
die = lambda: os.kill(os.getpid(), signal.SIGKILL)
MigrationExecutor.record_migration = lambda self, migration: die() if migration == last else record(self, migration)
open_site()
"""


def migrations_and_tables(site):
    return site.python(
        "import django; django.setup()\n"
        "from django.db import connection\n"
        "from django.db.migrations.recorder import MigrationRecorder\n"
        "print(sorted(MigrationRecorder(connection).applied_migrations()), connection.introspection.table_names())"
    )


@pytest.fixture(scope="module")
def upgraded(stored, tmp_path_factory):
    """On PostgreSQL when the suite runs with DATABASE_URL."""
    site = Site(tmp_path_factory.mktemp("site"))
    try:
        shutil.copy(stored / "site/secret", site.home)
        if "DATABASE_URL" in os.environ:
            load_into_postgresql(site, stored / "site/kappadesk.sqlite3")
        else:
            shutil.copy(stored / "site/kappadesk.sqlite3", site.home)
        before = migrations_and_tables(site)
        site.python(KILLED_UPGRADE, exits=-signal.SIGKILL)
        assert migrations_and_tables(site) == before
        assert "tuned" in json.loads(site.run("report", "support", "--format", "json", exits=(3,)).stdout)["judges"]
        # As an operator might, right after the upgrade.
        (site.home / "secret").write_text("a rotated secret")
        yield site
    finally:
        site.close()


CHECKS = [
    "labels_and_kappa_are_the_same",
    "every_page_opens",
    "runs_say_what_they_said",
    "signing_goes_on",
    "work_goes_on",
]


def test_the_site(upgraded, stored):
    """In one process, since each test that another worker took would upgrade the site again."""
    start = "import django, pathlib; django.setup(); from tests.server.format_1 import on_the_site"
    calls = [f"on_the_site.{check}(pathlib.Path({str(stored)!r}))" for check in CHECKS]
    assert upgraded.python("\n".join([start, *calls, "print('done')"])) == "done\n"
