"""Files that outlast one request: the parts of an upload, and an export that is read a page at a time."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from kappadesk.files import limits
from labeling.models import Token

KEPT_SECONDS = 3600
# For each token. Its oldest files give way.
MOST_BYTES = 4 * limits.FILE_BYTES


def place(token: Token, name: str) -> Path:
    return settings.HOME / "spool" / f"{token.digest[:32]}-{name}"


def keep(token: Token, name: str, pieces: Iterable[bytes]) -> Path:
    """The file appears whole or not at all."""
    draft = place(token, secrets.token_hex(16))
    draft.parent.mkdir(mode=0o700, exist_ok=True)
    sweep()
    with draft.open("wb") as target:
        target.writelines(pieces)
    return draft.replace(place(token, name))


def sweep() -> None:
    found = []
    for path in (settings.HOME / "spool").glob("*"):
        with suppress(FileNotFoundError):
            found.append((path.stat().st_mtime, path.stat().st_size, path))
    used: dict[str, int] = {}
    for changed, size, path in sorted(found, reverse=True):
        owner = path.name.partition("-")[0]
        used[owner] = used.get(owner, 0) + size
        if changed < time.time() - KEPT_SECONDS or used[owner] > MOST_BYTES:
            path.unlink(missing_ok=True)
