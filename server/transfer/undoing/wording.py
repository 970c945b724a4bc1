"""An undo in words. They read the same before and after it."""

from collections.abc import Mapping

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.wording import listed, quoted
from labeling.amounts import Wording, things, worded

_CHANGES: Wording = {
    "asked": lambda n: ngettext(
        "A judge was run on {n:,} of those cases. That answer is put by, and returns if the same case does.",
        "Judges were run on {n:,} of those cases. Those answers are put by, and return if the same cases do.",
        n,
    ),
    "reinstated": lambda n: ngettext(
        "{n:,} human label that it replaced counts again.", "{n:,} human labels that it replaced count again.", n
    ),
    "versions": lambda n: ngettext(
        "{n:,} judge goes back to its version before. The undone one still counts as tried.",
        "{n:,} judges go back to their versions before. The undone ones still count as tried.",
        n,
    ),
    "alarms": lambda n: ngettext(
        "It drops {n:,} alarm that its labels had a part in, so go on only if the files were wrong. "
        "The report’s record will list the alarm and this undo.",
        "It drops {n:,} alarms that its labels had a part in, so go on only if the files were wrong. "
        "The report’s record will list the alarms and this undo.",
        n,
    ),
    "content": lambda n: ngettext(
        "{n:,} case gets back the content that it had without this import.",
        "{n:,} cases get back the content that they had without this import.",
        n,
    ),
    "details": lambda n: ngettext(
        "{n:,} case gets back its earlier truth, slices, date or tags.",
        "{n:,} cases get back their earlier truth, slices, date or tags.",
        n,
    ),
}
_KEPT: Wording = {
    "labelled": lambda n: ngettext(
        "{n:,} case stays, with its labels, because it was labelled here.",
        "{n:,} cases stay, with their labels, because they were labelled here.",
        n,
    ),
    "opened": lambda n: ngettext(
        "{n:,} case stays because its answers were opened, and the sample must account for it.",
        "{n:,} cases stay because their answers were opened, and the sample must account for them.",
        n,
    ),
    "examples": lambda n: ngettext(
        "{n:,} case stays because it is an example in a judge’s prompt.",
        "{n:,} cases stay because they are examples in a judge’s prompt.",
        n,
    ),
    "shared": lambda n: ngettext(
        "{n:,} case stays because a later import holds it too.",
        "{n:,} cases stay because later imports hold them too.",
        n,
    ),
    "repeated": lambda n: ngettext(
        "{n:,} label stays because a later import holds it too.",
        "{n:,} labels stay because later imports hold them too.",
        n,
    ),
    "read": lambda n: ngettext(
        "{n:,} case keeps its content, because it was read here for a label.",
        "{n:,} cases keep their content, because it was read here for their labels.",
        n,
    ),
}


def sentences(
    counts: Mapping[str, int], judges: list[str], frozen: list[int], hidden: list[str], criteria: list[str]
) -> list[str]:
    found = [_("It removes {things}.").format(things=things(counts))] if things(counts) else []
    found += worded(_CHANGES, counts)
    if counts.get("policy"):
        found.append(_("The policy that came with its files goes back to the default."))
    if judges:
        sentence = ngettext(
            "The judge {names} is left with no label, and leaves the report.",
            "The judges {names} are left with no label, and leave the report.",
            len(judges),
        )
        found.append(sentence.format(names=quoted(judges)))
    if criteria:
        sentence = ngettext(
            "The criterion {names} came with it and is left with no label, so it goes too.",
            "The criteria {names} came with it and are left with no label, so they go too.",
            len(criteria),
        )
        found.append(sentence.format(names=quoted(criteria)))
    if counts.get("stated"):
        found.append(_("The model or the prompt that it stated of a judge is no longer stated."))
    found = (found or [_("It changes no case and no label.")]) + worded(_KEPT, counts)
    if counts.get("scale"):
        found.append(_("The project is left empty, and keeps its scale. For another scale, start a new project."))
    if hidden:
        sentence = _("What it hid from annotators stays hidden until it is chosen in Settings: {fields}.")
        found.append(sentence.format(fields=quoted(hidden)))
    if counts.get("evidence"):
        found.append(
            _(
                "Its human labels have become part of the evidence. A judge that passes only without them is gated "
                "until they are given again, or a second person confirms that the import was a mistake."
            )
        )
    if frozen:
        sentence = ngettext(
            "Frozen report {numbers} was made since, and stays as it is.",
            "Frozen reports {numbers} were made since, and stay as they are.",
            len(frozen),
        )
        found.append(sentence.format(numbers=listed(list(map(str, frozen)))))
    return found
