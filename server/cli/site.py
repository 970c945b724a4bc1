"""What a command needs before it can touch the database. Import models only after `open_site`."""

import atexit
import fcntl
import gc
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from kappadesk.domain import messages
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

if TYPE_CHECKING:
    from labeling.models import Project

_MIGRATION_LOCK = 0x6B617070


def open_site() -> None:
    """Start Django and bring the database up to date."""
    import django
    from django.db import OperationalError
    from django.utils import translation

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "server.settings")
    _allow_many_files()
    language = messages.language()
    try:
        django.setup()
        translation.activate(language)
        with messages.speaking(messages.ENGLISH):
            _migrate()
    except (OperationalError, OSError) as fault:
        sentence = _("The database cannot be opened. Check KAPPADESK_HOME or DATABASE_URL. {fault}")
        raise Refusal("database_unreachable", sentence, fault=fault) from None


def open_project(name: str) -> "Project":
    open_site()
    from labeling import locking
    from labeling.models import Project
    from labeling.projects import slug_of

    try:
        locking.finish_pending(Project.objects.get(slug=slug_of(name)).pk)
        return Project.objects.get(slug=slug_of(name))
    except Project.DoesNotExist:
        known = ", ".join(Project.objects.order_by("slug").values_list("slug", flat=True))
        if known:
            sentence = _("There is no project “{name}”. The projects are: {known}.")
        else:
            sentence = _("There is no project “{name}”. Create one with `kappadesk import`.")
        raise Refusal("no_such_project", sentence, name=name, known=known) from None


def pause_collector() -> None:
    """For a command that makes rows by the million, and then ends: looking for garbage among them is time lost."""
    gc.disable()
    # Or the interpreter would search them once more as it exits.
    atexit.register(gc.freeze)


def _allow_many_files() -> None:
    """Each visitor and each call in flight holds a socket, and the usual limit is 1,024."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    # macOS names no hard limit, and yet refuses to be asked for none.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _migrate() -> None:
    """All the migrations or none, so that a killed upgrade leaves the database as the earlier release had it.

    Left to itself, Django commits some migrations before it records them, and a kill between the two is beyond repair.
    """
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection, transaction
    from django.db.migrations.executor import MigrationExecutor

    def run_deferred_checks(action: str, *_about: object) -> None:
        """PostgreSQL alters no table whose rows still await a check of their foreign keys."""
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    # Processes that start together take turns: by a file lock on one machine, by PostgreSQL's across several.
    with (settings.HOME / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        latest = executor.loader.graph.leaf_nodes()
        if not executor.migration_plan(latest):
            return
        # SQLite alters a table only with foreign keys off, and they cannot be turned off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic(), _keeping_used_keys():
            if connection.vendor == "postgresql":
                # A transaction’s lock: behind a pooler, a session’s lock would outlive us.
                connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
            if not connection.introspection.table_names():
                _create_tables()
            # A new executor, since another machine may have migrated while this one waited.
            MigrationExecutor(connection, run_deferred_checks).migrate(latest)
            # Nothing is left to apply, but only the command tells Django’s own apps to fill their tables.
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _keeping_used_keys() -> Iterator[None]:
    """SQLite alters a table by copying it, and would then give out the keys of deleted rows again.

    A new project would get the log of a deleted one.
    """
    from django.db import connection

    used = []
    if connection.vendor == "sqlite" and connection.introspection.table_names():
        used = connection.cursor().execute("SELECT name, seq FROM sqlite_sequence").fetchall()
    yield
    for table, last in used:
        connection.cursor().execute("UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = %s", [last, table])


def _create_tables() -> None:
    """An empty database gets today's tables at once. Going through every migration would take seconds."""
    from django.apps import apps
    from django.db import connection

    from reports.signoff import freezing

    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
    record_migrations()
    freezing.key()


def record_migrations() -> None:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    for app, name in executor.loader.disk_migrations:
        executor.recorder.record_applied(app, name)


def site_url(serving_at: str = "") -> str:
    """Where people reach the site: KAPPADESK_URL, else where `serve` last listened."""
    from django.conf import settings

    remembered = settings.HOME / "address"
    if serving_at:
        remembered.write_text(serving_at)
    return settings.PUBLIC_URL or (remembered.read_text() if remembered.exists() else "http://127.0.0.1:8000")
