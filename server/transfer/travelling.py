"""How uploaded files reach a worker that does not have the web server's disk."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import connection

from labeling import job_files
from server.transfer.uploads import Upload


def send(upload: Upload) -> str:
    """Gives the bundle that holds a copy of its folder, if a worker may need one."""
    if _shares_disk():
        return ""
    bundle = uuid.uuid4().hex
    for path in filter(lambda path: path.is_file(), upload.folder.iterdir()):
        with path.open("rb") as file:
            job_files.store(bundle, path.name, iter(partial(file.read, job_files.PIECE_BYTES), b""))
    return bundle


def _shares_disk() -> bool:
    """Without Redis the worker is inside `serve`, and an SQLite database is itself a file in the home folder."""
    return not settings.REDIS_URL or connection.vendor == "sqlite"


@contextmanager
def received(token: str, bundle: str) -> Iterator[None]:
    """Within it, the upload's folder is on this disk."""
    folder = settings.HOME / "uploads" / token
    if folder.exists() or not bundle:
        yield
        return
    # Filled under another name, so that a killed worker leaves no file that looks whole.
    draft = folder.with_suffix(".draft")
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    draft.mkdir(exist_ok=True)
    try:
        for name in job_files.names(bundle):
            with (draft / name).open("wb") as file:
                file.writelines(job_files.read(bundle, name))
        draft.rename(folder)
        yield
    finally:
        for made in (draft, folder):
            shutil.rmtree(made, ignore_errors=True)
