"""The sentences on how many more labels a verdict takes."""

from typing import Any

from kappadesk.analysis.budget import rounded
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import paragraph

Values = dict[str, Any]
# A judge that would take more than this is so near the threshold that improving it is the better advice.
MAX_LABELS_ADVISED = 10_000
# Labels could still settle one that takes this many, but improving it is quicker.
LONG_HAUL = 2000


def long_haul(values: Values, step: str | None) -> bool:
    asked = values.get("look_after") or values.get("needed") or 0
    return bool(values.get("settles")) and step in ("label", "add_cases") and asked >= LONG_HAUL


def more_labels(values: Values, step: str) -> str:
    """What labelling more would do, for the reasons that it can cure."""
    if "needed" not in values:
        return ""
    needed, left = values["needed"], values["left"]
    if needed is None:
        unlikely = _("More labels alone are unlikely to settle this: improve the judge, or deal with any other reason.")
        return unlikely if step == "improve" else ""
    if step == "spot_check" and left:
        return _("People have already labelled cases in an unchecked batch: run the judge there, and they can count.")
    if long_haul(values, step):
        near = _("It is so near the threshold that settling it may take {n:,} more labels. Improving it is quicker.")
        return near.format(n=rounded(needed))
    if left >= (values.get("look_after") or needed):
        supply = ""
    elif step == "spot_check":
        supply = _("The checked batches have none left: check the next one, and its cases can count.")
    elif left:
        supply = _("The project has only {left:,} left: label those, then add cases or improve the judge.")
    else:
        supply = _("The project has none left to label: add cases, improve the judge, or keep human review.")
    clusters = _("New cases help most where they share no task or cluster.") if supply and values["clustered"] else ""
    return paragraph(how_many(values), supply.format(left=left), clusters)


def how_many(values: Values) -> str:
    """The one sentence that gives the number. `values` holds `needed`, and may say what kind of estimate that is."""
    needed = values["needed"]
    if sooner := values.get("look_after"):
        first = _("κ is still too uncertain to plan by: label about {n:,} more cases, and look again.").format(n=sooner)
        at_this_rate = _("If κ stayed where it is, it would take about {n:,}.").format(n=rounded(needed))
        return paragraph(first, at_this_rate if needed > sooner else "")
    if values.get("settles"):
        estimate = _("Up to about {n:,} more labels usually settle it either way. It is safe to look sooner.")
    elif values.get("for_recall"):
        estimate = _("It may take about {n:,} more labels to meet enough such cases.")
    elif values.get("for_part"):
        estimate = _("That part may take up to about {n:,} more labels, counted over the whole project.")
    else:
        least = ngettext("Label at least {n:,} more case.", "Label at least {n:,} more cases.", needed)
        return paragraph(least.format(n=needed), _("A verdict usually takes more than that."))
    return estimate.format(n=rounded(needed))
