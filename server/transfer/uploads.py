"""Uploaded files, kept on disk between the upload, its preview and its import."""

import json
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import Http404

from kappadesk.files import Dataset, File, Options, read
from kappadesk.files.formats import OpenedFile
from kappadesk.files.preview import Preview, preview
from labeling.models import Project
from server.transfer import reading

KEPT_SECONDS = 24 * 3600

# A preview's sheets wait this long for the next preview, or the import.
_SHEETS_SECONDS = 600


class Gone(Http404):
    """The files have been imported or discarded, or have waited too long."""


# The latest upload's sheets, by its token, with the timer that lets them go. Any other upload's files are read again.
_waiting: dict[str, tuple[OpenedFile, threading.Timer]] = {}


def _take_sheets(token: str) -> OpenedFile | None:
    """Whoever takes them has them alone, so no two threads share a scratch file."""
    if found := _waiting.pop(token, None):
        found[1].cancel()
    return found[0] if found else None


@dataclass
class Upload:
    folder: Path
    names: list[str]
    # The preview's form, as it was last sent.
    choices: dict[str, str]

    @property
    def token(self) -> str:
        return self.folder.name

    @property
    def files(self) -> list[File]:
        return [File(name, self.folder / str(number)) for number, name in enumerate(self.names)]

    def choose(self, choices: dict[str, str]) -> None:
        self.choices = choices
        _write(self.folder / "choices.json", choices)

    @contextmanager
    def previewed(self, options: Options) -> Iterator[Preview]:
        """Its `dataset` can be used within the block only: a page's context lingers in memory."""
        found = preview(self.files, options, _take_sheets(self.token))
        try:
            yield found
        finally:
            loaded, found.loaded, found.dataset = found.loaded, None, None
        for token in list(_waiting):
            _take_sheets(token)
        if loaded:
            expiry = threading.Timer(_SHEETS_SECONDS, _take_sheets, [self.token])
            expiry.daemon = True
            _waiting[self.token] = loaded, expiry
            expiry.start()

    def read(self, options: Options) -> Dataset:
        return read(self.files, options, before=_take_sheets(self.token))

    def discard(self) -> None:
        _take_sheets(self.token)
        shutil.rmtree(self.folder, ignore_errors=True)


def keep(user: User, project: Project | None, files: Iterable[UploadedFile]) -> Upload:
    """Store the files for this person. Uploads that were left for a day are deleted."""
    root = settings.HOME / "uploads"
    root.mkdir(mode=0o700, exist_ok=True)
    for old in root.glob("*/about.json"):
        if (_read(old) or {}).get("time", 0) < time.time() - KEPT_SECONDS:
            shutil.rmtree(old.parent, ignore_errors=True)
    files = list(files)
    upload = Upload(root / secrets.token_hex(16), [file.name or "file" for file in files], {})
    upload.folder.mkdir()
    about = {"user": user.pk, "project": project and project.pk, "names": upload.names, "time": time.time()}
    # Written first, so that the folder is swept even if the rest fails.
    _write(upload.folder / "about.json", about)
    for number, file in enumerate(files):
        if isinstance(file, TemporaryUploadedFile):
            shutil.move(file.temporary_file_path(), upload.folder / str(number))
        else:
            (upload.folder / str(number)).write_bytes(file.read())
    if project:
        upload.names = [file.name for file in reading.as_first_named(project, upload.files)]
        _write(upload.folder / "about.json", about | {"names": upload.names})
    return upload


def find(user: User, project: Project | None, token: str) -> Upload:
    """Only the person who uploaded the files can reach them, and only for the project that they were meant for."""
    folder = settings.HOME / "uploads" / token
    about = _read(folder / "about.json") if re.fullmatch("[0-9a-f]{32}", token) else None
    if not about:
        raise Gone
    if (about["user"], about["project"]) != (user.pk, project and project.pk):
        raise Http404
    return Upload(folder, about["names"], _read(folder / "choices.json") or {})


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return None


def _write(path: Path, value: Any) -> None:
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        draft.write_text(json.dumps(value))
        draft.replace(path)
    except FileNotFoundError:
        pass  # Another tab has just imported the files, and deleted them.
