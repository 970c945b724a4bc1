"""An archive back into a database, beside whatever projects are there."""

import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.exceptions import FieldDoesNotExist, ObjectDoesNotExist, ValidationError
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.models import Field, Model
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from labeling import log, projects, sign_on
from labeling.models import Case, Project
from server.transfer import bulk
from server.transfer.archive import Archive, archived_models, value_reader
from server.transfer.upgrading import up_to_date

# Fields that hold a case's primary key without being foreign keys: "every case up to this one".
CASE_MARKS = {("labeling.project", "last_case"), ("labeling.member", "shown_through")}

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError, ValidationError, DataError, IntegrityError),
    *(FieldDoesNotExist, ObjectDoesNotExist),
)
Convert = Callable[[Any], Any]


def restore(source: IO[bytes], name: str = "", actor: str = log.COMMAND_LINE) -> tuple[Project, list[str]]:
    """Store the archive's project in one transaction, under `name` if given. Also gives the accounts that it made.

    A member is found by their sign-on, or else among the accounts with none by name. New ones have no password yet.
    """
    try:
        with zipfile.ZipFile(source) as package, up_to_date(written := Archive(package)) as archive:
            with bulk.roomy(), transaction.atomic():
                restored = _Restoration(archive, written.identities).run(name, actor)
                connection.check_constraints([model._meta.db_table for model in archived_models()])
            bulk.analyse(*archived_models())
            return restored
    except Refusal:
        raise
    except _DAMAGE as error:
        sentence = _("This is no archive of a project, or it is damaged, so nothing was stored ({cause}).")
        raise Refusal("archive_damaged", sentence, cause=one_line(str(error)[:200])) from None


class _Restoration:
    """Each model's keys move up by one amount, past all that the database has used, so their order is kept."""

    def __init__(self, archive: Archive, identities: dict[str, list[str]]) -> None:
        self.identities = identities
        self.archive, self.about = archive, archive.models
        self.models = {model._meta.label_lower: model for model in archived_models()}
        self.shifts: dict[Any, int] = {}
        self.users: dict[int, int] = {}

    def run(self, name: str, actor: str) -> tuple[Project, list[str]]:
        (row,) = self.archive.rows("labeling.project")
        stored = dict(zip(self.about["labeling.project"]["fields"], row, strict=True))
        changed = {"name": name, "slug": projects.slug_of(name)} if name else {}
        slug = str((stored | changed)["slug"])
        if not slug or len(name) > 120:
            raise Refusal("bad_name", _("A project’s name has a letter or a digit in it, and at most 120 characters."))
        if Project.objects.filter(slug=slug).exists():
            sentence = _("There is already a project called “{slug}”. Choose another name (--as NAME).")
            raise Refusal("name_taken", sentence, slug=one_line(slug))
        made = self._accounts()
        for label, about in self.about.items():
            model = self.models[label]
            if about["rows"] and isinstance(model._meta.pk, models.AutoField):
                self.shifts[model] = _reserve(model, *about["keys"])
        for label, about in self.about.items():
            model = self.models[label]
            fields = {field.attname: field for field in model._meta.concrete_fields}
            converters = [self._converter(fields[name]) for name in about["fields"]]
            rows = iter([list((stored | changed).values())]) if model is Project else self.archive.rows(label)
            converted = (
                tuple(
                    [value if value is None else convert(value) for convert, value in zip(converters, row, strict=True)]
                )
                for row in rows
            )
            bulk.insert(model, about["fields"], converted)
        project = Project.objects.get(slug=slug)
        if not project.asked:
            raise ValueError("it has no criterion")
        for criterion in project.criteria.all():
            criterion.scale.check(kept=criterion.scale.labels)
        log.record(project, actor, "project_restored", name=stored["name"])
        return project, made

    def _accounts(self) -> list[str]:
        made = []
        for key, username in self.archive.users.items():
            user = User.objects.filter(username=username, identity=None).first()
            if username in self.identities:
                issuer, subject = self.identities[username]
                user = sign_on.account_for({"iss": issuer, "sub": subject, "preferred_username": username})
            elif user is None:
                user = User.objects.create_user(sign_on.free_name(username))
                made.append(user.username)
            self.users[key] = user.pk
        return made

    def _key(self, model: Any) -> Convert:
        """From a key in the archive to its key here. One outside the archive's range could be another project's."""
        if model is User:
            return self.users.__getitem__
        if model._meta.pk.is_relation:
            return self._key(model._meta.pk.related_model)
        low, high = self.about.get(model._meta.label_lower, {}).get("keys") or (1, 0)
        shift = self.shifts.get(model, 0)

        def convert(key: int) -> int:
            if not low <= key <= high:
                raise ValueError(f"it refers to a {model._meta.verbose_name} that it does not hold")
            return key + shift

        return convert

    def _converter(self, field: "Field[Any, Any]") -> Convert:
        if field.is_relation:
            return self._key(field.related_model)
        if isinstance(field, models.AutoField):
            return self._key(field.model)
        if (field.model._meta.label_lower, field.name) in CASE_MARKS:
            # An undo can leave a mark beyond the archive's cases, where it would cover cases that are yet to come.
            low, high = self.about.get("labeling.case", {}).get("keys") or (1, 0)
            return lambda mark: min(mark, high) + self.shifts.get(Case, 0) if mark >= low else 0
        database = transaction.get_connection()
        return value_reader(field, database)


def _reserve(model: type[Model], low: int, high: int) -> int:
    """Set aside unused keys for this range, and give how far it must move. Keys of deleted rows count as used."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table])
            return max(0, (cursor.fetchone() or [0])[0] + 1 - low)
        cursor.execute(f"LOCK TABLE {connection.ops.quote_name(table)} IN SHARE ROW EXCLUSIVE MODE")
        cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [table])
        shift = max(0, cursor.fetchone()[0] - low)
        cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, max(low, high) + shift])
        return shift
