"""One criterion's labels on their way to its scale, and which of a person's choices are meant for it."""

from collections import Counter
from dataclasses import field, replace

from kappadesk.domain.record import record
from kappadesk.domain.scale import MAX_LABELS, Scale, number, says_not_applicable
from kappadesk.files import scales
from kappadesk.files.cuts import Cut
from kappadesk.files.layout import Layout
from kappadesk.files.options import Options


@record(frozen=False)
class Asked:
    layouts: list[Layout]
    counts: scales.Uses
    scale: Scale | None = None
    cuts: dict[str, Cut] = field(default_factory=dict)

    def as_found(self) -> Scale:
        """The commonest labels that people and the truth used, or else judges, with no question asked."""
        theirs = Counter({text: count for (kind, text), count in self.counts.items() if kind != "judge"})
        uses = theirs or Counter({text: count for (_kind, text), count in self.counts.items()})
        return Scale.found_in(dict(uses.most_common(MAX_LABELS)))


def options_for(criteria: dict[str, Asked], options: Options) -> dict[str, Options]:
    """Among several criteria, a choice that names none is for those that it fits, if it fits any."""
    names = list(criteria)
    found = {name: options.for_criterion(name) for name in names}
    if len(names) > 1:
        chosen = {name: options.choices_for(name) for name in names}
        fits = {name: _fitting(found[name], criteria[name], name) for name in names}
        for choice in ("cut", "cut_labels", "ordinal", "nominal", "scale"):
            if any(choice in own for own in fits.values()):
                for name in (name for name in names if choice not in fits[name]):
                    found[name] = replace(found[name], **{choice: getattr(chosen[name], choice)})
        for name, own in found.items():
            if scale := own.scale or options.known.get(name):
                meant = {
                    text: label
                    for text, label in options.spellings.items()
                    if not label or scale.match(label) or says_not_applicable(label)
                }
                found[name] = replace(own, spellings={**meant, **chosen[name].spellings})
    return found


def _fitting(options: Options, asked: Asked, name: str) -> set[str]:
    """Which of the choices that name no criterion suit this one's labels."""
    used = options.known.get(name) or asked.as_found()
    scores = any(kind == "judge" and number(t) is not None and not used.match(t) for kind, t in asked.counts)
    on_scale = options.scale is not None and 2 * sum(bool(options.scale.match(x)) for x in used.labels) > len(
        used.labels
    )
    ordered = name not in options.known and len(used.labels) > 2 and (used.is_numeric or on_scale)
    fits = {"cut": scores, "cut_labels": scores, "ordinal": ordered, "nominal": ordered, "scale": on_scale}
    return {choice for choice, fit in fits.items() if fit}
