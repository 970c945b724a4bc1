"""An archive from an earlier release, brought up to date by the very migrations that upgrade a site."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.utils import ConnectionHandler

from labeling import many_rows
from labeling.models import Project
from server.transfer import bulk
from server.transfer.archive import Archive, latest_migrations, pack, value_reader

_ALIAS = "archive"


@contextmanager
def up_to_date(archive: Archive) -> Iterator[Archive]:
    """The archive itself, or its rows loaded into a scratch database of their own age, migrated and packed again."""
    if archive.migrations == latest_migrations():
        yield archive
        return
    # The system's temporary folder may be small, and this is as private as the site's own data.
    with tempfile.TemporaryDirectory(prefix="upgrading-", dir=settings.HOME) as folder:
        upgraded = Path(folder, "archive.zip")
        with _scratch_database(Path(folder, "archive.sqlite3")) as database, upgraded.open("wb") as target:
            _load(archive, database)
            MigrationExecutor(database).migrate(list(latest_migrations().items()))
            pack(Project.objects.using(_ALIAS).get(), target)
        with zipfile.ZipFile(upgraded) as package:
            yield Archive(package)


@contextmanager
def _scratch_database(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """Known by `_ALIAS` in this thread alone. Nothing in it has to survive a crash."""
    options = {"init_command": "PRAGMA synchronous=OFF; PRAGMA journal_mode=TRUNCATE"}
    scratch = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    database = connections[_ALIAS] = ConnectionHandler({"default": {}, _ALIAS: scratch})[_ALIAS]
    try:
        yield database
    finally:
        database.close()
        del connections[_ALIAS]


def _load(archive: Archive, database: BaseDatabaseWrapper) -> None:
    executor = MigrationExecutor(database)
    tables = executor.migrate([*executor.loader.graph.leaf_nodes("auth"), *archive.migrations.items()]).apps
    quote = database.ops.quote_name
    with transaction.atomic(_ALIAS), database.cursor() as cursor:
        User.objects.using(_ALIAS).bulk_create(User(pk=key, username=name) for key, name in archive.users.items())
        for label, about in archive.models.items():
            meta = tables.get_model(label)._meta
            fields = [meta.get_field(name) for name in about["fields"]]
            readers = [value_reader(field, database) for field in fields]
            columns, marks = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
            rows = (
                [value if value is None else read(value) for read, value in zip(readers, row, strict=True)]
                for row in archive.rows(label)
            )
            for some in many_rows.steps(rows, bulk.characters):
                cursor.executemany(f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES ({marks})", some)
