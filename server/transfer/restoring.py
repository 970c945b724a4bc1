"""An archive back into a database, beside whatever projects are there.

Its cases and the rows about them are written in short turns, while the project is unlisted. The last turn stores its
people with what they did at the desk, and all else, and gives it its name.
"""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.exceptions import FieldDoesNotExist, ObjectDoesNotExist, ValidationError
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.models import Field, Model
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from labeling import log, many_rows, projects, sign_on, unlisted
from labeling.models import Case, Member, Project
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
Row = list[Any]


def restore(source: IO[bytes], name: str = "", actor: str = log.COMMAND_LINE) -> tuple[Project, list[str]]:
    """Store the archive's project whole or not at all, under `name` if given. Also gives the accounts that it made.

    A member is found by their sign-on, or else among the accounts with none by name. New ones have no password yet.
    """
    unlisted.clear_abandoned()
    try:
        with zipfile.ZipFile(source) as package, up_to_date(written := Archive(package)) as archive:
            with bulk.roomy():
                restored = _Restoration(archive, written.identities).run(name, actor)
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
        _check_free(slug)
        for label, about in self.about.items():
            model = self.models[label]
            if about["rows"] and isinstance(model._meta.pk, models.AutoField):
                self.shifts[model] = _reserve(model, *about["keys"])
        staged = unlisted.Unlisted(self._key(Project)(stored["id"]))
        at_rest = {"hidden_import": 0, "pending_import": 0}
        hidden = stored | changed | at_rest | {"slug": staged.slug, "created": str(timezone.now())}
        bulk.insert(Project, list(hidden), self._converted("labeling.project", [list(hidden.values())]))
        try:
            left = self._stage(staged)
            with staged.turn():
                _check_free(slug)
                made = self._accounts()
                for label, rows in left.items():
                    bulk.insert(self.models[label], self.about[label]["fields"], self._converted(label, rows))
                staged.row.update(slug=slug, created=stored["created"])
                project = Project.objects.get(slug=slug)
                if not project.asked:
                    raise ValueError("it has no criterion")
                for criterion in project.criteria.all():
                    criterion.scale.check(kept=criterion.scale.labels)
                log.record(project, actor, "project_restored", name=stored["name"])
        except BaseException:
            staged.erase()
            raise
        return project, made

    def _stage(self, staged: unlisted.Unlisted) -> dict[str, Iterable[Row]]:
        """Write the cases and what goes with them. Gives the rows that are left for the last turn, by model."""
        left: dict[str, Iterable[Row]] = {label: self.archive.rows(label) for label in self.about}
        del left["labeling.project"]
        for model in unlisted.case_models():
            if model is Member or (label := model._meta.label_lower) not in left:
                continue
            names, of_members = self.about[label]["fields"], list[Row]()
            rows, left[label] = left[label], of_members
            if "member_id" in names:
                rows = _without(names.index("member_id"), rows, of_members)
            for step in many_rows.steps(self._converted(label, rows), bulk.characters):
                with staged.turn():
                    bulk.insert(model, names, step)
        return left

    def _converted(self, label: str, rows: Iterable[Row]) -> Iterator[tuple[Any, ...]]:
        fields = {field.attname: field for field in self.models[label]._meta.concrete_fields}
        converters = [self._converter(fields[name]) for name in self.about[label]["fields"]]
        return (
            tuple([value if value is None else convert(value) for convert, value in zip(converters, row, strict=True)])
            for row in rows
        )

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


def _check_free(slug: str) -> None:
    if Project.objects.filter(slug=slug).exists():
        sentence = _("There is already a project called “{slug}”. Choose another name (--as NAME).")
        raise Refusal("name_taken", sentence, slug=one_line(slug))


def _without(place: int, rows: Iterable[Row], others: list[Row]) -> Iterator[Row]:
    """The rows that have no value at this place. The rest are added to `others`."""
    for row in rows:
        if row[place] is None:
            yield row
        else:
            others.append(row)


def _reserve(model: type[Model], low: int, high: int) -> int:
    """Set aside unused keys for this range, and give how far it must move. Keys of deleted rows count as used."""
    table = model._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table])
            shift = max(0, (cursor.fetchone() or [0])[0] + 1 - low)
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, max(low, high) + shift])
            return shift
        cursor.execute(f"LOCK TABLE {connection.ops.quote_name(table)} IN SHARE ROW EXCLUSIVE MODE")
        cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [table])
        shift = max(0, cursor.fetchone()[0] - low)
        cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, max(low, high) + shift])
        return shift
