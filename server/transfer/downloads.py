"""An export as a file for one person, who is recorded as having seen its answers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from kappadesk.files.writing import FORMATS
from labeling import blindness
from labeling.models import Member
from server.transfer import exporting, final_export

_EXPORTS: dict[str, Callable[..., Iterator[str]]] = {
    "labels": exporting.labels,
    "cases": exporting.cases,
    "final": final_export.final,
}


class Download(NamedTuple):
    name: str
    content_type: str
    text: Iterator[str]


def prepare(member: Member, what: str, format: str, everything: bool, criterion: str = "") -> Download:
    """With `everything`, they give up the cases that they could still label blind."""
    project = member.project
    only = exporting.release(member, confirmed=everything)
    text = _EXPORTS[what](project, format, member.name, only, criterion)

    def marked() -> Iterator[str]:
        # Excel reads UTF-8 only after a byte-order mark.
        first = "\ufeff" * (format == "csv") + next(text, "")
        project.refresh_from_db()
        # Cases that arrived while the export was getting under way are in it too.
        if only is None and project.last_case > member.shown_through:
            blindness.show_all(member)
        yield first
        yield from text

    name = f"{project.slug}-{what}{'' if only is None else '-part'}.{format}"
    return Download(name, f"{FORMATS[format]}; charset=utf-8", marked())
