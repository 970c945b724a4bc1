"""Reading files for a project: on its scales, with its fields, and as its earlier files were read."""

import dataclasses
import hashlib
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from kappadesk.files import Dataset, File, Options, Records, Source, read
from kappadesk.files.options import ONLY
from kappadesk.files.sources import as_source
from labeling import criteria
from labeling.models import Import, Project
from server.transfer import criterion_changes, lease


def read_for(project: Project | None, sources: Iterable[Source], options: Options | None = None) -> Dataset:
    """Bad input raises Refusal. `project` is None if the files are to make one."""
    options, sources = options or Options(), list(map(as_source, sources))
    if project is None:
        return read(sources, options)
    with lease.refusing_if_deleted(project):
        # Rows from the API have fixed names, which no choice about some file's headers should touch.
        if any(isinstance(source, Records) for source in sources):
            options = _with_what_it_holds(project, options)
        else:
            options = options_for(project, options)
            sources = sources if options.files else list(as_first_named(project, sources))
    return read(sources, options)


def options_for(project: Project, options: Options) -> Options:
    return dataclasses.replace(_with_what_it_holds(project, options), remembered=remembered(project))


def _with_what_it_holds(project: Project, options: Options) -> Options:
    return dataclasses.replace(
        options,
        known={criterion_changes.name_of(one): one.scale for one in project.asked},
        retired=tuple(
            one.name for one in project.criteria.filter(retired=True) if not criterion_changes.is_vacant(one)
        ),
        shown=tuple(project.fields),
    )


def remembered(project: Project) -> dict[str, Any]:
    """The choices of the imports that stand. The latest is enough, since each import inherits the earlier choices."""
    mapped = project.imports.filter(mapping__has_key="choices").exclude(number=None).order_by("pk")
    latest = mapped.filter(undone=None).last()
    if latest is None:
        return {}
    choices = latest.mapping["choices"]
    for undone in mapped.filter(pk__lt=latest.pk, undone__gt=latest.created):
        choices = _without(choices, undone, mapped.filter(pk__lt=undone.pk).last())
    for event in project.events.filter(action="criterion_renamed", created__gt=latest.created).order_by("pk"):
        choices = _renamed(choices, event.values["old"], event.values["name"])
    return choices


def _renamed(choices: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """The choices, with a criterion's spellings and cuts under its new name."""
    names = (old,) if old else ("", criteria.FIRST_NAME)

    def moved(key: str) -> str:
        name, _only, rest = key.rpartition(ONLY)
        return new + ONLY + rest if name in names else key

    return choices | {
        kind: {moved(key): v for key, v in choices[kind].items()} for kind in choices.keys() & {"spellings", "cuts"}
    }


def _without(choices: dict[str, Any], undone: Import, before: Import | None) -> dict[str, Any]:
    """The choices, less the columns, spellings and cuts that an undone import was the first to make."""
    kept = dict(choices)
    for name in choices.keys() & {"columns", "spellings", "cuts"}:
        own, earlier = (dict(each.mapping["choices"].get(name, ())) if each else {} for each in (undone, before))
        pairs = [[key, v] for key, v in dict(choices[name]).items() if own.get(key) != v or earlier.get(key) == v]
        kept[name] = pairs if name == "columns" else dict(pairs)
    return kept


def as_first_named(project: Project, sources: Iterable[Any]) -> Iterable[File]:
    """A file that the project holds is read under the name that it had then, since ids and raters may come from it."""
    stored = project.imports.filter(undone=None).exclude(number=None).order_by("-pk").values_list("files", flat=True)
    known = {(file["size"], file["sha256"]): file["name"] for files in stored for file in files}
    sizes = {size for size, _sha256 in known}
    for file in sources:
        name = known.get((size, _digest(file))) if (size := _size(file)) in sizes else None
        yield file._replace(name=name) if name and name != PurePath(file.name).name else file


def _digest(file: File) -> str:
    digest = hashlib.sha256()
    for piece in file.pieces():
        digest.update(piece)
    return digest.hexdigest()


def _size(file: File) -> int | None:
    """None for a pipe, which can be read only once, and for what cannot be opened."""
    if isinstance(file.data, bytes):
        return len(file.data)
    paths = file.data if isinstance(file.data, list) else [file.data]
    try:
        return sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
    except OSError:
        return None
