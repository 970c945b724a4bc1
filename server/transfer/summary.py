"""What an import or an undo does, as counts and as the sentences that say them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.wording import listed, paragraph
from kappadesk.files.dataset import Field
from kappadesk.files.tools.label_studio import ATTESTED_BLIND
from labeling.amounts import Wording, things, worded
from labeling.models import Import

# Each is given the count, so that it can choose the plural.


_CHANGED: Wording = {
    "updated": lambda n: ngettext("Updated {n:,} case.", "Updated {n:,} cases.", n),
    "superseded": lambda n: ngettext("Superseded {n:,} human label.", "Superseded {n:,} human labels.", n),
}


def outcome(counts: Mapping[str, int]) -> str:
    """What an import did, from its `Import.counts`."""
    added = [_("Added {things}.").format(things=things(counts))] if things(counts) else []
    return paragraph(*added, *worded(_CHANGED, counts)) or _("Added no case and no label.")


def raters(names: Mapping[str, list[str]]) -> list[str]:
    """Whose labels an import held, from its `Import.raters`."""
    sentences = {"criterion": _("Criteria: {names}."), "human": _("People: {names}."), "judge": _("Judges: {names}.")}
    return [words.format(names=listed(names[kind])) for kind, words in sentences.items() if names.get(kind)]


def sources(record: Import) -> list[str]:
    """Whose labels it held, and on whose word they are blind."""
    attested = _("The importer attested that the annotators saw no predictions in Label Studio.")
    return raters(record.raters) + ([attested] if ATTESTED_BLIND in record.mapping else [])


def unrecorded(count: int) -> str:
    return ngettext(
        "{count:,} earlier import was made by release 1, which kept too little to undo it. The log lists it.",
        "{count:,} earlier imports were made by release 1, which kept too little to undo them. The log lists them.",
        count,
    ).format(count=count)


@dataclass(frozen=True)
class Summary:
    """What an import added. `updated` cases were there, and gained or changed content, slices or truth."""

    cases: int = 0
    updated: int = 0
    human: int = 0
    judge: int = 0
    truth: int = 0
    superseded: int = 0
    notes: list[str] = field(default_factory=list)
    # The one of the notes that is no warning: which batches the new cases joined.
    placed: str = ""
    # The files' fields, and whether annotators and judges see each.
    fields: list[Field] = field(default_factory=list)
    # Whose labels it held, by kind.
    raters: dict[str, list[str]] = field(default_factory=dict)
    # None if there was nothing to store.
    number: int | None = None

    def __str__(self) -> str:
        return outcome(vars(self)) if self.number else _("Nothing to add: the project already holds all of it.")
