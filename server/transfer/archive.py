"""A whole project, history included, as one ZIP file that either database can restore.

It holds `manifest.json` and a JSON Lines file for each model that is reachable from Project. The manifest names the
migrations that the rows were written at. Sign-in links, tokens and passwords stay behind: an archive is handed around,
and they would let its holder in.
"""

import json
import math
import zipfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import IO, Any

import msgspec
from django.contrib.auth.models import User
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.models import CharField, F, Field, FloatField, IntegerField, Model, QuerySet, TextField
from django.utils.translation import gettext as _
from pydantic_core import from_json

from calibration.models import JudgeLabel, Reply
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.files import limits
from labeling import log
from labeling.models import Case, HumanLabel, Mention, Project, Tally
from labeling.snapshots import snapshot
from server.transfer import bulk, lease, leftovers

FORMAT = 2
MANIFEST = "manifest.json"
APPS = ("labeling", "calibration", "reports")
# Format 1 did not name its migrations.
FORMAT_1_MIGRATIONS = dict.fromkeys(APPS, "0001_initial")
UNPACKED_BYTES = 64 * 1024 * limits.MIB
CREDENTIALS = {"labeling.link", "labeling.token"}
# A snapshot has pending changes only of an import that is not complete.
_LEFT_OUT = {*CREDENTIALS, "labeling.pendingchange"}


def archived_models() -> dict[type[Model], str]:
    """Each model that belongs to a project, with the lookup that leads from it to the project's key."""
    found: dict[type[Model], str] = {Project: "pk"}
    # The second round follows optional links, for any model that has no other.
    for optional in (False, True):
        for parent in (waiting := list(found)):
            for relation in parent._meta.get_fields(include_hidden=True):
                if not (relation.auto_created and (relation.one_to_many or relation.one_to_one)):
                    continue
                model: Any = relation.related_model
                link = relation.remote_field
                assert isinstance(link, Field)
                if model not in found and model._meta.label_lower not in _LEFT_OUT and (optional or not link.null):
                    found[model] = f"{link.name}__{found[parent]}"
                    waiting.append(model)
    return found


def latest_migrations() -> dict[str, str]:
    return {app: name for app, name in MigrationLoader(None).graph.leaf_nodes() if app in APPS}


class Archive:
    """An archive being read. Raises Refusal if it is too large, or comes from a later release."""

    def __init__(self, package: zipfile.ZipFile) -> None:
        self.package = package
        if sum(member.file_size for member in package.infolist()) > UNPACKED_BYTES:
            sentence = _("It unpacks to over the limit of {gibibytes} GiB.")
            raise Refusal("archive_too_large", sentence, gibibytes=UNPACKED_BYTES >> 30)
        with package.open(MANIFEST) as member:
            manifest = json.loads(member.read(limits.MIB * 16))
        format = manifest["format"]
        self.migrations = FORMAT_1_MIGRATIONS if format == 1 else manifest.get("migrations", {})
        if format not in (1, FORMAT) or not self.migrations.items() <= MigrationLoader(None).graph.nodes.keys():
            sentence = _("This archive comes from a later release. Restore it with Kappadesk {version} or newer.")
            raise Refusal("archive_too_new", sentence, version=one_line(manifest["kappadesk"][:40]))
        # By each model's label: the names of its `fields`, its number of `rows`, and its lowest and highest `keys`.
        self.models: dict[str, Any] = manifest["models"]
        self.users: dict[int, str] = {int(key): name for key, name in manifest["users"].items()}
        # The issuer and the subject of each user who signs on, by name.
        self.identities: dict[str, list[str]] = manifest.get("identities", {})

    def rows(self, label: str) -> Iterator[list[Any]]:
        number = 0
        with self.package.open(f"{label}.jsonl") as member:
            while line := member.readline(limits.FILE_BYTES):
                number += 1
                yield from_json(line)
        if number != self.models[label]["rows"]:
            raise ValueError(f"{label} has {number} rows, not {self.models[label]['rows']}")


def value_reader(field: "Field[Any, Any]", database: BaseDatabaseWrapper) -> Callable[[Any], Any]:
    """From the field's value in an archive to the value that this database's driver takes."""
    if isinstance(field, CharField | TextField):
        return str
    if isinstance(field, IntegerField):
        return int
    return lambda value: field.get_db_prep_save(field.to_python(value), database)


def write(project: Project, target: IO[bytes], actor: str = log.COMMAND_LINE) -> int:
    """Write the project as it stood at one moment, while people go on working. Gives the number of rows."""
    if project.imports.filter(pk=F("project__hidden_import"), undone__isnull=False).exists():
        # Who has seen an undone case is put on record only as it is deleted.
        with lease.held(project) as held:
            leftovers.clear(held)
    log.record(project, actor, "exported", what="archive")
    with snapshot(project.pk):
        return pack(Project.objects.get(pk=project.pk), target)


def pack(project: Project, target: IO[bytes]) -> int:
    """Write the project's rows, from the database that it was read from."""
    database = project._state.db
    models: dict[str, Any] = {}
    users: set[int] = set()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as package:
        for model, lookup in archived_models().items():
            rows = _visible(project, model._base_manager.filter(**{lookup: project.pk}))
            with package.open(f"{model._meta.label_lower}.jsonl", "w", force_zip64=True) as member:
                models[model._meta.label_lower] = _write_rows(rows.using(database), member, users)
        people = User.objects.using(database).filter(pk__in=users)
        signing_on = people.exclude(identity=None).values_list("username", "identity__issuer", "identity__subject")
        manifest = {
            "format": FORMAT,
            "kappadesk": version("kappadesk"),
            "migrations": latest_migrations(),
            "models": models,
            "users": dict(people.values_list("pk", "username")),
            "identities": {name: identity for name, *identity in signing_on},
        }
        package.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return sum(about["rows"] for about in models.values())


def _visible(project: Project, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Without the rows of an import that is being written or removed."""
    if rows.model is Case:
        return project.cases
    if not project.hidden_import:
        return rows
    if rows.model in (JudgeLabel, Mention):
        rows = rows.exclude(source=project.hidden_import)
    if rows.model is Reply:
        rows = rows.exclude(label__source=project.hidden_import)
    if rows.model is JudgeLabel:
        rows = rows.exclude(leftovers.VERSIONLESS)
    return rows.filter(case__in=project.cases) if rows.model in (HumanLabel, Tally) else rows


def _write_rows(rows: QuerySet[Any], member: IO[bytes], users: set[int]) -> dict[str, Any]:
    fields = rows.model._meta.concrete_fields
    people = [place for place, field in enumerate(fields) if field.related_model is User]
    key = fields.index(rows.model._meta.pk)
    names = [field.attname for field in fields]
    floats = [place for place, field in enumerate(fields) if isinstance(field, FloatField)]
    long = [field.attname for field in fields if isinstance(field, TextField)]
    about: dict[str, Any] = {"fields": names, "rows": 0, "keys": None}
    for page in bulk.pages(rows, *names, long=long):
        if any(row[place] and not math.isfinite(row[place]) for place in floats for row in page):
            # msgspec would write null. `str` gives forms that the fields read back.
            member.write("".join([json.dumps(row, default=str) + "\n" for row in page]).encode())
        else:
            member.write(msgspec.json.Encoder().encode_lines(page))
        users.update(row[place] for place in people for row in page)
        about["rows"] += len(page)
        about["keys"] = [about["keys"][0] if about["keys"] else page[0][key], page[-1][key]]
    return about
