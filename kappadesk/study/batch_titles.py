"""A batch's name as people read it. What is stored, and what addresses and commands take, stays as it is."""

from collections.abc import Iterable

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import quoted
from kappadesk.study.rows import FIRST_BATCH


def batch_title(name: str) -> str:
    # Translators: the name of a project's first batch.
    return _("first") if name == FIRST_BATCH else name


def quoted_batches(names: Iterable[str], most: int = 6) -> str:
    return quoted(list(map(batch_title, names)), most)
